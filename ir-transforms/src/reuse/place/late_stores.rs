//! Fills the fields of a new cell as late as possible, so that the store is a value's last use.
//!
//! ```text
//! store (copy_value %left) to field of %node        %height = apply @height(%left)
//! %height = apply @height(%left)               =>   store (copy_value %left) to field of %node
//! end_init_let_ref %node                            end_init_let_ref %node
//! ```
//!
//! Until the cell is complete, nothing looks at its fields or has a reference to it.

use ir_analysis::Dominators;
use ir_core::inst::RefElementAddr;
use ir_core::{Editor, Effects, Flag, InstId, MemoryUse, Opcode, Traits, View};

use crate::reuse::observers::Observers;
use crate::reuse::paths::{MAX_DEPTH, allocated_cell};

pub(super) fn run(editor: &mut Editor<'_>, observers: &Observers) {
    let view = editor.view();
    let allocations = view.all_insts().filter(|&inst| allocated_cell(view, inst).is_some());
    let mut moves = Vec::new();
    for (stores, completion) in allocations.filter_map(|inst| initialization(view, inst)) {
        // Only a look at memory, which a call may take too, can be a later use of the value.
        let above = std::iter::successors(view.prev(completion), |&inst| view.prev(inst));
        let unread: Vec<InstId> = above
            .take(4 * MAX_DEPTH)
            .take_while(|&inst| !view.effects(inst).contains(Effects::READ))
            .collect();
        let is_worth_it = |&store: &InstId| {
            let value = view.operand(store, 0);
            view.def_inst(value).is_some_and(|def| view.opcode(def) == Opcode::CopyValue)
                && !unread.contains(&store)
                && view.analysis::<Dominators>().inst_dominates(&view, store, completion)
                && observers.is_quiet(view.types(), view.ty(value).ty())
        };
        moves.extend(stores.into_iter().filter(is_worth_it).map(|store| (store, completion)));
    }
    for (store, completion) in moves {
        let (value, destination) = (editor.operand(store, 0), editor.operand(store, 1));
        let Some(field) = editor.def_as::<RefElementAddr>(destination) else {
            editor.move_before(store, completion);
            continue;
        };
        let object = editor.operand(completion, 0);
        let mut cursor = editor.before(completion);
        let borrow = cursor.begin_borrow(object);
        let address = cursor.ref_element_addr(borrow, field.field);
        cursor.flag(Flag::Init).store(value, address);
        cursor.end_borrow(borrow);
        editor.erase(store);
    }
}

/// The stores that can wait for the instruction that completes the cell, and that instruction.
fn initialization(view: View<'_>, allocation: InstId) -> Option<(Vec<InstId>, InstId)> {
    use Opcode as O;
    let (mut pending, mut stores, mut completion) =
        (vec![view.result(allocation)], Vec::new(), None);
    while let Some(value) = pending.pop() {
        for operand in view.uses(value) {
            let user = view.user(operand);
            let is_in_box = view.opcode(allocation) == O::AllocBox;
            match view.opcode(user) {
                O::MoveValue | O::BeginBorrow | O::RefElementAddr if !is_in_box => {
                    pending.push(view.result(user))
                }
                O::ProjectBox | O::TupleElementAddr if is_in_box => pending.push(view.result(user)),
                O::Enum | O::EndInitLetRef
                    if completion.is_none() && view.ends_lifetime(operand) =>
                {
                    completion = Some(user);
                }
                O::Store if view.memory_use(operand) == MemoryUse::Init => {
                    stores.extend(view.flags(user).has(Flag::Init).then_some(user));
                }
                O::EndBorrow => {}
                opcode if opcode.is(Traits::DEBUG) && !view.ty(value).is_address() => {}
                _ => return None,
            }
        }
    }
    Some((stores, completion?))
}
