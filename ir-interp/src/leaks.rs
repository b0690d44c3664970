//! Finds the objects that are left when the entry function has returned.

use std::collections::BTreeMap;

use ir_core::{Diagnostic, Severity};

use crate::heap::{Allocation, Contents, State, Storage, slot_of};
use crate::machine::{Machine, Pc};

impl Machine<'_> {
    /// One finding for each instruction that has made objects that leaked or form cycles.
    pub(crate) fn leaks(&self) -> Vec<Diagnostic> {
        let slots = &self.heap.slots;
        let mut settled: Vec<bool> = slots.iter().map(|slot| slot.state == State::Freed).collect();
        let is_root = |slot: &Allocation| match slot.storage {
            Storage::Static => true,
            Storage::Heap => matches!(slot.contents, Contents::Bytes),
            Storage::Stack => false,
        };
        self.settle((0..slots.len()).filter(|&slot| is_root(&slots[slot])).collect(), &mut settled);
        let is_counted = |slot: &Allocation| match slot.contents {
            Contents::Object(_) => true,
            _ => slot.storage == Storage::Heap,
        };
        let left: Vec<usize> =
            (0..slots.len()).filter(|&slot| !settled[slot] && is_counted(&slots[slot])).collect();
        // An object with more references than the other leftovers hold has lost one.
        let mut held = vec![0; slots.len()];
        left.iter().flat_map(|&slot| self.referents(slot)).for_each(|slot| held[slot] += 1);
        let lost: Vec<usize> =
            left.iter().copied().filter(|&slot| slots[slot].strong > held[slot]).collect();
        self.settle(lost.clone(), &mut settled);
        let cyclic: Vec<usize> = left.into_iter().filter(|&slot| !settled[slot]).collect();

        let mut findings = self.by_origin(&lost, "leak", "never released");
        let cycles = self.by_origin(&cyclic, "cycle", "kept alive by a cycle of references");
        findings.extend(
            cycles.into_iter().map(|cycle| Diagnostic { severity: Severity::Warning, ..cycle }),
        );
        findings
    }

    fn referents(&self, slot: usize) -> impl Iterator<Item = usize> {
        let words = self.heap.slots[slot].words.iter();
        words
            .filter(|&&word| word.is_strong() && self.heap.is_allocated(word))
            .map(|&word| slot_of(word))
    }

    /// Marks everything that `pending` keeps alive.
    fn settle(&self, mut pending: Vec<usize>, settled: &mut [bool]) {
        while let Some(slot) = pending.pop() {
            if !std::mem::replace(&mut settled[slot], true) {
                pending.extend(self.referents(slot));
            }
        }
    }

    fn by_origin(&self, slots: &[usize], kind: &'static str, fate: &str) -> Vec<Diagnostic> {
        let mut groups: BTreeMap<Pc, (usize, &Allocation)> = BTreeMap::new();
        for allocation in slots.iter().map(|&slot| &self.heap.slots[slot]) {
            groups.entry(allocation.made).or_insert((0, allocation)).0 += 1;
        }
        let finding = |(made, (count, first)): (Pc, (usize, &Allocation))| {
            let what = match &first.contents {
                Contents::Object(class) => {
                    format!("object of the class {}", self.types.display(class.ty))
                }
                _ => first.noun().to_owned(),
            };
            let times = if count > 1 { format!(", {count} times") } else { String::new() };
            self.diagnostic(kind, Some(made), format!("the {what} made here is {fate}{times}"), &[])
        };
        groups.into_iter().map(finding).collect()
    }
}
