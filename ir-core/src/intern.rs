//! An append-only table that threads share. Looking up writes nothing, and only growing takes a lock.
//!
//! Entries lie in a `boxcar` vector, and an open-addressed array of their hashes and indices
//! leads to them. A general concurrent map needs two more pointers to reach an entry, since it
//! must be able to remove it, and that was a tenth of the time to read a large module.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use crossbeam_utils::CachePadded;
use hashbrown::DefaultHashBuilder;

/// The first array has two to the power of this many slots.
const FIRST_BITS: u32 = 6;

/// A hash in the upper half, and an index plus one in the lower. An empty slot is zero.
type Slots = [AtomicU64];
/// What becomes of an empty slot when its array is outgrown, so that nothing is added behind the
/// back of the thread that copies it.
const SEALED: u64 = 1 << 32;

#[inline]
fn is_taken(word: u64) -> bool {
    word as u32 != 0
}

/// Gives equal keys the same index, and keeps an `Extra` beside each. What adding writes is kept
/// off the cache lines that looking up reads.
pub(crate) struct Interner<K, Extra = ()> {
    entries: CachePadded<boxcar::Vec<(K, Extra)>>,
    /// By the logarithm of their size. Outgrown ones stay, since a reader may still be in one.
    arrays: [OnceLock<Box<Slots>>; 33],
    /// Which of `arrays` is current.
    bits: AtomicU32,
    /// Held while moving to a larger array.
    growing: Mutex<()>,
    hasher: DefaultHashBuilder,
}

impl<K, Extra> Default for Interner<K, Extra> {
    fn default() -> Self {
        Self {
            entries: CachePadded::default(),
            arrays: [const { OnceLock::new() }; 33],
            bits: AtomicU32::new(0),
            growing: Mutex::default(),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

/// The slots in which `hash` may be, in order. Half of all slots are empty, so a search ends.
#[inline]
fn probe(slots: &Slots, hash: u32) -> impl Iterator<Item = &AtomicU64> {
    (hash as usize..).map(move |position| &slots[position & (slots.len() - 1)])
}

impl<K, Extra> Interner<K, Extra> {
    #[inline]
    fn slots(&self) -> Option<&Slots> {
        self.arrays[self.bits.load(Ordering::Acquire) as usize].get().map(|slots| &**slots)
    }

    /// Makes room for `count` entries in all.
    #[cold]
    pub fn reserve(&self, count: usize) {
        let bits = (2 * count).next_power_of_two().ilog2().max(FIRST_BITS);
        let _exclusive = self.growing.lock().unwrap_or_else(PoisonError::into_inner);
        if bits <= self.bits.load(Ordering::Relaxed) {
            return;
        }
        let larger: Box<Slots> = (0..1usize << bits).map(|_| AtomicU64::new(0)).collect();
        let is_empty = |slot: &&AtomicU64| slot.load(Ordering::Relaxed) == 0;
        let seal = |slot: &AtomicU64| {
            slot.compare_exchange(0, SEALED, Ordering::AcqRel, Ordering::Acquire).err()
        };
        for word in self.slots().into_iter().flatten().filter_map(seal) {
            let free = probe(&larger, (word >> 32) as u32).find(is_empty);
            free.expect("probing never ends").store(word, Ordering::Relaxed);
        }
        self.arrays[bits as usize].get_or_init(|| larger);
        self.bits.store(bits, Ordering::Release);
    }

    pub fn len(&self) -> usize {
        self.entries.count()
    }

    /// How many entries fit before it has to grow.
    pub fn capacity(&self) -> usize {
        self.slots().map_or(0, |slots| slots.len() / 2)
    }

    #[inline]
    pub fn get(&self, index: usize) -> &K {
        &self.entries[index].0
    }

    #[inline]
    pub fn extra(&self, index: usize) -> &Extra {
        &self.entries[index].1
    }

    /// The entry of the slot `word`, if it is that of `key`.
    #[inline]
    fn matching<Q: ?Sized + Eq>(&self, word: u64, hash: u32, key: &Q) -> Option<(usize, &Extra)>
    where
        K: Borrow<Q>,
    {
        let index = ((word >> 32) as u32 == hash).then(|| word as u32 as usize - 1)?;
        let (known, extra) = &self.entries[index];
        (known.borrow() == key).then_some((index, extra))
    }

    #[inline]
    fn search<Q: ?Sized + Eq>(&self, hash: u32, key: &Q) -> Option<(usize, &Extra)>
    where
        K: Borrow<Q>,
    {
        let words = probe(self.slots()?, hash).map(|slot| slot.load(Ordering::Acquire));
        words.take_while(|&word| is_taken(word)).find_map(|word| self.matching(word, hash, key))
    }

    /// The index of `key` and what is kept beside it, if it is there.
    #[inline]
    pub fn find<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> Option<(usize, &Extra)>
    where
        K: Borrow<Q>,
    {
        self.search(self.hasher.hash_one(key) as u32, key)
    }

    /// The index of `key`. A new one is added if `extra`, which may use the table, gives
    /// something to keep beside it.
    #[inline]
    pub fn intern_with<Q: ?Sized + Hash + Eq, V: Borrow<Q> + Into<K>>(
        &self,
        key: V,
        extra: impl FnOnce(&Q) -> Option<Extra>,
    ) -> Option<(usize, &Extra)>
    where
        K: Borrow<Q> + Eq,
    {
        let hash = self.hasher.hash_one(key.borrow()) as u32;
        self.search(hash, key.borrow()).or_else(|| {
            let extra = extra(key.borrow())?;
            Some(self.add(hash, key.into(), extra))
        })
    }

    /// Of two threads that add one key, one wins, and the other's entry is never referred to.
    #[inline(never)]
    fn add(&self, hash: u32, key: K, extra: Extra) -> (usize, &Extra)
    where
        K: Eq,
    {
        let index = self.entries.push((key, extra));
        if self.slots().is_none_or(|slots| 2 * index >= slots.len()) {
            self.reserve(2 * index + 1);
        }
        let word = u64::from(hash) << 32 | (index as u64 + 1);
        loop {
            for slot in probe(self.slots().expect("there is room by now"), hash) {
                match slot.compare_exchange(0, word, Ordering::Release, Ordering::Acquire) {
                    Ok(_) => return (index, self.extra(index)),
                    Err(SEALED) => break,
                    Err(other)
                        if let Some(winner) = self.matching::<K>(other, hash, self.get(index)) =>
                    {
                        return winner;
                    }
                    Err(_) => {}
                }
            }
            drop(self.growing.lock());
        }
    }
}

impl<K: Eq> Interner<K> {
    #[inline]
    pub fn intern<Q: ?Sized + Hash + Eq, V: Borrow<Q> + Into<K>>(&self, key: V) -> usize
    where
        K: Borrow<Q>,
    {
        self.intern_with(key, |_| Some(())).expect("nothing is refused").0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_threads_agree_on_every_index_while_the_table_grows() {
        let table = Interner::<u32>::default();
        let intern_all = || (0..20_000u32).map(|key| table.intern(key)).collect::<Vec<_>>();
        let answers = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(intern_all)).map(|thread| thread.join().unwrap())
        });
        assert!(answers.iter().all(|answer| *answer == answers[0]));
        assert!(answers[0].iter().zip(0..).all(|(&index, key)| *table.get(index) == key));
        assert!(table.find(&20_000).is_none());
    }
}
