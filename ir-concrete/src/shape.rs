//! Where the parts of a value lie.
//!
//! Sizes are those of Swift on a 64-bit machine, except that class and metatype existentials are
//! one word, and that an enum with several payloads keeps its tag in their spare bits only if all
//! of them are references and the [`Packing`] asks for it.

use std::rc::Rc;

use ir_core::{CaseList, Context, FunctionId, Name, Type};

/// The bytes in which an existential holds its value. Its type comes next.
pub const EXISTENTIAL_BUFFER: u32 = 24;
/// No pointer, reference, function or type is below this, so enums may use the numbers that are.
pub const FIRST_VALID: u64 = 4096;
/// The bits that are zero in every reference.
pub const POINTER_TAG_MASK: u64 = 7;

/// The choices of layout that are left to whoever runs the program.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    /// The bytes of an object before its first field.
    pub object_header: u32,
    /// Whether an enum may keep its tag in the low bits of references.
    pub tags_references: bool,
    /// Whether the module's classes, and tuples that hold references, leave out padding.
    pub is_tight: bool,
}

/// How the values of one concrete type are stored.
pub struct Layout {
    /// The type.
    pub ty: Type,
    /// Its bytes, without padding at the end.
    pub size: u32,
    /// What its addresses are multiples of.
    pub align: u32,
    /// What it is made of.
    pub shape: Shape,
    /// Whether it may hold a counted reference.
    pub counted: bool,
    /// Whether it may hold a weak or unowned one.
    pub holds_weak: bool,
    /// The `deinit` of a noncopyable type.
    pub deinit: Option<FunctionId>,
    /// Whether it or one of its parts has such a `deinit`.
    pub runs_deinit: bool,
    /// The bit patterns that none of its values has.
    pub(crate) unused: Option<Tag>,
}

/// What a value is made of.
pub enum Shape {
    /// An integer of so many bits.
    Int(u32),
    /// A float of so many bits.
    Float(u32),
    /// One word that is not counted: a pointer, a weak reference, a type or a thin function.
    Handle,
    /// A strong reference.
    Reference,
    /// Code and a context.
    Closure,
    /// A buffer and a type.
    Existential,
    /// A struct or a tuple.
    Fields(Vec<Field>),
    /// An enum.
    Enum(Cases),
}

/// One part of a struct, tuple or class.
pub struct Field {
    /// Where it starts.
    pub offset: u32,
    /// Its type.
    pub layout: Rc<Layout>,
}

/// The cases of an enum. Every payload is at offset 0.
pub struct Cases {
    /// The cases, as declared.
    pub cases: Vec<Case>,
    /// Where the case is told, unless there is only one or the enum is in one reference.
    pub tag: Option<Tag>,
    /// The case that has no tag, because the others use patterns that its payload does not.
    pub untagged: Option<usize>,
    /// Whether the enum is one word: a reference plus the `code` of its case, or for a case
    /// without a payload the `code` alone.
    pub in_reference: bool,
}

/// One case of an enum.
pub struct Case {
    /// Its name.
    pub name: Name,
    /// What it holds.
    pub payload: Option<Rc<Layout>>,
    /// What the tag holds for it.
    pub code: u64,
}

/// A range of numbers in some bytes of one word.
#[derive(Clone, Copy)]
pub struct Tag {
    /// Where the bytes start.
    pub offset: u32,
    /// How many they are.
    pub size: u32,
    /// The lowest number.
    pub first: u64,
    /// How many numbers there are.
    pub count: u64,
}

/// The stored properties of a class, those that it inherits first.
pub struct Class {
    /// The class.
    pub ty: Type,
    /// The bytes of an instance, with its header and without tail elements.
    pub size: u32,
    /// The properties, by name.
    pub fields: Vec<(Name, Field)>,
}

impl Layout {
    pub(crate) fn new(ty: Type, size: u32, align: u32, shape: Shape) -> Self {
        let counted = matches!(shape, Shape::Reference | Shape::Closure | Shape::Existential);
        let pointer = |offset| Some(Tag { offset, size: 8, first: 0, count: FIRST_VALID });
        let unused = match shape {
            Shape::Handle | Shape::Reference | Shape::Closure => pointer(0),
            Shape::Existential => pointer(EXISTENTIAL_BUFFER),
            Shape::Int(bits @ 1..8) => {
                Some(Tag { offset: 0, size: 1, first: 1 << bits, count: 256 - (1 << bits) })
            }
            _ => None,
        };
        Self {
            ty,
            size,
            align,
            shape,
            counted,
            holds_weak: false,
            deinit: None,
            runs_deinit: false,
            unused,
        }
    }

    /// Takes on the alignment of `part`, and what destroying it needs.
    pub(crate) fn include(&mut self, part: &Self) {
        self.align = self.align.max(part.align);
        self.counted |= part.counted;
        self.holds_weak |= part.holds_weak;
        self.runs_deinit |= part.runs_deinit;
    }

    /// How many words it takes.
    #[inline]
    pub fn words(&self) -> usize {
        self.size.div_ceil(8) as usize
    }

    /// The distance between the elements of an array.
    pub fn stride(&self) -> u32 {
        self.size.next_multiple_of(self.align).max(1)
    }

    /// Whether it has no strong reference and no `deinit`.
    #[inline]
    pub fn is_trivial(&self) -> bool {
        !self.counted && !self.runs_deinit
    }

    /// Whether an existential holds it without a box.
    pub fn fits_buffer(&self) -> bool {
        self.size <= EXISTENTIAL_BUFFER && self.align <= 8
    }

    /// The parts of a struct or tuple.
    #[inline]
    pub fn fields(&self) -> &[Field] {
        if let Shape::Fields(fields) = &self.shape { fields } else { &[] }
    }

    /// The cases of an enum.
    #[inline]
    pub fn cases(&self) -> Option<&Cases> {
        if let Shape::Enum(cases) = &self.shape { Some(cases) } else { None }
    }

    /// How many bits it has, if it is an integer, a float or a pointer.
    pub fn bits(&self) -> Option<u32> {
        match self.shape {
            Shape::Int(bits) | Shape::Float(bits) => Some(bits),
            Shape::Handle | Shape::Reference => Some(64),
            _ => None,
        }
    }

    /// The builtin number that it is, or that is all that it holds.
    pub fn number(&self) -> Option<&Self> {
        match (&self.shape, self.fields()) {
            (Shape::Int(_) | Shape::Float(_), _) => Some(self),
            (_, [only]) => only.layout.number(),
            _ => None,
        }
    }
}

impl Cases {
    /// The position of the case `name`.
    pub fn index(&self, name: Name) -> Option<usize> {
        self.cases.iter().position(|case| case.name == name)
    }

    /// For each case, which of the `alternatives` of a switch or select it picks. One more than
    /// are `listed` is the default. There is no answer if the list does not fit the enum.
    pub fn picks<T: Copy>(
        &self,
        cx: &Context,
        listed: CaseList,
        alternatives: &[T],
    ) -> Option<Vec<Option<T>>> {
        let mut picks = vec![alternatives.get(cx[listed].len()).copied(); self.cases.len()];
        for (position, &case) in cx[listed].iter().enumerate() {
            picks[self.index(cx[case].name)?] = Some(*alternatives.get(position)?);
        }
        Some(picks)
    }

    /// How many bytes the payload of `case` has.
    #[inline]
    pub fn payload_size(&self, case: usize) -> u32 {
        self.cases[case].payload.as_ref().map_or(0, |payload| payload.size)
    }
}

impl Class {
    /// The stored property `name`. That of a subclass hides a private one of a superclass.
    pub fn field(&self, name: Name) -> Option<&Field> {
        self.fields.iter().rfind(|field| field.0 == name).map(|field| &field.1)
    }
}
