//! Copies and fills memory in bulk.

use ir_core::{Flag, SilType, Type, ValueId};

use super::Body;
use super::integers::builtin;
use crate::world::INT;

impl Body<'_, '_> {
    /// Fills two buffers, copies within and between them, and prints a word of the outcome.
    pub(super) fn bytes_statement(&mut self) {
        let words = self.rng.u32(2..24);
        let size = i64::from(words) * 8;
        let ty = self.editor.module().cx.tuple((0..words).map(|_| Type::INT64));
        self.scoped(|body| {
            let [first, second] = [(); 2].map(|()| body.buffer(ty, words));
            for _ in 0..body.rng.u8(1..4) {
                let length = body.rng.i64(0..=size);
                let (name, from) = match body.rng.bool() {
                    true => ("int_memmove_RawPointer_RawPointer_Int64", first),
                    false => ("int_memcpy_RawPointer_RawPointer_Int64", second),
                };
                let [to, from] = [first, from].map(|it| body.pointer_into(it, size - length));
                body.transfer(name, to, from, length);
            }
            let whole = body.emit().flag(Flag::Trivial).load(first);
            body.emit().flag(Flag::Trivial).store(whole, second);
            let index = body.rng.u32(..words);
            let word = body.emit().tuple_element_addr(second, index);
            let word = body.load(word, INT, Flag::Copy);
            body.observe(word);
        });
    }

    /// A slot in which every byte is written, and some words differ from the rest.
    fn buffer(&mut self, ty: Type, words: u32) -> ValueId {
        let (slot, byte) = (self.slot_of(ty, &[]), self.rng.i8(..).into());
        let (start, byte) = (self.pointer_into(slot, 0), self.literal_of(Type::INT8, byte));
        self.transfer("int_memset_RawPointer_Int64", start, byte, i64::from(words) * 8);
        for _ in 0..3 {
            let (index, value) = (self.rng.u32(..words), self.operand());
            let word = self.emit().tuple_element_addr(slot, index);
            self.store(value, word, INT, Flag::Init);
        }
        slot
    }

    fn pointer_into(&mut self, slot: ValueId, most: i64) -> ValueId {
        let offset = self.rng.i64(0..=most);
        let offset = self.literal_of(Type::WORD, offset);
        let start = self.emit().address_to_pointer(slot, SilType::object(Type::RAW_POINTER));
        self.emit().index_raw_pointer(start, offset)
    }

    fn transfer(&mut self, name: &str, to: ValueId, from: ValueId, length: i64) {
        let mut length = self.literal(length);
        if self.rng.bool() {
            length = self.with_literal("add", length, 0);
        }
        let volatile = -i64::from(self.one_in(4));
        let volatile = self.literal_of(Type::INT1, volatile);
        builtin(&mut self.emit(), name, &[to, from, length, volatile], Type::UNIT);
    }
}
