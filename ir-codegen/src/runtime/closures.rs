//! Function values: code, and a context that the code gets first.
//!
//! The context is a box that holds what was captured. If that is one reference, the reference
//! itself is the context, and nothing is allocated.

use std::rc::Rc;

use cranelift_codegen::ir::Value;
use ir_core::Type;
use ir_core::types::TypeKind;

use super::heap::HEADER;
use super::objects::Storage;
use crate::abi::Abi;
use crate::emit::calls::{Callee, Returned};
use crate::emit::counting::{Op, Then};
use crate::emit::{Emitter, Values};
use crate::error::{Obstacle, Result};
use crate::program::RoutineId;
use crate::routine::Routine;

/// The code of a function value: it adds the captures to its arguments, and calls on.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Forwarder {
    pub abi: Abi,
    pub target: Target,
    /// The tuple of the captures, followed by the function value if there is one.
    pub contents: Type,
    pub captures: Vec<Capture>,
    pub on_stack: bool,
    /// Whether a call consumes the closure.
    pub is_consumed: bool,
}

/// What a forwarder calls.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Routine(RoutineId),
    /// A function value in the context, and whether a call consumes it.
    Value(Rc<Abi>, bool),
}

/// How a capture is passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capture {
    /// Whether the callee gets its address in the context.
    pub is_lent: bool,
    /// Whether the callee consumes it, so that each call needs a copy.
    pub is_consumed: bool,
}

impl Forwarder {
    pub fn target(&self) -> Option<RoutineId> {
        if let Target::Routine(id) = self.target { Some(id) } else { None }
    }
}

impl Emitter<'_, '_> {
    /// The code of a function value that captures nothing.
    pub fn thin_function(&mut self, target: RoutineId) -> Result<Value> {
        let forwarder = Forwarder {
            abi: self.program.value_abi(&self.program.routines[target.0].abi, 0),
            target: Target::Routine(target),
            contents: Type::UNIT,
            captures: Vec::new(),
            on_stack: true,
            is_consumed: false,
        };
        self.code_address(Routine::Forwarder(Rc::new(forwarder)))
    }

    fn is_own_context(&mut self, forwarder: &Forwarder) -> Result<bool> {
        let contents = self.repr(forwarder.contents)?;
        let ([only], [capture]) = (&contents.parts[..], &forwarder.captures[..]) else {
            return Ok(false);
        };
        let (concrete, ty) = (&self.program.concrete, only.repr.layout.ty);
        let is_plain = concrete.is_class(ty) || matches!(concrete.types.kind(ty), TypeKind::Box(_));
        Ok(is_plain && !capture.is_lent)
    }

    /// The code and the context of a closure that takes over `values`, or on the stack borrows them.
    pub fn make_closure(&mut self, forwarder: Forwarder, values: &[Value]) -> Result<Values> {
        let contents = self.repr(forwarder.contents)?;
        self.expect(values, contents.scalars())?;
        let context = if self.is_own_context(&forwarder)? {
            values[0]
        } else if contents.layout.size == 0 && contents.is_trivial() {
            self.word(0u64)
        } else if forwarder.on_stack {
            let context = self.stack_slot(HEADER + contents.layout.size);
            self.write_header(context, 0, Storage::Static);
            self.store(&contents.slots, values, context, HEADER);
            context
        } else {
            self.boxed(&contents, values)?
        };
        Ok(Values::from_slice(&[
            self.code_address(Routine::Forwarder(Rc::new(forwarder)))?,
            context,
        ]))
    }

    pub fn define_forwarder(&mut self, forwarder: &Forwarder) -> Result {
        let (context, mut args) = (self.params[0], Values::from_slice(&self.params[1..]));
        let contents = self.repr(forwarder.contents)?;
        let stored = match self.is_own_context(forwarder)? {
            true => Values::from_slice(&[context]),
            false => self.load(&contents.slots, context, HEADER),
        };
        let mut uses_frame = false;
        let fields = contents.parts.iter().zip(contents.layout.fields());
        for (capture, (part, field)) in forwarder.captures.iter().zip(fields) {
            let values = &stored[part.slots.clone()];
            if capture.is_consumed {
                self.retain(&part.repr, values)?;
            }
            match (capture.is_lent, capture.is_consumed) {
                (false, _) => args.extend_from_slice(values),
                (true, false) => args.push(self.offset(context, HEADER + field.offset)),
                (true, true) => {
                    args.push(self.spill(&part.repr, values));
                    uses_frame = true;
                }
            }
        }
        let callee = match &forwarder.target {
            Target::Routine(id) => Callee::Routine(*id),
            Target::Value(abi, is_consumed) => {
                let part = contents.parts.last().ok_or(Obstacle::Misfit)?;
                let value = &stored[part.slots.clone()];
                if *is_consumed {
                    self.retain(&part.repr, value)?;
                }
                args.insert(0, value.get(1).copied().unwrap_or_else(|| self.word(0u64)));
                Callee::Pointer(value[0], abi.clone())
            }
        };
        let releases = forwarder.is_consumed && !forwarder.on_stack;
        if !releases && !uses_frame {
            return self.tail_call(&callee, &args);
        }
        let Returned { status, values } = self.call(&callee, &args)?;
        if releases {
            let done = self.only_if(context);
            self.count_reference(Op::Release, context, Type::NATIVE_OBJECT, Then::GoOn)?;
            self.merge(done, &[]);
        }
        self.leave(status, &values)
    }
}
