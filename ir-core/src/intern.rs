//! An append-only table that threads share. Looking up writes nothing, and only growing takes a lock.
//!
//! Entries lie in a `boxcar` vector, and an open-addressed array of their indices
//! leads to them. A general concurrent map needs two more pointers to reach an entry, since it
//! must be able to remove it, and that was a tenth of the time to read a large module.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use bitvec::vec::BitVec;
use crossbeam_utils::CachePadded;
use hashbrown::DefaultHashBuilder;

/// The first array has two to the power of this many slots.
const FIRST_BITS: u32 = 6;

/// What becomes of an empty slot when its array is outgrown, so that nothing is added behind the
/// back of the thread that copies it.
const SEALED: u32 = 1 << 31;

/// An array of slots, whose number is a power of two. They are small, since most of a search is
/// waiting for one of them.
///
/// An empty slot is zero. Any other has an index plus one in the bits that number the slots, and
/// the hash in the rest.
#[derive(Clone, Copy)]
struct Slots<'a>(&'a [AtomicU32]);

impl<'a> Slots<'a> {
    #[inline]
    fn mask(self) -> u32 {
        self.0.len() as u32 - 1
    }

    /// How many entries it takes. A quarter stays empty, so that a search ends soon.
    #[inline]
    fn capacity(self) -> usize {
        self.0.len() / 4 * 3
    }

    /// The slots in which `hash` may be, in order.
    #[inline]
    fn probe(self, hash: u32) -> impl Iterator<Item = &'a AtomicU32> {
        (hash as usize..).map(move |position| &self.0[position & (self.0.len() - 1)])
    }

    #[inline]
    fn word(self, hash: u32, index: usize) -> u32 {
        hash & !self.mask() | (index as u32 + 1)
    }

    #[inline]
    fn index_in(self, word: u32) -> Option<usize> {
        ((word & self.mask()) as usize).checked_sub(1)
    }

    /// Closes the empty slots, and gives the indices in the others.
    fn seal(self) -> BitVec {
        let mut indices = BitVec::repeat(false, self.0.len());
        let taken = self.0.iter().filter_map(|slot| self.index_in(claim(slot, SEALED).err()?));
        taken.for_each(|index| indices.set(index, true));
        indices
    }
}

/// Puts `word` into `slot` if that is empty, or else gives what it holds.
#[inline]
fn claim(slot: &AtomicU32, word: u32) -> Result<(), u32> {
    // Even an exchange that fails takes the line away from other cores.
    match slot.load(Ordering::Acquire) {
        0 => slot.compare_exchange(0, word, Ordering::AcqRel, Ordering::Acquire).map(drop),
        taken => Err(taken),
    }
}

struct Entry<K, Extra> {
    key: K,
    extra: Extra,
    hash: u32,
}

/// Gives equal keys the same index, and keeps an `Extra` beside each. What adding writes is kept
/// off the cache lines that looking up reads.
pub(crate) struct Interner<K, Extra = ()> {
    entries: CachePadded<boxcar::Vec<Entry<K, Extra>>>,
    /// By the logarithm of their size. Outgrown ones stay, since a reader may still be in one.
    arrays: [OnceLock<Box<[AtomicU32]>>; 32],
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
            arrays: [const { OnceLock::new() }; _],
            bits: AtomicU32::new(0),
            growing: Mutex::default(),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

impl<K, Extra> Interner<K, Extra> {
    #[inline]
    fn slots(&self) -> Option<Slots<'_>> {
        self.arrays[self.bits.load(Ordering::Acquire) as usize].get().map(|slots| Slots(slots))
    }

    /// Makes room for `count` entries in all.
    #[cold]
    pub fn reserve(&self, count: usize) {
        let bits = (count.div_ceil(3) * 4).next_power_of_two().ilog2().max(FIRST_BITS);
        let _exclusive = self.growing.lock().unwrap_or_else(PoisonError::into_inner);
        if bits <= self.bits.load(Ordering::Relaxed) {
            return;
        }
        let larger: Box<[_]> = (0..1usize << bits).map(|_| AtomicU32::new(0)).collect();
        let new = Slots(&larger);
        // In the order of the entries, so that only the slots are met at random.
        for index in self.slots().map(Slots::seal).unwrap_or_default().iter_ones() {
            let hash = self.entries[index].hash;
            let free = new.probe(hash).find(|slot| slot.load(Ordering::Relaxed) == 0);
            free.expect("probing never ends").store(new.word(hash, index), Ordering::Relaxed);
        }
        self.arrays[bits as usize].get_or_init(|| larger);
        self.bits.store(bits, Ordering::Release);
    }

    pub fn len(&self) -> usize {
        self.entries.count()
    }

    /// How many entries fit before it has to grow.
    pub fn capacity(&self) -> usize {
        self.slots().map_or(0, Slots::capacity)
    }

    #[inline]
    pub fn get(&self, index: usize) -> &K {
        &self.entries[index].key
    }

    #[inline]
    pub fn extra(&self, index: usize) -> &Extra {
        &self.entries[index].extra
    }

    /// The entry that the slot `word` leads to, if it is that of `key`.
    #[inline]
    fn matching<Q: ?Sized + Eq>(
        &self,
        slots: Slots<'_>,
        word: u32,
        hash: u32,
        key: &Q,
    ) -> Option<(usize, &Extra)>
    where
        K: Borrow<Q>,
    {
        let index = slots.index_in(word).filter(|&index| slots.word(hash, index) == word)?;
        let entry = &self.entries[index];
        (entry.key.borrow() == key).then_some((index, &entry.extra))
    }

    #[inline]
    fn search<Q: ?Sized + Eq>(&self, hash: u32, key: &Q) -> Option<(usize, &Extra)>
    where
        K: Borrow<Q>,
    {
        let slots = self.slots()?;
        let words = slots.probe(hash).map(|slot| slot.load(Ordering::Acquire));
        let mut taken = words.take_while(|&word| slots.index_in(word).is_some());
        taken.find_map(|word| self.matching(slots, word, hash, key))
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
        let index = self.entries.push(Entry { key, extra, hash });
        if index >= self.capacity() {
            self.reserve(2 * index + 1);
        }
        loop {
            let slots = self.slots().expect("there is room by now");
            let word = slots.word(hash, index);
            for slot in slots.probe(hash) {
                match claim(slot, word) {
                    Ok(()) => return (index, self.extra(index)),
                    Err(SEALED) => break,
                    Err(other)
                        if let Some(winner) =
                            self.matching::<K>(slots, other, hash, self.get(index)) =>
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
