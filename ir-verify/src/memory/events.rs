//! Finds the memory that a function owns, and what each instruction does to it.

use hashbrown::{HashMap, HashSet};
use ir_core::DeclKind;
use ir_core::inst::{DebugOperand, DebugValue, InjectEnumAddr};
use ir_core::types::{Convention, Fact};
use ir_core::{
    EdgeId, Flag, IdMap, Imm, InstId, MemoryUse, Name, Opcode, OperandId, Ownership, Release,
    Traits, Type, ValueId, View,
};
use smallvec::SmallVec;

use super::immutable::first_write;
use super::places::{PlaceId, Places, is_empty};
use super::read_effects::parts_read;
use crate::flow::BlockOrder;

/// What happens to a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// It comes into being, without a value.
    Allocate,
    /// It comes into being with a value, or gets one along an edge.
    Receive {
        needs_destroying: bool,
    },
    Read,
    Modify {
        needs_destroying: bool,
    },
    Take,
    Destroy,
    Init {
        needs_destroying: bool,
    },
    Assign {
        needs_destroying: bool,
    },
    /// It is about to be initialized.
    Prepare,
    /// The enum in it turns out to be of a case that needs no destroying.
    LearnTrivial,
    /// It is freed, or goes back to a caller that expects no value in it.
    GiveUp,
    /// It goes back to the caller, with a value.
    HandBack,
    /// It goes back to the coroutine that yielded it, with a value.
    EndLoan,
    /// A loop repeats, so this place and all later ones are out of reach.
    ForgetFromHere,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub inst: InstId,
    pub edge: Option<EdgeId>,
    /// The address through which it happens, if the instruction has one.
    pub operand: Option<OperandId>,
    pub place: PlaceId,
    pub action: Action,
}

/// What an address points to. The payload of an enum or existential shares its place.
#[derive(Clone, Copy)]
struct Pointee {
    place: PlaceId,
    payload: Payload,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Payload {
    /// The address is of a whole place, or of a payload that needs destroying.
    Owning,
    Trivial,
    Empty,
}

struct Collector<'a> {
    view: View<'a>,
    places: Places,
    pointees: IdMap<ValueId, Option<Pointee>>,
    events: Vec<Event>,
    /// Each indirect argument, and whether it holds a value after a return and after a throw.
    arguments: Vec<(PlaceId, bool, bool)>,
    /// The places that each enum value has lately been loaded from or stored to.
    enums: HashMap<ValueId, SmallVec<[PlaceId; 4]>>,
}

/// The places of `view`, and the events in the order of [`BlockOrder`].
pub(super) fn collect(view: View<'_>) -> (Places, Vec<Event>) {
    let (places, pointees, events, arguments, enums) = Default::default();
    let mut collector = Collector { view, places, pointees, events, arguments, enums };
    collector.parameters();
    let order = view.analysis::<BlockOrder>();
    let mut places_before = Vec::with_capacity(order.blocks.len());
    for &block in &order.blocks {
        places_before.push(collector.places.len());
        view.insts(block).for_each(|inst| collector.instruction(inst));
        for (edge, header) in order.back_edges(view, block) {
            let place = places_before[header];
            if place < collector.places.len() {
                collector.on_edge(edge, place, Action::ForgetFromHere);
            }
        }
    }
    (collector.places, collector.events)
}

const RECEIVE: Action = Action::Receive { needs_destroying: true };

impl Collector<'_> {
    fn at(&mut self, inst: InstId, place: PlaceId, action: Action) {
        self.events.push(Event { inst, edge: None, operand: None, place, action });
    }

    fn on_edge(&mut self, edge: EdgeId, place: PlaceId, action: Action) {
        let inst = self.view.edge_terminator(edge);
        self.events.push(Event { inst, edge: Some(edge), operand: None, place, action });
    }

    fn through(&mut self, operand: OperandId, place: PlaceId, action: Action) {
        let inst = self.view.user(operand);
        self.events.push(Event { inst, edge: None, operand: Some(operand), place, action });
    }

    fn root(&mut self, inst: InstId, address: ValueId, action: Action) -> PlaceId {
        if self.places.len() == 0 {
            self.pointees = IdMap::filled(self.view.value_capacity(), None);
        }
        let place = self.places.add_root(address, self.view.ty(address).ty());
        self.pointees[address] = Some(Pointee { place, payload: Payload::Owning });
        self.at(inst, place, action);
        place
    }

    /// An `@in_guaranteed` argument is never written, and an aliasable one may be half made.
    fn parameters(&mut self) {
        let view = self.view;
        let args = view.args(view.entry());
        let (Some(own), Some(first)) = (view.own_type(), view.first_inst(view.entry())) else {
            return;
        };
        if args.len() != own.params.len() + own.indirect_results().count()
            && args.len() != own.params.len()
        {
            return;
        }
        let normal_results =
            own.results.iter().filter(|result| result.convention.is_indirect()).count();
        for (position, &arg) in
            args.iter().enumerate().filter(|(_, arg)| view.ty(**arg).is_address())
        {
            let (action, after_return, after_throw) =
                match own.argument(position, args.len()).map(|p| p.convention) {
                    Some(Convention::In | Convention::InConstant) => (RECEIVE, false, false),
                    Some(Convention::Inout) => (RECEIVE, true, true),
                    Some(Convention::Out) => {
                        (Action::Allocate, position < normal_results, position >= normal_results)
                    }
                    _ => continue,
                };
            let place = self.root(first, arg, action);
            self.arguments.push((place, after_return, after_throw));
        }
    }

    #[inline]
    fn instruction(&mut self, inst: InstId) {
        let (view, opcode) = (self.view, self.view.opcode(inst));
        if self.places.len() > 0 {
            for operand in view.operands(inst) {
                if let Some(pointee) = self.pointees[view.value(operand)] {
                    self.address_use(inst, operand, pointee);
                }
            }
        }
        match opcode {
            Opcode::AllocStack if !view.flags(inst).has(Flag::DynamicLifetime) => {
                self.root(inst, view.result(inst), Action::Allocate);
            }
            Opcode::BeginApply => {
                for (address, convention) in indirect_yields(view, inst) {
                    let place = self.root(inst, address, RECEIVE);
                    // A write to what is only lent is one fault, which another check reports.
                    if convention == Convention::InGuaranteed
                        && first_write(view, address, &mut Vec::new()).is_some()
                    {
                        self.places.lose(place);
                    }
                }
            }
            Opcode::EndApply | Opcode::AbortApply => self.end_coroutine(inst),
            Opcode::SwitchEnum => self.switch_on_value(inst),
            Opcode::Return | Opcode::Unwind | Opcode::Throw | Opcode::ThrowAddr => {
                let throws = matches!(opcode, Opcode::Throw | Opcode::ThrowAddr);
                for index in 0..self.arguments.len() {
                    let (place, after_return, after_throw) = self.arguments[index];
                    let has_value = if throws { after_throw } else { after_return };
                    self.at(inst, place, if has_value { Action::HandBack } else { Action::GiveUp });
                }
            }
            _ => {}
        }
    }

    fn end_coroutine(&mut self, end: InstId) {
        let view = self.view;
        let Some(begin) = view.def_inst(view.operand(end, 0)) else { return };
        for (address, convention) in indirect_yields(view, begin) {
            if let Some(Pointee { place, .. }) = self.pointees[address] {
                self.at(
                    end,
                    place,
                    if convention.is_consumed() { Action::GiveUp } else { Action::EndLoan },
                );
            }
        }
    }

    fn address_use(&mut self, inst: InstId, operand: OperandId, pointee: Pointee) {
        use Opcode as O;
        let (view, place) = (self.view, pointee.place);
        let (opcode, needs_destroying) = (view.opcode(inst), pointee.payload == Payload::Owning);
        match opcode {
            O::Load | O::LoadBorrow => self.remember_enum(view.result(inst), place),
            O::Store => self.remember_enum(view.operand(inst, 0), place),
            _ => {}
        }
        let action = match opcode {
            O::StructElementAddr | O::TupleElementAddr => return self.field(inst, place),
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
                return self.places.lose(place);
            }
            O::Store if view.ownership(view.operand(inst, 0)) == Ownership::None => {
                match view.flags(inst).has(Flag::Assign) {
                    true => Action::Assign { needs_destroying: false },
                    false => Action::Init { needs_destroying: false },
                }
            }
            O::DebugValue if describes_contents(view, inst) => Action::Read,
            // What is lent to the slot, or borrowed from it past a branch, is the ownership check's.
            O::StoreBorrow => return self.places.lose(place),

            O::LoadBorrow
                if view.users(view.result(inst)).any(|user| view.opcode(user) == O::Br) =>
            {
                return self.places.lose(place);
            }
            O::PartialApply => match argument_convention(view, operand) {
                Some(Convention::InoutAliasable) => return,
                Some(Convention::Inout) => Action::Read,
                _ => return self.generic_use(inst, operand, place, needs_destroying),
            },
            _ if opcode.is(Traits::RAW) => return self.places.lose(place),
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

    fn field(&mut self, projection: InstId, parent: PlaceId) {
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
        let Some(index) = index else { return self.places.lose(parent) };
        let place = self.places.field(parent, whole, index, address, view.ty(address).ty());
        self.pointees[address] = Some(Pointee { place, payload: Payload::Owning });
    }

    fn classify(&self, payload: Option<Type>) -> Payload {
        let types = self.view.types();
        match payload.map(|ty| (ty, types.properties(ty).trivial)) {
            Some((_, Fact::No)) => Payload::Owning,
            Some((ty, Fact::Yes)) if !is_empty(types, ty) => Payload::Trivial,
            Some((_, Fact::Unknown)) => Payload::Trivial,
            _ => Payload::Empty,
        }
    }

    fn payload(&mut self, inst: InstId, operand: OperandId, place: PlaceId) {
        let (opcode, address) = (self.view.opcode(inst), self.view.result(inst));
        let payload = self.classify(Some(self.view.ty(address).ty()));
        self.pointees[address] = Some(Pointee { place, payload });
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

    fn inject(&mut self, inst: InstId, operand: OperandId, pointee: Pointee) {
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
    fn remember_enum(&mut self, value: ValueId, place: PlaceId) {
        const MOST_PLACES: usize = 4;
        let view = self.view;
        if view
            .types()
            .decl(view.ty(value).ty())
            .is_some_and(|(_, decl)| decl.kind == DeclKind::Enum)
        {
            let places = self.enums.entry(original(view, value)).or_default();
            if !places.contains(&place) {
                places.insert(0, place);
                places.truncate(MOST_PLACES);
            }
        }
    }

    fn switch_on_value(&mut self, switch: InstId) {
        let value = original(self.view, self.view.operand(switch, 0));
        for place in self.enums.get(&value).cloned().unwrap_or_default() {
            self.switch(switch, place);
        }
    }

    /// An enum of a case without an owning payload need not be destroyed.
    fn switch(&mut self, switch: InstId, place: PlaceId) {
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

/// The value that `value` is a copy or a borrow of, as far back as is worth looking.
fn original(view: View<'_>, value: ValueId) -> ValueId {
    const FARTHEST: usize = 16;
    let is_same = |&def: &InstId| {
        matches!(view.opcode(def), Opcode::CopyValue | Opcode::BeginBorrow | Opcode::MoveValue)
    };
    let source = |&value: &ValueId| Some(view.operand(view.def_inst(value).filter(is_same)?, 0));
    std::iter::successors(Some(value), source).take(FARTHEST).last().unwrap_or(value)
}

/// The addresses that the coroutine call `begin` gives, with their conventions.
pub(super) fn indirect_yields(
    view: View<'_>,
    begin: InstId,
) -> impl Iterator<Item = (ValueId, Convention)> {
    let yields = view.callee_type(begin).into_iter().flat_map(|callee| &callee.yields);
    let conventions = view.results(begin).zip(yields.map(|yielded| yielded.convention));
    conventions.filter(move |&(value, _)| view.ty(value).is_address())
}

/// The convention with which a call or `partial_apply` takes `operand`.
pub(super) fn argument_convention(view: View<'_>, operand: OperandId) -> Option<Convention> {
    view.argument_convention(view.user(operand), view.operand_position(operand)?)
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
