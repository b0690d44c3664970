//! Checks the ownership written on block arguments against where they come from.

use ir_core::types::{Fact, Parameter};
use ir_core::{BlockId, EdgeId, Findings, Opcode, Ownership, Site, ValueId, View};

/// Checks the arguments of `block`. Those of a phi are checked at the branches that feed it.
pub(super) fn check<'a>(view: View<'a>, block: BlockId, findings: &mut Findings<'a>) {
    let args = view.args(block);
    for (position, &arg) in args.iter().enumerate().filter(|(_, arg)| !view.ty(**arg).is_address())
    {
        let (expected, origin) = if block == view.entry() {
            let parameter = view.own_type().and_then(|own| own.argument(position, args.len()));
            (parameter.map(received), Site::Header)
        } else if let Some(edge) = view.producing_edge(arg) {
            (produced(view, edge), Site::Inst(view.edge_terminator(edge)))
        } else {
            continue;
        };
        if let Some(expected) = expected.filter(|&expected| disagrees(view, arg, expected)) {
            report(view, arg, expected, origin, findings);
        }
    }
}

fn received(parameter: &Parameter) -> Ownership {
    parameter.convention.result_ownership()
}

/// The ownership of what a terminator passes along `edge`, unless that is trivial.
fn produced(view: View<'_>, edge: EdgeId) -> Option<Ownership> {
    let terminator = view.edge_terminator(edge);
    match view.opcode(terminator) {
        Opcode::SwitchEnum | Opcode::CheckedCastBr => Some(view.forwarded_ownership(terminator))
            .filter(|ownership| *ownership != Ownership::Unknown),
        Opcode::TryApply => {
            let callee = view.callee_type(terminator)?;
            match view.edges(terminator).position_of(edge) {
                0 if view.returns_indirect_results_as_values(terminator) => {
                    callee.results.iter().map(received).min()
                }
                0 => callee.direct_results().map(received).min(),
                _ => Some(Ownership::Owned),
            }
        }
        Opcode::AwaitAsyncContinuation => Some(Ownership::Owned),
        _ => None,
    }
}

fn disagrees(view: View<'_>, arg: ValueId, expected: Ownership) -> bool {
    let found = view.ownership(arg);
    // An unmarked convention is how trivial values go, whatever the argument wraps them in.
    found != expected
        && !(found == Ownership::None && expected == Ownership::Unowned)
        && view.types().properties(view.ty(arg).ty()).trivial == Fact::No
}

fn report<'a>(
    view: View<'a>,
    arg: ValueId,
    expected: Ownership,
    origin: Site,
    findings: &mut Findings<'a>,
) {
    let name = view.value_label(arg);
    let found = match view.ownership(arg) {
        Ownership::None => "without ownership".to_owned(),
        found => format!("as {found}"),
    };
    let giver = match origin {
        Site::Inst(terminator) => format!("`{}`", view.opcode(terminator)),
        _ => "the function's type".to_owned(),
    };
    let (given, help) = match expected {
        Ownership::None => (
            "without ownership".to_owned(),
            format!("add `forwarding: @{}` to the {giver}", view.ownership(arg)),
        ),
        _ => (format!("as {expected}"), format!("declare {name} as `@{expected}`")),
    };
    let message = format!("{name} is declared {found}, but {giver} passes it {given}");
    // Swift lets the result of a call go unmarked, though nothing then releases it.
    let is_tolerated = view.ownership(arg) == Ownership::None
        && matches!(origin, Site::Inst(call) if view.opcode(call) == Opcode::TryApply);
    let add = if is_tolerated { Findings::tolerated } else { Findings::error };
    add(findings, "argument-ownership", arg, message)
        .here(format!("declared {found}"))
        .label(origin, format!("this passes it {given}"))
        .help(help);
}
