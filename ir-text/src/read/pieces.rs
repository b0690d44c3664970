//! Reads the pieces of a module in parallel, and works out what their text leaves unsaid.
//!
//! That needs the declarations. Compilers print them apart from the functions, so they are read
//! first, and each function is then resolved while it is still in the processor's cache. If a
//! function turns out to bear on the types, reading starts over and takes all text first.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ir_core::types::TypeEnv;
use ir_core::{Diagnostic, Item, Module, Release, Source, Type, WitnessEntry};
use rayon::prelude::*;

use super::item::{Piece, PieceList, Reader};
use super::signs::DialectSigns;
use super::split::{self, Chunk};
use super::{MAX_SOURCE_BYTES, ReadOptions, evidence, too_large};
use crate::library::bridged_array_buffer;
use crate::swift::{build_decls, check_cycles};

const CHUNKS_PER_TASK: usize = 16;

/// The entities of a text, and a module that has only their declarations.
pub(super) struct Pieces {
    pub module: Module,
    /// Those of each chunk.
    pub pieces: Vec<PieceList>,
    /// Why the text or an interface could not be read.
    pub unreadable: Option<Diagnostic>,
}

/// When functions with a body are read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bodies {
    AfterDeclarations,
    WithDeclarations,
}

/// One reader for each thread, so that its caches stay warm.
struct Readers<'a>(Vec<Mutex<Reader<'a>>>);

impl<'a> Readers<'a> {
    fn lock(&self, thread: usize) -> MutexGuard<'_, Reader<'a>> {
        self.0[thread].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn own(&self) -> MutexGuard<'_, Reader<'a>> {
        self.lock(rayon::current_thread_index().unwrap_or(0))
    }

    fn signs(&self) -> DialectSigns {
        let each = (0..self.0.len()).map(|thread| self.lock(thread).all_signs());
        each.fold(DialectSigns::default(), DialectSigns::merge)
    }
}

impl Pieces {
    pub fn of(source: &Arc<Source>, options: &ReadOptions) -> Self {
        if source.text().len() > MAX_SOURCE_BYTES {
            return Self { unreadable: Some(too_large(source.name())), ..Self::none(source) };
        }
        let chunks = split::chunks(source.text());
        let attempt = |bodies| Self::read(source, &chunks, options, bodies);
        attempt(Bodies::AfterDeclarations)
            .or_else(|| attempt(Bodies::WithDeclarations))
            .expect("nothing comes as a surprise once all is read")
    }

    fn none(source: &Arc<Source>) -> Self {
        let mut module = Module::default();
        module.source = Some(source.clone());
        Self { module, pieces: Vec::new(), unreadable: None }
    }

    /// Gives up if a function that comes after the declarations changes what they mean.
    fn read(
        source: &Arc<Source>,
        chunks: &[Chunk],
        options: &ReadOptions,
        bodies: Bodies,
    ) -> Option<Self> {
        let (mut this, text) = (Self::none(source), source.text());
        let cx = this.module.cx.clone();
        cx.reserve_for_text(text.len());
        let threads = 0..rayon::current_num_threads();
        let readers =
            Readers(threads.map(|_| Mutex::new(Reader::new(&cx, text, options))).collect());
        let waits = |chunk: &Chunk| bodies == Bodies::AfterDeclarations && chunk.opens_body;
        let read_early = |chunk| {
            if waits(chunk) { PieceList::new() } else { readers.own().chunk(chunk.span.clone()) }
        };
        this.pieces = chunks.par_iter().with_max_len(CHUNKS_PER_TASK).map(read_early).collect();

        let early_signs = readers.signs();
        let platform = |signs: DialectSigns| {
            (signs.dialect().release == Release::Swift5, bridged_array_buffer(&cx))
        };
        this.module.dialect = early_signs.dialect();
        this.declare(options);
        let assumed = platform(early_signs);

        let work = this.pieces.par_iter_mut().zip(chunks).with_max_len(CHUNKS_PER_TASK);
        work.try_for_each(|(pieces, chunk)| {
            if waits(chunk) {
                let mut reader = readers.own();
                *pieces = reader.chunk(chunk.span.clone());
                if pieces.iter().any(declares)
                    || platform(early_signs.merge(reader.all_signs())) != assumed
                {
                    return None;
                }
            }
            pieces.iter_mut().for_each(|piece| resolve(&this.module, piece));
            Some(())
        })?;
        this.module.dialect = readers.signs().dialect();
        Some(this)
    }

    fn declare(&mut self, options: &ReadOptions) {
        let (mut own, mut witnesses) = (Vec::new(), Vec::new());
        for piece in self.pieces.iter_mut().flatten() {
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
            Err(diagnostic) => self.unreadable = Some(*diagnostic),
        }
        if let Err(error) = check_cycles(&mut self.module) {
            self.pieces[0].insert(0, Piece::Error(error, None));
        }
    }
}

fn declares(piece: &Piece) -> bool {
    matches!(piece, Piece::Swift(..) | Piece::Item(Item::WitnessTable(_)))
}

fn resolve(module: &Module, piece: &mut Piece) {
    match piece {
        Piece::Function(header, body) => {
            header.resolve(module.types());
            if let Some(body) = body {
                body.function.resolve(module, header.ty.ty.ty(), header.env);
                body.observations = evidence::observe(module, &body.function);
            }
        }
        Piece::Global(global, _) => {
            global.ty.ty = global.ty.ty.with(module.types().canonical(global.ty.ty.ty()));
            if let Some(initializer) = &mut global.initializer {
                initializer.resolve(module, Type::UNKNOWN, TypeEnv::default());
            }
        }
        _ => {}
    }
}
