//! Generated modules that grow in one direction, to show work that is not linear.
//!
//! Values come from calls and go to calls that no pass can see into, so the work cannot be deleted.

mod calls;
mod control;
mod memory;
mod text;
mod values;

/// Writes a module, given its size.
pub type Shape = fn(usize) -> String;

pub const SHAPES: &[(&str, Shape)] = &[
    ("values alive in one block", values::alive_in_one_block),
    ("values alive across as many branches", values::alive_across_branches),
    ("uses of one value", values::uses_of_one),
    ("nested borrows", values::nested_borrows),
    ("one slot assigned in every branch", memory::slot_assigned_in_every_branch),
    ("predecessors of one block", control::predecessors_of_one_block),
    ("nested loops", control::nested_loops),
    ("a chain of calls", calls::chain),
    ("one recursive cycle", calls::cycle),
    ("small functions", calls::small_functions),
    // Those that are hardest for some pass, analysis or check.
    ("copies alive across as many branches", values::copies_across_branches),
    ("borrows of one variable", values::borrows_of_one),
    ("a chain of copies", values::chain_of_copies),
    ("a chain of casts", values::chain_of_casts),
    ("a chain of sums", values::chain_of_sums),
    ("a wide tuple", values::wide_tuple),
    ("phis of one block", values::phis_of_one_block),
    ("reborrows of one block", values::reborrows_of_one_block),
    ("a chain of reborrows", values::chain_of_reborrows),
    ("a chain of guaranteed phis", values::chain_of_guaranteed_phis),
    ("retains without ownership", values::retains),
    ("a wide switch on an integer", control::wide_switch),
    ("a wide switch on an enum", control::wide_enum),
    ("a chain of blocks", control::chain_of_blocks),
    ("nested branches", control::nested_branches),
    ("repeated tests", control::repeated_tests),
    ("jumps to thread", control::jumps_to_thread),
    ("loops in a row", control::loops_in_a_row),
    ("exits of one loop", control::exits_of_one_loop),
    ("irreducible loops", control::irreducible_loops),
    ("jumps to thread in nested loops", control::jumps_in_nested_loops),
    ("slots alive across as many branches", memory::slots_across_branches),
    ("slots lent to calls", memory::slots_lent_to_calls),
    ("nested loops that each fill a slot", memory::loops_that_fill_slots),
    ("fields of one slot", memory::fields_of_one_slot),
    ("properties of one object", memory::properties_of_one_object),
    ("a slot borrowed through a chain of phis", memory::slot_borrowed_through_phis),
    ("optionals built in slots", memory::optionals_in_slots),
    ("openings of one existential", memory::openings),
    ("nested accesses", memory::nested_accesses),
    ("a chain of temporaries", memory::chain_of_temporaries),
    ("boxes that closures capture", memory::captured_boxes),
    ("lazy globals in one loop", memory::lazy_globals_in_one_loop),
    ("lazy globals in nested loops", memory::lazy_globals_in_nested_loops),
    ("inlined calls in one block", calls::inlined_in_one_block),
    ("throwing calls", calls::throwing),
    ("nested coroutines", calls::nested_coroutines),
    ("calls of one closure", calls::of_one_closure),
    ("arguments of one call", calls::wide_call),
    ("a chain of generic calls", calls::generic_chain),
    ("overrides of one method", calls::overrides),
    ("a chain of subclasses", calls::subclasses),
    ("conformances to one protocol", calls::conformances),
];
