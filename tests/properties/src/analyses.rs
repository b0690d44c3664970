//! Holds what the analyses claim against what the interpreter sees.

use std::collections::HashMap;
use std::rc::Rc;

use ir_analysis::{Aliasing, CalleeList, Callees, Dominators, Overlap, ZeroValues, Zeroness};
use ir_core::{InstId, Name, Opcode, ValueId, View};
use ir_interp::{Moment, Region, RunOptions, run_observed};

use crate::Violation;
use crate::judge::{FUEL, read, require_clean};

/// How often a run has borne out a claim of each kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Confirmed {
    /// Two addresses are disjoint, the same, or one inside the other.
    pub overlaps: u64,
    /// An instruction does not write to an address.
    pub unwritten: u64,
    /// A call through a table or a closure reaches only the listed functions.
    pub callees: u64,
    /// A value that is not a literal is zero, or is not.
    pub zeros: u64,
}

/// All that the analyses claim at one instruction.
#[derive(Default)]
struct Claims {
    overlaps: Vec<(ValueId, ValueId, Overlap)>,
    unwritten: Vec<ValueId>,
    callees: Option<CalleeList>,
    zeros: Vec<(ValueId, bool)>,
}

impl Claims {
    fn at(view: View<'_>, inst: InstId) -> Self {
        let (aliasing, dominators) = (Aliasing::of(view), view.analysis::<Dominators>());
        // Nothing is claimed of an address that is of no more use, such as a stale payload's.
        let is_live = |&address: &ValueId| {
            let is_later = |user| user == inst || dominators.inst_dominates(&view, inst, user);
            view.ty(address).is_address()
                && dominators.value_dominates(&view, address, inst)
                && view.users(address).any(is_later)
        };
        let mut claims = Self::default();
        let has_address = view.operand_values(inst).any(|value| view.ty(value).is_address());
        if has_address || !view.effects(inst).is_empty() {
            let live: Vec<ValueId> = view.all_values().filter(is_live).collect();
            for first in view.operand_values(inst).filter(|value| live.contains(value)) {
                let related = |&second| (first, second, aliasing.alias(view, first, second));
                claims.overlaps.extend(live.iter().filter(|&&other| other != first).map(related));
            }
            claims.overlaps.retain(|claim| claim.2 != Overlap::Unknown);
            claims.unwritten = live;
            claims.unwritten.retain(|&address| !aliasing.may_write(view, inst, address));
        }
        if matches!(view.opcode(inst), Opcode::Apply | Opcode::TryApply | Opcode::BeginApply) {
            let callees = view.analysis::<Callees>().of(view, inst);
            claims.callees = callees.is_complete.then_some(callees);
        }
        let zeros = view.analysis::<ZeroValues>();
        let known = |value| match zeros.of(value) {
            Zeroness::Unknown => None,
            zeroness => Some((value, zeroness == Zeroness::Zero)),
        };
        claims.zeros = view.operand_values(inst).filter_map(known).collect();
        claims
    }
}

fn holds(claim: Overlap, first: &Region, second: &Region) -> bool {
    let is_inside = |inner: &Region, outer: &Region| {
        inner.allocation == outer.allocation
            && outer.bytes.start <= inner.bytes.start
            && inner.bytes.end <= outer.bytes.end
    };
    let shared = first.bytes.start.max(second.bytes.start)..first.bytes.end.min(second.bytes.end);
    match claim {
        Overlap::Disjoint => first.allocation != second.allocation || shared.is_empty(),
        Overlap::Same => first == second,
        Overlap::Contains => is_inside(second, first),
        Overlap::Within => is_inside(first, second),
        Overlap::Unknown => true,
    }
}

fn is_defined_by(view: View<'_>, value: ValueId, opcode: Opcode) -> bool {
    view.def_inst(value).is_some_and(|inst| view.opcode(inst) == opcode)
}

/// What some addresses held before an instruction.
type Snapshot = Vec<(ValueId, Vec<u64>)>;

#[derive(Default)]
struct Witness {
    claims: HashMap<(Name, InstId), Rc<Claims>>,
    /// For each instruction that is under way, more than once if its function recurses.
    snapshots: HashMap<(Name, InstId), Vec<Snapshot>>,
    /// What the instruction just before may call, whether it does so by name, and where it is.
    expected: Option<(CalleeList, bool, Name, InstId)>,
    confirmed: Confirmed,
}

impl Witness {
    fn observe(&mut self, moment: &Moment<'_>) -> Result<(), Violation> {
        let (view, inst) = (moment.view, moment.inst);
        self.check_callee(moment)?;
        self.check_writes(moment)?;
        let known = self.claims.entry((view.name(), inst));
        let claims = known.or_insert_with(|| Rc::new(Claims::at(view, inst))).clone();
        for &(first, second, claim) in &claims.overlaps {
            let Some((one, other)) = moment.region(first).zip(moment.region(second)) else {
                continue;
            };
            if !holds(claim, &one, &other) {
                let [first, second] = [first, second].map(|value| view.value_label(value));
                let detail = format!("{first} is {one:?} and {second} is {other:?}");
                return Err(refuted(&format!("two addresses are {claim:?}"), view, inst, &detail));
            }
            self.confirmed.overlaps += 1;
        }
        for &(value, is_zero) in &claims.zeros {
            if moment.is_zero(value) == Some(!is_zero) {
                let claim = if is_zero { "a value is zero" } else { "a value is not zero" };
                return Err(refuted(claim, view, inst, &view.value_label(value)));
            }
            self.confirmed.zeros += u64::from(!is_defined_by(view, value, Opcode::IntegerLiteral));
        }
        if !claims.unwritten.is_empty() && view.next(inst).is_some() {
            let contents = |&address| Some((address, moment.contents(address)?));
            let snapshot = claims.unwritten.iter().filter_map(contents).collect();
            self.snapshots.entry((view.name(), inst)).or_default().push(snapshot);
        }
        self.expected = claims.callees.clone().map(|callees| {
            let by_name = is_defined_by(view, view.operand(inst, 0), Opcode::FunctionRef);
            (callees, by_name, view.name(), inst)
        });
        Ok(())
    }

    fn check_callee(&mut self, moment: &Moment<'_>) -> Result<(), Violation> {
        let (view, module) = (moment.view, moment.view.module);
        let has_entered = view.first_inst(view.entry()) == Some(moment.inst);
        let Some((callees, by_name, caller, call)) = self.expected.take().filter(|_| has_entered)
        else {
            return Ok(());
        };
        if !callees.functions.iter().any(|&id| module.header(id).name == view.name())
            && let Some(caller) = module.find_function(caller).and_then(|id| module.body(id))
        {
            let detail = format!("it calls @{}", &module.cx[view.name()]);
            return Err(refuted("a list of callees is complete", caller, call, &detail));
        }
        self.confirmed.callees += u64::from(!by_name);
        Ok(())
    }

    fn check_writes(&mut self, moment: &Moment<'_>) -> Result<(), Violation> {
        let view = moment.view;
        let Some(done) = view.prev(moment.inst) else { return Ok(()) };
        let snapshot = self.snapshots.get_mut(&(view.name(), done)).and_then(Vec::pop);
        for (address, before) in snapshot.into_iter().flatten() {
            if moment.contents(address).is_some_and(|after| after != before) {
                return Err(refuted(
                    "memory is not written",
                    view,
                    done,
                    &view.value_label(address),
                ));
            }
            self.confirmed.unwritten += 1;
        }
        Ok(())
    }
}

fn refuted(claim: &str, view: View<'_>, inst: InstId, detail: &str) -> Violation {
    let place = format!("`{}` in @{}", view.inst_text(inst), &view.cx()[view.name()]);
    Violation::new(format!("it is wrongly claimed that {claim}"), format!("at {place}: {detail}"))
}

/// Checks [`crate::Property::Analyses`], taking `text` to be a whole module.
pub fn confirm_analyses(text: &str) -> Result<Confirmed, Violation> {
    let mut module = read(text)?;
    module.whole_module = true;
    let (mut witness, mut verdict) = (Witness::default(), Ok(()));
    let execution = run_observed(&module, &RunOptions::default().with_fuel(FUEL), &mut |moment| {
        if verdict.is_ok() {
            verdict = witness.observe(moment);
        }
    });
    require_clean(&execution)?;
    verdict.map(|()| witness.confirmed)
}
