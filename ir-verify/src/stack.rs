//! Stack allocations are freed in reverse order, on every path that leaves the function.
//!
//! What lies below an allocation is the same on every path, so the whole stack at a point is
//! known from its top.

use ir_analysis::DeadEnds;
use ir_analysis::stack::{allocated_by, freed_by};
use ir_core::{BlockId, Check, Def, EdgeId, Findings, IdMap, IdSet, InstId, Traits, ValueId, View};

use crate::flow::{BlockOrder, note_path};

/// Checks the nesting of stack allocations.
pub const CHECK: Check =
    Check::new("stack-nesting", "stack allocations are freed in reverse order on every path", run);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Top {
    #[default]
    Empty,
    Allocation(ValueId),
    /// After a fault, or where different stacks meet on the way to a trap.
    Unknown,
}

struct Checker<'a, 'f> {
    view: View<'a>,
    findings: &'f mut Findings<'a>,
    below: IdMap<ValueId, Top>,
    /// The stack at the start of each block, and the edge that brought it.
    entries: IdMap<BlockId, Option<(Top, EdgeId)>>,
    reported: IdSet<ValueId>,
}

fn run<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    let moves_stack = |inst| allocated_by(view, inst).is_some() || freed_by(view, inst).is_some();
    if !view.may_hold_any(Traits::POPS) && !view.all_insts().any(moves_stack) {
        return;
    }
    let (below, entries, reported) = Default::default();
    let mut checker = Checker { view, findings, below, entries, reported };
    for &block in &view.analysis::<BlockOrder>().blocks {
        let mut top = checker.entries[block].map_or(Top::Empty, |entry| entry.0);
        for inst in view.insts(block) {
            if let Some(allocation) = allocated_by(view, inst) {
                checker.below[allocation] =
                    std::mem::replace(&mut top, Top::Allocation(allocation));
            } else if let Some(freed) = freed_by(view, inst) {
                top = checker.pop(top, freed, inst);
            }
        }
        if let Top::Allocation(left) = top
            && let Some(exit) =
                view.terminator(block).filter(|&it| view.opcode(it).is(Traits::EXIT))
        {
            checker.report_left_at_exit(left, exit);
        }
        view.outgoing(block).for_each(|edge| checker.follow(edge, top));
    }
}

impl Checker<'_, '_> {
    fn pop(&mut self, top: Top, freed: ValueId, inst: InstId) -> Top {
        let view = self.view;
        if top == Top::Allocation(freed) {
            return self.below[freed];
        }
        let (name, opcode) = (|| view.value_label(freed), view.opcode(inst));
        if view.def(freed) == Def::Undef {
            return Top::Unknown;
        } else if view.def_inst(freed).and_then(|def| allocated_by(view, def)) != Some(freed) {
            self.findings
                .error("stack-order", inst, format!("{} is not a stack allocation", name()))
                .about(freed)
                .label(freed, "defined here")
                .help(format!("give `{opcode}` the result of the allocation itself"));
        } else if top == Top::Unknown || !self.reported.insert(freed) {
            return Top::Unknown;
        } else if let Top::Allocation(newer) = top
            && self.is_under(freed, newer)
        {
            let other = view.value_label(newer);
            let message = format!("{} is freed while {other} is still on top of it", name());
            self.findings
                .error("stack-order", inst, message)
                .about(freed)
                .label(freed, "allocated first")
                .label(newer, "allocated later, and not freed yet")
                .help(format!("free {other} first"));
        } else {
            self.findings
                .error("stack-order", inst, format!("{} is freed twice", name()))
                .about(freed)
                .here("it is not on the stack any more")
                .label(freed, "allocated here")
                .help(format!("keep one `{opcode}` on each path"));
        }
        Top::Unknown
    }

    fn downwards(&self, top: Top) -> impl Iterator<Item = Top> {
        std::iter::successors(Some(top), |top| match *top {
            Top::Allocation(allocation) => Some(self.below[allocation]),
            Top::Empty | Top::Unknown => None,
        })
    }

    /// Whether `older` may lie under `newer`. It only words a message, so it does not look far.
    fn is_under(&self, older: ValueId, newer: ValueId) -> bool {
        const FARTHEST: usize = 64;
        let mut stack = self.downwards(Top::Allocation(newer)).take(FARTHEST);
        stack.find(|&top| top == Top::Allocation(older) || top == Top::Empty) != Some(Top::Empty)
    }

    fn follow(&mut self, edge: EdgeId, top: Top) {
        let view = self.view;
        let target = view.target(edge);
        let (known, first) = *self.entries[target].get_or_insert((top, edge));
        if known == top {
            return;
        }
        self.entries[target] = Some((Top::Unknown, first));
        if known == Top::Unknown
            || top == Top::Unknown
            || view.analysis::<DeadEnds>().contains(target)
        {
            return;
        }
        let (extra, with, without) = match (known, top) {
            (Top::Allocation(a), Top::Allocation(b)) if self.is_under(a, b) => (b, edge, first),
            (Top::Allocation(extra), _) => (extra, first, edge),
            (_, Top::Allocation(extra)) => (extra, edge, first),
            _ => return,
        };
        if self.reported.insert(extra) {
            let (name, block) = (view.value_label(extra), view.block_label(target));
            let message =
                format!("{name} is still allocated on only some of the ways into {block}");
            self.findings
                .error("stack-leak", view.edge_terminator(with), message)
                .about(extra)
                .here("still allocated here")
                .label(extra, "allocated here")
                .label(view.edge_terminator(without), "not on the stack here")
                .help("free it on all of them, or on none");
        }
    }

    fn report_left_at_exit(&mut self, left: ValueId, exit: InstId) {
        let view = self.view;
        if !self.reported.insert(left) {
            return;
        }
        let earlier = |&block: &BlockId| {
            let (_, edge) = self.entries[block].filter(|_| Some(block) != view.def_block(left))?;
            Some(view.source(edge))
        };
        let mut path: Vec<_> = std::iter::successors(Some(view.block_of(exit)), earlier).collect();
        path.reverse();
        let (name, opcode) = (view.value_label(left), view.opcode(exit));
        let mut report = self.findings.error(
            "stack-leak",
            exit,
            format!("{name} is still allocated at `{opcode}`"),
        );
        report.about(left).label(left, "allocated here").help(format!("free {name} before this"));
        note_path(view, &mut report, &path);
    }
}
