//! Translates everything that some roots reach into Cranelift's IR.

use std::collections::VecDeque;
use std::rc::Rc;

use cranelift_codegen::ir;
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use hashbrown::{HashMap, HashSet};
use ir_concrete::{Concrete, Packing};
use ir_core::{Diagnostic, FunctionId, GlobalId, Module, Severity, Type};

use crate::abi::Abi;
use crate::census::{Census, Question};
use crate::emit::Emitter;
use crate::error::{Error, Obstacle, Result};
use crate::options::Options;
use crate::repr::{Repr, observes_layouts};
use crate::routine::{Datum, Routine};
use crate::runtime::heap::HEADER;
use crate::translate;

/// More errors than these help nobody.
const MAX_ERRORS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RoutineId(pub usize);

/// What the generated code runs in.
pub enum Host {
    /// A process of its own, which is linked with C's library and whatever else it names.
    Process,
    /// The embedder's process.
    Jit {
        /// What the code tells the embedder's side that it is.
        key: u64,
        closures: Vec<String>,
        symbols: HashSet<String>,
    },
}

pub struct Definition {
    pub routine: Routine,
    pub abi: Rc<Abi>,
    pub body: Option<ir::Function>,
    pub notes: Notes,
}

/// What translating one routine has found, apart from its code.
#[derive(Default)]
pub struct Notes {
    /// The routines that it may call other than on the way to a trap.
    pub needs: Vec<RoutineId>,
    /// How many types were in the answer to each question.
    pub answers: HashMap<Question, usize>,
    /// How many globals there were, if it goes through them.
    pub globals: Option<usize>,
    pub diagnostics: Vec<Diagnostic>,
}

pub struct Program<'m> {
    pub concrete: Concrete<'m>,
    pub options: &'m Options,
    pub host: Host,
    pub target: TargetFrontendConfig,
    /// Whether some function value is called that may throw.
    pub values_throw: bool,
    pub census: Census,
    pub reprs: HashMap<Type, Rc<Repr>>,
    pub routines: Vec<Definition>,
    ids: HashMap<Routine, RoutineId>,
    pending: VecDeque<RoutineId>,
    /// Each datum, and how many bytes it has if it starts as zeros.
    pub data: Vec<(Datum, u32)>,
    data_ids: HashMap<Datum, usize>,
    /// The globals that are used, in the order in which they were met.
    pub globals: Vec<GlobalId>,
}

impl<'m> Program<'m> {
    pub fn new(
        module: &'m Module,
        options: &'m Options,
        host: Host,
        target: TargetFrontendConfig,
    ) -> Self {
        let is_tight = !module.bodies().any(|(_, view)| observes_layouts(view));
        let packing = Packing { object_header: HEADER, tags_references: true, is_tight };
        Self {
            concrete: Concrete::new(module, packing),
            options,
            host,
            target,
            values_throw: module.bodies().any(|(_, view)| translate::calls_throwing_value(view)),
            census: Census::default(),
            reprs: HashMap::new(),
            routines: Vec::new(),
            ids: HashMap::new(),
            pending: VecDeque::new(),
            data: Vec::new(),
            data_ids: HashMap::new(),
            globals: Vec::new(),
        }
    }

    /// The id of `routine`, which will be translated unless it has been.
    pub fn request(&mut self, routine: Routine) -> Result<RoutineId> {
        if let Some(&known) = self.ids.get(&routine) {
            return Ok(known);
        }
        let (abi, id) = (Rc::new(self.abi_of(&routine)?), RoutineId(self.routines.len()));
        if !matches!(routine, Routine::Import(..)) {
            self.pending.push_back(id);
        }
        self.ids.insert(routine.clone(), id);
        self.routines.push(Definition { routine, abi, body: None, notes: Notes::default() });
        Ok(id)
    }

    /// The position of `datum`, which has at least `size` bytes.
    pub fn datum(&mut self, datum: Datum, size: u32) -> usize {
        let index = *self.data_ids.entry(datum).or_insert_with_key(|datum| {
            if let Datum::Global(global) = *datum {
                self.globals.push(global);
            }
            self.data.push((datum.clone(), 0));
            self.data.len() - 1
        });
        self.data[index].1 = self.data[index].1.max(size);
        index
    }

    /// The routine that `wrap` makes of the function called `name`.
    pub fn root(
        &mut self,
        name: &str,
        wrap: impl FnOnce(&mut Self, FunctionId) -> Result<Routine>,
    ) -> std::result::Result<RoutineId, Error> {
        let function = self.concrete.entry(name).map_err(|error| {
            Error::Unsupported(vec![Diagnostic::error("missing-function", error.to_string())])
        })?;
        let name = name.strip_prefix('@').unwrap_or(name);
        let root = wrap(self, function).and_then(|routine| self.request(routine));
        root.map_err(|obstacle| Error::Unsupported(vec![refusal(name, &obstacle)]))
    }

    /// Translates what has been requested, and gives the warnings about what `roots` need.
    pub fn finish(&mut self, roots: &[RoutineId]) -> std::result::Result<Vec<Diagnostic>, Error> {
        let mut context = FunctionBuilderContext::new();
        while !self.pending.is_empty() {
            while let Some(id) = self.pending.pop_front() {
                self.translate(id, &mut context);
            }
            let all = (0..self.routines.len()).map(RoutineId);
            self.pending = all.filter(|&id| self.is_stale(id)).collect();
        }
        let mut seen: HashSet<RoutineId> = roots.iter().copied().collect();
        let mut queue: VecDeque<RoutineId> = roots.iter().copied().collect();
        let (mut diagnostics, mut messages) = (Vec::new(), HashSet::new());
        while let Some(id) = queue.pop_front() {
            let notes = &self.routines[id.0].notes;
            let is_new = |found: &&Diagnostic| messages.insert(found.message.clone());
            diagnostics.extend(notes.diagnostics.iter().filter(is_new).cloned());
            queue.extend(notes.needs.iter().filter(|&&id| seen.insert(id)));
        }
        if !diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(diagnostics);
        }
        diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
        diagnostics.truncate(MAX_ERRORS);
        Err(Error::Unsupported(diagnostics))
    }

    fn is_stale(&mut self, id: RoutineId) -> bool {
        let notes = &self.routines[id.0].notes;
        notes.globals.is_some_and(|count| count < self.globals.len())
            || notes.answers.iter().any(|(&question, &count)| {
                count < self.census.answer(&mut self.concrete, question).len()
            })
    }

    fn translate(&mut self, id: RoutineId, context: &mut FunctionBuilderContext) {
        let Definition { routine, abi, .. } = &self.routines[id.0];
        let (routine, signature) = (routine.clone(), abi.signature(self.target.default_call_conv));
        let name = ir::UserFuncName::user(0, id.0 as u32);
        let mut body = ir::Function::with_name_signature(name, signature);
        let mut emitter = Emitter::new(self, id, FunctionBuilder::new(&mut body, context));
        if let Err(obstacle) = emitter.define(&routine) {
            let error = refusal(&emitter.program.label(&routine), &obstacle);
            emitter.fail(&error.message);
            emitter.notes.diagnostics.push(error);
        }
        let notes = emitter.finish();
        (self.routines[id.0].body, self.routines[id.0].notes) = (Some(body), notes);
    }
}

/// The error for a function that cannot be compiled.
pub fn refusal(function: &str, obstacle: &Obstacle) -> Diagnostic {
    Diagnostic::error(
        obstacle.kind(),
        format!("cannot compile @{function}: {}", obstacle.message()),
    )
}
