//! An append-only interner that threads share without a lock.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;

/// A concurrent map, for memo tables and interners.
pub(crate) type SharedMap<K, V> = papaya::HashMap<K, V, DefaultHashBuilder>;

/// A value with its hash, so that neither adding it nor growing the map walks it again.
#[derive(PartialEq, Eq)]
struct Hashed<V> {
    hash: u64,
    value: V,
}

impl<V> Hash for Hashed<V> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl<T: ?Sized + Eq> papaya::Equivalent<Hashed<Arc<T>>> for Hashed<&T> {
    fn equivalent(&self, key: &Hashed<Arc<T>>) -> bool {
        self.hash == key.hash && *self.value == *key.value
    }
}

/// Gives equal values the same index, and keeps an `Extra` beside each.
pub(crate) struct Interner<T: ?Sized, Extra = ()> {
    entries: boxcar::Vec<(Arc<T>, Extra)>,
    indices: SharedMap<Hashed<Arc<T>>, u32>,
    hasher: DefaultHashBuilder,
}

impl<T: ?Sized, Extra> Default for Interner<T, Extra> {
    fn default() -> Self {
        Self {
            entries: boxcar::Vec::new(),
            indices: SharedMap::default(),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

impl<T: ?Sized + Hash + Eq, Extra> Interner<T, Extra> {
    pub fn reserve(&self, additional: usize) {
        self.indices.pin().reserve(additional);
    }

    pub fn len(&self) -> usize {
        self.entries.count()
    }

    pub fn find(&self, value: &T) -> Option<usize> {
        let key = Hashed { hash: self.hasher.hash_one(value), value };
        self.indices.pin().get(&key).map(|&index| index as usize)
    }

    /// The index of `value`. A new one is added if `extra` gives something to keep beside it.
    pub fn intern_with<V: Borrow<T> + Into<Arc<T>>>(
        &self,
        value: V,
        extra: impl FnOnce(&T) -> Option<Extra>,
    ) -> Option<usize> {
        let (hash, indices) = (self.hasher.hash_one(value.borrow()), self.indices.pin());
        if let Some(&index) = indices.get(&Hashed { hash, value: value.borrow() }) {
            return Some(index as usize);
        }
        let (extra, value) = (extra(value.borrow())?, value.into());
        // Of two racing threads one wins, and the other's entry is never referred to.
        let index = self.entries.push((value.clone(), extra)) as u32;
        Some(*indices.get_or_insert(Hashed { hash, value }, index) as usize)
    }

    #[inline]
    pub fn get(&self, index: usize) -> &T {
        &self.entries[index].0
    }

    #[inline]
    pub fn extra(&self, index: usize) -> &Extra {
        &self.entries[index].1
    }
}

impl<T: ?Sized + Hash + Eq> Interner<T> {
    pub fn intern<V: Borrow<T> + Into<Arc<T>>>(&self, value: V) -> usize {
        self.intern_with(value, |_| Some(())).expect("nothing is refused")
    }
}
