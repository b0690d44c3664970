//! Lifetime completion: ends an owned value or a borrow scope on every path that lacks an end.

use hashbrown::HashSet;
use ir_analysis::lifetime::{LifetimeUses, dependence, dependents, opens_scope};
use ir_analysis::{Dominators, LiveRange};
use ir_core::{BlockId, Cursor, EdgeId, Editor, InstId, Opcode, Ownership, Type, ValueId, View};

/// A place between instructions.
#[derive(Clone, Copy)]
enum Point {
    Before(InstId),
    On(EdgeId),
}

/// Ends `value`, and the scopes that borrow it, wherever a path lacks an end, straight after
/// its last use. If a pointer into it escapes, it ends as late as it is there: before `unreachable`,
/// or where its path joins one that lacks it. A value without a lifetime is left alone.
///
/// No use may come after an end. An end on a critical edge splits it. The time is proportional to
/// the uses of `value` and the blocks that it lives in.
pub fn complete_lifetime(editor: &mut Editor<'_>, value: ValueId) {
    let view = editor.view();
    let value = view.underlying_phi(value);
    if view.ownership(value) != Ownership::Owned && !opens_scope(view, value) {
        return;
    }
    for scope in inner_scopes(view, value).into_iter().rev() {
        complete_alone(editor, scope);
    }
    complete_alone(editor, value);
}

/// Inserts the instruction that ends the lifetime or scope of `value`.
pub fn end_lifetime(cursor: &mut Cursor<'_, '_>, value: ValueId) {
    let function = cursor.function();
    match function.ownership(value) {
        Ownership::Owned => cursor.destroy_value(value),
        _ if function.ty(value).ty() == Type::TOKEN => cursor.abort_apply(value),
        _ => cursor.end_borrow(value),
    };
}

/// The borrow scopes within the lifetime of `value`, each before those inside it.
fn inner_scopes(view: View<'_>, value: ValueId) -> Vec<ValueId> {
    let uses = LifetimeUses::of(view, value);
    let borrows = uses.regular.iter().chain(&uses.implicit).copied();
    let mut seen = HashSet::new();
    borrows
        .filter(|&operand| dependence(view, operand).is_some())
        .flat_map(|operand| dependents(view, operand))
        .filter(|&scope| opens_scope(view, scope) && scope != value && seen.insert(scope))
        .collect()
}

fn complete_alone(editor: &mut Editor<'_>, value: ValueId) {
    let view = editor.view();
    let Some(home) = view.def_block(value) else { return };
    let uses = LifetimeUses::of(view, value);
    let mut points = unended_boundary(view, value, home, &uses);
    let lets_owner_escape = uses.escapes && view.ownership(value) == Ownership::Owned;
    if !points.is_empty() && lets_owner_escape {
        points = postponed(view, home, &points);
    }
    let is_restatement = |&user: &InstId| {
        view.opcode(user) == Opcode::BorrowedFrom && view.operand(user, 0) == value
    };
    let name = view.users(value).find(is_restatement).map_or(value, |user| view.result(user));
    for &point in &points {
        let mut cursor = match point {
            Point::Before(inst) => editor.before(inst),
            Point::On(edge) => on_edge(editor, edge),
        };
        end_lifetime(&mut cursor, name);
    }
}

/// A cursor for code that is to run only when `edge` is taken. A critical edge is split.
pub fn on_edge<'e, 'a>(editor: &'e mut Editor<'a>, edge: EdgeId) -> Cursor<'e, 'a> {
    let (terminator, target) = (editor.edge_terminator(edge), editor.target(edge));
    if editor.sole_incoming(target).is_some() {
        editor.at_start(target)
    } else if editor.opcode(terminator) == Opcode::Br {
        editor.before(terminator)
    } else {
        let middle = editor.split_edge(edge);
        editor.at_start(middle)
    }
}

/// The points at which `value` stops being needed without having been ended.
fn unended_boundary(
    view: View<'_>,
    value: ValueId,
    home: BlockId,
    uses: &LifetimeUses,
) -> Vec<Point> {
    let dominators = view.analysis::<Dominators>();
    let is_below = |block| dominators.dominates(home, block);
    // Behind a phi, a use need not be dominated by the value that it leans on.
    let users =
        uses.all().map(|operand| view.user(operand)).filter(|&user| is_below(view.block_of(user)));
    let boundary = LiveRange::from_users(&view, value, users).boundary(&view);
    let ended: HashSet<BlockId> =
        uses.ending.iter().map(|&end| view.block_of(view.user(end))).collect();
    let lacks_end = |block| is_below(block) && !ended.contains(&block);
    let mut points = Vec::new();
    let mut after = |block, last: Option<InstId>| match last
        .map_or(view.first_inst(block), |last| view.next(last))
    {
        _ if !lacks_end(block) => {}
        Some(next) => points.push(Point::Before(next)),
        None => points.extend(view.outgoing(block).map(Point::On)),
    };
    boundary.last_users.iter().for_each(|&last| after(view.block_of(last), Some(last)));
    if uses.all().next().is_none() {
        after(home, view.def_inst(value));
    }
    let dying = boundary.edges.into_iter().filter(|&edge| lacks_end(view.source(edge)));
    points.extend(dying.map(Point::On));
    points
}

/// Moves `points` down through the blocks that can be reached only by way of them.
fn postponed(view: View<'_>, home: BlockId, points: &[Point]) -> Vec<Point> {
    let dominators = view.analysis::<Dominators>();
    let (mut edges, mut ends) = (Vec::new(), Vec::new());
    let mut leave = |block, edges: &mut Vec<EdgeId>| {
        edges.extend(view.outgoing(block));
        ends.extend(view.terminator(block).filter(|_| view.outgoing(block).is_empty()));
    };
    for &point in points {
        match point {
            Point::Before(inst) => leave(view.block_of(inst), &mut edges),
            Point::On(edge) => edges.push(edge),
        }
    }
    let (mut entered, mut next) = (HashSet::new(), 0);
    while let Some(block) = edges.get(next).map(|&edge| view.target(edge)) {
        next += 1;
        if dominators.strictly_dominates(home, block) && entered.insert(block) {
            leave(block, &mut edges);
        }
    }
    // A block that some path enters without the value loses it, and so does all that follows.
    let mut carrying: HashSet<EdgeId> = edges.iter().copied().collect();
    let lacks = |edge| !carrying.contains(&edge) && dominators.is_reachable(view.source(edge));
    let mut pending: Vec<BlockId> =
        entered.iter().copied().filter(|&block| view.incoming(block).any(lacks)).collect();
    let mut lost = HashSet::new();
    while let Some(block) = pending.pop() {
        if entered.remove(&block) {
            lost.insert(block);
            view.outgoing(block).for_each(|edge| _ = carrying.remove(&edge));
            pending.extend(view.successors(block));
        }
    }
    edges.retain(|&edge| carrying.contains(&edge) && !entered.contains(&view.target(edge)));
    ends.retain(|&end| !lost.contains(&view.block_of(end)));
    ends.into_iter().map(Point::Before).chain(edges.into_iter().map(Point::On)).collect()
}
