//! Each program of the example language prints its `.out` file and leaves a clean heap: as built,
//! read back, and optimized.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../examples/lang/main.rs"]
mod lang;

use std::fs;
use std::path::Path;

use ossa::ir::Source;

use self::lang::{run, translate};

#[test]
fn the_programs_print_their_output_and_leave_a_clean_heap() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/lang/programs");
    for name in ["lists", "tree", "queens", "closures"] {
        let read = |extension| fs::read_to_string(folder.join(name).with_extension(extension));
        let expected = Ok(read("out").unwrap());
        let built = translate(name, &read("fun").unwrap()).unwrap();
        assert_eq!(run(&built), expected, "{name}");

        let text = Source::new(name, ossa::text::to_string(&built));
        let mut module = ossa::text::read(text, &Default::default()).into_result().unwrap();
        ossa::compile_with(&mut module, &ossa::registry(), &["O"]).unwrap();
        assert_eq!(run(&module), expected, "{name}, optimized");
    }
}

#[test]
fn an_error_names_its_place_in_the_source() {
    let error = |source| translate("a.fun", source).and_then(|module| run(&module)).unwrap_err();
    assert_eq!(error("fn main(): Int = 1 +"), "a.fun:1:21: expected a name");
    assert_eq!(error("fn main(): Int = nothing"), "a.fun:1:18: `nothing` is not defined");
    assert_eq!(
        error("fn main(): Int = print(true)"),
        "a.fun:1:18: argument 0 of `@print` must be `Builtin.Int64`, but is `Builtin.Int1`"
    );
    assert!(error("fn main(): Int =\n  1 / 0").contains("a.fun:2:5"));
}
