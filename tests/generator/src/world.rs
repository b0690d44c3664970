//! The types, globals and functions that the bodies of one program can use.

use std::cell::Cell;
use std::ops::Index;

use ir_core::build::Dispatched;
use ir_core::types::Convention;
use ir_core::{FunctionId, GlobalId, Member, SilType, Type};

/// A type of the program. It holds only types that compare less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ty(pub usize);

/// `Builtin.Int64`.
pub const INT: Ty = Ty(0);

pub struct Shape {
    pub ty: Type,
    pub form: Form,
    pub trivial: bool,
    pub loadable: bool,
    /// About how many steps it takes to make a value of it.
    pub weight: u32,
}

pub enum Form {
    Int,
    Struct(Vec<Field>),
    Tuple(Vec<Ty>),
    Enum(Vec<Case>),
    Class(Box<Class>),
    /// A function from an integer to an integer, with the bodies that may stand behind it.
    Closure(Vec<ClosureBody>),
    /// `any P`.
    Existential,
    /// The `T : P` of a generic function.
    Parameter,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub member: Member,
    pub ty: Ty,
    pub mutable: bool,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub member: Member,
    pub payload: Option<Ty>,
}

pub struct Class {
    /// The first is an integer that never changes, which the deinitializer adds to the sum.
    pub fields: Vec<Field>,
    /// It maps an integer to an integer.
    pub method: Dispatched,
    pub subclasses: Vec<Subclass>,
}

pub struct Subclass {
    pub ty: Type,
    pub fields: Vec<Field>,
}

/// A function of an integer and of what its closures capture.
#[derive(Clone)]
pub struct ClosureBody {
    pub function: FunctionId,
    pub captures: Vec<Capture>,
}

#[derive(Clone, Copy)]
pub enum Capture {
    Value(Ty),
    /// A box.
    Cell(Ty),
    /// The address of a variable, which only a closure on the stack may hold.
    Variable(Ty),
}

/// A global of a loadable type.
#[derive(Clone, Copy)]
pub enum Global {
    /// An integer that `main` initializes.
    Eager(GlobalId),
    /// One that is reached through a function that initializes it once.
    Lazy { addressor: FunctionId, ty: Ty },
}

/// How a function is called.
#[derive(Clone, Default)]
pub struct Interface {
    /// A generic function has `T` first, borrowed by address.
    pub params: Vec<(Convention, Ty)>,
    /// Whether a closure that does not escape follows the parameters.
    pub takes_callback: bool,
    /// Whether its first parameter bounds how deep it calls itself.
    pub recurses: bool,
    pub result: Option<(Convention, Ty)>,
    pub yields: Option<(Convention, Ty)>,
    pub throws: bool,
}

pub struct Callable {
    pub id: FunctionId,
    pub interface: Interface,
    /// At most about how many statements one call runs.
    pub cost: u32,
    pub is_called: Cell<bool>,
}

/// The functions that all programs of a module share.
#[derive(Clone, Copy)]
pub struct Support {
    pub putchar: FunctionId,
    /// Prints a hash of an integer.
    pub print: FunctionId,
}

/// The class whose deinitializer prints its one field.
#[derive(Clone, Copy)]
pub struct Loud {
    pub ty: Type,
    pub field: Member,
    pub optional: Type,
}

pub struct World {
    /// What sets its names apart from those of the module's other programs.
    pub suffix: String,
    pub size: u32,
    pub traps: bool,
    pub observes_lifetimes: bool,
    pub support: Support,
    /// The last two are `T` and `Optional<T>`.
    pub shapes: Vec<Shape>,
    /// The type of a box for each type.
    pub cells: Vec<Type>,
    /// The one requirement of `P`, which maps an integer to an integer.
    pub requirement: Dispatched,
    pub conformers: Vec<Ty>,
    /// The class that functions throw.
    pub error: Ty,
    pub loud: Loud,
    /// `none` and `some`.
    pub optional_cases: [Member; 2],
    /// The type of the closures that do not escape, and bodies for them.
    pub callback: Type,
    pub callback_bodies: Vec<ClosureBody>,
    /// The sum that deinitializers add to.
    pub tally: GlobalId,
    pub globals: Vec<Global>,
    pub functions: Vec<Callable>,
}

impl Index<Ty> for World {
    type Output = Shape;

    fn index(&self, ty: Ty) -> &Shape {
        &self.shapes[ty.0]
    }
}

impl World {
    /// `T`.
    pub fn parameter(&self) -> Ty {
        Ty(self.shapes.len() - 2)
    }

    /// The types that make sense in a function.
    pub fn types(&self, is_generic: bool) -> impl Iterator<Item = Ty> + use<> {
        (0..if is_generic { self.shapes.len() } else { self.parameter().0 }).map(Ty)
    }

    pub fn object(&self, ty: Ty) -> SilType {
        SilType::object(self[ty].ty)
    }

    /// The fields of a struct or the elements of a tuple.
    pub fn parts(&self, ty: Ty) -> Vec<Ty> {
        match &self[ty].form {
            Form::Struct(fields) => fields.iter().map(|field| field.ty).collect(),
            Form::Tuple(elements) => elements.clone(),
            _ => Vec::new(),
        }
    }

    /// Every chain of [`Self::parts`] from `ty`, the empty one included, with where it ends.
    pub fn paths(&self, ty: Ty) -> Vec<(Vec<usize>, Ty)> {
        let mut paths = vec![(Vec::new(), ty)];
        let mut next = 0;
        while let Some((path, ty)) = paths.get(next).cloned() {
            let parts = self.parts(ty).into_iter().enumerate();
            paths.extend(parts.map(|(index, part)| ([&path[..], &[index]].concat(), part)));
            next += 1;
        }
        paths
    }
}

impl Shape {
    /// How a parameter of this type is lent without an address.
    pub fn lent(&self) -> Convention {
        if self.trivial { Convention::Unowned } else { Convention::Guaranteed }
    }

    /// How a parameter or result of this type is handed over without an address.
    pub fn given(&self) -> Convention {
        if self.trivial { Convention::Unowned } else { Convention::Owned }
    }
}
