//! Finds declarations that describe no type, because they are made of themselves.

use hashbrown::HashSet;

use super::evaluate::Evaluator;
use super::properties::LAYOUT_STEPS;
use super::{TypeKind, Types};
use crate::{DeclId, DeclKind, Type};

/// How many stored types are searched for the one that stores them.
const MAX_SEARCH: usize = 10_000;

impl Types<'_> {
    /// Whether `id` is an alias that expands without end or past all limits, or a struct or enum
    /// that stores itself inline.
    pub fn is_cyclic(self, id: DeclId) -> bool {
        let decl = &self.module.decls()[id];
        match decl.kind {
            DeclKind::Alias(_) => {
                let parent = decl.parent.map(|parent| self.declared_type(parent));
                let mut evaluator = Evaluator::new(self);
                evaluator.instance(id, parent, self.as_arguments(&decl.generics));
                evaluator.gave_up()
            }
            DeclKind::Struct | DeclKind::Enum => {
                let ty = self.declared_type(id);
                self.nests_deeply(ty) && self.stores(ty, id)
            }
            DeclKind::Class | DeclKind::Protocol | DeclKind::Opaque => false,
        }
    }

    /// Whether a type of the declaration `wanted` lies inline, however deep, in `whole`.
    fn stores(self, whole: Type, wanted: DeclId) -> bool {
        let mut seen = HashSet::new();
        let mut parts = vec![whole];
        for next in 0..MAX_SEARCH {
            let Some(&ty) = parts.get(next).filter(|_| self.spend(LAYOUT_STEPS / 4)) else { break };
            for part in self.own_properties_and_parts(ty).1 {
                if matches!(*self.kind(part), TypeKind::Nominal { decl, .. } if decl == wanted) {
                    return true;
                }
                parts.extend(seen.insert(part).then_some(part));
            }
        }
        false
    }
}
