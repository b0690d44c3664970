//! Finds the memory that a function owns, and what each instruction does to it.

mod payloads;
mod uses;

use hashbrown::HashMap;
use ir_core::types::Convention;
use ir_core::{EdgeId, Effects, Flag, IdMap, InstId, Opcode, OperandId, Traits, ValueId, View};
use smallvec::SmallVec;

use super::event::{Action, Event};
use super::immutable::first_write;
use super::indirect_yields;
use super::places::{PlaceId, Places};
use crate::flow::BlockOrder;

/// What an address points to. The payload of an enum or existential shares its place.
#[derive(Clone, Copy)]
struct Pointee {
    place: PlaceId,
    /// What a pointer made from the address may reach. Code treats tuples as arrays, so this is
    /// the outermost tuple around the place, if there is one.
    reach: PlaceId,
    payload: Payload,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Payload {
    /// The address is of a whole place, or of a payload that needs destroying.
    Owning,
    Trivial,
    Empty,
}

/// Whether the events allow for accesses through addresses that have escaped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Escapes {
    Ignore,
    Heed,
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
pub(super) fn collect(view: View<'_>, escapes: Escapes) -> (Places, Vec<Event>) {
    let (places, pointees, events, arguments, enums) = Default::default();
    let mut collector = Collector { view, places, pointees, events, arguments, enums };
    collector.parameters();
    if collector.places.is_empty() && !view.may_hold(&[Opcode::AllocStack, Opcode::BeginApply]) {
        return (collector.places, collector.events);
    }
    let order = view.analysis::<BlockOrder>();
    collector.events.reserve(view.inst_capacity() / 2);
    let mut places_before = Vec::with_capacity(order.blocks.len());
    for &block in &order.blocks {
        places_before.push(collector.places.len());
        for inst in view.insts(block) {
            if escapes == Escapes::Heed && collector.may_reach_unknown_memory(inst) {
                collector.at(inst, 0, Action::ForgetFromHere);
            }
            collector.instruction(inst);
        }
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
        if self.places.is_empty() {
            self.pointees = IdMap::filled(self.view.value_capacity(), None);
        }
        let place = self.places.add_root(address, self.view.ty(address).ty());
        self.pointees[address] = Some(Pointee { place, reach: place, payload: Payload::Owning });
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
        if !self.places.is_empty() {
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

    fn may_reach_unknown_memory(&self, inst: InstId) -> bool {
        let (view, effects) = (self.view, self.view.effects(inst));
        let addresses = || view.operand_values(inst).filter(|&value| view.ty(value).is_address());
        let stays_in_operands = || {
            !effects.contains(Effects::RELEASE)
                && !view.opcode(inst).is(Traits::CALL)
                && view.opcode(inst) != Opcode::BuiltinCall
                && addresses().next().is_some()
                && addresses().all(|address| self.pointees[address].is_some())
        };
        !self.places.is_empty()
            && effects.intersects(Effects::READ | Effects::WRITE | Effects::RELEASE)
            && !stays_in_operands()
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
}
