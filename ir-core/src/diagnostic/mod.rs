//! Errors and warnings as data. Only a command line prints them.

mod render;
mod report;
mod source;

use std::sync::Arc;

pub use report::{Findings, Report, Site};
pub use source::{Source, Span};

crate::keyword::keyword_enum! {
    /// How bad a finding is.
    Severity {
        /// The input is wrong.
        Error = "error",
        /// The input is suspect, or not fully checked.
        Warning = "warning",
    }
}

/// A piece of the source, and what there is to say about it.
#[derive(Clone, Debug)]
pub struct Label {
    /// Where.
    pub span: Span,
    /// What; it may be empty.
    pub text: String,
    /// The same place in the function, for a finding about one.
    pub site: Option<Site>,
}

/// A place in the source that a front end has compiled, from the `loc` of an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePosition {
    /// The file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

/// One finding of the reader, a verifier or a pass.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// How bad it is.
    pub severity: Severity,
    /// A stable name for this kind of finding, such as `double-consume`.
    pub kind: &'static str,
    /// What is wrong, in one line.
    pub message: String,
    /// The function that it is in, without the `@`.
    pub function: Option<String>,
    /// The value that it is about, as the text calls it.
    pub value: Option<String>,
    /// The text that the labels point into.
    pub source: Option<Arc<Source>>,
    /// The place of the fault, and then the places that explain it.
    pub labels: Vec<Label>,
    /// The blocks on the way to the fault, in order, if it takes a certain way.
    pub path: Vec<crate::BlockId>,
    /// Where the front end says that the fault comes from. One of the notes says so too.
    pub origin: Option<Box<SourcePosition>>,
    /// Explanations that have no place.
    pub notes: Vec<String>,
    /// What would mend it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error that has no place yet.
    pub fn error(kind: &'static str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            kind,
            message: message.into(),
            function: None,
            value: None,
            source: None,
            labels: Vec::new(),
            path: Vec::new(),
            origin: None,
            notes: Vec::new(),
            help: None,
        }
    }

    /// The same, pointing at `span` of `source`.
    #[must_use]
    pub fn at(mut self, source: &Arc<Source>, span: Span) -> Self {
        self.source = Some(source.clone());
        self.labels.insert(0, Label { span, text: String::new(), site: None });
        self
    }

    /// The same, saying what would mend it.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Whether it is an error rather than a warning.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The line and column of the fault, from 1.
    pub fn line_and_column(&self) -> Option<(usize, usize)> {
        Some(self.source.as_ref()?.line_and_column(self.labels.first()?.span.start))
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostic {}
