//! The passes of `-O`, and those that prepare for a back end.

use ir_core::Pipeline;

pub(crate) const OPTIMIZE: Pipeline = Pipeline {
    name: "O",
    summary: "The standard pipeline, which `-O` runs",
    passes: &[
        // Variables become values, so that callees are small and calls show their types.
        "allocbox-to-stack",
        "temp-rvalue-opt",
        "sroa",
        "mem2reg",
        "sil-combine",
        "simplify-cfg",
        "semantic-arc-opts",
        // Calls. Inlining exposes more of them to specialize, so this goes round twice.
        "generic-specializer",
        "devirtualizer",
        "inline",
        "mem2reg",
        "sil-combine",
        "simplify-cfg",
        "initialize-static-globals",
        "generic-specializer",
        "devirtualizer",
        "inline",
        "sil-deadfuncelim",
        "allocbox-to-stack",
        "temp-rvalue-opt",
        "sroa",
        "mem2reg",
        "sil-combine",
        "simplify-cfg",
        // Globals, memory and loops.
        "global-init-hoisting",
        "cse",
        "redundant-load-elimination",
        "dead-store-elimination",
        "semantic-arc-opts",
        "licm",
        // Conventions, and what all of that has left over.
        "infer-parameter-ownership",
        "sil-combine",
        "simplify-cfg",
        "semantic-arc-opts",
        "arc-sequence-opts",
        "dce",
        "sil-deadfuncelim",
        // Counting for immutable data, which no later pass may move.
        "place-copies",
        "reuse-cells",
        "sil-deadfuncelim",
    ],
};

pub(crate) const LOWER: Pipeline = Pipeline {
    name: "lower",
    summary: "Prepares for a back end; `ossa build` runs it last",
    passes: &[
        "ownership-model-eliminator",
        "contract-strong-stores",
        "lower-aggregate-copies",
        "lower-error-slots",
        "promote-error-slots",
    ],
};
