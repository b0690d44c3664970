//! Which functions a call may reach.

mod graph;
mod hierarchy;
mod tables;
mod vtables;
mod witnesses;

use std::sync::Arc;

pub use graph::CallGraph;
pub(crate) use graph::Node;
use ir_core::{
    Analysis, Changes, FunctionFlag, FunctionId, Inst, InstId, Module, Name, Opcode, Traits,
    ValueId, View,
};
pub use tables::{Dispatch, DispatchTables};

use crate::{Origins, Through};

/// The functions that a call may reach.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CalleeList {
    /// Those that the module names, in its order. They need not have bodies.
    pub functions: Arc<[FunctionId]>,
    /// Whether no code that we cannot see can add to them.
    pub is_complete: bool,
}

impl CalleeList {
    /// The one function that is certainly called, if there is one.
    pub fn sole(&self) -> Option<FunctionId> {
        if let [function] = *self.functions { self.is_complete.then_some(function) } else { None }
    }

    fn new(module: &Module, names: impl IntoIterator<Item = Name>, mut is_complete: bool) -> Self {
        let mut functions = Vec::new();
        for name in names {
            let function = module.find_function(name);
            is_complete &= function.is_some_and(|id| !is_replaceable(module, id));
            functions.extend(function);
        }
        functions.sort_unstable();
        functions.dedup();
        Self { functions: functions.into(), is_complete }
    }
}

fn is_replaceable(module: &Module, function: FunctionId) -> bool {
    module.header(function).has(FunctionFlag::DynamicallyReplaceable)
}

/// How a call finds its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    Direct(FunctionId),
    Dispatched(Dispatch),
    Unknown,
}

/// The callees of the calls in one function.
#[derive(Debug)]
pub struct Callees {
    origins: Origins,
}

impl Analysis for Callees {
    const DEPENDS_ON: Changes = Changes::INSTRUCTIONS;

    fn compute(view: View<'_>) -> Self {
        let through = Through::SAME_OBJECT | Through::FUNCTION_CONVERSIONS;
        let step = |value| match view.def_inst(value) {
            Some(inst) if view.opcode(inst) == Opcode::PartialApply => Some(view.operand(inst, 0)),
            _ => through.step(&view, value),
        };
        let is_indirect = |inst| {
            view.opcode(inst).is(Traits::CALL) && {
                let callee = view.operand(inst, 0);
                step(callee).is_some() || view.is_phi(callee)
            }
        };
        let needs_walk = view.may_hold_any(Traits::CALL) && view.all_insts().any(is_indirect);
        Self {
            origins: if needs_walk { Origins::by_steps(&view, step) } else { Origins::default() },
        }
    }
}

impl Callees {
    /// The functions that an `apply`, `try_apply` or `begin_apply` may call, or that a
    /// `partial_apply` may make a closure of.
    pub fn of(&self, view: View<'_>, call: InstId) -> CalleeList {
        match self.callee(view, call) {
            Callee::Direct(function) => {
                CalleeList { functions: [function].into(), is_complete: true }
            }
            Callee::Dispatched(dispatch) => {
                view.module.analysis::<DispatchTables>().resolve(view.module, dispatch)
            }
            Callee::Unknown => CalleeList::default(),
        }
    }

    /// The value that gives `call` its code, through conversions and closures.
    pub fn origin(&self, view: View<'_>, call: InstId) -> ValueId {
        self.origins.root(view.operand(call, 0))
    }

    pub(crate) fn callee(&self, view: View<'_>, call: InstId) -> Callee {
        let Some(inst) = view.def_inst(self.origin(view, call)) else { return Callee::Unknown };
        let dispatch = match view.decode(inst) {
            Some(Inst::FunctionRef(reference)) => {
                match view.module.find_function(reference.function) {
                    Some(id) if !is_replaceable(view.module, id) => return Callee::Direct(id),
                    _ => Dispatch::Replaceable(reference.function),
                }
            }
            Some(Inst::DynamicFunctionRef(reference)) => Dispatch::Replaceable(reference.function),
            Some(Inst::ClassMethod(method)) => Dispatch::Class(
                method.method,
                vtables::class_of(view.types(), view.ty(method.object).ty()),
            ),
            Some(Inst::SuperMethod(method)) => Dispatch::Super(
                method.method,
                vtables::class_of(view.types(), view.ty(method.object).ty()),
            ),
            Some(Inst::WitnessMethod(method)) => Dispatch::Witness(
                method.method,
                view.types().decl(method.conforming).map(|decl| decl.0),
            ),
            _ => return Callee::Unknown,
        };
        Callee::Dispatched(dispatch)
    }
}

/// Whether `opcode` runs its callee, which `partial_apply` does not.
pub fn is_full_call(opcode: Opcode) -> bool {
    opcode.is(Traits::CALL) && opcode != Opcode::PartialApply
}

pub(crate) fn full_calls(view: View<'_>) -> impl Iterator<Item = InstId> {
    view.function.all_insts().filter(move |&inst| is_full_call(view.opcode(inst)))
}
