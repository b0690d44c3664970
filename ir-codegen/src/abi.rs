//! How routines are called.
//!
//! Arguments and results are exploded into registers. A function that may throw first returns a
//! status word: zero, or else the error if that is a reference, or a cell that holds it.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Signature};
use cranelift_codegen::isa::CallConv;
use ir_core::Type;
use ir_core::types::{FunctionTraits, FunctionType, Parameter};

use crate::error::{Result, unsupported};
use crate::program::Program;
use crate::repr::Scalar;

/// More results than these go through memory.
const RESULT_REGISTERS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    /// That of generated code, which has tail calls.
    Own,
    /// Keeps every register, so that a rare call costs the code around it nothing.
    Rare,
    C,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Abi {
    pub convention: Convention,
    pub params: Vec<Scalar>,
    pub results: Vec<Scalar>,
    pub has_status: bool,
}

impl Abi {
    pub fn new(convention: Convention, params: &[Scalar], results: &[Scalar]) -> Self {
        Self { convention, params: params.to_vec(), results: results.to_vec(), has_status: false }
    }

    pub fn own(params: &[Scalar], results: &[Scalar]) -> Self {
        Self::new(Convention::Own, params, results)
    }

    pub fn c(params: &[Scalar], results: &[Scalar]) -> Self {
        Self::new(Convention::C, params, results)
    }

    /// The same parameters and results in C, where only a scalar can be returned.
    pub fn in_c(&self) -> Result<Self> {
        if self.has_status || self.results.len() > 1 {
            return unsupported("a C function can neither throw nor return an aggregate");
        }
        Ok(Self::c(&self.params, &self.results))
    }

    /// Whether the caller passes, last, an address with one word for each result.
    pub fn returns_in_memory(&self) -> bool {
        self.results.len() > RESULT_REGISTERS
    }

    pub fn can_jump_to(&self, callee: &Self) -> bool {
        [self.convention, callee.convention] == [Convention::Own; 2]
            && (self.has_status, &self.results) == (callee.has_status, &callee.results)
    }

    pub fn signature(&self, c: CallConv) -> Signature {
        let mut signature = Signature::new(match self.convention {
            Convention::Own => CallConv::Tail,
            Convention::Rare => CallConv::PreserveAll,
            Convention::C => c,
        });
        let in_memory = self.returns_in_memory();
        let params = self.params.iter().copied().chain(in_memory.then_some(I64));
        let results = self.results.iter().copied().filter(|_| !in_memory);
        signature.params.extend(params.map(AbiParam::new));
        signature
            .returns
            .extend(self.has_status.then_some(I64).into_iter().chain(results).map(AbiParam::new));
        signature
    }
}

impl<'m> Program<'m> {
    /// The function type `ty` with the generic arguments `args`, unless it is async.
    pub fn function_type(&mut self, ty: Type, args: &[Type]) -> Result<FunctionType> {
        let ty = self.concrete.function_type(ty, args)?;
        if ty.traits.contains(FunctionTraits::ASYNC) {
            return unsupported("async functions cannot be compiled");
        }
        Ok(ty)
    }

    /// The registers that pass `parts`.
    pub fn scalars<'p>(
        &mut self,
        parts: impl IntoIterator<Item = &'p Parameter>,
    ) -> Result<Vec<Scalar>> {
        let mut scalars = Vec::new();
        for part in parts {
            match part.convention.is_indirect() {
                true => scalars.push(I64),
                false => scalars.extend(self.repr(part.ty)?.scalars()),
            }
        }
        Ok(scalars)
    }

    /// How a known function of the type `ty` is called. A coroutine returns what it yields, and
    /// its frame.
    pub fn abi(&mut self, ty: &FunctionType) -> Result<Abi> {
        let results = match ty.coroutine {
            Some(_) => [self.scalars(&ty.yields)?, vec![I64]].concat(),
            None => self.scalars(ty.direct_results())?,
        };
        let params = self.scalars(ty.indirect_results().chain(&ty.params))?;
        Ok(Abi { convention: Convention::Own, params, results, has_status: ty.error.is_some() })
    }

    /// How the code of a function value is called, without its last `captured` registers: with a
    /// context first. Any function can be converted to one that throws, so all have a status or none.
    pub fn value_abi(&self, direct: &Abi, captured: usize) -> Abi {
        let params = &direct.params[..direct.params.len().saturating_sub(captured)];
        Abi {
            has_status: self.values_throw,
            ..Abi::own(&[&[I64], params].concat(), &direct.results)
        }
    }
}
