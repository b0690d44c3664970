//! Each example of `docs/diagnostics.md` gives exactly the finding that it stands under.

use ossa::ir::Source;

const MANUAL: &str = include_str!("../docs/diagnostics.md");

fn examples(text: &str) -> impl Iterator<Item = &str> {
    text.split("```sil\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0))
}

fn kinds_found(text: String) -> Vec<&'static str> {
    let reading = ossa::text::read(Source::new("example.sil", text.clone()), &Default::default());
    let module = reading.into_result().unwrap_or_else(|errors| panic!("{text}\n{errors:#?}"));
    let verdict = ossa::verify(&module, &ossa::registry()).unwrap();
    verdict.diagnostics.iter().map(|diagnostic| diagnostic.kind).collect()
}

#[test]
fn each_example_gives_its_kind() {
    let (introduction, entries) = MANUAL.split_once("\n### `").unwrap();
    let declarations = examples(introduction).next().unwrap();
    for entry in entries.split("\n### `") {
        let (kind, text) = entry.split_once('`').unwrap();
        assert!(examples(text).next().is_some(), "`{kind}` has no example");
        for example in examples(text) {
            assert_eq!(kinds_found(format!("{declarations}\n{example}")), [kind], "\n{example}");
        }
    }
}
