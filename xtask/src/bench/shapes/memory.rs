//! Shapes with many slots, fields and globals.

use super::text::{
    INT, bracket, branch, branches, call, call_typed, close_loop, each, function, large,
    large_with, maybe, module, open_loop,
};

fn fill(n: usize) -> String {
    let made = call(&format!("v{n}"), "make", "");
    format!("  %slot{n} = alloc_stack $Node\n{made}  store %v{n} to [init] %slot{n}\n")
}

fn assign(n: usize, address: &str) -> String {
    call(&format!("new{n}"), "make", "") + &format!("  store %new{n} to [assign] %{address}\n")
}

fn read(n: usize, address: &str) -> String {
    let looked = call(&format!("l{n}"), "look", &format!("%c{n}"));
    format!("  %c{n} = load [copy] %{address}\n{looked}  destroy_value %c{n}\n")
}

fn free(n: usize) -> String {
    format!("  destroy_addr %slot{n}\n  dealloc_stack %slot{n}\n")
}

fn read_and_free(n: usize) -> String {
    read(n, &format!("slot{n}")) + &free(n)
}

pub fn slot_assigned_in_every_branch(count: usize) -> String {
    let step = |n| maybe(n, &assign(n, "slot1")) + &read(n, "slot1");
    large(&(fill(1) + &each(count, step) + &free(1)))
}

pub fn slots_across_branches(count: usize) -> String {
    large(&bracket(count, fill, &branches(count), read_and_free))
}

pub fn slots_lent_to_calls(count: usize) -> String {
    let lend = |n| maybe(n, &call(&format!("m{n}"), "change", &format!("%slot{n}")));
    large(&bracket(count, fill, &each(count, lend), read_and_free))
}

/// As values, these would need a phi for each slot in each loop around it.
pub fn loops_that_fill_slots(count: usize) -> String {
    let repeat = |n| assign(n, &format!("slot{n}")) + &close_loop(n);
    large(&bracket(count, fill, &bracket(count, open_loop, "", repeat), read_and_free))
}

/// Stores to each of the fields that `project` gives the address of, and then loads each.
fn store_then_load(count: usize, project: impl Fn(usize) -> String) -> String {
    let store = |n| {
        format!("  %a{n} = {}\n", project(n))
            + &call(&format!("x{n}"), "number", "")
            + &format!("  store %x{n} to [trivial] %a{n}\n")
    };
    let load = |n| format!("  %y{n} = load [trivial] %a{n}\n");
    let show = |n| call(&format!("s{n}"), "show", &format!("%y{n}"));
    each(count, store) + &each(count, load) + &each(count, show)
}

fn fields(count: usize) -> String {
    each(count, |n| format!("  @_hasStorage var f{n}: {INT}\n"))
}

pub fn fields_of_one_slot(count: usize) -> String {
    let used = store_then_load(count, |n| format!("struct_element_addr %slot, #Wide.f{n}"));
    large_with(
        &format!("struct Wide {{\n{}}}\n\n", fields(count)),
        &format!("  %slot = alloc_stack $Wide\n{used}  dealloc_stack %slot\n"),
    )
}

pub fn properties_of_one_object(count: usize) -> String {
    let used = store_then_load(count, |n| format!("ref_element_addr %object, #Wide.f{n}"));
    let large =
        function("[ossa] @large", "(@guaranteed Wide) -> ()", "%object : @guaranteed $Wide", &used);
    module(&format!("final class Wide {{\n{}}}\n\n{large}", fields(count)))
}

pub fn slot_borrowed_through_phis(count: usize) -> String {
    let step = |n| {
        let (test, before) = (branch(&format!("left{n}"), &format!("right{n}")), n - 1);
        format!(
            "{test}left{n}:\n  end_borrow %b{before}\n  %new{n} = load_borrow %slot1\n  br join{n}(%new{n})\n\
             right{n}:\n  br join{n}(%b{before})\njoin{n}(%p{n} : @reborrow $Node):\n  \
             %b{n} = borrowed %p{n} from ()\n"
        ) + &call(&format!("l{n}"), "look", &format!("%b{n}"))
    };
    let steps = each(count, step);
    large(&format!(
        "{}  %b0 = load_borrow %slot1\n{steps}  end_borrow %b{count}\n{}",
        fill(1),
        free(1)
    ))
}

pub fn optionals_in_slots(count: usize) -> String {
    let build = |n| {
        call(&format!("v{n}"), "make", "")
            + &format!(
                "  %slot{n} = alloc_stack $Optional<Node>\n  \
                 %a{n} = init_enum_data_addr %slot{n}, #Optional.some!enumelt\n  \
                 store %v{n} to [init] %a{n}\n  inject_enum_addr %slot{n}, #Optional.some!enumelt\n"
            )
    };
    let test = |n| {
        format!(
            "  switch_enum_addr %slot{n}, case #Optional.some!enumelt: some{n}, default none{n}\n\
             some{n}:\n{}  br join{n}\nnone{n}:\n  br join{n}\njoin{n}:\n{}",
            call(&format!("t{n}"), "tick", ""),
            free(n)
        )
    };
    large(&bracket(count, build, "", test))
}

pub fn openings(count: usize) -> String {
    const METHOD: &str =
        "@convention(witness_method: Runs) <T where T : Runs> (@in_guaranteed T) -> ()";
    let open = |n| {
        let opened = format!("@opened(\"{n:08X}-0000-0000-0000-000000000000\", any Runs) Self");
        format!(
            "  %o{n} = open_existential_addr immutable_access %any to $*{opened}\n  \
             %m{n} = witness_method ${opened}, #Runs.run, %o{n} : $*{opened} : ${METHOD}\n  \
             %r{n} = apply %m{n}<{opened}>(%o{n}) : ${METHOD}\n"
        )
    };
    let ty = "(@in_guaranteed any Runs) -> ()";
    let large = function("[ossa] @large", ty, "%any : $*any Runs", &each(count, open));
    module(&format!("protocol Runs {{\n  func run()\n}}\n{large}"))
}

pub fn nested_accesses(count: usize) -> String {
    let open = |n| {
        format!(
            "  %g{n} = global_addr @g{n} : $*Node\n  %a{n} = begin_access [modify] [dynamic] %g{n}\n"
        )
    };
    let close =
        |n| call(&format!("m{n}"), "change", &format!("%a{n}")) + &format!("  end_access %a{n}\n");
    large_with(
        &each(count, |n| format!("sil_global @g{n} : $Node\n")),
        &bracket(count, open, "", close),
    )
}

pub fn chain_of_temporaries(count: usize) -> String {
    const TYPE: &str = "<T> (@in_guaranteed T) -> ()";
    let copy = |n| {
        format!(
            "  %slot{n} = alloc_stack $T\n  copy_addr %slot{} to [init] %slot{n}\n  \
             %r{n} = apply %peek<T>(%slot{n}) : $@convention(thin) {TYPE}\n",
            n - 1
        )
    };
    let start = format!("  %peek = function_ref @peek : $@convention(thin) {TYPE}\n");
    let large =
        function("[ossa] @large", TYPE, "%slot0 : $*T", &(start + &bracket(count, copy, "", free)));
    module(&format!("sil @peek : $@convention(thin) {TYPE}\n{large}"))
}

pub fn captured_boxes(count: usize) -> String {
    const TYPE: &str = "(@guaranteed { var Node }) -> ()";
    let changes = "  %a = project_box %box, 0\n".to_owned() + &call("m", "change", "%a");
    let closure =
        function("private [ossa] @closure", TYPE, "%box : @guaranteed ${ var Node }", &changes);
    let capture = |n| {
        call(&format!("v{n}"), "make", "")
            + &format!(
                "  %box{n} = alloc_box ${{ var Node }}\n  %a{n} = project_box %box{n}, 0\n  \
                 store %v{n} to [init] %a{n}\n  %held{n} = copy_value %box{n}\n  \
                 %f{n} = function_ref @closure : $@convention(thin) {TYPE}\n  \
                 %k{n} = partial_apply [callee_guaranteed] %f{n}(%held{n}) : $@convention(thin) {TYPE}\n"
            )
    };
    let finish = |n| {
        format!("  %r{n} = apply %k{n}() : $@callee_guaranteed () -> ()\n  destroy_value %k{n}\n")
            + &read(n, &format!("a{n}"))
            + &format!("  destroy_value %box{n}\n")
    };
    large_with(&closure, &bracket(count, capture, "", finish))
}

pub fn lazy_globals_in_one_loop(count: usize) -> String {
    lazy_globals(count, |used| open_loop(0) + &each(count, used) + &close_loop(0))
}

pub fn lazy_globals_in_nested_loops(count: usize) -> String {
    lazy_globals(count, |used| bracket(count, |n| open_loop(n) + &used(n), "", close_loop))
}

/// A module of `count` lazy globals. `body` is given the code that uses each.
fn lazy_globals(count: usize, body: impl Fn(&dyn Fn(usize) -> String) -> String) -> String {
    const ONCE: &str = "@convention(c) (Builtin.RawPointer) -> ()";
    const ADDRESSOR: &str = "() -> Builtin.RawPointer";
    let global = |n| {
        let number = call("x", "number", "");
        format!(
            "sil_global private @token{n} : $Builtin.Word\nsil_global private @g{n} : ${INT}\n\
             sil private [global_init_once_fn] [ossa] @init{n} : ${ONCE} {{\n\
             entry(%context : $Builtin.RawPointer):\n  alloc_global @g{n}\n  \
             %a = global_addr @g{n} : $*{INT}\n{number}  store %x to [trivial] %a\n  \
             %result = tuple ()\n  return %result\n}}\n\
             sil private [global_init] [ossa] @get{n} : $@convention(thin) {ADDRESSOR} {{\nentry:\n  \
             %t = global_addr @token{n} : $*Builtin.Word\n  \
             %p = address_to_pointer %t to $Builtin.RawPointer\n  %f = function_ref @init{n} : ${ONCE}\n  \
             %once = builtin \"once\"(%p, %f) : $Builtin.SILToken\n  %a = global_addr @g{n} : $*{INT}\n  \
             %q = address_to_pointer %a to $Builtin.RawPointer\n  return %q\n}}\n"
        )
    };
    let used = |n| {
        call_typed(&format!("p{n}"), &format!("get{n}"), ADDRESSOR, "")
            + &format!("  %a{n} = pointer_to_address %p{n} to [strict] $*{INT}\n")
            + &format!("  %x{n} = load [trivial] %a{n}\n")
            + &call(&format!("s{n}"), "show", &format!("%x{n}"))
    };
    large_with(&each(count, global), &body(&used))
}
