//! The type of a value: an object or an address.

use crate::{Id, Name, Type};

/// The type of a value: `$T` or `$*T`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SilType(u32);

impl SilType {
    /// The type of a value about which nothing is known.
    pub const UNKNOWN: Self = Self(0);

    /// `$T`.
    #[inline]
    pub fn object(ty: Type) -> Self {
        Self((ty.index() as u32) << 1)
    }

    /// `$*T`.
    #[inline]
    pub fn address(ty: Type) -> Self {
        Self(Self::object(ty).0 | 1)
    }

    /// Whether this is `$*T`.
    #[inline]
    pub fn is_address(self) -> bool {
        self.0 & 1 == 1
    }

    /// The `T` of `$T` or `$*T`.
    #[inline]
    pub fn ty(self) -> Type {
        Type::new(self.0 as usize >> 1)
    }

    /// `ty`, as an address if this is one.
    #[inline]
    pub fn with(self, ty: Type) -> Self {
        Self(Self::object(ty).0 | (self.0 & 1))
    }

    /// `$T`, for `$T` or `$*T`.
    #[inline]
    pub fn to_object(self) -> Self {
        Self(self.0 & !1)
    }

    /// `$*T`, for `$T` or `$*T`.
    #[inline]
    pub fn to_address(self) -> Self {
        Self(self.0 | 1)
    }

    /// Whether `T` is [`Type::UNKNOWN`].
    #[inline]
    pub fn is_unknown(self) -> bool {
        self.to_object() == Self::UNKNOWN
    }
}

impl std::fmt::Debug for SilType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "${}{:?}", if self.is_address() { "*" } else { "" }, self.ty())
    }
}

/// A type together with the way that the input spelled it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Written {
    /// The type, which is what compares.
    pub ty: SilType,
    /// The text after `$` or `$*`. Without one, the canonical form is printed.
    pub spelling: Option<Name>,
}

impl Written {
    /// No type, and so no spelling.
    pub const UNKNOWN: Self = Self { ty: SilType::UNKNOWN, spelling: None };

    /// Replaces the type by `ty`, keeping the spelling if it still fits.
    pub fn replaced(self, ty: SilType) -> Self {
        Self { ty, spelling: self.spelling.filter(|_| ty.ty() == self.ty.ty()) }
    }
}

impl From<SilType> for Written {
    fn from(ty: SilType) -> Self {
        Self { ty, spelling: None }
    }
}

impl From<Type> for Written {
    fn from(ty: Type) -> Self {
        SilType::object(ty).into()
    }
}
