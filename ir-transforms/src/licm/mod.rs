//! Moves what is the same on every turn of a loop to just before it.
//!
//! An instruction that cannot go wrong moves from anywhere in the loop. A check, or a load of
//! memory that the loop does not write, moves only from the start of the header, where the first
//! turn would have made it at that very moment. A load of a variable moves from anywhere in the
//! header. Two files take out more: [`scopes`] of accesses, and [`variables`] that are stored to.

mod scopes;
mod variables;

use ir_analysis::{Dominators, LoopId, Loops, SideEffects};
use ir_core::inst::{AllocStack, BuiltinCall};
use ir_core::{Builtin, Editor, Effects, Flag, FunctionPass, InstId, Opcode, Ownership, View};

use crate::tools::location::Location;
use crate::tools::memory::LazyAliasing;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("licm", "Moves loop-invariant code out of loops", run)
        .prepared_by(SideEffects::prepare)
        .keeps_behavior();

/// How many loops an instruction leaves in one run. With the next limit, it keeps the time linear.
const MAX_LEVELS: usize = 16;
/// How many instructions a loop may have for its loads to be checked against them.
const MAX_SCANNED: usize = 512;

fn run(editor: &mut Editor<'_>) {
    if !Loops::exist_in(editor.view()) {
        return;
    }
    let loops = editor.view().analysis::<Loops>();
    let (dominators, aliasing) = (editor.view().analysis::<Dominators>(), LazyAliasing::default());
    let mut ends = ir_core::IdMap::filled(editor.block_capacity(), None);
    for id in loops.iter() {
        ends[loops[id].header] =
            loops.preheader(editor, id).and_then(|preheader| editor.terminator(preheader));
    }
    for block in dominators.preorder() {
        let Some(innermost) = loops.innermost(block) else { continue };
        let mut at_start = loops[innermost].header == block;
        for inst in editor.insts(block).collect::<Vec<_>>() {
            let view = editor.view();
            let mut gap = None;
            let levels = if is_speculatable(view, inst) {
                MAX_LEVELS
            } else if view.opcode(inst) == Opcode::BeginAccess {
                gap = at_start.then(|| scopes::Gap::of(view, &aliasing, &loops, inst)).flatten();
                usize::from(gap.is_some())
            } else {
                let is_due =
                    at_start || loops[innermost].header == block && loads_variable(view, inst);
                usize::from(is_due && is_same_each_turn(view, &aliasing, &loops, innermost, inst))
            };
            let is_outside = |id, operand| {
                view.def_block(view.value(operand)).is_none_or(|def| !loops.contains(id, def))
            };
            let enclosing =
                std::iter::successors(Some(innermost), |&id| loops[id].parent).take(levels);
            let left = enclosing
                .take_while(|&id| view.all_operands(inst).all(|operand| is_outside(id, operand)));
            match left.filter_map(|id| ends[loops[id].header]).last() {
                Some(end) => {
                    editor.move_before(inst, end);
                    gap.into_iter().for_each(|gap| gap.close(editor, inst));
                    editor.count("instructions");
                }
                None => at_start &= view.effects(inst).is_empty(),
            }
        }
    }
    variables::promote(editor, &aliasing, &dominators, &loops);
}

/// The instructions of a loop, unless it has too many to look at for each candidate.
fn small_body(view: View<'_>, loops: &Loops, id: LoopId) -> Option<Vec<InstId>> {
    let blocks = Some(loops.blocks(id)).filter(|blocks| blocks.len() <= MAX_SCANNED)?;
    let insts = blocks.iter().flat_map(|&block| view.function.insts(block));
    Some(insts.take(MAX_SCANNED + 1).collect::<Vec<_>>()).filter(|body| body.len() <= MAX_SCANNED)
}

/// Whether `inst` may run where it did not, and gives a result without a lifetime.
fn is_speculatable(view: View<'_>, inst: InstId) -> bool {
    use Builtin::*;
    let is_total = match view.opcode(inst) {
        Opcode::IntegerLiteral
        | Opcode::FloatLiteral
        | Opcode::FunctionRef
        | Opcode::Metatype
        | Opcode::ThinToThickFunction => true,
        Opcode::Struct
        | Opcode::Tuple
        | Opcode::Enum
        | Opcode::StructExtract
        | Opcode::TupleExtract => true,
        Opcode::StructElementAddr | Opcode::TupleElementAddr | Opcode::RefElementAddr => true,
        Opcode::BuiltinCall => view
            .get::<BuiltinCall>(inst)
            .and_then(|call| call.name.builtin)
            .is_some_and(|builtin| {
                matches!(
                    builtin,
                    Add | Sub
                        | Mul
                        | And
                        | Or
                        | Xor
                        | Trunc
                        | ZExt
                        | SExt
                        | TruncOrBitCast
                        | ZExtOrBitCast
                        | SExtOrBitCast
                        | CmpEq
                        | CmpNe
                        | CmpSlt
                        | CmpSle
                        | CmpSgt
                        | CmpSge
                        | CmpUlt
                        | CmpUle
                        | CmpUgt
                        | CmpUge
                        | SAddWithOverflow
                        | UAddWithOverflow
                        | SSubWithOverflow
                        | USubWithOverflow
                        | SMulWithOverflow
                        | UMulWithOverflow
                        | FAdd
                        | FSub
                        | FMul
                        | FDiv
                        | FNeg
                )
            }),
        _ => false,
    };
    is_total
        && view.ownership(view.result(inst)) == Ownership::None
        && !view.operands(inst).any(|operand| view.ends_lifetime(operand))
}

/// Whether `inst` loads from a field of a slot or parameter, which cannot go wrong any earlier.
fn loads_variable(view: View<'_>, inst: InstId) -> bool {
    view.opcode(inst) == Opcode::Load && {
        let root = Location::of(view, view.operand(inst, 0)).root();
        view.is_parameter(root) || view.def_as::<AllocStack>(root).is_some()
    }
}

fn is_same_each_turn(
    view: View<'_>,
    aliasing: &LazyAliasing,
    loops: &Loops,
    id: LoopId,
    inst: InstId,
) -> bool {
    match view.opcode(inst) {
        Opcode::CondFail => true,
        Opcode::Load if view.flags(inst).has(Flag::Trivial) || !view.has_ownership() => {
            let leaves_alone = |other| {
                (view.effects(other) - Effects::READ).is_empty()
                    || !aliasing.of(view).may_write(view, other, view.operand(inst, 0))
            };
            small_body(view, loops, id).is_some_and(|body| body.into_iter().all(leaves_alone))
        }
        _ => false,
    }
}
