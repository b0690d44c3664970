//! Stack slots, globals, loads, stores and arithmetic on addresses.

use std::rc::Rc;

use ir_concrete::{Transfer, has_dropped_deinit};
use ir_core::{Flag, GlobalId, Inst, Name, ValueId};

use super::{Memo, Translated, Translator};
use crate::heap::{Storage, offset_of};
use crate::layout::Layout;
use crate::machine::{Machine, Step, undefined};
use crate::release::Task;
use crate::word::{self, Word};

impl<'m> Translator<'_, 'm> {
    pub(super) fn memory(&mut self, inst: &Inst) -> Translated {
        let transfer = Transfer::of(self.view, self.inst);
        match inst {
            Inst::AllocStack(_) => {
                let size = self.layout_of(self.result())?.size;
                self.emit_word(move |m| m.allocate(size, Storage::Stack))
            }
            Inst::DeallocStack(dealloc) => {
                let reg = self.reg(dealloc.slot)?;
                // For a closure, the last word is its context.
                let Some(slot) = reg.slots().last() else { return self.malformed() };
                let is_closure = reg.len > 1;
                self.emit(move |m| match m.get(slot) {
                    context if is_closure && context.bits == 0 => Ok(()),
                    pointer => m.free(pointer),
                })
            }
            Inst::GlobalAddr(global) => {
                let address = self.global(global.global)?;
                self.emit_word(address)
            }
            Inst::GlobalValue(global) => {
                let address = self.global(global.global)?;
                self.emit_word(move |m| address(m).and_then(|address| m.read_word(address)))
            }
            Inst::Load(load) => self.load(load.address),
            Inst::LoadBorrow(load) => self.load(load.address),
            Inst::Store(store) => self.store(store.source, store.destination),
            Inst::StoreBorrow(store) => self.store(store.source, store.destination),
            Inst::CopyAddr(copy) => self.copy(copy.source, copy.destination, transfer),
            Inst::ExplicitCopyAddr(copy) => self.copy(copy.source, copy.destination, transfer),
            Inst::UncheckedRefCastAddr(cast) => {
                self.copy(cast.source, cast.destination, Transfer::MOVE)
            }
            Inst::DestroyAddr(destroy) => self.destroy_address(destroy.address),
            Inst::ReleaseValueAddr(release) => self.destroy_address(release.address),
            Inst::RetainValueAddr(retain) => {
                let (address, layout) =
                    (self.slot(retain.address)?, self.layout_of(retain.address)?);
                self.emit(move |m| {
                    m.read(m.get(address), &layout).and_then(|value| m.retain_all(&value))
                })
            }
            Inst::IndexAddr(index) => {
                let stride = self.layout_of(index.base)?.stride();
                self.index(index.base, index.index, stride, 1)
            }
            Inst::IndexRawPointer(index) => self.index(index.base, index.offset, 1, 1),
            Inst::TailAddr(tail) => {
                let (stride, next) =
                    (self.layout_of(tail.base)?.stride(), self.layout_of(self.result())?);
                self.index(tail.base, tail.count, stride, next.align)
            }
            _ => return Ok(None),
        }
        .map(Some)
    }

    /// What gives the address of the global `name`.
    fn global(&mut self, name: Name) -> Step<impl Fn(&mut Machine<'m>) -> Step<Word> + use<'m>> {
        let Some(id) = self.view.module.find_global(name) else {
            return undefined(format!("there is no global @{}", &self.view.cx()[name]));
        };
        let address = Memo::<GlobalId, Word>::new();
        Ok(move |m: &mut Machine<'m>| address.get(id, || m.global(id)))
    }

    fn load(&mut self, address: ValueId) -> Step {
        let (address, (to, layout)) = (self.slot(address)?, self.typed_result()?);
        let (takes, copies) = (self.has(Flag::Take), self.has(Flag::Copy));
        if self.has(Flag::Raw) {
            return self.emit(move |m| {
                let (words, offset) = m.heap.bytes(m.get(address), layout.size)?;
                let bytes = word::extract(words, offset, layout.size);
                m.words_mut(to).copy_from_slice(&bytes);
                Ok(())
            });
        }
        self.emit(move |m| {
            m.load(to, m.get(address), &layout)?;
            if takes {
                m.mark_taken(m.get(address), &layout)?;
            } else if copies {
                to.slots().try_for_each(|slot| m.retain(m.get(slot)))?;
            }
            Ok(())
        })
    }

    fn store(&mut self, source: ValueId, destination: ValueId) -> Step {
        let (address, layout) = (self.slot(destination)?, self.layout_of(source)?);
        let (from, size) = (self.reg_as(source, &layout)?, layout.size);
        if !self.has(Flag::Assign) || layout.is_trivial() {
            return self.emit(move |m| m.store(m.get(address), from, size));
        }
        let retains = !self.view.has_ownership();
        self.emit(move |m| {
            let old = m.read(m.get(address), &layout)?;
            if retains {
                from.slots().try_for_each(|slot| m.retain(m.get(slot)))?;
            }
            m.store(m.get(address), from, size)?;
            m.schedule_destroy(&old, &layout)?;
            m.run_tasks()
        })
    }

    fn copy(&mut self, source: ValueId, destination: ValueId, transfer: Transfer) -> Step {
        let (from, to, layout) =
            (self.slot(source)?, self.slot(destination)?, self.layout_of(source)?);
        self.emit(move |m| {
            m.copy_value(m.get(from), m.get(to), &layout, transfer)?;
            m.run_tasks()
        })
    }

    fn destroy_address(&mut self, address: ValueId) -> Step {
        let (slot, layout) = (self.slot(address)?, self.layout_of(address)?);
        if layout.is_trivial() {
            return Ok(());
        }
        let task = if has_dropped_deinit(self.view, address, &layout) {
            Task::DestroyParts
        } else {
            Task::Destroy
        };
        self.emit(move |m| {
            m.tasks.push(task(m.get(slot), layout.clone()));
            m.run_tasks()
        })
    }

    /// `base` and `count` times `stride` bytes, rounded up to `align`.
    fn index(&mut self, base: ValueId, count: ValueId, stride: u32, align: u32) -> Step {
        let (base, count) = (self.slot(base)?, self.integer(count)?);
        self.emit_word(move |m| {
            let address = m.get(base).offset((count.signed(m) as u64).wrapping_mul(stride.into()));
            Ok(address.offset((offset_of(address).wrapping_neg() & (align - 1)).into()))
        })
    }
}

impl Machine<'_> {
    /// Copies or moves a value in memory. Destroying the one that it replaces is left as a task.
    pub(super) fn copy_value(
        &mut self,
        from: Word,
        to: Word,
        layout: &Rc<Layout>,
        Transfer { takes, initializes }: Transfer,
    ) -> Step {
        let value = self.read(from, layout)?;
        if takes {
            self.mark_taken(from, layout)?;
        } else {
            self.retain_all(&value)?;
        }
        if !initializes && !layout.is_trivial() {
            let old = self.read(to, layout)?;
            self.schedule_destroy(&old, layout)?;
        }
        self.write(to, &value, layout.size)
    }
}
