//! Reads a module in three steps: its pieces in parallel, then its declarations, and then, in
//! parallel again, the types and ownership that the text of each function leaves unsaid.

mod body;
mod evidence;
mod function;
mod immediates;
mod instruction;
mod item;
mod key_path;
mod lines;
mod locals;
mod signs;
mod split;
mod statement;
mod tables;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use ir_core::{
    Changes, Diagnostic, Function, FunctionHeader, FunctionId, Global, Item, Module, Name,
    Severity, Source, Type, WitnessEntry, types::TypeEnv,
};
use rayon::prelude::*;

use self::item::{Piece, Reader};
use self::signs::DialectSigns;
use crate::scanner::SyntaxError;
use crate::swift::{Declarations, build_decls, check_cycles};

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
    let mut loader = Loader {
        module: Module::default(),
        source: source.clone(),
        diagnostics: Vec::new(),
        errors: 0,
    };
    loader.module.source = Some(source.clone());
    if source.text().len() > MAX_SOURCE_BYTES {
        loader.diagnostics.push(too_large(source.name()));
    } else {
        let pieces = parse_pieces(&mut loader.module, source.text(), options);
        loader.load(pieces, options);
    }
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

fn parse_pieces(module: &mut Module, text: &str, options: &ReadOptions) -> Vec<Vec<Piece>> {
    module.cx.reserve_for_text(text.len());
    // One reader for each thread, so that its caches stay warm.
    let readers: Vec<_> = (0..rayon::current_num_threads())
        .map(|_| Mutex::new(Reader::new(&module.cx, text, options)))
        .collect();
    let parse = |chunk| {
        let reader = &readers[rayon::current_thread_index().unwrap_or(0)];
        reader.lock().unwrap_or_else(PoisonError::into_inner).chunk(chunk)
    };
    let pieces = split::chunks(text).into_par_iter().with_max_len(16).map(parse).collect();
    let signs = readers
        .into_iter()
        .map(|reader| reader.into_inner().unwrap_or_else(PoisonError::into_inner).into_signs());
    module.dialect = signs.fold(DialectSigns::default(), DialectSigns::merge).dialect();
    pieces
}

/// Puts the pieces together.
struct Loader {
    module: Module,
    source: Arc<Source>,
    diagnostics: Vec<Diagnostic>,
    errors: usize,
}

impl Loader {
    fn load(&mut self, pieces: Vec<Vec<Piece>>, options: &ReadOptions) {
        let mut pieces: Vec<Piece> = pieces.into_iter().flatten().collect();
        self.module.reserve_functions(pieces.len());
        self.declare(&mut pieces, options);
        let types = self.module.types();
        pieces.par_iter_mut().with_max_len(64).for_each(|piece| match piece {
            Piece::Function(header, _) => header.resolve(types),
            Piece::Global(global, _) => {
                global.ty.ty = global.ty.ty.with(types.canonical(global.ty.ty.ty()));
                global
                    .initializer
                    .iter_mut()
                    .for_each(|body| body.resolve(&self.module, Type::UNKNOWN, TypeEnv::default()));
            }
            _ => {}
        });
        let mut has_stage = false;
        for piece in pieces {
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
                Piece::Function(header, body) => self.add_function(*header, body),
                Piece::Global(global, offset) => self.add_global(*global, offset),
                Piece::Item(item) => self.module.add_item(item),
                Piece::Error(error, function) => self.report(error, function),
                Piece::Unchecked(error, function) => {
                    self.report(error, Some(function));
                    self.mark_unchecked();
                }
            }
        }
        let ids: Vec<FunctionId> = self.module.functions().collect();
        let observations = self.module.update_bodies(&ids, |module, id, body| {
            let header = module.header(id);
            body.resolve(module, header.ty.ty.ty(), header.env);
            (Changes::empty(), evidence::observe(module, id, body))
        });
        self.diagnostics.extend(evidence::weigh(&mut self.module, &observations));
        self.module.resolve_opaque_yields();
    }

    fn declare(&mut self, pieces: &mut [Piece], options: &ReadOptions) {
        let (mut own, mut witnesses) = (Vec::<Declarations>::new(), Vec::new());
        for piece in pieces {
            match piece {
                Piece::Swift(_, declarations) => {
                    own.extend(declarations.take().map(|boxed| *boxed))
                }
                Piece::Item(Item::WitnessTable(table))
                    if let Some(conforming) = table.conforming =>
                {
                    witnesses.extend(table.entries.iter().flatten().filter_map(
                        |entry| match *entry {
                            WitnessEntry::AssociatedType(name, ty) => {
                                Some((conforming.ty.ty(), name, ty.ty.ty()))
                            }
                            _ => None,
                        },
                    ));
                }
                _ => {}
            }
        }
        match build_decls(&self.module.cx, own, &witnesses, &options.search_paths) {
            Ok(decls) => self.module.set_decls(decls),
            Err(diagnostic) => self.diagnostics.push(*diagnostic),
        }
        if let Err(error) = check_cycles(&mut self.module) {
            self.report(error, None);
        }
    }

    fn add_function(&mut self, header: FunctionHeader, body: Option<Box<Function>>) {
        let (name, offset) = (header.name, header.offset.unwrap_or(0) as usize);
        match (self.module.add_function(header), body) {
            (Ok(id), Some(body)) => self.module.set_body(id, body),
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
