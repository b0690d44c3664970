//! Tables of answers that threads share.

use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::intern::Interner;
use crate::{GenericsId, Id, Type};

/// The entry of `key`, computed outside any lock if it is missing.
#[inline]
pub(super) fn memo<K: Hash + Eq, V: Clone>(
    table: &Interner<K, V>,
    key: K,
    compute: impl FnOnce() -> V,
) -> V {
    table.intern_with(key, |_: &K| Some(compute())).expect("nothing is refused").1.clone()
}

/// A type for each type and signature.
///
/// Most types are asked about under one signature, and soon after they are made. So the first
/// answer lies by the id of its type, near those just before it, where a hash would scatter them.
#[derive(Default)]
pub(super) struct TypeMemo {
    /// The signature and then the answer, each as its index plus one.
    first: Box<[AtomicU64]>,
    others: Interner<(Option<GenericsId>, Type), Type>,
}

impl TypeMemo {
    pub fn with_room(types: usize) -> Self {
        Self { first: (0..types).map(|_| AtomicU64::new(0)).collect(), others: Interner::default() }
    }

    #[inline]
    pub fn get_or_compute(
        &self,
        generics: Option<GenericsId>,
        ty: Type,
        compute: impl FnOnce() -> Type,
    ) -> Type {
        let key = generics.map_or(0, |generics| generics.index() as u64 + 1);
        match self.first.get(ty.index()).map(|slot| (slot, slot.load(Ordering::Acquire))) {
            Some((slot, 0)) => {
                let answer = compute();
                slot.store(key << 32 | (answer.index() as u64 + 1), Ordering::Release);
                answer
            }
            Some((_, known)) if known >> 32 == key => Type::new(known as u32 as usize - 1),
            _ => memo(&self.others, (generics, ty), compute),
        }
    }
}
