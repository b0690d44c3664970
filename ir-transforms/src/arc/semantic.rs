//! Removes the copies, scopes and moves that ownership alone shows to be needless.
//!
//! Each kind of rewrite has a file, which says why it is sound.

use ir_analysis::SideEffects;
use ir_core::{Editor, FunctionPass, InstId, Opcode, Ownership};

use super::remarks::is_copy;
use super::{aggregates, borrow_instead, copy_propagation, markers, phis, take_instead};
use crate::tools::blocks::reachable_insts;
use crate::tools::dead::erase_if_dead;
use crate::tools::fuel::Fuel;
use crate::tools::known::Lasting;
use crate::tools::memory::LazyAliasing;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("semantic-arc-opts", "Borrows or moves where the code copies", run)
        .needs_ownership()
        .prepared_by(SideEffects::prepare)
        .keeps_behavior();

/// A rewrite may enable one that was tried before it.
const MAX_ROUNDS: usize = 3;

fn run(editor: &mut Editor<'_>) {
    use Opcode::{BeginBorrow, CopyAddr, CopyValue, Load, MoveValue};
    if !editor.may_hold(&[BeginBorrow, CopyAddr, CopyValue, Load, MoveValue]) {
        return;
    }
    let is_aggregate = |&inst: &InstId| {
        matches!(editor.opcode(inst), Opcode::Struct | Opcode::Tuple)
            && editor.ownership(editor.result(inst)) == Ownership::Owned
    };
    let may_copy = editor.may_hold(&[CopyValue]);
    for aggregate in
        editor.all_insts().take_while(|_| may_copy).filter(is_aggregate).collect::<Vec<_>>()
    {
        aggregates::copy_as_one(editor, aggregate);
    }
    let (mut fuel, mut lasting) = (Fuel::for_function(editor), Lasting::default());
    for _ in 0..MAX_ROUNDS {
        let is_candidate = |inst| {
            is_copy(editor.view(), inst)
                || matches!(editor.opcode(inst), Opcode::BeginBorrow | Opcode::MoveValue)
        };
        let (blocks, candidates) =
            (editor.reverse_postorder(), reachable_insts(editor.view(), is_candidate));
        if candidates.is_empty() {
            return;
        }
        // No rewrite makes a new address, so these facts hold for the whole round.
        let aliasing = LazyAliasing::default();
        let mut changed = false;
        for inst in candidates {
            if let Some(what) = editor
                .has_inst(inst)
                .then(|| rewrite(editor, &aliasing, &mut lasting, &mut fuel, inst))
                .flatten()
            {
                editor.count(what);
                changed = true;
            }
        }
        for phi in blocks.iter().flat_map(|&block| editor.args(block)).copied().collect::<Vec<_>>()
        {
            if editor.ownership(phi) == Ownership::Owned
                && editor.is_phi(phi)
                && phis::make_guaranteed(editor, &mut fuel, phi).is_some()
            {
                editor.count("guaranteed phis");
                changed = true;
            }
        }
        if !(copy_propagation::join_lifetimes(editor, &mut fuel) || changed) {
            return;
        }
    }
}

fn rewrite(
    editor: &mut Editor<'_>,
    aliasing: &LazyAliasing,
    lasting: &mut Lasting,
    fuel: &mut Fuel,
    inst: InstId,
) -> Option<&'static str> {
    let opcode = editor.opcode(inst);
    fuel.top_up();
    match opcode {
        _ if erase_if_dead(editor, inst) => Some("dead"),
        Opcode::BeginBorrow => markers::remove_borrow(editor, fuel, inst).map(|()| "borrow scopes"),
        Opcode::MoveValue => markers::remove_move(editor, inst).map(|()| "moves"),
        Opcode::Load | Opcode::CopyAddr
            if take_instead::rewrite(editor, aliasing, inst).is_some() =>
        {
            Some("taken")
        }
        Opcode::CopyAddr => None,
        _ => borrow_instead::rewrite(editor, aliasing, lasting, fuel, inst).map(|()| "borrowed"),
    }
}
