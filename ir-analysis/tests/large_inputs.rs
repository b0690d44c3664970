//! Runs every analysis on long chains and deep nests, where recursion would overflow the stack.

use ir_analysis::lifetime::LifetimeUses;
use ir_analysis::{Loops, RcIdentity, SideEffects};
use ir_core::{Effects, Module, Registry, Source};

const LENGTH: usize = 4_000;

fn read_and_print_all(text: String) -> Module {
    let module =
        ir_text::read(Source::new("large.sil", text), &Default::default()).into_result().unwrap();
    let mut registry = Registry::default();
    ir_analysis::register(&mut registry);
    let print_all = || {
        for printer in registry.analyses() {
            (printer.prepare)(&module);
            module.bodies().for_each(|(_, view)| drop((printer.records)(view, Default::default())));
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(128 * 1024).spawn_scoped(scope, print_all).unwrap();
    });
    module
}

#[test]
fn nested_loops_with_a_phi_each() {
    let ty = "Builtin.NativeObject";
    let mut text = format!("sil @f : $@convention(thin) ({ty}) -> () {{\nbb0(%v0 : ${ty}):\n");
    for level in 1..=LENGTH {
        text += &format!(
            "  br head{level}(%v{} : ${ty})\nhead{level}(%v{level} : ${ty}):\n",
            level - 1
        );
    }
    for level in (1..=LENGTH).rev() {
        text += &format!(
            "  cond_br undef, head{level}(%v{LENGTH} : ${ty}), exit{level}\nexit{level}:\n"
        );
    }
    let module = read_and_print_all(text + "  return undef : $()\n}");
    let view = module.bodies().next().unwrap().1;
    let (loops, identity) = (view.analysis::<Loops>(), view.analysis::<RcIdentity>());
    assert_eq!(view.blocks().map(|block| loops.depth(block)).max(), Some(LENGTH as u32));
    assert!(view.all_values().all(|value| view.is_parameter(identity.root(value))));
}

#[test]
fn a_write_travels_around_a_ring_of_calls() {
    let ty = "$@convention(thin) (@inout Builtin.Word) -> ()";
    let mut text = String::new();
    for caller in 0..LENGTH {
        text += &format!("sil @f{caller} : {ty} {{\nbb0(%0 : $*Builtin.Word):\n");
        if caller == LENGTH / 2 {
            text += "  store undef to %0 : $*Builtin.Word\n";
        }
        let callee = (caller + 1) % LENGTH;
        text += &format!(
            "  %1 = function_ref @f{callee} : {ty}\n  %2 = apply %1(%0) : {ty}\n  return %2 : $()\n}}\n"
        );
    }
    let module = read_and_print_all(text);
    let effects = module.analysis::<SideEffects>();
    for function in module.functions() {
        let summary = effects.of(&module, function).unwrap();
        assert_eq!(
            (summary.parameters[0].effects, summary.global),
            (Effects::WRITE, Effects::empty())
        );
    }
}

#[test]
fn owners_that_enter_one_block_beside_their_borrows() {
    let ty = "Builtin.NativeObject";
    let each = |text: &dyn Fn(usize) -> String| (0..LENGTH).map(text).collect::<Vec<_>>();
    let module = read_and_print_all(format!(
        "sil [ossa] @f : $@convention(thin) (@guaranteed {ty}) -> () {{
        bb0(%0 : @guaranteed ${ty}):\n{}br join({})\njoin({}):\n{}unreachable\n}}",
        each(&|n| format!("%v{n} = copy_value %0\n%s{n} = begin_borrow %v{n}\n")).concat(),
        each(&|n| format!("%v{n}, %s{n}")).join(", "),
        each(&|n| format!("%p{n} : @owned ${ty}, %q{n} : @reborrow @guaranteed ${ty}")).join(", "),
        each(&|n| format!("end_borrow %q{n}\ndestroy_value %p{n}\n")).concat(),
    ));
    let view = module.bodies().next().unwrap().1;
    let &[owner, reborrow, ..] = view.args(view.blocks().nth(1).unwrap()) else { panic!() };
    assert_eq!(LifetimeUses::of(view, owner).implicit, Vec::from_iter(view.uses(reborrow)));
}
