//! What a module says about a function apart from its body.

use super::Verbatim;
use crate::keyword::keyword_enum;
use crate::types::{Convention, FunctionType, Representation, TypeEnv, TypeKind};
use crate::{Name, Types, Written};

keyword_enum! {
    /// Who can see a function, global or table, and who emits it.
    Linkage {
        Public = "public",
        PublicNonAbi = "non_abi",
        Package = "package",
        PackageNonAbi = "package_non_abi",
        Hidden = "hidden",
        Shared = "shared",
        Private = "private",
        PublicExternal = "public_external",
        PackageExternal = "package_external",
        HiddenExternal = "hidden_external",
        SharedExternal = "shared_external",
        PrivateExternal = "private_external",
    }
}

keyword_enum! {
    /// An attribute of a function, global or table that is only present or absent.
    FunctionFlag {
        Ossa = "ossa",
        Canonical = "canonical",
        Serialized = "serialized",
        Serializable = "serializable",
        Transparent = "transparent",
        Thunk = "thunk",
        NoInline = "noinline",
        AlwaysInline = "always_inline",
        NoOptimization = "Onone",
        GlobalInit = "global_init",
        GlobalInitOnce = "global_init_once_fn",
        LazyGetter = "lazy_getter",
        DynamicallyReplaceable = "dynamically_replacable",
        ReadNone = "readnone",
        ReadOnly = "readonly",
        ReleaseNone = "releasenone",
        ReadWrite = "readwrite",
        Used = "used",
        /// On a global.
        Let = "let",
    }
}

/// One bracketed attribute of a function, global or table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// One that ossa acts on.
    Flag(FunctionFlag),
    /// `[_semantics "name"]`.
    Semantics(Name),
    /// Any other: the text between the brackets, and the strings in it, which may name functions.
    Other(Box<Verbatim>),
}

/// `[%0: read v**, noescape]` or `[global: write]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EffectList {
    /// The argument that it describes, or `None` for everything else.
    pub argument: Option<u32>,
    /// Each effect with its path, as written.
    pub effects: Vec<Name>,
}

/// What a function has in place of its code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Implementation {
    /// Nothing: it is defined elsewhere.
    External,
    /// A body.
    Body,
    /// A body with an unknown instruction, which is carried through as text.
    Unread(Box<Verbatim>),
}

/// The name, linkage, attributes and type of a function.
#[derive(Clone, Debug)]
pub struct FunctionHeader {
    /// Its name, without the `@`.
    pub name: Name,
    /// Its linkage, if written.
    pub linkage: Option<Linkage>,
    /// Its attributes, in order. Whether a body has ownership is for the body to say.
    pub attributes: Vec<Attribute>,
    /// Its type.
    pub ty: Written,
    /// What the meaning of the types in its body depends on.
    pub env: TypeEnv,
    /// The effects that it is declared to have.
    pub effects: Vec<EffectList>,
    /// Whether it has code.
    pub implementation: Implementation,
    /// Where it starts in the module's source.
    pub offset: Option<u32>,
}

impl FunctionHeader {
    /// Makes the type, which is as spelled, canonical, and works out the environment of the body.
    pub fn resolve(&mut self, types: Types<'_>) {
        let spelled = types.function(self.ty.ty.ty()).and_then(|function| function.generics);
        self.env = TypeEnv {
            generics: spelled.map(|generics| types.declare_generics(generics)),
            serialized: self.has(FunctionFlag::Serialized) || self.has(FunctionFlag::Serializable),
        };
        let mut ty = types.canonical(self.ty.ty.ty());
        // A function has no context, even if its type does not say so.
        if let Some(function) = types.function(ty)
            && function.repr == Representation::Thick(Convention::Unowned)
        {
            let thin = FunctionType { repr: Representation::Thin, ..function.clone() };
            ty = types.cx().ty(TypeKind::Function(Box::new(thin)));
        }
        self.ty.ty = self.ty.ty.with(ty);
    }

    /// Whether it has the attribute `flag`.
    pub fn has(&self, flag: FunctionFlag) -> bool {
        self.attributes.contains(&Attribute::Flag(flag))
    }

    /// The names in its `[_semantics]` attributes.
    pub fn semantics(&self) -> impl Iterator<Item = Name> + '_ {
        self.attributes.iter().filter_map(|attribute| {
            if let Attribute::Semantics(name) = attribute { Some(*name) } else { None }
        })
    }

    /// Its linkage, written or implied.
    pub fn effective_linkage(&self) -> Linkage {
        self.linkage.unwrap_or(if self.implementation == Implementation::External {
            Linkage::PublicExternal
        } else {
            Linkage::Public
        })
    }

    pub(super) fn named_functions(&self) -> impl Iterator<Item = Name> + '_ {
        let unread = if let Implementation::Unread(body) = &self.implementation {
            Some(&**body)
        } else {
            None
        };
        let attributes = self.attributes.iter().filter_map(|attribute| {
            if let Attribute::Other(text) = attribute { Some(&**text) } else { None }
        });
        attributes.chain(unread).flat_map(|verbatim| verbatim.functions.iter().copied())
    }
}
