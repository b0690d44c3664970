//! Which classes inherit from which.

use std::ops::Range;

use hashbrown::HashMap;
use ir_core::types::TypeKind;
use ir_core::{DeclId, DeclKind, Module, Type};

use super::vtables::class_of;
use crate::adjacency::Adjacency;
use crate::tree::Tree;

/// The classes of the module and of its interfaces, and those of the built-in table above them.
#[derive(Debug)]
pub(super) struct Hierarchy {
    /// Each class, and its superclass if that is declared.
    classes: Vec<(DeclId, Option<DeclId>)>,
    nodes: HashMap<DeclId, usize>,
    /// `classes`, under one more node. A class that inherits from itself is not in it.
    tree: Tree,
}

impl Hierarchy {
    pub fn new(module: &Module) -> Self {
        let (mut classes, mut nodes, types) = (Vec::new(), HashMap::new(), module.types());
        for (id, _) in module.decls().iter().filter(|(_, decl)| decl.kind == DeclKind::Class) {
            let mut next = Some(id);
            while let Some(class) = next.filter(|class| !nodes.contains_key(class)) {
                next =
                    types.superclass(types.declared_type(class)).and_then(|ty| class_of(types, ty));
                nodes.insert(class, classes.len());
                classes.push((class, next));
            }
        }
        let root = classes.len();
        let parents = classes.iter().map(|(_, above)| above.map_or(root, |above| nodes[&above]));
        let below = Adjacency::new(root + 1, parents.zip(0..root));
        let tree = Tree::build(root + 1, root, |node| below.of(node));
        Self { classes, nodes, tree }
    }

    fn node(&self, class: DeclId) -> Option<usize> {
        self.nodes.get(&class).copied()
    }

    pub fn superclass(&self, class: DeclId) -> Option<DeclId> {
        self.classes[self.node(class)?].1
    }

    /// `class` and the declared classes that it inherits from.
    pub fn ancestry(&self, class: DeclId) -> impl Iterator<Item = DeclId> + '_ {
        let count = self.node(class).and_then(|node| self.tree.depth(node)).unwrap_or(1);
        std::iter::successors(Some(class), |&class| self.superclass(class)).take(count)
    }

    pub fn inherits(&self, class: DeclId, ancestor: DeclId) -> bool {
        let nodes = self.node(ancestor).zip(self.node(class));
        nodes.is_some_and(|(above, below)| self.tree.is_ancestor(above, below))
    }

    /// The place of `class` in preorder.
    pub fn rank(&self, class: DeclId) -> Option<usize> {
        self.tree.rank(self.node(class)?)
    }

    /// The places of `class` and of its subclasses.
    pub fn subtree_ranks(&self, class: DeclId) -> Option<Range<usize>> {
        self.tree.subtree_ranks(self.node(class)?)
    }

    /// `class` and its subclasses.
    pub fn subtree(&self, class: DeclId) -> impl Iterator<Item = DeclId> + '_ {
        let nodes = self.node(class).into_iter().flat_map(|node| self.tree.subtree(node));
        nodes.map(|node| self.classes[node].0)
    }

    /// Whether `class` cannot inherit from a declared class by way of an undeclared one.
    pub fn has_known_ancestry(&self, module: &Module, class: DeclId) -> bool {
        let types = module.types();
        let is_undeclared = |&ty: &Type| {
            matches!(
                types.kind(ty),
                TypeKind::Named { .. } | TypeKind::Member { .. } | TypeKind::Unknown
            )
        };
        self.node(class).and_then(|node| self.tree.top_ancestor(node)).is_some_and(|top| {
            let inherited = || types.inherited(types.declared_type(self.classes[top].0));
            module.whole_module || !inherited().first().is_some_and(is_undeclared)
        })
    }
}
