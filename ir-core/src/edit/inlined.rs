//! The locations and scopes of inlined code.

use hashbrown::HashMap;

use crate::function::InlinedScope;
use crate::{DebugInfo, Function, ScopeId};

/// A callee that has gathered more new scopes than this is inlined into the scope of the call,
/// since a chain of calls would otherwise take quadratic space.
const MAX_NEW_SCOPES: usize = 128;

/// One call whose callee is being copied.
pub(super) struct CallSite {
    debug: DebugInfo,
    /// The scope that stands for the call, if the callee's scopes are kept.
    scope: Option<ScopeId>,
    copies: HashMap<ScopeId, ScopeId>,
}

fn add(caller: &mut Function, scope: InlinedScope) -> ScopeId {
    caller.inlined_scopes.push(scope);
    ScopeId::local(caller.inlined_scopes.len() - 1)
}

impl CallSite {
    pub fn new(caller: &mut Function, debug: DebugInfo, callee: &Function) -> Self {
        let within = debug.scope.filter(|_| callee.inlined_scopes.len() <= MAX_NEW_SCOPES);
        let scope = within
            .map(|within| add(caller, InlinedScope::Call { location: debug.location, within }));
        let mut site = Self { debug, scope, copies: HashMap::new() };
        let Some(own) = scope else { return site };
        for (index, &scope) in callee.inlined_scopes.iter().enumerate() {
            let copy = match scope {
                InlinedScope::Call { location, within } => {
                    InlinedScope::Call { location, within: site.copy(caller, within, own) }
                }
                InlinedScope::Copy { original, call } => {
                    InlinedScope::Copy { original, call: site.copy(caller, call, own) }
                }
            };
            site.copies.insert(ScopeId::local(index), add(caller, copy));
        }
        site
    }

    fn copy(&mut self, caller: &mut Function, original: ScopeId, call: ScopeId) -> ScopeId {
        *self
            .copies
            .entry(original)
            .or_insert_with(|| add(caller, InlinedScope::Copy { original, call }))
    }

    /// The location and scope in `caller` for code that has `debug` in the callee.
    pub fn place(&mut self, caller: &mut Function, debug: DebugInfo) -> DebugInfo {
        let scope = debug.scope.zip(self.scope).map(|(own, call)| self.copy(caller, own, call));
        DebugInfo {
            location: debug.location.or(self.debug.location),
            scope: scope.or(self.debug.scope),
        }
    }

    /// Whether code with the `placed` scope counts as the caller's own.
    pub fn shares_scope(&self, placed: DebugInfo) -> bool {
        placed.scope == self.debug.scope
    }
}
