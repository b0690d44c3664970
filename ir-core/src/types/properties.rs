//! Whether a type is trivial, loadable and copyable.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::evaluate::Evaluator;
use super::memo::memo;
use super::{
    BuiltinType, Contains, FunctionTraits, MAX_TYPE_DEPTH, Representation, TypeEnv, TypeKind,
    Types, Wrapper,
};
use crate::{Decl, DeclKind, DeclTraits, Id, Name, Origin, Release, Type};

/// Working out a layout below this depth counts as so many steps of work for the module.
const ORDINARY_DEPTH: usize = 8;
pub(super) const LAYOUT_STEPS: usize = 32;

/// An answer that may be unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fact {
    /// Certainly not.
    No,
    /// The declarations at hand do not say.
    Unknown,
    /// Certainly.
    Yes,
}

impl From<bool> for Fact {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// What can be done with the values of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties {
    /// Copying is copying its bits, and destroying does nothing.
    pub trivial: Fact,
    /// It can be held in a value, and not only in memory.
    pub loadable: Fact,
    /// It may be copied.
    pub copyable: Fact,
    /// Whether any of this rests on how the module uses the type, for want of a declaration.
    pub from_evidence: bool,
}

/// The one word that says most about a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    /// Loadable, and copied as bits.
    Trivial,
    /// Loadable, and counted.
    Loadable,
    /// Copyable, but only in memory.
    AddressOnly,
    /// Never copied.
    Noncopyable,
    /// Not known; passes leave such values alone.
    Unknown,
}

impl Properties {
    const fn new(trivial: Fact, loadable: Fact, copyable: Fact) -> Self {
        Self { trivial, loadable, copyable, from_evidence: false }
    }

    const TRIVIAL: Self = Self::new(Fact::Yes, Fact::Yes, Fact::Yes);
    const REFERENCE: Self = Self::new(Fact::No, Fact::Yes, Fact::Yes);
    const ADDRESS_ONLY: Self = Self::new(Fact::No, Fact::No, Fact::Yes);
    const NONCOPYABLE: Self = Self::new(Fact::No, Fact::Yes, Fact::No);
    const UNKNOWN: Self = Self::new(Fact::Unknown, Fact::Unknown, Fact::Unknown);

    /// The properties of an aggregate of both.
    fn and(self, other: Self) -> Self {
        Self {
            trivial: self.trivial.min(other.trivial),
            loadable: self.loadable.min(other.loadable),
            copyable: self.copyable.min(other.copyable),
            from_evidence: self.from_evidence || other.from_evidence,
        }
    }

    /// Two bits for each fact and one for the evidence, under one that tells them from zero.
    fn pack(self) -> u8 {
        let facts = self.trivial as u8 | (self.loadable as u8) << 2 | (self.copyable as u8) << 4;
        facts | u8::from(self.from_evidence) << 6 | 1 << 7
    }

    #[inline]
    fn unpack(bits: u8) -> Option<Self> {
        let fact = |shift: u8| match bits >> shift & 3 {
            0 => Fact::No,
            1 => Fact::Unknown,
            _ => Fact::Yes,
        };
        let from_evidence = bits >> 6 & 1 == 1;
        (bits != 0).then(|| Self { from_evidence, ..Self::new(fact(0), fact(2), fact(4)) })
    }

    /// The class that these properties amount to.
    pub fn class(self) -> TypeClass {
        match (self.copyable, self.loadable, self.trivial) {
            (Fact::No, _, _) => TypeClass::Noncopyable,
            (_, Fact::No, _) => TypeClass::AddressOnly,
            (Fact::Yes, Fact::Yes, Fact::Yes) => TypeClass::Trivial,
            (Fact::Yes, Fact::Yes, Fact::No) => TypeClass::Loadable,
            _ => TypeClass::Unknown,
        }
    }
}

/// Properties, with how deep the layout nests. The depth makes the limit the same whichever
/// type is asked about first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Measured {
    properties: Properties,
    height: usize,
}

/// The properties of the first types, where they hold under any signature. These are asked for so
/// often that hashing would show.
#[derive(Default)]
pub(super) struct PlainProperties(Box<[AtomicU8]>);

impl PlainProperties {
    pub fn with_room(types: usize) -> Self {
        Self((0..2 * types).map(|_| AtomicU8::new(0)).collect())
    }

    #[inline]
    fn slot(&self, ty: Type, serialized: bool) -> Option<&AtomicU8> {
        self.0.get(2 * ty.index() + usize::from(serialized))
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|slot| *slot.get_mut() = 0);
    }
}

impl Types<'_> {
    /// What can be done with values of the canonical type `ty` in this function.
    #[inline]
    pub fn properties(self, ty: Type) -> Properties {
        let slot = self.cache().plain_properties.slot(ty, self.env.serialized);
        let known = slot.and_then(|slot| Properties::unpack(slot.load(Relaxed)));
        known.unwrap_or_else(|| self.measured_properties(ty, slot))
    }

    #[inline(never)]
    fn measured_properties(self, ty: Type, slot: Option<&AtomicU8>) -> Properties {
        let Some(Measured { properties, .. }) = self.measure(ty, 0) else {
            return Properties::UNKNOWN;
        };
        let is_plain = || !self.cx().summary(ty).contains.contains(Contains::PARAM);
        if let Some(slot) = slot.filter(|_| is_plain()) {
            slot.store(properties.pack(), Relaxed);
        }
        properties
    }

    /// Whether `ty` is certainly trivial.
    pub fn is_trivial(self, ty: Type) -> bool {
        self.properties(ty).trivial == Fact::Yes
    }

    /// Whether the layout of `ty` nests past the limit, as it does if it contains itself.
    pub fn is_infinite(self, ty: Type) -> bool {
        self.measure(ty, 0).is_none()
    }

    /// Like [`Self::is_infinite`], and also if the arguments of `ty` grow until they are cut off.
    pub(super) fn nests_deeply(self, ty: Type) -> bool {
        self.measure(ty, 0).is_none_or(|measured| measured.height > MAX_TYPE_DEPTH / 4)
    }

    fn measure(self, ty: Type, depth: usize) -> Option<Measured> {
        if let TypeKind::Builtin(builtin) = *self.kind(ty)
            && !matches!(builtin, BuiltinType::FixedArray(..))
        {
            return Some(Measured { properties: self.of_builtin(builtin), height: 0 });
        }
        let key = (TypeEnv { generics: self.generics_for(ty), ..self.env }, ty);
        let known = self.cache().properties.find(&key).map(|(_, &measured)| measured);
        let measured = match known {
            Some(measured) => measured,
            None if depth > MAX_TYPE_DEPTH => return None,
            None if depth > ORDINARY_DEPTH && !self.spend(LAYOUT_STEPS) => return None,
            None => {
                let (own, parts) = self.own_properties_and_parts(ty);
                let mut whole = Measured { properties: own, height: 0 };
                for part in parts {
                    let part = self.measure(part, depth + 1)?;
                    whole.properties = whole.properties.and(part.properties);
                    whole.height = whole.height.max(part.height + 1);
                }
                whole.properties =
                    self.module.evidence().refine(self.generics_for(ty), ty, whole.properties);
                memo(&self.cache().properties, key, || whole)
            }
        };
        (depth + measured.height <= MAX_TYPE_DEPTH).then_some(measured)
    }

    /// What `ty` is by itself, and the types that it stores inline.
    pub(super) fn own_properties_and_parts(self, ty: Type) -> (Properties, Vec<Type>) {
        use TypeKind as K;
        let own = match self.kind(ty) {
            K::Tuple(elements) => {
                return (Properties::TRIVIAL, elements.iter().map(|e| e.ty).collect());
            }
            K::Nominal { decl, .. } => return self.of_nominal(ty, &self.module.decls()[*decl]),
            K::Builtin(BuiltinType::FixedArray(count, element)) => {
                let sized = matches!(self.kind(*count), K::Integer(_));
                return (
                    Properties { loadable: sized.into(), ..Properties::TRIVIAL },
                    vec![*element],
                );
            }
            K::Wrapped(Wrapper::MoveOnly, inner) => return (Properties::NONCOPYABLE, vec![*inner]),
            K::Wrapped(Wrapper::DynamicSelf, _) | K::Box(_) => Properties::REFERENCE,
            K::Wrapped(Wrapper::Unmanaged, _)
            | K::Metatype { .. }
            | K::ExistentialMetatype { .. }
            | K::Integer(_) => Properties::TRIVIAL,
            K::Wrapped(Wrapper::Unowned, referent) => {
                // An unowned reference to what may be an Objective-C object lives in memory.
                let referent = self.optional_payload(*referent).unwrap_or(*referent);
                let native = referent == Type::NATIVE_OBJECT || self.decl(referent).is_some();
                Properties {
                    loadable: if native { Fact::Yes } else { Fact::Unknown },
                    ..Properties::REFERENCE
                }
            }
            K::Wrapped(Wrapper::Weak | Wrapper::BlockStorage, _)
            | K::Pack { .. }
            | K::Expansion(_) => Properties::ADDRESS_ONLY,
            K::Builtin(builtin) => self.of_builtin(*builtin),
            K::Function(function) => {
                let stack_only = function.traits.contains(FunctionTraits::NO_ESCAPE)
                    && function.repr != Representation::Block;
                let uncounted = !function.has_context()
                    || (stack_only && self.module.dialect.release == Release::Swift5);
                if uncounted { Properties::TRIVIAL } else { Properties::REFERENCE }
            }
            K::Existential(members) if self.is_error_box(members) => Properties::REFERENCE,
            K::Existential(members) => Properties {
                trivial: Fact::No,
                ..self.of_bounded(&self.with_inherited(members.iter().copied()))
            },
            K::Param(_) | K::Opened { .. } | K::Each(_) => self.of_bounded(&self.bounds(ty)),
            K::Member { .. } if self.is_type_parameter(ty) => self.of_bounded(&self.bounds(ty)),
            K::Named { name: Name::OPTIONAL, args } => return (Properties::TRIVIAL, args.to_vec()),
            K::Unknown
            | K::Named { .. }
            | K::Member { .. }
            | K::Opaque { .. }
            | K::PackElement { .. }
            | K::Inverse(_) => Properties::UNKNOWN,
        };
        (own, Vec::new())
    }

    /// Whether `ty` is a generic parameter, an opened existential or a member type of one.
    pub(crate) fn is_type_parameter(self, ty: Type) -> bool {
        match *self.kind(ty) {
            TypeKind::Member { base: inner, .. } | TypeKind::Each(inner) => {
                self.is_type_parameter(inner)
            }
            TypeKind::Param(_) | TypeKind::Opened { .. } => true,
            _ => false,
        }
    }

    fn of_builtin(self, builtin: BuiltinType) -> Properties {
        match builtin {
            BuiltinType::NativeObject | BuiltinType::BridgeObject | BuiltinType::AnyObject => {
                Properties::REFERENCE
            }
            BuiltinType::Other(name) => match &self.cx()[name] {
                "RawUnsafeContinuation" | "Job" | "Executor" | "FPPPC128" => Properties::TRIVIAL,
                "UnknownObject" => Properties::REFERENCE,
                "UnsafeValueBuffer"
                | "DefaultActorStorage"
                | "NonDefaultDistributedActorStorage" => Properties::ADDRESS_ONLY,
                _ => Properties::UNKNOWN,
            },
            _ => Properties::TRIVIAL,
        }
    }

    fn name_of(self, constraint: Type) -> Option<Name> {
        match *self.kind(constraint) {
            TypeKind::Named { name, .. } | TypeKind::Nominal { name, parent: None, .. } => {
                Some(name)
            }
            _ => None,
        }
    }

    /// `any Error` is one counted pointer, unlike other existentials.
    fn is_error_box(self, members: &[Type]) -> bool {
        let mut names = members
            .iter()
            .map(|&member| self.name_of(member))
            .filter(|&name| name != Some(Name::SENDABLE));
        names.next() == Some(Some(Name::ERROR)) && names.next().is_none()
    }

    /// The properties of an archetype or existential with these bounds.
    fn of_bounded(self, bounds: &[Type]) -> Properties {
        let mut properties = Properties::ADDRESS_ONLY;
        for &bound in bounds {
            let decl = self.decl(bound).map(|(_, decl)| decl);
            let name = self.name_of(bound).map(|name| &self.cx()[name]);
            let is_class = decl.is_some_and(|decl| {
                decl.kind == DeclKind::Class || decl.traits.contains(DeclTraits::OBJC)
            });
            match name {
                _ if is_class || bound == Type::CLASS_CONSTRAINT => return Properties::REFERENCE,
                Some(
                    "_Class"
                    | "_NativeClass"
                    | "_RefCountedObject"
                    | "_NativeRefCountedObject"
                    | "_BridgeObject",
                ) => {
                    return Properties::REFERENCE;
                }
                // Swift 6.0 emits no destroys for these from source, but demands them in SIL text.
                Some("BitwiseCopyable" | "_BitwiseCopyable") => properties.trivial = Fact::Unknown,
                Some("_Trivial" | "_TrivialAtMost" | "_TrivialStride") => {
                    return Properties { loadable: Fact::Unknown, ..Properties::TRIVIAL };
                }
                Some("Copyable" | "Escapable" | "Sendable") => {}
                _ if *self.kind(bound) == TypeKind::Inverse(Name::COPYABLE) => {
                    properties.copyable = Fact::No
                }
                _ if matches!(self.kind(bound), TypeKind::Inverse(_)) => {}
                // An undeclared bound may be a class, or imply one.
                _ if decl.is_none_or(|decl| decl.kind == DeclKind::Opaque) => {
                    properties.loadable = Fact::Unknown
                }
                _ => {}
            }
        }
        if bounds.iter().any(|&bound| self.name_of(bound) == Some(Name::COPYABLE)) {
            properties.copyable = Fact::Yes;
        }
        properties
    }

    fn of_nominal(self, ty: Type, decl: &Decl) -> (Properties, Vec<Type>) {
        let parts = match decl.kind {
            DeclKind::Class => return (Properties::REFERENCE, Vec::new()),
            DeclKind::Protocol | DeclKind::Alias(_) | DeclKind::Opaque => {
                return (Properties::UNKNOWN, Vec::new());
            }
            DeclKind::Struct | DeclKind::Enum => self.stored_layouts(ty, decl),
        };
        let mut own = Properties::TRIVIAL;
        if self.lacks(ty, Name::COPYABLE, 0) {
            own = Properties::NONCOPYABLE;
        } else if self.lacks(ty, Name::ESCAPABLE, 0) {
            own.trivial = Fact::No;
        }
        if decl.traits.contains(DeclTraits::RAW_LAYOUT) {
            own = own.and(Properties::ADDRESS_ONLY);
        } else if decl.traits.contains(DeclTraits::RESILIENT) {
            let bitwise = self
                .inherited(ty)
                .iter()
                .any(|&bound| self.name_of(bound) == Some(Name::BITWISE_COPYABLE));
            own = own.and(Properties {
                trivial: if bitwise { Fact::Unknown } else { Fact::No },
                ..Properties::ADDRESS_ONLY
            });
        } else if decl.traits.contains(DeclTraits::PARTIAL_LAYOUT) {
            own = own.and(Properties { copyable: Fact::Yes, ..Properties::UNKNOWN });
        } else if self.may_be_resilient(decl) {
            own.loadable = Fact::Unknown;
        }
        (own, parts)
    }

    /// Whether code that other modules inline may have to treat the module's own type as opaque.
    fn may_be_resilient(self, decl: &Decl) -> bool {
        self.env.serialized
            && decl.origin == Origin::Module
            && !decl.traits.contains(DeclTraits::FROZEN)
            && (decl.traits.contains(DeclTraits::PUBLIC)
                || self.module.decls().has_library_evolution())
    }

    /// Whether `ty` is certainly `~Escapable`.
    pub fn is_nonescapable(self, ty: Type) -> bool {
        self.lacks(self.unwrapped(ty), Name::ESCAPABLE, 0)
    }

    /// Whether `ty` certainly lacks `Copyable` or `Escapable`, which types have by default.
    fn lacks(self, ty: Type, protocol: Name, depth: usize) -> bool {
        let inverse = self.cx().ty(TypeKind::Inverse(protocol));
        let Some((_, decl)) = self.decl(ty).filter(|_| depth < MAX_TYPE_DEPTH) else {
            return match self.kind(ty) {
                TypeKind::Tuple(elements) => {
                    elements.iter().any(|element| self.lacks(element.ty, protocol, depth + 1))
                }
                TypeKind::Existential(members) => members.contains(&inverse),
                _ => self.bounds(ty).contains(&inverse),
            };
        };
        let lifts = |inherited: Type| {
            inherited == inverse
                || matches!(self.kind(inherited), TypeKind::Existential(all) if all.contains(&inverse))
        };
        if !decl.inherits.iter().any(|inherited| lifts(inherited.ty)) {
            return false;
        }
        let names = |ty: Type| match *self.kind(ty) {
            TypeKind::Named { name, .. } | TypeKind::Member { name, .. } => name == protocol,
            _ => false,
        };
        let Some(regained) = decl.inherits.iter().find(|inherited| names(inherited.ty)) else {
            return true;
        };
        let subjects: Vec<Type> =
            Evaluator::new(self).inside(self.unwrapped(ty), |evaluator, scope| {
                let conditions =
                    regained.conditions.iter().filter(|condition| names(condition.constraint));
                conditions.map(|condition| evaluator.formal(condition.subject, scope)).collect()
            });
        (depth <= ORDINARY_DEPTH || self.spend(LAYOUT_STEPS))
            && subjects.into_iter().any(|subject| self.lacks(subject, protocol, depth + 1))
    }
}
