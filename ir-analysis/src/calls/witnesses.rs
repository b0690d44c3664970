//! The implementations of protocol requirements.

use hashbrown::{HashMap, HashSet};
use ir_core::types::TypeEnv;
use ir_core::{DeclId, DeclTraits, Member, Module, Name};

use super::CalleeList;
use super::tables::{find_decl, sees_all_of};
use super::vtables::{VTables, may_be_same_overload};

#[derive(Clone, Copy, Debug)]
struct Witness {
    /// The position of its table among the module's.
    table: usize,
    is_default: bool,
    requirement: Member,
    function: Option<Name>,
}

/// The protocol, base name and kind of a requirement, and a conforming declaration or "any".
type Key = (Name, Name, Option<Name>, Option<DeclId>);

#[derive(Debug, Default)]
pub(super) struct Witnesses {
    by_requirement: HashMap<Key, Vec<Witness>>,
    /// The protocols with a table whose entries are elsewhere.
    partly_external: HashSet<Name>,
}

impl Witnesses {
    pub fn new(module: &Module) -> Self {
        let mut index = Self::default();
        for (position, table) in module.witness_tables().enumerate() {
            let protocol = last_word(module, table.protocol);
            if table.entries.is_none() {
                index.partly_external.insert(protocol);
            }
            let conforming = table.conforming.and_then(|written| {
                let generics =
                    table.generics.map(|generics| module.types().declare_generics(generics));
                let types = module.types().within(TypeEnv { generics, serialized: false });
                Some(types.decl(types.canonical(written.ty.ty()))?.0)
            });
            for (requirement, function) in table.methods() {
                let (member, is_default) = (&module.cx[requirement], table.conforming.is_none());
                for ty in std::iter::once(None).chain(conforming.map(Some)) {
                    let witnesses = index
                        .by_requirement
                        .entry((protocol, member.name, member.kind, ty))
                        .or_default();
                    witnesses.push(Witness { table: position, is_default, requirement, function });
                }
            }
        }
        index
    }

    /// The witnesses of `requirement` for the nominal type `ty`, or for any type.
    pub fn of(
        &self,
        module: &Module,
        vtables: &VTables,
        requirement: Member,
        ty: Option<DeclId>,
    ) -> CalleeList {
        let member = &module.cx[requirement];
        let Some(owner) = member.owner else { return CalleeList::default() };
        let protocol = last_word(module, owner);
        let find = |ty| {
            let witnesses = self.by_requirement.get(&(protocol, member.name, member.kind, ty))?;
            let mut functions = Vec::new();
            for table in witnesses.chunk_by(|first, second| first.table == second.table) {
                let matches = |witness: &Witness| {
                    may_be_same_overload(&module.cx[witness.requirement], member)
                };
                // A conformance has every requirement, even if it spells the signature otherwise.
                let takes_all = !table[0].is_default && !table.iter().any(matches);
                functions.extend(
                    table.iter().filter(|one| takes_all || matches(one)).map(|one| one.function),
                );
            }
            Some(functions)
        };
        let of_type = ty.and_then(|ty| vtables.ancestry(ty).find_map(|owner| find(Some(owner))));
        let is_closed = of_type.is_some()
            || ty.is_none()
                && !self.partly_external.contains(&protocol)
                && is_closed(module, owner);
        let functions = of_type.or_else(|| find(None)).unwrap_or_default();
        let is_complete = is_closed && !functions.is_empty() && !functions.contains(&None);
        CalleeList::new(module, functions.into_iter().flatten(), is_complete)
    }
}

/// Whether no type that we cannot see conforms to the protocol at `path`.
fn is_closed(module: &Module, path: Name) -> bool {
    find_decl(module, path).is_some_and(|protocol| {
        let is_exported =
            module.decls()[protocol].traits.intersects(DeclTraits::PUBLIC | DeclTraits::OPEN);
        !is_exported && sees_all_of(module, protocol)
    })
}

/// A table gives only the last part of the name of a nested protocol.
fn last_word(module: &Module, path: Name) -> Name {
    module.cx[path].rsplit_once('.').map_or(path, |(_, word)| module.cx.name(word))
}
