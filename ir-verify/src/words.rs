//! Small pieces of the messages.

/// `1 argument` or `2 arguments`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
