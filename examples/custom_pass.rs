//! Registers an analysis, a pass and a verifier rule beside those of ossa.

use ossa::ir::inst::{Apply, FunctionRef};
use ossa::ir::{Analysis, Changes, Check, Editor, Findings, FunctionPass, Source, View};

/// The calls of `@log`. ossa computes this once for each function, and again after a call changes.
struct LogCalls(Vec<Apply>);

impl Analysis for LogCalls {
    const DEPENDS_ON: Changes = Changes::CALLS;

    fn compute(view: View<'_>) -> Self {
        let callee =
            |call: &Apply| Some(&view.cx()[view.def_as::<FunctionRef>(call.callee)?.function]);
        Self(view.collect().into_iter().filter(|call| callee(call) == Some("log")).collect())
    }
}

fn drop_logging(editor: &mut Editor<'_>) {
    for call in &editor.view().analysis::<LogCalls>().0 {
        if !editor.is_used(editor.result(call.id)) {
            editor.erase(call.id);
        }
    }
}

fn check_loops<'a>(view: View<'a>, findings: &mut Findings<'a>) {
    let loops = view.analysis::<ossa::analysis::Loops>();
    for call in &view.analysis::<LogCalls>().0 {
        if loops.depth(view.block_of(call.id)) > 0 {
            findings.warning("logs-in-loop", call.id, "this logs on every turn").help("log once");
        }
    }
}

const PROGRAM: &str = "sil_stage canonical
sil @log : $@convention(thin) (@guaranteed Builtin.NativeObject) -> ()
sil [ossa] @serve : $@convention(thin) (@owned Builtin.NativeObject) -> () {
entry(%request : @owned $Builtin.NativeObject):
  br again
again:
  %log = function_ref @log : $@convention(thin) (@guaranteed Builtin.NativeObject) -> ()
  %unit = apply %log(%request) : $@convention(thin) (@guaranteed Builtin.NativeObject) -> ()
  br again
}";

fn main() -> Result<(), ossa::Error> {
    let mut registry = ossa::registry();
    registry.add_pass(FunctionPass::new("drop-logging", "Removes the calls of @log", drop_logging));
    registry.add_check(Check::new("quiet-loops", "No loop calls @log", check_loops));

    let reading = ossa::text::read(Source::new("serve.sil", PROGRAM), &Default::default());
    let mut module = reading.into_result()?;
    let warnings = ossa::compile_with(&mut module, &registry, &["drop-logging", "dce"])?;
    warnings.iter().for_each(|warning| println!("{warning}"));

    assert_eq!(warnings[0].kind, "logs-in-loop");
    assert!(!ossa::text::to_string(&module).contains("function_ref"));
    Ok(())
}
