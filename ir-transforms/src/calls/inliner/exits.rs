//! Connects the exits of an inlined body to the code that followed the call.

use ir_analysis::lifetime::coroutine_token;
use ir_core::{BlockId, Editor, InstId, Opcode, Ownership, Traits, ValueId, View};

use crate::calls::template::Template;

/// Whether each exit of the callee has at most one place to go on at.
pub(super) fn can_connect(view: View<'_>, call: InstId, callee: &Template) -> bool {
    match view.opcode(call) {
        Opcode::TryApply => {
            view.edges(call).all(|it| view.sole_incoming(view.target(it)).is_some())
        }
        Opcode::BeginApply => coroutine_token(view, call).is_some_and(|token| {
            let count = |opcode| view.users(token).filter(|&it| view.opcode(it) == opcode).count();
            let (ends, aborts) = (count(Opcode::EndApply), count(Opcode::AbortApply));
            callee.yields == 1
                && ends <= 1
                && aborts <= 1
                && ends + aborts == view.users(token).count()
        }),
        _ => true,
    }
}

/// An `end_apply` or `abort_apply` that is yet to become the rest of its inlined coroutine.
pub(super) struct Resumption {
    end: InstId,
    start: BlockId,
    exit: Option<InstId>,
}

/// Puts the rest of each coroutine in the place of its end.
pub(super) fn resume(editor: &mut Editor<'_>, mut resumptions: Vec<Resumption>) {
    // Going backwards moves each instruction to a new block only once.
    resumptions.sort_by_key(|it| (editor.block_of(it.end), editor.order(it.end)));
    for Resumption { end, start, exit } in resumptions.into_iter().rev() {
        let (block, debug) = (editor.block_of(end), editor.debug_info(end));
        editor.split_block(end);
        editor.at_end(block).located(debug).br(start);
        match exit {
            Some(exit) => go_on_after(editor, exit, end),
            None => {
                editor.results(end).for_each(|result| editor.replace_with_undef(result));
                editor.erase(end);
            }
        }
    }
}

/// Replaces `call` and the exits among `copies` by branches. Unless the callee `is_straight`,
/// `call` is the first instruction of a block that nothing leads to.
pub(super) fn connect(
    editor: &mut Editor<'_>,
    call: InstId,
    copies: impl Iterator<Item = InstId>,
    is_straight: bool,
) -> Vec<Resumption> {
    let mut resumptions = Vec::new();
    let is_exit =
        |&it: &InstId| editor.opcode(it).is(Traits::EXIT) || editor.opcode(it) == Opcode::Yield;
    let exits: Vec<InstId> = copies.filter(is_exit).collect();
    let find =
        |opcodes: &[Opcode]| exits.iter().copied().find(|&it| opcodes.contains(&editor.opcode(it)));
    let (returns, throws) = (find(&[Opcode::Return]), find(&[Opcode::Throw, Opcode::ThrowAddr]));
    let (yields, unwinds) = (find(&[Opcode::Yield]), find(&[Opcode::Unwind]));
    match (editor.opcode(call), returns, yields) {
        (Opcode::Apply, Some(exit), _) if is_straight => {
            editor.replace_inst(call, editor.operand(exit, 0));
            erase_exit(editor, exit);
        }
        (Opcode::Apply, Some(exit), _) => go_on_after(editor, exit, call),
        (Opcode::TryApply, ..) => {
            let targets: Vec<BlockId> = editor.successors(editor.block_of(call)).collect();
            editor.before(call).unreachable();
            editor.erase(call);
            for (exit, target) in [returns, throws].into_iter().zip(targets) {
                exit.into_iter().for_each(|exit| go_on_in(editor, exit, target));
            }
        }
        (Opcode::BeginApply, _, Some(yields)) => {
            resumptions = suspend(editor, call, yields, [returns, unwinds])
        }
        // What follows the call is never reached, and is erased with it.
        _ => {}
    }
    for exit in exits {
        if editor.has_inst(exit) && resumptions.iter().all(|it| it.exit != Some(exit)) {
            editor.before(exit).unreachable();
            editor.erase(exit);
        }
    }
    resumptions
}

/// Erases `exit`, and the empty tuple that it returns.
fn erase_exit(editor: &mut Editor<'_>, exit: InstId) {
    let returned = editor.operand_values(exit).next();
    editor.erase(exit);
    if let Some(def) = returned.filter(|&it| !editor.is_used(it)).and_then(|it| editor.def_inst(it))
        && editor.opcode(def) == Opcode::Tuple
        && editor.operands(def).is_empty()
    {
        editor.erase(def);
    }
}

/// Replaces `exit` by what follows `inst`, and the results of `inst` by the operands of `exit`.
/// `inst` is the first instruction of a block that nothing leads to.
fn go_on_after(editor: &mut Editor<'_>, exit: InstId, inst: InstId) {
    let (block, left) = (editor.block_of(exit), editor.block_of(inst));
    hand_over(editor, exit, inst);
    erase_exit(editor, exit);
    if let Some(next) = editor.next(inst) {
        editor.move_tail(next, block);
    }
    editor.erase(inst);
    editor.at_end(left).unreachable();
}

/// Replaces the results of `inst` by the operands of `exit`.
fn hand_over(editor: &mut Editor<'_>, exit: InstId, inst: InstId) {
    let values: Vec<ValueId> = editor.operand_values(exit).collect();
    for (result, value) in editor.results(inst).zip(values) {
        editor.replace_uses(result, value);
    }
}

/// Replaces `exit` by a branch to `target`, whose argument the call would have given.
fn go_on_in(editor: &mut Editor<'_>, exit: InstId, target: BlockId) {
    let value = editor.operand_values(exit).next();
    if let Some((&arg, value)) = editor.args(target).first().zip(value) {
        editor.replace_uses(arg, value);
    }
    editor.erase_arguments(target, |_| true);
    editor.before(exit).br(target);
    erase_exit(editor, exit);
}

/// Runs the code between the start and the ends of a coroutine in the place of its `yield`.
fn suspend(
    editor: &mut Editor<'_>,
    call: InstId,
    yields: InstId,
    exits: [Option<InstId>; 2],
) -> Vec<Resumption> {
    let starts: Vec<BlockId> = editor.successors(editor.block_of(yields)).collect();
    borrow_yielded(editor, call, yields, &starts);
    let token = coroutine_token(editor.view(), call);
    let resumption = |((opcode, start), exit)| {
        let end = editor.users(token?).find(|&user| editor.opcode(user) == opcode)?;
        Some(Resumption { end, start, exit })
    };
    let ends = [Opcode::EndApply, Opcode::AbortApply].into_iter();
    let resumptions = ends.zip(starts).zip(exits).filter_map(resumption).collect();
    token.into_iter().for_each(|token| editor.replace_with_undef(token));
    // After the token comes the frame that a callee has allocated for itself.
    let frames = editor.results(call).skip(editor.operands(yields).len());
    editor.erase_all(frames.flat_map(|frame| editor.users(frame)).collect::<Vec<_>>());
    // The `yield` may lie in the block that the call came from. Moving the rest back there would
    // move it again for each coroutine around this one.
    let rest = editor.block_of(call);
    hand_over(editor, yields, call);
    editor.before(yields).br(rest);
    editor.erase_all([yields, call]);
    resumptions
}

/// Lends the caller each guaranteed value in a scope of its own, where it needs one.
fn borrow_yielded(editor: &mut Editor<'_>, call: InstId, yields: InstId, resumptions: &[BlockId]) {
    for (result, operand) in editor.results(call).zip(editor.operands(yields)) {
        let value = editor.value(operand);
        let is_named = editor.users(result).any(|it| editor.opcode(it) == Opcode::BorrowedFrom);
        if editor.ownership(result) == Ownership::Guaranteed
            && (is_named || editor.ownership(value) == Ownership::Owned)
        {
            let borrowed = editor.before(yields).begin_borrow(value);
            editor.set_operand(operand, borrowed);
            for &block in resumptions {
                editor.at_start(block).end_borrow(borrowed);
            }
        }
    }
}
