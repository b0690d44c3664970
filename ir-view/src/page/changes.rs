//! What a pass has done to the rows of a function. Passes number values anew, so the text cannot
//! tell; but an instruction keeps its id.

use std::hash::{DefaultHasher, Hash, Hasher};

use hashbrown::HashMap;
use ir_core::InstId;
use serde_json::{Value, json};

use crate::listing::Listing;

/// The row of each instruction, and a hash of what it does.
#[derive(Default)]
pub struct Snapshot(HashMap<InstId, (usize, u64)>);

impl Snapshot {
    pub fn of(listing: &Listing<'_>) -> Self {
        let view = listing.view;
        let entry = |(row, inst)| {
            let mut hasher = DefaultHasher::new();
            let flags = view.flags(inst).iter().map(|flag| flag.keyword()).collect::<Vec<_>>();
            (view.opcode(inst), flags, view.imms(inst)).hash(&mut hasher);
            view.operand_values(inst).for_each(|value| value.hash(&mut hasher));
            view.edges(inst).for_each(|edge| view.target(edge).hash(&mut hasher));
            (inst, (row, hasher.finish()))
        };
        Self(listing.insts().map(entry).collect())
    }

    /// The number of instructions.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The rows of each side that the other lacks, and those that it has in another form.
    pub fn since(&self, before: &Self) -> Value {
        json!({ "before": before.against(self), "after": self.against(before) })
    }

    fn against(&self, other: &Self) -> Value {
        let (mut only, mut changed) = (Vec::new(), Vec::new());
        for (inst, &(row, hash)) in &self.0 {
            match other.0.get(inst) {
                None => only.push(row),
                Some(&(_, other)) if other != hash => changed.push(row),
                Some(_) => {}
            }
        }
        only.sort_unstable();
        changed.sort_unstable();
        json!({ "only": only, "changed": changed })
    }
}
