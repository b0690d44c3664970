//! Compares `expected-error` comments and their like with the verifier's findings.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use fancy_regex::Regex;
use serde_json::Value;

static EXPECTATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"expected-(error|warning|note)\s*(?:@([+-]\d+))?\s*(?:\{\{(.*?)\}\})?")
        .expect("the regex is valid")
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    fn parse(word: &str) -> Result<Self> {
        Ok(match word {
            "error" => Self::Error,
            "warning" => Self::Warning,
            "note" => Self::Note,
            _ => bail!("`{word}` is no severity"),
        })
    }
}

pub struct Expectation {
    pub severity: Severity,
    line: usize,
    text: String,
}

impl Expectation {
    /// The expectations in the comment of line number `line`.
    pub fn parse_all(line: usize, text: &str) -> Result<Vec<Self>> {
        let comment = text.split_once("//").map_or("", |(_, comment)| comment);
        let parse = |found: fancy_regex::Captures<'_>| {
            let offset = found.get(2).map_or(Ok(0), |offset| offset.as_str().parse())?;
            Ok(Self {
                severity: Severity::parse(&found[1])?,
                line: line.checked_add_signed(offset).context("there is no such line")?,
                text: found.get(3).context("`{{text}}` is missing")?.as_str().to_owned(),
            })
        };
        EXPECTATION.captures_iter(comment).map(|found| parse(found?)).collect()
    }

    fn is_met_by(&self, finding: &Finding) -> bool {
        self.severity == finding.severity
            && self.line == finding.line
            && (self.text == finding.kind || finding.message.contains(&self.text))
    }
}

/// An error or a warning, or one of its notes.
struct Finding {
    severity: Severity,
    line: usize,
    kind: String,
    message: String,
}

fn read_findings(json_lines: &str) -> Result<Vec<Finding>> {
    let text = |object: &Value, key| object[key].as_str().unwrap_or_default().to_owned();
    let line_of = |object: &Value| object["line"].as_u64().map(|line| line as usize);
    let mut findings = Vec::new();
    for json in json_lines.lines() {
        let object = serde_json::from_str(json).with_context(|| format!("not JSON: {json}"))?;
        let line = line_of(&object).unwrap_or(0);
        let finding = |severity, part: &Value| Finding {
            severity,
            line: line_of(part).unwrap_or(line),
            kind: text(part, "kind"),
            message: text(part, "message"),
        };
        findings.push(finding(Severity::parse(&text(&object, "severity"))?, &object));
        let notes = object["notes"].as_array().into_iter().flatten();
        findings.extend(notes.map(|note| finding(Severity::Note, note)));
    }
    Ok(findings)
}

/// Fails unless each expectation has a finding of its own, and no error or warning is left over.
pub fn compare(expected: &[Expectation], json_lines: &str) -> Result<()> {
    let mut findings = read_findings(json_lines)?;
    let mut problems = Vec::new();
    let mut misses_a_note = false;
    for expectation in expected {
        match findings.iter().position(|finding| expectation.is_met_by(finding)) {
            Some(index) => _ = findings.remove(index),
            None => {
                let Expectation { severity, line, text } = expectation;
                misses_a_note |= *severity == Severity::Note;
                problems.push(format!("line {line}: missing {severity:?}: {text}"));
            }
        }
    }
    for Finding { severity, line, kind, message } in findings {
        if severity != Severity::Note {
            problems.push(format!("line {line}: unexpected {severity:?} [{kind}]: {message}"));
        } else if misses_a_note {
            problems.push(format!("line {line}: there is a note: {message}"));
        }
    }
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::Script;

    const LEAK: &str = r#"{"severity":"error","kind":"leak","message":"%0 is lost","line":2,"notes":[{"message":"defined here","line":1}]}"#;

    fn agrees(file: &str, findings: &str) -> bool {
        compare(&Script::parse(file).unwrap().expected, findings).is_ok()
    }

    #[test]
    fn the_text_is_the_kind_or_part_of_the_message() {
        assert!(agrees("\n// expected-error {{leak}}", LEAK));
        assert!(agrees("// expected-error@+1 {{is lost}} expected-note {{defined}}", LEAK));
        assert!(agrees("\n\n// expected-error @-1 {{leak}}", LEAK));
        assert!(!agrees("\n// expected-error {{lea}}", LEAK));
    }

    #[test]
    fn line_and_severity_must_agree() {
        assert!(!agrees("// expected-error {{leak}}", LEAK));
        assert!(!agrees("\n// expected-warning {{leak}}", LEAK));
        assert!(!agrees("\n// expected-error {{leak}} expected-note {{defined}}", LEAK));
    }

    #[test]
    fn findings_and_expectations_pair_off() {
        assert!(!agrees("", LEAK));
        assert!(!agrees("\n// expected-error {{leak}}", ""));
        assert!(!agrees("\n// expected-error {{leak}}", &format!("{LEAK}\n{LEAK}")));
    }
}
