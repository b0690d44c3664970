//! Shrinks a SIL module while it keeps showing a fault.
//!
//! The search is delta debugging (Zeller and Hildebrandt, 2002): each kind of step is tried at
//! many places at once, then at half as many, down to one, and the kinds are repeated until none
//! helps. Every candidate is text, so what is tested is what the user gets.
//!
//! This crate runs no pass, since a pass is what is usually at fault.

mod control;
mod inline;
mod instructions;
mod text;

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ir_core::{Check, Editor, FunctionId, InstId, Module, Source, Tier, View};
use ir_text::ReadOptions;

/// Shrinks modules.
pub struct Reducer<'a> {
    /// How to read them.
    pub read: &'a ReadOptions,
    /// What a valid module satisfies.
    pub checks: &'a [Check],
}

/// How good a text is. No step makes it worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Health {
    /// It cannot be read, or its control flow is broken, so only its text can be edited.
    Broken,
    /// It has other faults.
    Faulty,
    /// It has none, as far as its types are known.
    Valid,
    /// It has none, and every type is declared.
    Complete,
}

/// A way to shrink one function at some of its instructions.
#[derive(Clone, Copy)]
struct Rewrite {
    applies: fn(View<'_>, InstId) -> bool,
    apply: fn(&mut Editor<'_>, InstId),
}

#[derive(Clone, Copy)]
enum Step {
    /// Removes pieces of the text.
    Remove(fn(&str) -> Vec<Range<usize>>),
    Rewrite(Rewrite),
    /// Moves the body of a function to where it is called.
    Inline,
}

/// The steps that remove the most come first.
const STEPS: [Step; 19] = [
    Step::Remove(text::entities),
    Step::Rewrite(control::EMPTY_FUNCTION),
    Step::Remove(text::entities),
    Step::Rewrite(control::fold::<0>()),
    Step::Rewrite(control::fold::<1>()),
    Step::Rewrite(instructions::ERASE_CALL),
    Step::Rewrite(instructions::SWEEP),
    Step::Rewrite(control::EMPTY_FUNCTION),
    Step::Remove(text::entities),
    Step::Rewrite(instructions::ERASE),
    Step::Rewrite(control::fold::<2>()),
    Step::Rewrite(control::CUT),
    Step::Rewrite(instructions::BYPASS),
    Step::Rewrite(instructions::make_literal::<0>()),
    Step::Rewrite(instructions::make_literal::<1>()),
    Step::Rewrite(instructions::OPEN_CLOSURE),
    Step::Rewrite(instructions::DROP_TOKEN),
    Step::Inline,
    Step::Remove(text::lines),
];

/// Where a step can be taken.
enum Sites {
    Text(Vec<Range<usize>>),
    Code(Vec<(FunctionId, InstId)>),
}

impl Sites {
    fn len(&self) -> usize {
        match self {
            Self::Text(sites) => sites.len(),
            Self::Code(sites) => sites.len(),
        }
    }
}

/// What every accepted step makes less, so that the search ends.
fn size(text: &str) -> (usize, usize, usize) {
    let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
    (lines, text.matches('%').count(), text.len())
}

/// A fault of ours on this input may be the very thing that is being reduced.
fn unless_it_panics<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

impl Reducer<'_> {
    /// The smallest text found for which `still_fails` holds. It is valid if `text` is.
    ///
    /// `still_fails` is taken to hold for `text` itself. Each text that it accepts is the best so
    /// far.
    pub fn reduce(&self, text: &str, still_fails: &mut dyn FnMut(&str) -> bool) -> String {
        let (health, best, tried) = (self.health(text), text.to_owned(), HashSet::new());
        let mut search = Search { reducer: self, health, best, tried, still_fails };
        // Printing drops the comments.
        if let Some(module) = self.read(text) {
            search.offer(ir_text::to_string(&module));
        }
        loop {
            let before = size(&search.best);
            STEPS.into_iter().for_each(|step| search.exhaust(step));
            if size(&search.best) == before {
                return search.best;
            }
        }
    }

    fn read(&self, text: &str) -> Option<Module> {
        let source = Source::new("reduced.sil", text.to_owned());
        unless_it_panics(|| ir_text::read(source, self.read).into_result().ok())
    }

    fn health(&self, text: &str) -> Health {
        let Some(module) = self.read(text) else { return Health::Broken };
        let ids: Vec<FunctionId> = module.functions().collect();
        let passes = |checks: &[Check]| {
            ir_core::verify(&module, &ids, checks).ok().filter(|verdict| !verdict.has_errors())
        };
        if let Some(verdict) = passes(self.checks) {
            let unsure = verdict.coverage.unchecked_values + verdict.coverage.values_on_evidence;
            return if unsure == 0 { Health::Complete } else { Health::Valid };
        }
        let mut structure = self.checks.to_vec();
        structure.retain(|check| check.tier == Tier::Structure);
        if passes(&structure).is_some() { Health::Faulty } else { Health::Broken }
    }
}

struct Search<'a> {
    reducer: &'a Reducer<'a>,
    health: Health,
    best: String,
    /// The hashes of the candidates so far, since different steps often make the same.
    tried: HashSet<u64>,
    still_fails: &'a mut dyn FnMut(&str) -> bool,
}

impl Search<'_> {
    fn offer(&mut self, candidate: String) -> bool {
        let is_better = size(&candidate) < size(&self.best)
            && self.tried.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(&candidate))
            && (self.health == Health::Broken || self.reducer.health(&candidate) >= self.health)
            && (self.still_fails)(&candidate);
        if is_better {
            self.best = candidate;
        }
        is_better
    }

    /// Takes `step` wherever it helps. Going backwards removes uses before definitions, and
    /// leaves the sites that are still to be tried where they were.
    fn exhaust(&mut self, step: Step) {
        let mut sites = self.sites(step);
        let mut width = sites.len();
        while width > 0 {
            let (mut end, mut successes) = (sites.len(), 0);
            while end > 0 {
                let start = end.saturating_sub(width);
                if self.take(step, &sites, start..end).is_some_and(|text| self.offer(text)) {
                    sites = self.sites(step);
                    successes += 1;
                }
                end = start.min(sites.len());
            }
            // Where no large piece can go, pieces of half the size rarely can.
            let shrunk = width / if successes == 0 { 4 } else { 2 };
            width = if width == 1 { 0 } else { shrunk.min(sites.len()).max(1) };
        }
    }

    fn sites(&self, step: Step) -> Sites {
        let module = || self.reducer.read(&self.best).filter(|_| self.health > Health::Broken);
        match step {
            Step::Remove(pieces) => {
                let mut pieces = pieces(&self.best);
                if self.health >= Health::Valid {
                    pieces.retain(|piece| text::is_dispensable(&self.best, piece.clone()));
                }
                Sites::Text(pieces)
            }
            Step::Inline => Sites::Code(module().iter().flat_map(inline::callees).collect()),
            Step::Rewrite(rewrite) => {
                let module = module();
                let sites = module.iter().flat_map(Module::bodies).flat_map(|(id, view)| {
                    let insts = view.function.all_insts();
                    insts.filter(move |&inst| (rewrite.applies)(view, inst)).map(move |i| (id, i))
                });
                Sites::Code(sites.collect())
            }
        }
    }

    /// The best text with `step` taken at the `chosen` sites.
    fn take(&self, step: Step, sites: &Sites, chosen: Range<usize>) -> Option<String> {
        let sites = match sites {
            Sites::Text(pieces) => return Some(text::without(&self.best, &pieces[chosen])),
            Sites::Code(sites) => &sites[chosen],
        };
        let mut module = self.reducer.read(&self.best)?;
        unless_it_panics(|| {
            for sites in sites.chunk_by(|a, b| a.0 == b.0).rev() {
                let insts = sites.iter().rev().map(|&(_, inst)| inst);
                match step {
                    Step::Rewrite(rewrite) => {
                        module.edit(sites[0].0, |editor| rewrite_all(editor, rewrite, insts));
                    }
                    _ => inline::inline(&mut module, sites[0].0),
                }
            }
            Some(ir_text::to_string(&module))
        })
    }
}

fn rewrite_all(editor: &mut Editor<'_>, rewrite: Rewrite, insts: impl Iterator<Item = InstId>) {
    for inst in insts {
        if editor.has_inst(inst) && (rewrite.applies)(editor.view(), inst) {
            (rewrite.apply)(editor, inst);
        }
    }
    if editor.changes().contains(ir_core::Changes::BRANCHES) {
        control::tidy(editor);
    }
}
