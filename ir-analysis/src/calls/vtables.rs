//! The implementations of class methods.

use std::ops::Range;

use hashbrown::HashMap;
use ir_core::types::TypeKind;
use ir_core::{
    DeclId, DeclKind, DeclTraits, Member, MemberRef, Module, Name, Origin, Type, Types,
    VTableEntry, VTableEntryKind,
};

use super::CalleeList;
use super::hierarchy::Hierarchy;
use super::tables::{find_decl, sees_all_of};

/// One entry of the vtable at a position among the module's.
type Entry = (usize, VTableEntry);

/// Entries by a class, if that is known, and by the base name and kind of their method.
type Index<C> = HashMap<(Option<C>, Name, Option<Name>), Vec<Entry>>;

#[derive(Debug)]
pub(super) struct VTables {
    /// The class of each vtable, unless its bare name is undeclared or ambiguous.
    classes: Vec<Option<DeclId>>,
    /// The place of each vtable's class in the preorder of `hierarchy`, if all its ancestors are known.
    ranks: Vec<Option<usize>>,
    /// The entries by the class that introduces their slot, as the text spells it, sorted by rank.
    by_slot: Index<Name>,
    /// The entries by the class whose table they are in.
    by_class: Index<DeclId>,
    hierarchy: Hierarchy,
    /// How many classes of each name lack a vtable here.
    missing: HashMap<Name, isize>,
}

impl VTables {
    pub fn new(module: &Module) -> Self {
        let (decls, types) = (module.decls(), module.types());
        let (mut by_name, mut missing) = (HashMap::<_, Option<DeclId>>::new(), HashMap::new());
        for (id, decl) in decls.iter() {
            if decl.kind == DeclKind::Class && decl.origin == Origin::Module {
                by_name.entry(decl.name).and_modify(|known| *known = None).or_insert(Some(id));
                *missing.entry(decl.name).or_default() += 1;
            }
        }
        let hierarchy = Hierarchy::new(module);
        let (mut classes, mut by_slot, mut by_class) = (Vec::new(), Index::new(), Index::new());
        for (position, table) in module.vtables().enumerate() {
            let name = match *types.kind(table.class.ty.ty()) {
                TypeKind::Named { name, .. }
                | TypeKind::Nominal { name, .. }
                | TypeKind::Member { name, .. } => Some(name),
                _ => None,
            };
            classes.push(name.and_then(|name| *by_name.get(&name)?));
            if let Some(name) = name.filter(|_| !table.specialized) {
                *missing.entry(name).or_default() -= 1;
            }
            for &entry in &table.entries {
                let method = &module.cx[entry.method];
                by_slot
                    .entry((method.owner, method.name, method.kind))
                    .or_default()
                    .push((position, entry));
                by_class
                    .entry((classes[position], method.name, method.kind))
                    .or_default()
                    .push((position, entry));
            }
        }
        let rank =
            |class| hierarchy.rank(class).filter(|_| hierarchy.has_known_ancestry(module, class));
        let ranks: Vec<_> = classes.iter().map(|&class| rank(class?)).collect();
        by_slot.values_mut().for_each(|entries| entries.sort_by_key(|entry| ranks[entry.0]));
        Self { classes, ranks, by_slot, by_class, hierarchy, missing }
    }

    /// `class` and the declared classes that it inherits from.
    pub fn ancestry(&self, class: DeclId) -> impl Iterator<Item = DeclId> + '_ {
        self.hierarchy.ancestry(class)
    }

    /// What `method` may be for an instance of `class` or of a subclass.
    pub fn overrides(&self, module: &Module, method: Member, class: Option<DeclId>) -> CalleeList {
        let method = &module.cx[method];
        let owner = method.owner.and_then(|owner| find_decl(module, owner));
        let class = class
            .filter(|&class| owner.is_none_or(|owner| self.hierarchy.inherits(class, owner)))
            .or(owner);
        let ranks = class.and_then(|class| self.hierarchy.subtree_ranks(class));
        let entries = self.implementations(module, method, owner, ranks.unwrap_or(0..usize::MAX));
        let is_complete = !entries.is_empty()
            && entries.iter().all(|entry| entry.1.function.is_some())
            && class
                .zip(owner)
                .is_some_and(|(class, owner)| self.is_closed(module, method, class, owner));
        CalleeList::new(module, entries.iter().filter_map(|entry| entry.1.function), is_complete)
    }

    /// What `method` is in the superclass of `class`.
    pub fn inherited(&self, module: &Module, method: Member, class: Option<DeclId>) -> CalleeList {
        self.exact(module, method, class.and_then(|class| self.hierarchy.superclass(class)))
    }

    /// What `method` is for an instance of `class` itself.
    pub fn exact(&self, module: &Module, method: Member, class: Option<DeclId>) -> CalleeList {
        let method = &module.cx[method];
        let owner = method.owner.and_then(|owner| find_decl(module, owner));
        let rank = class.and_then(|class| self.hierarchy.rank(class)).unwrap_or(0);
        let functions: Vec<_> = self
            .implementations(module, method, owner, rank..rank + 1)
            .into_iter()
            .filter(|entry| class.is_some() && self.classes[entry.0] == class)
            .map(|entry| entry.1.function)
            .collect();
        let is_complete = !functions.is_empty() && !functions.contains(&None);
        CalleeList::new(module, functions.into_iter().flatten(), is_complete)
    }

    /// The entries of the slots that `method` may stand for, in the tables that may have these `ranks`.
    fn implementations(
        &self,
        module: &Module,
        method: &MemberRef,
        owner: Option<DeclId>,
        ranks: Range<usize>,
    ) -> Vec<Entry> {
        let cx = &module.cx;
        let in_slot = |slot: MemberRef| {
            let all = self
                .by_slot
                .get(&(slot.owner, slot.name, slot.kind))
                .map_or(&[][..], Vec::as_slice);
            let from = |rank| all.partition_point(|entry| self.ranks[entry.0] < Some(rank));
            let entries = all[..from(0)].iter().chain(&all[from(ranks.start)..from(ranks.end)]);
            entries
                .copied()
                .filter(move |(_, entry)| may_be_same_overload(&cx[entry.method], &slot))
        };
        // A call names the class that declares the method, and a table the one that introduces it.
        let in_class = |class| self.by_class.get(&(class, method.name, method.kind));
        let own =
            in_class(owner).or_else(|| in_class(None)).into_iter().flatten().map(|entry| entry.1);
        let overridden = own.clone().filter(|entry| {
            entry.kind == Some(VTableEntryKind::Override)
                && without_self(module, &cx[entry.method]) == without_self(module, method)
        });
        let mut entries: Vec<_> = in_slot(*method).collect();
        let mut slots: Vec<_> = overridden.map(|entry| entry.method).collect();
        if entries.is_empty() && slots.is_empty() {
            slots.extend(own.map(|entry| entry.method));
        }
        slots.sort_unstable();
        slots.dedup();
        entries.extend(slots.into_iter().flat_map(|slot| in_slot(cx[slot])));
        entries
    }

    /// Whether every override of `method` below `class` is in a vtable here.
    fn is_closed(&self, module: &Module, method: &MemberRef, class: DeclId, owner: DeclId) -> bool {
        let decls = module.decls();
        let declared = |class: DeclId| {
            decls[class].methods.iter().filter(|own| own.name == method.name).map(|own| own.traits)
        };
        let is_private = declared(owner).next().is_some()
            && declared(owner).all(|traits| traits.contains(DeclTraits::PRIVATE));
        let is_inherited_by_all = matches!(&module.cx[method.name], "init" | "deinit");
        let is_extensible = |class: DeclId| {
            let traits = decls[class].traits;
            let mut methods = self.ancestry(class).flat_map(declared);
            let is_open = traits.contains(DeclTraits::OPEN)
                && (is_inherited_by_all || methods.any(|traits| traits.contains(DeclTraits::OPEN)));
            is_open
                || !(is_private || traits.contains(DeclTraits::FINAL) || sees_all_of(module, class))
        };
        let is_foreign = method.kind.is_some_and(|kind| module.cx[kind].contains("foreign"));
        !is_foreign
            && !declared(owner).any(|traits| traits.contains(DeclTraits::DYNAMIC))
            && self.hierarchy.rank(class).is_some()
            && self.hierarchy.subtree(class).all(|below| {
                self.missing.get(&decls[below].name).is_some_and(|&count| count <= 0)
                    && !is_extensible(below)
            })
    }
}

/// Whether two references to one name may mean one overload. Old text leaves signatures out.
pub(super) fn may_be_same_overload(first: &MemberRef, second: &MemberRef) -> bool {
    first.signature.zip(second.signature).is_none_or(|(first, second)| first.ty == second.ty)
}

/// The type of a method, once it has been given its `self`.
fn without_self(module: &Module, method: &MemberRef) -> Option<Type> {
    Some(module.types().function(method.signature?.ty.ty())?.results.first()?.ty)
}

/// The class of an instance or metatype of type `ty`.
pub(super) fn class_of(types: Types<'_>, ty: Type) -> Option<DeclId> {
    let instance =
        if let TypeKind::Metatype { instance, .. } = *types.kind(ty) { instance } else { ty };
    types.decl(instance).filter(|(_, decl)| decl.kind == DeclKind::Class).map(|(id, _)| id)
}
