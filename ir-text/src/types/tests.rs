use ir_core::types::{
    BuiltinType, Convention, FunctionType, MetatypeRepr, ParamKind, Representation, TypeKind,
    Wrapper,
};

use super::*;

/// Reads `text` twice, so that the cache answers once, and gives the spelling and what is left.
fn split(text: &str) -> (String, &str) {
    let cx = Context::default();
    let mut reader = TypeReader::new(&cx);
    let [first, second] = [(); 2].map(|()| {
        let mut s = Scanner::new(text, 0, text.len());
        (reader.sil_type(&mut s).unwrap(), s.pos)
    });
    assert_eq!(first, second);
    (cx[first.0.spelling.unwrap()].to_owned(), &text[first.1..])
}

fn try_read(cx: &Context, text: &str) -> Result<Type> {
    let mut s = Scanner::new(text, 0, text.len());
    let mut reader = TypeReader::new(cx);
    let written =
        if text.starts_with('$') { reader.sil_type(&mut s) } else { reader.formal_type(&mut s) }?;
    assert_eq!(s.rest(), "", "in {text}");
    Ok(written.ty.ty())
}

fn read(cx: &Context, text: &str) -> Type {
    try_read(cx, text).unwrap()
}

fn function<'a>(cx: &'a Context, text: &str) -> &'a FunctionType {
    match &cx[read(cx, text)] {
        TypeKind::Function(function) => function,
        other => panic!("{other:?} is no function"),
    }
}

#[test]
fn a_type_ends_before_the_rest_of_its_instruction() {
    for ty in [
        "A",
        "A.B<C>",
        "(A, B)",
        "@thick any P.Type",
        "() -> ()",
        "@substituted <A> () -> A for <B>",
        "{ var A }",
    ] {
        for rest in [
            " to $B",
            " for 2",
            " * %1 : $B",
            " (%0 : $B)",
            " : x",
            " {\n",
            " = {",
            ", loc",
            " module M",
            "\n  return",
            ")",
            " // c\n}",
        ] {
            assert_eq!(split(&format!("$*{ty}{rest}")), (ty.to_owned(), rest));
        }
    }
}

#[test]
fn a_type_may_go_on_where_a_cached_one_ended() {
    let cx = Context::default();
    let text = "$(A)\n $(A)\n  -> /* b */ B\n";
    let (mut reader, mut s) = (TypeReader::new(&cx), Scanner::new(text, 0, text.len()));
    let spellings = [(); 2].map(|()| &cx[reader.sil_type(&mut s).unwrap().spelling.unwrap()]);
    assert_eq!(spellings, ["(A)", "(A) -> B"]);
}

#[test]
fn sugar_is_the_type_that_it_stands_for() {
    let cx = Context::default();
    for (sugar, plain) in [
        ("A?!", "Optional<Optional<A>>"),
        ("[A : [B]]", "Dictionary<A, Array<B>>"),
        ("[3 of A]", "InlineArray<3, A>"),
        ("((A))", "A"),
        ("P & Q", "any P & Q"),
        ("(P & Q).Type", "any (P & Q).Type"),
        ("P.Protocol", "(any P).Type"),
        ("(_ a: A..., b: @escaping B) throws -> C", "([A], @escaping B) throws(any Error) -> C"),
        ("<T : P> (T) -> ()", "<T where T : P> (T) -> ()"),
        ("@opened(\"1\") P & Q", "@opened(\"1\", any P & Q) Self"),
        ("@thick @opened(\"1\") P.Type", "@thick (@opened(\"1\", any P) Self).Type"),
    ] {
        assert_eq!(read(&cx, sugar), read(&cx, plain), "{sugar}");
    }
    assert_ne!(read(&cx, "any P.Type"), read(&cx, "(any P).Type"));
    assert_eq!(read(&cx, "Builtin.Int64"), Type::INT64);
    assert_eq!(read(&cx, "some P"), Type::UNKNOWN);
    assert!(matches!(
        cx[read(&cx, "Builtin.FixedArray<-2, A>")],
        TypeKind::Builtin(BuiltinType::FixedArray(..))
    ));
}

#[test]
fn attributes_find_their_type() {
    let cx = Context::default();
    let instance = cx.ty(TypeKind::Wrapped(Wrapper::DynamicSelf, read(&cx, "C")));
    let expected = TypeKind::Metatype { instance, repr: Some(MetatypeRepr::Thick) };
    assert_eq!(cx[read(&cx, "$@thick @dynamic_self C.Type")], expected);
    let closure = read(&cx, "$@callee_owned () -> ()");
    assert_eq!(
        cx[read(&cx, "$@moveOnly @callee_owned () -> ()")],
        TypeKind::Wrapped(Wrapper::MoveOnly, closure)
    );
}

#[test]
fn a_lowered_function_sorts_its_results() {
    let cx = Context::default();
    let f = function(
        &cx,
        "$@yield_once @convention(method) <T> (@sil_isolated @in T) -> (A, @yields @inout B, @out C, @error_indirect D)",
    );
    let conventions: Vec<_> = f.parts().map(|part| part.convention).collect();
    assert_eq!(
        conventions,
        [Convention::In, Convention::Inout, Convention::Unowned, Convention::Out, Convention::Out]
    );
    assert_eq!((f.repr, f.yields.len(), f.results.len()), (Representation::Method, 1, 2));
    assert_eq!(&cx[f.params[0].annotations[0]], "@sil_isolated");
    assert_eq!(function(&cx, "$() -> @out (A, B)").results.len(), 1);
    assert_eq!(function(&cx, "$() -> (A) -> B").results.len(), 1);
    assert_eq!(function(&cx, "$() -> ()").repr, Representation::Thick(Convention::Unowned));
}

#[test]
fn a_formal_function_has_one_result() {
    let cx = Context::default();
    let f = function(
        &cx,
        "<Self where Self : P><each T> (inout Self, __owned A) async throws -> (A, B)",
    );
    assert_eq!((f.repr, f.results.len(), f.error.is_some()), (Representation::Formal, 1, true));
    assert_eq!(
        [f.params[0].convention, f.params[1].convention],
        [Convention::Inout, Convention::Owned]
    );
    let last = cx[f.generics.unwrap()].params[1];
    assert_eq!((last.depth, last.kind), (1, ParamKind::Pack));
}

#[test]
fn shapes_and_value_types_are_no_requirements() {
    let cx = Context::default();
    let f = function(
        &cx,
        "<each T, each U, let N : Int, V where (repeat (each T, each U)) : Any, V : _Trivial(64)> () -> ()",
    );
    assert_eq!(cx[f.generics.unwrap()].requirements.len(), 1);
}

#[test]
fn faults_are_explained() {
    let cx = Context::default();
    let error = try_read(&cx, "$(@ownde A) -> ()").unwrap_err();
    assert_eq!((error.offset, error.help.as_deref()), (2, Some("did you mean `@owned`?")));
    assert_eq!(try_read(&cx, "$A<B C>").unwrap_err().message, "expected `,` or `>`, found `C`");
    assert_eq!(try_read(&cx, "$<T> (T)").unwrap_err().message, "expected `->`, found nothing");
}

#[test]
fn nesting_is_limited() {
    let cx = Context::default();
    for unit in [
        "(",
        "A<",
        "[",
        "() -> ",
        "each ",
        "repeat ",
        "@opened(\"1\") ",
        "<T : ",
        "@moveOnly ",
        "A.",
    ] {
        let error = try_read(&cx, &format!("${}A", unit.repeat(10_000))).unwrap_err();
        assert_eq!(error.message, "this type nests more than 128 levels deep", "{unit}");
    }
}
