//! The values and blocks of one function by name, including those used before their definition.

use hashbrown::HashMap;
use ir_core::{IdMap, LocalName, Name};

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Binding<T> {
    Defined(T),
    /// A stand-in for what has only been used so far.
    Promised(T),
}

/// A table that serves one function after the other.
pub(super) struct Locals<T> {
    numbered: Vec<Option<Binding<T>>>,
    /// Numbers from here on are so large that a table of them would outgrow the text.
    dense_limit: usize,
    sparse: HashMap<u32, Option<Binding<T>>>,
    /// Names are numbered as they are met, so those of one function lie together.
    words: IdMap<Name, Option<Binding<T>>>,
    bound_words: Vec<Name>,
    /// Each name that was used before it was defined, and the offset of that use.
    promises: Vec<(LocalName, u32)>,
}

impl<T: Copy> Default for Locals<T> {
    fn default() -> Self {
        let (numbered, dense_limit, sparse, words, bound_words, promises) = Default::default();
        Self { numbered, dense_limit, sparse, words, bound_words, promises }
    }
}

impl<T: Copy> Locals<T> {
    /// Forgets all names, to start on a function of so many `bytes`.
    pub fn reset(&mut self, bytes: usize) {
        self.numbered.clear();
        self.bound_words.drain(..).for_each(|word| self.words[word] = None);
        self.promises.clear();
        (self.dense_limit, self.sparse) = (bytes, HashMap::new());
    }

    #[inline(always)]
    fn binding(&self, name: LocalName) -> Option<Binding<T>> {
        match name {
            LocalName::Number(number)
                if let Some(&binding) = self.numbered.get(number as usize) =>
            {
                binding
            }
            LocalName::Number(number) => self.sparse_binding(number),
            LocalName::Word(word) => self.words[word],
            LocalName::Anonymous => None,
        }
    }

    #[inline(never)]
    fn sparse_binding(&self, number: u32) -> Option<Binding<T>> {
        *self.sparse.get(&number)?
    }

    #[inline(always)]
    pub fn get(&self, name: LocalName) -> Option<T> {
        self.binding(name).map(|(Binding::Defined(local) | Binding::Promised(local))| local)
    }

    /// What `name` stands for. If it is new, that is a `stand_in` for its use at `offset`.
    #[inline(always)]
    pub fn get_or_promise(
        &mut self,
        name: LocalName,
        offset: usize,
        stand_in: impl FnOnce() -> T,
    ) -> T {
        match self.get(name) {
            Some(local) => local,
            None => self.promise(name, offset, stand_in),
        }
    }

    #[inline(never)]
    fn promise(&mut self, name: LocalName, offset: usize, stand_in: impl FnOnce() -> T) -> T {
        let local = stand_in();
        self.bind(name, Binding::Promised(local));
        self.promises.push((name, offset as u32));
        local
    }

    /// Binds `name`, and gives what it stood for before.
    #[inline(always)]
    pub fn bind(&mut self, name: LocalName, binding: Binding<T>) -> Option<Binding<T>> {
        match name {
            LocalName::Number(number)
                if let Some(slot) = self.numbered.get_mut(number as usize) =>
            {
                slot.replace(binding)
            }
            _ => self.other_slot(name)?.replace(binding),
        }
    }

    #[inline(never)]
    fn other_slot(&mut self, name: LocalName) -> Option<&mut Option<Binding<T>>> {
        Some(match name {
            LocalName::Number(number) if (number as usize) < self.dense_limit => {
                let room = (number as usize + 32).next_power_of_two();
                self.numbered.resize(room.min(self.dense_limit), None);
                &mut self.numbered[number as usize]
            }
            LocalName::Number(number) => self.sparse.entry(number).or_default(),
            LocalName::Word(word) => {
                self.bound_words.push(word);
                &mut self.words[word]
            }
            LocalName::Anonymous => return None,
        })
    }

    /// The offset of the first use of a name that has never been defined.
    pub fn first_broken_promise(&self) -> Option<usize> {
        let is_broken = |(name, _): &&_| matches!(self.binding(*name), Some(Binding::Promised(_)));
        self.promises.iter().find(is_broken).map(|&(_, offset)| offset as usize)
    }
}
