//! The passes of `-O`.

use ir_core::Pipeline;

pub(crate) const OPTIMIZE: Pipeline = Pipeline {
    name: "O",
    summary: "The standard pipeline, which `-O` runs",
    passes: &[
        // Variables become values.
        "allocbox-to-stack",
        "temp-rvalue-opt",
        "sroa",
        "mem2reg",
        "sil-combine",
        "simplify-cfg",
        "semantic-arc-opts",
        // Globals and loops.
        "initialize-static-globals",
        "global-init-hoisting",
        "cse",
        "redundant-load-elimination",
        "dead-store-elimination",
        "licm",
        // What all of that has left over.
        "sil-combine",
        "simplify-cfg",
        "semantic-arc-opts",
        "arc-sequence-opts",
        "dce",
    ],
};
