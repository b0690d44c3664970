//! Lays a large function out anew in memory, in the order of its text.
//!
//! Edits leave erased slots behind and put new instructions at the end of the arenas. Once a
//! function no longer fits the processor's cache, each such jump costs every later walk a miss.

use id_arena::ArenaBehavior;

use super::{BlockData, EdgeData, InstData, OperandData, Outputs, PackedDef, ValueData};
use crate::arena::Arena;
use crate::{Def, Function, Id, IdMap, IdRange, IdSet};

/// A function with fewer instructions stays in the cache however it lies.
const LARGE: usize = 4_096;
/// A step back, or over more instructions than this, is a jump.
const NEAR: usize = 16;

/// The new ids of one kind.
struct Renaming<I> {
    /// The old ids, in their new order.
    kept: Vec<I>,
    new: IdMap<I, Option<I>>,
}

impl<I: Id + ArenaBehavior<Id = I>> Renaming<I> {
    fn with_capacity(capacity: usize) -> Self {
        Self { kept: Vec::new(), new: IdMap::filled(capacity, None) }
    }

    fn keep(&mut self, ids: impl IntoIterator<Item = I>) {
        for id in ids {
            self.new[id] = Some(<I as Id>::new(self.kept.len()));
            self.kept.push(id);
        }
    }

    fn of(&self, id: I) -> I {
        self.new[id].expect("something that is in the function refers to something erased")
    }

    fn of_link(&self, link: Option<I>) -> Option<I> {
        link.map(|id| self.of(id))
    }

    fn of_range(&self, range: IdRange<I>) -> IdRange<I> {
        let start = range.get(0).map_or(0, |first| Id::index(self.of(first)));
        IdRange::new(start, start + range.len())
    }

    /// Replaces `arena` by what `renamed` makes of each entry that is kept.
    fn apply<T>(&self, arena: &mut Arena<T, I>, mut renamed: impl FnMut(&T) -> T) {
        // Room costs nothing until it is used, and spares the next edit from moving everything.
        let old = std::mem::replace(arena, Arena::with_capacity(2 * self.kept.len()));
        self.kept.iter().for_each(|&id| _ = arena.alloc(renamed(&old[id])));
    }

    /// Moves the entries of a side table to their new ids.
    fn apply_beside<T: Copy + Default + PartialEq>(&self, table: &mut IdMap<I, T>) {
        let old = std::mem::take(table);
        for &id in self.kept.iter().filter(|&&id| old[id] != T::default()) {
            table[self.of(id)] = old[id];
        }
    }
}

impl Function {
    /// Whether it matters how it lies in memory.
    #[inline]
    pub(crate) fn is_large(&self) -> bool {
        self.insts.len() >= LARGE
    }

    /// Whether it is large, and so much edited that [`Self::compact`] pays.
    pub(crate) fn is_scattered(&self) -> bool {
        if !self.is_large() {
            return false;
        }
        let (mut count, mut jumps, mut previous) = (0, 0, 0);
        for index in self.all_insts().map(Id::index) {
            jumps += usize::from(!(previous..=previous + NEAR).contains(&index));
            (count, previous) = (count + 1, index);
        }
        jumps > count / 16 || self.insts.len() > count + count / 2
    }

    /// Gives everything a new id, in layout order. Every list keeps its order.
    pub(crate) fn compact(&mut self) {
        let mut blocks = Renaming::with_capacity(self.blocks.len());
        let mut insts = Renaming::with_capacity(self.insts.len());
        let mut values = Renaming::with_capacity(self.values.len());
        let mut operands = Renaming::with_capacity(self.operands.len());
        let mut edges = Renaming::with_capacity(self.edges.len());
        blocks.keep(self.blocks());
        for &block in &blocks.kept {
            values.keep(self.args(block).iter().copied());
            for inst in self.insts(block) {
                insts.keep([inst]);
                values.keep(self.results(inst));
                operands.keep(self.all_operands(inst));
                edges.keep(self.edges(inst));
            }
        }
        values.keep(
            self.values.iter().filter(|(_, it)| it.def.get() == Def::Undef).map(|(id, _)| id),
        );

        blocks.apply(&mut self.blocks, |block| BlockData {
            args: block.args.iter().map(|&arg| values.of(arg)).collect(),
            first: insts.of_link(block.first),
            last: insts.of_link(block.last),
            prev: blocks.of_link(block.prev),
            next: blocks.of_link(block.next),
            first_incoming: edges.of_link(block.first_incoming),
            ..*block
        });
        let room = Vec::with_capacity(self.imms.len());
        let old_imms = std::mem::replace(&mut self.imms, room);
        insts.apply(&mut self.insts, |inst| {
            let imm_start = self.imms.len() as u32;
            self.imms.extend(&old_imms[inst.imm_start as usize..][..inst.opcode.row().imm_count]);
            InstData {
                operands: operands.of_range(inst.operands),
                imm_start,
                outputs: Outputs::new(
                    values.of_range(inst.outputs.results()),
                    edges.of_range(inst.outputs.edges()),
                ),
                block: blocks.of_link(inst.block),
                prev: insts.of_link(inst.prev),
                next: insts.of_link(inst.next),
                ..*inst
            }
        });
        values.apply(&mut self.values, |value| ValueData {
            def: PackedDef::new(match value.def.get() {
                Def::Result(inst) => Def::Result(insts.of(inst)),
                Def::Argument(block) => Def::Argument(blocks.of(block)),
                other => other,
            }),
            first_use: operands.of_link(value.first_use),
            ..*value
        });
        operands.apply(&mut self.operands, |operand| OperandData {
            value: values.of(operand.value),
            user: insts.of(operand.user),
            prev: operands.of_link(operand.prev),
            next: operands.of_link(operand.next),
        });
        edges.apply(&mut self.edges, |edge| EdgeData {
            target: blocks.of(edge.target),
            terminator: insts.of(edge.terminator),
            prev: edges.of_link(edge.prev),
            next: edges.of_link(edge.next),
            ..*edge
        });

        (self.first_block, self.last_block) =
            (blocks.of_link(self.first_block), blocks.of_link(self.last_block));
        insts.apply_beside(&mut self.debug);
        insts.apply_beside(&mut self.type_dependent_counts);
        let typed: IdSet<_> = std::mem::take(&mut self.typed_operands);
        typed
            .iter()
            .filter_map(|it| operands.new[it])
            .for_each(|it| _ = self.typed_operands.insert(it));
        let annotations = std::mem::take(&mut self.other_annotations).into_iter();
        self.other_annotations =
            annotations.filter_map(|(operand, ty)| Some((operands.new[operand]?, ty))).collect();
        self.undefs.values_mut().for_each(|undef| *undef = values.of(*undef));
        self.archetypes.retain(|_, value| values.new[*value].map(|new| *value = new).is_some());
        self.analyses.truncate(0);
    }
}
