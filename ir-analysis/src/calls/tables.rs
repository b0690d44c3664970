//! The callee lists that vtables and witness tables give.

use std::sync::{PoisonError, RwLock};

use hashbrown::HashMap;
use ir_core::{Changes, DeclId, DeclTraits, Decls, Member, Module, ModuleAnalysis, Name, Origin};

use super::CalleeList;
use super::vtables::VTables;
use super::witnesses::Witnesses;

/// A lookup of code at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dispatch {
    /// A method of an instance of this very class.
    Exact(Member, Option<DeclId>),
    /// A method of an instance of this class or of a subclass.
    Class(Member, Option<DeclId>),
    /// A method of the superclass of this class.
    Super(Member, Option<DeclId>),
    /// A requirement, for this nominal type or for any type.
    Witness(Member, Option<DeclId>),
    /// This function or whatever replaces it.
    Replaceable(Name),
}

/// The module's tables, indexed by method. It reads no body, so it needs no preparation.
#[derive(Debug)]
pub struct DispatchTables {
    vtables: VTables,
    witnesses: Witnesses,
    lists: RwLock<HashMap<Dispatch, CalleeList>>,
}

impl ModuleAnalysis for DispatchTables {
    const DEPENDS_ON: Changes = Changes::ITEMS;

    fn compute(module: &Module) -> Self {
        Self {
            vtables: VTables::new(module),
            witnesses: Witnesses::new(module),
            lists: RwLock::default(),
        }
    }
}

impl DispatchTables {
    /// The functions that the lookup may find.
    pub fn resolve(&self, module: &Module, dispatch: Dispatch) -> CalleeList {
        if let Some(list) = self.lists.read().unwrap_or_else(PoisonError::into_inner).get(&dispatch)
        {
            return list.clone();
        }
        let list = match dispatch {
            Dispatch::Class(method, class) => self.vtables.overrides(module, method, class),
            Dispatch::Exact(method, class) => self.vtables.exact(module, method, class),
            Dispatch::Super(method, class) => self.vtables.inherited(module, method, class),
            Dispatch::Witness(requirement, ty) => {
                self.witnesses.of(module, &self.vtables, requirement, ty)
            }
            Dispatch::Replaceable(function) => CalleeList::new(module, [function], false),
        };
        self.lists.write().unwrap_or_else(PoisonError::into_inner).insert(dispatch, list.clone());
        list
    }
}

/// The declaration that a dotted `path` names from the top level.
pub(super) fn find_decl(module: &Module, path: Name) -> Option<DeclId> {
    let (cx, decls) = (&module.cx, module.decls());
    let mut found = None;
    for (position, word) in cx[path].split('.').enumerate() {
        let name = cx.name(word);
        found = decls.find(found, name);
        if found.is_none() && !(position == 0 && decls.is_module_name(name)) {
            return None;
        }
    }
    found
}

/// Whether every file that can name `decl` within its module is the one at hand.
pub(super) fn sees_all_of(module: &Module, decl: DeclId) -> bool {
    let decls = module.decls();
    decls[decl].origin == Origin::Module && (module.whole_module || is_private(decls, decl))
}

fn is_private(decls: &Decls, decl: DeclId) -> bool {
    std::iter::successors(Some(decl), |&inner| decls[inner].parent)
        .any(|level| decls[level].traits.contains(DeclTraits::PRIVATE))
}
