//! The effects of a function whose body we do not go by.

use ir_core::types::{Convention, Parameter};
use ir_core::{EffectList, Effects, FunctionFlag, FunctionHeader, FunctionId, Module};

use super::{Escape, FunctionEffects, ON_MEMORY, ParameterEffects};

/// What a declaration never rules out: Swift's attributes do not speak of it.
const UNDECLARED: Effects = Effects::TRAP.union(Effects::ALLOCATE).union(Effects::RETAIN);

/// Whether `function` only reports a fatal error, so that nothing it writes is ever read.
pub(super) fn ends_program(module: &Module, function: FunctionId) -> bool {
    module.header(function).semantics().any(|name| &module.cx[name] == "programtermination_point")
}

fn parameters<'a>(
    module: &'a Module,
    header: &FunctionHeader,
) -> impl Iterator<Item = &'a Parameter> {
    let ty = module.types().function(header.ty.ty.ty());
    ty.into_iter().flat_map(|ty| ty.indirect_results().chain(&ty.params))
}

pub(super) fn parameter_count(module: &Module, function: FunctionId) -> usize {
    match module.body(function) {
        Some(view) => view.args(view.entry()).len(),
        None => parameters(module, module.header(function)).count(),
    }
}

pub(super) fn declared_effects(module: &Module, function: FunctionId) -> FunctionEffects {
    let (header, count) = (module.header(function), parameter_count(module, function));
    if ends_program(module, function) {
        let mut summary = FunctionEffects {
            global: Effects::TRAP | Effects::OTHER,
            ..FunctionEffects::none(count)
        };
        summary.parameters.iter_mut().for_each(|parameter| parameter.effects = Effects::READ);
        return summary;
    }
    let mut summary = FunctionEffects::worst(count);
    apply_lists(module, &header.effects, &mut summary);
    let conventions = parameters(module, header).map(|parameter| parameter.convention);
    let allowed = if header.has(FunctionFlag::ReadNone) {
        UNDECLARED
    } else if header.has(FunctionFlag::ReadOnly) {
        UNDECLARED | Effects::READ
    } else if header.has(FunctionFlag::ReleaseNone) {
        Effects::all() - Effects::RELEASE
    } else {
        Effects::all()
    };
    summary.global &= allowed;
    for (parameter, convention) in summary.parameters.iter_mut().zip(conventions) {
        parameter.effects &= match convention {
            Convention::Out => Effects::WRITE,
            _ if convention.is_inout() => allowed | Effects::READ | Effects::WRITE,
            _ if convention.is_indirect() => allowed | Effects::READ,
            _ => allowed,
        };
    }
    summary
}

/// Narrows `summary` to what lists such as `[%0: read v**, noescape **]` allow.
fn apply_lists(module: &Module, lists: &[EffectList], summary: &mut FunctionEffects) {
    // Only with a list for everything else does a missing effect mean that there is none.
    let is_exhaustive = lists.iter().any(|list| list.argument.is_none());
    if is_exhaustive {
        summary.parameters.iter_mut().for_each(|parameter| parameter.effects = Effects::empty());
        summary.global -= ON_MEMORY | Effects::ALLOCATE;
        summary.is_deinit_barrier = false;
    }
    for list in lists {
        let mut nobody = ParameterEffects::default();
        let position = list.argument.map(|position| position as usize);
        let parameter =
            position.and_then(|at| summary.parameters.get_mut(at)).unwrap_or(&mut nobody);
        for &entry in &list.effects {
            let (word, path) =
                module.cx[entry].split_once(' ').unwrap_or((&module.cx[entry], "**"));
            let effects = match word.trim_end_matches('!') {
                "read" => Effects::READ,
                "write" => Effects::WRITE,
                "copy" => Effects::RETAIN,
                "destroy" => Effects::RELEASE,
                "allocate" => Effects::ALLOCATE,
                "deinit_barrier" => {
                    summary.is_deinit_barrier = true;
                    continue;
                }
                "noescape" if matches!(path, "**" | "v**" | "v**.**") => {
                    parameter.escape = Escape::None;
                    continue;
                }
                "noescape" | "escape" => continue,
                _ => Effects::all(),
            };
            parameter.effects |= effects & ON_MEMORY;
            let enters_object = path.split('.').any(|step| step == "**" || step.starts_with('c'));
            if position.is_none() || enters_object {
                summary.global |= effects;
            }
        }
    }
    // Swift counts all other effects among those on memory.
    if !summary.is_deinit_barrier && !summary.visible().intersects(ON_MEMORY) {
        summary.global -= Effects::OBSERVE | Effects::OTHER;
    }
}
