//! Passes that are wrong on purpose. The properties must catch each, and the reducer must leave
//! a program that shows the fault at a glance.

use ir_core::inst::{DestroyValue, Load, Store};
use ir_core::{Editor, Flag, FunctionPass, InstId, Opcode, Source};
use properties::{Judge, Order, Property, Trial};

const MAX_INSTRUCTIONS: usize = 30;

fn earlier<'a>(editor: &'a Editor<'_>, inst: InstId) -> impl Iterator<Item = InstId> + 'a {
    std::iter::successors(editor.prev(inst), |&inst| editor.prev(inst))
}

/// Takes the destroy of a copy to be needless, and keeps the copy.
fn drop_destroys(editor: &mut Editor<'_>) {
    for destroy in editor.collect::<DestroyValue>() {
        if editor.def_inst(destroy.value).is_some_and(|def| editor.opcode(def) == Opcode::CopyValue)
        {
            editor.erase(destroy.id);
        }
    }
}

/// Forgets that a value is in use until the end of a borrow.
fn destroy_before_end_borrow(editor: &mut Editor<'_>) {
    for destroy in editor.collect::<DestroyValue>() {
        if let Some(end) =
            editor.prev(destroy.id).filter(|&i| editor.opcode(i) == Opcode::EndBorrow)
        {
            editor.move_before(destroy.id, end);
        }
    }
}

/// Reuses an earlier load, whatever has been stored since.
fn reuse_stale_loads(editor: &mut Editor<'_>) {
    for load in editor.collect::<Load>().into_iter().filter(|load| load.flags.has(Flag::Trivial)) {
        let loads = earlier(editor, load.id).filter_map(|inst| editor.get::<Load>(inst));
        if let Some(first) = loads.filter(|other| other.address == load.address).last() {
            editor.replace_inst(load.id, editor.result(first.id));
        }
    }
}

/// Takes a store to be dead if nothing loads from the very same value.
fn drop_stores_to_globals(editor: &mut Editor<'_>) {
    for store in editor.collect::<Store>() {
        let address = editor.def_inst(store.destination).map(|inst| editor.opcode(inst));
        if address == Some(Opcode::PointerToAddress)
            && store.flags.has(Flag::Trivial)
            && editor.uses(store.destination).count() == 1
        {
            editor.erase(store.id);
        }
    }
}

/// Ends a lexical lifetime at its last use, above the barriers that follow.
fn ignore_deinit_barriers(editor: &mut Editor<'_>) {
    for destroy in editor.collect::<DestroyValue>() {
        let def =
            editor.def_inst(destroy.value).filter(|&def| editor.opcode(def) == Opcode::MoveValue);
        let only_copied = editor
            .users(destroy.value)
            .all(|user| matches!(editor.opcode(user), Opcode::CopyValue | Opcode::DestroyValue));
        let last_use = earlier(editor, destroy.id)
            .find(|&inst| editor.operand_values(inst).any(|value| value == destroy.value));
        if let Some(next) =
            def.and(last_use).and_then(|inst| editor.next(inst)).filter(|_| only_copied)
        {
            editor.move_before(destroy.id, next);
        }
    }
}

/// Takes every check to succeed.
fn drop_checks(editor: &mut Editor<'_>) {
    let ends_path =
        |inst| editor.next(inst).is_some_and(|next| editor.opcode(next).is_terminator());
    let checks = editor.all_insts().filter(|&inst| editor.opcode(inst) == Opcode::CondFail);
    let checks: Vec<InstId> = checks.filter(|&inst| !ends_path(inst)).collect();
    editor.erase_all(checks);
}

fn assert_caught(pass: fn(&mut Editor<'_>), symptom: &str) {
    // Handing such small programs to other threads costs more than it saves.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    pool.install(|| catch_and_reduce(pass, symptom));
}

fn catch_and_reduce(pass: fn(&mut Editor<'_>), symptom: &str) {
    let mut judge = Judge::default();
    judge.registry.add_pass(FunctionPass::new("wrong", "Is wrong", pass));
    let property = Property::Preserved(Order { passes: vec!["wrong"], whole_module: true });
    let (text, violation) = (0..300)
        .map(|seed| Trial::new(seed, 4).text())
        .find_map(|text| judge.check(&property, &text).err().map(|violation| (text, violation)))
        .expect("no program shows the fault");
    assert!(violation.kind.contains(symptom), "{violation:#?}");

    let find = judge.reduce(&property, &text, violation, &|_| {});
    let file = find.to_string();
    judge.check(&Property::Sound, &file).expect("the reduced program is sound");
    assert!(judge.check(&property, &file).is_err_and(|again| again.kind == find.violation.kind));
    let module = ir_text::read(Source::new("find.sil", file.clone()), &Default::default()).module;
    let count: usize = module.bodies().map(|(_, view)| view.all_insts().count()).sum();
    assert!(count < MAX_INSTRUCTIONS, "{count} instructions are left:\n{file}");
    println!("{count} instructions\n{file}");
}

#[test]
fn a_dropped_destroy() {
    assert_caught(drop_destroys, "invalid");
}

#[test]
fn a_destroy_moved_over_a_use() {
    assert_caught(destroy_before_end_borrow, "invalid");
}

#[test]
fn a_stale_load() {
    assert_caught(reuse_stale_loads, "behaves differently");
}

#[test]
fn a_dropped_store() {
    assert_caught(drop_stores_to_globals, "behaves differently");
}

#[test]
fn a_deinitializer_that_runs_early() {
    assert_caught(ignore_deinit_barriers, "behaves differently");
}

#[test]
fn a_dropped_trap() {
    assert_caught(drop_checks, "behaves differently");
}
