//! Learns from the code whether undeclared types are trivial.

use hashbrown::HashSet;
use ir_core::types::Evidence;
use ir_core::{Changes, Diagnostic, Findings, Function, FunctionId, Module, ValueId, View};

/// What one function shows, and whether it would gain from knowing more.
pub(super) struct Observations {
    /// One value for each type and each answer.
    uses: Vec<(ValueId, bool)>,
    has_unknown_ownership: bool,
}

pub(super) fn observe(module: &Module, function: &Function) -> Option<Box<Observations>> {
    let (mut uses, mut seen) = (Vec::new(), HashSet::new());
    View { module, function }.for_each_evidence(|value, trivial| {
        if seen.insert((function.ty(value).ty(), trivial)) {
            uses.push((value, trivial));
        }
    });
    let has_unknown_ownership = function.has_unknown_ownership();
    (has_unknown_ownership || !uses.is_empty())
        .then(|| Box::new(Observations { uses, has_unknown_ownership }))
}

/// Gives the module its evidence, and reports the uses that contradict earlier ones.
pub(super) fn weigh(
    module: &mut Module,
    all: &[(FunctionId, Box<Observations>)],
) -> Vec<Diagnostic> {
    let (mut evidence, mut conflicts) = (Evidence::default(), Vec::new());
    for (observations, view) in all.iter().filter_map(|(id, one)| Some((one, module.body(*id)?))) {
        let mut findings = Findings::new(view);
        for &(value, trivial) in &observations.uses {
            let ty = view.ty(value).ty();
            if !evidence.observe(view.types(), ty, trivial) {
                let (here, before) =
                    if trivial { ("trivial", "counted") } else { ("counted", "trivial") };
                let message = format!(
                    "`{}` is used as {here} here, and as {before} earlier",
                    view.types().display(ty)
                );
                findings
                    .warning("conflicting-evidence", value, message)
                    .note("nothing declares its layout, so its values go unchecked")
                    .help("declare the type, or give its module's interface with `-I`");
            }
        }
        conflicts.extend(findings.finish());
    }
    if !evidence.is_empty() {
        module.set_evidence(evidence);
        let unsure: Vec<FunctionId> =
            all.iter().filter(|(_, one)| one.has_unknown_ownership).map(|(id, _)| *id).collect();
        module.update_bodies(&unsure, |module, _, body| {
            (Changes::empty(), body.refresh_ownership(module))
        });
    }
    conflicts
}
