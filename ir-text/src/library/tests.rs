use ir_core::{Context, Decls};

use super::*;
use crate::scanner::Scanner;
use crate::swift::{build_decls, parse_declarations};
use crate::types::TypeReader;

const EVOLVING: &str = "// swift-module-flags: -enable-library-evolution\n";

fn parse(cx: &Context, text: &str) -> Declarations {
    let mut s = Scanner::new(text, 0, text.len());
    let declarations = parse_declarations(&mut s, &mut TypeReader::new(cx));
    assert_eq!(s.rest(), "", "{declarations:?}");
    declarations.unwrap()
}

fn find<'a>(cx: &Context, decls: &'a Decls, name: &str) -> Option<&'a ir_core::Decl> {
    decls.find(None, cx.name(name)).map(|id| &decls[id])
}

#[test]
fn every_entry_declares_or_extends_its_name() {
    let cx = std::sync::Arc::new(Context::default());
    let mut declared = hashbrown::HashSet::new();
    for entry in table::entries() {
        let Declarations { types, extensions, .. } = parse(&cx, entry.text);
        let mut roots = types
            .iter()
            .map(|ty| ty.decl.name)
            .chain(extensions.iter().map(|extension| extension.path[0]));
        assert!(
            types.iter().all(|ty| declared.insert(ty.decl.name)),
            "{} is declared twice",
            entry.name
        );
        assert!(roots.all(|root| cx[root] == *entry.name), "{}", entry.text);
    }
    assert!(declared.len() > 400);
}

#[test]
fn the_table_gives_what_is_imported() {
    let cx = std::sync::Arc::new(Context::default());
    let decls = build_decls(
        &cx,
        vec![parse(&cx, "struct S { var a: Character; var b: Mutex<S> }")],
        &[],
        &[],
    )
    .unwrap();
    let loaded = ["Character", "_StringObject", "Optional", "Mutex", "JoinedSequence"]
        .map(|name| find(&cx, &decls, name).is_some());
    assert_eq!(loaded, [true, true, true, false, true]);
}

#[test]
fn an_extension_of_an_alias_adds_to_the_type_that_it_stands_for() {
    let cx = std::sync::Arc::new(Context::default());
    let decls = build_decls(&cx, Vec::new(), &[], &[]).unwrap();
    let sequence = decls.find(None, cx.name("LazyMapSequence"));
    assert!(sequence.is_some() && decls.find(sequence, cx.name("Index")).is_some());
}

#[test]
fn interfaces_are_found_through_imports() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(directory.path().join(name), text).unwrap();
    std::fs::create_dir(directory.path().join("B.swiftmodule")).unwrap();
    write(
        "A.swiftinterface",
        &format!("{EVOLVING}import B\npublic struct Hidden {{}}\n@frozen public struct Mine {{}}"),
    );
    write(
        "B.swiftmodule/any.swiftinterface",
        "import A\npublic struct Plain { public var a: Swift.Int }",
    );
    write("Broken.swiftinterface", "\nstruct {}");
    let cx = std::sync::Arc::new(Context::default());
    let build =
        |text| build_decls(&cx, vec![parse(&cx, text)], &[], &[directory.path().to_owned()]);

    let decls = build("import A\nimport Absent\nclass Mine {}").unwrap();
    let resilient = ["Hidden", "Plain"]
        .map(|name| find(&cx, &decls, name).unwrap().traits.contains(DeclTraits::RESILIENT));
    assert_eq!(resilient, [true, false]);
    assert_eq!(find(&cx, &decls, "Mine").unwrap().origin, Origin::Module);
    let library = build("import A\nenum Optional {}\nclass Mine {}").unwrap();
    let has_twin =
        [&decls, &library].map(|decls| decls.find_in_libraries(cx.name("Mine")).is_some());
    assert_eq!(has_twin, [true, false]);
    let error = build("import Broken").err().unwrap();
    assert_eq!(
        (&*error.message, error.line_and_column()),
        ("expected a name, found `{`", Some((2, 8)))
    );
}

#[test]
fn a_table_keeps_layouts_and_drops_the_rest() {
    let interface = format!(
        "{EVOLVING}@frozen public struct A<T> : M.P {{ public let b: M.B<T>; public func f() {{}} }}
         extension M.A {{ public typealias B = M.B<T> }}
         extension M.A : M.Q where T : M.Q {{}}
         extension M.A {{ public var computed: T {{ get }} }}
         public struct B<T> {{ public var hidden: T }}"
    );
    let expected = "module M\n\
        A @frozen struct A<T>: P {let b: Swift.B<T>; typealias B = Swift.B<T>}; extension A: Q where T: Q {}\n\
        B struct B<T> {}\n";
    assert_eq!(derive_library_table(&[("M", &interface)]).unwrap(), expected);
}
