//! Global variables, which come into being when they are first mentioned.

use ir_core::{GlobalId, View};

use crate::heap::{Contents, Storage};
use crate::layout::OBJECT_HEADER;
use crate::machine::{Machine, Step};
use crate::word::Word;

impl Machine<'_> {
    /// The address of a global.
    pub(crate) fn global(&mut self, id: GlobalId) -> Step<Word> {
        if let Some(&address) = self.globals.get(&id) {
            return Ok(address);
        }
        let global = self.module.global(id);
        if self.concrete.is_empty_array(id) {
            let storage = self.empty_array_storage()?;
            self.globals.insert(id, storage);
            return Ok(storage);
        }
        let ty = self.concrete.resolve(global.ty.ty.ty(), &[]);
        let layout = self.concrete.layout(ty)?;
        let address = self.allocate(layout.size, Storage::Static)?;
        self.globals.insert(id, address);
        if let Some(function) = global.initializer.as_deref() {
            let body = self.translate(View { module: self.module, function }, &[])?;
            let value = self.call_from_host(layout.words(), |m, results| m.enter(body, results))?;
            self.write(address, &value, layout.size)?;
        } else if !layout.counted {
            self.fill(address, layout.size, 0)?;
        }
        Ok(address)
    }

    /// The object that the runtime shares among all empty arrays.
    fn empty_array_storage(&mut self) -> Step<Word> {
        let class =
            self.concrete.class(self.types.named(self.module.cx.name("__EmptyArrayStorage"), &[]));
        let contents = class.map_or(Contents::Bytes, Contents::Object);
        let object = self.allocate_object(OBJECT_HEADER + 16, contents, Storage::Static)?;
        let (count, capacity_and_flags) = (Word::ZERO, Word::plain(1));
        self.write(object.offset(OBJECT_HEADER.into()), &[count, capacity_and_flags], 16)?;
        Ok(object.uncounted())
    }
}
