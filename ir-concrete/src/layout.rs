//! Lays out concrete types.

use std::cmp::Reverse;
use std::rc::Rc;

use ir_core::types::{BuiltinType, MetatypeRepr, Representation, TypeKind, Wrapper};
use ir_core::{DeclKind, Name, Origin, Type};

use crate::{
    Case, Cases, Class, Concrete, EXISTENTIAL_BUFFER, Error, FIRST_VALID, Field, Layout,
    POINTER_TAG_MASK, Result, Shape, Tag,
};

const MAX_SIZE: u32 = 1 << 24;
const MAX_NESTING: usize = 256;

/// When the parts of a type may be packed tightly.
#[derive(Clone, Copy)]
enum Tightness {
    Never,
    WithReferences,
    Always,
}

fn unsupported<T>(message: String) -> Result<T> {
    Err(Error::Unsupported(message))
}

impl Concrete<'_> {
    /// The layout of the concrete type `ty`, formal or lowered.
    pub fn layout(&mut self, ty: Type) -> Result<Rc<Layout>> {
        self.nested_layout(ty, 0)
    }

    fn nested_layout(&mut self, ty: Type, depth: usize) -> Result<Rc<Layout>> {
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

    fn no_layout<T>(&self, ty: Type) -> Result<T> {
        unsupported(format!("the layout of ${} is not known", self.types.display(ty)))
    }

    fn compute_layout(&mut self, ty: Type, depth: usize) -> Result<Layout> {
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
            &TypeKind::Wrapped(
                wrapper @ (Wrapper::Weak | Wrapper::Unowned | Wrapper::Unmanaged),
                referent,
            ) => {
                let mut handle = one_word(Shape::Handle);
                handle.holds_weak = wrapper != Wrapper::Unmanaged;
                // Zero is its own `nil`, so an optional around it must use another number.
                if types.optional_payload(referent).is_some() {
                    handle.unused =
                        Some(Tag { offset: 0, size: 8, first: 1, count: FIRST_VALID - 1 });
                }
                handle
            }
            TypeKind::Metatype { .. } | TypeKind::ExistentialMetatype { .. } => {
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
    fn place(&mut self, size: &mut u32, ty: Type, depth: usize) -> Result<Field> {
        let ty = self.resolve(ty, &[]);
        let layout = self.nested_layout(ty, depth)?;
        let offset = size.next_multiple_of(layout.align);
        *size = offset + layout.size;
        if *size > MAX_SIZE {
            return unsupported(format!("a value takes more than {MAX_SIZE} bytes"));
        }
        Ok(Field { offset, layout })
    }

    /// Places `elements` after the first `size` bytes. If they may be `tight`, those that are whole
    /// words come first, and the others follow each other without padding.
    fn place_all(
        &mut self,
        size: &mut u32,
        elements: &[Type],
        tight: Tightness,
        depth: usize,
    ) -> Result<Vec<Field>> {
        let start = *size;
        let mut fields =
            elements.iter().map(|&ty| self.place(size, ty, depth)).collect::<Result<Vec<_>>>()?;
        let is_tight = match tight {
            Tightness::Never => false,
            Tightness::WithReferences => fields.iter().any(|field| field.layout.counted),
            Tightness::Always => true,
        };
        let packed =
            start.next_multiple_of(8) + fields.iter().map(|field| field.layout.size).sum::<u32>();
        if is_tight && self.packing.is_tight && packed.div_ceil(8) < size.div_ceil(8) {
            let mut order: Vec<&mut Field> = fields.iter_mut().collect();
            order.sort_by_key(|field| (field.layout.size % 8 != 0, Reverse(field.layout.align)));
            *size = start.next_multiple_of(8);
            for field in order {
                field.offset = std::mem::replace(size, *size + field.layout.size);
            }
        }
        Ok(fields)
    }

    fn aggregate_layout(&mut self, ty: Type, elements: &[Type], depth: usize) -> Result<Layout> {
        let mut whole = Layout::new(ty, 0, 1, Shape::Fields(Vec::new()));
        let is_tuple = matches!(self.types.kind(ty), TypeKind::Tuple(_));
        let tight = if is_tuple { Tightness::WithReferences } else { Tightness::Never };
        let fields = self.place_all(&mut whole.size, elements, tight, depth)?;
        for field in &fields {
            whole.include(&field.layout);
            if let Some(unused) = field.layout.unused
                && whole.unused.is_none_or(|best| best.count < unused.count)
            {
                whole.unused = Some(Tag { offset: field.offset + unused.offset, ..unused });
            }
        }
        Ok(Layout { shape: Shape::Fields(fields), ..whole })
    }

    fn enum_layout(&mut self, ty: Type, names: &[Name], depth: usize) -> Result<Layout> {
        let mut whole = Layout::new(ty, 0, 1, Shape::Fields(Vec::new()));
        let mut cases = Cases { cases: Vec::new(), tag: None, untagged: None, in_reference: false };
        for &name in names {
            let payload = self.types.payload_type(ty, name);
            let payload = payload.map(|ty| self.place(&mut 0, ty, depth)).transpose()?;
            if let Some(payload) = &payload {
                whole.include(&payload.layout);
                whole.size = whole.size.max(payload.layout.size);
            }
            let code = cases.cases.len() as u64;
            cases.cases.push(Case { name, payload: payload.map(|payload| payload.layout), code });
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
            for (index, case) in cases.cases.iter_mut().enumerate() {
                case.code += unused.first;
                case.code -= u64::from(index > only);
            }
        } else if self.fits_reference(&cases, &filled) {
            let mut counts = [0, 0];
            for (index, case) in cases.cases.iter_mut().enumerate() {
                let count = &mut counts[usize::from(filled.contains(&index))];
                case.code = std::mem::replace(count, *count + 1);
            }
            cases.in_reference = true;
            let small = Tag { offset: 0, size: 8, first: 0, count: FIRST_VALID };
            whole.unused = Some(rest(small, counts[0]));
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

    /// Whether the low bits of a reference can tell the `filled` cases apart.
    fn fits_reference(&self, cases: &Cases, filled: &[usize]) -> bool {
        // A bridge object has its own use for spare bits.
        let is_plain = |payload: &Rc<Layout>| {
            matches!(payload.shape, Shape::Reference)
                && *self.types.kind(payload.ty) != TypeKind::Builtin(BuiltinType::BridgeObject)
        };
        self.packing.tags_references
            && (2..=POINTER_TAG_MASK as usize + 1).contains(&filled.len())
            && cases.cases.len() < FIRST_VALID as usize
            && filled.iter().all(|&case| cases.cases[case].payload.as_ref().is_some_and(is_plain))
    }

    /// The layout of the one field of the box type `ty`, or of the tuple of its fields.
    pub fn box_contents(&mut self, ty: Type) -> Result<Rc<Layout>> {
        let types = self.types;
        let TypeKind::Box(shape) = types.kind(ty) else { return self.no_layout(ty) };
        let fields: Vec<Type> =
            (0..shape.fields.len()).filter_map(|i| types.box_field(ty, i)).collect();
        let contents = if let [only] = fields[..] { only } else { types.cx().tuple(fields) };
        let contents = self.resolve(contents, &[]);
        self.layout(contents)
    }

    /// Where a field of the box type `ty` starts in its contents.
    pub fn box_field_offset(&mut self, ty: Type, index: usize) -> Result<u32> {
        let contents = self.box_contents(ty)?;
        match (self.types.kind(ty), contents.fields().get(index)) {
            (TypeKind::Box(shape), Some(field)) if shape.fields.len() > 1 => Ok(field.offset),
            _ => Ok(0),
        }
    }

    /// The stored properties of the concrete class `ty`.
    pub fn class(&mut self, ty: Type) -> Result<Rc<Class>> {
        if let Some(known) = self.classes.get(&ty) {
            return Ok(known.clone());
        }
        let (mut size, mut fields) = (self.packing.object_header, Vec::new());
        for owner in self.ancestors(ty).into_iter().rev() {
            let Some((_, decl)) = self.types.decl(owner).filter(|_| self.is_class(owner)) else {
                return self.no_layout(owner);
            };
            let stored = |name| self.types.field_type(owner, name).unwrap_or(Type::UNKNOWN);
            let types: Vec<Type> = decl.fields.iter().map(|field| stored(field.name)).collect();
            let tight =
                if decl.origin == Origin::Module { Tightness::Always } else { Tightness::Never };
            let names = decl.fields.iter().map(|field| field.name);
            fields.extend(names.zip(self.place_all(&mut size, &types, tight, 0)?));
        }
        let class = Rc::new(Class { ty, size, fields });
        self.classes.insert(ty, class.clone());
        Ok(class)
    }
}
