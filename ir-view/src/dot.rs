//! A listing for Graphviz, which lays it out itself.

use std::fmt::Write;

use crate::listing::{Listing, RowKind};

const ON_PATH: &str = ", color=\"#d1242f\", penwidth=2";

pub fn graph(listing: &Listing<'_>) -> String {
    let name = escaped(listing.name());
    let mut out = format!("digraph \"{name}\" {{\n  label=\"@{name}\"; labelloc=t;\n");
    out += "  node [shape=box, fontname=\"monospace\", fontsize=10];\n  edge [fontsize=9];\n";
    for (position, block) in listing.blocks.iter().enumerate() {
        _ = write!(out, "  b{position} [label=");
        for (index, row) in listing.rows[block.rows.clone()].iter().enumerate() {
            let indent = match row.kind {
                RowKind::Label => String::new(),
                RowKind::Inst(_) => "  ".to_owned(),
                RowKind::Fault(severity) => format!("  ^ {severity}: "),
                RowKind::Explanation => "  ^ ".to_owned(),
            };
            // Graphviz limits the length of one string, but not of a sum.
            let plus = if index == 0 { "" } else { "\n    + " };
            _ = write!(out, "{plus}\"{indent}{}\\l\"", escaped(&row.text));
        }
        _ = writeln!(out, "{}];", if block.is_on_path { ON_PATH } else { "" });
    }
    for edge in &listing.edges {
        let (label, style) = (escaped(&edge.label), if edge.is_on_path { ON_PATH } else { "" });
        _ = writeln!(out, "  b{} -> b{} [label=\"{label}\"{style}];", edge.from, edge.to);
    }
    out + "}\n"
}

/// `text` inside a quoted string, in which Graphviz would also expand entities.
fn escaped(text: &str) -> String {
    const LONGEST: usize = 1000;
    let end = text.floor_char_boundary(LONGEST);
    let shown = text[..end].replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    shown.replace(char::is_control, "\u{FFFD}") + if end < text.len() { "…" } else { "" }
}
