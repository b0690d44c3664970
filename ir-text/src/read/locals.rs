//! The values and blocks of one function by name, including those used before their definition.

use hashbrown::HashMap;
use ir_core::LocalName;

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Binding<T> {
    Defined(T),
    /// A stand-in, and the offset of its first use.
    Promised(T, usize),
}

pub(super) struct Locals<T> {
    numbered: Vec<Option<Binding<T>>>,
    /// Words, and numbers so large that a table of them would outgrow the text.
    others: HashMap<LocalName, Binding<T>>,
    dense_limit: usize,
    promised: usize,
}

impl<T: Copy> Locals<T> {
    pub fn new(dense_limit: usize) -> Self {
        Self { numbered: Vec::new(), others: HashMap::new(), dense_limit, promised: 0 }
    }

    #[inline]
    pub fn get(&self, name: LocalName) -> Option<T> {
        let binding = match name {
            LocalName::Number(number) if (number as usize) < self.dense_limit => {
                *self.numbered.get(number as usize)?
            }
            _ => self.others.get(&name).copied(),
        };
        binding.map(|(Binding::Defined(local) | Binding::Promised(local, _))| local)
    }

    /// Binds `name`, and gives what it stood for before.
    #[inline]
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
                if let Binding::Promised(_, offset) = binding { Some(*offset) } else { None }
            })
            .min()
    }
}
