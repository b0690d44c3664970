//! What the pass manager and the editor promise to an embedder's own passes.

use std::sync::atomic::{AtomicUsize, Ordering};

use ossa::ir::inst::{Apply, DestroyValue, FunctionRef};
use ossa::ir::{
    Analysis, Changes, Cloner, Editor, FunctionPass, Module, Opcode, PassError, PassManager,
    Source, View,
};

const MODULE: &str = "
sil_stage canonical
sil [ossa] @outer : $@convention(thin) (@owned Builtin.NativeObject, Builtin.Int1) -> () {
bb0(%0 : @owned $Builtin.NativeObject, %1 : $Builtin.Int1):
  cond_br %1, bb1, bb2
bb1:
  %3 = function_ref @inner : $@convention(thin) () -> ()
  %4 = apply %3() : $@convention(thin) () -> ()
  br bb3(%0 : $Builtin.NativeObject)
bb2:
  br bb3(%0 : $Builtin.NativeObject)
bb3(%7 : @owned $Builtin.NativeObject):
  destroy_value %7 : $Builtin.NativeObject
  %9 = tuple ()
  return %9 : $()
}
sil [ossa] @inner : $@convention(thin) () -> () {
bb0:
  %0 = tuple ()
  return %0 : $()
}";

fn module() -> Module {
    ossa::text::read(Source::new("test.sil", MODULE.to_owned()), &Default::default())
        .into_result()
        .unwrap()
}

fn run(passes: &[FunctionPass]) -> Result<Module, PassError> {
    let (mut module, registry) = (module(), ossa::registry());
    let passes: Vec<_> = passes.iter().map(|&pass| pass.into()).collect();
    PassManager { checks: registry.checks(), verify_each: true, ..Default::default() }
        .run(&mut module, &passes)?;
    Ok(module)
}

#[test]
fn a_pass_that_breaks_a_function_is_named() {
    let idle = FunctionPass::new("idle", "", |_| {});
    let leak = FunctionPass::new("leak", "", |editor| {
        editor.erase_all(editor.collect::<DestroyValue>().iter().map(|destroy| destroy.id))
    });
    assert_eq!(run(&[idle, leak]).err().unwrap().to_string(), "`leak` left @outer invalid");
}

#[test]
fn a_panic_names_the_pass_and_the_function() {
    let fragile = FunctionPass::new("fragile", "", |editor| {
        assert!(editor.blocks().count() > 1, "too small")
    });
    assert_eq!(run(&[fragile]).err().unwrap().to_string(), "`fragile` failed on @inner: too small");
}

#[test]
fn a_pass_sees_only_the_raw_instructions_that_it_understands() {
    let function = |name: &str, body: &str| {
        format!(
            "sil [ossa] @{name} : $@convention(thin) (Builtin.Int1, @inout Builtin.Int1) -> () {{
            bb0(%0 : $Builtin.Int1, %1 : $*Builtin.Int1):\n{body}\nunreachable\n}}\n"
        )
    };
    let (escape, assign) = ("mark_function_escape %1", "assign %0 to %1");
    let both = format!("{escape}\n{assign}");
    let text = function("plain", "") + &function("escapes", escape) + &function("both", &both);
    let changed_by = |pass: FunctionPass| {
        let reading = ossa::text::read(Source::new("raw.sil", text.clone()), &Default::default());
        let mut module = reading.into_result().unwrap();
        let stats = PassManager::default().run(&mut module, &[pass.into()]).unwrap();
        let names = stats[0].changed.iter().map(|&id| &module.cx[module.header(id).name]);
        names.collect::<Vec<_>>().join(" ")
    };
    let mark =
        FunctionPass::new("mark", "", |editor| _ = editor.at_start(editor.entry()).debug_step());
    assert_eq!(changed_by(mark), "plain");
    assert_eq!(changed_by(mark.understands(&[Opcode::MarkFunctionEscape])), "plain escapes");
}

#[test]
fn a_pass_that_reads_callees_sees_them_finished() {
    fn mark(editor: &mut Editor<'_>) {
        let module = editor.module();
        for reference in editor.collect::<FunctionRef>() {
            let callee = module.body(module.find_function(reference.function).unwrap()).unwrap();
            assert!(callee.all_insts().any(|inst| callee.opcode(inst) == Opcode::DebugStep));
        }
        editor.at_start(editor.entry()).debug_step();
    }
    let module = run(&[FunctionPass::new("mark", "", mark).reads_callees()]).unwrap();
    assert_eq!(ossa::text::to_string(&module).matches("debug_step").count(), 2);
}

#[test]
fn an_analysis_is_dropped_only_by_the_changes_that_it_depends_on() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    struct BlockCount(usize);
    impl Analysis for BlockCount {
        const DEPENDS_ON: Changes = Changes::BRANCHES;
        fn compute(view: View<'_>) -> Self {
            RUNS.fetch_add(1, Ordering::Relaxed);
            Self(view.blocks().count())
        }
    }
    let mut module = module();
    module.edit(module.function_named("outer").unwrap(), |editor| {
        let ask = |editor: &Editor<'_>| {
            (editor.view().analysis::<BlockCount>().0, RUNS.load(Ordering::Relaxed))
        };
        assert_eq!(ask(editor), (4, 1));
        editor.at_start(editor.entry()).debug_step();
        assert_eq!(ask(editor), (4, 1));
        editor.split_edge(editor.outgoing(editor.entry()).next().unwrap());
        assert_eq!(ask(editor), (5, 2));
    });
}

#[test]
fn split_edges_and_clones_keep_a_function_valid() {
    fn reshape(editor: &mut Editor<'_>) {
        for edge in editor.blocks().flat_map(|block| editor.outgoing(block)).collect::<Vec<_>>() {
            editor.split_edge(edge);
        }
        for call in editor.collect::<Apply>() {
            Cloner::default().clone_inst(&mut editor.after(call.id), None, call.id);
        }
    }
    let text = ossa::text::to_string(&run(&[FunctionPass::new("reshape", "", reshape)]).unwrap());
    assert_eq!((text.matches("\nbb").count(), text.matches("apply").count()), (9, 2), "{text}");
}

#[test]
fn order_numbers_follow_the_block_however_much_is_inserted_at_one_place() {
    let mut module = module();
    module.edit(module.function_named("inner").unwrap(), |editor| {
        let first = editor.first_inst(editor.entry()).unwrap();
        for _ in 0..2000 {
            editor.after(first).debug_step();
            editor.before(first).debug_step();
        }
        let orders: Vec<u64> = editor.all_insts().map(|inst| editor.order(inst)).collect();
        assert!(orders.len() == 4002 && orders.is_sorted_by(|a, b| a < b));
    });
}

fn add_step(editor: &mut Editor<'_>) {
    editor.at_start(editor.entry()).debug_step();
}

#[test]
fn only_passes_that_keep_behavior_share_a_preparation() {
    static COMPUTED: AtomicUsize = AtomicUsize::new(0);
    struct Facts;
    impl ossa::ir::ModuleAnalysis for Facts {
        const DEPENDS_ON: Changes = Changes::INSTRUCTIONS;
        fn compute(_: &Module) -> Self {
            COMPUTED.fetch_add(1, Ordering::Relaxed);
            Self
        }
    }
    let plain =
        FunctionPass::new("plain", "", add_step).prepared_by(|it| _ = it.analysis::<Facts>());
    let keeping = plain.keeps_behavior();
    for (passes, expected) in
        [([keeping, keeping], 1), ([plain, keeping], 2), ([keeping, plain], 2)]
    {
        run(&passes).unwrap();
        assert_eq!(COMPUTED.swap(0, Ordering::Relaxed), expected);
    }
}

#[test]
fn a_pass_runs_again_only_where_something_has_changed() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let idle = FunctionPass::new("idle", "", |_| _ = RUNS.fetch_add(1, Ordering::Relaxed));
    let change_outer = FunctionPass::new("change", "", |editor| {
        if editor.blocks().count() > 1 {
            add_step(editor);
        }
    });
    for (idle, expected) in [(idle.keeps_behavior(), 3), (idle, 6)] {
        run(&[idle, idle, change_outer, idle]).unwrap();
        assert_eq!(RUNS.swap(0, Ordering::Relaxed), expected);
    }
}

#[test]
fn a_pass_that_has_settled_a_function_does_not_run_on_it_again() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    fn settle(editor: &mut Editor<'_>) {
        RUNS.fetch_add(1, Ordering::Relaxed);
        add_step(editor);
        editor.mark_settled();
    }
    let goes_on = FunctionPass::new("goes-on", "", |editor| {
        settle(editor);
        add_step(editor);
    });
    for (pass, expected) in [(FunctionPass::new("settles", "", settle), 2), (goes_on, 4)] {
        run(&[pass.keeps_behavior(); 2]).unwrap();
        assert_eq!(RUNS.swap(0, Ordering::Relaxed), expected);
    }
}

#[test]
fn a_large_function_is_compacted_between_passes_and_stays_the_same() {
    let churn = FunctionPass::new("churn", "", |editor| {
        for _ in 0..5_000 {
            let step = editor.at_start(editor.entry()).debug_step();
            editor.erase(step);
        }
    });
    let check = FunctionPass::new("check", "", |editor| {
        assert_eq!(editor.inst_capacity(), editor.all_insts().count());
    });
    let text = |module: &Module| ossa::text::to_string(module);
    assert_eq!(text(&run(&[churn, check]).unwrap()), text(&module()));
}
