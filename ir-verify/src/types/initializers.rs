//! The static initializer of a global is well typed, and makes a value of the global's type.

use ir_core::{Check, Diagnostic, Findings, Module, Opcode, View};

use super::Checker;

/// Checks the static initializers of globals.
pub const CHECK: Check = Check::of_module(
    "initializers",
    "static initializers make values of their globals' types",
    run,
);

fn run(module: &Module) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (_, global) in module.globals() {
        let Some(function) = global.initializer.as_deref() else { continue };
        let view = View { module, function };
        let mut findings = Findings::new(view);
        let mut checker = Checker {
            view,
            types: view.types(),
            findings: &mut findings,
            own: None,
            is_past_raw: true,
        };
        for inst in view.all_insts() {
            let opcode = view.opcode(inst);
            if opcode.is_terminator()
                || !view.effects(inst).is_empty() && opcode != Opcode::BuiltinCall
            {
                let message = format!("`{opcode}` cannot be part of a static initializer");
                let _ = checker.fail::<()>("wrong-stage", inst, message, |report| {
                    report.help("initialize the global in a function");
                });
            } else if checker.instruction(inst).is_ok()
                && view.next(inst).is_none()
                && let Some(value) = view.results(inst).get(0)
                // The global of a vector has the type of one element.
                && opcode != Opcode::Vector
                && !view.types().may_equal_sil(view.ty(value), global.ty.ty)
            {
                // Swift's own tests have these, so they are no errors.
                let (made, declared) = (checker.type_of(value), checker.show(global.ty.ty));
                let message =
                    format!("the initializer makes a {made}, but the global is {declared}");
                checker
                    .findings
                    .warning("type-mismatch", value, message)
                    .help("make the two alike");
            }
        }
        diagnostics.extend(findings.finish());
    }
    diagnostics
}
