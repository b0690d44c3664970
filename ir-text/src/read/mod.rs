//! Reads a module: first its pieces, in parallel, and then how they fit together.

mod body;
mod evidence;
mod function;
mod immediates;
mod instruction;
mod item;
mod key_path;
mod lines;
mod locals;
mod number;
mod pattern;
mod pieces;
mod signs;
mod split;
mod statement;
mod tables;

use std::path::PathBuf;
use std::sync::Arc;

use ir_core::{
    Diagnostic, FunctionHeader, FunctionId, Global, Item, Module, Name, Severity, Source,
};

use self::evidence::Observations;
use self::item::{Body, Piece, PieceList};
use self::pieces::Pieces;
use crate::scanner::SyntaxError;

/// The size of the largest text that is read. Offsets into it take 32 bits.
pub const MAX_SOURCE_BYTES: usize = 2 << 30;

/// How many syntax errors are reported. A file with more is hardly SIL.
const MAX_ERRORS: usize = 1000;

/// How to read a module.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Where to look for the `.swiftinterface` files of imported modules.
    pub search_paths: Vec<PathBuf>,
    /// Whether a function with an unknown instruction is carried through as text.
    pub allow_unknown: bool,
}

/// A module, as far as it could be read.
pub struct Reading {
    /// The module, without the entities that have errors.
    pub module: Module,
    /// The errors and warnings, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
}

impl Reading {
    /// Whether anything could not be read.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The module if all of it could be read, and else what is wrong.
    pub fn into_result(self) -> Result<Module, Vec<Diagnostic>> {
        if self.has_errors() { Err(self.diagnostics) } else { Ok(self.module) }
    }
}

/// Reads a module. After an error, reading goes on at the next function or table.
pub fn read(source: Source, options: &ReadOptions) -> Reading {
    let _span = tracing::info_span!("read").entered();
    let source = Arc::new(source);
    let Pieces { module, pieces, unreadable } = Pieces::of(&source, options);
    let mut loader = Loader { module, source, diagnostics: Vec::from_iter(unreadable), errors: 0 };
    loader.load(pieces);
    let Loader { module, mut diagnostics, errors, .. } = loader;
    diagnostics.sort_by_key(|diagnostic| diagnostic.labels.first().map(|label| label.span.start));
    diagnostics.extend(module.types().overwork());
    if errors == MAX_ERRORS {
        let message = format!("reading has stopped after {MAX_ERRORS} errors");
        diagnostics.push(Diagnostic::error("limit", message));
    }
    Reading { module, diagnostics }
}

/// The error for a file of more than [`MAX_SOURCE_BYTES`].
pub fn too_large(name: &str) -> Diagnostic {
    Diagnostic::error(
        "limit",
        format!("{name} is larger than the limit of {} GiB", MAX_SOURCE_BYTES >> 30),
    )
}

/// Puts the pieces together.
struct Loader {
    module: Module,
    source: Arc<Source>,
    diagnostics: Vec<Diagnostic>,
    errors: usize,
}

impl Loader {
    fn load(&mut self, pieces: Vec<PieceList>) {
        self.module.reserve_functions(pieces.len());
        let (mut has_stage, mut observed) = (false, Vec::new());
        for piece in pieces.into_iter().flatten() {
            match piece {
                _ if self.errors == MAX_ERRORS => break,
                Piece::Stage(_, offset) if has_stage => {
                    self.report(SyntaxError::new(offset, "the stage is given twice"), None)
                }
                Piece::Stage(stage, _) => {
                    has_stage = true;
                    self.module.set_stage(stage);
                }
                Piece::Swift(text, _) => self.module.add_item(Item::Swift(text)),
                Piece::Function(header, body) => observed.extend(self.add_function(header, body)),
                Piece::Global(global, offset) => self.add_global(*global, offset),
                Piece::Item(item) => self.module.add_item(item),
                Piece::Error(error, function) => self.report(error, function),
                Piece::Unchecked(error, function) => {
                    self.report(error, Some(function));
                    self.mark_unchecked();
                }
            }
        }
        self.diagnostics.extend(evidence::weigh(&mut self.module, &observed));
        self.module.resolve_opaque_yields();
    }

    /// Adds a function, and gives back what its body shows, if anything.
    fn add_function(
        &mut self,
        header: FunctionHeader,
        body: Option<Body>,
    ) -> Option<(FunctionId, Box<Observations>)> {
        let (name, offset) = (header.name, header.offset.unwrap_or(0) as usize);
        match (self.module.add_function(header), body) {
            (Ok(id), Some(Body { function, observations })) => {
                self.module.set_body(id, function);
                return Some((id, observations?));
            }
            (Ok(_), None) => {}
            (Err(first), _) => {
                let line = self
                    .source
                    .line_and_column(self.module.header(first).offset.unwrap_or(0) as usize)
                    .0;
                let message =
                    format!("`@{}` is declared already, on line {line}", &self.module.cx[name]);
                self.report(SyntaxError::new(offset, message), Some(name));
            }
        }
        None
    }

    fn add_global(&mut self, global: Global, offset: usize) {
        let name = global.name;
        if self.module.add_global(global).is_err() {
            self.report(
                SyntaxError::new(
                    offset,
                    format!("`@{}` is declared already", &self.module.cx[name]),
                ),
                None,
            );
        }
    }

    fn report(&mut self, error: SyntaxError, function: Option<Name>) {
        let is_escape = self.source.text().as_bytes().get(error.offset) == Some(&0x1B);
        let colors = "this is a terminal's color code; save the text without colors";
        self.errors += 1;
        self.diagnostics.push(Diagnostic {
            function: function.map(|name| self.module.cx[name].to_owned()),
            help: if is_escape { Some(colors.to_owned()) } else { error.help.clone() },
            ..Diagnostic::error("syntax", error.message.clone())
                .at(&self.source, self.source.token_span(error.offset))
        });
    }

    fn mark_unchecked(&mut self) {
        self.errors -= 1;
        if let Some(last) = self.diagnostics.last_mut() {
            (last.severity, last.kind) = (Severity::Warning, "unchecked-function");
            last.notes
                .push("the function is carried through as text, and is not checked".to_owned());
        }
    }
}
