//! What each use of an address does to its place.

use ir_core::inst::{DebugOperand, DebugValue};
use ir_core::types::Convention;
use ir_core::{Flag, Imm, InstId, MemoryUse, Opcode, OperandId, Release, Traits, View};

use super::payloads::is_enum;
use super::{Collector, Payload, Pointee};
use crate::memory::argument_convention;
use crate::memory::event::Action;
use crate::memory::places::{PlaceId, Standing};
use crate::memory::read_effects::parts_read;

impl Collector<'_> {
    pub(super) fn address_use(&mut self, inst: InstId, operand: OperandId, pointee: Pointee) {
        use Opcode as O;
        let (view, place) = (self.view, pointee.place);
        let (opcode, needs_destroying) = (view.opcode(inst), pointee.payload == Payload::Owning);
        match opcode {
            O::Load | O::LoadBorrow => self.remember_enum(view.result(inst), place),
            O::Store => self.remember_enum(view.operand(inst, 0), place),
            _ => {}
        }
        let action = match opcode {
            O::StructElementAddr | O::TupleElementAddr => return self.field(inst, pointee),
            O::AddressToPointer | O::UncheckedAddrCast => {
                return self.places.demote(pointee.reach, Standing::Escaped);
            }
            O::IndexAddr | O::TailAddr => return self.places.lose(self.places.root(place)),
            O::BeginAccess | O::MarkDependence if view.operand_position(operand) == Some(0) => {
                return self.pointees[view.result(inst)] = Some(pointee);
            }
            O::InitEnumDataAddr
            | O::InitExistentialAddr
            | O::UncheckedTakeEnumDataAddr
            | O::OpenExistentialAddr => {
                return self.payload(inst, operand, place);
            }
            O::InjectEnumAddr => return self.inject(inst, operand, pointee),
            O::SwitchEnumAddr => {
                self.switch(inst, place);
                Action::Read
            }
            O::DestroyAddr => Action::Destroy,
            O::DeinitExistentialAddr => Action::Prepare,
            O::MergeIsolationRegion => return,
            // Swift accepts these on memory in any state.
            O::LoadWeak | O::StoreWeak | O::LoadUnowned | O::StoreUnowned => {
                self.places.excuse(place);
                return self.generic_use(inst, operand, place, needs_destroying);
            }
            // The check of types reports the missing qualifier, and what was meant is unknown.
            O::Load | O::Store if view.flags(inst).is_empty() => return self.places.lose(place),
            // Only an enum may be left behind for having been stored as bits.
            O::Store if view.flags(inst).has(Flag::Trivial) => {
                let ty = view.ty(view.value(operand)).ty();
                Action::Init { needs_destroying: needs_destroying && !is_enum(view, ty) }
            }
            O::DebugValue if describes_contents(view, inst) => Action::Read,
            // What is lent to the slot is the ownership check's.
            O::StoreBorrow => return self.places.lose(place),
            O::LoadBorrow
                if view.users(view.result(inst)).any(|user| view.opcode(user) == O::Br) =>
            {
                self.places.excuse(place);
                Action::Read
            }
            O::PartialApply => match argument_convention(view, operand) {
                Some(Convention::InoutAliasable) => return,
                Some(Convention::Inout) => Action::Read,
                _ => return self.generic_use(inst, operand, place, needs_destroying),
            },
            // A mandatory pass may yet add or remove code for any part of the variable.
            _ if opcode.is(Traits::RAW) => return self.places.lose(self.places.root(place)),
            _ if pointee.payload == Payload::Empty
                && view.memory_use(operand) != MemoryUse::Escape =>
            {
                return;
            }
            _ => return self.generic_use(inst, operand, place, needs_destroying),
        };
        if pointee.payload != Payload::Empty {
            self.through(operand, place, action);
        }
    }

    fn generic_use(
        &mut self,
        inst: InstId,
        operand: OperandId,
        place: PlaceId,
        needs_destroying: bool,
    ) {
        let view = self.view;
        let edge = |position| view.edges(inst).get(position);
        let (action, later) = match view.memory_use(operand) {
            MemoryUse::None => return,
            MemoryUse::Project | MemoryUse::Escape => return self.places.lose(place),
            MemoryUse::Read => match parts_read(view, operand, &self.places, place) {
                Some(parts) => {
                    return parts
                        .into_iter()
                        .for_each(|part| self.through(operand, part, Action::Read));
                }
                None => (Action::Read, None),
            },
            MemoryUse::Modify => (Action::Modify { needs_destroying }, None),
            MemoryUse::Take => (Action::Take, None),
            MemoryUse::Init if is_unused_error_slot(view, operand) => {
                (Action::Init { needs_destroying: false }, None)
            }
            MemoryUse::Init => (Action::Init { needs_destroying }, None),
            MemoryUse::Assign => (Action::Assign { needs_destroying }, None),
            MemoryUse::Dealloc => (Action::GiveUp, None),
            MemoryUse::TakeOnSuccess => (Action::Read, edge(0).zip(Some(Action::Take))),
            MemoryUse::InitOnSuccess => {
                (Action::Prepare, edge(0).zip(Some(Action::Receive { needs_destroying })))
            }
            MemoryUse::InitOnError => {
                (Action::Prepare, edge(1).zip(Some(Action::Receive { needs_destroying })))
            }
        };
        self.through(operand, place, action);
        if let Some((edge, action)) = later {
            self.on_edge(edge, place, action);
        }
    }

    fn field(&mut self, projection: InstId, parent: Pointee) {
        let view = self.view;
        let (whole, address) = (view.ty(view.operand(projection, 0)).ty(), view.result(projection));
        let index = match *view.imms(projection) {
            [Imm::Index(index)] => Some(index),
            [Imm::Member(member)] => {
                let layout = view.types().visible_layout(whole);
                layout
                    .and_then(|decl| decl.field_index(view.cx()[member].name))
                    .map(|index| index as u32)
            }
            _ => None,
        };
        let Some(index) = index else { return self.places.lose(parent.place) };
        let place = self.places.field(parent.place, whole, index, address, view.ty(address).ty());
        let is_in_tuple =
            parent.reach != parent.place || view.opcode(projection) == Opcode::TupleElementAddr;
        let reach = if is_in_tuple { parent.reach } else { place };
        self.pointees[address] = Some(Pointee { place, reach, payload: Payload::Owning });
    }
}

/// Whether `operand` is where a call that cannot throw would have put its error.
fn is_unused_error_slot(view: View<'_>, operand: OperandId) -> bool {
    let call = view.user(operand);
    view.flags(call).has(Flag::NoThrow)
        && view.callee_type(call).is_some_and(|callee| {
            callee.error.as_ref().is_some_and(|error| error.convention.is_indirect())
                && view.operand_position(operand) == Some(callee.indirect_results().count())
        })
}

/// Whether a `debug_value` needs a value at its address. From Swift 6.1 on, none does.
fn describes_contents(view: View<'_>, inst: InstId) -> bool {
    let variable = view.get::<DebugValue>(inst).and_then(|debug| debug.variable);
    view.module.dialect.release == Release::Swift6_0
        && variable.is_some_and(|variable| {
            matches!(view.cx()[variable].expression.first(), Some(&DebugOperand::Operator(name)) if &view.cx()[name] == "op_deref")
        })
}
