//! A function means the same wherever the text stands that bears on its types.

use ir_core::{Module, Ownership, Source};

fn read(text: String) -> Module {
    let reading = ir_text::read(Source::new("sample.sil", text), &Default::default());
    reading.into_result().unwrap_or_else(|errors| panic!("{}", errors[0]))
}

fn function(header: &str) -> String {
    format!("sil {header} {{\nbb0:\n  unreachable\n}}\n")
}

/// The type and ownership of the one result in the function `@early`, which `later` follows.
fn result_before(later: &str, parameter: &str, instruction: &str) -> (String, Ownership) {
    let others: String = (0..100).map(|n| function(&format!("@other{n} : $() -> ()"))).collect();
    let module = read(format!(
        "sil [ossa] @early : $(@guaranteed {parameter}) -> () {{\n\
         bb0(%0 : @guaranteed ${parameter}):\n  %1 = {instruction}\n  unreachable\n}}\n{others}{later}"
    ));
    let (_, view) = module.bodies().next().unwrap();
    let result = view.all_values().last().unwrap();
    (view.types().display(view.ty(result)), view.ownership(result))
}

#[test]
fn a_declaration_may_follow_the_functions() {
    let later = "class C {}\nstruct S { var c: C }";
    let result = result_before(later, "S", "struct_extract %0 : $S, #S.c");
    assert_eq!(result, ("C".to_owned(), Ownership::Guaranteed));
}

#[test]
fn the_last_function_may_show_that_arrays_are_bridged() {
    let buffer =
        |later: &str| result_before(later, "[Int]", "struct_extract %0 : $[Int], #Array._buffer").0;
    assert_eq!(buffer(""), "_ContiguousArrayBuffer<Int>");
    assert_eq!(buffer(&function("@late : $() -> _ArrayBuffer<Int>")), "_ArrayBuffer<Int>");
}

#[test]
fn the_last_function_may_show_that_closures_on_the_stack_are_trivial() {
    let closure = "@callee_guaranteed () -> ()";
    let conversion = format!("convert_escape_to_noescape %0 : ${closure} to $@noescape {closure}");
    let ownership = |later: &str| result_before(later, closure, &conversion).1;
    assert_eq!(ownership(""), Ownership::Owned);
    assert_eq!(ownership(&function("[serializable] @late : $() -> ()")), Ownership::None);
}
