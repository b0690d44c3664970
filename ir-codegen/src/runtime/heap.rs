//! Memory: a free list for each small size, in front of the allocator that the embedder names.
//!
//! Every caller knows the size of what it frees, so cells carry none. A free cell's first word
//! leads to the next.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Word;
use crate::abi::Abi;
use crate::emit::Emitter;
use crate::error::Result;
use crate::routine::Routine;

/// The bytes of an object before its fields.
pub const HEADER: u32 = 8;
pub const LARGEST_CELL: u32 = 256;
/// How many bytes a free list gets at a time.
const PAGE: u64 = 16 << 10;
/// Chunks are small until the program has this much, which keeps a small program small.
const SMALL_CHUNK: u64 = 256 << 10;
const SMALL_HEAP: u64 = 1 << 20;
const LARGE_CHUNK: u64 = 32 << 20;
const HUGE_PAGE: i64 = 2 << 20;
const MADV_HUGEPAGE: i64 = 14;
const LISTS: i32 = Word::FreeLists.offset();

impl Emitter<'_, '_> {
    fn has_free_lists(&self) -> bool {
        self.program.options.free_lists && !self.program.options.atomic
    }

    /// The size of the cells for `size` bytes, if they have a free list.
    fn cell_size(&self, size: u32) -> Option<u32> {
        (size <= LARGEST_CELL && self.has_free_lists()).then(|| size.max(1).next_multiple_of(8))
    }

    pub fn allocate(&mut self, size: u32) -> Result<Value> {
        let bytes = self.word(self.cell_size(size).unwrap_or(size));
        if self.cell_size(size).is_some() { self.pop(bytes) } else { self.allocate_raw(bytes) }
    }

    pub fn free(&mut self, cell: Value, size: u32) -> Result {
        let Some(size) = self.cell_size(size) else { return self.free_raw(cell) };
        let size = self.word(size);
        self.push(cell, size);
        Ok(())
    }

    /// Memory straight from the allocator.
    pub fn allocate_raw(&mut self, size: Value) -> Result<Value> {
        let (name, one) = (&self.program.options.runtime.allocate, self.word(1u64));
        let size = self.ins().umax(size, one);
        let memory = self.call_c(name, Abi::c(&[I64], &[I64]), &[size])?[0];
        let has_failed = self.compare(IntCC::Equal, memory, 0u64);
        self.fail_if(has_failed, "out of memory");
        Ok(memory)
    }

    pub fn free_raw(&mut self, memory: Value) -> Result {
        let name = &self.program.options.runtime.free;
        self.call_c(name, Abi::c(&[I64], &[]), &[memory]).map(drop)
    }

    /// An address from which the head of the list of `size` is at the offset that this gives.
    fn list(&mut self, size: Value) -> (Value, i32) {
        let state = self.state();
        match self.constant(size) {
            Some(size) => (state, LISTS + size as i32),
            None => (self.ins().iadd(state, size), LISTS),
        }
    }

    fn pop(&mut self, size: Value) -> Result<Value> {
        let (list, at) = self.list(size);
        let (head, empty, ready) =
            (self.read(I64, list, at), self.cold_block(), self.block_with([I64]));
        self.branch(head, (ready, &[head]), (empty, &[]));
        self.enter(empty);
        match self.constant(size) {
            Some(size) => self.call_routine(Routine::RefillSize(size), &[])?,
            None => self.call_routine(Routine::Refill, &[size])?,
        };
        let head = self.read(I64, list, at);
        let cell = self.merge(ready, &[head])[0];
        let next = self.read(I64, cell, 0);
        self.write(next, list, at);
        Ok(cell)
    }

    fn push(&mut self, cell: Value, size: Value) {
        let (list, at) = self.list(size);
        let head = self.read(I64, list, at);
        self.write(head, cell, 0);
        self.write(cell, list, at);
    }

    /// Goes on with the size of the cells for `size` bytes, if they have a free list.
    fn only_if_small(&mut self, size: Value) -> (Value, cranelift_codegen::ir::Block) {
        let is_small = self.compare(IntCC::UnsignedLessThanOrEqual, size, LARGEST_CELL);
        let (large, padded) = (self.only_if(is_small), self.offset(size, 7));
        (self.ins().band_imm_s(padded, !7), large)
    }

    pub fn define_allocate(&mut self) -> Result {
        let size = self.params[0];
        if self.has_free_lists() {
            let (size, large) = self.only_if_small(size);
            let cell = self.pop(size)?;
            self.finish_with(&[cell])?;
            self.enter(large);
        }
        let memory = self.allocate_raw(size)?;
        self.finish_with(&[memory])
    }

    pub fn define_free(&mut self) -> Result {
        let (cell, size) = (self.params[0], self.params[1]);
        if self.has_free_lists() {
            let (size, large) = self.only_if_small(size);
            self.push(cell, size);
            self.finish_with(&[])?;
            self.enter(large);
        }
        self.free_raw(cell)?;
        self.finish_with(&[])
    }

    pub fn define_refill(&mut self) -> Result {
        let (size, state) = (self.params[0], self.state());
        let [cursor, limit] =
            [Word::Cursor, Word::Limit].map(|word| self.read(I64, state, word.offset()));
        let end = self.offset(cursor, PAGE as i64);
        let is_used_up = self.ins().icmp(IntCC::UnsignedGreaterThan, end, limit);
        let ready = self.only_if(is_used_up);
        self.add_chunk(state)?;
        self.merge(ready, &[]);

        let (first, page) = (self.read(I64, state, Word::Cursor.offset()), self.word(PAGE));
        let count = self.ins().udiv(page, size);
        let each = self.begin_loop(count);
        let offset = self.ins().imul(each.index, size);
        let cell = self.ins().iadd(first, offset);
        let next = self.ins().iadd(cell, size);
        self.write(next, cell, 0);
        self.end_loop(each);
        let bytes = self.ins().imul(count, size);
        let end = self.ins().iadd(first, bytes);
        let last = self.ins().isub(end, size);
        self.write_constant(I64, 0, last, 0);
        self.write(end, state, Word::Cursor.offset());
        let (list, at) = self.list(size);
        self.write(first, list, at);
        self.finish_with(&[])
    }

    fn add_chunk(&mut self, state: Value) -> Result {
        let reserved = self.read(I64, state, Word::Reserved.offset());
        let is_large = self.compare(IntCC::UnsignedGreaterThanOrEqual, reserved, SMALL_HEAP);
        let [small, large] = [SMALL_CHUNK, LARGE_CHUNK].map(|size| self.word(size));
        let size = self.ins().select(is_large, large, small);
        let (chunk, previous) =
            (self.allocate_raw(size)?, self.read(I64, state, Word::Chunks.offset()));
        self.write(previous, chunk, 0);
        for (word, value) in [
            (Word::Chunks, chunk),
            (Word::Cursor, self.offset(chunk, 16)),
            (Word::Limit, self.ins().iadd(chunk, size)),
            (Word::Reserved, self.ins().iadd(reserved, size)),
        ] {
            self.write(value, state, word.offset());
        }
        // Huge pages spare a large heap most of its page faults.
        if cfg!(target_os = "linux") && self.program.options.runtime.allocate == "malloc" {
            let (done, padded) = (self.only_if(is_large), self.offset(chunk, HUGE_PAGE + 8));
            let (start, length) =
                (self.ins().band_imm_s(padded, -HUGE_PAGE), self.offset(size, -2 * HUGE_PAGE));
            let advice = self.ins().iconst(I32, MADV_HUGEPAGE);
            self.call_c("madvise", Abi::c(&[I64, I64, I32], &[I32]), &[start, length, advice])?;
            self.write(start, state, Word::Cursor.offset());
            self.merge(done, &[]);
        }
        Ok(())
    }

    pub fn define_free_all(&mut self) -> Result {
        let (state, head) = (self.state(), self.block_with([I64]));
        let newest = self.read(I64, state, Word::Chunks.offset());
        let chunk = self.merge(head, &[newest])[0];
        let done = self.only_if(chunk);
        let previous = self.read(I64, chunk, 0);
        self.free_raw(chunk)?;
        self.jump(head, &[previous]);
        self.enter(done);
        self.finish_with(&[chunk])
    }
}
