//! Reuses an earlier `open_existential_addr` of an existential that nothing has written since.
//!
//! The dynamic type is then the same, so the types that mention the later opening are renamed to
//! the earlier one. That makes their `witness_method`s equal, while the calls stay.

use hashbrown::HashMap;
use ir_analysis::{Aliasing, Dominators};
use ir_core::inst::OpenExistentialAddr;
use ir_core::{BlockId, Editor, Flag, InstId, ValueId, View};

/// How many instructions between two openings are looked at.
const MAX_SCANNED: usize = 256;

pub(super) fn reuse_openings(editor: &mut Editor<'_>, dominators: &Dominators) {
    let view = editor.view();
    let insts = dominators.preorder().flat_map(|block| view.insts(block));
    let openings = insts
        .filter_map(|inst| view.get::<OpenExistentialAddr>(inst))
        .filter(|open| open.flags.has(Flag::ImmutableAccess));
    let mut latest: HashMap<ValueId, (InstId, InstId)> = HashMap::new();
    let (mut aliasing, mut repeated) = (None, Vec::new());
    for open in openings {
        // Only the stretch since the last opening needs a look, whichever was the first.
        let first = latest.get(&open.address).filter(|&&(_, last)| {
            dominators.inst_dominates(&view, last, open.id)
                && is_unchanged(
                    view,
                    aliasing.get_or_insert_with(|| Aliasing::of(view)),
                    last,
                    &open,
                )
        });
        let first = first.map_or(open.id, |&(first, _)| first);
        repeated.extend((first != open.id).then_some((open.id, first)));
        latest.insert(open.address, (first, open.id));
    }
    for (later, first) in repeated {
        editor.merge_archetype(later, first);
        editor.count("openings");
    }
}

/// Whether no path from `earlier` to `open` may write the existential.
fn is_unchanged(
    view: View<'_>,
    aliasing: &Aliasing,
    earlier: InstId,
    open: &OpenExistentialAddr,
) -> bool {
    if aliasing.is_immutable(view, open.address) {
        return true;
    }
    let (mut pending, mut seen) = (vec![open.id], Vec::<BlockId>::new());
    for _ in 0..MAX_SCANNED {
        match pending.pop() {
            None => return true,
            Some(inst) if inst == earlier => {}
            Some(inst) if aliasing.may_write(view, inst, open.address) => return false,
            Some(inst) if let Some(previous) = view.prev(inst) => pending.push(previous),
            Some(inst) => {
                for block in view.predecessors(view.block_of(inst)).take(MAX_SCANNED + 1) {
                    if !seen.contains(&block) {
                        seen.push(block);
                        pending.extend(view.terminator(block));
                    }
                }
            }
        }
    }
    false
}
