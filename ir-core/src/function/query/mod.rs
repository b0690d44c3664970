//! What can be asked of a function without its module.

mod blocks;
mod insts;
mod values;

use std::iter::successors;

use crate::types::TypeEnv;
use crate::{
    BlockId, Def, Function, IdSet, InstId, InstView, Name, Opcode, Ownership, Successors, Traits,
    ValueId,
};

/// The function as a whole.
impl Function {
    /// Its name, without the `@`.
    pub fn name(&self) -> Name {
        self.name
    }

    /// What the meaning of its types depends on.
    pub fn env(&self) -> TypeEnv {
        self.env
    }

    /// Whether it is in ownership SSA.
    #[inline]
    pub fn has_ownership(&self) -> bool {
        self.has_ownership
    }

    /// Whether it has been given a form that is only meant for a back end: an error slot, a raw
    /// or volatile access, or a `store [assign]` without ownership.
    pub fn is_lowered(&self) -> bool {
        self.is_lowered
    }

    /// Whether it comes from text and has not been edited since.
    pub fn is_as_read(&self) -> bool {
        self.as_read
    }

    /// One more than the highest index of a block, erased ones included.
    pub fn block_capacity(&self) -> usize {
        self.blocks.len()
    }

    /// One more than the highest index of an instruction, erased ones included.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest index of a value, erased ones included.
    pub fn value_capacity(&self) -> usize {
        self.values.len()
    }

    /// The first block. A function in a module always has one.
    pub fn entry(&self) -> BlockId {
        self.first_block.expect("the function has no blocks")
    }

    /// The blocks, in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + Clone + '_ {
        successors(self.first_block, |&block| self.blocks[block].next)
    }

    /// Every instruction, in layout order.
    pub fn all_insts(&self) -> impl Iterator<Item = InstId> + '_ {
        let (mut block, mut next) = (self.first_block, None);
        std::iter::from_fn(move || {
            loop {
                if let Some(inst) = next {
                    next = self.next(inst);
                    return Some(inst);
                }
                let data = &self.blocks[block?];
                (block, next) = (data.next, data.first);
            }
        })
    }

    /// Every block argument and result, in layout order.
    pub fn all_values(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.blocks().flat_map(|block| {
            self.args(block)
                .iter()
                .copied()
                .chain(self.insts(block).flat_map(|inst| self.results(inst)))
        })
    }

    /// The views of all instructions of one kind, in layout order.
    pub fn collect<V: InstView>(&self) -> Vec<V> {
        if !self.may_hold(&[V::OPCODE]) {
            return Vec::new();
        }
        self.all_insts().filter_map(|inst| V::of(self, inst)).collect()
    }

    /// False if the function has none of `opcodes`. It takes no walk, and counts erased ones too.
    #[inline]
    pub fn may_hold(&self, opcodes: &[Opcode]) -> bool {
        opcodes
            .iter()
            .any(|&opcode| self.opcodes[opcode as usize / 64] >> (opcode as usize % 64) & 1 == 1)
    }

    /// The same for the instructions with any of `traits`.
    #[inline]
    pub fn may_hold_any(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    /// Whether the ownership of any value is unknown.
    pub fn has_unknown_ownership(&self) -> bool {
        self.values
            .iter()
            .any(|(_, it)| it.ownership == Ownership::Unknown && it.def.get() != Def::Erased)
    }

    /// The reachable blocks, each after all that dominate it.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        if self.edges.len() == 0 {
            return vec![self.entry()];
        }
        self.reverse_postorder_from([self.entry()], &mut IdSet::default())
    }

    /// All blocks, with definitions before their uses wherever they dominate them: the reachable
    /// ones in reverse postorder, and then the others likewise.
    pub fn definition_order(&self) -> Vec<BlockId> {
        let mut order = self.reverse_postorder();
        if order.len() < self.blocks.len() {
            let mut seen = IdSet::default();
            order.iter().for_each(|&block| _ = seen.insert(block));
            // Of blocks that do not lead to each other, the one written first comes first.
            let (mut roots, others): (Vec<_>, Vec<_>) =
                self.blocks().partition(|&block| self.incoming(block).next().is_none());
            roots.reverse();
            order.extend(self.reverse_postorder_from(roots.into_iter().chain(others), &mut seen));
        }
        order
    }

    fn reverse_postorder_from(
        &self,
        roots: impl IntoIterator<Item = BlockId>,
        seen: &mut IdSet<BlockId>,
    ) -> Vec<BlockId> {
        let successors = Successors::new(self);
        let (mut order, mut path) = (Vec::with_capacity(self.blocks.len()), Vec::with_capacity(32));
        for root in roots {
            path.extend(seen.insert(root).then(|| (root, successors.of(root))));
            while let Some((block, edges)) = path.last_mut() {
                // Going through the edges backwards puts the first successor first.
                match edges.next_back() {
                    Some(next) if seen.insert(next) => path.push((next, successors.of(next))),
                    Some(_) => {}
                    None => {
                        order.push(*block);
                        path.pop();
                    }
                }
            }
        }
        order.reverse();
        order
    }

    /// The value whose instruction opens the existential or pack element with this id.
    pub fn archetype_definition(&self, id: Name) -> Option<ValueId> {
        self.archetypes.get(&id).copied()
    }
}
