//! Names and merges the local archetypes that instructions open.

use std::hash::{Hash, Hasher};

use super::{Cloner, Editor};
use crate::types::Substitution;
use crate::{InstId, Name};

impl Editor<'_> {
    /// An id for an opened archetype, which depends only on the function and on how many it has.
    pub fn fresh_archetype_id(&mut self) -> Name {
        let cx = &self.module.cx;
        let mut hasher = std::hash::DefaultHasher::new();
        cx[self.name()].hash(&mut hasher);
        let hash = hasher.finish();
        loop {
            self.function.fresh_archetypes += 1;
            let (high, middle, low) = (hash >> 32, hash >> 16 & 0xFFFF, hash & 0xFFFF);
            let id = cx.name(&format!(
                "{high:08X}-{middle:04X}-{low:04X}-8000-{:012X}",
                self.function.fresh_archetypes
            ));
            if self.archetype_definition(id).is_none() {
                return id;
            }
        }
    }

    /// Replaces the instruction `later`, which opens an archetype, by `first`, which dominates it
    /// and opens the same dynamic type. The types that mention the archetype are renamed.
    pub fn merge_archetype(&mut self, later: InstId, first: InstId) {
        let (view, types) = (self.view(), self.types());
        let Some((old, new)) = view.opened_archetype(later).zip(view.opened_archetype(first))
        else {
            return;
        };
        let mut renaming = Substitution::default();
        renaming.rename_archetype(old, new);
        let renamer = Cloner::with_substitution(renaming);
        let (mut pending, mut seen) = (vec![later], hashbrown::HashSet::new());
        seen.insert(later);
        while let Some(inst) = pending.pop() {
            let start = self.function.insts[inst].imm_start as usize;
            for position in start..start + self.imms(inst).len() {
                self.function.imms[position] =
                    renamer.immediate(types, self.function.imms[position]);
            }
            let passed_on = self.edges(inst).flat_map(|edge| self.args(self.target(edge))).copied();
            for value in self.results(inst).chain(passed_on).collect::<Vec<_>>() {
                let ty = renamer.lowered(types, self.written_type(value));
                if std::mem::replace(&mut self.function.values[value].ty, ty) != ty || inst == later
                {
                    for operand in self.uses(value).collect::<Vec<_>>() {
                        self.function.other_annotations.remove(&operand);
                        pending.extend(Some(self.user(operand)).filter(|&user| seen.insert(user)));
                    }
                }
            }
        }
        self.replace_inst(later, self.result(first));
    }
}
