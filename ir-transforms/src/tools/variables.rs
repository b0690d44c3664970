//! The source variables that describe memory, carried over to its values and parts.

use hashbrown::HashMap;
use ir_core::inst::DebugOperand;
use ir_core::types::MAX_TYPE_DEPTH;
use ir_core::{
    Context, DebugVariable, Imm, InstId, Name, ScopeId, Type, Types, VariableId, View, Written,
};

use super::parts::{Part, elements};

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
///
/// Swift's unoptimized back end keeps one shadow copy for each name, and fails on fragments of
/// different shapes. So unless they are alike, each becomes a variable of its own, as `point.x`.
pub fn for_part(types: Types<'_>, variable: VariableId, whole: Written, part: Part) -> VariableId {
    let (cx, whole) = (types.cx(), whole.replaced(whole.ty.to_object()));
    let mut variable = cx[variable].clone();
    let operator = |name| DebugOperand::Operator(cx.name(name));
    let (label, fragment) = match part {
        Part::Field(field) => (
            cx[cx[field].name].to_owned(),
            vec![operator("op_fragment"), DebugOperand::Member(field)],
        ),
        Part::Element(index) => {
            let position = DebugOperand::Integer(i64::from(index).into());
            (
                index.to_string(),
                vec![operator("op_tuple_fragment"), DebugOperand::Type(whole), position],
            )
        }
        Part::Payload(_) | Part::Cast(_) => return cx.variable(variable),
    };
    if has_parts_alike(types, whole.ty.ty()) {
        variable.ty.get_or_insert(whole);
        variable.expression.extend(fragment);
    } else {
        variable.name = variable.name.map(|name| cx.name(&format!("{}.{label}", &cx[name])));
        variable.expression.retain(|&operand| operand == operator("op_deref"));
        (variable.ty, variable.argument) = (None, None);
    }
    cx.variable(variable)
}

/// Whether `whole` has one element, or elements of one type that holds one scalar.
fn has_parts_alike(types: Types<'_>, whole: Type) -> bool {
    let inner = |&ty: &Type| elements(types, ty)?.first().copied();
    let is_single = |ty| elements(types, ty).is_none_or(|inner| inner.len() == 1);
    match elements(types, whole).as_deref() {
        Some([_]) => true,
        Some([first, rest @ ..]) => {
            rest.iter().all(|other| other == first)
                && std::iter::successors(Some(*first), inner).take(MAX_TYPE_DEPTH).all(is_single)
        }
        _ => false,
    }
}

/// The `variable` of an allocation, as it describes an address in a `debug_value`.
pub fn for_address(cx: &Context, variable: VariableId) -> VariableId {
    let mut variable = cx[variable].clone();
    variable.expression.insert(0, DebugOperand::Operator(cx.name("op_deref")));
    cx.variable(variable)
}

/// The names that a function gives to variables of different types in one scope, as happens when
/// it was printed without scopes. Swift's unoptimized back end cannot describe two such values.
pub struct AmbiguousNames(HashMap<VariableKey, Option<Type>>);

type VariableKey = (Option<Name>, Option<u32>, Option<ScopeId>);

impl AmbiguousNames {
    /// Gathers them, in time linear in the function.
    pub fn of(view: View<'_>) -> Self {
        let mut types = HashMap::new();
        for inst in view.all_insts() {
            if let Some(key) = Self::key(view, inst)
                && let Some(value) = view.operand_values(inst).chain(view.results(inst)).next()
            {
                let own = variable_of(view, inst).and_then(|variable| view.cx()[variable].ty);
                let ty = Some(own.map_or(view.ty(value), |own| own.ty).ty());
                let known = types.entry(key).or_insert(ty);
                *known = known.filter(|_| *known == ty);
            }
        }
        Self(types)
    }

    /// Whether the variable of `inst` has such a name.
    pub fn include(&self, view: View<'_>, inst: InstId) -> bool {
        Self::key(view, inst).is_some_and(|key| self.0.get(&key) == Some(&None))
    }

    fn key(view: View<'_>, inst: InstId) -> Option<VariableKey> {
        let variable = &view.cx()[variable_of(view, inst)?];
        let scope = variable.declared.unwrap_or(view.debug_info(inst)).scope;
        Some((variable.name, variable.argument, scope))
    }
}
