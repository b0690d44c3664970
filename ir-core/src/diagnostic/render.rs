//! A diagnostic for people, and for programs.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::json;

use super::{Diagnostic, Severity};

/// Labels that are further apart get a snippet each, so that the lines between cost nothing.
const MAX_GAP: usize = 8192;

impl Diagnostic {
    /// The diagnostic with its source lines and carets, without a last newline.
    pub fn render(&self, color: bool) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message).id(self.kind));
        if let Some(source) = &self.source {
            let mut labels: Vec<_> = self.labels.iter().enumerate().collect();
            labels.sort_by_key(|(_, label)| label.span.start);
            let mut runs: Vec<_> =
                labels.chunk_by(|a, b| b.1.span.start - a.1.span.start < MAX_GAP).collect();
            // The first snippet gives the position in the heading.
            runs.sort_by_key(|run| run.iter().all(|&(index, _)| index > 0));
            for run in runs {
                let start = source.line_span(run[0].1.span.start).start;
                let end = run
                    .iter()
                    .map(|(_, label)| source.line_span(label.span.end).end)
                    .max()
                    .unwrap_or(start);
                let annotations = run.iter().map(|&(index, label)| {
                    let kind =
                        if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                    kind.span(label.span.start - start..label.span.end - start)
                        .label(Some(&label.text).filter(|text| !text.is_empty()))
                });
                let snippet = Snippet::source(&source.text()[start..end])
                    .line_start(source.line_and_column(start).0);
                group = group.element(snippet.path(source.name()).annotations(annotations));
            }
        }
        let notes = self.notes.iter().map(|note| Level::NOTE.message(note));
        let group =
            group.elements(notes.chain(self.help.iter().map(|help| Level::HELP.message(help))));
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
