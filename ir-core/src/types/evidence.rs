//! What the module's own code shows about types that nothing declares.

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::{Fact, Properties, Types};
use crate::{GenericsId, Type};

/// Whether undeclared types are trivial, as their uses show. It never overrides a declaration.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// [`Fact::Unknown`] marks a type whose uses contradict each other.
    trivial: HashMap<(Option<GenericsId>, Type), Fact>,
}

impl Evidence {
    /// Records that a value of `ty` is used as a trivial one, or as a counted one. Gives `false`
    /// the first time that this contradicts an earlier use, after which the type stays unknown.
    pub fn observe(&mut self, types: Types<'_>, ty: Type, trivial: bool) -> bool {
        if ty == Type::UNKNOWN || types.properties(ty).trivial != Fact::Unknown {
            return true;
        }
        let observed = Fact::from(trivial);
        match self.trivial.entry((types.generics_for(ty), ty)) {
            Entry::Occupied(known) if [observed, Fact::Unknown].contains(known.get()) => {
                return true;
            }
            Entry::Occupied(mut known) => {
                known.insert(Fact::Unknown);
                return false;
            }
            Entry::Vacant(slot) => slot.insert(observed),
        };
        // Every part of a trivial type is trivial; a counted one shows only its sole unknown part.
        let (own, mut parts) = types.own_properties_and_parts(ty);
        parts.retain(|&part| types.properties(part).trivial == Fact::Unknown);
        parts.dedup();
        if !trivial && (parts.len() > 1 || own.trivial == Fact::Unknown) || types.is_infinite(ty) {
            return true;
        }
        parts.into_iter().all(|part| self.observe(types, part, trivial))
    }

    /// Whether nothing has been observed.
    pub fn is_empty(&self) -> bool {
        self.trivial.is_empty()
    }

    pub(super) fn refine(
        &self,
        generics: Option<GenericsId>,
        ty: Type,
        declared: Properties,
    ) -> Properties {
        if declared.trivial != Fact::Unknown {
            return declared;
        }
        match self.trivial.get(&(generics, ty)) {
            Some(Fact::Yes) => Properties {
                trivial: Fact::Yes,
                copyable: Fact::Yes,
                from_evidence: true,
                ..declared
            },
            Some(Fact::No) => Properties { trivial: Fact::No, from_evidence: true, ..declared },
            _ => declared,
        }
    }
}
