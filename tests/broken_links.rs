//! `broken-link`, which only a faulty edit can cause.

use ossa::ir::Source;

#[test]
fn a_branch_to_an_erased_block_is_reported() {
    let text = "sil @f : $@convention(thin) () -> () {\n\
                bb0:\n  br bb1\nbb1:\n  unreachable\nbb2:\n  unreachable\n}\n";
    let reading = ossa::text::read(Source::new("f.sil", text.to_owned()), &Default::default());
    let mut module = reading.into_result().unwrap();
    let kinds = |module: &_| -> Vec<_> {
        let verdict = ossa::verify(module, &ossa::registry()).unwrap();
        verdict.diagnostics.iter().map(|diagnostic| diagnostic.kind).collect()
    };
    assert!(kinds(&module).is_empty());

    let function = module.function_named("f").unwrap();
    module.edit(function, |editor| {
        let edge = editor.outgoing(editor.entry()).next().unwrap();
        let spare = editor.blocks().last().unwrap();
        editor.erase_blocks(&[spare]);
        editor.redirect(edge, spare);
    });
    assert_eq!(kinds(&module), ["broken-link"]);
}
