//! A list for each block, all in one allocation.

use crate::{BlockId, IdMap};

pub(super) struct Lists<T> {
    /// One more than the index of the newest entry of each list.
    heads: IdMap<BlockId, u32>,
    entries: Vec<(T, u32)>,
}

impl<T: Copy> Lists<T> {
    /// Empty lists, with room for about one entry in each of `blocks`.
    pub fn for_blocks(blocks: usize) -> Self {
        Self { heads: IdMap::filled(blocks, 0), entries: Vec::with_capacity(blocks) }
    }

    /// Adds `entry` to the list of `block`. Its index is the [`Self::len`] before.
    #[inline]
    pub fn push(&mut self, block: BlockId, entry: T) {
        let next = std::mem::replace(&mut self.heads[block], self.entries.len() as u32 + 1);
        self.entries.push((entry, next));
    }

    /// Replaces the entry at `index`.
    pub fn replace(&mut self, index: usize, entry: T) {
        self.entries[index].0 = entry;
    }

    /// The entries of `block`, newest first.
    #[inline]
    pub fn of(&self, block: BlockId) -> impl Iterator<Item = T> + '_ {
        let mut link = self.heads[block] as usize;
        std::iter::from_fn(move || {
            let (entry, next) = self.entries[link.checked_sub(1)?];
            link = next as usize;
            Some(entry)
        })
    }

    /// How many entries there are in all.
    pub fn len(&self) -> usize {
        self.entries.len()
    }
}
