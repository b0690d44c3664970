//! Shapes with many values, uses and scopes.

use super::text::{INT, bracket, branch, branches, call, each, function, large, list, module};

fn make(n: usize) -> String {
    call(&format!("v{n}"), "make", "")
}

fn look(n: usize) -> String {
    call(&format!("l{n}"), "look", &format!("%v{n}"))
}

fn look_and_destroy(n: usize) -> String {
    look(n) + &format!("  destroy_value %v{n}\n")
}

pub fn alive_in_one_block(count: usize) -> String {
    large(&bracket(count, make, "", look_and_destroy))
}

pub fn alive_across_branches(count: usize) -> String {
    large(&bracket(count, make, &branches(count), look_and_destroy))
}

pub fn copies_across_branches(count: usize) -> String {
    let copy = |n| call(&format!("o{n}"), "make", "") + &format!("  %v{n} = copy_value %o{n}\n");
    let end = |n| look_and_destroy(n) + &call(&format!("g{n}"), "take", &format!("%o{n}"));
    large(&bracket(count, copy, &branches(count), end))
}

pub fn uses_of_one(count: usize) -> String {
    let used = |n| {
        let end = match n % 2 {
            0 => look_and_destroy(n),
            _ => call(&format!("g{n}"), "take", &format!("%v{n}")),
        };
        format!("  %v{n} = copy_value %one\n{end}")
    };
    large(&(call("one", "make", "") + &each(count, used) + "  destroy_value %one\n"))
}

pub fn borrows_of_one(count: usize) -> String {
    let used = |n| {
        let given = call(&format!("g{n}"), "take", &format!("%c{n}"));
        format!(
            "  %v{n} = begin_borrow [lexical] %one\n  %c{n} = copy_value %v{n}\n{given}  end_borrow %v{n}\n"
        )
    };
    large(&(call("one", "make", "") + &each(count, used) + "  destroy_value %one\n"))
}

pub fn nested_borrows(count: usize) -> String {
    let open = |n| format!("  %v{n} = begin_borrow [lexical] %v{}\n", n - 1) + &look(n);
    large(&bracket(count, open, "", |n| format!("  end_borrow %v{n}\n")))
}

pub fn chain_of_copies(count: usize) -> String {
    let copy = |n| {
        let source = if n == 1 { "first".to_owned() } else { format!("v{}", n - 1) };
        format!("  %v{n} = copy_value %{source}\n  destroy_value %{source}\n") + &look(n)
    };
    let last = call("given", "take", &format!("%v{count}"));
    large(&(call("first", "make", "") + &each(count, copy) + &last))
}

pub fn chain_of_casts(count: usize) -> String {
    let cast = |n| {
        format!(
            "  %o{n} = unchecked_ref_cast %v{} to $Builtin.NativeObject\n  fix_lifetime %o{n}\n  \
             %v{n} = unchecked_ref_cast %o{n} to $Node\n  %c{n} = copy_value %v{n}\n{}  \
             destroy_value %c{n}\n",
            n - 1,
            call(&format!("l{n}"), "look", &format!("%c{n}"))
        )
    };
    large(&each(count, cast))
}

pub fn chain_of_sums(count: usize) -> String {
    let add = |n| {
        format!(
            "  %k{n} = integer_literal ${INT}, {n}\n  \
             %p{n} = builtin \"sadd_with_overflow_Int64\"(%s{}, %k{n}, %checks) : $({INT}, Builtin.Int1)\n  \
             (%s{n}, %o{n}) = destructure_tuple %p{n}\n  cond_fail %o{n}, \"overflow\"\n",
            n - 1
        )
    };
    let start = call("s0", "number", "") + "  %checks = integer_literal $Builtin.Int1, -1\n";
    large(&(start + &each(count, add) + &call("shown", "show", &format!("%s{count}"))))
}

pub fn wide_tuple(count: usize) -> String {
    let made = each(count, |n| match n % 2 {
        0 => call(&format!("o{n}"), "make", ""),
        _ => format!("  %o{n} = copy_value %v0\n"),
    });
    let (elements, parts) = (list(count, |n| format!("%o{n}")), list(count, |n| format!("%p{n}")));
    let read = each(count, |n| format!("  %v{n} = tuple_extract %lent, {}\n", n - 1) + &look(n));
    let given = each(count, |n| call(&format!("g{n}"), "take", &format!("%p{n}")));
    large(&format!(
        "{made}  %whole = tuple ({elements})\n  %lent = begin_borrow %whole\n{read}  \
         end_borrow %lent\n  ({parts}) = destructure_tuple %whole\n{given}"
    ))
}

/// Two blocks that each pass `count` values to one. `define` makes a value of the given name.
fn two_sides(count: usize, define: impl Fn(&str) -> String, ownership: &str) -> String {
    let side = |side: &str| {
        let made = each(count, |n| define(&format!("{side}{n}")));
        format!("{side}:\n{made}  br join({})\n", list(count, |n| format!("%{side}{n}")))
    };
    let phis = list(count, |n| format!("%p{n} : {ownership} $Node"));
    branch("left", "right") + &side("left") + &side("right") + &format!("join({phis}):\n")
}

pub fn phis_of_one_block(count: usize) -> String {
    let given = each(count, |n| {
        format!("  %v{n} = copy_value %p{n}\n  destroy_value %p{n}\n")
            + &call(&format!("g{n}"), "take", &format!("%v{n}"))
    });
    large(&(two_sides(count, |name| call(name, "make", ""), "@owned") + &given))
}

pub fn reborrows_of_one_block(count: usize) -> String {
    let joined = two_sides(count, |name| format!("  %{name} = begin_borrow %one\n"), "@reborrow");
    let restated = each(count, |n| format!("  %v{n} = borrowed %p{n} from (%one)\n"));
    let ended = each(count, |n| look(n) + &format!("  end_borrow %v{n}\n"));
    large(&(call("one", "make", "") + &joined + &restated + &ended + "  destroy_value %one\n"))
}

pub fn chain_of_reborrows(count: usize) -> String {
    let step = |n| {
        let (test, before) = (branch(&format!("left{n}"), &format!("right{n}")), n - 1);
        format!(
            "{test}left{n}:\n  end_borrow %b{before}\n  %new{n} = begin_borrow %one\n  br join{n}(%new{n})\n\
             right{n}:\n  br join{n}(%b{before})\njoin{n}(%p{n} : @reborrow $Node):\n  \
             %b{n} = borrowed %p{n} from (%one)\n"
        ) + &call(&format!("l{n}"), "look", &format!("%b{n}"))
    };
    let start = call("one", "make", "") + "  %b0 = begin_borrow %one\n";
    large(
        &(start + &each(count, step) + &format!("  end_borrow %b{count}\n  destroy_value %one\n")),
    )
}

pub fn chain_of_guaranteed_phis(count: usize) -> String {
    let step = |n| {
        let (test, before) = (branch(&format!("left{n}"), &format!("right{n}")), n - 1);
        format!(
            "{test}left{n}:\n  br join{n}(%v0)\nright{n}:\n  br join{n}(%v{before})\n\
             join{n}(%p{n} : @guaranteed $Node):\n  %v{n} = borrowed %p{n} from (%v0)\n  \
             %c{n} = copy_value %v{n}\n{}  destroy_value %c{n}\n",
            call(&format!("l{n}"), "look", &format!("%c{n}"))
        )
    };
    large(&each(count, step))
}

pub fn retains(count: usize) -> String {
    let retain = |n| make(n) + &format!("  strong_retain %v{n}\n");
    let release = |n| look(n) + &format!("  strong_release %v{n}\n  strong_release %v{n}\n");
    module(&function("@large", "(Node) -> ()", "%v0 : $Node", &bracket(count, retain, "", release)))
}
