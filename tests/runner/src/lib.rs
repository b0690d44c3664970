//! Runs a file test: a SIL file whose comments say what to run and what must come of it.
//!
//! | Comment | Meaning |
//! | --- | --- |
//! | `// RUN: ossa ARGS` | Runs `ossa`, which must succeed. `%s` is the file, `%S` its folder, `%t` a scratch path. `\|` joins commands |
//! | `// RUN: not ossa ARGS` | It must refuse its input, with status 1 or 2 |
//! | `// EXIT: N` | The `RUN` line above must end with status `N` |
//! | `// RUN(A,B): …` | Its output is matched by `A:` and `B:` lines in place of `CHECK:` |
//! | `// CHECK: text` | `text` comes after the previous match |
//! | `// CHECK-NEXT:`, `// CHECK-SAME:` | … on the next line, on the same line |
//! | `// CHECK-NOT: text` | `text` is not between the matches around it |
//! | `// CHECK-LABEL: text` | Starts a section; other checks match only inside their own |
//! | `// expected-error {{text}}` | `ossa verify` reports an error here, with `text` as its kind or in its message. Also `expected-warning` and `expected-note`; `@+1` or `@-1` after the word names another line |
//!
//! Checks see standard output, then standard error, of all the `RUN` lines that share their prefix,
//! without the directives that `ossa` echoes. Any run of spaces matches any other. `{{regex}}`
//! matches a regular expression, `[[NAME:regex]]` also remembers the match, and `[[NAME]]` repeats it.
//!
//! In a file with an `expected-` comment or a plain `RUN: ossa verify` line, every error and
//! warning must be expected. A file that checks nothing fails.

mod check;
mod command;
mod expected;
pub mod manual;
mod pattern;
mod script;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::command::{Invocation, Session, Status};
use crate::script::Script;

/// Runs the test at `path`, whose content is `text`, with the program `ossa`.
pub fn run(ossa: &Path, path: &Path, text: &str) -> Result<()> {
    let script = Script::parse(text)?;
    let session = Session::new(ossa, path)?;
    let verification = script.verification();
    ensure!(
        verification.is_some()
            || !script.checks.is_empty()
            || script.runs.iter().any(|run| run.status.is_some()),
        "the file checks nothing"
    );

    if let Some(arguments) = verification {
        let status = if script.expects_errors() { Status::Refused } else { Status::Exactly(0) };
        let output = session.run(&[Invocation::verify_as_json(arguments)])?;
        expected::compare(&script.expected, &output.stdout)?;
        output.require(status)?;
    }

    let mut outputs = BTreeMap::<&str, String>::new();
    for run in &script.runs {
        let at_line = || format!("{}:{}: RUN", path.display(), run.line);
        let output = session.run(&run.pipeline).with_context(at_line)?;
        output.require(script.status_of(run)).with_context(at_line)?;
        let shown = script.without_directives(&(output.stdout + &output.stderr));
        for prefix in &run.prefixes {
            outputs.entry(prefix).or_default().push_str(&shown);
        }
    }
    for (prefix, output) in outputs {
        let checks: Vec<_> = script.checks.iter().filter(|check| check.prefix == prefix).collect();
        check::match_all(&checks, &output)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_checks_nothing_fails() {
        for text in ["sil_stage raw", "// RUN: ossa opt %s"] {
            let error = run(Path::new("ossa"), Path::new("a.sil"), text).unwrap_err();
            assert_eq!(error.to_string(), "the file checks nothing");
        }
    }
}
