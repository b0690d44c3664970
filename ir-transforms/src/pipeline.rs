//! The passes of `-O`.

use ir_core::Pipeline;

pub(crate) const OPTIMIZE: Pipeline = Pipeline {
    name: "O",
    summary: "The standard pipeline, which `-O` runs",
    passes: &["sil-combine", "dead-copies", "dce"],
};
