//! Shows from the text alone that an instruction cannot write an address, where Swift says it may.
//!
//! The arguments here are simpler than those of our alias analysis, and share no code with it.

use std::collections::HashSet;

use super::listing::{Line, Listing, Number};
use crate::conformance::sil_text::opcode;

/// Instructions whose result points into the same memory as their first operand.
const PROJECTIONS: [&str; 12] = [
    "struct_element_addr",
    "tuple_element_addr",
    "index_addr",
    "tail_addr",
    "begin_access",
    "init_existential_addr",
    "open_existential_addr",
    "init_enum_data_addr",
    "unchecked_take_enum_data_addr",
    "unchecked_addr_cast",
    "mark_dependence",
    "drop_deinit",
];

/// Instructions that use an address without making another way to reach it.
const PLAIN_USERS: [&str; 20] = [
    "load",
    "load_borrow",
    "end_borrow",
    "store",
    "store_borrow",
    "copy_addr",
    "destroy_addr",
    "dealloc_stack",
    "end_access",
    "debug_value",
    "fix_lifetime",
    "inject_enum_addr",
    "select_enum_addr",
    "switch_enum_addr",
    "checked_cast_addr_br",
    "unconditional_checked_cast_addr",
    "value_metatype",
    "existential_metatype",
    "apply",
    "try_apply",
];

const MARKERS: [&str; 3] = ["end_borrow", "begin_access", "end_access"];
const INERT_BUILTINS: [&str; 2] = ["builtin \"conditionallyUnreachable\"", "builtin \"willThrow\""];

/// Why an instruction does not write an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    NoMemory,
    HiddenSlot,
    StoreToHiddenSlot,
    HarmlessCallee,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::NoMemory => "safe: the instruction is only a marker",
            Self::HiddenSlot => "safe: a stack slot that the instruction cannot reach",
            Self::StoreToHiddenSlot => "safe: a store to another stack slot",
            Self::HarmlessCallee => "safe: Swift itself finds that the callee writes nothing",
        }
    }
}

/// One function's stack slots.
pub struct Slots<'a> {
    listing: &'a Listing<'a>,
    function: String,
    /// The roots of the values that some instruction may hand on.
    exposed: HashSet<Number>,
}

impl<'a> Slots<'a> {
    pub fn new(listing: &'a Listing<'a>, function: &str) -> Self {
        let mut slots = Self { listing, function: function.to_owned(), exposed: HashSet::new() };
        let exposes = |line: &Line<'_>| {
            let opcode = opcode(line.text);
            !PROJECTIONS.contains(&opcode) && !PLAIN_USERS.contains(&opcode)
        };
        let operands = listing.lines(function).filter(exposes).flat_map(Line::operands);
        slots.exposed = operands.map(|value| slots.root(value)).collect();
        slots
    }

    /// `harmless` holds the functions that neither write nor destroy anything.
    pub fn reason(
        &self,
        line: Line<'_>,
        address: Number,
        harmless: &HashSet<&str>,
    ) -> Option<Reason> {
        let (opcode, root) = (opcode(line.text), self.root(address));
        let roots: Vec<_> = line.operands().map(|value| self.root(value)).collect();
        let is_plain_store = opcode == "store" && !line.text.contains("[assign]");
        if MARKERS.contains(&opcode) || INERT_BUILTINS.iter().any(|name| line.text.contains(name)) {
            Some(Reason::NoMemory)
        } else if opcode == "apply" && self.callee(line).is_some_and(|name| harmless.contains(name))
        {
            Some(Reason::HarmlessCallee)
        } else if roots.contains(&root) {
            None
        } else if self.is_hidden_slot(root) {
            Some(Reason::HiddenSlot)
        } else {
            let is_to_hidden_slot = roots.last().is_some_and(|&target| self.is_hidden_slot(target));
            (is_plain_store && is_to_hidden_slot).then_some(Reason::StoreToHiddenSlot)
        }
    }

    fn definition(&self, value: Number) -> Option<Line<'a>> {
        self.listing.line(&self.function, value)
    }

    fn callee(&self, call: Line<'_>) -> Option<&'a str> {
        let (_, name) =
            self.definition(call.operands().next()?)?.text.split_once("= function_ref @")?;
        name.split(' ').next()
    }

    fn is_hidden_slot(&self, root: Number) -> bool {
        !self.exposed.contains(&root)
            && self.definition(root).is_some_and(|line| opcode(line.text) == "alloc_stack")
    }

    fn root(&self, value: Number) -> Number {
        let step = |&value: &Number| {
            let line = self.definition(value)?;
            match opcode(line.text) {
                "store_borrow" => line.operands().nth(1),
                opcode if PROJECTIONS.contains(&opcode) => line.operands().next(),
                _ => None,
            }
        };
        std::iter::successors(Some(value), step).last().unwrap_or(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTION: &str = "sil @f : $T {
bb0(%0 : $*T):
  %1 = alloc_stack $T
  %2 = alloc_stack $T
  %3 = struct_element_addr %2
  %4 = address_to_pointer %3
  %5 = function_ref @g : $T
  %6 = apply %5()
  %7 = apply %5(%1)
  store %6 to [trivial] %1 // id: %8
  store %6 to [assign] %1 // id: %9
}";

    #[test]
    fn a_slot_is_safe_only_from_what_cannot_reach_it() {
        let listing = Listing::new(FUNCTION);
        let slots = Slots::new(&listing, "f");
        let reason = |instruction, address, harmless: &[&str]| {
            let harmless = harmless.iter().copied().collect();
            slots.reason(listing.line("f", instruction).unwrap(), address, &harmless)
        };
        assert_eq!(reason(6, 1, &[]), Some(Reason::HiddenSlot));
        assert_eq!(reason(7, 1, &[]), None);
        assert_eq!(reason(6, 3, &[]), None);
        assert_eq!(reason(6, 3, &["g"]), Some(Reason::HarmlessCallee));
        assert_eq!(reason(8, 0, &[]), Some(Reason::StoreToHiddenSlot));
        assert_eq!(reason(9, 0, &[]), None);
    }
}
