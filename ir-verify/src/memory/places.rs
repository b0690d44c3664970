//! The memory that a function owns, split into the fields that it names.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use ir_core::types::{BuiltinType, Fact, TypeKind};
use ir_core::{DeclKind, Type, Types, ValueId, View};
use smallvec::{SmallVec, smallvec};

use crate::flow::nested_runs;

/// A whole slot, argument or yield, or a field at any depth. A field comes after its parent.
///
/// An enum or existential has a child for each type of payload whose fields are named. Its own
/// cell stands for any other payload.
pub(super) type PlaceId = u32;

/// How well the check knows what happens to a place. A field is known no better than its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// All its uses are known.
    Followed,
    /// Its address escapes, so whatever reaches unknown memory may reach it.
    Escaped,
    /// Something that cannot be followed happens to it.
    Lost,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Children {
    None,
    Fields,
    /// So many types of payload.
    Payloads(u32),
}

struct Place {
    root: PlaceId,
    /// The place that it is a field of, and its position there.
    parent: Option<(PlaceId, u32)>,
    address: ValueId,
    ty: Type,
    children: Children,
    /// The innermost payload that it is, or is part of.
    payload: Option<PlaceId>,
    standing: Standing,
    /// The worst standing of any part, and whether Swift leaves it unchecked. Only roots have these.
    worst: Standing,
    is_excused: bool,
    is_more_than_its_fields: bool,
    /// The cells of the parts that need destroying, and of those that do not.
    cells: [Range<u32>; 2],
    /// Where the cells of the first root that is not before it start.
    next_root_cells: [u32; 2],
}

#[derive(Default)]
pub(super) struct Places {
    all: Vec<Place>,
    children: HashMap<(PlaceId, u32), PlaceId>,
    payloads: HashMap<(PlaceId, Type), PlaceId>,
    /// Where the cells of each kind end.
    ends: [u32; 2],
}

impl Places {
    pub fn len(&self) -> u32 {
        self.all.len() as u32
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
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
            children: Children::None,
            payload: parent.and_then(|(parent, _)| self.all[parent as usize].payload),
            standing: Standing::Followed,
            worst: Standing::Followed,
            is_excused: false,
            is_more_than_its_fields: false,
            cells,
            next_root_cells: [0; 2],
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
        let parent = self.seen_as(parent, whole).unwrap_or_else(|| self.add_payload(parent, whole));
        self.all[parent as usize].children = Children::Fields;
        self.child(parent, index).unwrap_or_else(|| {
            let child = self.add(address, ty, Some((parent, index)));
            self.children.insert((parent, index), child);
            child
        })
    }

    /// `place` if it has the type `ty`, or else its payload of that type.
    pub fn seen_as(&self, place: PlaceId, ty: Type) -> Option<PlaceId> {
        let is_itself = self.all[place as usize].ty == ty;
        is_itself.then_some(place).or_else(|| self.payloads.get(&(place, ty)).copied())
    }

    fn add_payload(&mut self, container: PlaceId, ty: Type) -> PlaceId {
        let Place { address, children, .. } = &mut self.all[container as usize];
        *children = Children::Payloads(if let Children::Payloads(count) = *children {
            count + 1
        } else {
            1
        });
        let address = *address;
        let payload = self.add(address, ty, Some((container, 0)));
        self.all[payload as usize].payload = Some(payload);
        self.payloads.insert((container, ty), payload);
        payload
    }

    /// The cells of the payloads that cannot be there while `place` is in use.
    pub fn excluded_by(&self, place: PlaceId) -> impl Iterator<Item = Range<u32>> {
        let within = |place: PlaceId| {
            let payload = &self.all[self.all[place as usize].payload? as usize];
            Some((payload, payload.parent?.0))
        };
        let levels = std::iter::successors(within(place), move |&(_, container)| within(container));
        levels.flat_map(|(payload, container)| {
            let kinds = self.cells(container).into_iter().zip(&payload.cells);
            kinds.flat_map(|(all, own)| [all.start..own.start, own.end..all.end])
        })
    }

    pub fn child(&self, parent: PlaceId, index: u32) -> Option<PlaceId> {
        self.children.get(&(parent, index)).copied()
    }

    /// Gives up on `place` and its fields.
    pub fn lose(&mut self, place: PlaceId) {
        self.demote(place, Standing::Lost);
    }

    pub fn demote(&mut self, place: PlaceId, to: Standing) {
        let root = self.root(place) as usize;
        self.all[place as usize].standing = self.all[place as usize].standing.max(to);
        self.all[root].worst = self.all[root].worst.max(to);
        self.excuse(place);
    }

    /// Notes that Swift checks none of the memory that `place` is part of.
    pub fn excuse(&mut self, place: PlaceId) {
        let root = self.root(place) as usize;
        self.all[root].is_excused = true;
    }

    pub fn is_excused(&self, place: PlaceId) -> bool {
        self.all[self.root(place) as usize].is_excused
    }

    /// Whether all parts of `place` are followed together.
    pub fn is_uniform(&self, place: PlaceId) -> bool {
        self.all[place as usize].standing == self.all[self.root(place) as usize].worst
    }

    pub fn any_escapes(&self) -> bool {
        self.all.iter().any(|place| place.standing == Standing::Escaped)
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

    /// The cells of all the roots from `first` on.
    pub fn cells_from(&self, first: PlaceId) -> [Range<u32>; 2] {
        let [owning, trivial] = self.all[first as usize].next_root_cells;
        [owning..self.ends[0], trivial..self.ends[1]]
    }

    /// Gives each place one cell of each kind for the fields that have no place, and then those of
    /// its children. Only the places of the `chosen` standing get any. Says how many there are.
    pub fn assign_cells(&mut self, types: Types<'_>, chosen: Standing) -> u32 {
        let own: Vec<[u32; 2]> = (0..self.len()).map(|id| self.settle(types, id, chosen)).collect();
        let mut total = 0;
        for kind in 0..2 {
            let parent = |place: usize| self.all[place].parent.map(|(parent, _)| parent as usize);
            let runs = nested_runs(own.iter().map(|own| own[kind]), parent);
            let base = total;
            for (place, run) in self.all.iter_mut().zip(runs) {
                place.next_root_cells[kind] = total;
                place.cells[kind] = base + run.start..base + run.end;
                total = total.max(base + run.end);
            }
            self.ends[kind] = total;
        }
        for (place, own) in self.all.iter_mut().zip(own) {
            let for_other_payloads = if place.children == Children::Fields { 0 } else { own[0] };
            place.is_more_than_its_fields = place.children != Children::None
                && place.cells[0].len() <= for_other_payloads as usize
                && (types.properties(place.ty).copyable == Fact::No
                    || matches!(types.kind(place.ty), TypeKind::Existential(_)));
        }
        total
    }

    /// Gives `id` its final standing, once its parent has that, and says how many cells of each kind
    /// it has apart from those of its children.
    fn settle(&mut self, types: Types<'_>, id: PlaceId, chosen: Standing) -> [u32; 2] {
        let Place { parent, ty, children, standing, .. } = self.all[id as usize];
        let standing =
            parent.map_or(standing, |(it, _)| standing.max(self.all[it as usize].standing));
        self.all[id as usize].standing = standing;
        match children {
            // Which payload is there may change through a part that is not followed. So nothing can
            // stand for the others, and of several that are named none can be trusted.
            Children::Payloads(count) if !self.is_uniform(id) => {
                if count > 1 {
                    self.all[id as usize].standing = Standing::Lost;
                }
                [0; 2]
            }
            _ if standing != chosen => [0; 2],
            Children::None | Children::Payloads(_) => parts_of(types, ty),
            Children::Fields => {
                let fields = (0..).zip(types.element_types(ty).unwrap_or_default());
                let unnamed = fields.filter(|&(index, _)| self.child(id, index).is_none());
                unnamed
                    .map(|(_, ty)| parts_of(types, ty))
                    .fold([0; 2], |a, b| [a[0] | b[0], a[1] | b[1]])
            }
        }
    }

    /// For each cell, the smallest place that has it.
    pub fn by_cell(&self) -> HashMap<u32, PlaceId> {
        let first_cells = self.all.iter().zip(0..).flat_map(|(place, id)| {
            place.cells.iter().filter_map(move |cells| Some((cells.clone().next()?, id)))
        });
        first_cells.collect()
    }

    /// `%3` or `%3.left.0`.
    pub fn name(&self, view: View<'_>, place: PlaceId) -> String {
        let mut words = Vec::new();
        let mut current = &self.all[place as usize];
        while let Some((parent, index)) = current.parent {
            current = &self.all[parent as usize];
            if current.children != Children::Fields {
                continue;
            }
            let decl = view.types().decl(current.ty);
            let field = decl.and_then(|(_, decl)| decl.fields.get(index as usize));
            words.push(
                field.map_or_else(|| index.to_string(), |field| view.cx()[field.name].to_owned()),
            );
        }
        words.push(view.value_label(current.address));
        words.reverse();
        words.join(".")
    }

    /// Whether `place` is split into fields, and needs destroying although none of them does, as a
    /// noncopyable value and an existential do.
    pub fn is_more_than_its_fields(&self, place: PlaceId) -> bool {
        self.all[place as usize].is_more_than_its_fields
    }

    /// Whether only some fields of `place` have places of their own.
    pub fn is_split(&self, place: PlaceId) -> bool {
        self.all[place as usize].children != Children::None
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
    let mut parts: SmallVec<[Type; 8]> = smallvec![ty];
    // Only what has several parts can be met so often that it needs remembering.
    let mut seen = HashSet::new();
    while let Some(ty) = parts.pop().map(|ty| types.unwrapped(ty)) {
        let known = parts.len();
        match (types.kind(ty), types.decl(ty)) {
            (TypeKind::Tuple(elements), _) => parts.extend(elements.iter().map(|part| part.ty)),
            (&TypeKind::Builtin(BuiltinType::FixedArray(count, element)), _) => {
                parts
                    .extend(matches!(types.kind(count), TypeKind::Integer(1..)).then_some(element));
            }
            (_, Some((_, decl))) if decl.kind == DeclKind::Struct => {
                parts.extend(
                    decl.fields.iter().filter_map(|field| types.field_type(ty, field.name)),
                );
            }
            (_, Some((_, decl))) if decl.kind == DeclKind::Enum && decl.cases.is_empty() => {}
            _ => return false,
        }
        if parts.len() > known + 1 && !seen.insert(ty) {
            parts.truncate(known);
        }
    }
    true
}
