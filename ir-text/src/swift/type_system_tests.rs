//! Tests of `ir_core::Types`, which are easiest to state as text.

use ir_core::types::{Evidence, Fact, Substitution, TypeClass, TypeEnv};
use ir_core::{Module, Type, Types};

use super::{build_decls, check_cycles, parse_declarations};
use crate::scanner::{Result, Scanner};
use crate::types::TypeReader;

/// A module with `declarations`, in which the library types that `mentioned` names are loaded.
fn try_module(declarations: &str, mentioned: &str) -> Result<Module> {
    let mut module = Module::default();
    mentioned.split(|c: char| !c.is_alphanumeric()).for_each(|word| _ = module.cx.name(word));
    let own = parse_declarations(&mut scan(declarations), &mut TypeReader::new(&module.cx))?;
    *module.decls_mut() = build_decls(&module.cx, vec![own], &[], &[]).unwrap();
    check_cycles(&mut module)?;
    Ok(module)
}

fn scan(text: &str) -> Scanner<'_> {
    Scanner::new(text, 0, text.len())
}

fn ty(types: Types<'_>, text: &str) -> Type {
    types.canonical(TypeReader::new(types.cx()).formal_type(&mut scan(text)).unwrap().ty.ty())
}

/// The view from a function with the generic `signature`, which may be empty.
fn within<'a>(module: &'a Module, signature: &str) -> Types<'a> {
    let spelled = (!signature.is_empty())
        .then(|| TypeReader::new(&module.cx).generics(&mut scan(signature)).unwrap().0);
    let generics = spelled.map(|spelled| module.types().declare_generics(spelled));
    module.types().within(TypeEnv { generics, serialized: false })
}

/// Checks the canonical form of each type.
fn assert_canonical(declarations: &str, signature: &str, cases: &[(&str, &str)]) {
    let module = try_module(declarations, &format!("{signature} {cases:?}")).unwrap();
    let types = within(&module, signature);
    for &(spelled, expected) in cases {
        assert_eq!(types.display(ty(types, spelled)), expected, "{spelled}");
    }
}

/// Checks the lowered type of each field or payload of `owner`.
fn assert_stored(declarations: &str, owner: &str, cases: &[(&str, &str)]) {
    let module = try_module(declarations, owner).unwrap();
    let types = module.types();
    for &(member, expected) in cases {
        let (owner, name) = (ty(types, owner), module.cx.name(member));
        let stored = types.field_type(owner, name).or_else(|| types.payload_type(owner, name));
        assert_eq!(types.display(stored.unwrap()), expected, "{member}");
    }
}

fn assert_classes(declarations: &str, signature: &str, cases: &[(&str, TypeClass)]) {
    let module = try_module(declarations, &format!("{signature} {cases:?}")).unwrap();
    let types = within(&module, signature);
    for &(spelled, expected) in cases {
        assert_eq!(types.properties(ty(types, spelled)).class(), expected, "{spelled}");
    }
}

#[test]
fn aliases_and_sugar_expand() {
    let declarations =
        "typealias Pair<T> = (T, T?)\nstruct S<T> { typealias Both = Pair<[T]> }\nprotocol P {}";
    assert_canonical(
        declarations,
        "",
        &[
            ("S<Int>.Both", "(Array<Int>, Optional<Array<Int>>)"),
            ("Swift.Void", "()"),
            ("main.P", "any P"),
            ("P.Type", "any P.Type"),
            ("String.SubSequence.Element", "Character"),
        ],
    );
}

#[test]
fn member_types_reduce_by_the_requirements() {
    assert_canonical(
        "",
        "<C, D where C : Collection, D : Sequence, D.Element == Int>",
        &[
            ("C.SubSequence.SubSequence", "C.SubSequence"),
            ("C.Iterator.Element", "C.Element"),
            ("C.Indices.Element", "C.Index"),
            ("D.Iterator.Element", "Int"),
            ("Slice<C>.Element", "C.Element"),
        ],
    );
    let sliced = "<C where C : Collection, C.SubSequence == Slice<C>>";
    assert_canonical("", sliced, &[("C.Index", "C.Index"), ("C.SubSequence.Element", "C.Element")]);
    assert_canonical("", "<A, B where A == B>", &[("B", "A")]);
}

#[test]
fn substitution_reduces_members_and_spreads_packs() {
    let module = try_module("", "Sequence Int Bool").unwrap();
    let (generic, concrete) = (within(&module, "<S, each T where S : Sequence>"), module.types());
    let bind = |name, text| (module.cx.name(name), ty(concrete, text));
    let bindings = Substitution::of([bind("S", "[Bool]"), bind("T", "Pack{Int, Bool}")]);
    let substituted =
        concrete.substitute_formal(ty(generic, "(S.Element, repeat [each T])"), &bindings);
    assert_eq!(concrete.display(substituted), "(Bool, Array<Int>, Array<Bool>)");
}

#[test]
fn fields_are_lowered_as_they_were_declared() {
    let declarations = "class C {}
        struct S<T> { var value: T; var call: (T, C) -> Int; var kind: Int.Type; weak var owner: C?; var by_position: τ_0_0 }";
    assert_stored(
        declarations,
        "S<Bool>",
        &[
            ("value", "Bool"),
            (
                "call",
                "@callee_guaranteed @substituted <τ_0_0> (@in_guaranteed τ_0_0, @guaranteed C) -> Int for <Bool>",
            ),
            ("kind", "@thin Int.Type"),
            ("owner", "@sil_weak Optional<C>"),
            ("by_position", "Bool"),
        ],
    );
    assert_stored(declarations, "S<Int.Type>", &[("value", "@thick Int.Type")]);
}

#[test]
fn a_struct_may_store_functions_of_itself() {
    let declarations =
        "struct S { var next: (S) -> S; var code: @convention(thin) ((S) -> ()) -> () }";
    assert_stored(declarations, "S", &[("next", "@callee_guaranteed (@guaranteed S) -> @owned S")]);
}

#[test]
fn only_a_plain_initial_value_gives_a_type() {
    let declarations =
        "class C {}\nstruct S { var made = [C](); var text = \"a\"; var failable = Int(text) }";
    assert_stored(
        declarations,
        "S",
        &[("made", "Array<C>"), ("text", "String"), ("failable", "_")],
    );
}

#[test]
fn an_array_has_the_buffer_of_its_platform() {
    assert_stored("", "[Int]", &[("_buffer", "_ContiguousArrayBuffer<Int>")]);
    assert_stored("var a: _ArrayBuffer<Int>", "[Int]", &[("_buffer", "_ArrayBuffer<Int>")]);
}

#[test]
fn a_stored_closure_keeps_the_bounds_and_marks_that_matter() {
    let declarations = "class C {}
        struct S<T : AnyObject, K : Hashable> {
          var by_class: (T) -> T?
          var keyed: (Set<K>) -> ()
          var callbacks: (() -> (), @escaping () -> ()) -> ()
          var throwing: () throws(K) -> any Sequence<K>
          var marked: @isolated(any) (sending C) -> sending C
        }";
    assert_stored(
        declarations,
        "S<C, Int>",
        &[
            (
                "by_class",
                "@callee_guaranteed @substituted <τ_0_0, τ_0_1 where τ_0_0 : AnyObject, τ_0_1 : AnyObject> \
            (@guaranteed τ_0_0) -> @owned Optional<τ_0_1> for <C, C>",
            ),
            (
                "keyed",
                "@callee_guaranteed @substituted <τ_0_0 where τ_0_0 : Hashable> (@guaranteed Set<τ_0_0>) -> () for <Int>",
            ),
            (
                "callbacks",
                "@callee_guaranteed (@guaranteed @noescape @callee_guaranteed () -> (), \
            @guaranteed @callee_guaranteed () -> ()) -> ()",
            ),
            (
                "throwing",
                "@callee_guaranteed @substituted <τ_0_0, τ_0_1> () -> \
                (@out any Sequence<τ_0_1>, @error_indirect τ_0_0) for <Int, Int>",
            ),
            (
                "marked",
                "@isolated(any) @callee_guaranteed (@sil_sending @owned C) -> @sil_sending @owned C",
            ),
        ],
    );
}

#[test]
fn an_indirect_payload_is_a_box() {
    assert_stored(
        "enum E<T> { case one(only: T)\n indirect case more(E, T) }",
        "E<Int>",
        &[("one", "(only: Int)"), ("more", "<τ_0_0> { var (E<τ_0_0>, τ_0_0) } <Int>")],
    );
}

#[test]
fn a_boxed_closure_knows_the_bounds_of_its_enum() {
    let boxed = "<τ_0_0 where τ_0_0 : AnyObject> { var @callee_guaranteed \
        @substituted <τ_0_0 where τ_0_0 : AnyObject> (@guaranteed τ_0_0) -> () for <τ_0_0> } <C>";
    assert_stored(
        "class C {}\nindirect enum E<T : AnyObject> { case f((T) -> ()) }",
        "E<C>",
        &[("f", boxed)],
    );
}

#[test]
fn classes_of_types() {
    use TypeClass::*;
    let declarations = "class C {}\nprotocol P {}\nprotocol Q : AnyObject {}
        struct Box<T> { var value: T }
        struct Weak { weak var c: C? }
        struct File : ~Copyable { var descriptor: Int }";
    assert_classes(
        declarations,
        "<T, U where U : Q>",
        &[
            ("Box<(Int, Bool?)>", Trivial),
            ("UnsafePointer<File>", Trivial),
            ("Unmanaged<C>", Trivial),
            ("Box<String>", Loadable),
            ("Box<U>", Loadable),
            ("[T]", Loadable),
            ("any Q", Loadable),
            ("any Error", Loadable),
            ("Box<T>", AddressOnly),
            ("any P", AddressOnly),
            ("Weak", AddressOnly),
            ("Mirror", AddressOnly),
            ("File?", Noncopyable),
            ("[2 of File]", Noncopyable),
            ("InlineArray<2, Int>", Trivial),
            ("Span<Int>", Loadable),
            ("Box<Undeclared>", Unknown),
        ],
    );
}

#[test]
fn a_type_of_the_module_does_not_change_the_library() {
    let declarations = "class UInt64 {}\nenum Result { case only }";
    assert_classes(
        declarations,
        "",
        &[
            ("UInt64", TypeClass::Loadable),
            ("Swift.UInt64", TypeClass::Trivial),
            ("String.Index", TypeClass::Trivial),
            ("Result", TypeClass::Trivial),
            ("Result<String, Never>", TypeClass::Loadable),
        ],
    );
}

#[test]
fn a_bare_name_is_nested_in_written_text_and_top_level_in_printed_text() {
    let declarations =
        |mark| format!("class N {{}}\nstruct S {{ struct N {{}}\n {mark} var n: N }}");
    assert_stored(&declarations(""), "S", &[("n", "S.N")]);
    assert_stored(&declarations("@_hasStorage"), "S", &[("n", "N")]);
    assert_canonical("struct I {}\nstruct S { typealias I = I }", "", &[("S.I", "I")]);
}

#[test]
fn an_alias_of_its_own_name_leads_to_the_library() {
    let declarations = "typealias AnyObject = AnyObject\ntypealias Int = Int";
    assert_classes(
        declarations,
        "",
        &[("AnyObject", TypeClass::Loadable), ("Int", TypeClass::Trivial)],
    );
    assert!(try_module("typealias A = A", "").is_err());
}

#[test]
fn evidence_fills_gaps_and_never_overrides() {
    let mut module = try_module("class C {}", "").unwrap();
    let [plain, torn, class, pair] =
        ["Plain", "Torn", "C", "(Plain, Plain?)"].map(|text| ty(module.types(), text));
    let mut evidence = Evidence::default();
    let consistent = [(plain, true), (class, true), (torn, true), (torn, false)]
        .map(|(ty, trivial)| evidence.observe(module.types(), ty, trivial));
    assert_eq!(consistent, [true, true, true, false]);
    module.set_evidence(evidence);
    let trivial = [pair, class, torn].map(|ty| module.types().properties(ty).trivial);
    assert_eq!(trivial, [Fact::Yes, Fact::No, Fact::Unknown]);
    assert!(module.types().properties(pair).from_evidence);
}

#[test]
fn cycles_are_errors() {
    let doubling: String =
        (0..40).map(|n| format!("typealias A{n} = (A{0}, A{0})\n", n + 1)).collect();
    for (declarations, message) in [
        ("typealias A = B\ntypealias B = [A]", "the alias `A` is cyclic, or too large to expand"),
        (&doubling, "the alias `A0` is cyclic, or too large to expand"),
        ("struct A { var b: B? }\nstruct B { var a: (A, A) }", "the struct `A` contains itself"),
        ("struct A<T> { var a: A<A<T>>; var b: A<(T, T)> }", "the struct `A` contains itself"),
        ("enum E { case e(E) }", "the enum `E` contains itself"),
        ("class A : A {}", "the class `A` inherits from itself"),
        ("class A<T> : A<[T]> {}", "the class `A` inherits from itself"),
        (
            "class Z : A {}\nclass A : B {}\nclass B : C {}\ntypealias C = A",
            "the class `A` inherits from itself, by way of `B`",
        ),
        ("protocol P : P {}", "the protocol `P` refines itself"),
        (
            "protocol P : R, Q {}\nprotocol Q : R & P {}\nprotocol R {}",
            "the protocol `P` refines itself, by way of `Q`",
        ),
        (
            "protocol P where Self : Q {}\nprotocol Q : P {}",
            "the protocol `P` refines itself, by way of `Q`",
        ),
    ] {
        assert_eq!(try_module(declarations, "").err().expect(declarations).message, message);
    }
}

#[test]
fn inheritance_that_only_looks_cyclic_is_no_error() {
    for declarations in [
        "protocol P : C {}\nclass C : P {}",
        "protocol P { associatedtype T : P }",
        "protocol P {}\nprotocol Q : P {}\nprotocol R : P, Q {}",
        "class A<T> {}\nclass B : A<B> {}",
        "class A {}\nenum E { class A : A {} }",
        "import Foundation\nclass Operation : Operation {}",
    ] {
        assert!(try_module(declarations, "").is_ok(), "{declarations}");
    }
}

#[test]
fn what_only_looks_cyclic_is_no_error() {
    let chain: String =
        (0..300).map(|n| format!("struct S{n} {{ var next: S{} }}\n", n + 1)).collect();
    assert_classes(&chain, "", &[("S0", TypeClass::Unknown)]);
    assert_classes("struct A { var all: [A] }", "", &[("A", TypeClass::Loadable)]);
    assert_classes(
        "struct Character { var c: Character }",
        "",
        &[("Character", TypeClass::Unknown)],
    );
    assert_classes(
        "import Foundation\nstruct Date { var d: Date }",
        "",
        &[("Date", TypeClass::Unknown)],
    );
}
