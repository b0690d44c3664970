//! Forms that take fewer bytes, for what a module holds by the million.
//!
//! No id has its highest bit set, so that bit can tell two kinds apart.

use crate::{BlockId, Def, EdgeId, Id, IdRange, InstId, LocalName, Name, ValueId};

const OTHER_KIND: u32 = 1 << 31;

/// An id plus one, or else zero.
#[inline(always)]
fn bits_of(id: impl Id) -> u32 {
    id.index() as u32 + 1
}

#[inline(always)]
fn id_of<I: Id>(bits: u32) -> I {
    I::new((bits & !OTHER_KIND) as usize - 1)
}

/// A [`Def`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PackedDef(u32);

impl PackedDef {
    pub const UNDEF: Self = Self(0);
    pub const ERASED: Self = Self(OTHER_KIND);

    #[inline(always)]
    pub fn new(def: Def) -> Self {
        match def {
            Def::Result(inst) => Self(bits_of(inst)),
            Def::Argument(block) => Self(bits_of(block) | OTHER_KIND),
            Def::Undef => Self::UNDEF,
            Def::Erased => Self::ERASED,
        }
    }

    #[inline(always)]
    pub fn get(self) -> Def {
        match self.0 {
            1..OTHER_KIND => Def::Result(id_of::<InstId>(self.0)),
            0 => Def::Undef,
            OTHER_KIND => Def::Erased,
            _ => Def::Argument(id_of::<BlockId>(self.0)),
        }
    }
}

/// A [`LocalName`]. A number of ten digits only ever stands for one that is yet to be given.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PackedName(u32);

impl PackedName {
    #[inline(always)]
    pub fn new(name: LocalName) -> Self {
        Self(match name {
            LocalName::Number(number) => number.min(OTHER_KIND - 1),
            LocalName::Anonymous => OTHER_KIND,
            LocalName::Word(word) => bits_of(word) | OTHER_KIND,
        })
    }

    #[inline(always)]
    pub fn get(self) -> LocalName {
        match self.0 {
            ..OTHER_KIND => LocalName::Number(self.0),
            OTHER_KIND => LocalName::Anonymous,
            _ => LocalName::Word(id_of::<Name>(self.0)),
        }
    }
}

/// The results of an instruction or the edges of a terminator, since none has both.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outputs {
    start: u32,
    /// Negative for edges.
    count: i32,
}

impl Outputs {
    #[inline(always)]
    pub fn new(results: IdRange<ValueId>, edges: IdRange<EdgeId>) -> Self {
        assert!(
            results.is_empty() || edges.is_empty(),
            "an instruction has results and successors"
        );
        let start = if edges.is_empty() { results.start() } else { edges.start() };
        Self { start: start as u32, count: results.len() as i32 - edges.len() as i32 }
    }

    #[inline(always)]
    fn first<I: Id>(self, count: i32) -> IdRange<I> {
        IdRange::new(self.start as usize, self.start as usize + count.max(0) as usize)
    }

    #[inline(always)]
    pub fn results(self) -> IdRange<ValueId> {
        self.first(self.count)
    }

    #[inline(always)]
    pub fn edges(self) -> IdRange<EdgeId> {
        self.first(-self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_and_the_last_id_of_each_kind_come_back() {
        for index in [0, i32::MAX as usize - 1] {
            let (inst, block) = (InstId::new(index), BlockId::new(index));
            for def in [Def::Result(inst), Def::Argument(block), Def::Undef, Def::Erased] {
                assert_eq!(PackedDef::new(def).get(), def);
            }
            let (number, word) =
                (LocalName::Number(index as u32), LocalName::Word(Name::new(index)));
            for name in [number, word, LocalName::Anonymous] {
                assert_eq!(PackedName::new(name).get(), name);
            }
        }
    }
}
