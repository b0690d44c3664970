//! Compares the control-flow analyses with their definitions, on random graphs.

use bitvec::slice::BitSlice;
use ir_analysis::dataflow::{Direction, Join, Problem, solve};
use ir_analysis::{Boundary, DeadEnds, Dominators, LiveRange, Loops, PostDominators};
use ir_core::{BlockId, Id, Source, View};

const BLOCKS: u8 = 10;

/// Checks `property` on functions whose blocks each return, trap or branch anywhere.
fn for_all_graphs(property: fn(View<'_>)) {
    let mut random = quickcheck::Gen::new(256);
    let mut below = |limit| <u8 as quickcheck::Arbitrary>::arbitrary(&mut random) % limit;
    for _ in 0..300 {
        let mut text = "sil @f : $@convention(thin) (Builtin.Int1) -> () {\n".to_owned();
        text += "bb0(%0 : $Builtin.Int1):\n  br bb1\n";
        for block in 1..=BLOCKS {
            let (first, second) = (1 + below(BLOCKS), 1 + below(BLOCKS));
            text += &format!("bb{block}:\n  %v{block} = tuple ()\n");
            text += &match below(10) {
                0 => "  return undef : $()\n".to_owned(),
                1 => "  unreachable\n".to_owned(),
                2..5 => format!("  br bb{first}\n"),
                _ => format!("  cond_br %0, bb{first}, bb{second}\n"),
            };
        }
        text += "}";
        println!("{text}");
        let reading = ir_text::read(Source::new("graph.sil", text), &Default::default());
        let module = reading.into_result().unwrap();
        property(module.bodies().next().unwrap().1);
    }
}

/// The blocks on the paths from `starts` that stay within `allowed`.
fn reach(
    view: View<'_>,
    starts: impl IntoIterator<Item = BlockId>,
    allowed: impl Fn(BlockId) -> bool,
) -> Vec<BlockId> {
    let (mut seen, mut pending) = (Vec::new(), Vec::from_iter(starts));
    while let Some(block) = pending.pop() {
        if allowed(block) && !seen.contains(&block) {
            seen.push(block);
            pending.extend(view.successors(block));
        }
    }
    seen
}

#[test]
fn loops_hold_every_cycle_and_know_their_entries() {
    for_all_graphs(|view| {
        let (loops, dominators) = (view.analysis::<Loops>(), view.analysis::<Dominators>());
        for block in dominators.preorder() {
            let is_on_cycle = reach(view, view.successors(block), |_| true).contains(&block);
            assert_eq!(loops.innermost(block).is_some(), is_on_cycle);
            assert_eq!(
                loops.depth(block) as usize,
                loops.iter().filter(|&id| loops.contains(id, block)).count()
            );
        }
        for id in loops.iter() {
            let (header, blocks) = (loops[id].header, loops.blocks(id));
            assert_eq!(
                loops[id].is_reducible,
                blocks.iter().all(|&block| dominators.dominates(header, block))
            );
            for &block in blocks {
                assert_eq!(
                    reach(view, [block], |next| loops.contains(id, next)).len(),
                    blocks.len()
                );
                // Without the header, only the cycles of inner loops are left.
                let around = reach(view, view.successors(block), |next| {
                    next != header && blocks.contains(&next)
                });
                assert!(!around.contains(&block) || loops.innermost(block) != Some(id));
            }
        }
    });
}

#[test]
fn post_dominators_and_dead_ends_follow_the_paths() {
    for_all_graphs(|view| {
        let (tree, dead_ends) = (view.analysis::<PostDominators>(), view.analysis::<DeadEnds>());
        let is_sink = |block| view.outgoing(block).is_empty();
        let is_end =
            |block| is_sink(block) || !reach(view, [block], |_| true).into_iter().any(is_sink);
        let returns =
            |block| view.opcode(view.terminator(block).unwrap()) == ir_core::Opcode::Return;
        for earlier in view.blocks() {
            assert_eq!(
                dead_ends.contains(earlier),
                !reach(view, [earlier], |_| true).into_iter().any(returns)
            );
            for later in view.blocks() {
                let avoids = reach(view, [earlier], |block| block != later).into_iter().any(is_end);
                assert_eq!(tree.post_dominates(later, earlier), !avoids);
            }
        }
    });
}

/// Has one fact for each block: that it has been passed.
struct Passed<const FORWARD: bool>;

impl<const FORWARD: bool> Problem for Passed<FORWARD> {
    const DIRECTION: Direction = if FORWARD { Direction::Forward } else { Direction::Backward };
    const JOIN: Join = if FORWARD { Join::Intersection } else { Join::Union };

    fn bit_count(&self) -> usize {
        usize::from(BLOCKS) + 1
    }

    fn transfer_block(&mut self, block: BlockId, state: &mut BitSlice) {
        state.set(block.index(), true);
    }
}

#[test]
fn the_solver_finds_dominance_and_reachability() {
    for_all_graphs(|view| {
        let dominators = view.analysis::<Dominators>();
        let (before, after) =
            (solve(&view, &mut Passed::<true>), solve(&view, &mut Passed::<false>));
        for block in dominators.preorder() {
            let later = reach(view, view.successors(block), |_| true);
            for other in view.blocks() {
                assert_eq!(
                    before.entering(block).unwrap()[other.index()],
                    dominators.strictly_dominates(other, block)
                );
                assert_eq!(after.entering(block).unwrap()[other.index()], later.contains(&other));
            }
        }
    });
}

#[test]
fn a_value_is_live_where_a_use_lies_ahead() {
    for_all_graphs(|view| {
        let value = view.args(view.entry())[0];
        let range = LiveRange::from_users(&view, value, view.users(value));
        let is_used = |block| view.users(value).any(|user| view.block_of(user) == block);
        for block in view.blocks() {
            let last = view.terminator(block).unwrap();
            let is_needed_later =
                reach(view, view.successors(block), |_| true).into_iter().any(is_used);
            assert_eq!(range.is_live_after(&view, last), is_needed_later);
            assert_eq!(range.is_live_before(&view, last), is_needed_later || is_used(block));
        }
    });
}

#[test]
fn boundaries_found_together_are_those_found_alone() {
    for_all_graphs(|view| {
        let dominators = view.analysis::<Dominators>();
        let ends: Vec<_> = view.blocks().filter_map(|block| view.terminator(block)).collect();
        let mut needs = Vec::new();
        for value in view.all_values() {
            for (position, &first) in ends.iter().enumerate() {
                needs.extend(ends[position..].iter().map(|&second| (value, vec![first, second])));
            }
        }
        for ((value, users), together) in needs.iter().zip(Boundary::of_all(view, &needs)) {
            let mut alone = LiveRange::from_users(&view, *value, users.clone()).boundary(&view);
            let home = view.def_block(*value).unwrap();
            if users.iter().all(|&user| dominators.dominates(home, view.block_of(user))) {
                alone.edges.retain(|&edge| dominators.is_reachable(view.source(edge)));
            }
            assert_eq!(together, alone, "{value:?} up to {users:?}");
        }
    });
}
