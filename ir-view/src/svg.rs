//! A listing as SVG, for a file of its own and for the page.
//!
//! The page finds rows, blocks and edges by their order: each row is a `text` in a `.block`.

use std::fmt::{self, Display, Write};

use ir_core::Severity;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::layout::{Layout, Route, Size};
use crate::listing::{Edge, Listing, Row, RowKind};
use crate::tokens::{Token, tokens};

pub const STYLE: &str = include_str!("graph.css");

/// The widest that common fonts make one column at the size in the style sheet, in tenths.
const COLUMN_TENTHS: usize = 73;
const MAX_COLUMNS: usize = 76;
const ROW_HEIGHT: i32 = 18;
const PADDING: i32 = 12;
/// Where the baseline is in a row.
const BASELINE: i32 = 13;
const ARROW: i32 = 7;

/// Text from the input, as text of XML or HTML.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            // XML has no way to spell these.
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' => f.write_char('\u{FFFD}'),
            _ => f.write_char(c),
        })
    }
}

/// A whole file, in which a row that is cut short shows all of itself under the pointer.
pub fn file(listing: &Listing<'_>) -> String {
    let head = format!("<title>@{}</title><style>{STYLE}</style>\n", Escaped(listing.name()));
    draw(listing, &head, true)
}

/// An element for the page, which has the style sheet and the whole rows.
pub fn element(listing: &Listing<'_>) -> String {
    draw(listing, "", false)
}

fn draw(listing: &Listing<'_>, head: &str, has_titles: bool) -> String {
    let sizes: Vec<_> =
        listing.blocks.iter().map(|it| size_of(&listing.rows[it.rows.clone()])).collect();
    let edges: Vec<_> = listing.edges.iter().map(|edge| (edge.from, edge.to)).collect();
    let Layout { size: Size { width, height }, corners, routes } = Layout::of(&sizes, &edges);
    let mut out = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' class='graph' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}'>{head}"
    );
    // Those on a path come last, since edges to one block share their way.
    let mut edges: Vec<_> = listing.edges.iter().zip(&routes).collect();
    edges.sort_by_key(|(edge, _)| edge.is_on_path);
    edges.into_iter().for_each(|(edge, route)| draw_edge(&mut out, edge, route));
    for ((block, Size { width, height }), (x, y)) in listing.blocks.iter().zip(sizes).zip(corners) {
        let class = if block.is_on_path { "block path" } else { "block" };
        let head = ROW_HEIGHT + 3;
        _ = write!(
            out,
            "<g class='{class}' transform='translate({x} {y})'>\
             <rect width='{width}' height='{height}' rx='6'/>\
             <path d='M1 {head}V6q0-5 5-5H{}q5 0 5 5V{head}z'/>",
            width - 6
        );
        for (position, row) in listing.rows[block.rows.clone()].iter().enumerate() {
            let top = position as i32 * ROW_HEIGHT + if position == 0 { 2 } else { 6 };
            draw_row(&mut out, row, top, width, has_titles);
        }
        out += "</g>\n";
    }
    out + "</svg>\n"
}

fn size_of(rows: &[Row]) -> Size {
    let columns = |row: &Row| row.text.width().min(MAX_COLUMNS) + marker(row.kind).width();
    let widest = rows.iter().map(columns).max().unwrap_or(0).max(8);
    Size {
        width: (widest * COLUMN_TENTHS / 10) as i32 + 2 * PADDING,
        height: rows.len() as i32 * ROW_HEIGHT + 10,
    }
}

fn marker(kind: RowKind) -> &'static str {
    if matches!(kind, RowKind::Label | RowKind::Inst(_)) { "" } else { "↑ " }
}

/// As much of `text` as has room.
fn shown(text: &str) -> &str {
    if text.width() <= MAX_COLUMNS {
        return text;
    }
    let mut columns = 0;
    let is_past = |c: char| {
        columns += c.width().unwrap_or(1);
        columns >= MAX_COLUMNS
    };
    &text[..text.find(is_past).unwrap_or(text.len())]
}

fn draw_row(out: &mut String, row: &Row, top: i32, width: i32, has_title: bool) {
    let (text, y) = (shown(&row.text), top + BASELINE);
    let is_cut = text.len() < row.text.len();
    let note = match row.kind {
        RowKind::Label | RowKind::Inst(_) => None,
        RowKind::Fault(Severity::Error) => Some("error"),
        RowKind::Fault(Severity::Warning) => Some("warning"),
        RowKind::Explanation => Some("note"),
    };
    if let Some(class) = note {
        let (width, marker) = (width - 8, marker(row.kind));
        _ = write!(
            out,
            "<rect class='{class}' x='4' y='{top}' width='{width}' height='{ROW_HEIGHT}' rx='3'/>\
             <text class='{class}' x='{PADDING}' y='{y}'>{marker}{}",
            Escaped(text)
        );
    } else {
        _ = write!(out, "<text x='{PADDING}' y='{y}'>");
        let mut pieces = tokens(text);
        // Half of one value's name might be all of another's.
        if let Some((token @ Token::Value, _)) = pieces.last_mut().filter(|_| is_cut) {
            *token = Token::Plain;
        }
        for (token, text) in pieces {
            _ = match class_of(token) {
                Some(class) => write!(out, "<tspan class='{class}'>{}</tspan>", Escaped(text)),
                None => write!(out, "{}", Escaped(text)),
            };
        }
    }
    out.extend(is_cut.then_some('…'));
    if is_cut && has_title {
        _ = write!(out, "<title>{}</title>", Escaped(&row.text));
    }
    *out += "</text>";
}

fn class_of(token: Token) -> Option<char> {
    match token {
        Token::Plain => None,
        Token::Mnemonic => Some('m'),
        Token::Value => Some('v'),
        Token::Symbol => Some('s'),
        Token::Type => Some('t'),
        Token::String => Some('q'),
    }
}

fn draw_edge(out: &mut String, edge: &Edge, Route { points, goes_back }: &Route) {
    let back = if *goes_back { " back" } else { "" };
    let path = if edge.is_on_path { " path" } else { "" };
    let (start, end) = (points[0], points[points.len() - 1]);
    _ = write!(
        out,
        "<g class='edge{back}{path}' data-from='{}' data-to='{}'><path d='M{} {}",
        edge.from, edge.to, start.0, start.1
    );
    for (index, pair) in points.windows(2).enumerate() {
        let [(x0, y0), (x1, y1)] = [pair[0], pair[1]];
        let y1 = if index + 2 == points.len() { y1 - ARROW } else { y1 };
        // An edge that goes back turns twice: below its source, and above its target.
        let turn = if index == 1 { 26 } else { -26 };
        let (bend0, bend1) =
            if *goes_back { (y0 + turn, y1 + turn) } else { (y0.midpoint(y1), y0.midpoint(y1)) };
        _ = if x0 == x1 {
            write!(out, "V{y1}")
        } else {
            write!(out, "C{x0} {bend0} {x1} {bend1} {x1} {y1}")
        };
    }
    _ = write!(out, "'/><path class='arrow' d='M{} {}l-4-{ARROW}h8z'/>", end.0, end.1);
    if !edge.label.is_empty() {
        let label = &edge.label[..edge.label.floor_char_boundary(24)];
        let (x, y) = if *goes_back { start } else { points[2] };
        let y = if *goes_back { y + 13 } else { y - 6 };
        _ = write!(out, "<text x='{}' y='{y}'>{}</text>", x + 8, Escaped(label));
    }
    *out += "</g>\n";
}
