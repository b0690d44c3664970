//! Without ownership, removes a retain together with a later release of the same references.
//!
//! The pair is needless if nothing between can drop one of them or look at their counts, or if
//! the caller guarantees them anyway and no test of uniqueness can be about the function's own
//! reference. Pairs are found along blocks that always run in sequence.

use hashbrown::HashMap;
use ir_analysis::{Aliasing, RcIdentity, SideEffects};
use ir_core::types::Convention;
use ir_core::{Editor, Effects, FunctionPass, IdSet, InstId, Opcode, ValueId, View};

use crate::tools::fuel::Fuel;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("arc-sequence-opts", "Removes pairs of a retain and a release", run)
        .prepared_by(SideEffects::prepare)
        .keeps_behavior();

fn run(editor: &mut Editor<'_>) {
    let view = editor.view();
    if view.has_ownership() || !view.all_insts().any(|inst| is_retain(view, inst)) {
        return;
    }
    let (roots, aliasing, mut fuel) =
        (view.analysis::<RcIdentity>(), Aliasing::of(view), Fuel::for_function(&view));
    let guaranteed = safely_guaranteed(view, &roots);
    // The retains that are still open, with how many hazards had passed by then.
    let mut open: HashMap<ValueId, Vec<(InstId, usize)>> = HashMap::new();
    let (mut hazards, mut pairs, mut previous) = (Vec::new(), Vec::new(), None);
    for block in view.reverse_postorder() {
        if !view.sole_incoming(block).is_some_and(|edge| {
            Some(view.source(edge)) == previous && view.outgoing(view.source(edge)).len() == 1
        }) {
            open = HashMap::new();
        }
        previous = Some(block);
        for inst in view.insts(block) {
            if is_retain(view, inst) {
                open.entry(roots.root(view.operand(inst, 0)))
                    .or_default()
                    .push((inst, hazards.len()));
                continue;
            }
            if matches!(view.opcode(inst), Opcode::StrongRelease | Opcode::ReleaseValue) {
                let (value, root) = (view.operand(inst, 0), roots.root(view.operand(inst, 0)));
                let is_harmless = |&hazard: &InstId| {
                    fuel.spend(1).is_some()
                        && !view.effects(hazard).contains(Effects::OBSERVE)
                        && !aliasing.may_release(view, hazard, value)
                };
                if let Some((retain, passed)) = open.get_mut(&root).and_then(Vec::pop)
                    && (guaranteed.contains(root) || hazards[passed..].iter().all(is_harmless))
                {
                    pairs.extend([retain, inst]);
                    continue;
                }
            }
            hazards.extend(
                view.effects(inst).intersects(Effects::RELEASE | Effects::OBSERVE).then_some(inst),
            );
        }
    }
    pairs.chunks(2).for_each(|_| editor.count("pairs"));
    editor.erase_all(pairs);
}

fn is_retain(view: View<'_>, inst: InstId) -> bool {
    matches!(view.opcode(inst), Opcode::StrongRetain | Opcode::RetainValue)
}

/// The guaranteed parameters that are never stored or tested for uniqueness, alone or in an
/// aggregate. Without its retain, such a reference would pass for the only one.
fn safely_guaranteed(view: View<'_>, roots: &RcIdentity) -> IdSet<ValueId> {
    let mut safe = IdSet::default();
    for &parameter in view.args(view.entry()) {
        if is_guaranteed_parameter(view, parameter) {
            safe.insert(parameter);
        }
    }
    for inst in view.all_insts() {
        let whole = match view.opcode(inst) {
            Opcode::Store | Opcode::BeginCowMutation => None,
            Opcode::Struct | Opcode::Tuple | Opcode::Enum => Some(roots.root(view.result(inst))),
            _ => continue,
        };
        let held = view.operand_values(inst).map(|value| roots.root(value));
        held.filter(|&root| Some(root) != whole).for_each(|root| _ = safe.remove(root));
    }
    safe
}

fn is_guaranteed_parameter(view: View<'_>, value: ValueId) -> bool {
    let parameter = view
        .own_type()
        .and_then(|own| own.argument(view.position(value), view.args(view.entry()).len()));
    parameter.is_some_and(|parameter| parameter.convention == Convention::Guaranteed)
}
