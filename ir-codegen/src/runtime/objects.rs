//! Objects and boxes: their headers, and their weak references.
//!
//! ```text
//!   -8           -4      0              4             6       8
//! [ weak count | size ][ strong count | type number | flags ][ fields …
//! ```
//!
//! Only the instances of a class that is weakly held or has tail elements have the first word. The
//! strong references together count as one weak one, and the last weak one frees the memory.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, Value};
use ir_core::Type;

use super::Word;
use super::heap::HEADER;
use crate::census::Fact;
use crate::emit::Emitter;
use crate::emit::counting::Op;
use crate::emit::values::ACCESS;
use crate::error::Result;
use crate::repr::Repr;
use crate::routine::Routine;

pub const PREFIX: u32 = 8;
const WEAK_COUNT: i32 = -8;
const SIZE: i32 = -4;
const NUMBER: i32 = 4;
/// The byte that says that the object's memory is not its own to free.
pub const IS_LENT: i32 = 6;
/// The byte that holds the number of the last search for leaks that has met the object.
pub const MARK: i32 = 7;
/// The count of an object that never dies.
const IMMORTAL: u64 = 1 << 30;
/// The count of an object in its `deinit`, which is negative and far from one.
pub const DYING: u64 = 3 << 30;

/// Where an object lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Heap,
    /// It dies like any other, but the function that has made it takes its memory back.
    Stack,
    /// It never dies.
    Static,
}

/// How the memory of the instances of one class is freed.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Disposal {
    /// `None` if the prefix tells.
    size: Option<u32>,
    may_be_lent: bool,
}

impl Emitter<'_, '_> {
    /// The number of the class of an object, or of the type of a box.
    pub fn number_of(&mut self, object: Value) -> Value {
        let number = self.read(I16, object, NUMBER);
        self.resize(number, I64)
    }

    pub fn write_header(&mut self, object: Value, number: u64, storage: Storage) {
        let count = if storage == Storage::Static { IMMORTAL } else { 1 };
        let is_lent = u64::from(storage != Storage::Heap);
        self.write_constant(
            I64,
            count | number << (8 * NUMBER) | is_lent << (8 * IS_LENT),
            object,
            0,
        );
        if storage == Storage::Heap {
            self.count_live(1);
        }
    }

    fn count_live(&mut self, change: i64) {
        if self.program.options.check_leaks {
            let (state, change) = (self.state(), self.ins().iconst(I64, change));
            let live = self.offset(state, Word::Live.offset());
            self.ins().atomic_rmw(I64, ACCESS, AtomicRmwOp::Add, live, change);
        }
    }

    /// A box whose contents, which start at [`HEADER`], are not initialized.
    pub fn allocate_box(&mut self, contents: &Repr) -> Result<Value> {
        let number = self.note(Fact::Boxed, contents.layout.ty)? + 1;
        let cell = self.allocate(HEADER + contents.layout.size)?;
        self.write_header(cell, number, Storage::Heap);
        Ok(cell)
    }

    /// A box that takes over `values`.
    pub fn boxed(&mut self, contents: &Repr, values: &[Value]) -> Result<Value> {
        let cell = self.allocate_box(contents)?;
        self.store(&contents.slots, values, cell, HEADER);
        Ok(cell)
    }

    pub fn free_box(&mut self, cell: Value, contents: &Repr) -> Result {
        self.count_live(-1);
        self.free(cell, HEADER + contents.layout.size)
    }

    pub fn has_prefix(&mut self, class: Type) -> bool {
        !self.ask(Fact::WeaklyHeld, Some(class)).is_empty()
            || self.ask(Fact::Tailed, Some(class)).contains(&class)
    }

    /// Makes the memory at `start`, of `size` bytes in all, that of an object with a prefix.
    pub fn add_prefix(&mut self, start: Value, size: Value) -> Value {
        let (object, size) = (self.offset(start, PREFIX), self.resize(size, I32));
        self.write_constant(I32, 1, object, WEAK_COUNT);
        self.write(size, object, SIZE);
        object
    }

    /// An instance of `class`. With tail elements, it has `size` bytes and is always on the heap.
    pub fn allocate_object(
        &mut self,
        class: Type,
        size: Option<Value>,
        storage: Storage,
    ) -> Result<Value> {
        let number = self.note(Fact::Allocated, class)?;
        if storage == Storage::Stack {
            self.note(Fact::Stacked, class)?;
        }
        let object = if let Some(size) = size {
            self.note(Fact::Tailed, class)?;
            let size = self.offset(size, PREFIX);
            let is_too_large = self.compare(IntCC::UnsignedGreaterThan, size, u32::MAX);
            self.fail_if(is_too_large, "an object of 4 GiB or more cannot be allocated");
            let start = self.call_routine(Routine::Allocate, &[size])?[0];
            self.add_prefix(start, size)
        } else {
            let prefix = if self.has_prefix(class) { PREFIX } else { 0 };
            let size = prefix + self.program.concrete.class(class)?.size;
            let start =
                if storage == Storage::Heap { self.allocate(size)? } else { self.stack_slot(size) };
            let size = self.word(size);
            if prefix > 0 { self.add_prefix(start, size) } else { start }
        };
        self.write_header(object, number, storage);
        Ok(object)
    }

    /// How many bytes an object with tail elements has.
    pub fn allocated_size(&mut self, object: Value) -> Value {
        let size = self.read(I32, object, SIZE);
        let size = self.resize(size, I64);
        self.offset(size, -i64::from(PREFIX))
    }

    /// Frees an object of one of `classes`, whose fields have been destroyed.
    pub fn free_object(&mut self, object: Value, classes: &[Type]) -> Result {
        let mut keyed = Vec::new();
        for &class in classes {
            let size = Some(self.program.concrete.class(class)?.size.next_multiple_of(8));
            let may_be_lent = self.ask(Fact::Stacked, Some(class)).contains(&class);
            keyed.push((
                class,
                Disposal { size: size.filter(|_| !self.has_prefix(class)), may_be_lent },
            ));
        }
        let (number, done) = (self.number_of(object), self.block());
        for (arm, disposal) in self.switch_types(number, keyed, None)? {
            self.enter(arm);
            if disposal.may_be_lent {
                let is_lent = self.read(I8, object, IS_LENT);
                self.leave_if(is_lent, done, &[]);
            }
            self.count_live(-1);
            match disposal.size {
                Some(size) => self.free(object, size)?,
                None => {
                    self.start_dying(object);
                    self.count_weak(Op::Release, object)?;
                }
            }
            self.jump(done, &[]);
        }
        self.enter(done);
        Ok(())
    }

    /// From here on, weak references to `object` are `nil`.
    pub fn start_dying(&mut self, object: Value) {
        self.write_constant(I32, DYING, object, 0);
    }

    /// Counts a weak or unowned reference that is not `nil`.
    pub fn count_weak(&mut self, op: Op, object: Value) -> Result {
        match op {
            Op::Retain => _ = self.add_to_count(object, WEAK_COUNT, 1),
            Op::Trace => {}
            Op::Release => {
                let done = self.block();
                self.drop_count(object, WEAK_COUNT, done);
                let (start, size) = (self.offset(object, WEAK_COUNT), self.read(I32, object, SIZE));
                let size = self.resize(size, I64);
                self.call_routine(Routine::Free, &[start, size])?;
                self.merge(done, &[]);
            }
        }
        Ok(())
    }

    /// A new strong reference from a weak one, or `nil` if the object is dying or dead.
    pub fn upgrade(&mut self, weak: Value) -> Value {
        let (done, nil, retry) = (self.block_with([I64]), self.word(0u64), self.block());
        self.branch(weak, (retry, &[]), (done, &[nil]));
        self.enter(retry);
        let count = self.read_shared(I32, weak);
        let is_dead = self.compare(IntCC::SignedLessThanOrEqual, count, 0u64);
        self.leave_if(is_dead, done, &[nil]);
        let raised = self.ins().iadd_imm_s(count, 1);
        if self.program.options.atomic {
            let found = self.ins().atomic_cas(ACCESS, weak, count, raised);
            let has_changed = self.ins().icmp(IntCC::NotEqual, found, count);
            self.leave_if(has_changed, retry, &[]);
        } else {
            self.write(raised, weak, 0);
        }
        self.merge(done, &[weak])[0]
    }

    /// A new strong reference from an unowned one, which may be `nil`.
    pub fn upgrade_unowned(&mut self, unowned: Value) -> Value {
        let strong = self.upgrade(unowned);
        let is_dead = self.ins().icmp(IntCC::NotEqual, strong, unowned);
        self.fail_if(is_dead, "an unowned reference is read after its object was destroyed");
        strong
    }
}
