//! The functions and data of the generated program.

use std::rc::Rc;

use cranelift_codegen::ir::types::{I8, I32, I64};
use ir_concrete::library;
use ir_core::{FunctionId, GlobalId, InstId, Type};

use crate::abi::{Abi, Convention};
use crate::emit::Emitter;
use crate::emit::counting::Op;
use crate::error::Result;
use crate::program::{Program, RoutineId};
use crate::runtime::closures::Forwarder;
use crate::translate;

/// A function of the generated program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// A SIL function with its generic arguments, or what stands in for one without a body.
    Instance(FunctionId, Vec<Type>),
    /// The part of such a coroutine after its yield.
    Resume(FunctionId, Vec<Type>),
    /// The part of such a `deinit` before an instruction.
    Until(FunctionId, Vec<Type>, InstId),
    /// The witness of a number type, with the type of the requirement.
    NumberWitness(library::Function, Type, Type),
    /// The static initializer of a global.
    Initializer(GlobalId),
    /// The code of a function value.
    Forwarder(Rc<Forwarder>),
    /// A routine, for C to call.
    FromC(RoutineId),
    /// A C function that is defined elsewhere.
    Import(String, Abi),

    /// Copies, destroys or traces a value in registers.
    Count(Op, Type),
    /// The same for a value at an address.
    CountAt(Op, Type),
    /// Destroys an instance of exactly this class.
    DropObject(Type),
    /// Destroys a box with these contents.
    DropBox(Type),
    /// Destroys whatever a reference refers to.
    DropAny,
    /// Copies the value at one address to another as another type, and says whether it could.
    Cast(Type, Type),

    /// Fills the free list of one size.
    Refill,
    /// The same for a size that is known, so that the call takes no register.
    RefillSize(u64),
    /// Allocates a number of bytes.
    Allocate,
    /// Frees a number of bytes.
    Free,
    /// Gives back the memory under the free lists.
    FreeAll,
    /// Marks an object and what it keeps alive.
    Mark,
    /// Divides unsigned integers of 128 bits.
    DivideWide,

    /// Takes one piece of the message of a trap.
    Report,
    /// Reports the last piece, and stops.
    Fail,
    /// Writes a number to the output, or else to the message of a trap.
    WriteNumber { to_output: bool },
    /// Runs the static initializers, once.
    Startup,
    /// Calls a function with the words at an address, and leaves its result there.
    Run(FunctionId),
    /// The same, on a stack of its own.
    Launch(FunctionId),
    /// C's `main`.
    Main(FunctionId),
}

/// A piece of memory of the generated program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Datum {
    /// The free lists and the counters of the runtime.
    State,
    Text(Vec<u8>),
    Global(GlobalId),
    /// The object that the static initializer of a global makes.
    Object(GlobalId),
}

impl Program<'_> {
    pub fn abi_of(&mut self, routine: &Routine) -> Result<Abi> {
        use Routine::*;
        let mut type_of = |function: FunctionId, args| {
            self.function_type(self.concrete.module.header(function).ty.ty.ty(), args)
        };
        Ok(match routine {
            Instance(function, args) => {
                let ty = type_of(*function, args)?;
                self.abi(&ty)?
            }
            Resume(function, args) => {
                let ty = type_of(*function, args)?;
                Abi::own(&[I64, I8], &self.scalars(ty.direct_results())?)
            }
            NumberWitness(_, requirement, ty) => {
                let ty = self.function_type(*requirement, &[*ty])?;
                self.abi(&ty)?
            }
            Forwarder(forwarder) => forwarder.abi.clone(),
            FromC(target) => self.routines[target.0].abi.in_c()?,
            Import(_, abi) => abi.clone(),
            Count(_, ty) => Abi::own(&self.repr(*ty)?.scalars().collect::<Vec<_>>(), &[]),
            Until(..)
            | CountAt(..)
            | DropObject(_)
            | DropBox(_)
            | DropAny
            | Mark
            | WriteNumber { .. } => Abi::own(&[I64], &[]),
            Cast(..) => Abi::own(&[I64; 2], &[I8]),
            Refill => Abi::new(Convention::Rare, &[I64], &[]),
            RefillSize(_) => Abi::new(Convention::Rare, &[], &[]),
            Allocate => Abi::own(&[I64], &[I64]),
            Free | Report | Fail => Abi::own(&[I64; 2], &[]),
            DivideWide => Abi::own(&[I64; 4], &[I64; 4]),
            Initializer(_) | Startup => Abi::own(&[], &[]),
            Run(_) | Launch(_) | FreeAll => Abi::c(&[I64], &[I64]),
            Main(_) => Abi::c(&[I32, I64], &[I32]),
        })
    }

    /// What a profiler or debugger calls `routine`.
    pub fn label(&self, routine: &Routine) -> String {
        use Routine::*;
        let (module, types) = (self.concrete.module, self.concrete.types);
        let name = |function: &FunctionId| &module.cx[module.header(*function).name];
        match routine {
            Instance(function, _) | Until(function, ..) => name(function).to_owned(),
            Resume(function, _) => format!("{}.resume", name(function)),
            Initializer(global) => format!("{}.init", &module.cx[module.global(*global).name]),
            Import(name, _) => name.clone(),
            Forwarder(forwarder) => match forwarder.target() {
                Some(target) => format!("{}.closure", self.label(&self.routines[target.0].routine)),
                None => "ossa.closure".to_owned(),
            },
            Count(op, ty) | CountAt(op, ty) => format!("ossa.{op:?}.{}", types.display(*ty)),
            DropObject(ty) | DropBox(ty) => format!("ossa.Drop.{}", types.display(*ty)),
            other => {
                let text = format!("ossa.{other:?}");
                text.split(['(', ' ']).next().unwrap_or_default().to_owned()
            }
        }
    }
}

impl Emitter<'_, '_> {
    /// Writes the body of `routine`.
    pub fn define(&mut self, routine: &Routine) -> Result {
        use Routine::*;
        let module = self.program.concrete.module;
        match *routine {
            Instance(function, ref args) => match module.body(function) {
                Some(view) => translate::function(self, view, args, None),
                None => self.define_external(function, args),
            },
            Resume(function, ref args) => {
                module.body(function).map_or(Ok(()), |view| translate::resumption(self, view, args))
            }
            Until(function, ref args, end) => module
                .body(function)
                .map_or(Ok(()), |view| translate::function(self, view, args, Some(end))),
            NumberWitness(function, requirement, ty) => {
                let ty = self.program.function_type(requirement, &[ty])?;
                self.define_library(function, &ty)
            }
            Initializer(global) => translate::initializer(self, global),
            Forwarder(ref forwarder) => self.define_forwarder(forwarder),
            FromC(target) => self.define_from_c(target),
            Import(..) => Ok(()),
            Count(op, ty) => self.define_count(op, ty),
            CountAt(op, ty) => self.define_count_at(op, ty),
            DropObject(class) => self.define_drop_object(class),
            DropBox(contents) => self.define_drop_box(contents),
            DropAny => self.define_drop_any(),
            Cast(from, to) => self.define_cast(from, to),
            Refill => self.define_refill(),
            RefillSize(size) => {
                let size = self.word(size);
                self.tail_call_routine(Refill, &[size])
            }
            Allocate => self.define_allocate(),
            Free => self.define_free(),
            FreeAll => self.define_free_all(),
            Mark => self.define_mark(),
            DivideWide => self.define_divide_wide(),
            Report => self.define_report(),
            Fail => self.define_fail(),
            WriteNumber { to_output } => self.define_write_number(to_output),
            Startup => self.define_startup(),
            Run(function) => self.define_run(function),
            Launch(function) => self.define_launch(function),
            Main(function) => self.define_main(function),
        }
    }
}
