//! An append-only interner that threads share without a lock.

use std::hash::Hash;
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;

/// A concurrent map, for memo tables and interners.
pub(crate) type SharedMap<K, V> = papaya::HashMap<K, V, DefaultHashBuilder>;

/// Gives equal values the same index, and keeps an `Extra` beside each.
pub(crate) struct Interner<T: ?Sized, Extra = ()> {
    entries: boxcar::Vec<(Arc<T>, Extra)>,
    indices: SharedMap<Arc<T>, u32>,
}

impl<T: ?Sized, Extra> Default for Interner<T, Extra> {
    fn default() -> Self {
        Self { entries: boxcar::Vec::new(), indices: SharedMap::default() }
    }
}

impl<T: ?Sized + Hash + Eq, Extra> Interner<T, Extra> {
    pub fn find(&self, value: &T) -> Option<usize> {
        self.indices.pin().get(value).map(|&index| index as usize)
    }

    /// Adds a value that [`Self::find`] missed. Of two racing threads one wins, and the
    /// other's entry is never referred to.
    pub fn add(&self, value: Arc<T>, extra: Extra) -> usize {
        let index = self.entries.push((value.clone(), extra)) as u32;
        *self.indices.pin().get_or_insert(value, index) as usize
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
    pub fn intern<V: std::borrow::Borrow<T> + Into<Arc<T>>>(&self, value: V) -> usize {
        self.find(value.borrow()).unwrap_or_else(|| self.add(value.into(), ()))
    }
}
