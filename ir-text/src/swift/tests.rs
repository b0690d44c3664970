use ir_core::{DeclTraits, Decls, Module, Origin};

use super::*;
use crate::scanner::{Result, Scanner};
use crate::types::TypeReader;

fn parse(cx: &Context, text: &str) -> Result<Declarations> {
    parse_declarations(&mut Scanner::new(text, 0, text.len()), &mut TypeReader::new(cx))
}

/// Declarations, with the module whose context holds their names.
struct Built(Module, Decls);

impl Built {
    fn new(text: &str) -> Self {
        Self::with_witnesses(text, &[])
    }

    fn with_witnesses(text: &str, witnesses: &[[&str; 3]]) -> Self {
        let module = Module::default();
        let cx = &module.cx;
        let ty = |text: &str| {
            TypeReader::new(cx).declared_type(&mut Scanner::new(text, 0, text.len())).unwrap()
        };
        let witnesses: Vec<_> = witnesses
            .iter()
            .map(|[base, name, witness]| (ty(base), cx.name(name), ty(witness)))
            .collect();
        let decls = build_decls(cx, vec![parse(cx, text).unwrap()], &witnesses, &[]).unwrap();
        Self(module, decls)
    }

    fn find(&self, path: &str) -> Option<&Decl> {
        let id = path
            .split('.')
            .try_fold(None, |parent, name| self.1.find(parent, self.0.cx.name(name)).map(Some))?;
        Some(&self.1[id?])
    }

    fn decl(&self, path: &str) -> &Decl {
        self.find(path).unwrap_or_else(|| panic!("{path} is not declared"))
    }

    fn show(&self, ty: Type) -> String {
        self.0.types().display(ty)
    }

    fn fields(&self, path: &str) -> Vec<String> {
        let fields = self.decl(path).fields.iter();
        fields.map(|field| format!("{}: {}", &self.0.cx[field.name], self.show(field.ty))).collect()
    }
}

#[test]
fn only_stored_instance_properties_are_fields() {
    let built = Built::new(
        r#"class C {
          @_hasStorage var a: A { get set }
          var computed: A { return f("}") }
          static var shared: A
          class var overridable: A { get }
          var b, c: B
          private(set) var d: D = D<A, B>(1,
             2)
            .next, e = 1.5
          var watched: A { didSet { } }
          weak var w: C?
          @_hasStorage unowned(unsafe) let u: @sil_unmanaged C { get }
          func f<T>(_ x: T = g()) async
            throws -> T where T : P
          deinit {}
        }"#,
    );
    let expected = [
        "a: A",
        "b: B",
        "c: B",
        "d: D",
        "e: Double",
        "watched: A",
        "w: @sil_weak Optional<C>",
        "u: @sil_unmanaged C",
    ];
    assert_eq!(built.fields("C"), expected);
    assert_eq!(built.decl("C").traits, DeclTraits::DEINIT | DeclTraits::PRINTED);
    assert_eq!(&built.0.cx[built.decl("C").methods.last().unwrap().name], "f");
}

#[test]
fn hidden_storage_makes_a_layout_partial() {
    let built = Built::new(
        "struct Lazy { lazy var a: A = f() }
         struct Wrapped { @State var a: A }
         struct Printed { lazy var a: A { mutating get set }\n @_hasStorage var $__lazy_storage_$_a: A? { get set } }
         struct Platform {\n#if os(Linux)\n var a: A\n#endif\n}",
    );
    let partial = ["Lazy", "Wrapped", "Printed", "Platform"]
        .map(|name| built.decl(name).traits.contains(DeclTraits::PARTIAL_LAYOUT));
    assert_eq!(partial, [true, true, false, true]);
}

#[test]
fn cases_keep_labels_and_indirection() {
    let built =
        Built::new("enum E { case a(A), b = 1, `c`(x: A = f(1, 2))\n indirect case d(E, E) }");
    let cases: Vec<_> = built
        .decl("E")
        .cases
        .iter()
        .map(|case| (case.payload.map(|ty| built.show(ty)), case.indirect))
        .collect();
    let some = |text: &str| Some(text.to_owned());
    assert_eq!(
        cases,
        [(some("A"), false), (None, false), (some("(x: A)"), false), (some("(E, E)"), true)]
    );
}

#[test]
fn associated_types_become_requirements() {
    let built = Built::new(
        "protocol P<B> : class { associatedtype A : Q = D where A.B == B; associatedtype B\n var x: A { get } }",
    );
    let protocol = built.decl("P");
    let subjects: Vec<_> =
        protocol.generics.requirements.iter().map(|rule| built.show(rule.subject)).collect();
    assert_eq!(subjects, ["Self.A", "A.B"]);
    assert_eq!(
        (protocol.associated_types.len(), protocol.fields.len(), protocol.generics.params.len()),
        (2, 0, 0)
    );
}

#[test]
fn extensions_apply_in_any_order() {
    let built = Built::new(
        "extension main.S.Inner : P where T : Q { typealias A = T }
         extension Other { struct Inner {} }
         typealias Other = S
         struct S<T> {}
         @available(*, unavailable) extension S : Sendable {}
         extension Missing : P {}
         extension Int { enum Mine {} }",
    );
    assert_eq!(built.decl("S.Inner").inherits[0].conditions.len(), 1);
    assert!(matches!(built.decl("S.Inner.A").kind, DeclKind::Alias(_)));
    assert!(built.decl("S").inherits.is_empty());
    assert_eq!(built.decl("Missing").kind, DeclKind::Opaque);
    assert_eq!(
        (built.decl("Int").origin, built.decl("Int.Mine").origin),
        (Origin::StandardLibrary, Origin::Module)
    );
}

#[test]
fn a_name_declared_twice_is_opaque() {
    let built = Built::new(
        "struct S { var a: A }\nclass S {}\ntypealias T = A\ntypealias T = B\ntypealias U = A\ntypealias U = A",
    );
    assert_eq!(
        ["S", "T", "U"].map(|name| built.decl(name).kind == DeclKind::Opaque),
        [true, true, false]
    );
    assert!(built.decl("S").fields.is_empty());
}

#[test]
fn witness_tables_supply_missing_aliases() {
    let witnesses = [["S<T>", "A", "[T]"], ["S<T>", "B", "T"], ["S<U>", "C", "U"]];
    let built = Built::with_witnesses("struct S<T> { struct B {} }", &witnesses);
    assert!(matches!(built.decl("S.A").kind, DeclKind::Alias(ty) if built.show(ty) == "Array<T>"));
    assert_eq!(built.decl("S.B").kind, DeclKind::Struct);
    assert!(built.find("S.C").is_none());
}

#[test]
fn the_branch_for_new_compilers_counts() {
    let built = Built::new(
        "#if compiler(>=5.3) && $New\nstruct S { var new: A }\n#else\nstruct S { var old: A }\n#endif",
    );
    assert_eq!(built.fields("S"), ["new: A"]);
}

#[test]
fn reading_stops_at_sil() {
    let cx = Context::default();
    let text = "import struct A.B\ninfix operator <> : P\nfunc <> (a: A) -> A\nsil @f";
    let mut s = Scanner::new(text, 0, text.len());
    assert_eq!(
        parse_declarations(&mut s, &mut TypeReader::new(&cx)).unwrap().imports,
        [cx.name("A")]
    );
    assert_eq!(s.rest(), "sil @f");
}

#[test]
fn what_is_no_declaration_is_an_error() {
    let cx = Context::default();
    for (text, message) in [
        ("func f()\nhello world", "expected a declaration, found `hello`"),
        ("struct S {}\n}", "expected a declaration, found `}`"),
        ("struct S {\nsil @f", "this `{` is never closed"),
        ("func f() { (] }", "expected `)`, found `]`"),
        ("struct S { case a }", "expected a declaration, found `case`"),
        ("var a: A =", "expected a value, found nothing"),
        ("#if $A\n", "this `#if` has no `#endif`"),
        (&"struct S {".repeat(1000), "declarations nest more than 64 levels deep"),
    ] {
        assert_eq!(parse(&cx, text).unwrap_err().message, message);
    }
    assert_eq!(
        parse(&cx, "strcut S {}").unwrap_err().help.as_deref(),
        Some("did you mean `struct`?")
    );
}

#[test]
fn a_member_of_a_local_type_is_read_without_a_declaration() {
    let line = "%1 = struct_extract %0 : $L, #<abstract function>L.s";
    let text = format!(
        "sil @f : $@convention(thin) (L) -> () {{\nbb0(%0 : $L):\n  {line}\n  unreachable\n}}"
    );
    let reading =
        crate::read(ir_core::Source::new("local.sil", text), &crate::ReadOptions::default());
    assert!(!reading.has_errors());
    assert!(crate::to_string(&reading.module).contains(line));
}
