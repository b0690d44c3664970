//! Global variables, which come into being when they are first mentioned.

use ir_core::{GlobalId, View};

use crate::calls::Results;
use crate::heap::{Contents, Storage};
use crate::layout::OBJECT_HEADER;
use crate::machine::{Machine, RETURN_TO_HOST, Reg, Step, unsupported};
use crate::word::{Word, Words};

/// How deep the static initializers of globals may mention each other.
const MAX_NESTED_INITIALIZERS: usize = 256;

impl<'m> Machine<'m> {
    /// The address of a global.
    pub(crate) fn global(&mut self, id: GlobalId) -> Step<Word> {
        if let Some(&address) = self.globals.get(&id) {
            return Ok(address);
        }
        let global = self.module.global(id);
        if &self.module.cx[global.name] == "_swiftEmptyArrayStorage" {
            let storage = self.empty_array_storage()?;
            self.globals.insert(id, storage);
            return Ok(storage);
        }
        let ty = self.resolve(global.ty.ty.ty(), &[]);
        let layout = self.layout(ty)?;
        let address = self.allocate(layout.size, Storage::Static)?;
        self.globals.insert(id, address);
        if let Some(function) = global.initializer.as_deref() {
            let nested =
                self.frames.iter().rev().take_while(|frame| frame.return_pc == RETURN_TO_HOST);
            if nested.count() > MAX_NESTED_INITIALIZERS {
                return unsupported("the initializers of globals are nested too deeply");
            }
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
        let class = self.class(self.types.named(self.module.cx.name("__EmptyArrayStorage"), &[]));
        let contents = class.map_or(Contents::Bytes, Contents::Object);
        let object = self.allocate_object(OBJECT_HEADER + 16, contents, Storage::Static)?;
        let (count, capacity_and_flags) = (Word::ZERO, Word::plain(1));
        self.write(object.offset(OBJECT_HEADER.into()), &[count, capacity_and_flags], 16)?;
        Ok(object.uncounted())
    }

    /// Runs the call that `start` begins to its end, and gives the `words` of its result.
    pub(crate) fn call_from_host(
        &mut self,
        words: usize,
        start: impl FnOnce(&mut Self, Results) -> Step,
    ) -> Step<Words> {
        let outer = (self.pc, self.base, self.top);
        self.make_room(words)?;
        (self.pc, self.base, self.top) = (RETURN_TO_HOST, self.top, self.top + words);
        let result = Reg { at: 0, len: words as u32 };
        start(self, Results::to(result))?;
        self.run_until_return()?;
        let value = self.words(result).into();
        (self.pc, self.base, self.top) = outer;
        Ok(value)
    }
}
