//! The pattern of a `keypath` instruction.

use crate::keyword::keyword_enum;
use crate::{Member, Name, TypeList, TypedSymbol, Written};

/// `<T> (root $R; component; …)`. Its types are as spelled, under its own signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeyPathPattern {
    /// The text of its generic signature.
    pub signature: Option<Name>,
    /// Its Objective-C key path string.
    pub objc: Option<Name>,
    /// The type that it starts from.
    pub root: Written,
    /// The steps from there.
    pub components: Vec<KeyPathComponent>,
}

keyword_enum! {
    /// What a step of a key path does.
    ComponentKind {
        StoredProperty = "stored_property",
        GettableProperty = "gettable_property",
        SettableProperty = "settable_property",
        OptionalChain = "optional_chain",
        OptionalForce = "optional_force",
        OptionalWrap = "optional_wrap",
        TupleElement = "tuple_element",
    }
}

/// What identifies a step of a key path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ComponentId {
    /// `@function : $Type`.
    Function(TypedSymbol),
    /// `#Type.member`, or a tuple position.
    Member(Member),
    /// `##Type.property`.
    Property(Member),
}

/// One step of a key path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeyPathComponent {
    /// What it does.
    pub kind: ComponentKind,
    /// The type that it gives.
    pub ty: Written,
    /// What identifies it.
    pub id: Option<ComponentId>,
    /// The getter of a computed property.
    pub getter: Option<TypedSymbol>,
    /// Its setter.
    pub setter: Option<TypedSymbol>,
    /// The indices of a subscript.
    pub indices: Vec<KeyPathIndex>,
    /// The function that compares indices.
    pub equals: Option<TypedSymbol>,
    /// The function that hashes them.
    pub hash: Option<TypedSymbol>,
    /// The property of another module that it stands for, and its generic arguments.
    pub external: Option<(Member, TypeList)>,
}

/// `%$0 : $Formal : $Lowered`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeyPathIndex {
    /// Which operand of the instruction it is.
    pub operand: u32,
    /// Its formal type.
    pub formal: Written,
    /// Its lowered type.
    pub lowered: Written,
}

impl KeyPathPattern {
    /// The functions that the pattern refers to.
    pub fn functions(&self) -> impl Iterator<Item = Name> + '_ {
        self.components.iter().flat_map(|component| {
            let id = match component.id {
                Some(ComponentId::Function(function)) => Some(function),
                _ => None,
            };
            [id, component.getter, component.setter, component.equals, component.hash]
                .into_iter()
                .flatten()
                .map(|f| f.name)
        })
    }
}
