//! The passes that prepare a function for a back end. What they leave is no input for Swift, and
//! optimizations leave it alone.

pub(crate) mod copies;
pub(crate) mod error_slots;
pub(crate) mod promote_slots;
pub(crate) mod strong_stores;

use ir_core::{Editor, InstId, Opcode, Traits};

/// Stack slots that last until the function ends, so that no other slot has to nest in them.
struct Frame {
    exits: Vec<InstId>,
    /// The first instruction that is not one of the slots.
    start: InstId,
}

impl Frame {
    fn of(editor: &Editor<'_>) -> Option<Self> {
        let exits = editor.blocks().filter_map(|block| editor.terminator(block));
        let mut entry = editor.insts(editor.entry());
        Some(Self {
            exits: exits.filter(|&last| editor.opcode(last).is(Traits::EXIT)).collect(),
            start: entry.find(|&inst| editor.opcode(inst) != Opcode::ErrorParameter)?,
        })
    }

    /// Adds a slot around all the others. The function must keep its first and last instructions
    /// until the last slot is added.
    fn add_slot(&mut self, editor: &mut Editor<'_>, ty: ir_core::Type) -> ir_core::ValueId {
        let slot = editor.before(self.start).alloc_stack(ir_core::SilType::object(ty), None);
        self.start = editor.def_inst(slot).unwrap_or(self.start);
        self.exits.iter().for_each(|&exit| _ = editor.before(exit).dealloc_stack(slot));
        slot
    }
}
