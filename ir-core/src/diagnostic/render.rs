//! A diagnostic for people, and for programs.

use std::borrow::Cow;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::json;

use super::{Diagnostic, Severity, Source};

/// Labels that are further apart get a snippet each, so that the lines between cost nothing.
const MAX_GAP: usize = 8192;
/// How many bytes are shown of a message, and of a line on each side of a label.
const MAX_SHOWN: usize = 2048;

/// `text`, without its middle if it is too long to read.
fn clipped(text: &str) -> Cow<'_, str> {
    if text.len() <= MAX_SHOWN {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(MAX_SHOWN / 2)];
    let tail = &text[text.floor_char_boundary(text.len() - MAX_SHOWN / 2)..];
    format!("{head}…{tail}").into()
}

/// The part of the line at `offset` that is near enough to show.
fn surroundings(source: &Source, offset: usize) -> super::Span {
    let (line, text) = (source.line_span(offset), source.text());
    line.start.max(text.floor_char_boundary(offset.saturating_sub(MAX_SHOWN)))
        ..line.end.min(text.floor_char_boundary(offset + MAX_SHOWN))
}

impl Diagnostic {
    /// The diagnostic with its source lines and carets, without a last newline.
    pub fn render(&self, color: bool) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(clipped(&self.message)).id(self.kind);
        let mut group = Group::with_title(title);
        if let Some(source) = &self.source {
            let mut labels: Vec<_> = self.labels.iter().enumerate().collect();
            labels.sort_by_key(|(_, label)| label.span.start);
            let mut runs: Vec<_> =
                labels.chunk_by(|a, b| b.1.span.start - a.1.span.start < MAX_GAP).collect();
            // The first snippet gives the position in the heading.
            runs.sort_by_key(|run| run.iter().all(|&(index, _)| index > 0));
            for run in runs {
                let (first, last) = (run[0].1.span.start, run[run.len() - 1].1.span.start);
                let (start, end) =
                    (surroundings(source, first).start, surroundings(source, last).end);
                let annotations = run.iter().map(|&(index, label)| {
                    let kind =
                        if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                    kind.span(label.span.start - start..label.span.end.min(end) - start)
                        .label(Some(clipped(&label.text)).filter(|text| !text.is_empty()))
                });
                let (line, column) = source.line_and_column(start);
                let snippet = Snippet::source(&source.text()[start..end]).line_start(line);
                if column == 1 {
                    group = group.element(snippet.path(source.name()).annotations(annotations));
                } else {
                    // The snippet lacks the start of its line, and would give a wrong column.
                    let place = run
                        .iter()
                        .min_by_key(|(index, _)| index)
                        .map_or(first, |it| it.1.span.start);
                    let (line, column) = source.line_and_column(place);
                    let origin = Origin::path(source.name()).line(line).char_column(column);
                    group = group.element(origin).element(snippet.annotations(annotations));
                }
            }
        }
        let notes = self.notes.iter().map(|note| Level::NOTE.message(clipped(note)));
        let help = self.help.iter().map(|help| Level::HELP.message(clipped(help)));
        let group = group.elements(notes.chain(help));
        if color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    /// The diagnostic as one JSON object. Its `notes` hold the other labels, the notes and the help.
    pub fn to_json(&self) -> serde_json::Value {
        let place = |label: &super::Label| {
            self.source.as_ref().map(|source| source.line_and_column(label.span.start))
        };
        let labels = self.labels.iter().skip(1).map(|label| {
            let (line, column) = place(label).unzip();
            json!({ "message": label.text, "line": line, "column": column })
        });
        let notes = self.notes.iter().map(|note| json!({ "message": note }));
        let help = self.help.iter().map(|help| json!({ "message": format!("help: {help}") }));
        let (line, column) = self.line_and_column().unzip();
        json!({
            "severity": self.severity.keyword(),
            "kind": self.kind,
            "function": self.function,
            "value": self.value,
            "message": self.message,
            "file": self.source.as_ref().map(|source| source.name()),
            "line": line,
            "column": column,
            "notes": labels.chain(notes).chain(help).collect::<Vec<_>>(),
        })
    }
}
