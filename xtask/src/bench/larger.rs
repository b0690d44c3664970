//! A module of ten times the standard library.

use anyhow::Result;
use regex::Regex;

use super::scaling::compare;
use crate::rig::Rig;
use crate::rig::corpus::STANDARD_LIBRARY;
use crate::rig::report::Report;

const COPIES: usize = 10;

pub fn measure(rig: &Rig, report: &mut Report) -> Result<()> {
    let Some(library) = rig.corpus.library(STANDARD_LIBRARY)? else { return Ok(()) };
    let larger = report.save("larger.sil", &repeat(&library.text()?, COPIES)?)?;
    for arguments in [&["verify"][..], &["opt", "-O"]] {
        compare(rig, report, arguments, "the standard library", [&library.path, &larger]);
    }
    Ok(std::fs::remove_file(larger)?)
}

/// `text`, and then its functions and globals again under other names, `copies` times in all.
/// A type can have only one table, so the copies call the methods of the original.
fn repeat(text: &str, copies: usize) -> Result<String> {
    let is_named = |entity: &&str| {
        entity.lines().any(|line| line.starts_with("sil ") || line.starts_with("sil_global "))
    };

    let (mut body, mut is_open) = (String::new(), false);
    for paragraph in text.split_inclusive("\n\n") {
        if is_open || is_named(&paragraph) {
            body.push_str(paragraph);
            let has = |test: fn(&str) -> bool| paragraph.lines().any(test);
            is_open |= has(|line| line.starts_with("sil") && line.ends_with('{'));
            is_open &= !has(|line| line.starts_with('}'));
        }
    }
    let defined = Regex::new(r"(?m)^sil(?:_global)? [^@\n]*@([\w$]+)")?;
    let names: std::collections::HashSet<&str> =
        defined.captures_iter(&body).map(|found| found.extract::<1>().1[0]).collect();
    let mut whole = text.to_owned();
    for copy in 1..copies {
        let mut pieces = body.split('@');
        whole.extend(pieces.next());
        for piece in pieces {
            let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
            let (name, rest) =
                piece.split_at(piece.find(|c| !is_in_name(c)).unwrap_or(piece.len()));
            let suffix = if names.contains(name) { format!("_{copy}") } else { String::new() };
            whole.extend(["@", name, &suffix, rest]);
        }
    }
    Ok(whole)
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_call_each_other_and_share_the_tables() {
        let function = "sil @f : $@thin () {\nbb0:\n  br bb1\n\nbb1:\n  function_ref @f\n}\n\n";
        let text = format!("sil_stage raw\n\n{function}sil_vtable C {{\n  #C.m: @f\n}}\n\n");
        let expected = text.clone() + &function.replace("@f", "@f_1");
        assert_eq!(super::repeat(&text, 2).unwrap(), expected);
    }
}
