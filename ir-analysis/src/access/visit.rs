//! The addresses that an instruction accesses.

use ir_core::{Effects, InstId, MemoryUse, Opcode, OperandId, Type, ValueId, View};

use crate::Through;

/// Each operand through which `inst` reads or writes memory, with what it does there.
///
/// The raw pointers of a builtin that touches memory count too. Marking an access, describing a
/// variable, freeing a slot and computing another address or a pointer access nothing.
pub fn accessed_addresses(
    view: View<'_>,
    inst: InstId,
) -> impl Iterator<Item = (OperandId, MemoryUse)> + '_ {
    view.operands(inst).filter_map(move |operand| Some((operand, access_through(view, operand)?)))
}

fn access_through(view: View<'_>, operand: OperandId) -> Option<MemoryUse> {
    let (inst, ty) = (view.user(operand), view.ty(view.value(operand)));
    let opcode = view.opcode(inst);
    let by_effects = || match view.effects(inst) {
        effects if effects.contains(Effects::WRITE) => Some(MemoryUse::Modify),
        effects => effects.contains(Effects::READ).then_some(MemoryUse::Read),
    };
    if !ty.is_address() {
        let is_pointer = opcode == Opcode::BuiltinCall && ty.ty() == Type::RAW_POINTER;
        return if is_pointer { by_effects() } else { None };
    }
    match (view.memory_use(operand), opcode) {
        (MemoryUse::None | MemoryUse::Dealloc, _) => None,
        (MemoryUse::Project, Opcode::InitExistentialAddr) => Some(MemoryUse::Init),
        (MemoryUse::Project, Opcode::MarkDependence) => None,
        (MemoryUse::Project, _) => by_effects(),
        (
            _,
            Opcode::Br | Opcode::CondBr | Opcode::AddressToPointer | Opcode::TuplePackElementAddr,
        ) => None,
        (MemoryUse::Escape, Opcode::PackElementGet) => Some(MemoryUse::Read),
        (other, _) => Some(other),
    }
}

/// Whether `address` serves only to fill in a value that is being built: the payload of an enum
/// or the contents of an existential. Such memory is no variable, and needs no access marker.
pub fn is_local_initialization(view: View<'_>, address: ValueId) -> bool {
    let addresses = std::iter::successors(Some(address), |&part| {
        Through::ADDRESS_PROJECTIONS.step(&view, part)
    });
    // Each projection enters a smaller type, so only faulty code gets past the limit on nesting.
    addresses.take(ir_core::types::MAX_TYPE_DEPTH).any(|part| {
        let Some(inst) = view.def_inst(part) else { return false };
        match view.opcode(inst) {
            Opcode::InitEnumDataAddr | Opcode::InitExistentialAddr | Opcode::AllocValueBuffer => {
                true
            }
            Opcode::ProjectExistentialBox => {
                let cell = view.def_inst(Through::OWNERSHIP.root(&view, view.operand(inst, 0)));
                cell.is_some_and(|cell| view.opcode(cell) == Opcode::AllocExistentialBox)
            }
            _ => false,
        }
    })
}
