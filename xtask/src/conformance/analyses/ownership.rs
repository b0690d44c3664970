//! The ownership of each result and the constraint on each operand, against `-ownership-dumper`.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::listing::subject;
use super::{Agreement, Difference, Measure, Subject, ValueFacts, text_field};

/// The ownership that an operand requires, and whether it ends the value's lifetime.
#[derive(PartialEq)]
struct Constraint {
    requires: String,
    ends_lifetime: bool,
}

impl Constraint {
    fn from_dump(text: &str) -> Option<Self> {
        let (requires, lifetime) = text.split_once(' ')?;
        Some(Self { requires: requires.to_owned(), ends_lifetime: !lifetime.contains(":Non") })
    }
}

impl std::fmt::Display for Constraint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}{}", self.requires, if self.ends_lifetime { " ending" } else { "" })
    }
}

pub fn compare(module: &Subject<'_>, agreement: &mut Agreement) -> Result<()> {
    let (mut kinds, mut constraints) = (ValueFacts::new(), HashMap::new());
    module.read_ours(&["ownership"], |function, record| {
        for operand in record["uses"].as_array()? {
            let constraint = Constraint {
                requires: text_field(operand, "requires")?,
                ends_lifetime: operand["ends_lifetime"].as_bool()?,
            };
            constraints
                .insert((operand["line"].as_u64()?, operand["operand"].as_u64()), constraint);
        }
        kinds.insert(function, record, text_field(record, "ownership")?)
    })?;

    let (mut function, mut current, mut operand) = (String::new(), None, 0);
    module.read_dump("-ownership-dumper", |text| {
        let mut count = |measure, swift: &str, ours: &str, place: &str, line| {
            if swift != ours {
                let answers = format_args!("{place}Swift {swift}, we {ours}");
                let detail = module.describe(answers, &function, line);
                agreement.differ(measure, Difference::Other, detail);
            } else if swift != "none" {
                agreement.agree(measure);
            }
        };
        if let Some(name) = text.strip_prefix("*** Dumping Function: ") {
            function = name.trim_matches('\'').to_owned();
        } else if let Some(index) = text.strip_prefix("Op #: ") {
            operand = index.parse()?;
        } else if let Some(swift) = text.strip_prefix("Kind: ") {
            let value = current.context("a kind without a value")?;
            let ours = kinds.get(&function, value).map_or("nothing", String::as_str);
            count(Measure::OwnershipKinds, swift, ours, "", module.line(&function, value)?);
        } else if let Some(swift) = text.strip_prefix("Constraint: <Constraint Kind:") {
            // An instruction that shows no number, such as `() = destructure_tuple`, is left out.
            let Some(instruction) = current else { return Ok(()) };
            let line = module.line(&function, instruction)?;
            let swift = Constraint::from_dump(swift).context("a malformed constraint")?.to_string();
            // A use as part of a type has no position for us. Swift counts it after the others.
            let ours = [Some(operand), None].map(|at| constraints.get(&(line.position, at)));
            let ours = ours[0].or(ours[1]);
            // We list the uses of values, and `undef` is none.
            if ours.is_some() || !line.text.contains("undef") {
                let ours = ours.map_or("nothing".to_owned(), Constraint::to_string);
                count(Measure::OperandConstraints, &swift, &ours, &format!("#{operand}, "), line);
            }
        } else if let Some(printed) =
            ["Visiting:", "Result:", "  "].iter().find_map(|p| text.strip_prefix(p))
        {
            current = subject(printed);
        }
        Ok(())
    })
}
