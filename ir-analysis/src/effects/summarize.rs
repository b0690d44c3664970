//! The effects of one body.

use ir_core::types::{Convention, Fact};
use ir_core::{Effects, Opcode, ValueId};

use super::behavior::allowed_by;
use super::flow::{Exposure, Owners};
use super::{Behavior, Flow, FunctionEffects};
use crate::access::points_to_memory;
use crate::{Loops, Offset, Storage};

pub(super) fn summarize(behavior: Behavior<'_, '_>) -> FunctionEffects {
    let (view, flow) = (behavior.view, Flow::new(behavior));
    let parameters = view.args(view.entry());
    let mut summary = FunctionEffects::none(parameters.len());
    summary.may_diverge = Loops::exist_in(view);
    let mut later_parameters = Effects::empty();
    // What happens while a coroutine waits is the doing of its caller.
    for inst in view.all_insts().filter(|&inst| view.opcode(inst) != Opcode::Yield) {
        let ambient = behavior.describe(inst, |value, effects| {
            attribute(behavior, &flow, value, effects, &mut summary, &mut later_parameters)
        });
        summary.global |= ambient.effects;
        summary.is_deinit_barrier |= ambient.is_deinit_barrier;
        summary.may_diverge |= ambient.may_diverge;
    }
    for (&value, parameter) in parameters.iter().zip(&mut summary.parameters) {
        let (properties, exposure) =
            (view.types().properties(view.ty(value).ty()), flow.exposure(value));
        let convention = Storage::Argument(value).convention(view);
        if view.position(value) >= Owners::LAST_PARAMETER && !view.ty(value).is_address() {
            parameter.effects |= later_parameters;
        }
        if properties.trivial != Fact::Yes && convention != Some(Convention::Out) {
            parameter.escape = flow.escape(value);
        }
        if view.ty(value).is_address() && exposure != Exposure::None {
            parameter.leaks_address = exposure == Exposure::Leaked;
            parameter.effects |= summary.global & allowed_by(convention, properties);
        }
    }
    summary
}

/// Adds `effects` on `value` to whatever that may belong to.
fn attribute(
    behavior: Behavior<'_, '_>,
    flow: &Flow,
    value: ValueId,
    effects: Effects,
    summary: &mut FunctionEffects,
    later_parameters: &mut Effects,
) {
    let view = behavior.view;
    let object = if points_to_memory(view, value) {
        let access = behavior.facts.accesses.of(value);
        match (access.storage, access.storage.object()) {
            (_, Some(object)) => object,
            (Storage::Stack(_), _) => return summary.local |= effects,
            (Storage::Argument(parameter), _) if view.ty(parameter).is_address() => {
                let stays_inside =
                    view.ty(value).is_address() && access.path.offset == Offset::Elements(0);
                if !stays_inside {
                    summary.global |= effects;
                }
                return summary.parameters[view.position(parameter)].effects |= effects;
            }
            (storage, _) if storage.is_literal(view) && effects == Effects::READ => return,
            _ => return summary.global |= effects,
        }
    } else {
        value
    };
    let owners = flow.owners(object);
    for position in owners.parameters() {
        if position == Owners::LAST_PARAMETER {
            *later_parameters |= effects;
        } else {
            summary.parameters[position].effects |= effects;
        }
    }
    if owners.has_local() {
        summary.local |= effects;
    }
    if owners.has_global() {
        summary.global |= effects;
    }
}
