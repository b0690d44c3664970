//! Which memory an address refers to: its storage, and the path within that.

mod path;
mod storage;
mod visit;

use std::sync::OnceLock;

use ir_core::{Analysis, Changes, Flag, IdMap, InstId, Integer, Opcode, Type, ValueId, View, inst};
use path::PathTable;
pub use path::{AccessPath, Offset, Overlap, Projection};
pub(crate) use storage::{Addressors, is_allocation};
pub use storage::{Storage, StorageKind};
pub use visit::{accessed_addresses, is_local_initialization};

use crate::cfg::values_in_flow_order;
use crate::walk::phi_sources;
use crate::{Origins, Through};

/// What is known about one address or raw pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The variable, property or buffer that it points into.
    pub storage: Storage,
    /// The address or pointer that names the storage, and from which it is derived.
    pub base: ValueId,
    /// Where in the storage it points.
    pub path: AccessPath,
    /// The innermost `begin_access` that it is derived from, or defined by.
    pub scope: Option<InstId>,
    /// A type that the memory must really hold, so that aliasing may go by it. For a payload or
    /// the contents of an existential, which other types take turns in, it is that of the whole.
    pub typed_as: Option<Type>,
}

impl Access {
    /// The storage, or [`Storage::Nested`] if the address lies in an access scope.
    pub fn innermost_storage(&self) -> Storage {
        self.scope.map_or(self.storage, Storage::Nested)
    }

    fn of_base(view: View<'_>, base: ValueId, storage: Storage) -> Self {
        let is_typed = match storage {
            Storage::Stack(_)
            | Storage::Box { .. }
            | Storage::Class { .. }
            | Storage::Tail { .. } => true,
            Storage::Argument(_) => view.ty(base).is_address(),
            _ => false,
        };
        let ty = pointee(view, base);
        Self {
            storage,
            base,
            path: AccessPath::whole(ty),
            scope: None,
            typed_as: is_typed.then_some(ty),
        }
    }
}

/// The [`Access`] of every address and raw pointer of a function.
#[derive(Debug, Default)]
pub struct Accesses {
    positions: IdMap<ValueId, Option<u32>>,
    accesses: Vec<Access>,
    paths: PathTable,
    /// Worked out when first asked for, as most functions reach into no object.
    objects: OnceLock<Origins>,
}

impl Accesses {
    /// What `address` refers to. Any other value, and `undef`, is unidentified.
    #[inline]
    pub fn of(&self, address: ValueId) -> Access {
        self.known(address).unwrap_or(Access {
            storage: Storage::Unidentified(address),
            base: address,
            path: AccessPath::whole(Type::UNKNOWN),
            scope: None,
            typed_as: None,
        })
    }

    /// The storage that `address` points into.
    #[inline]
    pub fn storage(&self, address: ValueId) -> Storage {
        self.known(address).map_or(Storage::Unidentified(address), |access| access.storage)
    }

    /// The projections of `path`, outermost first.
    pub fn projections(&self, path: AccessPath) -> impl Iterator<Item = Projection> + use<> {
        self.paths.steps(path).into_iter().map(|step| step.0)
    }

    /// How the memory at two addresses is related, judging by storage and path alone.
    pub fn overlap(&self, view: View<'_>, first: ValueId, second: ValueId) -> Overlap {
        if first == second {
            return Overlap::Same;
        }
        let (first, second) = (self.of(first), self.of(second));
        if first.storage == second.storage {
            self.paths.overlap(first.path, second.path)
        } else if first.storage.is_distinct_from(view, second.storage) {
            Overlap::Disjoint
        } else if first.storage.is_same_property(second.storage)
            && self.paths.overlap(first.path, second.path) == Overlap::Disjoint
        {
            // Two objects are either one or wholly apart.
            Overlap::Disjoint
        } else {
            Overlap::Unknown
        }
    }

    /// The value that `reference` comes from, through casts, copies, markers and phis.
    pub fn reference_root(&self, view: View<'_>, reference: ValueId) -> ValueId {
        self.objects.get_or_init(|| Origins::new(&view, Through::SAME_OBJECT)).root(reference)
    }

    /// The access of `address`, unless that is `undef` or newer than this analysis.
    pub(crate) fn known(&self, address: ValueId) -> Option<Access> {
        Some(self.accesses[self.positions[address]? as usize])
    }

    /// The access of `value`, given that of the `source` that it is made from.
    fn derive(&mut self, view: View<'_>, value: ValueId, source: Access) -> Access {
        let Some(inst) = view.def_inst(value) else { return source };
        let (opcode, to) = (view.opcode(inst), pointee(view, value));
        let mut access = source;
        match opcode {
            Opcode::BeginAccess => access.scope = Some(inst),
            Opcode::IndexAddr => {
                let literal = view.def_as::<inst::IntegerLiteral>(view.operand(inst, 1));
                access.path = source.path.indexed(match literal.map(|literal| literal.value) {
                    Some(Integer::Small(index)) => Some(index),
                    _ => None,
                });
            }
            Opcode::TailAddr => (access.path, access.typed_as) = (AccessPath::anywhere(to), None),
            Opcode::UncheckedAddrCast | Opcode::PointerToAddress => {
                access.path = source.path.cast(to);
                access.typed_as = view.flags(inst).has(Flag::Strict).then_some(to);
            }
            _ if Through::classify(opcode).0 == Through::ADDRESS_PROJECTIONS => {
                let projection = Projection::of(view, inst);
                access.path = self.paths.project(source.path, projection, to);
                let is_fixed = matches!(projection, Projection::Field(_) | Projection::Element(_));
                if is_fixed && source.typed_as == Some(pointee(view, view.operand(inst, 0))) {
                    access.typed_as = Some(to);
                }
            }
            _ => {}
        }
        access
    }

    /// The storage that all the inputs of `phi` name, each with a base of its own.
    fn common_storage(&self, view: View<'_>, phi: ValueId) -> Option<Storage> {
        let mut storages = phi_sources(&view, phi).map(|input| Some(self.known(input)?.storage));
        let first = storages.next()??;
        storages.all(|other| other == Some(first)).then_some(first)
    }

    /// The access of a phi whose inputs all point into the storage of `base`.
    fn merge(&self, view: View<'_>, phi: ValueId, base: Access) -> Access {
        let mut inputs = phi_sources(&view, phi).map(|input| self.known(input));
        let first = inputs.next().flatten();
        let agreed = first.filter(|first| {
            inputs.all(|input| input.is_some_and(|input| input.path == first.path))
        });
        let path = agreed.map_or(AccessPath::anywhere(pointee(view, phi)), |agreed| agreed.path);
        Access { path, scope: None, typed_as: None, ..base }
    }
}

impl Analysis for Accesses {
    const DEPENDS_ON: Changes = Changes::INSTRUCTIONS;

    fn compute(view: View<'_>) -> Self {
        let addresses = values_in_flow_order(view, |value| points_to_memory(view, value));
        if addresses.is_empty() {
            return Self::default();
        }
        let step = |value| Through::SAME_STORAGE.step(&view, value);
        let has_phis = addresses.iter().any(|&value| view.is_phi(value));
        let bases = if has_phis { Origins::by_steps(&view, step) } else { Origins::default() };
        let mut table = Self {
            positions: IdMap::filled(view.value_capacity(), None),
            accesses: Vec::with_capacity(addresses.len()),
            paths: PathTable::default(),
            objects: OnceLock::new(),
        };
        for value in addresses {
            let access = if let Some(source) = step(value) {
                let source = table.of(source);
                table.derive(view, value, source)
            } else if let Some(base) = table.known(bases.root(value)) {
                table.merge(view, value, base)
            } else if let Some(storage) = table.common_storage(view, value) {
                table.merge(view, value, Access::of_base(view, value, storage))
            } else {
                let root = |object| table.reference_root(view, object);
                Access::of_base(view, value, Storage::named_by(view, value, root))
            };
            table.positions[value] = Some(table.accesses.len() as u32);
            table.accesses.push(access);
        }
        table
    }
}

/// Whether `value` is an address or a raw pointer.
pub(crate) fn points_to_memory(view: View<'_>, value: ValueId) -> bool {
    let ty = view.ty(value);
    ty.is_address() || ty.ty() == Type::RAW_POINTER
}

fn pointee(view: View<'_>, value: ValueId) -> Type {
    let ty = view.ty(value);
    if ty.is_address() { view.types().unwrapped(ty.ty()) } else { Type::UNKNOWN }
}
