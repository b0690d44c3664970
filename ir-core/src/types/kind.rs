//! The shapes that a type can have.

use super::FunctionType;
use crate::keyword::keyword_enum;
use crate::{DeclId, GenericsId, Name, Type};

/// The structure of a [`Type`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    /// A type that could not be worked out.
    Unknown,
    /// A type of the `Builtin` module.
    Builtin(BuiltinType),
    /// A name that is not resolved yet or, in a canonical type, that nothing declares.
    Named {
        /// The name.
        name: Name,
        /// Its generic arguments.
        args: Box<[Type]>,
    },
    /// A declared struct, enum or class; or a protocol, inside a constraint.
    Nominal {
        /// The declaration.
        decl: DeclId,
        /// The declaration's name.
        name: Name,
        /// The type that it is nested in.
        parent: Option<Type>,
        /// Its own generic arguments, without those of the parent.
        args: Box<[Type]>,
    },
    /// A generic parameter of the enclosing signature.
    Param(Name),
    /// `Base.Name`: in a canonical type, an associated type that cannot be reduced.
    Member {
        /// The type before the dot.
        base: Type,
        /// The name after it.
        name: Name,
        /// Generic arguments of a nested type.
        args: Box<[Type]>,
    },
    /// `(A, label: B)`.
    Tuple(Box<[TupleElement]>),
    /// A formal or lowered function type.
    Function(Box<FunctionType>),
    /// `{ var T }`: a reference-counted cell.
    Box(Box<BoxType>),
    /// `T.Type`.
    Metatype {
        /// The `T`.
        instance: Type,
        /// How it is stored; a formal metatype does not say.
        repr: Option<MetatypeRepr>,
    },
    /// `any P.Type`.
    ExistentialMetatype {
        /// The `any P`.
        instance: Type,
        /// How it is stored; a formal metatype does not say.
        repr: Option<MetatypeRepr>,
    },
    /// `any P & Q`, with its constraints. `Any` has none.
    Existential(Box<[Type]>),
    /// `~Copyable`, inside a constraint.
    Inverse(Name),
    /// `@opened("id", any P) Self`: the dynamic type inside one existential.
    Opened {
        /// The id that ties it to the instruction that opens it.
        id: Name,
        /// The existential type that was opened.
        existential: Type,
    },
    /// `@pack_element("id") each T`: one element of an opened pack.
    PackElement {
        /// The id that ties it to its `open_pack_element`.
        id: Name,
        /// The pack parameter.
        param: Name,
    },
    /// `@_opaqueReturnTypeOf("function", index) __<Args>`.
    Opaque {
        /// The mangled name of the function that returns it.
        origin: Name,
        /// Which of that function's opaque types it is.
        index: u32,
        /// The function's generic arguments.
        args: Box<[Type]>,
    },
    /// `Pack{A, B}`.
    Pack {
        /// The elements.
        elements: Box<[Type]>,
        /// Whether it holds values rather than their addresses (`@direct`).
        direct: bool,
    },
    /// `repeat Pattern`.
    Expansion(Type),
    /// `each T`, inside an expansion.
    Each(Type),
    /// A type under an attribute that changes how it is stored or copied.
    Wrapped(Wrapper, Type),
    /// A number as a generic argument.
    Integer(i64),
}

/// A type of the `Builtin` module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuiltinType {
    /// An integer of so many bits.
    Int(u32),
    /// An integer as wide as a pointer.
    Word,
    /// An integer of any size.
    IntLiteral,
    /// An IEEE float of so many bits.
    Float(u32),
    /// So many lanes of an element type.
    Vector(u32, Type),
    /// `FixedArray<Count, Element>`.
    FixedArray(Type, Type),
    /// A pointer that is not counted.
    RawPointer,
    /// A counted reference to any Swift object.
    NativeObject,
    /// A counted reference with spare bits.
    BridgeObject,
    /// `SILToken`, which ties instructions together.
    Token,
    /// A position in a pack.
    PackIndex,
    /// The constraint of being a class.
    AnyObject,
    /// Any other, by name.
    Other(Name),
}

impl BuiltinType {
    /// The types that are spelled as one fixed word.
    pub const WORDS: [(&str, Self); 8] = [
        ("Word", Self::Word),
        ("IntLiteral", Self::IntLiteral),
        ("RawPointer", Self::RawPointer),
        ("NativeObject", Self::NativeObject),
        ("BridgeObject", Self::BridgeObject),
        ("SILToken", Self::Token),
        ("PackIndex", Self::PackIndex),
        ("AnyObject", Self::AnyObject),
    ];

    /// The type that `Builtin.name` stands for.
    pub fn from_name(name: &str, cx: &crate::Context) -> Self {
        if let Some((lanes, element)) = name.strip_prefix("Vec").and_then(|v| v.split_once('x'))
            && let Ok(lanes) = lanes.parse()
        {
            return Self::Vector(lanes, cx.ty(TypeKind::Builtin(Self::scalar(element, cx))));
        }
        Self::scalar(name, cx)
    }

    fn scalar(name: &str, cx: &crate::Context) -> Self {
        let bits_after = |prefix| name.strip_prefix(prefix)?.parse().ok();
        (bits_after("Int").map(Self::Int))
            .or_else(|| bits_after("FPIEEE").map(Self::Float))
            .or_else(|| Self::WORDS.iter().find(|(word, _)| *word == name).map(|entry| entry.1))
            .unwrap_or_else(|| Self::Other(cx.name(name)))
    }
}

/// One element of a tuple type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TupleElement {
    /// Its label.
    pub label: Option<Name>,
    /// Its type.
    pub ty: Type,
}

/// `<T> { var T } <Int>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BoxType {
    /// The signature that the fields are written in.
    pub generics: Option<GenericsId>,
    /// The fields.
    pub fields: Box<[BoxField]>,
    /// The arguments for `generics`.
    pub args: Box<[Type]>,
}

/// One field of a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BoxField {
    /// `var` rather than `let`.
    pub mutable: bool,
    /// Its type.
    pub ty: Type,
}

keyword_enum! {
    /// How a metatype is stored.
    MetatypeRepr {
        /// Takes no storage.
        Thin = "thin",
        /// A pointer to type metadata.
        Thick = "thick",
        /// An Objective-C class object.
        ObjC = "objc_metatype",
    }
}

keyword_enum! {
    /// An attribute that makes another type of the type that it stands before.
    Wrapper {
        Weak = "sil_weak",
        Unowned = "sil_unowned",
        Unmanaged = "sil_unmanaged",
        MoveOnly = "moveOnly",
        DynamicSelf = "dynamic_self",
        BlockStorage = "block_storage",
    }
}

impl TypeKind {
    /// Calls `visit` on each type directly inside this one, also those under its own signature.
    pub fn for_each_child(&self, mut visit: impl FnMut(Type)) {
        use BuiltinType::{FixedArray, Vector};
        match self {
            Self::Builtin(FixedArray(count, element)) => {
                [*count, *element].into_iter().for_each(visit)
            }
            Self::Named { args, .. }
            | Self::Opaque { args, .. }
            | Self::Existential(args)
            | Self::Pack { elements: args, .. } => args.iter().copied().for_each(visit),
            Self::Nominal { parent, args, .. } => {
                parent.iter().chain(args).copied().for_each(visit)
            }
            Self::Member { base, args, .. } => {
                [base].into_iter().chain(args).copied().for_each(visit)
            }
            Self::Tuple(elements) => elements.iter().for_each(|element| visit(element.ty)),
            Self::Function(function) => {
                function.parts().for_each(|part| visit(part.ty));
                function.pattern.iter().flat_map(|pattern| &pattern.args).copied().for_each(visit);
            }
            Self::Box(cell) => {
                cell.fields.iter().for_each(|field| visit(field.ty));
                cell.args.iter().copied().for_each(visit);
            }
            Self::Builtin(Vector(_, inner))
            | Self::Metatype { instance: inner, .. }
            | Self::ExistentialMetatype { instance: inner, .. }
            | Self::Opened { existential: inner, .. }
            | Self::Expansion(inner)
            | Self::Each(inner)
            | Self::Wrapped(_, inner) => visit(*inner),
            Self::Unknown
            | Self::Builtin(_)
            | Self::Param(_)
            | Self::Inverse(_)
            | Self::PackElement { .. }
            | Self::Integer(_) => {}
        }
    }
}
