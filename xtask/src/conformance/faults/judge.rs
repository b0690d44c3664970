//! Gets `sil-opt`'s verdict on many functions from few runs, though it stops at the first fault.
//!
//! Two modes in which it carries on weed out most faulty functions. The rest are accepted only
//! once a run without those modes accepts them all.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::rig::oracle::{Oracle, Source};
use crate::rig::process::Outcome;

/// A way to run `sil-opt`.
#[derive(Clone, Copy)]
enum Mode {
    /// Lists every fault of ownership, and then stops at the first of another kind.
    ListOwnershipFaults,
    /// Goes through the functions in order and lists their other faults, but may crash after one.
    ListOtherFaults,
    StopAtFirstFault,
}

impl Mode {
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::ListOwnershipFaults => &[
                "-sil-ownership-verifier-enable-testing",
                "-ownership-verifier-textual-error-dumper",
                "-enable-sil-verify-all=0",
                "-sil-disable-input-verify",
            ],
            Self::ListOtherFaults => &[
                "-verify-continue-on-failure",
                "-dont-abort-on-memory-lifetime-errors",
                "-enable-sil-verify-all=0",
            ],
            Self::StopAtFirstFault => &["-enable-sil-verify-all"],
        }
    }
}

const NAME_PREFIX: &str = "mutant_";

/// What the function at `index` of a batch is called.
pub fn mutant_name(index: usize) -> String {
    format!("{NAME_PREFIX}{index}")
}

/// Why `sil-opt` rejects a function, by its index.
pub type Rejections = BTreeMap<usize, String>;

/// Functions named by `mutant_name`, and the module that they belong in.
pub struct Batch<'a> {
    pub declarations: &'a str,
    pub functions: Vec<String>,
}

impl Batch<'_> {
    /// A module with the functions at `indices`.
    pub fn module(&self, indices: &[usize]) -> String {
        let functions = indices.iter().map(|&index| self.functions[index].as_str());
        [self.declarations].into_iter().chain(functions).collect()
    }

    pub fn indices(&self) -> Vec<usize> {
        (0..self.functions.len()).collect()
    }

    pub fn require_accepted(&self, swift: &Oracle) -> Result<()> {
        self.ask(swift, &self.indices(), Mode::StopAtFirstFault)?
            .require_success("sil-opt")
            .map(drop)
    }

    pub fn judge(&self, swift: &Oracle) -> Result<Rejections> {
        let mut rejections = Rejections::new();
        for mode in [Mode::ListOwnershipFaults, Mode::ListOtherFaults, Mode::StopAtFirstFault] {
            let mut pending = self.indices();
            pending.retain(|index| !rejections.contains_key(index));
            rejections.extend(self.sift(swift, pending, mode)?);
        }
        Ok(rejections)
    }

    /// The verdict of a plain run on one function.
    pub fn judge_alone(&self, swift: &Oracle, index: usize) -> Result<Option<String>> {
        Ok(self.sift(swift, vec![index], Mode::StopAtFirstFault)?.remove(&index))
    }

    /// Runs `sil-opt` until it has got through all of `pending`.
    fn sift(&self, swift: &Oracle, mut pending: Vec<usize>, mode: Mode) -> Result<Rejections> {
        let mut rejections = Rejections::new();
        while !pending.is_empty() {
            let outcome = self.ask(swift, &pending, mode)?;
            let found = blamed(&outcome.stderr()?);
            match (found.keys().last(), mode) {
                _ if outcome.succeeded() => pending.clear(),
                (Some(_), Mode::ListOwnershipFaults) => pending.clear(),
                (Some(last), Mode::ListOtherFaults) => pending.retain(|index| index > last),
                (Some(_), Mode::StopAtFirstFault) => pending.retain(|at| !found.contains_key(at)),
                (None, _) if pending.len() == 1 => {
                    rejections.insert(pending.remove(0), outcome.complaint()?);
                }
                // It failed without naming a function, so halve the search.
                (None, _) => {
                    let back = pending.split_off(pending.len() / 2);
                    rejections.extend(self.sift(swift, back, mode)?);
                }
            }
            rejections.extend(found);
        }
        Ok(rejections)
    }

    fn ask(&self, swift: &Oracle, indices: &[usize], mode: Mode) -> Result<Outcome> {
        let arguments = [mode.flags(), &["-module-name", "main", "-o", "/dev/null"]].concat();
        swift.sil_opt(Source::main(&self.module(indices)), &arguments)
    }
}

/// The functions that the messages of `sil-opt` blame, each with its first message.
fn blamed(stderr: &str) -> Rejections {
    static BLAME: LazyLock<Regex> = LazyLock::new(|| {
        let opening = r#"Begin Error in [Ff]unction:? '?|failure in @|verifying SIL function "@"#;
        Regex::new(&format!(r#"(?:{opening}){NAME_PREFIX}(\d+)['":.\s]*(.*)"#))
            .expect("the regex is valid")
    });
    let mut rejections = Rejections::new();
    for found in BLAME.captures_iter(stderr) {
        if let Ok(index) = found[1].parse() {
            rejections.entry(index).or_insert_with(|| {
                let is_backtrace = found[0].starts_with("verifying");
                if is_backtrace { "sil-opt stops in it" } else { &found[2] }.to_owned()
            });
        }
    }
    rejections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_message_blames_a_function() {
        let stderr = "Error#: 0. Begin Error in Function: 'mutant_12'\na leak\n\
                      SIL memory lifetime failure in @mutant_3: not initialized\n\
                      sil [ossa] @mutant_4 : $T {\n\
                      Begin Error in function mutant_12\na later fault\n";
        let expected = [(3, "not initialized".into()), (12, "a leak".into())];
        assert_eq!(blamed(stderr), Rejections::from(expected));
    }
}
