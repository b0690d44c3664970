//! Four-byte ids, and the dense tables that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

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
                assert!(index < i32::MAX as usize, "more than 2^31 entries in one arena");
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

    #[inline]
    pub(crate) fn start(self) -> usize {
        self.start as usize
    }

    #[inline]
    pub(crate) fn without_last(self, count: u16) -> Self {
        Self { end: self.end - u32::from(count), ..self }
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
        (self.start < self.end).then(|| {
            self.start += 1;
            I::new(self.start as usize - 1)
        })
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

    #[cold]
    fn grow(&mut self, index: usize) {
        self.entries
            .resize((index + 1).max(self.entries.len() * 3 / 2).max(16), self.default.clone());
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
            self.grow(id.index());
        }
        &mut self.entries[id.index()]
    }
}

/// A set of ids, one bit each. Make one for a function, never one for each value.
#[derive(Clone, Debug)]
pub struct IdSet<I> {
    words: Vec<u64>,
    marker: PhantomData<I>,
}

impl<I> Default for IdSet<I> {
    fn default() -> Self {
        Self { words: Vec::new(), marker: PhantomData }
    }
}

impl<I: Id> IdSet<I> {
    /// An empty set that takes the first `count` ids without moving.
    pub(crate) fn with_room(count: usize) -> Self {
        Self {
            words: Vec::with_capacity((count / 64 + 1).next_power_of_two()),
            marker: PhantomData,
        }
    }

    #[inline]
    fn word_and_bit(id: I) -> (usize, u64) {
        (id.index() / 64, 1 << (id.index() % 64))
    }

    /// Adds `id`, and says whether it was new.
    #[inline]
    pub fn insert(&mut self, id: I) -> bool {
        let (word, bit) = Self::word_and_bit(id);
        if word >= self.words.len() {
            self.grow(word);
        }
        let old = self.words[word];
        self.words[word] = old | bit;
        old & bit == 0
    }

    /// Adds `ids`.
    #[inline(always)]
    pub(crate) fn insert_all(&mut self, ids: IdRange<I>) {
        let (word, shift) = (ids.start() / 64, ids.start() % 64);
        match self.words.get_mut(word) {
            Some(word) if shift + ids.len() < 64 => *word |= ((1 << ids.len()) - 1) << shift,
            _ => ids.for_each(|id| _ = self.insert(id)),
        }
    }

    #[cold]
    fn grow(&mut self, word: usize) {
        self.words.resize((word + 1).next_power_of_two().max(4), 0);
    }

    /// Removes `id`, and says whether it was there.
    #[inline]
    pub fn remove(&mut self, id: I) -> bool {
        let (word, bit) = Self::word_and_bit(id);
        self.words
            .get_mut(word)
            .is_some_and(|word| std::mem::replace(word, *word & !bit) & bit != 0)
    }

    /// Whether `id` is in the set.
    #[inline]
    pub fn contains(&self, id: I) -> bool {
        let (word, bit) = Self::word_and_bit(id);
        self.words.get(word).is_some_and(|word| word & bit != 0)
    }

    /// The members, in the order of their indices.
    pub fn iter(&self) -> impl Iterator<Item = I> + '_ {
        self.words.iter().enumerate().flat_map(|(position, &word)| {
            let rests =
                std::iter::successors(Some(word), |&rest| Some(rest & rest.wrapping_sub(1)));
            let bits = rests.take_while(|&rest| rest != 0).map(u64::trailing_zeros);
            bits.map(move |bit| I::new(position * 64 + bit as usize))
        })
    }
}
