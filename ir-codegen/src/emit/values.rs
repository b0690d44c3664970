//! Moves values between registers, other registers and memory.

use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};

use super::{Emitter, Values};
use crate::abi::Abi;
use crate::error::{Obstacle, Result};
use crate::repr::{Repr, Scalar, Slot, chunks};

/// No access faults in a valid program, so a load that nothing uses may go.
pub const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();
/// More bytes than these are copied by C's library.
const LONGEST_INLINE_COPY: u32 = 128;

impl Emitter<'_, '_> {
    pub fn read(&mut self, scalar: Scalar, address: Value, offset: i32) -> Value {
        self.ins().load(scalar, ACCESS, address, offset)
    }

    /// Reads a count or a token, which other threads may write if counting is atomic.
    pub fn read_shared(&mut self, scalar: Scalar, address: Value) -> Value {
        match self.program.options.atomic {
            true => self.ins().atomic_load(scalar, ACCESS, address),
            false => self.read(scalar, address, 0),
        }
    }

    pub fn write(&mut self, value: Value, address: Value, offset: i32) {
        self.ins().store(ACCESS, value, address, offset);
    }

    pub fn write_constant(&mut self, scalar: Scalar, bits: u64, address: Value, offset: i32) {
        let value = self.ins().iconst(scalar, bits as i64);
        self.write(value, address, offset);
    }

    pub fn load(&mut self, slots: &[Slot], address: Value, offset: u32) -> Values {
        let read = |slot: &Slot| self.read(slot.scalar, address, (offset + slot.offset) as i32);
        slots.iter().map(read).collect()
    }

    pub fn store(&mut self, slots: &[Slot], values: &[Value], address: Value, offset: u32) {
        for (slot, &value) in slots.iter().zip(values) {
            self.write(value, address, (offset + slot.offset) as i32);
        }
    }

    /// A load that is neither merged with another nor dropped.
    pub fn load_volatile(&mut self, slots: &[Slot], address: Value) -> Values {
        let read = |slot: &Slot| {
            let address = self.offset(address, slot.offset);
            let bits = self.ins().atomic_load(slot.scalar.as_int(), ACCESS, address);
            self.bit_cast(bits, slot.scalar)
        };
        slots.iter().map(read).collect()
    }

    pub fn store_volatile(&mut self, slots: &[Slot], values: &[Value], address: Value) {
        for (slot, &value) in slots.iter().zip(values) {
            let address = self.offset(address, slot.offset);
            let bits = self.bit_cast(value, slot.scalar.as_int());
            self.ins().atomic_store(ACCESS, bits, address);
        }
    }

    /// The address of a stack slot that holds `values`.
    pub fn spill(&mut self, repr: &Repr, values: &[Value]) -> Value {
        let address = self.stack_slot(repr.layout.size);
        self.store(&repr.slots, values, address, 0);
        address
    }

    /// Copies the bytes of a value, to the same place or to one apart from it.
    pub fn move_value(&mut self, repr: &Repr, to: Value, from: Value) -> Result {
        if repr.layout.size > LONGEST_INLINE_COPY {
            let size = self.word(repr.layout.size);
            return self.move_bytes(to, from, size);
        }
        // Moving the very pieces that were stored lets the processor forward them.
        let values = self.load(&repr.slots, from, 0);
        self.store(&repr.slots, &values, to, 0);
        Ok(())
    }

    pub fn move_bytes(&mut self, to: Value, from: Value, size: Value) -> Result {
        match self.constant(size) {
            Some(size) if size <= LONGEST_INLINE_COPY.into() => {
                let slots = chunks(size as u32);
                let values = self.load(&slots, from, 0);
                self.store(&slots, &values, to, 0);
                Ok(())
            }
            _ => self.call_c("memmove", Abi::c(&[I64; 3], &[]), &[to, from, size]).map(drop),
        }
    }

    pub fn zero(&mut self, scalar: Scalar) -> Value {
        match scalar {
            F32 => self.ins().f32const(0.0),
            F64 => self.ins().f64const(0.0),
            _ => self.ins().iconst(scalar, 0),
        }
    }

    pub fn zeros(&mut self, scalars: impl IntoIterator<Item = Scalar>) -> Values {
        scalars.into_iter().map(|scalar| self.zero(scalar)).collect()
    }

    /// Checks that `values` are of the types `scalars`.
    pub fn expect(&self, values: &[Value], scalars: impl IntoIterator<Item = Scalar>) -> Result {
        let found = values.iter().map(|&value| self.scalar_of(value));
        if found.eq(scalars) { Ok(()) } else { Err(Obstacle::Misfit) }
    }

    /// The bits of `value` as another type of its size.
    pub fn bit_cast(&mut self, value: Value, to: Scalar) -> Value {
        if self.scalar_of(value) == to {
            return value;
        }
        self.ins().bitcast(to, MemFlagsData::new(), value)
    }

    /// The integer `value`, cut or filled with zeros.
    pub fn resize(&mut self, value: Value, to: Scalar) -> Value {
        match self.scalar_of(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Less => self.ins().uextend(to, value),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.ins().ireduce(to, value),
        }
    }

    /// The same bytes in other registers. Those that `from` lacks are zero.
    pub fn repack(&mut self, values: &[Value], from: &[Slot], to: &[Slot]) -> Values {
        if from == to {
            return values.into();
        }
        let mut sources: Vec<(Slot, Value)> =
            from.iter().copied().zip(values.iter().copied()).collect();
        sources.sort_by_key(|source| source.0.offset);
        to.iter().map(|&slot| self.assemble(&sources, slot)).collect()
    }

    pub fn gather(&mut self, values: &[Value], from: &[Slot], slot: Slot) -> Value {
        self.repack(values, from, &[slot])[0]
    }

    /// The bytes of `slot`, from `sources` in the order of their offsets.
    fn assemble(&mut self, sources: &[(Slot, Value)], slot: Slot) -> Value {
        let sources =
            sources[sources.partition_point(|source| source.0.end() <= slot.offset)..].iter();
        let mut whole = None;
        for &(source, value) in sources.take_while(|(source, _)| source.offset < slot.end()) {
            if source == slot {
                return value;
            }
            let mut piece = self.bit_cast(value, source.scalar.as_int());
            if source.offset < slot.offset {
                piece = self.ins().ushr_imm_u(piece, i64::from(slot.offset - source.offset) * 8);
            }
            piece = self.resize(piece, slot.scalar.as_int());
            if source.offset > slot.offset {
                piece = self.ins().ishl_imm_u(piece, i64::from(source.offset - slot.offset) * 8);
            }
            whole = Some(whole.map_or(piece, |whole| self.ins().bor(whole, piece)));
        }
        match whole {
            Some(bits) => self.bit_cast(bits, slot.scalar),
            None => self.zero(slot.scalar),
        }
    }
}
