//! The declarations of a library, which are read only when their name is looked up.

use std::sync::OnceLock;

use crate::{DeclId, Decls, Id, Name};

/// The index of the first declaration on a shelf. Those of the module lie below it.
const FIRST: usize = 1 << 30;
/// How many declarations fit on one shelf.
const SHELF: usize = 1 << 12;

/// A library whose top-level types can be read one at a time.
pub trait Catalog: Send + Sync {
    /// How many shelves there are.
    fn shelf_count(&self) -> usize;
    /// The shelf that declares the top-level `name`.
    fn shelf_of(&self, name: Name) -> Option<usize>;
    /// Adds to `empty` the declarations of `shelf`, and those inside them.
    fn fill(&self, shelf: usize, empty: Decls) -> Decls;
}

/// A catalog, and what has been read of it. Each shelf has ids of its own, so that they do not
/// depend on which thread asks first.
pub(crate) struct Shelves {
    catalog: Box<dyn Catalog>,
    filled: Box<[OnceLock<Box<Decls>>]>,
}

impl Shelves {
    pub fn new(catalog: Box<dyn Catalog>) -> Self {
        Self { filled: (0..catalog.shelf_count()).map(|_| OnceLock::new()).collect(), catalog }
    }

    pub fn find(&self, name: Name) -> Option<DeclId> {
        let shelf = self.catalog.shelf_of(name)?;
        let fill = || Box::new(self.catalog.fill(shelf, Decls::starting_at(FIRST + shelf * SHELF)));
        self.filled[shelf].get_or_init(fill).find(None, name)
    }

    /// The shelf that `id` is on.
    #[inline]
    pub fn holding(&self, id: DeclId) -> Option<&Decls> {
        Some(self.filled[id.index().checked_sub(FIRST)? / SHELF].get()?)
    }

    pub fn holding_mut(&mut self, id: DeclId) -> Option<&mut Decls> {
        Some(self.filled[id.index().checked_sub(FIRST)? / SHELF].get_mut()?)
    }
}
