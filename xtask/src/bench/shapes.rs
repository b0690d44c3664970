//! Generated modules that grow in one direction, to show work that is not linear.

const OBJECT: &str = "$Builtin.NativeObject";
const ADDRESS: &str = "$*Builtin.NativeObject";

/// Writes a module, given its size.
pub type Shape = fn(usize) -> String;

pub const SHAPES: &[(&str, Shape)] = &[
    ("values alive across as many branches", |n| module(&copies_around(n, &branches(n)))),
    ("values alive in one block", |n| module(&copies_around(n, ""))),
    ("nested borrows", |n| module(&nested_borrows(n))),
    ("stack slots alive across as many branches", |n| module(&slots_across_branches(n))),
    ("nested loops that each fill a slot", |n| module(&loops_that_fill_slots(n))),
];

/// One function, in whose `body` `%v0` is an object and `%flag` a condition.
fn module(body: &str) -> String {
    format!(
        "sil_stage canonical\n\nimport Builtin\nimport Swift\n\n\
         sil [ossa] @large : $@convention(thin) (@guaranteed Builtin.NativeObject, Builtin.Int1) -> () {{\n\
         entry(%v0 : @guaranteed {OBJECT}, %flag : $Builtin.Int1):\n\
         {body}  %result = tuple ()\n  return %result : $()\n}}\n"
    )
}

/// `count` openings, then `middle`, then the closings in reverse.
fn bracket(
    count: usize,
    open: impl Fn(usize) -> String,
    middle: &str,
    close: impl Fn(usize) -> String,
) -> String {
    (1..=count).map(open).chain([middle.to_owned()]).chain((1..=count).rev().map(close)).collect()
}

fn branches(count: usize) -> String {
    let diamond = |n| {
        format!(
            "  cond_br %flag, left{n}, right{n}\n\
             left{n}:\n  br join{n}\nright{n}:\n  br join{n}\njoin{n}:\n"
        )
    };
    (0..count).map(diamond).collect()
}

fn copies_around(count: usize, middle: &str) -> String {
    bracket(
        count,
        |n| format!("  %v{n} = copy_value %v0 : {OBJECT}\n"),
        middle,
        |n| format!("  destroy_value %v{n} : {OBJECT}\n"),
    )
}

fn nested_borrows(count: usize) -> String {
    bracket(
        count,
        |n| format!("  %v{n} = begin_borrow %v{} : {OBJECT}\n", n - 1),
        "",
        |n| format!("  end_borrow %v{n} : {OBJECT}\n"),
    )
}

fn slots_across_branches(count: usize) -> String {
    let fill = |n| {
        format!(
            "  %slot{n} = alloc_stack {OBJECT}\n  %v{n} = copy_value %v0 : {OBJECT}\n  \
             store %v{n} to [init] %slot{n} : {ADDRESS}\n"
        )
    };
    let free =
        |n| format!("  destroy_addr %slot{n} : {ADDRESS}\n  dealloc_stack %slot{n} : {ADDRESS}\n");
    bracket(count, fill, &branches(count), free)
}

/// Each loop tests at its top, and ends by putting an object into its own slot, which held `nil`.
fn loops_that_fill_slots(count: usize) -> String {
    const OPTIONAL: &str = "Optional<Builtin.NativeObject>";
    let enter =
        |n| format!("  br head{n}\nhead{n}:\n  cond_br %flag, body{n}, exit{n}\nbody{n}:\n");
    let repeat = |n| {
        format!(
            "  %v{n} = copy_value %v0 : {OBJECT}\n  \
             %some{n} = enum ${OPTIONAL}, #Optional.some!enumelt, %v{n} : {OBJECT}\n  \
             store %some{n} to [assign] %slot{n} : $*{OPTIONAL}\n  br head{n}\nexit{n}:\n"
        )
    };
    let clear = |n| {
        format!(
            "  %slot{n} = alloc_stack ${OPTIONAL}\n  \
             inject_enum_addr %slot{n} : $*{OPTIONAL}, #Optional.none!enumelt\n"
        )
    };
    let free = |n| {
        format!("  destroy_addr %slot{n} : $*{OPTIONAL}\n  dealloc_stack %slot{n} : $*{OPTIONAL}\n")
    };
    bracket(count, clear, &bracket(count, enter, "", repeat), free)
}
