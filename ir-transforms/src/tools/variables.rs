//! The source variables that describe memory, carried over to its values and parts.

use ir_core::inst::DebugOperand;
use ir_core::{Context, DebugVariable, Imm, InstId, VariableId, View, Written};

use super::parts::Part;

/// The variable of an `alloc_stack`, `alloc_box` or `debug_value`.
pub fn variable_of(view: View<'_>, inst: InstId) -> Option<VariableId> {
    view.imms(inst).iter().find_map(|imm| match *imm {
        Imm::Variable(variable) => Some(variable),
        _ => None,
    })
}

/// `variable`, which describes an address, as it describes the value there.
pub fn for_value(cx: &Context, variable: VariableId) -> VariableId {
    match cx[variable].expression.split_first() {
        Some((&DebugOperand::Operator(name), rest)) if &cx[name] == "op_deref" => {
            cx.variable(DebugVariable { expression: rest.to_vec(), ..cx[variable].clone() })
        }
        _ => variable,
    }
}

/// `variable`, which describes memory of the type `whole`, narrowed to a field or element.
pub fn for_part(cx: &Context, variable: VariableId, whole: Written, part: Part) -> VariableId {
    let whole = whole.replaced(whole.ty.to_object());
    let mut variable = cx[variable].clone();
    let operator = |name| DebugOperand::Operator(cx.name(name));
    variable.ty.get_or_insert(whole);
    match part {
        Part::Field(field) => {
            variable.expression.extend([operator("op_fragment"), DebugOperand::Member(field)]);
        }
        Part::Element(index) => variable.expression.extend([
            operator("op_tuple_fragment"),
            DebugOperand::Type(whole),
            DebugOperand::Integer(i64::from(index).into()),
        ]),
        Part::Payload(_) | Part::Cast(_) => {}
    }
    cx.variable(variable)
}

/// The `variable` of an allocation, as it describes an address in a `debug_value`.
pub fn for_address(cx: &Context, variable: VariableId) -> VariableId {
    let mut variable = cx[variable].clone();
    variable.expression.insert(0, DebugOperand::Operator(cx.name("op_deref")));
    cx.variable(variable)
}
