//! Checks that each operand can take the ownership of its value.

use ir_analysis::lifetime::{lifetime_ends, opens_scope};
use ir_core::{
    Effects, Findings, IdSet, InstId, Opcode, OperandId, OperandOwnership, Ownership, Release,
    Traits, ValueId, View,
};

/// Checks the operands of `inst`. A value in `reported` gets no second finding.
#[inline]
pub(super) fn check<'a>(
    view: View<'a>,
    inst: InstId,
    reported: &mut IdSet<ValueId>,
    findings: &mut Findings<'a>,
) {
    for operand in view.operands(inst) {
        let value = view.value(operand);
        let ownership = view.ownership(value);
        if matches!(ownership, Ownership::None | Ownership::Unknown) {
            continue;
        }
        let role = view.operand_ownership(operand);
        if !role.accepts(ownership) {
            if !is_old_borrow_of_unowned(view, operand) && reported.insert(value) {
                report_mismatch(view, operand, role, findings);
            }
        } else if matches!(role, OperandOwnership::EndBorrow | OperandOwnership::Reborrow)
            && !opens_scope(view, view.underlying_phi(value))
            && reported.insert(value)
        {
            report_end_without_scope(view, operand, findings);
        } else if role == OperandOwnership::GuaranteedForwarding
            && is_implicit_reborrow(view, operand)
            && reported.insert(value)
        {
            report_implicit_reborrow(view, operand, findings);
        }
    }
}

/// Before Swift 6.1, a branch ends the scope that it passes, however the argument is marked.
fn is_implicit_reborrow(view: View<'_>, operand: OperandId) -> bool {
    let opens = |def| matches!(view.opcode(def), Opcode::BeginBorrow | Opcode::LoadBorrow);
    view.module.dialect.release < Release::Swift6_1
        && view.opcode(view.user(operand)) == Opcode::Br
        && view.def_inst(view.value(operand)).is_some_and(opens)
}

fn report_implicit_reborrow<'a>(view: View<'a>, operand: OperandId, findings: &mut Findings<'a>) {
    let Some(phi) = view.phi_fed_by(operand) else { return };
    let value = view.value(operand);
    let (name, heir) = (view.value_label(value), view.value_label(phi));
    let message =
        format!("the scope of {name} is passed on to {heir}, but is also ended as {name}");
    let mut report = findings.error("double-end-borrow", operand, message);
    report
        .here("before Swift 6.1, this ends it")
        .label(value, format!("the scope of {name} begins here"));
    if let Some(end) = lifetime_ends(view, value).next() {
        report.label(end, "ended here");
    }
    report.help(format!("after the branch, use and end {heir} in place of {name}"));
}

/// Swift 5 borrows the unowned `self` of an Objective-C method without converting it first.
fn is_old_borrow_of_unowned(view: View<'_>, operand: OperandId) -> bool {
    view.module.dialect.release == Release::Swift5
        && view.opcode(view.user(operand)) == Opcode::BeginBorrow
}

/// Whether `operand` may be meant to end its value, though it is not known to.
pub(super) fn may_hide_end(view: View<'_>, operand: OperandId) -> bool {
    let (role, opcode) = (view.operand_ownership(operand), view.opcode(view.user(operand)));
    let passes = opcode.is(Traits::CALL) || matches!(opcode, Opcode::BuiltinCall | Opcode::Yield);
    (passes && role == OperandOwnership::PointerEscape)
        || (opcode.is(Traits::PLAIN) && view.effects(view.user(operand)).contains(Effects::RELEASE))
        || super::extensions::is_on_returning_path(view, operand)
        || !role.accepts(view.ownership(view.value(operand)))
}

fn report_mismatch<'a>(
    view: View<'a>,
    operand: OperandId,
    role: OperandOwnership,
    findings: &mut Findings<'a>,
) {
    let value = view.value(operand);
    let (name, found) = (view.value_label(value), view.ownership(value));
    let wanted = match role.required() {
        Some(Ownership::Owned) => "an owned value",
        Some(Ownership::Guaranteed) => "a guaranteed value",
        Some(_) => "a value without ownership",
        None => "an owned or guaranteed value",
    };
    let user = view.opcode(view.user(operand));
    let help = match (role.required(), found) {
        (Some(Ownership::None), _) if let Some(phi) = view.phi_fed_by(operand) => {
            format!("declare {} as `@{found}`", view.value_label(phi))
        }
        (Some(Ownership::None), _) => {
            format!("use a form that takes {found} values: {name} is not trivial")
        }
        _ if user == Opcode::DestroyValue && opens_scope(view, view.underlying_phi(value)) => {
            format!("end the scope of {name} with `end_borrow`")
        }
        _ if role == OperandOwnership::EndBorrow && found == Ownership::Owned => {
            format!("end the lifetime of {name} with `destroy_value`")
        }
        (Some(Ownership::Guaranteed), Ownership::Owned) => {
            format!("use a `begin_borrow` of {name}")
        }
        (Some(Ownership::Guaranteed), _) => format!("borrow a `copy_value` of {name}"),
        _ => format!("use a `copy_value` of {name}"),
    };
    let message = format!("{name} is {found}, but `{user}` needs {wanted} here");
    let mut report = findings.error("incompatible-ownership", operand, message);
    report.here(format!("needs {wanted}")).label(value, format!("{name} is {found}")).help(help);
    if let Some(phi) = view.phi_fed_by(operand) {
        let ownership = view.ownership(phi);
        report.label(phi, format!("it becomes this argument, whose ownership is `{ownership}`"));
    }
}

fn report_end_without_scope<'a>(view: View<'a>, operand: OperandId, findings: &mut Findings<'a>) {
    let value = view.value(operand);
    let name = view.value_label(value);
    let (here, help) = match view.phi_fed_by(operand) {
        Some(phi) => (
            format!("passed to the reborrow {}, which takes over a scope", view.value_label(phi)),
            format!("pass a `begin_borrow` of {name}"),
        ),
        None => ("ended here".to_owned(), "end only the value that opens the scope".to_owned()),
    };
    findings
        .error(
            "end-without-scope",
            operand,
            format!("{name} has no borrow scope of its own to end"),
        )
        .here(here)
        .label(value, format!("{name} is guaranteed by something else"))
        .help(help);
}
