//! Reads and prints the text form of SIL.
#![allow(dead_code)]

mod library;
mod scanner;
mod swift;
mod types;

pub use library::derive_library_table;
