//! Copies or fills a run of bytes: whole words first, and then what is left over.

use ir_core::types::{BuiltinType, TypeKind};
use ir_core::{Flag, Flags, Integer, SilType, Type, ValueId};

use super::LARGE;
use super::loops::{Direction, Emitter};
use crate::tools::integer::width_of;

const WORD_BYTES: u64 = 8;

/// Where the bytes come from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// Memory that is either apart from the destination or the very same.
    Apart(ValueId),
    /// Memory that may overlap the destination.
    Overlapping(ValueId),
    /// One byte, over and over.
    Byte(ValueId),
}

#[derive(Clone, Copy)]
pub(super) enum Length {
    Known(u64),
    Computed(ValueId),
}

/// A `memcpy`, `memmove` or `memset`.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub to: ValueId,
    pub source: Source,
    pub length: Length,
    pub is_volatile: bool,
}

impl Transfer {
    pub fn emit(mut self, out: &mut Emitter<'_, '_>) {
        if let Source::Byte(byte) = self.source {
            let wide = out.builtin("zext_Int8_Int64", &[byte], Type::INT64);
            let ones =
                out.cursor().integer_literal(SilType::object(Type::INT64), 0x0101_0101_0101_0101);
            self.source = Source::Byte(out.builtin("mul_Int64", &[wide, ones], Type::INT64));
        }
        let length = match self.length {
            Length::Known(length) if length < LARGE => return self.moves(out, 0, length),
            Length::Known(length) => out.word(length),
            Length::Computed(length) => as_word(out, length),
        };
        let Source::Overlapping(from) = self.source else {
            return self.loops(out, length, Direction::Up);
        };
        // Going up would overwrite what is still to be read only if the destination starts inside
        // the source. Below the source, the difference wraps around.
        let [to, from] = [self.to, from].map(|it| out.builtin("ptrtoint_Word", &[it], Type::WORD));
        let distance = out.builtin("sub_Word", &[to, from], Type::WORD);
        let starts_inside = out.builtin("cmp_ult_Word", &[distance, length], Type::INT1);
        out.branch(starts_inside, |out, is_inside| {
            self.loops(out, length, if is_inside { Direction::Down } else { Direction::Up });
        });
    }

    fn loops(self, out: &mut Emitter<'_, '_>, length: ValueId, direction: Direction) {
        let (zero, mask) = (out.word(0), out.word(!(WORD_BYTES - 1)));
        let in_words = out.builtin("and_Word", &[length, mask], Type::WORD);
        let each = |out: &mut Emitter<'_, '_>, range, size| {
            out.repeat(range, size, direction, |out, offset| {
                let bytes = self.read(out, offset, size);
                self.write(out, offset, bytes);
            });
        };
        let rest = |out: &mut Emitter<'_, '_>| match self.length {
            Length::Known(length) => self.moves(out, length - length % WORD_BYTES, length),
            Length::Computed(_) => each(out, in_words..length, 1),
        };
        if direction == Direction::Down {
            rest(out);
        }
        each(out, zero..in_words, WORD_BYTES);
        if direction == Direction::Up {
            rest(out);
        }
    }

    /// Straight-line code, which reads everything before it writes, and so allows any overlap.
    fn moves(self, out: &mut Emitter<'_, '_>, mut start: u64, end: u64) {
        let mut pieces = Vec::new();
        while start < end {
            let (size, offset) = (WORD_BYTES.min(1 << (end - start).ilog2()), out.word(start));
            pieces.push((offset, self.read(out, offset, size)));
            start += size;
        }
        pieces.into_iter().for_each(|(offset, bytes)| self.write(out, offset, bytes));
    }

    fn read(self, out: &mut Emitter<'_, '_>, offset: ValueId, size: u64) -> ValueId {
        let bits = TypeKind::Builtin(BuiltinType::Int(size as u32 * 8));
        let ty = out.cursor().editor().module().cx.ty(bits);
        match self.source {
            Source::Byte(word) if size == WORD_BYTES => word,
            Source::Byte(word) => out.builtin(&format!("trunc_Int64_Int{}", size * 8), &[word], ty),
            Source::Apart(from) | Source::Overlapping(from) => {
                let (address, flags) = (address(out, from, offset, ty), self.flags(out));
                out.cursor().flags(flags.with(Flag::Raw)).load(address)
            }
        }
    }

    fn write(self, out: &mut Emitter<'_, '_>, offset: ValueId, bytes: ValueId) {
        let ty = out.cursor().function().ty(bytes).ty();
        let (address, flags) = (address(out, self.to, offset, ty), self.flags(out));
        out.cursor().flags(flags).store(bytes, address);
    }

    fn flags(self, out: &mut Emitter<'_, '_>) -> Flags {
        let qualifier = out.cursor().function().has_ownership().then_some(Flag::Trivial);
        qualifier.into_iter().chain(self.is_volatile.then_some(Flag::Volatile)).collect()
    }
}

fn address(out: &mut Emitter<'_, '_>, base: ValueId, offset: ValueId, ty: Type) -> ValueId {
    let pointer = out.cursor().index_raw_pointer(base, offset);
    out.cursor().pointer_to_address(pointer, SilType::address(ty), Some(Integer::Small(1)))
}

fn as_word(out: &mut Emitter<'_, '_>, length: ValueId) -> ValueId {
    let (ty, types) = (out.cursor().function().ty(length).ty(), out.cursor().editor().types());
    match width_of(types, ty).filter(|_| ty != Type::WORD) {
        Some(64) => out.builtin("truncOrBitCast_Int64_Word", &[length], Type::WORD),
        Some(width) => {
            out.builtin(&format!("zextOrBitCast_Int{width}_Word"), &[length], Type::WORD)
        }
        None => length,
    }
}
