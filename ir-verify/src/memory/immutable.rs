//! Memory that is only lent for reading is never written, and its value never taken.

use ir_core::types::{Convention, MAX_TYPE_DEPTH};
use ir_core::{Check, Findings, Flag, InstId, MemoryUse, Opcode, OperandId, Stage, ValueId, View};

use super::{argument_convention, indirect_yields};

/// Checks the uses of `@in_guaranteed` arguments and yields, and of `[read]` accesses.
pub const CHECK: Check =
    Check::new("immutable-memory", "memory that is lent for reading is never written", run);

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    if view.may_hold(&[Opcode::BeginAccess]) && view.stage() > Stage::Raw {
        check_read_accesses(view, findings);
    }
    let mut pending = Vec::new();
    let mut check = |root: ValueId, why: &str| {
        if let Some(write) = first_write(view, root, &mut pending) {
            report(view, root, why, write, findings);
        }
    };
    let args = view.args(view.entry());
    for (position, &arg) in args.iter().enumerate().filter(|(_, arg)| view.ty(**arg).is_address()) {
        let param = view.own_type().and_then(|own| own.argument(position, args.len()));
        if param.is_some_and(|param| param.convention == Convention::InGuaranteed) {
            check(arg, "the caller lends it as `@in_guaranteed`");
        }
    }
    if !view.has_ownership() || !view.may_hold(&[Opcode::BeginApply]) {
        return;
    }
    for begin in view.all_insts().filter(|&inst| view.opcode(inst) == Opcode::BeginApply) {
        for (address, convention) in indirect_yields(view, begin) {
            if convention == Convention::InGuaranteed {
                check(address, "the coroutine lends it as `@in_guaranteed`");
            }
        }
    }
}

/// Swift unwraps enums and moves out of variables through a `[read]` access, so only stores count.
fn check_read_accesses(view: View<'_>, findings: &mut Findings<'_>) {
    for store in view.all_insts() {
        let is_store = matches!(view.opcode(store), Opcode::Store | Opcode::CopyAddr);
        let Some(destination) = view.operands(store).get(1).filter(|_| is_store) else { continue };
        let is_field = |&def: &InstId| {
            matches!(view.opcode(def), Opcode::StructElementAddr | Opcode::TupleElementAddr)
        };
        let outer = |def: &InstId| is_field(def).then(|| view.def_inst(view.operand(*def, 0)))?;
        let path = std::iter::successors(view.def_inst(view.value(destination)), outer);
        if let Some(access) = path.take(MAX_TYPE_DEPTH).last()
            && view.opcode(access) == Opcode::BeginAccess
            && view.flags(access).has(Flag::Read)
        {
            let message = format!("`{}` writes through a `[read]` access", view.opcode(store));
            findings
                .tolerated("write-to-immutable", destination, message)
                .label(access, "the access begins here")
                .help("make the access `[modify]`");
        }
    }
}

/// The first use that changes the memory at `root`. `pending` is empty scratch space.
pub(super) fn first_write(
    view: View<'_>,
    root: ValueId,
    pending: &mut Vec<ValueId>,
) -> Option<OperandId> {
    let mut first = None;
    pending.push(root);
    while let Some(address) = pending.pop() {
        // An operand without a position only depends on the type that `address` opens.
        for operand in
            view.uses(address).filter(|&operand| view.operand_position(operand).is_some())
        {
            let user = view.user(operand);
            let writes = match (view.opcode(user), view.memory_use(operand)) {
                (Opcode::InitEnumDataAddr | Opcode::InitExistentialAddr, _) => true,
                (Opcode::OpenExistentialAddr, _) if view.flags(user).has(Flag::MutableAccess) => {
                    true
                }
                // These reach other memory, or are yet to be resolved by the move checker.
                (
                    Opcode::IndexAddr | Opcode::TailAddr | Opcode::MarkUnresolvedNonCopyableValue,
                    _,
                ) => false,
                (Opcode::MarkDependenceAddr | Opcode::IsUnique, _) => false,
                (_, MemoryUse::Project) => {
                    pending.extend(view.results(user));
                    false
                }
                (_, MemoryUse::Modify) => {
                    argument_convention(view, operand) != Some(Convention::InoutAliasable)
                }
                (_, MemoryUse::None | MemoryUse::Read | MemoryUse::Escape | MemoryUse::Dealloc) => {
                    false
                }
                _ => true,
            };
            if writes && first.is_none_or(|first| operand < first) {
                first = Some(operand);
            }
        }
    }
    first
}

fn report(view: View<'_>, root: ValueId, why: &str, write: OperandId, findings: &mut Findings<'_>) {
    let takes = matches!(view.memory_use(write), MemoryUse::Take | MemoryUse::TakeOnSuccess);
    let (opcode, name) = (view.opcode(view.user(write)), view.value_label(root));
    let verb = if takes { "consumes the value in" } else { "writes to" };
    findings
        .error(
            "write-to-immutable",
            write,
            format!("`{opcode}` {verb} {name}, which may only be read"),
        )
        .about(root)
        .label(root, why)
        .help("copy the value to a stack slot, and use that");
}
