//! Enums and existentials in memory, which need destroying only if their payload does.

use hashbrown::HashSet;
use ir_core::inst::InjectEnumAddr;
use ir_core::types::Fact;
use ir_core::{DeclKind, Imm, InstId, Name, Opcode, OperandId, Type, ValueId, View};

use super::{Collector, Payload, Pointee};
use crate::memory::event::Action;
use crate::memory::places::{PlaceId, is_empty};

impl Collector<'_> {
    fn classify(&self, payload: Option<Type>) -> Payload {
        let types = self.view.types();
        match payload.map(|ty| (ty, types.properties(ty).trivial)) {
            Some((_, Fact::No)) => Payload::Owning,
            Some((ty, Fact::Yes)) if !is_empty(types, ty) => Payload::Trivial,
            Some((_, Fact::Unknown)) => Payload::Trivial,
            _ => Payload::Empty,
        }
    }

    pub(super) fn payload(&mut self, inst: InstId, operand: OperandId, place: PlaceId) {
        let (opcode, address) = (self.view.opcode(inst), self.view.result(inst));
        let payload = self.classify(Some(self.view.ty(address).ty()));
        self.pointees[address] = Some(Pointee { place, reach: place, payload });
        let action = match opcode {
            Opcode::InitExistentialAddr if payload == Payload::Empty => {
                Action::Init { needs_destroying: false }
            }
            Opcode::InitEnumDataAddr | Opcode::InitExistentialAddr => Action::Prepare,
            _ => Action::Read,
        };
        self.through(operand, place, action);
        if opcode == Opcode::UncheckedTakeEnumDataAddr && payload != Payload::Owning {
            self.at(inst, place, Action::LearnTrivial);
        }
    }

    pub(super) fn inject(&mut self, inst: InstId, operand: OperandId, pointee: Pointee) {
        let view = self.view;
        let Some(inject) = view.get::<InjectEnumAddr>(inst) else { return };
        let (ty, case) = (view.ty(inject.address).ty(), view.cx()[inject.case].name);
        let payload = view.types().payload_type(ty, case);
        if payload.is_none()
            && view.types().optional_payload(ty).is_none()
            && view.types().decl(ty).is_none_or(|(_, decl)| decl.case_index(case).is_none())
        {
            return self.places.lose(pointee.place);
        }
        let action = match self.classify(payload) {
            Payload::Empty => Action::Init { needs_destroying: false },
            Payload::Trivial | Payload::Owning => Action::Read,
        };
        self.through(operand, pointee.place, action);
    }

    /// Notes that `value` is the same as what `place` holds, if it is an enum.
    pub(super) fn remember_enum(&mut self, value: ValueId, place: PlaceId) {
        const MOST_PLACES: usize = 4;
        let view = self.view;
        if is_enum(view, view.ty(value).ty()) {
            let places = self.enums.entry(original(view, value)).or_default();
            if !places.contains(&place) {
                places.insert(0, place);
                places.truncate(MOST_PLACES);
            }
        }
    }

    pub(super) fn switch_on_value(&mut self, switch: InstId) {
        let value = original(self.view, self.view.operand(switch, 0));
        for place in self.enums.get(&value).cloned().unwrap_or_default() {
            self.switch(switch, place);
        }
    }

    /// An enum of a case without an owning payload need not be destroyed.
    pub(super) fn switch(&mut self, switch: InstId, place: PlaceId) {
        let (view, types) = (self.view, self.view.types());
        let [Imm::Cases(cases)] = *view.imms(switch) else { return };
        let ty = view.ty(view.operand(switch, 0)).ty();
        let owns = |case: Name| {
            types
                .payload_type(ty, case)
                .is_some_and(|payload| types.properties(payload).trivial == Fact::No)
        };
        let names = || view.cx()[cases].iter().map(|&case| view.cx()[case].name);
        let mut edges = view.edges(switch);
        for (case, edge) in names().zip(edges.by_ref()) {
            if !owns(case) {
                self.on_edge(edge, place, Action::LearnTrivial);
            }
        }
        if let Some(default) = edges.next() {
            let listed: HashSet<Name> = names().collect();
            let mut all = types.decl(ty).into_iter().flat_map(|(_, decl)| &decl.cases);
            if !all.any(|case| !listed.contains(&case.name) && owns(case.name)) {
                self.on_edge(default, place, Action::LearnTrivial);
            }
        }
    }
}

pub(super) fn is_enum(view: View<'_>, ty: Type) -> bool {
    view.types().decl(ty).is_some_and(|(_, decl)| decl.kind == DeclKind::Enum)
}

/// The value that `value` is a copy or a borrow of, as far back as is worth looking.
fn original(view: View<'_>, value: ValueId) -> ValueId {
    const FARTHEST: usize = 16;
    let is_same = |&def: &InstId| {
        matches!(view.opcode(def), Opcode::CopyValue | Opcode::BeginBorrow | Opcode::MoveValue)
    };
    let source = |&value: &ValueId| Some(view.operand(view.def_inst(value).filter(is_same)?, 0));
    std::iter::successors(Some(value), source).take(FARTHEST).last().unwrap_or(value)
}
