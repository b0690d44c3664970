//! With opaque values a coroutine yields values where its type says addresses.

use crate::types::Parameter;
use crate::{Changes, FunctionId, Module, Opcode, ValueId, View};

/// So many functions with indirect parameters or results are asked how the module passes them.
const WITNESSES: usize = 16;

fn may_be_opaque(part: &Parameter) -> bool {
    part.convention.is_indirect() && !part.convention.is_inout()
}

impl Module {
    /// Whether the functions take and return as values what their types pass indirectly.
    pub fn passes_opaque_values(&self) -> bool {
        let tells = |view: &View<'_>| {
            view.own_type()
                .is_some_and(|own| own.params.iter().chain(&own.results).any(may_be_opaque))
        };
        let witnesses = self.bodies().map(|(_, view)| view).filter(tells).take(WITNESSES);
        witnesses.map(|view| if view.has_opaque_values() { 1 } else { -1 }).sum::<i32>() > 0
    }

    /// Makes values of the indirect yields whose type the text does not give, if the module has
    /// opaque values. No single function can tell, so this comes after all are resolved.
    pub fn resolve_opaque_yields(&mut self) {
        if !self.passes_opaque_values() {
            return;
        }
        let ids: Vec<FunctionId> = self.functions().collect();
        self.update_bodies(&ids, |module, _, body| {
            let yields = untyped_yields(View { module, function: body });
            for &value in &yields {
                body.values[value].ty = body.ty(value).to_object().into();
            }
            if !yields.is_empty() {
                body.resolve(module, body.ty, body.env);
            }
            (Changes::empty(), ())
        });
    }
}

fn untyped_yields(view: View<'_>) -> Vec<ValueId> {
    let calls = view.all_insts().filter(|&inst| view.opcode(inst) == Opcode::BeginApply);
    let yields = calls.flat_map(|call| {
        view.results(call).zip(view.callee_type(call).into_iter().flat_map(|it| &it.yields))
    });
    let is_typed = |value| view.uses(value).any(|it| view.function.typed_operands.contains(it));
    yields
        .filter(|&(value, part)| may_be_opaque(part) && !is_typed(value))
        .map(|(value, _)| value)
        .collect()
}
