//! Keeps the `borrowed … from` of guaranteed phis right, in the dialects that have it.

use hashbrown::HashSet;
use ir_analysis::Dominators;
use ir_analysis::lifetime::{enclosing_values, lifetime_ends};
use ir_core::{Editor, InstId, Opcode, Ownership, ValueId, ValueList, View};

/// Whether the block argument `phi` must be restated by a `borrowed … from`.
pub(super) fn is_needed(view: View<'_>, phi: ValueId) -> bool {
    view.ownership(phi) == Ownership::Guaranteed && view.module.dialect.has(Opcode::BorrowedFrom)
}

/// Gives each guaranteed one of `phis` a `borrowed … from` that lists what now encloses it. The
/// result of one that was there is replaced. Does nothing in a dialect without the instruction.
pub fn update_borrowed_from(editor: &mut Editor<'_>, phis: &[ValueId]) {
    for &phi in phis {
        let view = editor.view();
        let Some(block) = view.def_block(phi).filter(|_| is_needed(view, phi)) else { continue };
        let (enclosing, old) = (enclosing_at(view, phi), restatement(view, phi));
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

fn restatement(view: View<'_>, phi: ValueId) -> Option<InstId> {
    view.users(phi)
        .find(|&user| view.opcode(user) == Opcode::BorrowedFrom && view.operand(user, 0) == phi)
}

/// The values that enclose `phi`, each under the name that it has in the block of `phi`.
fn enclosing_at(view: View<'_>, phi: ValueId) -> ValueList {
    let dominators = view.analysis::<Dominators>();
    let block = view.def_block(phi);
    let mut pending = enclosing_values(view, phi);
    let (mut enclosing, mut seen) = (ValueList::new(), HashSet::new());
    while let Some(value) = pending.pop() {
        if value == phi || !seen.insert(value) {
            continue;
        }
        let heirs = || lifetime_ends(view, value).filter_map(|end| view.phi_fed_by(end));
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
