//! Small edits to a function's text that are likely to break its ownership.

use std::sync::LazyLock;

use fastrand::Rng;
use regex::{Captures, Regex};

use crate::conformance::sil_text::{is_label, opcode, split_results};

/// The instructions that end a lifetime or a scope, and have no result.
const ENDS: [&str; 10] = [
    "destroy_value",
    "end_borrow",
    "end_lifetime",
    "dealloc_box",
    "dealloc_ref",
    "destroy_addr",
    "dealloc_stack",
    "end_access",
    "end_apply",
    "abort_apply",
];

/// An instruction, a qualifier of it, and another to put in its place.
const QUALIFIERS: [(&str, &str, &str); 12] = [
    ("load", "[copy]", "[take]"),
    ("load", "[copy]", "[trivial]"),
    ("load", "[take]", "[copy]"),
    ("load", "[take]", "[trivial]"),
    ("load", "[trivial]", "[copy]"),
    ("store", "[init]", "[assign]"),
    ("store", "[init]", "[trivial]"),
    ("store", "[assign]", "[init]"),
    ("copy_addr", "[take] ", ""),
    ("copy_addr", "copy_addr %", "copy_addr [take] %"),
    ("copy_addr", "[init] ", ""),
    ("copy_addr", "to %", "to [init] %"),
];

/// How many instructions an end may move up within its block.
const MAX_MOVE: usize = 6;

static VALUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%\d+").expect("the regex is valid"));

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Drop,
    Repeat,
    MoveBefore(usize),
    /// Removes a copy, whose users take the original.
    Bypass,
    Requalify(&'static str, &'static str),
}

/// A change to one line of a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mutation {
    line: usize,
    change: Change,
}

impl Mutation {
    /// The mutations that `body` allows. `random` picks how far each end moves.
    pub fn all(body: &[String], random: &mut Rng) -> Vec<Self> {
        let mut mutations = Vec::new();
        for (line, text) in body.iter().enumerate() {
            let mut add = |change| mutations.push(Self { line, change });
            let opcode = opcode(text);
            if ENDS.contains(&opcode) && !text.contains(" = ") {
                add(Change::Drop);
                add(Change::Repeat);
                earlier_places(body, line, random).map(Change::MoveBefore).for_each(&mut add);
            } else if opcode == "copy_value" {
                add(Change::Bypass);
            }
            for (_, old, new) in QUALIFIERS.iter().filter(|q| q.0 == opcode && text.contains(q.1)) {
                add(Change::Requalify(old, new));
            }
        }
        mutations
    }

    pub fn apply(self, body: &[String]) -> Vec<String> {
        let mut body = body.to_vec();
        match self.change {
            Change::Drop => _ = body.remove(self.line),
            Change::Repeat => body.insert(self.line, body[self.line].clone()),
            Change::MoveBefore(place) => body[place..=self.line].rotate_right(1),
            Change::Requalify(old, new) => body[self.line] = body[self.line].replacen(old, new, 1),
            Change::Bypass => {
                let copy = body.remove(self.line);
                let names: Vec<_> = values(&copy).collect();
                let rename = |found: &Captures<'_>| {
                    if &found[0] == names[0] { names[1] } else { &found[0] }.to_owned()
                };
                body.iter_mut().for_each(|line| *line = VALUE.replace_all(line, rename).into());
            }
        }
        body
    }

    /// What kind of mutation this is, such as `end_borrow dropped`.
    pub fn class(self, body: &[String]) -> String {
        let opcode = opcode(&body[self.line]);
        match self.change {
            Change::Drop => format!("{opcode} dropped"),
            Change::Repeat => format!("{opcode} repeated"),
            Change::MoveBefore(_) => format!("{opcode} moved up"),
            Change::Bypass => format!("{opcode} removed"),
            Change::Requalify(old, "") => format!("{opcode} without {}", old.trim()),
            Change::Requalify(old, new) => format!("{opcode} with `{new}` for `{old}`"),
        }
    }

    /// The line as it was.
    pub fn original(self, body: &[String]) -> &str {
        body[self.line].trim()
    }
}

fn values(text: &str) -> impl Iterator<Item = &str> {
    VALUE.find_iter(text).map(|found| found.as_str())
}

/// Where the end at `line` may go and still follow its operand's definition: a little way up its
/// block, and right after that definition.
fn earlier_places(body: &[String], line: usize, random: &mut Rng) -> impl Iterator<Item = usize> {
    let operand = values(&body[line]).next();
    let defines = |text: &String| values(split_results(text).0).any(|name| Some(name) == operand);
    let after_definition = body.iter().position(defines).map(|definition| definition + 1);
    let barrier = body[..line].iter().rposition(|text| is_label(text) || defines(text));
    let highest = barrier.map_or(line, |barrier| barrier + 1).max(line.saturating_sub(MAX_MOVE));
    let nearby = (highest < line).then(|| random.usize(highest..line));
    let far = after_definition.filter(|&place| place < highest);
    nearby.into_iter().chain(far)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every mutant of a body, with `;` for its line breaks.
    fn mutants(body: &str) -> Vec<String> {
        let body: Vec<_> = body.split(';').map(String::from).collect();
        let mutations = Mutation::all(&body, &mut Rng::with_seed(0));
        mutations.into_iter().map(|mutation| mutation.apply(&body).join(";")).collect()
    }

    #[test]
    fn an_end_is_dropped_repeated_and_moved_but_not_above_its_operand() {
        assert_eq!(
            mutants("bb0:;%1 = a;b;end_borrow %1"),
            [
                "bb0:;%1 = a;b",
                "bb0:;%1 = a;b;end_borrow %1;end_borrow %1",
                "bb0:;%1 = a;end_borrow %1;b"
            ]
        );
        assert_eq!(
            mutants("bb0:;%1 = a;br;bb1:;end_borrow %1")[2],
            "bb0:;%1 = a;end_borrow %1;br;bb1:"
        );
    }

    #[test]
    fn a_removed_copy_hands_over_only_its_own_uses() {
        assert_eq!(mutants("%1 = copy_value %0 : $C;a %1, %12"), ["a %0, %12"]);
    }

    #[test]
    fn qualifiers_change_one_at_a_time() {
        assert_eq!(
            mutants("copy_addr [take] %0 to %1"),
            ["copy_addr %0 to %1", "copy_addr [take] %0 to [init] %1"]
        );
    }
}
