//! Matches `CHECK` lines against output.

use std::ops::Range;

use anyhow::{Context, Error, Result, anyhow};

use crate::pattern::{Pattern, Variables, collapse_spaces};

/// How much of the output a failure shows.
const LINES_SHOWN: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum CheckKind {
    Later,
    NextLine,
    SameLine,
    Absent,
    Label,
}

impl CheckKind {
    pub fn from_suffix(suffix: &str) -> Option<Self> {
        Some(match suffix {
            "" => Self::Later,
            "-NEXT" => Self::NextLine,
            "-SAME" => Self::SameLine,
            "-NOT" => Self::Absent,
            "-LABEL" => Self::Label,
            _ => return None,
        })
    }
}

pub struct Check {
    line: usize,
    pub prefix: String,
    kind: CheckKind,
    text: String,
    pattern: Pattern,
}

impl Check {
    pub fn new(line: usize, prefix: &str, kind: CheckKind, text: &str) -> Result<Self> {
        let pattern = Pattern::parse(text)?;
        Ok(Self { line, prefix: prefix.to_owned(), kind, text: text.trim().to_owned(), pattern })
    }
}

/// Fails at the first of `checks` that `output` does not meet.
pub fn match_all(checks: &[&Check], output: &str) -> Result<()> {
    let output: String = output.lines().map(|line| collapse_spaces(line) + "\n").collect();
    let mut matcher = Matcher { output: &output, variables: Variables::new() };
    let mut start = 0;
    for section in checks.split_inclusive(|check| check.kind == CheckKind::Label) {
        let (body, label) = match section {
            [body @ .., label] if label.kind == CheckKind::Label => {
                (body, matcher.require(label, start..output.len())?)
            }
            _ => (section, output.len()..output.len()),
        };
        matcher.match_section(body, start..label.start)?;
        start = label.end;
    }
    Ok(())
}

struct Matcher<'a> {
    output: &'a str,
    variables: Variables,
}

impl Matcher<'_> {
    fn match_section(&mut self, checks: &[&Check], section: Range<usize>) -> Result<()> {
        let mut position = section.start;
        for group in checks.split_inclusive(|check| check.kind != CheckKind::Absent) {
            let (absent, found) = match group {
                [absent @ .., last] if last.kind != CheckKind::Absent => {
                    (absent, self.require(last, self.window(last.kind, position..section.end))?)
                }
                _ => (group, section.end..section.end),
            };
            for check in absent {
                if let Some(unwanted) = self.find(check, position..found.start)? {
                    return Err(self.failure(check, "must not be here", unwanted.start));
                }
            }
            position = found.end;
        }
        Ok(())
    }

    /// The part of `rest` in which a check of this kind may match.
    fn window(&self, kind: CheckKind, rest: Range<usize>) -> Range<usize> {
        let line_end =
            |from: usize| self.output[from..rest.end].find('\n').map_or(rest.end, |at| from + at);
        match kind {
            CheckKind::SameLine => rest.start..line_end(rest.start),
            CheckKind::NextLine => {
                let start = rest.end.min(line_end(rest.start) + 1);
                start..line_end(start)
            }
            CheckKind::Later | CheckKind::Absent | CheckKind::Label => rest,
        }
    }

    fn find(&mut self, check: &Check, range: Range<usize>) -> Result<Option<Range<usize>>> {
        let found = check.pattern.find(self.output, range, &mut self.variables);
        found.with_context(|| format!("line {}: `{}`", check.line, check.text))
    }

    fn require(&mut self, check: &Check, range: Range<usize>) -> Result<Range<usize>> {
        let found = self.find(check, range.clone())?;
        found.ok_or_else(|| self.failure(check, "is not found from here", range.start))
    }

    fn failure(&self, check: &Check, problem: &str, position: usize) -> Error {
        let line_start = self.output[..position].rfind('\n').map_or(0, |at| at + 1);
        let shown: Vec<_> = self.output[line_start..].lines().take(LINES_SHOWN).collect();
        anyhow!("line {}: `{}` {problem}:\n  {}", check.line, check.text, shown.join("\n  "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::Script;

    /// `checks` are separated by `;`, and lack their `// CHECK`.
    fn matches(checks: &str, output: &str) -> bool {
        let lines: String = checks.split(';').map(|check| format!("// CHECK{check}\n")).collect();
        let script = Script::parse(&format!("// RUN: ossa\n{lines}")).unwrap();
        match_all(&script.checks.iter().collect::<Vec<_>>(), output).is_ok()
    }

    #[test]
    fn checks_match_in_order_whatever_the_spacing() {
        assert!(matches(": a  b;: c", "x a \t b\ny\nc"));
        assert!(!matches(": c;: a", "a\nc"));
        assert!(!matches(": a;: a", "a"));
        assert!(!matches(": a.c", "abc"));
    }

    #[test]
    fn next_and_same_name_a_line() {
        assert!(matches(": a;-SAME: b;-NEXT: c", "a b\nc"));
        assert!(matches(": a;-NEXT: b", "a b\nb"));
        assert!(!matches(": a;-NEXT: b", "a b\nc\nb"));
        assert!(!matches(": a;-SAME: b", "a\nb"));
        assert!(!matches(": a;-NEXT: b", "a"));
    }

    #[test]
    fn not_covers_the_gap_between_matches() {
        assert!(matches(": a;-NOT: x;: b", "x a b x"));
        assert!(!matches(": a;-NOT: x;-NOT: y;: b", "a x b"));
        assert!(!matches("-NOT: x;: a", "x a"));
        assert!(!matches(": a;-NOT: x", "a\nx"));
    }

    #[test]
    fn labels_fence_their_sections() {
        assert!(matches("-LABEL: f;-NOT: x;-LABEL: g;: x", "f\ng\nx"));
        assert!(!matches("-LABEL: f;: x;-LABEL: g", "f\ng\nx\ng"));
        assert!(!matches("-LABEL: h", "f"));
    }

    #[test]
    fn regexes_may_hold_brackets() {
        assert!(matches(": {{a{2}|b}}c {{.*}}}", "aac {x}"));
        assert!(matches(": [[[N:[0-9]]]] {{\\{}} [[N]]{{$}}", "[7] { 7"));
        assert!(!matches(": a{{$}}", "a b"));
    }

    #[test]
    fn variables_repeat_what_they_matched() {
        let checks = ": [[V:%[0-9]+]] = copy;: destroy [[V]]";
        assert!(matches(checks, "%1 = copy\ndestroy %1"));
        assert!(!matches(checks, "%1 = copy\ndestroy %2"));
        assert!(!matches(checks, "%1 = copy\ndestroy %12"));
        assert!(matches(": [[V:%.]], [[V]]", "%1, %2, %2"));
        assert!(!matches(": [[V:%.]], [[V]]", "%1, %2"));
        assert!(!matches("-NOT: [[UNSET]]", "a"));
    }
}
