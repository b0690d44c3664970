//! Shrinks a SIL module while it keeps showing a fault.
//!
//! The kinds of step are repeated until none helps. Every candidate is text, so what is tested is
//! what the user gets.
//!
//! This crate runs no pass, since a pass is what is usually at fault.

mod control;
mod inline;
mod instructions;
mod search;
mod text;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ir_core::{Check, Crash, Editor, InstId, Module, Source, Tier, Verdict, View};
use ir_text::ReadOptions;

use self::search::Search;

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
const STEPS: [Step; 20] = [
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
    Step::Rewrite(control::TRAP_AFTER_CALL),
    Step::Rewrite(instructions::BYPASS),
    Step::Rewrite(instructions::make_literal::<0>()),
    Step::Rewrite(instructions::make_literal::<1>()),
    Step::Rewrite(instructions::OPEN_CLOSURE),
    Step::Rewrite(instructions::DROP_TOKEN),
    Step::Inline,
    Step::Remove(text::lines),
];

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
        let mut search = Search::new(self, text, still_fails);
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

    /// The health of what `verify` runs the checks on.
    fn health(&self, verify: impl Fn(&[Check]) -> Result<Verdict, Crash>) -> Health {
        let passes = |checks: &[Check]| verify(checks).ok().filter(|verdict| !verdict.has_errors());
        if let Some(verdict) = passes(self.checks) {
            let unsure = verdict.coverage.unchecked_values + verdict.coverage.values_on_evidence;
            return if unsure == 0 { Health::Complete } else { Health::Valid };
        }
        let mut structure = self.checks.to_vec();
        structure.retain(|check| check.tier == Tier::Structure);
        if passes(&structure).is_some() { Health::Faulty } else { Health::Broken }
    }

    /// The health of `text`, and its module unless that is too broken to edit.
    fn examine(&self, text: &str) -> (Health, Option<Module>) {
        let Some(module) = self.read(text) else { return (Health::Broken, None) };
        let health = self.health(|checks| ir_core::verify_module(&module, checks));
        (health, (health > Health::Broken).then_some(module))
    }
}
