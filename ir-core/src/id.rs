//! Four-byte ids, and the dense tables that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use bitvec::vec::BitVec;

/// A dense index into one arena or interner.
pub trait Id: Copy + Eq + std::hash::Hash {
    /// The id of the entry at `index`.
    fn new(index: usize) -> Self;
    /// The position of this id's entry.
    fn index(self) -> usize;
}

macro_rules! define_ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(std::num::NonZeroU32);

        impl $name {
            // Stored plus one, so that an optional id is four bytes too.
            pub(crate) const fn at(index: usize) -> Self {
                assert!(index < i32::MAX as usize, "more than 2^31 entries in one arena");
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }
        }

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self::at(index)
            }
            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl id_arena::ArenaBehavior for $name {
            type Id = Self;
            #[inline]
            fn new_id(_: u32, index: usize) -> Self {
                Self::at(index)
            }
            #[inline]
            fn index(id: Self) -> usize {
                $crate::Id::index(id)
            }
            #[inline]
            fn arena_id(_: Self) -> u32 {
                0
            }
            #[inline]
            fn new_arena_id() -> u32 {
                0
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), $crate::Id::index(*self))
            }
        }
    )*};
}
pub(crate) use define_ids;

/// Consecutive ids: the operands, results or edges of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdRange<I> {
    start: u32,
    end: u32,
    marker: PhantomData<I>,
}

impl<I: Id> IdRange<I> {
    #[inline]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32, marker: PhantomData }
    }

    /// Whether there are no ids.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// The id at `position`.
    #[inline]
    pub fn get(&self, position: usize) -> Option<I> {
        (position < self.len()).then(|| I::new(self.start as usize + position))
    }

    /// The position of `id`, which must be in the range.
    #[inline]
    pub fn position_of(&self, id: I) -> usize {
        id.index() - self.start as usize
    }

    /// The `count` ids from `position` on, cut to those that exist.
    #[inline]
    pub fn slice(&self, position: usize, count: usize) -> Self {
        let start = (self.start as usize + position).min(self.end as usize);
        Self::new(start, start.saturating_add(count).min(self.end as usize))
    }
}

impl<I: Id> Iterator for IdRange<I> {
    type Item = I;

    #[inline]
    fn next(&mut self) -> Option<I> {
        let id = self.get(0)?;
        self.start += 1;
        Some(id)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = (self.end - self.start) as usize;
        (count, Some(count))
    }
}

impl<I: Id> DoubleEndedIterator for IdRange<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I> {
        (self.start < self.end).then(|| {
            self.end -= 1;
            I::new(self.end as usize)
        })
    }
}

impl<I: Id> ExactSizeIterator for IdRange<I> {}

/// A side table with an entry for every id. Entries never written read as the default.
#[derive(Clone, Debug)]
pub struct IdMap<I, V> {
    entries: Vec<V>,
    default: V,
    marker: PhantomData<I>,
}

impl<I: Id, V: Clone> IdMap<I, V> {
    /// A table that reads as `default` everywhere, with room for `capacity` ids.
    pub fn filled(capacity: usize, default: V) -> Self {
        Self { entries: vec![default.clone(); capacity], default, marker: PhantomData }
    }
}

impl<I: Id, V: Clone + Default> Default for IdMap<I, V> {
    fn default() -> Self {
        Self::filled(0, V::default())
    }
}

impl<I: Id, V> Index<I> for IdMap<I, V> {
    type Output = V;

    #[inline]
    fn index(&self, id: I) -> &V {
        self.entries.get(id.index()).unwrap_or(&self.default)
    }
}

impl<I: Id, V: Clone> IndexMut<I> for IdMap<I, V> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut V {
        if id.index() >= self.entries.len() {
            self.entries.resize(id.index() + 1, self.default.clone());
        }
        &mut self.entries[id.index()]
    }
}

/// A set of ids, one bit each. Make one for a function, never one for each value.
#[derive(Clone, Debug)]
pub struct IdSet<I> {
    bits: BitVec,
    marker: PhantomData<I>,
}

impl<I> Default for IdSet<I> {
    fn default() -> Self {
        Self { bits: BitVec::new(), marker: PhantomData }
    }
}

impl<I: Id> IdSet<I> {
    /// Adds `id`, and says whether it was new.
    #[inline]
    pub fn insert(&mut self, id: I) -> bool {
        if id.index() >= self.bits.len() {
            self.bits.resize((id.index() + 1).next_power_of_two().max(64), false);
        }
        !self.bits.replace(id.index(), true)
    }

    /// Removes `id`, and says whether it was there.
    #[inline]
    pub fn remove(&mut self, id: I) -> bool {
        id.index() < self.bits.len() && self.bits.replace(id.index(), false)
    }

    /// Whether `id` is in the set.
    #[inline]
    pub fn contains(&self, id: I) -> bool {
        self.bits.get(id.index()).is_some_and(|bit| *bit)
    }

    /// The members, in the order of their indices.
    pub fn iter(&self) -> impl Iterator<Item = I> + '_ {
        self.bits.iter_ones().map(I::new)
    }
}
