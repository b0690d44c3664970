//! What cached analyses say after the module has changed.

use ir_analysis::Aliasing;
use ir_core::{Module, Opcode, Source, inst};

fn module() -> Module {
    let text = "
        sil @callee : $@convention(thin) (@inout Builtin.Word) -> () {
        bb0(%0 : $*Builtin.Word):
          store undef to %0 : $*Builtin.Word
          return undef : $()
        }
        sil @caller : $@convention(thin) (@inout Builtin.Word) -> () {
        bb0(%0 : $*Builtin.Word):
          %1 = function_ref @callee : $@convention(thin) (@inout Builtin.Word) -> ()
          %2 = apply %1(%0) : $@convention(thin) (@inout Builtin.Word) -> ()
          return %2 : $()
        }";
    ir_text::read(Source::new("edits.sil", text.to_owned()), &Default::default())
        .into_result()
        .unwrap()
}

#[test]
fn editing_a_callee_changes_the_answers_about_its_caller() {
    let mut module = module();
    let call_writes = |module: &Module| {
        let view = module.body(module.function_named("caller").unwrap()).unwrap();
        let call = view.all_insts().find(|&inst| view.opcode(inst) == Opcode::Apply).unwrap();
        Aliasing::of(view).may_write(view, call, view.operand(call, 1))
    };
    assert!(call_writes(&module));
    module.edit(module.function_named("callee").unwrap(), |editor| {
        let store = editor.collect::<inst::Store>().remove(0);
        editor.erase(store.id);
    });
    assert!(!call_writes(&module));
}

#[test]
fn an_address_newer_than_the_analysis_may_alias_a_private_one() {
    let mut module = module();
    module.edit(module.function_named("callee").unwrap(), |editor| {
        let (aliasing, store) =
            (Aliasing::of(editor.view()), editor.collect::<inst::Store>().remove(0));
        assert!(aliasing.is_private(editor.view(), store.destination));
        let ty = editor.ty(store.destination);
        let cast = editor.before(store.id).unchecked_addr_cast(store.destination, ty);
        assert!(aliasing.may_alias(editor.view(), cast, store.destination));
    });
}
