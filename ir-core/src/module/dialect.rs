//! Which SIL a module is written in.

use crate::keyword::keyword_enum;
use crate::{Opcode, Traits};

keyword_enum! {
    /// How far through the compiler a module or function has come.
    Stage {
        /// As the front end made it, before the mandatory passes.
        Raw = "raw",
        /// Diagnosed, and ready to optimize.
        Canonical = "canonical",
        /// Prepared for code generation.
        Lowered = "lowered",
    }
}

/// The releases of Swift whose SIL differs in ways that matter here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    /// Swift 5 before 5.9, in which closures that do not escape are trivial.
    Swift5,
    /// Swift 6.0, and any text that shows no sign of another release.
    #[default]
    Swift6_0,
    /// Swift 6.1 and later, which has `borrowed … from` and may leave out operand types.
    Swift6_1,
}

/// How the text of a module is spelled. What passes add is spelled the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// The release that printed it, as far as the text shows.
    pub release: Release,
    /// Whether operands are followed by their types.
    pub operand_types: bool,
    /// Whether `copy_addr` spells out `[initialization]`.
    pub long_init: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { release: Release::default(), operand_types: true, long_init: false }
    }
}

impl Dialect {
    /// Whether a pass may add this instruction.
    pub fn has(self, opcode: Opcode) -> bool {
        !(opcode.is(Traits::SWIFT_5) && self.release > Release::Swift5
            || opcode.is(Traits::SWIFT_6_1) && self.release < Release::Swift6_1)
    }
}
