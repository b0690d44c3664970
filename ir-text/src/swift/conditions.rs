//! `#if`, as interfaces use it to offer one declaration to new compilers and another to old ones.

use ir_core::types::Fact;

use super::skip;
use crate::scanner::{Result, Scanner, SyntaxError};

/// The `#if` blocks that are open in one scope.
#[derive(Default)]
pub(super) struct Conditions {
    open: Vec<Block>,
}

struct Block {
    offset: usize,
    /// Whether the scope around the block counts.
    outer: Fact,
    /// Whether an earlier branch was taken.
    taken: Fact,
    /// Whether the condition of this branch holds.
    holds: Fact,
}

impl Conditions {
    /// Whether what is declared here counts.
    pub fn active(&self) -> Fact {
        self.open
            .last()
            .map_or(Fact::Yes, |block| block.outer.min(block.holds).min(not(block.taken)))
    }

    /// Reads the directive at `#`. Any but a conditional is skipped.
    pub fn directive(&mut self, s: &mut Scanner<'_>) -> Result<()> {
        let offset = s.token_start();
        s.expect(b'#')?;
        let word = s.identifier()?;
        let holds = evaluate(skip::line(s)?);
        match (word, self.open.last_mut()) {
            ("if", _) => {
                self.open.push(Block { offset, outer: self.active(), taken: Fact::No, holds })
            }
            ("else" | "elseif", Some(block)) => {
                block.taken = block.taken.max(block.holds);
                block.holds = holds;
            }
            ("endif", Some(_)) => drop(self.open.pop()),
            ("else" | "elseif" | "endif", None) => {
                return Err(SyntaxError::new(offset, format!("this `#{word}` has no `#if`")));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.open.last().map_or(Ok(()), |block| {
            Err(SyntaxError::new(block.offset, "this `#if` has no `#endif`"))
        })
    }
}

fn not(fact: Fact) -> Fact {
    match fact {
        Fact::Yes => Fact::No,
        Fact::Unknown => Fact::Unknown,
        Fact::No => Fact::Yes,
    }
}

/// Whether `condition` holds for a compiler that has every feature. The platform is not known.
fn evaluate(condition: &str) -> Fact {
    let all = |terms: &str| terms.split("&&").map(term).min().unwrap_or(Fact::Yes);
    condition.split("||").map(all).max().unwrap_or(Fact::Yes)
}

fn term(text: &str) -> Fact {
    let text = text.trim();
    let positive = text.trim_start_matches('!');
    let holds = match positive {
        "" | "true" => Fact::Yes,
        "false" | "$Embedded" => Fact::No,
        _ if ["$", "compiler(>", "swift(>", "hasAttribute("]
            .iter()
            .any(|start| positive.starts_with(start)) =>
        {
            Fact::Yes
        }
        _ => Fact::Unknown,
    };
    if (text.len() - positive.len()).is_multiple_of(2) { holds } else { not(holds) }
}
