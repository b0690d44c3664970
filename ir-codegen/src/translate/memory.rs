//! Stack slots, globals, loads, stores and arithmetic on addresses.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use ir_concrete::Transfer;
use ir_core::{Flag, GlobalId, Inst, Name, ValueId};

use super::{Translated, Translator, nothing, one};
use crate::emit::Values;
use crate::emit::counting::Op;
use crate::emit::integers::Sign;
use crate::error::{Result, unsupported};

/// Objects and stack slots are aligned to no more than this, whatever they hold.
const MAX_ALIGNMENT: u32 = 8;

impl Translator<'_, '_, '_> {
    pub(super) fn memory(&mut self, inst: &Inst) -> Translated {
        let transfer = Transfer::of(self.view, self.inst);
        match inst {
            Inst::AllocStack(_) => {
                let size = self.result_repr()?.layout.size;
                Ok(one(self.e.stack_slot(size)))
            }
            Inst::DeallocStack(_) => Ok(Values::new()),
            Inst::GlobalAddr(global) => Ok(one(self.e.global(self.find_global(global.global)?)?.0)),
            Inst::GlobalValue(global) => {
                let id = self.find_global(global.global)?;
                self.e.global(id).map(|_| one(self.e.static_object(id, 0)))
            }
            Inst::Load(load) if self.has(Flag::Volatile) => {
                let (address, repr) = (self.word(load.address)?, self.repr(load.address)?);
                Ok(self.e.load_volatile(&repr.slots, address))
            }
            Inst::Load(load) if self.has(Flag::Copy) => self.copy_of(load.address),
            Inst::Load(load) => Ok(self.typed(load.address)?.0),
            Inst::LoadBorrow(load) => Ok(self.typed(load.address)?.0),
            Inst::Store(store) => self.store(store.source, store.destination).map(nothing),
            Inst::StoreBorrow(store) => self
                .store(store.source, store.destination)
                .and_then(|()| self.get(store.destination)),
            Inst::CopyAddr(copy) => self.copy([copy.source, copy.destination], transfer),
            Inst::ExplicitCopyAddr(copy) => self.copy([copy.source, copy.destination], transfer),
            Inst::UncheckedRefCastAddr(cast) => {
                self.copy([cast.source, cast.destination], Transfer::MOVE)
            }
            Inst::DestroyAddr(destroy) => self.count(Op::Release, destroy.address),
            Inst::ReleaseValueAddr(release) => self.count(Op::Release, release.address),
            Inst::RetainValueAddr(retain) => self.count(Op::Retain, retain.address),
            Inst::IndexAddr(index) => {
                let (base, stride) =
                    (self.word(index.base)?, self.repr(index.base)?.layout.stride());
                self.advance(base, index.index, stride).map(one)
            }
            Inst::IndexRawPointer(index) => {
                let base = self.word(index.base)?;
                self.advance(base, index.offset, 1).map(one)
            }
            Inst::TailAddr(tail) => {
                let (base, stride) = (self.word(tail.base)?, self.repr(tail.base)?.layout.stride());
                let (end, align) =
                    (self.advance(base, tail.count, stride)?, self.result_repr()?.layout.align);
                Ok(one(self.align(end, align)))
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn find_global(&self, name: Name) -> Result<GlobalId> {
        let missing = || unsupported(format!("there is no global @{}", &self.view.cx()[name]));
        self.view.module.find_global(name).map_or_else(missing, Ok)
    }

    fn store(&mut self, source: ValueId, destination: ValueId) -> Result {
        let ((values, repr), address) = (self.typed(source)?, self.word(destination)?);
        if self.has(Flag::Volatile) {
            self.e.store_volatile(&repr.slots, &values, address);
            return Ok(());
        }
        let assigns = self.has(Flag::Assign) && !repr.is_trivial();
        if assigns && !self.view.has_ownership() {
            self.e.retain(&repr, &values)?;
        }
        let old = assigns.then(|| self.e.load(&repr.slots, address, 0));
        self.e.store(&repr.slots, &values, address, 0);
        old.map_or(Ok(()), |old| self.e.release(&repr, &old))
    }

    fn copy(&mut self, [from, to]: [ValueId; 2], transfer: Transfer) -> Result<Values> {
        let (ends, repr) = ([self.word(from)?, self.word(to)?], self.repr(from)?);
        self.e.copy_value(&repr, ends, transfer).map(nothing)
    }

    /// `base`, and `count` times `stride` bytes.
    pub(super) fn advance(&mut self, base: Value, count: ValueId, stride: u32) -> Result<Value> {
        let count = self.integer(count)?;
        let count = self.e.convert(count, Sign::Signed, I64.bits()).value;
        let bytes = self.e.ins().imul_imm_s(count, i64::from(stride));
        Ok(self.e.ins().iadd(base, bytes))
    }

    pub(super) fn align(&mut self, address: Value, align: u32) -> Value {
        let align = i64::from(align.min(MAX_ALIGNMENT));
        let padded = self.e.offset(address, align - 1);
        self.e.ins().band_imm_s(padded, -align)
    }
}
