//! Reads the directives in a test's comments.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use fancy_regex::Regex;

use crate::check::{Check, CheckKind};
use crate::command::{Invocation, Status, parse_pipeline};
use crate::expected::{Expectation, Severity};

const DEFAULT_PREFIX: &str = "CHECK";

/// `// WORD: text` or `// WORD(A,B): text`.
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"//\s*([A-Z][A-Z0-9_-]*)(?:\(([^)]*)\))?:(.*)").expect("the regex is valid")
});

/// A `RUN` line.
pub struct Run {
    pub line: usize,
    pub pipeline: Vec<Invocation>,
    pub prefixes: Vec<String>,
    /// The status, if the file states one.
    pub status: Option<Status>,
}

impl Run {
    /// The arguments after `verify`, if all that the line does is to verify the test file.
    fn verify_arguments(&self) -> Option<&[String]> {
        let [Invocation(words)] = self.pipeline.as_slice() else { return None };
        let (command, arguments) = words.split_first()?;
        (command == "verify" && arguments.iter().any(|word| word == "%s")).then_some(arguments)
    }
}

/// Everything that a test file asks for.
#[derive(Default)]
pub struct Script {
    pub runs: Vec<Run>,
    pub checks: Vec<Check>,
    pub expected: Vec<Expectation>,
}

impl Script {
    pub fn parse(text: &str) -> Result<Self> {
        let mut script = Self::default();
        // The RUN lines go first, since they say which words are prefixes.
        for read in [Self::read_run, Self::read_expectations] {
            for (text, line) in text.lines().zip(1..) {
                read(&mut script, line, text).with_context(|| format!("line {line}: {text}"))?;
            }
        }
        for prefix in script.prefixes().filter(|&prefix| prefix != DEFAULT_PREFIX) {
            ensure!(script.checks.iter().any(|check| check.prefix == prefix), "no {prefix}: line");
        }
        Ok(script)
    }

    fn read_run(&mut self, line: usize, text: &str) -> Result<()> {
        let Some(directive) = DIRECTIVE.captures(text)? else { return Ok(()) };
        match &directive[1] {
            "RUN" => {
                let (pipeline, status) = parse_pipeline(&directive[3])?;
                let prefixes = directive.get(2).map_or(DEFAULT_PREFIX, |list| list.as_str());
                let prefixes = prefixes.split(',').map(|name| name.trim().to_owned()).collect();
                self.runs.push(Run { line, pipeline, prefixes, status });
            }
            "EXIT" => {
                let run = self.runs.last_mut().context("EXIT follows its RUN line")?;
                run.status = Some(Status::Exactly(directive[3].trim().parse()?));
            }
            _ => {}
        }
        Ok(())
    }

    fn read_expectations(&mut self, line: usize, text: &str) -> Result<()> {
        if let Some(directive) = DIRECTIVE.captures(text)? {
            let word = &directive[1];
            if let Some((prefix, kind)) = self.split_check_word(word) {
                self.checks.push(Check::new(line, prefix, kind, &directive[3])?);
                return Ok(());
            }
            let stem = word.split('-').next().unwrap_or(word);
            if stem == DEFAULT_PREFIX || self.prefixes().any(|prefix| prefix == stem) {
                bail!("`{word}` is unknown, or no RUN line has its prefix");
            }
        }
        self.expected.extend(Expectation::parse_all(line, text)?);
        Ok(())
    }

    fn prefixes(&self) -> impl Iterator<Item = &str> {
        self.runs.iter().flat_map(|run| &run.prefixes).map(String::as_str)
    }

    fn split_check_word<'a>(&self, word: &'a str) -> Option<(&'a str, CheckKind)> {
        self.prefixes().find_map(|prefix| {
            let kind = CheckKind::from_suffix(word.strip_prefix(prefix)?)?;
            Some((&word[..prefix.len()], kind))
        })
    }

    pub fn expects_errors(&self) -> bool {
        self.expected.iter().any(|expectation| expectation.severity == Severity::Error)
    }

    /// The arguments of the `ossa verify` whose findings must all be expected, if there is one.
    pub fn verification(&self) -> Option<Vec<String>> {
        let has_expectations = !self.expected.is_empty();
        let runs = self.runs.iter().filter(|run| has_expectations || run.status.is_none());
        let stated = runs.filter_map(Run::verify_arguments).next().map(<[String]>::to_vec);
        stated.or_else(|| has_expectations.then(|| vec!["%s".to_owned()]))
    }

    /// How `run` must end. Verifying a file with an `expected-error` needs no `not`.
    pub fn status_of(&self, run: &Run) -> Status {
        let is_refused = self.expects_errors() && run.verify_arguments().is_some();
        run.status.unwrap_or(if is_refused { Status::Refused } else { Status::Exactly(0) })
    }

    /// `output` without the directives that it echoes, so that no check matches itself.
    pub fn without_directives(&self, output: &str) -> String {
        let mut kept = String::new();
        for line in output.lines() {
            let start = line.match_indices("//").map(|(at, _)| at).find(|&at| {
                let comment = line[at + 2..].trim_start();
                let word = comment.split([':', '(']).next().unwrap_or(comment);
                matches!(word, "RUN" | "EXIT")
                    || self.split_check_word(word).is_some()
                    || comment.starts_with("expected-")
            });
            let shown = &line[..start.unwrap_or(line.len())];
            if start.is_none() || !shown.trim().is_empty() {
                kept.extend([shown, "\n"]);
            }
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_line_has_commands_prefixes_and_a_status() {
        let text = "// RUN(A,B): ossa opt %s | not ossa verify -\n// A: a\n// B-NOT: b\n\
                    // RUN: ossa passes\n// EXIT: 2";
        let script = Script::parse(text).unwrap();
        assert_eq!(script.runs[0].pipeline[1], Invocation(vec!["verify".into(), "-".into()]));
        assert_eq!(script.runs[0].prefixes, ["A", "B"]);
        assert_eq!(script.runs[0].status, Some(Status::Refused));
        assert_eq!(script.runs[1].status, Some(Status::Exactly(2)));
        assert_eq!(script.checks.len(), 2);
    }

    #[test]
    fn directives_that_would_be_ignored_are_errors() {
        for text in [
            "// CHECK: no run line",
            "// RUN: ossa opt %s\n// CHECK-NXT: a",
            "// RUN: ossa opt %s\n// CHECK:",
            "// RUN(A): ossa opt %s",
            "// RUN: cat %s",
            "// EXIT: 1",
            "// expected-error without braces",
        ] {
            assert!(Script::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_check_cannot_match_its_own_echo() {
        let script = Script::parse("// RUN: ossa opt %s\n// CHECK: a").unwrap();
        let output = "class C { // CHECK: a\n  // CHECK-NOT: b\n} // end\n";
        assert_eq!(script.without_directives(output), "class C { \n} // end\n");
    }

    #[test]
    fn plain_verification_expects_silence() {
        let verification = |text| Script::parse(text).unwrap().verification();
        assert_eq!(verification("// RUN: ossa verify %s -I d").unwrap(), ["%s", "-I", "d"]);
        assert_eq!(verification("x // expected-error {{a}}").unwrap(), ["%s"]);
        assert_eq!(verification("// RUN: not ossa verify %s"), None);
    }
}
