//! The variables, properties and buffers that addresses point into.

use hashbrown::HashMap;
use ir_core::types::Convention;
use ir_core::{
    Changes, FunctionFlag, FunctionId, Inst, InstId, Module, ModuleAnalysis, Name, Opcode, ValueId,
    View, inst,
};

use crate::Through;

/// A piece of memory that is accessed as a unit. Equal storages are the same memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// A field of a box.
    Box {
        /// The reference root of the box.
        object: ValueId,
        /// Which field.
        field: u32,
    },
    /// The slot of this `alloc_stack`, `alloc_vector` or `alloc_pack`.
    Stack(ValueId),
    /// The global of this name.
    Global(Name),
    /// A stored property of an object.
    Class {
        /// The reference root of the object.
        object: ValueId,
        /// The name of the property.
        field: Name,
    },
    /// The tail-allocated elements of an object.
    Tail {
        /// The reference root of the object.
        object: ValueId,
    },
    /// What this parameter, an address or a raw pointer, points to.
    Argument(ValueId),
    /// What a coroutine has yielded as this value.
    Yield(ValueId),
    /// What this `begin_access` covers. Only [`crate::Access::innermost_storage`] gives it.
    Nested(InstId),
    /// What this value points to, which may be any memory whose address has escaped.
    Unidentified(ValueId),
}

/// The variants of [`Storage`], without their contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is that of `Storage`")]
pub enum StorageKind {
    Box,
    Stack,
    Global,
    Class,
    Tail,
    Argument,
    Yield,
    Nested,
    Unidentified,
}

impl StorageKind {
    /// The word that `ossa analyze` prints.
    pub fn word(self) -> &'static str {
        match self {
            Self::Box => "box",
            Self::Stack => "stack",
            Self::Global => "global",
            Self::Class => "class",
            Self::Tail => "tail",
            Self::Argument => "argument",
            Self::Yield => "yield",
            Self::Nested => "nested",
            Self::Unidentified => "unidentified",
        }
    }
}

impl Storage {
    /// The storage of an address or pointer that is derived from no other.
    pub(super) fn named_by(
        view: View<'_>,
        base: ValueId,
        root: impl Fn(ValueId) -> ValueId,
    ) -> Self {
        let unidentified = Self::Unidentified(base);
        let Some(inst) = view.def_inst(base) else {
            return if view.is_parameter(base) { Self::Argument(base) } else { unidentified };
        };
        match view.decode(inst) {
            Some(Inst::AllocStack(_) | Inst::AllocVector(_) | Inst::AllocPack(_)) => {
                Self::Stack(base)
            }
            Some(Inst::ProjectBox(project)) => {
                Self::Box { object: root(project.cell), field: project.index }
            }
            Some(Inst::GlobalAddr(address)) => Self::Global(address.global),
            Some(Inst::RefElementAddr(element)) => {
                Self::Class { object: root(element.object), field: view.cx()[element.field].name }
            }
            Some(Inst::RefTailAddr(tail)) => Self::Tail { object: root(tail.object) },
            Some(Inst::BeginApply(_)) => Self::Yield(base),
            Some(Inst::Apply(call)) => {
                addressed_global(view, call.callee).map_or(unidentified, Self::Global)
            }
            _ => unidentified,
        }
    }

    /// Which variant it is.
    pub fn kind(self) -> StorageKind {
        match self {
            Self::Box { .. } => StorageKind::Box,
            Self::Stack(_) => StorageKind::Stack,
            Self::Global(_) => StorageKind::Global,
            Self::Class { .. } => StorageKind::Class,
            Self::Tail { .. } => StorageKind::Tail,
            Self::Argument(_) => StorageKind::Argument,
            Self::Yield(_) => StorageKind::Yield,
            Self::Nested(_) => StorageKind::Nested,
            Self::Unidentified(_) => StorageKind::Unidentified,
        }
    }

    /// The reference root of the object or box that it lies in.
    pub fn object(self) -> Option<ValueId> {
        match self {
            Self::Box { object, .. } | Self::Class { object, .. } | Self::Tail { object } => {
                Some(object)
            }
            _ => None,
        }
    }

    /// How the caller has passed it, if it is an indirect parameter or result.
    pub fn convention(self, view: View<'_>) -> Option<Convention> {
        let Self::Argument(parameter) = self else { return None };
        let count = view.args(view.entry()).len();
        let convention = view.own_type()?.argument(view.position(parameter), count)?.convention;
        (convention.is_indirect() && view.ty(parameter).is_address()).then_some(convention)
    }

    /// Whether it is a parameter that the function can reach in no other way.
    pub fn is_exclusive_argument(self, view: View<'_>) -> bool {
        use Convention::{In, InConstant, InCxx, Inout, Out};
        matches!(self.convention(view), Some(In | InConstant | InCxx | Inout | Out))
    }

    /// Whether it is the text of a string literal, which is constant and no part of any variable.
    pub fn is_literal(self, view: View<'_>) -> bool {
        matches!(self, Self::Unidentified(pointer) if view.def_as::<inst::StringLiteral>(pointer).is_some())
    }

    /// Whether the two certainly share no memory, whatever has escaped.
    pub fn is_distinct_from(self, view: View<'_>, other: Self) -> bool {
        use Storage::*;
        match (self, other) {
            _ if self == other => false,
            (text, Box { .. } | Stack(_) | Global(_) | Class { .. } | Tail { .. })
            | (Box { .. } | Stack(_) | Global(_) | Class { .. } | Tail { .. }, text)
                if text.is_literal(view) =>
            {
                true
            }
            (Yield(_) | Nested(_) | Unidentified(_), _)
            | (_, Yield(_) | Nested(_) | Unidentified(_)) => false,
            (Argument(_), Argument(_)) => {
                self.is_exclusive_argument(view) || other.is_exclusive_argument(view)
            }
            (argument @ Argument(_), rest) | (rest, argument @ Argument(_)) => {
                matches!(rest, Stack(_))
                    || rest.object().is_some_and(|object| is_allocation(view, object))
                    || argument.is_exclusive_argument(view)
            }
            _ => match self.object().zip(other.object()) {
                Some((first, second)) if self.is_same_property(other) => {
                    are_distinct_objects(view, first, second)
                }
                _ => true,
            },
        }
    }

    /// Whether the two are the same part of what may be two objects.
    pub(super) fn is_same_property(self, other: Self) -> bool {
        match (self, other) {
            (Self::Box { field, .. }, Self::Box { field: other, .. }) => field == other,
            (Self::Class { field, .. }, Self::Class { field: other, .. }) => field == other,
            (Self::Tail { .. }, Self::Tail { .. }) => true,
            _ => false,
        }
    }
}

/// Whether `value` is an object or box that its own instruction makes.
pub(crate) fn is_allocation(view: View<'_>, value: ValueId) -> bool {
    view.def_inst(value).is_some_and(|inst| {
        matches!(view.opcode(inst), Opcode::AllocRef | Opcode::AllocRefDynamic | Opcode::AllocBox)
    })
}

fn are_distinct_objects(view: View<'_>, first: ValueId, second: ValueId) -> bool {
    let is_newer =
        |new, old| is_allocation(view, new) && (is_allocation(view, old) || view.is_parameter(old));
    first != second && (is_newer(first, second) || is_newer(second, first))
}

/// The global whose address each addressor returns, as far as their bodies tell.
pub(crate) struct Addressors(HashMap<FunctionId, Name>);

impl ModuleAnalysis for Addressors {
    const DEPENDS_ON: Changes = Changes::all();

    fn compute(module: &Module) -> Self {
        let addressors = module.functions().filter(|&id| is_addressor(module, id));
        Self(addressors.filter_map(|id| Some((id, returned_global(module.body(id)?)?))).collect())
    }
}

fn is_addressor(module: &Module, id: FunctionId) -> bool {
    let header = module.header(id);
    header.has(FunctionFlag::GlobalInit) && !header.has(FunctionFlag::DynamicallyReplaceable)
}

/// The global whose address `callee` returns, if it is an addressor.
fn addressed_global(view: View<'_>, callee: ValueId) -> Option<Name> {
    let id = view.module.find_function(view.def_as::<inst::FunctionRef>(callee)?.function)?;
    is_addressor(view.module, id)
        .then(|| view.module.analysis::<Addressors>().0.get(&id).copied())?
}

fn returned_global(body: View<'_>) -> Option<Name> {
    let mut returns =
        body.blocks().filter_map(|block| body.get::<inst::Return>(body.terminator(block)?));
    let returned = returns.next().filter(|_| returns.next().is_none())?.value;
    let address = (Through::ADDRESS_CASTS | Through::DEPENDENCE).root(&body, returned);
    Some(body.def_as::<inst::GlobalAddr>(address)?.global)
}
