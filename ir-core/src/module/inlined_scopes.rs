//! Declares the debug scopes that inlining has made.
//!
//! Functions are edited in parallel, so each numbers its new scopes by itself. They get their
//! numbers in the module afterwards, in the order of the functions.

use hashbrown::HashMap;

use super::{DebugScope, Item, Module, ScopeParent};
use crate::function::InlinedScope;
use crate::{Id, ScopeId};

impl Module {
    /// Declares the scopes of the code that [`crate::Cloner::inlined_at`] has copied, each before
    /// its function. The pass manager does this after every pass.
    pub fn declare_inlined_scopes(&mut self) {
        if self.bodies.iter().flatten().all(|body| body.inlined_scopes.is_empty()) {
            return;
        }
        let scope =
            |item: &Item| if let Item::Scope(it) = item { Some((it.id, *it)) } else { None };
        let known: HashMap<_, _> = self.items.iter().filter_map(scope).collect();
        let last = known.keys().map(|id| id.0).max().unwrap_or(0);
        let mut scopes = Declarations { known, last, new: Vec::new(), copies: HashMap::new() };
        for item in std::mem::take(&mut self.items) {
            if let Item::Function(id) = item
                && let Some(body) = &mut self.bodies[id.index()]
                && !body.inlined_scopes.is_empty()
            {
                let mut ids = Vec::new();
                let declared = |ids: &[Option<ScopeId>], id: ScopeId| {
                    ids.get(id.local_index()).copied().unwrap_or(Some(id))
                };
                for scope in std::mem::take(&mut body.inlined_scopes) {
                    ids.push(match scope {
                        InlinedScope::Call { location, within } => {
                            declared(&ids, within).and_then(|within| {
                                let inlined_at = scopes.known.get(&within)?.inlined_at;
                                let parent = ScopeParent::Scope(within);
                                Some(scopes.add(DebugScope {
                                    id: within,
                                    location,
                                    parent,
                                    inlined_at,
                                }))
                            })
                        }
                        InlinedScope::Copy { original, call } => {
                            declared(&ids, call).map(|call| scopes.copy(original, call))
                        }
                    });
                }
                for inst in body.all_insts().collect::<Vec<_>>() {
                    body.debug[inst].scope =
                        body.debug[inst].scope.and_then(|it| declared(&ids, it));
                }
                self.items.extend(scopes.new.drain(..).map(Item::Scope));
            }
            self.items.push(item);
        }
    }
}

struct Declarations {
    known: HashMap<ScopeId, DebugScope>,
    last: u32,
    new: Vec<DebugScope>,
    /// The copy of a scope for a call.
    copies: HashMap<(ScopeId, ScopeId), ScopeId>,
}

impl Declarations {
    /// Declares `scope` under the next number.
    fn add(&mut self, scope: DebugScope) -> ScopeId {
        self.last = self.last.saturating_add(1);
        let scope = DebugScope { id: ScopeId(self.last), ..scope };
        self.known.insert(scope.id, scope);
        self.new.push(scope);
        scope.id
    }

    /// The copy of `original` that is inlined at `call`, after copies of the scopes that it names.
    fn copy(&mut self, original: ScopeId, call: ScopeId) -> ScopeId {
        let mut pending = vec![(original, false)];
        while let Some((id, is_ready)) = pending.pop() {
            let Some(&scope) = self.known.get(&id) else { continue };
            let parent = if let ScopeParent::Scope(it) = scope.parent { Some(it) } else { None };
            if is_ready {
                let copied = |id| self.copies.get(&(id, call)).copied().unwrap_or(call);
                let parent = parent.map_or(scope.parent, |it| ScopeParent::Scope(copied(it)));
                let inlined_at = Some(scope.inlined_at.map_or(call, copied));
                let copy = self.add(DebugScope { parent, inlined_at, ..scope });
                self.copies.insert((id, call), copy);
            } else if !self.copies.contains_key(&(id, call)) {
                // Until it is ready the call stands in for it, which ends any cycle.
                self.copies.insert((id, call), call);
                pending.push((id, true));
                pending.extend(parent.into_iter().chain(scope.inlined_at).map(|it| (it, false)));
            }
        }
        self.copies.get(&(original, call)).copied().unwrap_or(call)
    }
}
