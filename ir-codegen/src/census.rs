//! Which types exist at run time, and what the program does with each.
//!
//! There is no metadata: a type is a small number, and code that depends on one switches over the
//! types that can turn up there. The lists only grow while the program is translated, and a
//! routine is translated again when an answer that it used has grown.

use hashbrown::{HashMap, HashSet};
use ir_concrete::{Concrete, FIRST_VALID};
use ir_core::types::TypeKind;
use ir_core::{DeclId, Type};

use crate::error::{Obstacle, Result, unsupported};

/// Types of up to so many nodes are always admitted.
const SMALL_TYPE: usize = 4;
const LARGEST_TYPE: usize = 200;
const DEEPEST_TYPE: usize = 40;
/// How many larger types one generic declaration may make.
const LARGE_TYPES_PER_DECLARATION: usize = 96;

/// What the program does with a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// Its number may be in a metatype.
    Named,
    /// It is put in an existential that has a buffer or a box.
    Erased,
    /// It is a class that has instances.
    Allocated,
    /// It is the contents of a box or of the context of a closure.
    Boxed,
    /// References of this type are made weak or unowned.
    WeaklyHeld,
    /// References of this type are made unmanaged.
    UnsafelyHeld,
    /// It is a class whose instances may have tail elements.
    Tailed,
    /// It is a class whose instances may be on the stack.
    Stacked,
}

/// The types with a fact that are subtypes of a bound, or if they are held its supertypes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Question(pub Fact, pub Option<Type>);

#[derive(Default)]
struct Answer {
    types: Vec<Type>,
    /// How many of the types with the fact have been looked at.
    seen: usize,
}

#[derive(Default)]
pub struct Census {
    numbers: HashMap<Type, u64>,
    known: HashSet<(Fact, Type)>,
    lists: HashMap<Fact, Vec<Type>>,
    answers: HashMap<Question, Answer>,
    admitted: HashSet<Type>,
    large: HashMap<Option<DeclId>, usize>,
}

impl Census {
    /// The number of `ty`. The next one stands for a box that holds a `ty`.
    pub fn number(&mut self, ty: Type) -> Result<u64> {
        let next = FIRST_VALID + 2 * self.numbers.len() as u64;
        match *self.numbers.entry(ty).or_insert(next) {
            number if number < u16::MAX.into() => Ok(number),
            _ => unsupported("the program has too many types"),
        }
    }

    pub fn note(&mut self, fact: Fact, ty: Type) {
        if self.known.insert((fact, ty)) {
            self.lists.entry(fact).or_default().push(ty);
        }
    }

    pub fn answer(&mut self, concrete: &mut Concrete<'_>, question: Question) -> &[Type] {
        let Question(fact, bound) = question;
        let list = self.lists.get(&fact).map_or(&[][..], Vec::as_slice);
        let answer = self.answers.entry(question).or_default();
        answer.types.extend(list[answer.seen..].iter().filter(|&&ty| match (fact, bound) {
            (_, None) => true,
            (Fact::WeaklyHeld | Fact::UnsafelyHeld, Some(class)) => {
                ty == Type::NATIVE_OBJECT || concrete.is_subtype(class, ty)
            }
            (_, Some(bound)) => concrete.is_subtype(ty, bound),
        }));
        answer.seen = list.len();
        &answer.types
    }

    /// Keeps specialization finite where a generic function wraps its own argument again and again.
    pub fn admit(&mut self, concrete: &Concrete<'_>, ty: Type) -> Result {
        if self.admitted.contains(&ty) {
            return Ok(());
        }
        let (mut nodes, mut depth, mut pending) = (0, 0, vec![(ty, 0)]);
        while let Some((ty, level)) = pending.pop().filter(|_| nodes <= LARGEST_TYPE) {
            (nodes, depth) = (nodes + 1, depth.max(level));
            if !matches!(concrete.types.kind(ty), TypeKind::Existential(_)) {
                concrete.types.kind(ty).for_each_child(|child| pending.push((child, level + 1)));
            }
        }
        if nodes > SMALL_TYPE {
            let count = self.large.entry(concrete.types.decl(ty).map(|decl| decl.0)).or_default();
            if nodes > LARGEST_TYPE || depth > DEEPEST_TYPE || *count == LARGE_TYPES_PER_DECLARATION
            {
                return Err(Obstacle::TooManyTypes);
            }
            *count += 1;
        }
        self.admitted.insert(ty);
        Ok(())
    }
}
