//! Shapes with many blocks and edges.

use super::text::{
    INT, bracket, branch, call, call_typed, close_loop, each, large, large_with, list, maybe,
    open_loop,
};

fn look(n: usize) -> String {
    call(&format!("l{n}"), "look", "%v0")
}

/// A block that passes a new object to `join`.
fn arm(label: &str) -> String {
    format!("{label}:\n{}  br join(%{label}_made)\n", call(&format!("{label}_made"), "make", ""))
}

fn join() -> String {
    "join(%joined : @owned $Node):\n".to_owned() + &call("given", "take", "%joined")
}

/// Tests in a row, each of which may leave for `join`.
fn early_exits(count: usize) -> String {
    each(count, |n| {
        let (leave, stay) = (format!("leave{n}"), format!("stay{n}"));
        branch(&leave, &stay) + &arm(&leave) + &format!("{stay}:\n")
    })
}

pub fn predecessors_of_one_block(count: usize) -> String {
    large(&(early_exits(count) + "  br last\n" + &arm("last") + &join()))
}

pub fn exits_of_one_loop(count: usize) -> String {
    large(&format!("  br head\nhead:\n{}  br head\n{}", early_exits(count), join()))
}

pub fn nested_loops(count: usize) -> String {
    large(&bracket(count, |n| open_loop(n) + &look(n), "", close_loop))
}

pub fn loops_in_a_row(count: usize) -> String {
    large(&each(count, |n| open_loop(n) + &look(n) + &close_loop(n)))
}

pub fn wide_switch(count: usize) -> String {
    let literals = each(count, |n| format!("  %k{n} = integer_literal ${INT}, {n}\n"));
    let cases = list(count, |n| format!("case %k{n}: arm{n}"));
    let switch = format!("{literals}  switch_value %key, {cases}, default other\n");
    let arms = each(count, |n| arm(&format!("arm{n}"))) + &arm("other");
    large(&(call("key", "number", "") + &switch + &arms + &join()))
}

pub fn wide_enum(count: usize) -> String {
    const PICK: &str = "() -> @owned Wide";
    let cases = each(count, |n| format!("  case c{n}(Node)\n"));
    let items = format!("enum Wide {{\n{cases}}}\n\nsil @pick : $@convention(thin) {PICK}\n");
    let targets = list(count, |n| format!("case #Wide.c{n}!enumelt: arm{n}"));
    let arm = |n| format!("arm{n}(%p{n} : @owned $Node):\n{}  br join(%p{n})\n", look(n));
    let switch = format!("  switch_enum %key, {targets}\n{}", each(count, arm));
    large_with(&items, &(call_typed("key", "pick", PICK, "") + &switch + &join()))
}

pub fn chain_of_blocks(count: usize) -> String {
    let step = |n| {
        format!("  br next{n}(%p{})\nnext{n}(%p{n} : @owned $Node):\n", n - 1)
            + &call(&format!("l{n}"), "look", &format!("%p{n}"))
    };
    large(&(call("p0", "make", "") + &each(count, step) + &format!("  destroy_value %p{count}\n")))
}

pub fn nested_branches(count: usize) -> String {
    let open = |n| branch(&format!("then{n}"), &format!("else{n}")) + &format!("then{n}:\n");
    let close = |n| format!("  br join{n}\nelse{n}:\n  br join{n}\njoin{n}:\n") + &look(n);
    large(&bracket(count, open, "", close))
}

pub fn repeated_tests(count: usize) -> String {
    let test = |n| {
        format!(
            "  cond_br %flag, then{n}, else{n}\nthen{n}:\n{}  br join{n}\nelse{n}:\n  br join{n}\njoin{n}:\n",
            look(n)
        )
    };
    large(&(call("flag", "test", "") + &each(count, test)))
}

/// A branch whose sides meet to be told apart again, in a block that defines `%xN`.
fn jump_to_thread(n: usize) -> String {
    let side = |side: &str, bit: i32| {
        format!(
            "{side}{n}:\n  %{side}{n} = integer_literal $Builtin.Int1, {bit}\n  br ask{n}(%{side}{n})\n"
        )
    };
    let (yes, no) = (side("yes", -1), side("no", 0));
    branch(&format!("yes{n}"), &format!("no{n}"))
        + &format!("{yes}{no}ask{n}(%bit{n} : $Builtin.Int1):\n")
        + &call(&format!("x{n}"), "number", "")
        + &format!("  cond_br %bit{n}, then{n}, else{n}\nthen{n}:\n{}", look(n))
        + &format!("  br join{n}\nelse{n}:\n  br join{n}\njoin{n}:\n")
}

fn show(n: usize) -> String {
    call(&format!("s{n}"), "show", &format!("%x{n}"))
}

pub fn jumps_to_thread(count: usize) -> String {
    large(&bracket(count, jump_to_thread, "", show))
}

pub fn jumps_in_nested_loops(count: usize) -> String {
    large(&bracket(count, |n| open_loop(n) + &jump_to_thread(n), "", |n| show(n) + &close_loop(n)))
}

/// A ladder that can be climbed both ways, and entered at either end.
pub fn irreducible_loops(count: usize) -> String {
    let rung = |n: usize| {
        let test = branch(&format!("up{n}"), &format!("down{n}"));
        let (above, below) = (n + 1, (n - 1).max(1));
        format!("rung{n}:\n{}{test}up{n}:\n  br rung{above}\ndown{n}:\n  br rung{below}\n", look(n))
    };
    let start = branch("bottom", "top") + &format!("bottom:\n  br rung1\ntop:\n  br rung{count}\n");
    let end = format!("rung{}:\n{}  destroy_value %one\n", count + 1, maybe(0, &look(0)));
    large(&(call("one", "make", "") + &start + &each(count, rung) + &end))
}
