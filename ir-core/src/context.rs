//! The interners of one module: names, types and the larger immediates of instructions.
//!
//! Ids depend on which thread came first, so nothing that reaches the output may be ordered
//! by them. Sort by text instead.

use std::ops::Index;

use crate::id::define_ids;
use crate::intern::Interner;
use crate::types::{BuiltinType, Generics, TupleElement, TypeKind, TypeSummary};
use crate::{DebugVariable, Id, KeyPathPattern, MemberRef, Written};

define_ids! {
    /// An interned string.
    Name;
    /// An interned type. Canonical types are equal exactly when their ids are.
    Type;
    /// An interned generic signature.
    GenericsId;
    /// An interned list of types, such as the substitutions of a call.
    TypeList;
    /// An interned reference to a member of a declaration.
    Member;
    /// An interned list of enum cases.
    CaseList;
    /// An interned description of a source variable.
    VariableId;
    /// An interned key path pattern.
    KeyPathId;
}

macro_rules! well_known {
    ($owner:ident, $list:ident: $entry:ty; $($(#[$doc:meta])* $name:ident = $value:expr,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum $list { $($name),* }

        impl $list {
            fn entries() -> impl IntoIterator<Item = $entry> { [$($value),*] }
        }

        impl $owner {
            $(
                #[doc = concat!("`", stringify!($value), "`")]
                pub const $name: Self = Self::at($list::$name as usize);
            )*
        }
    };
}

well_known! { Name, KnownNames: &'static str;
    OPTIONAL = "Optional",
    SOME = "some",
    NONE = "none",
    ARRAY = "Array",
    DICTIONARY = "Dictionary",
    SELF = "Self",
    ANY = "Any",
    ANY_OBJECT = "AnyObject",
    VOID = "Void",
    NEVER = "Never",
    ERROR = "Error",
    COPYABLE = "Copyable",
    ESCAPABLE = "Escapable",
    BITWISE_COPYABLE = "BitwiseCopyable",
    SENDABLE = "Sendable",
    SWIFT = "Swift",
}

well_known! { Type, KnownTypes: TypeKind;
    UNKNOWN = TypeKind::Unknown,
    UNIT = TypeKind::Tuple(Box::new([])),
    INT1 = TypeKind::Builtin(BuiltinType::Int(1)),
    INT8 = TypeKind::Builtin(BuiltinType::Int(8)),
    INT32 = TypeKind::Builtin(BuiltinType::Int(32)),
    INT64 = TypeKind::Builtin(BuiltinType::Int(64)),
    WORD = TypeKind::Builtin(BuiltinType::Word),
    RAW_POINTER = TypeKind::Builtin(BuiltinType::RawPointer),
    NATIVE_OBJECT = TypeKind::Builtin(BuiltinType::NativeObject),
    BRIDGE_OBJECT = TypeKind::Builtin(BuiltinType::BridgeObject),
    TOKEN = TypeKind::Builtin(BuiltinType::Token),
    PACK_INDEX = TypeKind::Builtin(BuiltinType::PackIndex),
    CLASS_CONSTRAINT = TypeKind::Builtin(BuiltinType::AnyObject),
    ANY = TypeKind::Existential(Box::new([])),
    ANY_OBJECT = TypeKind::Existential(Box::new([Type::CLASS_CONSTRAINT])),
}

impl TypeList {
    /// The list without types.
    pub const EMPTY: Self = Self::at(0);
}

/// The interners of one module. Index it with an id to get what the id stands for.
pub struct Context {
    names: Interner<Box<str>>,
    types: Interner<TypeKind, TypeSummary>,
    generics: Interner<Generics>,
    type_lists: Interner<Box<[Written]>>,
    members: Interner<MemberRef>,
    case_lists: Interner<Box<[Member]>>,
    variables: Interner<DebugVariable>,
    key_paths: Interner<KeyPathPattern>,
}

impl Default for Context {
    fn default() -> Self {
        let context = Self {
            names: Interner::default(),
            types: Interner::default(),
            generics: Interner::default(),
            type_lists: Interner::default(),
            members: Interner::default(),
            case_lists: Interner::default(),
            variables: Interner::default(),
            key_paths: Interner::default(),
        };
        for name in KnownNames::entries() {
            context.name(name);
        }
        for kind in KnownTypes::entries() {
            context.ty(kind);
        }
        context.type_list(&[]);
        context
    }
}

impl Context {
    /// Makes room for the names and types of about `bytes` of text, since a table stalls all
    /// threads while it grows.
    pub fn reserve_for_text(&self, bytes: usize) {
        self.names.reserve(700 + bytes / 1280);
        self.types.reserve(700 + bytes / 1280);
    }

    pub(crate) fn type_count(&self) -> usize {
        self.types.len()
    }

    /// How many types there are or are expected.
    pub(crate) fn room_for_types(&self) -> usize {
        self.types.capacity()
    }

    /// Interns a string.
    pub fn name(&self, text: &str) -> Name {
        Name::new(self.names.intern::<str, _>(text))
    }

    /// The id of a string, if it has been interned. Those inside a library type are once it is used.
    pub fn find_name(&self, text: &str) -> Option<Name> {
        self.names.find(text).map(|(index, ())| Name::new(index))
    }

    /// Interns a type. One that is past the limit of size or nesting becomes [`Type::UNKNOWN`].
    pub fn ty(&self, kind: TypeKind) -> Type {
        let summarize = |kind: &TypeKind| {
            Some(TypeSummary::of(kind, self)).filter(|summary| !summary.is_too_large())
        };
        self.types.intern_with(kind, summarize).map_or(Type::UNKNOWN, |(index, _)| Type::new(index))
    }

    /// Interns a tuple type without labels.
    pub fn tuple(&self, elements: impl IntoIterator<Item = Type>) -> Type {
        let unlabeled = |ty| TupleElement { label: None, ty };
        self.ty(TypeKind::Tuple(elements.into_iter().map(unlabeled).collect()))
    }

    /// What occurs anywhere inside `ty`.
    #[inline]
    pub fn summary(&self, ty: Type) -> TypeSummary {
        *self.types.extra(ty.index())
    }

    /// Interns a generic signature.
    pub fn generics(&self, generics: Generics) -> GenericsId {
        GenericsId::new(self.generics.intern(generics))
    }

    /// Interns a list of types.
    pub fn type_list(&self, types: &[Written]) -> TypeList {
        TypeList::new(self.type_lists.intern::<[_], _>(types))
    }

    /// Interns a reference to a member.
    pub fn member(&self, member: MemberRef) -> Member {
        Member::new(self.members.intern(member))
    }

    /// Interns a list of enum cases.
    pub fn case_list(&self, cases: &[Member]) -> CaseList {
        CaseList::new(self.case_lists.intern::<[_], _>(cases))
    }

    /// Interns the description of a source variable.
    pub fn variable(&self, variable: DebugVariable) -> VariableId {
        VariableId::new(self.variables.intern(variable))
    }

    /// Interns a key path pattern.
    pub fn key_path(&self, pattern: KeyPathPattern) -> KeyPathId {
        KeyPathId::new(self.key_paths.intern(pattern))
    }
}

macro_rules! index_by {
    ($($id:ty => $field:ident: $output:ty,)*) => {$(
        impl Index<$id> for Context {
            type Output = $output;

            #[inline]
            fn index(&self, id: $id) -> &$output {
                self.$field.get(id.index())
            }
        }
    )*};
}

index_by! {
    Name => names: str,
    Type => types: TypeKind,
    GenericsId => generics: Generics,
    TypeList => type_lists: [Written],
    Member => members: MemberRef,
    CaseList => case_lists: [Member],
    VariableId => variables: DebugVariable,
    KeyPathId => key_paths: KeyPathPattern,
}
