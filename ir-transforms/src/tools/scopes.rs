//! Gives a copy of a function debug scopes of its own, since each scope belongs to one function.

use hashbrown::HashMap;
use ir_core::{
    DebugInfo, DebugScope, DebugVariable, Editor, Imm, InstId, Item, Module, ScopeId, ScopeParent,
    TypedSymbol, View,
};

use super::replacements::replace_with;
use super::variables::variable_of;

/// The debug scopes of a module. Nothing else may add one while this is in use.
pub struct Scopes {
    by_id: HashMap<ScopeId, DebugScope>,
    next: u32,
}

/// The copy of each scope of one function.
pub struct ScopeCopies(HashMap<ScopeId, ScopeId>);

impl Scopes {
    /// Gathers them, in time linear in the module's items.
    pub fn of(module: &Module) -> Self {
        let scopes = module.items().iter().filter_map(|item| match item {
            Item::Scope(scope) => Some((scope.id, *scope)),
            _ => None,
        });
        let by_id: HashMap<_, _> = scopes.collect();
        Self { next: by_id.keys().map(|id| id.0.saturating_add(1)).max().unwrap_or(1), by_id }
    }

    /// The scopes that `body` uses and those that they lie in, each after those that it names.
    pub fn used_by(&self, body: View<'_>) -> Vec<DebugScope> {
        if self.by_id.is_empty() {
            return Vec::new();
        }
        let declared = |inst| body.cx()[variable_of(body, inst)?].declared?.scope;
        let direct =
            body.all_insts().flat_map(|inst| [body.debug_info(inst).scope, declared(inst)]);
        let (mut pending, mut used) = (direct.flatten().collect::<Vec<_>>(), HashMap::new());
        pending.dedup();
        while let Some(id) = pending.pop() {
            let Some(&scope) = self.by_id.get(&id) else { continue };
            if used.insert(id, scope).is_none() {
                pending.extend(scope.inlined_at);
                if let ScopeParent::Scope(parent) = scope.parent {
                    pending.push(parent);
                }
            }
        }
        let mut used: Vec<DebugScope> = used.into_values().collect();
        // A scope is declared after those that it names, and numbered in that order.
        used.sort_by_key(|scope| scope.id);
        used
    }

    /// Adds copies of the `used` scopes of `original` that lie in `copy`, which is added next.
    pub fn copy(
        &mut self,
        module: &mut Module,
        used: Vec<DebugScope>,
        original: ir_core::Name,
        copy: TypedSymbol,
    ) -> ScopeCopies {
        let ids = ScopeCopies(
            used.iter().map(|scope| scope.id).zip((self.next..).map(ScopeId)).collect(),
        );
        self.next += used.len() as u32;
        for scope in used {
            let parent = match scope.parent {
                ScopeParent::Scope(parent) => ScopeParent::Scope(ids.of(parent)),
                ScopeParent::Function(own)
                    if own.name == original && scope.inlined_at.is_none() =>
                {
                    ScopeParent::Function(copy)
                }
                inlined => inlined,
            };
            let inlined_at = scope.inlined_at.map(|call| ids.of(call));
            let scope = DebugScope { id: ids.of(scope.id), parent, inlined_at, ..scope };
            self.by_id.insert(scope.id, scope);
            module.add_item(Item::Scope(scope));
        }
        ids
    }
}

impl ScopeCopies {
    fn of(&self, id: ScopeId) -> ScopeId {
        self.0.get(&id).copied().unwrap_or(id)
    }

    /// Moves every instruction and variable of the function into the copy of its scope.
    pub fn apply(&self, editor: &mut Editor<'_>) {
        let cx = &editor.module().cx;
        let moved =
            |debug: DebugInfo| DebugInfo { scope: debug.scope.map(|id| self.of(id)), ..debug };
        for inst in editor.all_insts().filter(|_| !self.0.is_empty()).collect::<Vec<InstId>>() {
            editor.set_debug_info(inst, moved(editor.debug_info(inst)));
            let Some(old) = variable_of(editor.view(), inst) else { continue };
            let Some(declared) = cx[old].declared else { continue };
            let new =
                cx.variable(DebugVariable { declared: Some(moved(declared)), ..cx[old].clone() });
            let mut spec = editor.spec(inst);
            for imm in spec.imms.iter_mut().filter(|imm| **imm == Imm::Variable(old)) {
                *imm = Imm::Variable(new);
            }
            replace_with(editor, inst, &spec);
        }
    }
}
