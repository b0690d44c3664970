//! The rules of ownership SSA.
//!
//! The local rules come first: `arguments`, `operands`, `borrowed_from` and `store_borrow`. Then
//! `flow` follows all lifetimes through the function at once, and `late_uses` and `leaks` explain
//! what it has found.

mod arguments;
mod borrowed_from;
mod boxes;
mod edges;
mod extensions;
mod flow;
mod late_uses;
mod leaks;
mod lifetimes;
mod operands;
mod places;
mod store_borrow;
mod trace;

use ir_core::{Check, Findings, Id, IdSet, Opcode, Ownership, ValueId, View};

use self::flow::Flow;
use self::lifetimes::{Kind, Lifetime};
use self::trace::Tracer;

/// Checks that every owned value and borrow scope ends once on each path, after all its uses.
pub const CHECK: Check = Check::new(
    "ownership",
    "Each owned value and borrow scope ends once on every path, after all that needs it",
    run,
);

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    if !view.has_ownership() {
        return;
    }
    view.blocks().for_each(|block| arguments::check(view, block, findings));
    if !may_have_lifetimes(view) {
        return;
    }
    let (mut reported, mut slots) = (IdSet::default(), IdSet::default());
    let mut restatements = Vec::new();
    for block in view.blocks() {
        for inst in view.insts(block) {
            operands::check(view, inst, &mut reported, findings);
            match view.opcode(inst) {
                Opcode::StoreBorrow => store_borrow::check(view, inst, &mut slots, findings),
                Opcode::BorrowedFrom => restatements.push(inst),
                _ => {}
            }
        }
    }
    borrowed_from::check(view, &restatements, findings);
    if let Some(flow) = Flow::run(view) {
        let tracer = &mut Tracer::new(flow);
        let ended_early = late_uses::report(tracer, findings);
        leaks::report(tracer, ended_early, findings);
    }
}

/// Much code handles trivial values and addresses alone, which takes no walk to see.
fn may_have_lifetimes(view: View<'_>) -> bool {
    let has_ownership =
        |value| !matches!(view.ownership(value), Ownership::None | Ownership::Unknown);
    view.may_hold(&[Opcode::StoreBorrow, Opcode::BorrowedFrom])
        || (0..view.value_capacity()).map(ValueId::new).any(has_ownership)
}

/// What a finding says at the definition of `lifetime`.
fn introduction(view: View<'_>, lifetime: Lifetime) -> String {
    let name = view.value_label(lifetime.value);
    match lifetime.kind {
        Kind::Owned => format!("{name} is owned from here"),
        Kind::Scope | Kind::Contents => format!("the scope of {name} begins here"),
    }
}
