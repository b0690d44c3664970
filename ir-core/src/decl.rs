//! The declarations of the source language that SIL leans on: layouts, conformances and aliases.
//!
//! Types in a declaration are kept as spelled, and resolved in its scope when they are asked for.

use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

use hashbrown::{HashMap, HashSet};

use crate::id::define_ids;
use crate::shelves::Shelves;
use crate::types::{Generics, Requirement};
use crate::{Catalog, Id, Name, Type};

define_ids! {
    /// A declared type or alias.
    DeclId;
}

/// A struct, enum, class, protocol or type alias.
#[derive(Clone, Debug)]
pub struct Decl {
    /// Its name.
    pub name: Name,
    /// The declaration that it is nested in.
    pub parent: Option<DeclId>,
    /// What it declares.
    pub kind: DeclKind,
    /// Where it comes from.
    pub origin: Origin,
    /// Where its name stands in the text that declares it, in bytes.
    pub offset: Option<usize>,
    /// Its modifiers.
    pub traits: DeclTraits,
    /// Its own parameters. A protocol has none, and its requirements speak of `Self`.
    pub generics: Generics,
    /// Its superclass and protocols, with those that extensions add.
    pub inherits: Vec<Inherited>,
    /// Its stored instance properties, in order.
    pub fields: Vec<Field>,
    /// Its enum cases, in order.
    pub cases: Vec<Case>,
    /// A protocol's associated types.
    pub associated_types: Vec<Name>,
    /// A class's methods, properties, subscripts and initializers.
    pub methods: Vec<Method>,
    /// Speeds up the search among very many fields or cases.
    pub positions: Positions,
}

/// Where each member was when one was first looked for. It only gives hints, so it is never stale.
#[derive(Clone, Debug, Default)]
pub struct Positions(OnceLock<HashMap<Name, usize>>);

impl Decl {
    /// Whether it lists everything that its type stores.
    pub fn lists_layout(&self) -> bool {
        let hidden = self.traits.intersects(DeclTraits::RESILIENT | DeclTraits::PARTIAL_LAYOUT);
        !hidden && self.kind != DeclKind::Opaque
    }

    /// A declaration without members.
    pub fn new(name: Name, parent: Option<DeclId>, kind: DeclKind, origin: Origin) -> Self {
        Self {
            name,
            parent,
            kind,
            origin,
            offset: None,
            traits: DeclTraits::empty(),
            generics: Generics::default(),
            inherits: Vec::new(),
            fields: Vec::new(),
            cases: Vec::new(),
            associated_types: Vec::new(),
            methods: Vec::new(),
            positions: Positions::default(),
        }
    }

    /// The position of the stored property `name`.
    pub fn field_index(&self, name: Name) -> Option<usize> {
        self.position(&self.fields, |field| field.name, name)
    }

    /// The position of the case `name`.
    pub fn case_index(&self, name: Name) -> Option<usize> {
        self.position(&self.cases, |case| case.name, name)
    }

    fn position<T>(&self, members: &[T], name_of: fn(&T) -> Name, name: Name) -> Option<usize> {
        const FEW: usize = 32;
        let names = || members.iter().map(name_of);
        let index = || names().enumerate().rev().map(|(at, name)| (name, at)).collect();
        let hint = (members.len() > FEW).then(|| self.positions.0.get_or_init(index).get(&name));
        let is_right = |&at: &usize| members.get(at).map(name_of) == Some(name);
        hint.flatten().copied().filter(is_right).or_else(|| names().position(|other| other == name))
    }
}

/// What a [`Decl`] declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclKind {
    /// A struct.
    Struct,
    /// An enum.
    Enum,
    /// A class or an actor.
    Class,
    /// A protocol.
    Protocol,
    /// Another name for this type.
    Alias(Type),
    /// A type known only by its extensions, or a name that is declared twice.
    Opaque,
}

/// Where a declaration comes from, in order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// The module itself.
    Module,
    /// A `.swiftinterface` file.
    Interface,
    /// The built-in table of the standard library, which describes one version on one platform.
    StandardLibrary,
}

bitflags::bitflags! {
    /// The modifiers of a declaration or of one of its members.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct DeclTraits: u16 {
        /// `@frozen` or `@_fixed_layout`.
        const FROZEN = 1;
        /// Visible to other modules.
        const PUBLIC = 1 << 1;
        /// Other modules may subclass or override it.
        const OPEN = 1 << 2;
        /// `private` or `fileprivate`.
        const PRIVATE = 1 << 3;
        /// `final`.
        const FINAL = 1 << 4;
        /// `dynamic`.
        const DYNAMIC = 1 << 5;
        /// `@objc`.
        const OBJC = 1 << 6;
        /// It has a `deinit`.
        const DEINIT = 1 << 7;
        /// `@_rawLayout`: it never leaves memory.
        const RAW_LAYOUT = 1 << 8;
        /// `@_marker`: a protocol without a witness table.
        const MARKER = 1 << 9;
        /// `@_eagerMove`: its variables have no lexical lifetime.
        const EAGER_MOVE = 1 << 10;
        /// Its layout is hidden from us and from the code that uses it.
        const RESILIENT = 1 << 11;
        /// It may store more than [`Decl::fields`] lists.
        const PARTIAL_LAYOUT = 1 << 12;
        /// A compiler printed it, and so names nested types only together with their parents.
        const PRINTED = 1 << 13;
    }
}

/// One entry of an inheritance clause.
#[derive(Clone, Debug)]
pub struct Inherited {
    /// The superclass, protocol or inverse.
    pub ty: Type,
    /// The `where` clause of the extension that adds it.
    pub conditions: Vec<Requirement>,
}

/// A stored instance property.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its name.
    pub name: Name,
    /// Its formal type, with `weak` and `unowned` as wrappers.
    pub ty: Type,
    /// `var` rather than `let`.
    pub mutable: bool,
}

/// A case of an enum.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// Its name.
    pub name: Name,
    /// The formal type of its payload.
    pub payload: Option<Type>,
    /// Whether the payload lives in a box.
    pub indirect: bool,
}

/// A member of a class that a subclass might override.
#[derive(Clone, Copy, Debug)]
pub struct Method {
    /// Its base name; `init` and `subscript` for those.
    pub name: Name,
    /// Its modifiers.
    pub traits: DeclTraits,
}

/// All the declarations that a module can see.
#[derive(Default)]
pub struct Decls {
    added: Vec<Decl>,
    /// The index in the id of the first of `added`.
    first: usize,
    shelves: Option<Shelves>,
    by_name: HashMap<(Option<DeclId>, Name), DeclId>,
    in_libraries: HashMap<Name, DeclId>,
    modules: HashSet<Name>,
    library_evolution: bool,
    unseen_imports: bool,
}

impl Decls {
    pub(crate) fn starting_at(first: usize) -> Self {
        Self { first, ..Self::default() }
    }

    /// Lets `catalog` supply the top-level names that nothing else declares, each from its shelf.
    #[doc(hidden)]
    pub fn set_catalog(&mut self, catalog: impl Catalog + 'static) {
        self.shelves = Some(Shelves::new(Box::new(catalog)));
    }

    /// Adds a declaration. If its scope has the name already, lookups keep finding the first.
    pub fn add(&mut self, decl: Decl) -> DeclId {
        self.library_evolution |=
            decl.origin == Origin::Module && decl.traits.contains(DeclTraits::FROZEN);
        let key = (decl.parent, decl.name);
        let is_library_type = decl.parent.is_none() && decl.origin != Origin::Module;
        let id = DeclId::new(self.first + self.added.len());
        self.added.push(decl);
        if is_library_type {
            self.in_libraries.entry(key.1).or_insert(id);
        }
        self.by_name.entry(key).or_insert(id);
        id
    }

    /// The declaration of `name` directly inside `parent`, or at the top level.
    pub fn find(&self, parent: Option<DeclId>, name: Name) -> Option<DeclId> {
        self.by_name.get(&(parent, name)).copied().or_else(|| {
            match (self.shelves.as_ref()?, parent) {
                (shelves, None) => shelves.find(name),
                (shelves, Some(id)) => shelves.holding(id)?.find(parent, name),
            }
        })
    }

    /// A library's top-level declaration of `name`, even if one of the module's own hides it.
    pub fn find_in_libraries(&self, name: Name) -> Option<DeclId> {
        self.in_libraries.get(&name).copied().or_else(|| self.shelves.as_ref()?.find(name))
    }

    /// Every declaration but those of the catalog, in the order added.
    pub fn iter(&self) -> impl Iterator<Item = (DeclId, &Decl)> {
        (self.first..).map(DeclId::new).zip(&self.added)
    }

    /// Lets `name` qualify top-level names, as in `Swift.Int`.
    pub fn add_module_name(&mut self, name: Name) {
        self.modules.insert(name);
    }

    /// Whether `name` is that of a module.
    pub fn is_module_name(&self, name: Name) -> bool {
        name == Name::SWIFT || self.modules.contains(&name)
    }

    /// Records that the module imports one whose declarations are not at hand.
    pub fn note_unseen_import(&mut self) {
        self.unseen_imports = true;
    }

    /// Whether the name of `id` may also be that of a library's type, which SIL prints alike.
    pub fn may_be_ambiguous(&self, id: DeclId) -> bool {
        self.unseen_imports || self.find_in_libraries(self[id].name).is_some_and(|twin| twin != id)
    }

    /// Whether the module freezes any type, and so may hide the layout of its others.
    pub(crate) fn has_library_evolution(&self) -> bool {
        self.library_evolution
    }
}

impl Index<DeclId> for Decls {
    type Output = Decl;

    #[inline]
    fn index(&self, id: DeclId) -> &Decl {
        self.added.get(id.index().wrapping_sub(self.first)).unwrap_or_else(|| {
            let shelf = self.shelves.as_ref().and_then(|shelves| shelves.holding(id));
            let shelf = shelf.expect("the declaration belongs to another module");
            &shelf.added[id.index() - shelf.first]
        })
    }
}

impl IndexMut<DeclId> for Decls {
    fn index_mut(&mut self, id: DeclId) -> &mut Decl {
        match self.shelves.as_mut().and_then(|shelves| shelves.holding_mut(id)) {
            Some(shelf) => &mut shelf[id],
            None => &mut self.added[id.index() - self.first],
        }
    }
}
