//! Prints the facts about control flow.

use ir_core::{AnalysisPrinter, BlockId, Record, View};
use serde_json::json;

use crate::{DeadEnds, Dominators, Loops, PostDominators};

fn parent_record(view: View<'_>, block: BlockId, field: &str, parent: Option<BlockId>) -> Record {
    let (block, parent) = (view.block_label(block), parent.map(|parent| view.block_label(parent)));
    Record {
        text: format!("{block}: {field} {}", parent.as_deref().unwrap_or("none")),
        fields: json!({ "block": block, field: parent }),
    }
}

pub const DOMINATORS: AnalysisPrinter =
    AnalysisPrinter::new("dominators", "The immediate dominator of each block", |view, _| {
        let tree = view.analysis::<Dominators>();
        let blocks = view.blocks().filter(|&block| tree.is_reachable(block));
        blocks.map(|block| parent_record(view, block, "idom", tree.idom(block))).collect()
    })
    .computed_by(|view| _ = view.analysis::<Dominators>());

pub const POST_DOMINATORS: AnalysisPrinter = AnalysisPrinter::new(
    "post-dominators",
    "The immediate post-dominator of each block",
    |view, _| {
        let tree = view.analysis::<PostDominators>();
        view.blocks().map(|block| parent_record(view, block, "ipdom", tree.ipdom(block))).collect()
    },
)
.computed_by(|view| _ = view.analysis::<PostDominators>());

/// A loop lists only the blocks that are in no loop inside it, so that the output stays linear.
pub const LOOPS: AnalysisPrinter =
    AnalysisPrinter::new("loops", "The loops, their nesting and their blocks", |view, _| {
        let loops = view.analysis::<Loops>();
        let mut own_blocks = hashbrown::HashMap::<_, Vec<_>>::new();
        for block in view.blocks() {
            if let Some(id) = loops.innermost(block) {
                own_blocks.entry(id).or_default().push(view.block_label(block));
            }
        }
        let record = |id| {
            let (found, blocks) = (&loops[id], &own_blocks[&id]);
            let header = view.block_label(found.header);
            let parent = found.parent.map(|parent| view.block_label(loops[parent].header));
            let kind = if found.is_reducible { "loop" } else { "irreducible loop" };
            let within = parent.as_ref().map_or(String::new(), |parent| format!(" in {parent}"));
            Record {
                text: format!(
                    "{header}: {kind}{within}, depth {}, blocks {}",
                    found.depth,
                    blocks.join(" ")
                ),
                fields: json!({
                    "header": header, "parent": parent, "depth": found.depth,
                    "reducible": found.is_reducible, "blocks": blocks,
                }),
            }
        };
        loops.iter().map(record).collect()
    });

pub const DEAD_ENDS: AnalysisPrinter = AnalysisPrinter::new(
    "dead-ends",
    "The blocks from which the function never returns",
    |view, _| {
        let dead_ends = view.analysis::<DeadEnds>();
        let blocks = view.blocks().filter(|&block| dead_ends.contains(block));
        let record = |block| Record {
            text: format!("{block}: dead end"),
            fields: json!({ "block": block }),
        };
        blocks.map(|block| view.block_label(block)).map(record).collect()
    },
);
