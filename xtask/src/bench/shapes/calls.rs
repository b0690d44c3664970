//! Shapes with many functions and calls.

use super::text::{
    bracket, call, call_typed, each, function, large_with, list, maybe, module, procedure,
};

const LOOKS: &str = "(@guaranteed Node) -> ()";

fn look() -> String {
    call("looked", "look", "%v0")
}

fn call_next(name: &str) -> String {
    call_typed("next", name, LOOKS, "%v0")
}

/// The private functions from `f1` on, of which each looks at its argument and then does `rest`.
fn numbered(count: usize, rest: impl Fn(usize) -> String) -> String {
    let one = |n| procedure(&format!("private [ossa] @f{n}"), &(look() + &rest(n)));
    large_with(&each(count, one), &call_next("f1"))
}

pub fn chain(count: usize) -> String {
    numbered(count, |n| if n < count { call_next(&format!("f{}", n + 1)) } else { String::new() })
}

pub fn cycle(count: usize) -> String {
    numbered(count, |n| maybe(0, &call_next(&format!("f{}", n % count + 1))))
}

pub fn small_functions(count: usize) -> String {
    let body = "  %slot = alloc_stack $Node\n  %c = copy_value %v0\n  store %c to [init] %slot\n"
        .to_owned()
        + &maybe(0, &look())
        + "  %v = load [take] %slot\n  dealloc_stack %slot\n"
        + &call("given", "take", "%v");
    module(&each(count, |n| procedure(&format!("[ossa] @f{n}"), &body)))
}

pub fn inlined_in_one_block(count: usize) -> String {
    let callee = procedure("private [transparent] [ossa] @small", &maybe(0, &look()));
    large_with(&callee, &each(count, |n| call_typed(&format!("r{n}"), "small", LOOKS, "%v0")))
}

pub fn throwing(count: usize) -> String {
    const TYPE: &str = "@convention(thin) () -> (@owned Node, @error any Error)";
    let attempt = |n| {
        format!(
            "  try_apply %risky() : ${TYPE}, normal good{n}, error bad{n}\n\
             bad{n}(%e{n} : @owned $any Error):\n  br failed(%e{n})\ngood{n}(%v{n} : @owned $Node):\n"
        ) + &call(&format!("g{n}"), "take", &format!("%v{n}"))
    };
    let body = format!(
        "  %risky = function_ref @risky : ${TYPE}\n{}  br done\n\
         failed(%error : @owned $any Error):\n  destroy_value %error\n  br done\ndone:\n",
        each(count, attempt)
    );
    large_with(&format!("sil @risky : ${TYPE}\n"), &body)
}

pub fn nested_coroutines(count: usize) -> String {
    const TYPE: &str =
        "@yield_once @convention(thin) (@guaranteed Node) -> @yields @guaranteed Node";
    let lender = format!(
        "sil private [ossa] @lend : ${TYPE} {{\nentry(%v0 : @guaranteed $Node):\n  \
         yield %v0, resume resumed, unwind aborted\nresumed:\n{}  %result = tuple ()\n  \
         return %result\naborted:\n  unwind\n}}\n\n",
        look()
    );
    let begin = |n| {
        format!("  (%v{n}, %token{n}) = begin_apply %lend(%v{}) : ${TYPE}\n", n - 1)
            + &call(&format!("l{n}"), "look", &format!("%v{n}"))
    };
    let nested = bracket(count, begin, "", |n| format!("  %e{n} = end_apply %token{n} as $()\n"));
    large_with(&lender, &format!("  %lend = function_ref @lend : ${TYPE}\n{nested}"))
}

pub fn of_one_closure(count: usize) -> String {
    let called =
        |n| maybe(n, &format!("  %r{n} = apply %closure() : $@callee_guaranteed () -> ()\n"));
    let body = format!(
        "{}  %f = function_ref @captor : $@convention(thin) {LOOKS}\n  \
         %closure = partial_apply [callee_guaranteed] %f(%held) : $@convention(thin) {LOOKS}\n\
         {}  destroy_value %closure\n",
        call("held", "make", ""),
        each(count, called)
    );
    large_with(&procedure("private [ossa] @captor", &look()), &body)
}

pub fn wide_call(count: usize) -> String {
    let ty = format!("({}) -> ()", list(count, |_| "@owned Node".to_owned()));
    let used =
        |n| call(&format!("l{n}"), "look", &format!("%p{n}")) + &format!("  destroy_value %p{n}\n");
    let parameters = list(count, |n| format!("%p{n} : @owned $Node"));
    let callee = function("private [ossa] @wide", &ty, &parameters, &each(count, used));
    let made = each(count, |n| call(&format!("v{n}"), "make", ""));
    large_with(&callee, &(made + &call_typed("r", "wide", &ty, &list(count, |n| format!("%v{n}")))))
}

pub fn generic_chain(count: usize) -> String {
    const TYPE: &str = "<T> (@in_guaranteed T) -> ()";
    let pass_on = |n: usize, ty: &str| {
        format!(
            "  %f = function_ref @f{n} : $@convention(thin) {TYPE}\n  \
             %r = apply %f<{ty}>(%value) : $@convention(thin) {TYPE}\n"
        )
    };
    let one = |n| {
        let body = call("t", "tick", "") + &pass_on(n + 1, "T");
        function(&format!("private [noinline] [ossa] @f{n}"), TYPE, "%value : $*T", &body)
    };
    let start = function(
        "[ossa] @start",
        "(@in_guaranteed Node) -> ()",
        "%value : $*Node",
        &pass_on(1, "Node"),
    );
    let last = format!("sil @f{} : $@convention(thin) {TYPE}\n", count + 1);
    module(&(each(count, one) + &last + &start))
}

pub fn overrides(count: usize) -> String {
    classes(count, |_| "Base".to_owned())
}

pub fn subclasses(count: usize) -> String {
    classes(count, |n| if n == 1 { "Base".to_owned() } else { format!("Derived{}", n - 1) })
}

/// Classes below `Base` that each override its method, and call it.
fn classes(count: usize, parent: impl Fn(usize) -> String) -> String {
    let method = |class: &str| format!("@convention(method) (@guaranteed {class}) -> ()");
    let class = |name: &str, parent: &str| {
        format!(
            "class {name}{parent} {{\n  func run()\n}}\n\
             sil [ossa] @run{name} : ${} {{\nentry(%self : @guaranteed ${name}):\n  \
             %base = unchecked_ref_cast %self to $Base\n  \
             %m = class_method %base, #Base.run : (Base) -> () -> (), ${base}\n  \
             %r = apply %m(%base) : ${base}\n  return %r\n}}\n\
             sil_vtable {name} {{\n  #Base.run: (Base) -> () -> () : @run{name}{}\n}}\n",
            method(name),
            if parent.is_empty() { "" } else { " [override]" },
            base = method("Base"),
        )
    };
    let derived = each(count, |n| class(&format!("Derived{n}"), &format!(" : {}", parent(n))));
    module(&(class("Base", "") + &derived))
}

pub fn conformances(count: usize) -> String {
    const REQUIREMENT: &str = "#Runs.run : <Self where Self : Runs> (Self) -> () -> ()";
    const GENERIC: &str =
        "@convention(witness_method: Runs) <T where T : Runs> (@in_guaranteed T) -> ()";
    let conforming = |n| {
        let run = format!(
            "  %m = witness_method $S{n}, {REQUIREMENT} : ${GENERIC}\n  %r = apply %m<S{n}>(%value) : ${GENERIC}\n"
        );
        let (ty, parameter) = (format!("(@in_guaranteed S{n}) -> ()"), format!("%value : $*S{n}"));
        format!(
            "struct S{n} : Runs {{\n  func run()\n}}\n\
             sil @run{n} : $@convention(witness_method: Runs) {ty}\n{}\
             sil_witness_table S{n}: Runs module main {{\n  method {REQUIREMENT} : @run{n}\n}}\n",
            function(&format!("[ossa] @f{n}"), &ty, &parameter, &run)
        )
    };
    module(&format!("protocol Runs {{\n  func run()\n}}\n{}", each(count, conforming)))
}
