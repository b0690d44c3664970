//! A whole program as it is at run time, where no type is generic.
//!
//! The interpreter and the back end both ask this crate what a type stands for, how it is laid
//! out, which function a method is, and what a library function without a body means.

pub mod builtins;
mod dispatch;
mod functions;
mod instructions;
mod layout;
pub mod library;
pub mod literals;
mod locals;
mod resolve;
mod shape;

use std::rc::Rc;

pub use dispatch::{Method, ValueDeinit};
pub use functions::Specialization;
use hashbrown::HashMap;
pub use instructions::{Transfer, casts_bits, has_dropped_deinit, keeps_bytes, leaves_no_trace};
use ir_core::{Module, Type, Types};
pub use locals::{LocalType, opened_by};
pub use shape::{
    Case, Cases, Class, EXISTENTIAL_BUFFER, FIRST_VALID, Field, Layout, POINTER_TAG_MASK, Packing,
    Shape, Tag,
};

/// What cannot be found out about a program.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// It needs a function that the module lacks.
    #[error("{0}")]
    MissingFunction(String),
    /// It uses something that ossa does not model.
    #[error("{0}")]
    Unsupported(String),
}

/// An answer about a program.
pub type Result<T> = std::result::Result<T, Error>;

/// A module, taken as a whole program, with the answers already given about it.
pub struct Concrete<'m> {
    /// The module.
    pub module: &'m Module,
    /// Its type system.
    pub types: Types<'m>,
    packing: Packing,
    tables: dispatch::Tables<'m>,
    layouts: HashMap<Type, Rc<Layout>>,
    classes: HashMap<Type, Rc<Class>>,
    resolved: HashMap<Type, Type>,
}

impl<'m> Concrete<'m> {
    /// Takes `module` as a whole program, whose values are laid out by `packing`.
    pub fn new(module: &'m Module, packing: Packing) -> Self {
        Self {
            module,
            types: module.types(),
            packing,
            tables: dispatch::Tables::of(module),
            layouts: HashMap::new(),
            classes: HashMap::new(),
            resolved: HashMap::new(),
        }
    }
}
