//! Finds the instruction that a line of `sil-opt`'s output speaks of, by its number.

use std::collections::HashMap;

use crate::conformance::sil_text::{function_name, split_results, without_comment};

/// The number of a value, or of an instruction without results, as in `%12`.
pub type Number = u32;

/// A line of a module.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub position: u64,
    pub text: &'a str,
}

impl Line<'_> {
    /// The values after the opcode.
    pub fn operands(self) -> impl Iterator<Item = Number> {
        numbers(split_results(self.text).1)
    }
}

/// The functions of a module that Swift printed, with the line that defines each number.
pub struct Listing<'a> {
    functions: HashMap<&'a str, HashMap<Number, Line<'a>>>,
}

impl<'a> Listing<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut functions = HashMap::<_, HashMap<_, _>>::new();
        for (function, position, printed) in function_lines(text) {
            let line = Line { position, text: without_comment(printed).trim_start() };
            let defined = numbers(split_results(line.text).0).chain(id_in_comment(printed));
            functions.entry(function).or_default().extend(defined.map(|number| (number, line)));
        }
        Self { functions }
    }

    pub fn line(&self, function: &str, number: Number) -> Option<Line<'a>> {
        self.functions.get(function)?.get(&number).copied()
    }

    /// The lines of a function in no order, each once for every number that it defines.
    pub fn lines(&self, function: &str) -> impl Iterator<Item = Line<'a>> {
        self.functions.get(function).into_iter().flat_map(|lines| lines.values().copied())
    }
}

/// Each line inside a function's braces, with the function's name and the line's position.
pub fn function_lines(text: &str) -> impl Iterator<Item = (&str, u64, &str)> {
    let mut function = None;
    text.lines().zip(1..).filter_map(move |(line, position)| {
        if line.starts_with('}') {
            function = None;
        } else if line.starts_with("sil ") {
            function = function_name(without_comment(line));
            return None;
        }
        Some((function?, position, line))
    })
}

/// The value or instruction that Swift means when it prints `line`. Of several results it marks one.
pub fn subject(line: &str) -> Option<Number> {
    let results = split_results(line).0;
    let marked = results.find("**").map_or(results, |at| &results[at..]);
    numbers(marked).next().or_else(|| id_in_comment(line))
}

/// The number in a label such as `%12`.
pub fn number(label: &str) -> Option<Number> {
    label.strip_prefix('%')?.parse().ok()
}

fn id_in_comment(line: &str) -> Option<Number> {
    numbers(line.rsplit_once(" id: ")?.1).next()
}

fn numbers(text: &str) -> impl Iterator<Item = Number> {
    let digits = |rest: &'_ str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    text.split('%').skip(1).filter_map(digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_the_marked_result_the_first_result_or_the_id() {
        assert_eq!(subject("(%18, **%19**) = destructure_tuple %17 // user: %20"), Some(19));
        assert_eq!(subject("  (%18, %19) = destructure_tuple %17"), Some(18));
        assert_eq!(subject("**%5** = destructure_struct %3"), Some(5));
        assert_eq!(subject("%0 = argument of bb0 : $Int // user: %1"), Some(0));
        assert_eq!(subject("  store %1 to %2 : $*Int // id: %3"), Some(3));
        assert_eq!(subject("  // function_ref f()"), None);
    }

    #[test]
    fn a_listing_knows_where_each_number_is_defined() {
        let text = "sil @f : $T {\nbb0(%0 : $T):\n  return %0 : $T // id: %1\n}\n  %2 = a";
        let listing = Listing::new(text);
        let positions = [0, 1, 2].map(|number| listing.line("f", number).map(|line| line.position));
        assert_eq!(positions, [Some(2), Some(3), None]);
        assert_eq!(Vec::from_iter(listing.line("f", 1).unwrap().operands()), [0]);
    }
}
