//! Draws functions: one as SVG or DOT, or any number as a [`Page`] that needs nothing but a browser.

mod dot;
mod layout;
mod listing;
mod page;
mod svg;
mod tokens;

use ir_core::{Diagnostic, View};
pub use page::Page;

use self::listing::Listing;

/// The control-flow graph of a function as an SVG file, with `findings` about it on their paths.
pub fn to_svg(view: View<'_>, findings: &[Diagnostic]) -> String {
    svg::file(&Listing::of(view, findings))
}

/// The same graph for Graphviz.
pub fn to_dot(view: View<'_>, findings: &[Diagnostic]) -> String {
    dot::graph(&Listing::of(view, findings))
}
