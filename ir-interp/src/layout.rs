//! Where the parts of a value lie.
//!
//! Sizes are those of Swift on a 64-bit machine, except that an enum with several payloads never
//! keeps its tag in their spare bits, and that class and metatype existentials are one word.

use std::rc::Rc;

use ir_core::types::{BuiltinType, MetatypeRepr, Representation, TypeKind, Wrapper};
use ir_core::{DeclKind, FunctionId, Name, Type};

use crate::machine::{Machine, Step, unsupported};
use crate::word::{self, FIRST_VALID, Word, Words};

/// The bytes of an object before its first field.
pub const OBJECT_HEADER: u32 = 16;
/// The bytes in which an existential holds its value. Its type comes next.
pub const EXISTENTIAL_BUFFER: u32 = 24;
const MAX_SIZE: u32 = 1 << 24;
const MAX_NESTING: usize = 256;

/// How the values of one concrete type are stored.
pub struct Layout {
    pub ty: Type,
    pub size: u32,
    pub align: u32,
    pub shape: Shape,
    /// Whether it may hold a counted reference.
    pub counted: bool,
    /// The `deinit` of a noncopyable type.
    pub deinit: Option<FunctionId>,
    /// Whether it or one of its parts has such a `deinit`.
    pub runs_deinit: bool,
    /// The bit patterns that none of its values has.
    unused: Option<Tag>,
}

pub enum Shape {
    Int(u32),
    Float(u32),
    /// One word that is not counted: a pointer, a weak reference, a type or a thin function.
    Handle,
    Reference,
    /// Code and a context.
    Closure,
    /// A buffer and a type.
    Existential,
    Fields(Vec<Field>),
    Enum(Cases),
}

pub struct Field {
    pub offset: u32,
    pub layout: Rc<Layout>,
}

/// The cases of an enum. Every payload is at offset 0.
pub struct Cases {
    pub cases: Vec<Case>,
    pub tag: Option<Tag>,
    /// The case that has no tag, because the others use patterns that its payload does not.
    untagged: Option<usize>,
}

pub struct Case {
    pub name: Name,
    pub payload: Option<Rc<Layout>>,
}

/// A range of numbers in some bytes of one word.
#[derive(Clone, Copy)]
pub struct Tag {
    pub offset: u32,
    pub size: u32,
    first: u64,
    count: u64,
}

/// The stored properties of a class, those that it inherits first.
pub struct Class {
    pub ty: Type,
    pub size: u32,
    pub fields: Vec<(Name, Field)>,
    /// Its deallocating `deinit`, once that has been looked up.
    pub deinit: std::cell::OnceCell<Option<Word>>,
}

impl Layout {
    fn new(ty: Type, size: u32, align: u32, shape: Shape) -> Self {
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
        Self { ty, size, align, shape, counted, deinit: None, runs_deinit: false, unused }
    }

    /// Takes on the alignment of `part`, and what destroying it needs.
    fn include(&mut self, part: &Self) {
        self.align = self.align.max(part.align);
        self.counted |= part.counted;
        self.runs_deinit |= part.runs_deinit;
    }

    pub fn words(&self) -> usize {
        word::count(self.size)
    }

    pub fn stride(&self) -> u32 {
        self.size.next_multiple_of(self.align).max(1)
    }

    pub fn is_trivial(&self) -> bool {
        !self.counted && !self.runs_deinit
    }

    /// Whether an existential holds it without a box.
    pub fn fits_buffer(&self) -> bool {
        self.size <= EXISTENTIAL_BUFFER && self.align <= 8
    }

    pub fn fields(&self) -> &[Field] {
        if let Shape::Fields(fields) = &self.shape { fields } else { &[] }
    }

    pub fn cases(&self) -> Option<&Cases> {
        if let Shape::Enum(cases) = &self.shape { Some(cases) } else { None }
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

impl Field {
    pub fn extract(&self, whole: &[Word]) -> Words {
        word::extract(whole, self.offset, self.layout.size)
    }
}

impl Cases {
    pub fn index(&self, name: Name) -> Option<usize> {
        self.cases.iter().position(|case| case.name == name)
    }

    pub fn payload_size(&self, case: usize) -> u32 {
        self.cases[case].payload.as_ref().map_or(0, |payload| payload.size)
    }

    /// The case of the enum at `offset`. Bits that are no enum may give one that does not exist.
    #[inline]
    pub fn case_of(&self, words: &[Word], offset: u32) -> usize {
        let Some(tag) = self.tag else { return 0 };
        let number = word::read_bits(words, offset + tag.offset, tag.size).wrapping_sub(tag.first);
        match self.untagged {
            Some(untagged) if number >= tag.count => untagged,
            Some(untagged) => number as usize + usize::from(number as usize >= untagged),
            None => number as usize,
        }
    }

    #[inline]
    pub fn set_case(&self, words: &mut [Word], offset: u32, case: usize) {
        if let Some(tag) = self.tag
            && self.untagged != Some(case)
        {
            let number = case - usize::from(self.untagged.is_some_and(|untagged| case > untagged));
            word::write_bits(words, offset + tag.offset, tag.size, tag.first + number as u64);
        }
    }
}

impl Machine<'_> {
    /// The layout of the concrete type `ty`, formal or lowered.
    pub(crate) fn layout(&mut self, ty: Type) -> Step<Rc<Layout>> {
        self.nested_layout(ty, 0)
    }

    fn nested_layout(&mut self, ty: Type, depth: usize) -> Step<Rc<Layout>> {
        if let Some(known) = self.layouts.get(&ty) {
            return Ok(known.clone());
        }
        if depth > MAX_NESTING {
            return self.no_layout(ty);
        }
        let mut layout = self.compute_layout(ty, depth + 1)?;
        layout.deinit = self.types.decl(ty).and_then(|(decl, _)| self.tables.value_deinit(decl));
        layout.runs_deinit |= layout.deinit.is_some();
        let layout = Rc::new(layout);
        self.layouts.insert(ty, layout.clone());
        Ok(layout)
    }

    fn no_layout<T>(&self, ty: Type) -> Step<T> {
        unsupported(format!("the layout of ${} is not known", self.types.display(ty)))
    }

    fn compute_layout(&mut self, ty: Type, depth: usize) -> Step<Layout> {
        let types = self.types;
        let one_word = |shape| Layout::new(ty, 8, 8, shape);
        let number = |bits: u32, shape| {
            let size = bits.div_ceil(8).next_power_of_two();
            Layout::new(ty, size, size, shape)
        };
        Ok(match types.kind(types.unwrapped(ty)) {
            TypeKind::Builtin(builtin) => match *builtin {
                BuiltinType::Int(bits @ 1..=128) => number(bits, Shape::Int(bits)),
                BuiltinType::Word | BuiltinType::Token => number(64, Shape::Int(64)),
                BuiltinType::IntLiteral => Layout::new(ty, 16, 8, Shape::Int(128)),
                BuiltinType::Float(bits @ 1..=128) => number(bits, Shape::Float(bits)),
                BuiltinType::RawPointer => one_word(Shape::Handle),
                BuiltinType::NativeObject | BuiltinType::BridgeObject | BuiltinType::AnyObject => {
                    one_word(Shape::Reference)
                }
                _ => return self.no_layout(ty),
            },
            // Only a class can be opened into a register.
            TypeKind::Box(_) | TypeKind::Opened { .. } => one_word(Shape::Reference),
            TypeKind::Metatype { repr: Some(MetatypeRepr::Thin), .. } => {
                self.aggregate_layout(ty, &[], depth)?
            }
            TypeKind::Metatype { .. }
            | TypeKind::ExistentialMetatype { .. }
            | TypeKind::Wrapped(Wrapper::Weak | Wrapper::Unowned | Wrapper::Unmanaged, _) => {
                one_word(Shape::Handle)
            }
            TypeKind::Function(function) => match function.repr {
                Representation::Formal | Representation::Thick(_) => {
                    Layout::new(ty, 16, 8, Shape::Closure)
                }
                _ => one_word(Shape::Handle),
            },
            TypeKind::Existential(_) if self.is_error(ty) || self.is_class_bound(ty) => {
                one_word(Shape::Reference)
            }
            TypeKind::Existential(constraints) => {
                let tables = constraints.iter().filter(|&&c| !self.is_marker(c)).count() as u32;
                Layout::new(ty, EXISTENTIAL_BUFFER + 8 + 8 * tables, 8, Shape::Existential)
            }
            _ if self.is_class(ty) => one_word(Shape::Reference),
            _ if types.optional_payload(ty).is_some() && types.decl(ty).is_none() => {
                self.enum_layout(ty, &[Name::NONE, Name::SOME], depth)?
            }
            _ => match (types.decl(ty), types.element_types(ty)) {
                (_, Some(elements)) => self.aggregate_layout(ty, &elements, depth)?,
                // A resilient enum never meets the code that could know more cases.
                (Some((_, decl)), _) if decl.kind == DeclKind::Enum => {
                    let names: Vec<Name> = decl.cases.iter().map(|case| case.name).collect();
                    self.enum_layout(ty, &names, depth)?
                }
                _ if types.is_uninhabited(ty) => self.enum_layout(ty, &[], depth)?,
                _ => return self.no_layout(ty),
            },
        })
    }

    /// Places a value of the type `ty` after the first `size` bytes, and adds its own.
    fn place(&mut self, size: &mut u32, ty: Type, depth: usize) -> Step<Field> {
        let ty = self.resolve(ty, &[]);
        let layout = self.nested_layout(ty, depth)?;
        let offset = size.next_multiple_of(layout.align);
        *size = offset + layout.size;
        if *size > MAX_SIZE {
            return unsupported(format!("a value takes more than {MAX_SIZE} bytes"));
        }
        Ok(Field { offset, layout })
    }

    fn aggregate_layout(&mut self, ty: Type, elements: &[Type], depth: usize) -> Step<Layout> {
        let mut whole = Layout::new(ty, 0, 1, Shape::Fields(Vec::new()));
        let mut fields = Vec::with_capacity(elements.len());
        for &element in elements {
            let field = self.place(&mut whole.size, element, depth)?;
            whole.include(&field.layout);
            if let Some(unused) = field.layout.unused
                && whole.unused.is_none_or(|best| best.count < unused.count)
            {
                whole.unused = Some(Tag { offset: field.offset + unused.offset, ..unused });
            }
            fields.push(field);
        }
        Ok(Layout { shape: Shape::Fields(fields), ..whole })
    }

    fn enum_layout(&mut self, ty: Type, names: &[Name], depth: usize) -> Step<Layout> {
        let mut whole = Layout::new(ty, 0, 1, Shape::Fields(Vec::new()));
        let mut cases = Cases { cases: Vec::new(), tag: None, untagged: None };
        for &name in names {
            let payload = self.types.payload_type(ty, name);
            let payload = payload.map(|ty| self.place(&mut 0, ty, depth)).transpose()?;
            if let Some(payload) = &payload {
                whole.include(&payload.layout);
                whole.size = whole.size.max(payload.layout.size);
            }
            cases.cases.push(Case { name, payload: payload.map(|payload| payload.layout) });
        }
        let filled: Vec<usize> = (0..names.len()).filter(|&i| cases.payload_size(i) > 0).collect();
        let others = (names.len() as u64).saturating_sub(1);
        let rest = |tag: Tag, used| Tag { first: tag.first + used, count: tag.count - used, ..tag };
        if let [only] = filled[..]
            && let Some(unused) = cases.cases[only].payload.as_ref().and_then(|p| p.unused)
            && unused.count >= others
        {
            cases.untagged = Some(only);
            cases.tag = Some(Tag { count: others, ..unused });
            whole.unused = Some(rest(unused, others));
        } else if others > 0 {
            let size = if others < 256 {
                1
            } else if others < 65536 {
                2
            } else {
                4
            };
            let offset = whole.size.next_multiple_of(size);
            let tag = Tag { offset, size, first: 0, count: 1 << (8 * size) };
            (whole.size, whole.align) = (offset + size, whole.align.max(size));
            cases.tag = Some(tag);
            whole.unused = (filled.len() != 1).then(|| rest(tag, others + 1));
        }
        Ok(Layout { shape: Shape::Enum(cases), ..whole })
    }

    /// The stored properties of the concrete class `ty`.
    pub(crate) fn class(&mut self, ty: Type) -> Step<Rc<Class>> {
        if let Some(known) = self.classes.get(&ty) {
            return Ok(known.clone());
        }
        let (mut size, mut fields) = (OBJECT_HEADER, Vec::new());
        for owner in self.ancestors(ty).into_iter().rev() {
            let Some((_, decl)) = self.types.decl(owner).filter(|_| self.is_class(owner)) else {
                return self.no_layout(owner);
            };
            for field in &decl.fields {
                let stored = self.types.field_type(owner, field.name).unwrap_or(Type::UNKNOWN);
                fields.push((field.name, self.place(&mut size, stored, 0)?));
            }
        }
        let class = Rc::new(Class { ty, size, fields, deinit: Default::default() });
        self.classes.insert(ty, class.clone());
        Ok(class)
    }
}
