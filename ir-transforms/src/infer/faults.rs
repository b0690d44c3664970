//! Makes every copy, and explains those that cannot be made.

use hashbrown::HashSet;
use ir_core::types::Fact;
use ir_core::{
    Diagnostic, Editor, Findings, Function, Id, InstId, Opcode, OperandId, Ownership, ValueId, View,
};

use super::uses::{Demand, demand, is_use, leaning};
use crate::tools::fuel::Fuel;

pub(super) fn is_noncopyable(view: View<'_>, value: ValueId) -> bool {
    let ty = view.ty(value);
    !ty.is_address() && view.types().properties(ty.ty()).copyable == Fact::No
}

/// Refuses to return an owned value as an unowned result: nobody would be left to destroy it.
pub(super) fn check_result(view: View<'_>) -> Result<(), Vec<Diagnostic>> {
    let exits = view.blocks().filter_map(|block| view.terminator(block));
    let mut results =
        exits.filter(|&it| view.opcode(it) == Opcode::Return).flat_map(|it| view.operands(it));
    let Some(lost) = results.find(|&operand| {
        view.ownership(view.value(operand)) == Ownership::Owned && !view.ends_lifetime(operand)
    }) else {
        return Ok(());
    };
    let mut findings = Findings::new(view);
    let message = format!(
        "{} is owned, but the caller does not take it over",
        view.value_label(view.value(lost))
    );
    findings
        .error("leak", lost, message)
        .here("returned here")
        .help("mark the result of the function `@owned`");
    Err(findings.finish())
}

/// Why a value needs a copy, with the use that is to get it.
#[derive(Clone, Copy)]
pub(super) enum Reason {
    /// It is consumed, and the function does not own it.
    Borrowed(InstId),
    /// It is consumed, and needed during or after that.
    StillNeeded(InstId),
    /// It is needed after the scope that it is borrowed for.
    OutlivesScope(InstId),
}

pub(super) struct Copier {
    /// How many values and instructions the input has.
    values: usize,
    insts: usize,
    /// The noncopyable values, under their names in the input.
    faults: Vec<(ValueId, Reason)>,
}

impl Copier {
    pub fn new(input: &Function) -> Self {
        Self { values: input.value_capacity(), insts: input.inst_capacity(), faults: Vec::new() }
    }

    pub fn copy_before(
        &mut self,
        editor: &mut Editor<'_>,
        place: InstId,
        value: ValueId,
        reason: Reason,
    ) -> ValueId {
        if is_noncopyable(editor.view(), value) {
            let source = |&it: &ValueId| editor.operand_values(editor.def_inst(it)?).next();
            let mut names = std::iter::successors(Some(value), source);
            let name = names.find(|name| name.index() < self.values);
            self.faults.extend(name.map(|name| (name, self.in_input(editor, reason))));
        }
        editor.before(place).copy_value(value)
    }

    /// Makes `operand` use a copy of its value.
    pub fn copy_operand(&mut self, editor: &mut Editor<'_>, operand: OperandId, reason: Reason) {
        let copy = self.copy_before(editor, editor.user(operand), editor.value(operand), reason);
        editor.relink(operand, copy);
    }

    /// `reason`, with the nearest instruction of the input in place of one that is ours.
    fn in_input(&self, function: &Function, mut reason: Reason) -> Reason {
        let (Reason::Borrowed(user) | Reason::StillNeeded(user) | Reason::OutlivesScope(user)) =
            &mut reason;
        let branch = function.incoming(function.block_of(*user)).next();
        let nearby = std::iter::successors(Some(*user), |&inst| function.next(inst));
        let mut nearby = nearby.chain(branch.map(|edge| function.edge_terminator(edge)));
        *user = nearby.find(|inst| inst.index() < self.insts).unwrap_or(InstId::new(0));
        reason
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// One error for each value, about the function as it was.
    pub fn report(self, input: View<'_>) -> Vec<Diagnostic> {
        let (mut findings, mut seen) = (Findings::new(input), HashSet::new());
        let mut fuel = Fuel::for_function(&input);
        for (value, reason) in self.faults.into_iter().filter(|&(value, _)| seen.insert(value)) {
            let (value, reason) = root_cause(input, value, reason);
            explain(input, value, reason, &mut fuel, &mut findings);
        }
        findings.finish()
    }
}

/// An aggregate or cast of an owned value only borrows it if that is needed again.
fn root_cause(input: View<'_>, value: ValueId, reason: Reason) -> (ValueId, Reason) {
    let (Reason::Borrowed(_), Some(def)) = (reason, input.def_inst(value)) else {
        return (value, reason);
    };
    let is_cause = |&operand: &OperandId| {
        demand(input, operand) == Demand::Forwarded
            && input.ownership(input.value(operand)) == Ownership::Owned
            && is_noncopyable(input, input.value(operand))
    };
    let cause = input.operands(def).find(is_cause);
    cause.map_or((value, reason), |cause| (input.value(cause), Reason::StillNeeded(def)))
}

fn explain<'a>(
    input: View<'a>,
    value: ValueId,
    reason: Reason,
    fuel: &mut Fuel,
    findings: &mut Findings<'a>,
) {
    const KIND: &str = "noncopyable-copy";
    let name = input.value_label(value);
    let what =
        format!("{name} has the noncopyable type ${}", input.types().display(input.ty(value).ty()));
    match reason {
        Reason::Borrowed(user) => {
            findings
                .error(
                    KIND,
                    user,
                    format!("{name} cannot be copied, and is consumed while it is only borrowed"),
                )
                .here("consumed here")
                .about(value)
                .label(value, what)
                .help("take the value as owned, or only borrow it here");
        }
        Reason::OutlivesScope(user) => {
            findings
                .error(
                    KIND,
                    user,
                    format!("{name} cannot be copied, and is needed after its borrow has ended"),
                )
                .here("needed here")
                .about(value)
                .label(value, what)
                .help("end the borrow after this use");
        }
        Reason::StillNeeded(consumer) => {
            let later = next_need(input, value, consumer, fuel).unwrap_or(consumer);
            let message = format!("{name} cannot be copied, and is used after it is consumed");
            let mut report = findings.error(KIND, later, message);
            report.about(value).label(value, what);
            if later == consumer {
                report.here("consumed here, and needed again by this instruction or the next turn");
            } else {
                report.here("used here").label(consumer, "consumed here");
                if let Some(at) = input.debug_info(consumer).location.filter(|at| at.line > 0) {
                    report.note(format!(
                        "consumed at {}:{}:{}",
                        &input.cx()[at.file],
                        at.line,
                        at.column
                    ));
                }
            }
            report.help("consume the value only at its last use");
        }
    }
}

/// The nearest instruction after `consumer` that needs `value`, or something that leans on it.
fn next_need(input: View<'_>, value: ValueId, consumer: InstId, fuel: &mut Fuel) -> Option<InstId> {
    let (mut users, mut family) = (HashSet::new(), vec![value]);
    while let Some(member) = family.pop() {
        for operand in input.uses(member).filter(|&operand| is_use(input, operand)) {
            fuel.spend(1)?;
            if users.insert(input.user(operand)) && input.user(operand) != consumer {
                family.extend(leaning(input, operand).into_iter().flat_map(|(_, leaners)| leaners));
            }
        }
    }
    let (mut pending, mut seen) = (std::collections::VecDeque::from([consumer]), HashSet::new());
    while let Some(inst) = pending.pop_front() {
        fuel.spend(1)?;
        let blocks = input.edges(inst).map(|edge| input.target(edge));
        let blocks = blocks.filter(|&it| Some(it) != input.def_block(value) && seen.insert(it));
        for next in input.next(inst).into_iter().chain(blocks.filter_map(|it| input.first_inst(it)))
        {
            if users.contains(&next) {
                return Some(next);
            }
            pending.push_back(next);
        }
    }
    None
}
