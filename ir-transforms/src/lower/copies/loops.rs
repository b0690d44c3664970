//! Writes arithmetic, branches and counted loops in the middle of a block.

use std::ops::Range;

use ir_core::{
    BlockId, BuiltinName, Cursor, Editor, Flags, InstId, SilType, Target, Type, TypeList, ValueId,
};

use crate::tools::integer::Bits;

/// The order in which a loop takes its turns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Up,
    Down,
}

/// Inserts code before an instruction, which moves to a new block whenever control flow is added.
pub(super) struct Emitter<'e, 'a> {
    editor: &'e mut Editor<'a>,
    next: InstId,
}

impl<'e, 'a> Emitter<'e, 'a> {
    pub fn before(editor: &'e mut Editor<'a>, next: InstId) -> Self {
        Self { editor, next }
    }

    pub fn cursor(&mut self) -> Cursor<'_, 'a> {
        self.editor.before(self.next)
    }

    pub fn word(&mut self, value: u64) -> ValueId {
        Bits::new(value.into(), 64).insert(&mut self.cursor(), Type::WORD)
    }

    pub fn builtin(&mut self, name: &str, args: &[ValueId], result: Type) -> ValueId {
        let name = BuiltinName::new(name, &self.editor.module().cx);
        self.cursor().builtin(args, name, TypeList::EMPTY, SilType::object(result))
    }

    /// Cuts the block in two, and gives the first half, which has no terminator, and the second.
    fn split(&mut self) -> (BlockId, BlockId) {
        (self.editor.block_of(self.next), self.editor.split_block(self.next))
    }

    fn end(
        &mut self,
        block: BlockId,
        terminator: impl FnOnce(&mut Cursor<'_, 'a>) -> InstId,
    ) -> InstId {
        let debug = self.editor.debug_info(self.next);
        terminator(self.editor.at_end(block).located(debug))
    }

    /// Has `write` emit both sides of a branch, which it tells apart by the value of `condition`.
    pub fn branch(&mut self, condition: ValueId, write: impl Fn(&mut Emitter<'_, 'a>, bool)) {
        let (top, join) = self.split();
        let [on_false, on_true] = [(); 2].map(|()| self.editor.add_block_after(top));
        self.end(top, |cursor| cursor.cond_br(condition, on_true, on_false));
        for (block, holds) in [(on_true, true), (on_false, false)] {
            let last = self.end(block, |cursor| cursor.br(join));
            write(&mut Emitter::before(self.editor, last), holds);
        }
    }

    /// A loop that has `body` emit one turn. The length of `range` is a multiple of `step`.
    pub fn repeat(
        &mut self,
        range: Range<ValueId>,
        step: u64,
        direction: Direction,
        body: impl FnOnce(&mut Emitter<'_, 'a>, ValueId),
    ) {
        let (first, last, advance) = match direction {
            Direction::Up => (range.start, range.end, "add_Word"),
            Direction::Down => (range.end, range.start, "sub_Word"),
        };
        let step = self.word(step);
        let (top, done) = self.split();
        let [turn, header] = [(); 2].map(|()| self.editor.add_block_after(top));
        let index = self.editor.add_argument(header, Type::WORD, Flags::default());
        self.end(top, |cursor| cursor.br(Target::new(header, [first])));

        let stand_in = self.editor.undef(SilType::object(Type::INT1));
        let test = self.end(header, |cursor| cursor.cond_br(stand_in, turn, done));
        let goes_on =
            Emitter::before(self.editor, test).builtin("cmp_ne_Word", &[index, last], Type::INT1);
        self.editor.operands(test).for_each(|operand| self.editor.set_operand(operand, goes_on));

        let back = self.end(turn, |cursor| cursor.br(Target::new(header, [index])));
        let mut inside = Emitter::before(self.editor, back);
        let next = inside.builtin(advance, &[index, step], Type::WORD);
        body(&mut inside, if direction == Direction::Up { index } else { next });
        self.editor.operands(back).for_each(|operand| self.editor.set_operand(operand, next));
    }
}
