//! SIL as plain text. The comparisons do not use the reader that they judge.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

/// A line without its comments, and with a space only where it parts two words or is in a string.
#[derive(Debug)]
pub struct CodeLine {
    pub number: usize,
    pub code: String,
}

/// The lines of `text` that hold more than comments and spacing.
pub fn code_lines(text: &str) -> Vec<CodeLine> {
    let mut comment_depth = 0;
    let lines = text.lines().zip(1..).map(|(line, number)| CodeLine {
        number,
        code: String::from_utf8_lossy(&squeeze(line.as_bytes(), &mut comment_depth)).into_owned(),
    });
    lines.filter(|line| !line.code.is_empty()).collect()
}

fn squeeze(mut rest: &[u8], comment_depth: &mut usize) -> Vec<u8> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut code = Vec::new();
    let mut is_after_space = false;
    loop {
        let (length, is_code) = match rest {
            [] => return code,
            [b'/', b'*', ..] => {
                *comment_depth += 1;
                (2, false)
            }
            [b'*', b'/', ..] if *comment_depth > 0 => {
                *comment_depth -= 1;
                (2, false)
            }
            _ if *comment_depth > 0 => (1, false),
            [b'/', b'/', ..] => return code,
            [b'"', ..] => (string_length(rest), true),
            [byte, ..] => (1, !byte.is_ascii_whitespace()),
        };
        if is_code {
            if is_after_space && is_word(&rest[0]) && code.last().is_some_and(is_word) {
                code.push(b' ');
            }
            code.extend_from_slice(&rest[..length]);
        }
        is_after_space = !is_code;
        rest = &rest[length..];
    }
}

/// The length of the string literal that `text` starts with.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

/// A line that Swift printed, up to its `//` comment.
pub fn without_comment(line: &str) -> &str {
    let mut at = 0;
    loop {
        match &line.as_bytes()[at..] {
            [] | [b'/', b'/', ..] => return line[..at].trim_end(),
            rest @ [b'"', ..] => at += string_length(rest),
            _ => at += 1,
        }
    }
}

/// The name of the function whose braces this line opens.
pub fn function_name(line: &str) -> Option<&str> {
    let header = line.strip_prefix("sil ")?.strip_suffix('{')?;
    let (before_type, _) = header.split_once(" : $")?;
    Some(before_type.rsplit_once('@')?.1)
}

/// The labels and instructions of each function that Swift or `ossa` has printed.
pub fn function_bodies(text: &str) -> BTreeMap<&str, Vec<&str>> {
    let (mut bodies, mut lines) = (BTreeMap::new(), text.lines().map(without_comment));
    while let Some(name) = lines.find_map(function_name) {
        let body = lines.by_ref().take_while(|line| !line.starts_with('}'));
        // A line in brackets lists effects.
        bodies
            .insert(name, body.filter(|line| !line.is_empty() && !line.starts_with('[')).collect());
    }
    bodies
}

pub fn is_label(line: &str) -> bool {
    line.starts_with("bb")
}

/// A line's results, and its instruction. A label is all results.
pub fn split_results(line: &str) -> (&str, &str) {
    match line.trim_start() {
        label if is_label(label) => (label, ""),
        text if text.starts_with(['%', '(', '*']) => text.split_once(" = ").unwrap_or(("", text)),
        text => ("", text),
    }
}

pub fn opcode(line: &str) -> &str {
    split_results(line).1.split(' ').next().unwrap_or_default()
}

/// Fails at the first line in which two texts differ by more than comments and spacing.
pub fn require_same_code(original: &str, printed: &str) -> Result<()> {
    let (original, printed) = (code_lines(original), code_lines(printed));
    fn bytes(lines: &[CodeLine]) -> impl Iterator<Item = (u8, &CodeLine)> {
        lines.iter().flat_map(|line| line.code.bytes().map(move |byte| (byte, line)))
    }
    let (mut original, mut printed) = (bytes(&original), bytes(&printed));
    loop {
        match (original.next(), printed.next()) {
            (None, None) => return Ok(()),
            (Some((a, _)), Some((b, _))) if a == b => {}
            (Some((_, a)), Some((_, b))) => bail!("{}", describe_change(a, b)),
            (Some((_, line)), None) => bail!("line {} is lost: `{}`", line.number, line.code),
            (None, Some((_, line))) => bail!("`{}` is added", line.code),
        }
    }
}

/// Two lines, from shortly before they part.
pub fn describe_change(original: &CodeLine, printed: &CodeLine) -> String {
    let shared = original.code.chars().zip(printed.code.chars()).take_while(|(a, b)| a == b);
    let skipped = shared.count().saturating_sub(50);
    let [before, after] = [original, printed]
        .map(|line| line.code.chars().skip(skipped).take(110).collect::<String>());
    format!("line {}: `{before}` became `{after}`", original.number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_spacing_do_not_count() {
        let original = "// a\n  %0 = tuple ( ) // user: \"%1\n/* b /* c */\n d */ br bb1 {\n}";
        assert!(require_same_code(original, "%0=tuple()\nbr  bb1 {}").is_ok());
    }

    #[test]
    fn words_and_strings_do() {
        for (original, printed) in [
            ("br bb1", "brbb1"),
            (r#"loc "a //b""#, r#"loc "a //c""#),
            (r#""a\" b""#, r#""a\"  b""#),
            ("a\nb", "a"),
            ("a", "a\nb"),
        ] {
            assert!(require_same_code(original, printed).is_err(), "{original}");
        }
    }
}
