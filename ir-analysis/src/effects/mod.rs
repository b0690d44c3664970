//! What each function may do to its arguments and to everything else.

mod behavior;
mod declared;
mod flow;
mod solve;
mod summarize;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use behavior::{Behavior, BodyFacts, allowed_by};
pub(crate) use flow::{Exposure, Flow};
use ir_core::{Changes, Effects, FunctionId, Module, ModuleAnalysis};
use smallvec::SmallVec;

use crate::CallGraph;
use crate::access::Addressors;
use crate::calls::Callee;

pub(crate) const READ_WRITE: Effects = Effects::READ.union(Effects::WRITE);
/// The effects that apply to a particular value or piece of memory.
pub(crate) const ON_MEMORY: Effects = READ_WRITE.union(Effects::RETAIN).union(Effects::RELEASE);

/// Where the references in an argument may be once the call is over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Escape {
    /// Nowhere new.
    #[default]
    None,
    /// In a result or an error, direct or indirect.
    ToResult,
    /// Anywhere.
    Global,
}

/// What a function may do by way of one argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParameterEffects {
    /// For an address, what happens to the memory there and to the value in it. For a value,
    /// what happens to the objects that it refers to directly. Anything further away is global.
    pub effects: Effects,
    /// Where the references in the value may end up.
    pub escape: Escape,
    /// Whether a pointer to the argument's memory may outlive the call.
    pub leaks_address: bool,
}

impl ParameterEffects {
    const WORST: Self = Self { effects: ON_MEMORY, escape: Escape::Global, leaks_address: false };

    fn join(&mut self, other: Self) {
        self.effects |= other.effects;
        self.escape = self.escape.max(other.escape);
        self.leaks_address |= other.leaks_address;
    }
}

/// What calling a function may do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionEffects {
    /// One entry for each argument of its entry block, indirect results included.
    pub parameters: SmallVec<[ParameterEffects; 4]>,
    /// What it does to its own stack slots and new objects, which no caller can notice.
    pub local: Effects,
    /// All the rest. This may reach the memory of an argument too, if that has escaped.
    pub global: Effects,
    /// Whether it may notice that a deinitializer has run, so that no release moves above it.
    pub is_deinit_barrier: bool,
    /// Whether it may loop or recurse forever.
    pub may_diverge: bool,
}

impl FunctionEffects {
    /// Everything that a caller can notice, whatever it applies to.
    pub fn visible(&self) -> Effects {
        self.parameters.iter().fold(self.global, |all, parameter| all | parameter.effects)
    }

    fn none(parameter_count: usize) -> Self {
        Self {
            parameters: SmallVec::from_elem(ParameterEffects::default(), parameter_count),
            ..Self::default()
        }
    }

    fn worst(parameter_count: usize) -> Self {
        Self {
            parameters: SmallVec::from_elem(ParameterEffects::WORST, parameter_count),
            local: Effects::empty(),
            global: Effects::all(),
            is_deinit_barrier: true,
            may_diverge: true,
        }
    }

    fn join(&mut self, other: &Self) {
        if self.parameters.len() != other.parameters.len() {
            *self = Self::worst(self.parameters.len());
        }
        self.parameters.iter_mut().zip(&other.parameters).for_each(|(own, &other)| own.join(other));
        self.local |= other.local;
        self.global |= other.global;
        self.is_deinit_barrier |= other.is_deinit_barrier;
        self.may_diverge |= other.may_diverge;
    }
}

/// The effects of every function of a module.
///
/// A function pass that needs them, or [`crate::Aliasing`], is `prepared_by(SideEffects::prepare)`.
#[derive(Debug)]
pub struct SideEffects {
    graph: Arc<CallGraph>,
    /// By node of the call graph. An incomplete callee list has none, nor has what nothing calls.
    summaries: Vec<Option<FunctionEffects>>,
}

impl ModuleAnalysis for SideEffects {
    const DEPENDS_ON: Changes = Changes::all();

    fn compute(module: &Module) -> Self {
        module.analysis::<Addressors>();
        let graph = module.analysis::<CallGraph>();
        Self { summaries: solve::summarize_called(module, &graph), graph }
    }
}

impl SideEffects {
    /// Computes them while all bodies are in the module.
    pub fn prepare(module: &Module) {
        module.analysis::<Self>();
    }

    /// The effects of `function`, unless it is newer than this analysis. For one that nothing calls
    /// they are worked out now, from its body in `module`.
    pub fn of(&self, module: &Module, function: FunctionId) -> Option<Cow<'_, FunctionEffects>> {
        let node = self.graph.node_of(Callee::Direct(function))?;
        let late =
            || solve::summarize_one(module, &self.graph, &self.summaries, node).map(Cow::Owned);
        self.summaries[node].as_ref().map(Cow::Borrowed).or_else(late)
    }

    pub(crate) fn of_callee(&self, callee: Callee) -> Option<&FunctionEffects> {
        self.summaries[self.graph.node_of(callee)?].as_ref()
    }
}
