//! Keeps the `borrowed … from` of guaranteed phis right, in the dialects that have it.

use hashbrown::{HashMap, HashSet};
use ir_analysis::Dominators;
use ir_analysis::lifetime::{borrow_introducers_within, lifetime_ends, owners_of_reborrows};
use ir_core::{Editor, InstId, Opcode, Ownership, ValueId, ValueList, View};

/// Whether the block argument `phi` must be restated by a `borrowed … from`.
pub(super) fn is_needed(view: View<'_>, phi: ValueId) -> bool {
    view.ownership(phi) == Ownership::Guaranteed && view.module.dialect.has(Opcode::BorrowedFrom)
}

/// Gives each guaranteed one of `phis` a `borrowed … from` that lists what now encloses it. The
/// result of one that was there is replaced. Does nothing in a dialect without the instruction.
pub fn update_borrowed_from(editor: &mut Editor<'_>, phis: &[ValueId]) {
    let view = editor.view();
    let needy = phis.iter().copied().filter(|&phi| is_needed(view, phi));
    let (reborrows, others): (Vec<_>, Vec<_>) = needy.partition(|&phi| view.is_reborrow(phi));
    let (mut owners, mut heirs) = (owners_of_reborrows(view, reborrows), HashMap::new());
    for (phi, introducer) in introducers_of(view, &others) {
        owners.entry(phi).or_default().push(introducer);
    }
    for &phi in phis {
        let view = editor.view();
        let Some(block) = view.def_block(phi).filter(|_| is_needed(view, phi)) else { continue };
        let direct = owners.get(&phi).map(|owners| owners.to_vec()).unwrap_or_default();
        let (enclosing, old) =
            (enclosing_at(view, phi, direct, &mut heirs), restatement(view, phi));
        if old.is_some_and(|old| view.operand_values(old).skip(1).eq(enclosing.iter().copied())) {
            continue;
        }
        let uses: Vec<_> = view.uses(phi).collect();
        let restated = editor.at_start(block).borrowed(phi, enclosing);
        match old {
            Some(old) => editor.replace_inst(old, restated),
            None => uses.into_iter().for_each(|operand| {
                if editor.opcode(editor.user(operand)) != Opcode::BorrowedFrom {
                    editor.set_operand(operand, restated);
                }
            }),
        }
    }
}

/// Each of the forwarding `phis` with each of its introducers. No walk goes past another of them,
/// or phis that feed each other would each cost as much as all.
fn introducers_of(view: View<'_>, phis: &[ValueId]) -> Vec<(ValueId, ValueId)> {
    let mut fed: HashMap<_, Vec<ValueId>> = phis.iter().map(|&phi| (phi, Vec::new())).collect();
    let mut pairs = Vec::new();
    for &phi in phis {
        let is_other = |value| value != phi && fed.contains_key(&value);
        for source in borrow_introducers_within(view, phi, usize::MAX, is_other).unwrap_or_default()
        {
            match fed.get_mut(&source).filter(|_| source != phi) {
                Some(fed) => fed.push(phi),
                None => pairs.push((phi, source)),
            }
        }
    }
    let (mut seen, mut next) = (pairs.iter().copied().collect::<HashSet<_>>(), 0);
    while let Some(&(phi, introducer)) = pairs.get(next) {
        next += 1;
        pairs
            .extend(fed[&phi].iter().map(|&it| (it, introducer)).filter(|&pair| seen.insert(pair)));
    }
    pairs
}

fn restatement(view: View<'_>, phi: ValueId) -> Option<InstId> {
    view.users(phi)
        .find(|&user| view.opcode(user) == Opcode::BorrowedFrom && view.operand(user, 0) == phi)
}

/// The values `pending` that enclose `phi`, each under the name that it has in the block of `phi`.
/// `known_heirs` remembers the phis that each value is handed on to.
fn enclosing_at(
    view: View<'_>,
    phi: ValueId,
    mut pending: Vec<ValueId>,
    known_heirs: &mut HashMap<ValueId, Vec<ValueId>>,
) -> ValueList {
    let dominators = view.analysis::<Dominators>();
    let block = view.def_block(phi);
    let (mut enclosing, mut seen) = (ValueList::new(), HashSet::new());
    while let Some(value) = pending.pop() {
        if value == phi || !seen.insert(value) {
            continue;
        }
        let heirs = known_heirs.entry(value).or_insert_with(|| {
            lifetime_ends(view, value).filter_map(|end| view.phi_fed_by(end)).collect()
        });
        let heirs = || heirs.iter().copied();
        let is_in_scope = view.def_block(value).zip(block).is_some_and(|(above, below)| {
            dominators.strictly_dominates(above, below) || (above == below && view.is_phi(value))
        });
        match heirs().find(|&heir| view.def_block(heir) == block && heir != value) {
            Some(heir) if view.def_block(value) != block || !is_in_scope => pending.push(heir),
            _ if is_in_scope => enclosing.push(value),
            _ => pending.extend(heirs()),
        }
    }
    enclosing.reverse();
    enclosing
}
