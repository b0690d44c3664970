//! Storage for the parts of a function or module.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use id_arena::ArenaBehavior;

/// An [`id_arena::Arena`] with cheaper indexing. Its own prepares the message of an assertion
/// each time, and that store keeps the compiler from moving any load out of a loop.
#[derive(Clone)]
pub(crate) struct Arena<T, I>(id_arena::Arena<T, I>);

impl<T, I: ArenaBehavior> Arena<T, I> {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self(id_arena::Arena::with_capacity(capacity))
    }
}

impl<T, I: ArenaBehavior> Default for Arena<T, I> {
    fn default() -> Self {
        Self(id_arena::Arena::new())
    }
}

impl<T, I> Deref for Arena<T, I> {
    type Target = id_arena::Arena<T, I>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T, I> DerefMut for Arena<T, I> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[cold]
#[inline(never)]
fn foreign_id() -> ! {
    panic!("the id belongs to another function or module")
}

impl<T, I: ArenaBehavior<Id = I>> Index<I> for Arena<T, I> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        self.0.get(id).unwrap_or_else(|| foreign_id())
    }
}

impl<T, I: ArenaBehavior<Id = I>> IndexMut<I> for Arena<T, I> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        self.0.get_mut(id).unwrap_or_else(|| foreign_id())
    }
}
