//! The examples are the code that `docs/embedding.md` shows, and that runs as its doctests.

const PAGE: &str = include_str!("../docs/embedding.md");

#[test]
fn the_page_shows_each_example_as_it_is() {
    for example in [
        include_str!("../examples/build_and_verify.rs"),
        include_str!("../examples/custom_pass.rs"),
        include_str!("../examples/global_writes.rs"),
    ] {
        let (title, code) = example.split_once("\n\n").unwrap();
        assert!(PAGE.contains(&format!("```rust\n{code}```")), "{title}");
    }
}

#[test]
fn the_example_of_the_page_on_ownership_verifies() {
    let page = include_str!("../docs/ownership.md");
    let (_, rest) = page.split_once("```sil\n").unwrap();
    let (function, _) = rest.split_once("```").unwrap();
    let kinds = |function: &str| -> Vec<_> {
        let text = format!(
            "class Node {{ @_hasStorage var id: Builtin.Int64 }}\n\
             sil @keep : $@convention(thin) (@owned Node, Builtin.Int64) -> ()\n{function}"
        );
        let reading = ossa::text::read(ossa::ir::Source::new("a.sil", text), &Default::default());
        let verdict = ossa::verify(&reading.into_result().unwrap(), &ossa::registry()).unwrap();
        verdict.diagnostics.iter().map(|finding| finding.kind).collect()
    };
    assert!(kinds(function).is_empty());
    assert!(kinds(&function.replace("(%copy,", "(%node,")).contains(&"double-consume"));
}
