//! Large functions on which a pass must hold back, or go on, to stay linear.

use ossa::ir::{Opcode, PassManager, Source};

const OBJECT: &str = "Builtin.NativeObject";

/// How many instructions with `opcode` are left of `body` after `pass`, which must keep it valid.
fn count_after(pass: &str, body: &str, opcode: Opcode) -> usize {
    let text = format!(
        "sil_stage canonical\nimport Builtin\n\
         sil [ossa] @large : $@convention(thin) (@owned {OBJECT}, Builtin.Int1) -> () {{\n\
         entry(%object : @owned ${OBJECT}, %flag : $Builtin.Int1):\n{body}  \
         destroy_value %object\n  %result = tuple ()\n  return %result\n}}\n"
    );
    let source = Source::new("large.sil", text);
    let mut module = ossa::text::read(source, &Default::default()).into_result().unwrap();
    let registry = ossa::registry();
    PassManager { checks: registry.checks(), ..Default::default() }
        .run(&mut module, &registry.resolve([pass]).unwrap())
        .unwrap();
    let view = module.bodies().next().unwrap().1;
    view.all_insts().filter(|&inst| view.opcode(inst) == opcode).count()
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// Each loop assigns a slot of its own, which as a value needs a phi in every loop around it.
fn loops_that_fill_slots(count: usize) -> String {
    let inward = |text: &dyn Fn(usize) -> String| each(count, text);
    let outward = |text: &dyn Fn(usize) -> String| each(count, |n| text(count - 1 - n));
    inward(&|n| {
        format!(
            "%s{n} = alloc_stack ${OBJECT}\n%v{n} = copy_value %object\nstore %v{n} to [init] %s{n}\n"
        )
    }) + &inward(&|n| format!("br head{n}\nhead{n}:\ncond_br %flag, body{n}, exit{n}\nbody{n}:\n"))
        + &outward(&|n| {
            format!(
                "%w{n} = copy_value %object\nstore %w{n} to [assign] %s{n}\nbr head{n}\nexit{n}:\n"
            )
        })
        + &outward(&|n| format!("destroy_addr %s{n}\ndealloc_stack %s{n}\n"))
}

#[test]
fn slots_stay_in_memory_only_where_their_phis_would_be_quadratic() {
    assert_eq!(count_after("mem2reg", &loops_that_fill_slots(50), Opcode::AllocStack), 0);
    let left = count_after("mem2reg", &loops_that_fill_slots(400), Opcode::AllocStack);
    assert!((200..400).contains(&left), "{left} slots are left");
}

#[test]
fn every_copy_goes_however_many_branches_it_lives_across() {
    const COUNT: usize = 2_000;
    let body = each(COUNT, |n| {
        format!(
            "%o{n} = apply undef() : $@convention(thin) () -> @owned {OBJECT}\n%c{n} = copy_value %o{n}\n"
        )
    }) + &each(COUNT, |n| {
        format!("cond_br %flag, l{n}, r{n}\nl{n}:\nbr j{n}\nr{n}:\nbr j{n}\nj{n}:\n")
    }) + &each(COUNT, |n| {
        format!("fix_lifetime %c{n}\ndestroy_value %c{n}\ndestroy_value %o{n}\n")
    });
    assert_eq!(count_after("semantic-arc-opts", &body, Opcode::CopyValue), 0);
}

/// A loop of guaranteed phis, each of which takes the value of the next on every turn.
fn rotation(count: usize, prologue: &str, first_value: impl Fn(usize) -> String) -> String {
    let list = |item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    format!(
        "sil_stage canonical\nimport Builtin\n\
         sil @make : $@convention(thin) () -> @owned {OBJECT}\n\
         sil [ossa] @large : $@convention(thin) (@guaranteed {OBJECT}, Builtin.Int1) -> () {{\n\
         entry(%lent : @guaranteed ${OBJECT}, %flag : $Builtin.Int1):\n{prologue}br head({})\n\
         head({}):\ncond_br %flag, again, done\nagain:\nbr head({})\n\
         done:\nfix_lifetime %g0\n%result = tuple ()\nreturn %result\n}}\n",
        list(&first_value),
        list(&|n| format!("%g{n} : @guaranteed ${OBJECT}")),
        list(&|n| format!("%g{}", (n + 1) % count)),
    )
}

fn inferred(text: String) -> String {
    let source = Source::new("large.sil", text);
    let mut module = ossa::text::read(source, &Default::default()).into_result().unwrap();
    ossa::compile_with(&mut module, &ossa::registry(), &["infer-ownership"]).unwrap();
    ossa::text::to_string(&module)
}

#[test]
fn each_rotating_phi_learns_its_lender() {
    let text = inferred(rotation(5000, "", |_| "%lent".to_owned()));
    assert_eq!(text.matches(" from (%lent").count(), 5000);
}

#[test]
fn rotating_phis_become_owned_only_where_their_lenders_would_be_quadratic() {
    let owned_phis = |count| {
        let ty = format!("$@convention(thin) () -> @owned {OBJECT}");
        let prologue = format!("%make = function_ref @make : {ty}\n")
            + &each(count, |n| format!("%o{n} = apply %make() : {ty}\n"));
        inferred(rotation(count, &prologue, |n| format!("%o{n}"))).matches(" : @owned").count()
    };
    assert_eq!(owned_phis(10), 0);
    assert_eq!(owned_phis(5000), 5000);
}
