//! The passes of `-O`.

use ir_core::Pipeline;

pub(crate) const OPTIMIZE: Pipeline = Pipeline {
    name: "O",
    summary: "The standard pipeline, which `-O` runs",
    passes: &["sil-combine", "simplify-cfg", "cse", "sil-combine", "dead-copies", "dce"],
};
