//! Counts the facts on which both sides agree, and classes the rest.

use std::collections::BTreeMap;

use anyhow::Result;

use super::harmless::Reason;
use crate::rig::report::{Report, Tally};

/// A kind of fact that is counted on its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    OwnershipKinds,
    OperandConstraints,
    RcRoots,
    StorageKinds,
    CalleeLists,
    NoWrite,
    MayWrite,
    EffectsRuledOut,
    EffectsAllowed,
}

impl Measure {
    const ALL: [Self; 9] = [
        Self::OwnershipKinds,
        Self::OperandConstraints,
        Self::RcRoots,
        Self::StorageKinds,
        Self::CalleeLists,
        Self::NoWrite,
        Self::MayWrite,
        Self::EffectsRuledOut,
        Self::EffectsAllowed,
    ];

    /// Its name, and the percentage that must agree. Without one, each difference needs an argument.
    fn name_and_target(self) -> (&'static str, Option<f64>) {
        match self {
            Self::OwnershipKinds => ("ownership kinds", Some(99.9)),
            Self::OperandConstraints => ("operand constraints", Some(99.9)),
            Self::RcRoots => ("RC roots", Some(99.0)),
            Self::StorageKinds => ("storage kinds", Some(99.0)),
            Self::CalleeLists => ("callee lists", Some(99.0)),
            Self::NoWrite => ("Swift's no-write answers", Some(95.0)),
            Self::MayWrite => ("Swift's may-write answers", None),
            Self::EffectsRuledOut => ("effects that Swift rules out", Some(95.0)),
            Self::EffectsAllowed => ("effects that Swift allows", None),
        }
    }
}

/// How our answer stands to Swift's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    /// Ours implies Swift's. This does not show that ours is right.
    MorePrecise,
    /// Ours implies Swift's, and a check of its own shows that it is right.
    Safe(Reason),
    LessPrecise,
    /// We list more callees, as the text of a call does not tell which overload it means.
    Overloads,
    Other,
}

impl Difference {
    fn name(self) -> &'static str {
        match self {
            Self::MorePrecise => "we are more precise",
            Self::Safe(reason) => reason.name(),
            Self::Overloads => "we add overloads that the text spells alike",
            Self::LessPrecise => "we are less precise",
            Self::Other => "other differences",
        }
    }
}

#[derive(Default)]
pub struct Agreement {
    agreed: BTreeMap<Measure, usize>,
    differences: BTreeMap<(Measure, Difference), Vec<String>>,
}

impl Agreement {
    pub fn agree(&mut self, measure: Measure) {
        *self.agreed.entry(measure).or_default() += 1;
    }

    pub fn differ(&mut self, measure: Measure, difference: Difference, detail: String) {
        self.differences.entry((measure, difference)).or_default().push(detail);
    }

    /// Counts a question of the form "may this happen?". `measures` take Swift's no and its yes.
    pub fn count_may(
        &mut self,
        measures: [Measure; 2],
        swift: bool,
        ours: bool,
        detail: impl FnOnce() -> String,
    ) {
        let measure = measures[usize::from(swift)];
        match (swift, ours) {
            (true, false) => self.differ(measure, Difference::MorePrecise, detail()),
            (false, true) => self.differ(measure, Difference::LessPrecise, detail()),
            _ => self.agree(measure),
        }
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (measure, count) in other.agreed {
            *self.agreed.entry(measure).or_default() += count;
        }
        for (key, details) in other.differences {
            self.differences.entry(key).or_default().extend(details);
        }
        self
    }

    pub fn report(mut self, report: &mut Report) -> Result<()> {
        self.differences.values_mut().for_each(|details| details.sort());
        for measure in Measure::ALL {
            let (name, target) = measure.name_and_target();
            let classes = self.differences.iter().filter(|((of, _), _)| *of == measure);
            let failed = classes.clone().map(|(_, details)| details.len()).sum();
            let total = failed + self.agreed.get(&measure).unwrap_or(&0);
            let tally = Tally { total, failed, details: Vec::new() };
            let figure = format!("{name} that we share");
            match target {
                Some(percent) => report.share(&figure, &tally, percent)?,
                None => report.note(&figure, tally.to_string()),
            }
            for ((_, difference), details) in classes {
                report.list(&format!("{name}, {}", difference.name()), details)?;
            }
        }
        Ok(())
    }
}
