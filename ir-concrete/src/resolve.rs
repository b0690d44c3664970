//! Types at run time, which mention no generic parameter, opened existential or associated type.

use ir_core::types::{BoxField, BoxType, Substitution, TupleElement, TypeKind, Wrapper};
use ir_core::{DeclKind, DeclTraits, GenericsId, Member, Name, Origin, Type};

use crate::{Concrete, LocalType};

const MAX_DEPTH: usize = 64;

impl<'m> Concrete<'m> {
    /// `ty` with `locals` put in, and its associated and opaque types looked up.
    pub fn resolve(&mut self, ty: Type, locals: &[LocalType]) -> Type {
        if !locals.is_empty() {
            return self.rebuild(ty, locals, 0);
        }
        if let Some(&known) = self.resolved.get(&ty) {
            return known;
        }
        let resolved = self.rebuild(ty, &[], 0);
        self.resolved.insert(ty, resolved);
        resolved
    }

    fn rebuild(&self, ty: Type, locals: &[LocalType], depth: usize) -> Type {
        if depth > MAX_DEPTH {
            return Type::UNKNOWN;
        }
        let one = |ty: Type| self.rebuild(ty, locals, depth + 1);
        let all = |types: &[Type]| types.iter().copied().map(one).collect::<Box<[Type]>>();
        let local = |id| locals.iter().find(|local| local.0 == id).map(|local| local.1);
        self.module.cx.ty(match *self.types.kind(ty) {
            TypeKind::Opened { id, .. } => return local(id).unwrap_or(ty),
            TypeKind::Wrapped(Wrapper::DynamicSelf, class) => {
                return local(Name::SELF).unwrap_or_else(|| one(class));
            }
            TypeKind::Wrapped(Wrapper::MoveOnly, inner) => return one(inner),
            TypeKind::Member { base, name, .. } => {
                let base = one(base);
                let declared = self.types.member_type(base, name);
                return match self.associated_type(base, name) {
                    Some(witness) => one(witness),
                    None if matches!(self.types.kind(declared), TypeKind::Member { .. }) => {
                        declared
                    }
                    None => one(declared),
                };
            }
            TypeKind::Opaque { origin, index, ref args } => {
                return self.underlying_type(origin, index, &all(args)).map_or(ty, one);
            }
            TypeKind::Wrapped(wrapper, inner) => TypeKind::Wrapped(wrapper, one(inner)),
            TypeKind::Named { name, ref args } => TypeKind::Named { name, args: all(args) },
            TypeKind::Nominal { decl, name, parent, ref args } => {
                TypeKind::Nominal { decl, name, parent: parent.map(one), args: all(args) }
            }
            TypeKind::Tuple(ref elements) => TypeKind::Tuple(
                elements.iter().map(|&e| TupleElement { ty: one(e.ty), ..e }).collect(),
            ),
            TypeKind::Metatype { instance, repr } => {
                TypeKind::Metatype { instance: one(instance), repr }
            }
            TypeKind::Function(ref function) if function.pattern.is_none() => {
                TypeKind::Function(Box::new(function.map_parts(one)))
            }
            TypeKind::Box(ref cell) if cell.generics.is_some() => {
                TypeKind::Box(Box::new(BoxType { args: all(&cell.args), ..(**cell).clone() }))
            }
            TypeKind::Box(ref cell) => TypeKind::Box(Box::new(BoxType {
                fields: cell.fields.iter().map(|&f| BoxField { ty: one(f.ty), ..f }).collect(),
                ..(**cell).clone()
            })),
            _ => return ty,
        })
    }

    /// What `some P` stands for: the body of its function takes an address of that type.
    fn underlying_type(&self, origin: Name, index: u32, args: &[Type]) -> Option<Type> {
        let name = &self.module.cx[origin];
        // The origin of a property's type is the property, whose getter ends in `g`.
        let getter = || self.module.function_named(&format!("{}g", name.strip_suffix('p')?));
        let view = self.module.body(self.module.find_function(origin).or_else(getter)?)?;
        let result = view.ty(*view.args(view.entry()).get(index as usize)?);
        let bindings = self.bindings(view.env().generics, args);
        result.is_address().then(|| self.types.substitute_formal(result.ty(), &bindings))
    }

    /// Maps the parameters of a signature to `args`.
    pub(crate) fn bindings(&self, generics: Option<GenericsId>, args: &[Type]) -> Substitution {
        generics.map_or_else(Substitution::default, |generics| {
            Substitution::for_signature(&self.module.cx[generics], args.iter().copied())
        })
    }

    /// The generic arguments of a nominal type, those of the types around it first.
    pub fn type_arguments(&self, ty: Type) -> Vec<Type> {
        let TypeKind::Nominal { parent, args, .. } = self.types.kind(ty) else { return Vec::new() };
        let mut all = parent.map_or_else(Vec::new, |parent| self.type_arguments(parent));
        all.extend(args);
        all
    }

    /// `ty` and the classes that it inherits from, nearest first.
    pub fn ancestors(&self, ty: Type) -> Vec<Type> {
        let superclass = |&ty: &Type| self.types.superclass(ty).filter(|_| self.is_class(ty));
        std::iter::successors(Some(ty), superclass).take(1024).collect()
    }

    /// Whether `ty` is a class.
    pub fn is_class(&self, ty: Type) -> bool {
        self.types.decl(ty).is_some_and(|(_, decl)| decl.kind == DeclKind::Class)
    }

    /// The name of `ty`, if the standard library declares it.
    pub fn library_name(&self, ty: Type) -> Option<&'m str> {
        match (self.types.decl(ty), self.types.kind(ty)) {
            (Some((_, decl)), _) if decl.origin != Origin::Module => {
                Some(&self.module.cx[decl.name])
            }
            (_, TypeKind::Named { name, .. }) => Some(&self.module.cx[*name]),
            _ => None,
        }
    }

    /// Whether a constraint has no witness table.
    pub(crate) fn is_marker(&self, constraint: Type) -> bool {
        matches!(self.types.kind(constraint), TypeKind::Inverse(_))
            || self.types.decl(constraint).is_some_and(|d| d.1.traits.contains(DeclTraits::MARKER))
    }

    /// Whether `ty` is `any Error`, which keeps its value in a box.
    pub fn is_error(&self, ty: Type) -> bool {
        let TypeKind::Existential(constraints) = self.types.kind(ty) else { return false };
        let mut tables = constraints.iter().filter(|&&constraint| !self.is_marker(constraint));
        tables.next().is_some_and(|&only| self.library_name(only) == Some("Error"))
            && tables.next().is_none()
    }

    /// Whether the values of `ty` are instances of classes.
    pub fn is_object(&self, ty: Type) -> bool {
        self.is_class(ty) || self.is_class_bound(ty)
    }

    /// Whether `ty` is an existential that only classes can be in.
    pub fn is_class_bound(&self, ty: Type) -> bool {
        let TypeKind::Existential(constraints) = self.types.kind(ty) else { return false };
        self.types.with_inherited(constraints.iter().copied()).into_iter().any(|constraint| {
            [Type::CLASS_CONSTRAINT, Type::ANY_OBJECT].contains(&constraint)
                || self.is_class(constraint)
        })
    }

    /// Whether a value of the dynamic type `ty` is also one of the type `target`, as it stands.
    pub fn is_subtype(&mut self, ty: Type, target: Type) -> bool {
        use TypeKind::{Existential, ExistentialMetatype, Metatype};
        match (self.types.kind(ty), self.types.kind(target)) {
            _ if ty == target => true,
            (Metatype { instance, .. }, Metatype { instance: target, .. }) => {
                self.ancestors(*instance).contains(target)
            }
            (Metatype { instance, .. }, ExistentialMetatype { instance: target, .. }) => {
                self.is_subtype(*instance, *target)
            }
            (_, Existential(constraints)) => constraints.iter().all(|&c| self.satisfies(ty, c)),
            _ => self.ancestors(ty).contains(&target),
        }
    }

    /// The metatype of `instance` as Swift spells it, without a representation.
    pub fn metatype(&self, instance: Type) -> Type {
        self.module.cx.ty(TypeKind::Metatype { instance, repr: None })
    }

    /// `ty` without its representation, if it is a metatype.
    pub fn unlowered(&self, ty: Type) -> Type {
        match *self.types.kind(ty) {
            TypeKind::Metatype { instance, .. } => self.metatype(instance),
            _ => ty,
        }
    }

    /// The position of the stored property `field` in the struct `ty`.
    pub fn field_index(&self, ty: Type, field: Member) -> Option<usize> {
        self.types.decl(ty)?.1.field_index(self.module.cx[field].name)
    }
}
