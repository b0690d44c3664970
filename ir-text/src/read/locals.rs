//! The values and blocks of one function by name, including those used before their definition.

use hashbrown::HashMap;
use ir_core::LocalName;

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Binding<T> {
    Defined(T),
    /// A stand-in, and the offset of its first use.
    Promised(T, u32),
}

pub(super) struct Locals<T> {
    numbered: Vec<Option<Binding<T>>>,
    /// Words, and numbers so large that a table of them would outgrow the text.
    others: HashMap<LocalName, Binding<T>>,
    dense_limit: usize,
    promised: usize,
}

impl<T: Copy> Locals<T> {
    /// Room for about `count` names, in a text of `dense_limit` bytes.
    pub fn new(count: usize, dense_limit: usize) -> Self {
        Self { numbered: vec![None; count], others: HashMap::new(), dense_limit, promised: 0 }
    }

    #[inline(always)]
    pub fn get(&self, name: LocalName) -> Option<T> {
        let binding = match name {
            LocalName::Number(number) if (number as usize) < self.dense_limit => {
                *self.numbered.get(number as usize)?
            }
            _ => self.other(name),
        };
        binding.map(|(Binding::Defined(local) | Binding::Promised(local, _))| local)
    }

    #[inline(never)]
    fn other(&self, name: LocalName) -> Option<Binding<T>> {
        self.others.get(&name).copied()
    }

    /// What `name` stands for. If it is new, that is a `stand_in` for its use at `offset`.
    #[inline]
    pub fn get_or_promise(
        &mut self,
        name: LocalName,
        offset: usize,
        stand_in: impl FnOnce() -> T,
    ) -> T {
        self.get(name).unwrap_or_else(|| {
            let local = stand_in();
            self.bind(name, Binding::Promised(local, offset as u32));
            local
        })
    }

    /// Binds `name`, and gives what it stood for before.
    #[inline(always)]
    pub fn bind(&mut self, name: LocalName, binding: Binding<T>) -> Option<Binding<T>> {
        let old = match name {
            LocalName::Number(number) if (number as usize) < self.dense_limit => {
                if number as usize >= self.numbered.len() {
                    self.numbered.resize((number as usize + 16).next_power_of_two(), None);
                }
                self.numbered[number as usize].replace(binding)
            }
            _ => self.others.insert(name, binding),
        };
        self.promised += usize::from(matches!(binding, Binding::Promised(..)));
        self.promised -= usize::from(matches!(old, Some(Binding::Promised(..))));
        old
    }

    /// The offset of the first use of a name that has never been defined.
    pub fn first_broken_promise(&self) -> Option<usize> {
        if self.promised == 0 {
            return None;
        }
        let bindings = self.numbered.iter().flatten().chain(self.others.values());
        bindings
            .filter_map(|binding| {
                if let Binding::Promised(_, offset) = binding {
                    Some(*offset as usize)
                } else {
                    None
                }
            })
            .min()
    }
}
