//! What the text shows about its dialect.

use ir_core::{Dialect, Release};

/// The signs that one reader has seen. Merging them does not depend on their order.
#[derive(Clone, Copy, Default)]
pub(super) struct DialectSigns {
    pub swift_5: bool,
    pub swift_6_1: bool,
    pub long_init: bool,
    pub typed_operands: usize,
    pub untyped_operands: usize,
}

impl DialectSigns {
    pub fn merge(self, other: Self) -> Self {
        Self {
            swift_5: self.swift_5 || other.swift_5,
            swift_6_1: self.swift_6_1 || other.swift_6_1,
            long_init: self.long_init || other.long_init,
            typed_operands: self.typed_operands + other.typed_operands,
            untyped_operands: self.untyped_operands + other.untyped_operands,
        }
    }

    pub fn dialect(self) -> Dialect {
        let release = match self {
            Self { swift_6_1: true, .. } | Self { untyped_operands: 1.., .. } => Release::Swift6_1,
            Self { swift_5: true, .. } | Self { long_init: true, .. } => Release::Swift5,
            _ => Release::Swift6_0,
        };
        Dialect {
            release,
            operand_types: self.typed_operands >= self.untyped_operands,
            long_init: self.long_init,
        }
    }
}
