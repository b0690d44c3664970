//! Reads and prints the text form of SIL, as Swift 5 to 6.2 write it.
//!
//! This crate depends only on `ir-core`.

mod library;
mod print;
mod read;
mod scanner;
mod search;
mod swift;
mod types;

// For `cargo xtask standard-library`, and no part of the API.
#[doc(hidden)]
pub use library::derive_library_table;
pub use print::{print, to_string};
pub use read::{MAX_SOURCE_BYTES, ReadOptions, Reading, read, too_large};
