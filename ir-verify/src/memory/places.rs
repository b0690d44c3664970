//! The memory that a function owns, split into the fields that it names.

use std::ops::Range;

use hashbrown::HashMap;
use ir_core::types::{Fact, TypeKind};
use ir_core::{DeclKind, Type, Types, ValueId, View};

/// A whole slot, argument or yield, or a field at any depth. A field comes after its parent.
pub(super) type PlaceId = u32;

struct Place {
    root: PlaceId,
    /// The place that it is a field of, and its position there.
    parent: Option<(PlaceId, u32)>,
    address: ValueId,
    ty: Type,
    /// The type whose fields its children are. An enum or existential has that of its payload.
    split_as: Option<Type>,
    /// On a root: whether something that we cannot follow happens to it.
    is_lost: bool,
    /// The cells of the parts that need destroying, and of those that do not.
    cells: [Range<u32>; 2],
    cells_before: u32,
}

#[derive(Default)]
pub(super) struct Places {
    all: Vec<Place>,
    children: HashMap<(PlaceId, u32), PlaceId>,
}

impl Places {
    pub fn len(&self) -> u32 {
        self.all.len() as u32
    }

    fn add(&mut self, address: ValueId, ty: Type, parent: Option<(PlaceId, u32)>) -> PlaceId {
        let id = self.len();
        let root = parent.map_or(id, |(parent, _)| self.root(parent));
        let cells = [0..0, 0..0];
        self.all.push(Place {
            root,
            parent,
            address,
            ty,
            split_as: None,
            is_lost: false,
            cells,
            cells_before: 0,
        });
        id
    }

    pub fn add_root(&mut self, address: ValueId, ty: Type) -> PlaceId {
        self.add(address, ty, None)
    }

    /// The field at `index` of `parent`, seen as a `whole`, whose address is `address`.
    pub fn field(
        &mut self,
        parent: PlaceId,
        whole: Type,
        index: u32,
        address: ValueId,
        ty: Type,
    ) -> PlaceId {
        if *self.all[parent as usize].split_as.get_or_insert(whole) != whole {
            self.lose(parent);
        }
        self.child(parent, index).unwrap_or_else(|| {
            let child = self.add(address, ty, Some((parent, index)));
            self.children.insert((parent, index), child);
            child
        })
    }

    pub fn child(&self, parent: PlaceId, index: u32) -> Option<PlaceId> {
        self.children.get(&(parent, index)).copied()
    }

    /// Gives up on all of the memory that `place` is part of.
    pub fn lose(&mut self, place: PlaceId) {
        let root = self.root(place);
        self.all[root as usize].is_lost = true;
    }

    pub fn root(&self, place: PlaceId) -> PlaceId {
        self.all[place as usize].root
    }

    /// The address of the whole memory that `place` is part of.
    pub fn root_address(&self, place: PlaceId) -> ValueId {
        self.all[self.root(place) as usize].address
    }

    pub fn cells(&self, place: PlaceId) -> [Range<u32>; 2] {
        self.all[place as usize].cells.clone()
    }

    /// How many cells the roots before `place` have.
    pub fn cells_before(&self, place: PlaceId) -> u32 {
        self.all[place as usize].cells_before
    }

    /// Gives each place consecutive cells: those of its children, and one for all its other fields.
    pub fn assign_cells(&mut self, types: Types<'_>) -> u32 {
        let mut sizes = vec![[0; 2]; self.all.len()];
        for (id, place) in self.all.iter().enumerate().rev() {
            if self.all[place.root as usize].is_lost {
                continue;
            }
            let own = match place.split_as {
                None => parts_of(types, place.ty),
                Some(whole) => {
                    let fields = (0..).zip(types.element_types(whole).unwrap_or_default());
                    let unnamed =
                        fields.filter(|&(index, _)| self.child(id as u32, index).is_none());
                    unnamed
                        .map(|(_, ty)| parts_of(types, ty))
                        .fold([0; 2], |a, b| [a[0] | b[0], a[1] | b[1]])
                }
            };
            let size = [sizes[id][0] + own[0], sizes[id][1] + own[1]];
            sizes[id] = size;
            if let Some((parent, _)) = place.parent {
                (0..2).for_each(|kind| sizes[parent as usize][kind] += size[kind]);
            }
        }
        let (mut total, mut next_free) = (0, vec![[0; 2]; self.all.len()]);
        for (id, place) in self.all.iter_mut().enumerate() {
            place.cells_before = total;
            for kind in 0..2 {
                let free = place
                    .parent
                    .map_or(&mut total, |(parent, _)| &mut next_free[parent as usize][kind]);
                place.cells[kind] = *free..*free + sizes[id][kind];
                *free = place.cells[kind].end;
                next_free[id][kind] = place.cells[kind].start;
            }
        }
        total
    }

    /// For each cell, the smallest place that has it.
    pub fn by_cell(&self) -> HashMap<u32, PlaceId> {
        let last_cells = self.all.iter().zip(0..).flat_map(|(place, id)| {
            place.cells.iter().filter_map(move |cells| Some((cells.clone().next_back()?, id)))
        });
        last_cells.collect()
    }

    /// `%3` or `%3.left.0`.
    pub fn name(&self, view: View<'_>, place: PlaceId) -> String {
        let mut words = Vec::new();
        let mut current = &self.all[place as usize];
        while let Some((parent, index)) = current.parent {
            current = &self.all[parent as usize];
            let decl = current.split_as.and_then(|whole| view.types().decl(whole));
            let field = decl.and_then(|(_, decl)| decl.fields.get(index as usize));
            words.push(
                field.map_or_else(|| index.to_string(), |field| view.cx()[field.name].to_owned()),
            );
        }
        words.push(view.value_label(current.address));
        words.reverse();
        words.join(".")
    }

    /// Whether only some fields of `place` have places of their own.
    pub fn is_split(&self, place: PlaceId) -> bool {
        self.all[place as usize].split_as.is_some()
    }
}

/// How many cells of each kind stand for an unsplit `ty`. What is unknown or empty has none.
fn parts_of(types: Types<'_>, ty: Type) -> [u32; 2] {
    match types.properties(ty).trivial {
        Fact::No => [1, 0],
        Fact::Yes if !is_empty(types, ty) => [0, 1],
        _ => [0, 0],
    }
}

/// Whether the trivial type `ty` may have no bits, and so needs no initializing.
pub(super) fn is_empty(types: Types<'_>, ty: Type) -> bool {
    let ty = types.unwrapped(ty);
    match (types.kind(ty), types.decl(ty)) {
        (TypeKind::Tuple(elements), _) => {
            elements.iter().all(|element| is_empty(types, element.ty))
        }
        (_, Some((_, decl))) if decl.kind == DeclKind::Struct => decl.fields.iter().all(|field| {
            types.field_type(ty, field.name).is_none_or(|field| is_empty(types, field))
        }),
        (_, Some((_, decl))) => decl.kind == DeclKind::Enum && decl.cases.is_empty(),
        _ => false,
    }
}
