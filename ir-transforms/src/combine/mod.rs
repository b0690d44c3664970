//! Runs the peepholes, one file for each instruction, from one worklist that also sweeps dead code.
//!
//! A peephole looks at one instruction and what defines its operands. The editor says which
//! instructions an edit has touched, and those are looked at again.

mod address;
mod aggregate;
mod alloc_stack;
mod allocation;
pub(crate) mod apply;
pub(crate) mod builtin;
mod cast;
pub(crate) mod checked_cast;
mod closure;
mod cond_fail;
mod counting;
pub(crate) mod destructure;
mod enum_value;
mod existential;
mod extract;
pub(crate) mod forwarding;
mod inject_enum_addr;
mod load;
mod mark_dependence;
mod metatype;
pub(crate) mod select_enum;
mod select_enum_addr;
mod store;
mod stored_case;
mod switch_enum_addr;
pub(crate) mod unchecked_enum_data;
mod unchecked_take_enum_data_addr;

use std::collections::VecDeque;

use ir_analysis::{ZeroValues, Zeroness};
use ir_core::{Changes, Editor, FunctionPass, Id, IdSet, InstId, Opcode, ValueId, View};

use crate::simplify_cfg::branches;
use crate::tools::blocks::{erase_unreachable_blocks, reachable_insts};
use crate::tools::dead::erase_if_dead;
use crate::tools::fuel::Fuel;
use crate::tools::integer::Bits;
use crate::tools::known::is_forwarded_to_phi;

pub(crate) const PASS: FunctionPass =
    FunctionPass::new("sil-combine", "Simplifies instructions one at a time", run).keeps_behavior();

/// How many rewrites each instruction of the input pays for. Every rewrite makes the code simpler,
/// so this is never reached; it makes the end certain whatever a new peephole does.
const REWRITES_PER_INST: usize = 16;

fn run(editor: &mut Editor<'_>) {
    // Unreachable code may use its own results, which no peephole expects.
    let mut worklist = VecDeque::from(reachable_insts(editor.view(), |_| true));
    let (first_new, mut budget) = (editor.inst_capacity(), REWRITES_PER_INST * worklist.len());
    let mut queued = IdSet::default();
    for &inst in &worklist {
        queued.insert(inst);
    }
    let reachable = queued.clone();
    let mut facts = Facts { zeros: ZeroValues::default(), fuel: Fuel::for_function(editor) };
    editor.track_touched();
    while let Some(inst) = worklist.pop_front().filter(|_| budget > 0) {
        queued.remove(inst);
        if !editor.has_inst(inst) {
            continue;
        }
        let opcode = editor.opcode(inst);
        if erase_if_dead(editor, inst) {
            editor.count("dead");
        } else if simplify(editor, inst, &mut facts).is_some() {
            editor.count(opcode.mnemonic());
            budget -= 1;
        }
        while let Some(touched) = editor.pop_touched() {
            // An old instruction waits its turn, so that one with many users is not seen after each.
            if touched.index() >= first_new {
                queued.insert(touched).then(|| worklist.push_front(touched));
            } else if reachable.contains(touched) && queued.insert(touched) {
                worklist.push_back(touched);
            }
        }
    }
    if editor.changes().contains(Changes::BRANCHES) {
        erase_unreachable_blocks(editor);
    }
}

/// A peephole gives `Some(())` if it has changed the function, and else leaves it alone.
type Rewritten = Option<()>;

/// What the peepholes of one function share.
struct Facts {
    /// No rewrite changes what a value is, so this stays true.
    zeros: ZeroValues,
    fuel: Fuel,
}

impl Facts {
    fn zeroness(&mut self, view: View<'_>, value: ValueId) -> Zeroness {
        match Bits::of(view, value).map(Bits::unsigned) {
            Some(0) => Zeroness::Zero,
            Some(_) => Zeroness::NonZero,
            None => self.zeros.work_out(view, value),
        }
    }
}

fn simplify(editor: &mut Editor<'_>, inst: InstId, facts: &mut Facts) -> Rewritten {
    use Opcode::*;
    if editor.results(inst).any(|result| is_forwarded_to_phi(editor.view(), result)) {
        return None;
    }
    match editor.opcode(inst) {
        AllocBox | AllocExistentialBox | AllocRef => allocation::simplify(editor, inst),
        AllocRefDynamic => metatype::allocate_statically(editor, editor.get(inst)?),
        AllocStack => alloc_stack::simplify(editor, editor.get(inst)?),
        Apply | TryApply => apply::simplify(editor, inst, &mut facts.fuel)
            .or_else(|| existential::simplify(editor, inst, &mut facts.fuel)),
        BeginApply => apply::simplify(editor, inst, &mut facts.fuel),
        BeginBorrow | CopyValue | MoveValue => counting::of_new_lifetime(editor, inst),
        BuiltinCall => builtin::simplify(editor, editor.get(inst)?, facts),
        CheckedCastAddrBr | CheckedCastBr | CondBr | SwitchEnum | SwitchValue => {
            branches::simplify(editor, inst)
        }
        CondFail => cond_fail::simplify(editor, editor.get(inst)?, facts),
        ConvertEscapeToNoEscape => closure::of_noescape(editor, editor.get(inst)?),
        DestroyAddr | DestroyValue | FixLifetime => counting::drop_if_needless(editor, inst),
        DestructureStruct | DestructureTuple => destructure::simplify(editor, inst),
        EndCowMutation | InitExistentialRef | OpenExistentialRef => {
            forwarding::drop_if_only_destroyed(editor, inst)
        }
        Enum => enum_value::simplify(editor, editor.get(inst)?),
        IndexAddr | IndexRawPointer => address::of_index(editor, inst),
        InjectEnumAddr => inject_enum_addr::simplify(editor, editor.get(inst)?),
        Load | LoadBorrow => load::simplify(editor, inst),
        MarkDependence => mark_dependence::simplify(editor, editor.get(inst)?),
        PartialApply => closure::of_partial_apply(editor, editor.get(inst)?),
        PointerToAddress => address::of_pointer(editor, editor.get(inst)?),
        ReleaseValue | RetainValue | StrongRelease | StrongRetain => {
            counting::of_count(editor, inst)
        }
        SelectEnum => select_enum::simplify(editor, editor.get(inst)?),
        SelectEnumAddr => select_enum_addr::simplify(editor, editor.get(inst)?),
        Store => store::simplify(editor, editor.get(inst)?),
        Struct | Tuple => aggregate::simplify(editor, inst),
        StructExtract | TupleExtract => extract::simplify(editor, inst),
        SwitchEnumAddr => switch_enum_addr::simplify(editor, editor.get(inst)?),
        UncheckedRefCastAddr => checked_cast::of_reference_in_memory(editor, editor.get(inst)?),
        UncheckedEnumData => unchecked_enum_data::simplify(editor, editor.get(inst)?),
        UncheckedTakeEnumDataAddr => {
            unchecked_take_enum_data_addr::simplify(editor, editor.get(inst)?)
        }
        UnconditionalCheckedCast => checked_cast::of_value(editor, editor.get(inst)?),
        UnconditionalCheckedCastAddr => checked_cast::of_address(editor, editor.get(inst)?),
        ValueMetatype => metatype::of_value(editor, editor.get(inst)?),
        AddressToPointer
        | ConvertFunction
        | ObjCToThickMetatype
        | RawPointerToRef
        | RefToRawPointer
        | RefToUnmanaged
        | RefToUnowned
        | ThickToObjCMetatype
        | UncheckedAddrCast
        | UncheckedBitwiseCast
        | UncheckedRefCast
        | UncheckedTrivialBitCast
        | UncheckedValueCast
        | UnmanagedToRef
        | UnownedToRef
        | Upcast => cast::simplify(editor, inst),
        _ => None,
    }
}
