//! Input that is too deep, cyclic, exploding or damaged gets a message from every command, within
//! 2 GiB of address space. A command that hangs is ended by a limit on its processor time.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

const COMMANDS: [&str; 5] =
    ["verify", "opt -O", "view", "analyze side-effects", "run --fuel 20000000"];
const DEEP: usize = 200_000;

/// The exit status and the standard error of `ossa COMMAND FILE`.
fn ossa(command: &str, file: &Path) -> (Option<i32>, String) {
    ossa_within(2 << 20, command, file)
}

fn ossa_within(kibibytes: u32, command: &str, file: &Path) -> (Option<i32>, String) {
    let script = format!("ulimit -v {kibibytes} && ulimit -t 60 && exec \"$0\" {command} \"$1\"");
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_ossa")]).arg(file).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn ossa_on(command: &str, text: impl AsRef<[u8]>) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    ossa(command, file.path())
}

#[track_caller]
fn ends(command: &str, text: impl AsRef<[u8]>, status: i32, message: &str) {
    let (found, printed) = ossa_on(command, text);
    assert!(found == Some(status) && printed.contains(message), "{command}: {found:?}\n{printed}");
}

#[track_caller]
fn all_refuse(text: impl AsRef<[u8]>, message: &str) {
    for command in COMMANDS {
        ends(command, &text, 2, message);
    }
}

fn main_with(declarations: &str, body: &str) -> String {
    format!(
        "sil_stage canonical\nimport Swift\n{declarations}
sil [ossa] @main : $@convention(thin) () -> () {{\nbb0:\n{body}\n%r = tuple ()\nreturn %r\n}}\n"
    )
}

fn slot_of(ty: &str, declarations: &str) -> String {
    main_with(declarations, &format!("%0 = alloc_stack ${ty}\ndealloc_stack %0"))
}

/// `pattern` so many times, with `#` counting from 0 and `^` from 1.
fn chain(count: usize, pattern: &str) -> String {
    let link = |n: usize| pattern.replace('#', &n.to_string()).replace('^', &(n + 1).to_string());
    (0..count).map(link).collect()
}

#[test]
fn every_kind_of_type_is_refused_when_it_nests_too_deep() {
    for (open, close) in [
        ("(", ", Int)"),
        ("Optional<", ">"),
        ("[", "]"),
        ("", "?"),
        ("", ".Type"),
        ("", ".A"),
        ("() -> ", ""),
        ("(", ") -> ()"),
        ("() throws(", ") -> ()"),
        ("{ var ", " }"),
        ("each ", ""),
        ("repeat ", ""),
        ("Pack{", "}"),
        ("@sil_weak ", ""),
        ("@opened(\"a\", ", ") Self"),
        ("<T where T == ", "> () -> ()"),
    ] {
        let ty = format!("{}Int{}", open.repeat(DEEP), close.repeat(DEEP));
        all_refuse(slot_of(&ty, ""), "this type nests more than 128 levels deep");
    }
}

#[test]
fn declarations_nest_to_a_limit_and_what_is_skipped_to_any_depth() {
    all_refuse("struct A {\n".repeat(DEEP), "declarations nest more than 64 levels deep");
    for (start, open, close) in
        [("func f() ", "{", "}"), ("let x = ", "\"\\(", ")\""), ("", "/*", "*/")]
    {
        let opened = format!("{start}{}", open.repeat(DEEP));
        all_refuse(&opened, "never closed");
        ends("run", main_with(&format!("{opened} {}", close.repeat(DEEP)), ""), 0, "");
    }
}

#[test]
fn a_type_that_is_made_of_itself_is_refused() {
    for (declarations, message) in [
        ("struct A { var a: A }", "the struct `A` contains itself"),
        ("struct A { var b: (Int, B?) }\nstruct B { var a: A }", "the struct `A` contains itself"),
        ("struct A<T> { var a: A<(T, T)> }", "the struct `A` contains itself"),
        ("enum A { case a(A) }", "the enum `A` contains itself"),
        ("class A : A {}", "the class `A` inherits from itself"),
        ("protocol A : B {}\nprotocol B : A {}", "the protocol `A` refines itself, by way of `B`"),
        ("typealias A = B\ntypealias B = A", "the alias `A` is cyclic"),
        ("typealias A<T> = A<(T, T)>", "the alias `A` is cyclic"),
    ] {
        all_refuse(slot_of("A", declarations), message);
    }
}

#[test]
fn a_type_that_doubles_at_each_step_is_refused() {
    let aliases = chain(80, "typealias A# = (A^, A^)\n");
    ends("verify", slot_of("A0", &aliases), 2, "`A0` is cyclic, or too large to expand");
    let layouts = chain(80, "struct S#<T> { var a: S^<[T]>; var b: S^<T?> }\n");
    ends("verify", slot_of("S0<Int>", &layouts), 2, "`S0` nests too deep, or has too many parts");
    let conditions = "struct S<T> : ~Copyable {}
        extension S : Copyable where S<T?> : Copyable, S<[T]> : Copyable {}";
    ends("verify", conditions, 2, "`S` nests too deep, or has too many parts");
    let (params, rules) = (chain(60, "T#, "), chain(60, ", T# == (T^, T^)"));
    let slots = chain(20, "%# = alloc_stack $T#\n");
    let function = format!(
        "sil @f : $<{params}T60 where T60 : Any{rules}> () -> () {{\nbb0:\n{slots}unreachable\n}}"
    );
    ends("verify", function, 2, "the types of the module are too large to work out");
}

#[test]
fn long_chains_and_lists_are_refused() {
    let structs = chain(40_000, "struct S# { var a: S^ }\n");
    ends("verify", structs, 2, "nests too deep, or has too many parts");
    let protocols = chain(20_000, "protocol P# : P^ {}\n");
    ends("verify", slot_of("any P0", &protocols), 2, "too large to work out");
    let params = chain(2000, "T#, ");
    all_refuse(format!("sil @f : $<{params}U> () -> ()"), "more than 1000 generic parameters");
    let members = chain(2000, "associatedtype A#\n");
    all_refuse(format!("protocol P {{ {members} }}"), "more than 1000 associated types");
    let fields = chain(50_001, "var a#: Int\n");
    ends("verify", format!("struct S {{ {fields} }}"), 2, "more than 50000 stored properties");
    let literal = format!("%0 = integer_literal $Builtin.IntLiteral, {}", "9".repeat(DEEP));
    all_refuse(main_with("", &literal), "at most 20000 digits");
}

#[test]
fn cycles_of_classes_protocols_scopes_and_witnesses_do_no_harm() {
    // The import may declare types of these names, so the cycles are not certain.
    let declarations = "import Unseen\nclass A : B { func f() }\nclass B : A {}
        protocol P : Q { associatedtype T : P\n static func g() }\nprotocol Q : P {}
        struct S : P {}\nstruct U : P {}
        sil_witness_table S: P module main { associated_type T: U.T }
        sil_witness_table U: P module main { associated_type T: S.T }
        sil_vtable A {}\nsil_vtable B {}
        sil_scope 1 { parent 2 inlined_at 2 }\nsil_scope 2 { parent 1 inlined_at 1 }";
    let virtual_call = "%0 = alloc_ref $A, scope 1
        %1 = class_method %0, #A.f : (A) -> () -> (), $@convention(method) (@guaranteed A) -> ()
        %2 = apply %1(%0) : $@convention(method) (@guaranteed A) -> ()\ndestroy_value %0";
    let witness = "%0 = witness_method $S.T, #P.g : $@convention(witness_method: P) () -> ()";
    for (body, message) in [(virtual_call, "no vtable"), (witness, "no witness table")] {
        ends("opt -O", main_with(declarations, body), 0, "");
        ends("analyze callees", main_with(declarations, body), 0, "");
        ends("run", main_with(declarations, body), 2, message);
    }
}

#[test]
fn a_generic_that_calls_itself_with_ever_larger_types_is_stopped() {
    let call = |n: u8, ty: &str| {
        format!(
            "%f{n} = function_ref @grow : $@convention(thin) <T> () -> ()
            %c{n} = apply %f{n}<{ty}>() : $@convention(thin) <T> () -> ()\n"
        )
    };
    let grow = format!(
        "sil [ossa] @grow : $@convention(thin) <T> () -> () {{\nbb0:\n{}{}return %c1\n}}",
        call(0, "[T]"),
        call(1, "(T, T)")
    );
    let text = main_with(&grow, &call(0, "Int"));
    ends("opt -O", &text, 0, "");
    ends("run --max-depth 100000", &text, 1, "calls are under way");
    ends("run --max-heap 1 --max-depth 100000000", &text, 1, "limit of memory");
}

#[test]
fn a_program_that_allocates_without_end_is_stopped() {
    let text = "sil @main : $@convention(thin) () -> () {\nbb0:
        %0 = integer_literal $Builtin.Word, 100000000\n%1 = integer_literal $Builtin.Word, 8
        br bb1\nbb1:\n%2 = builtin \"allocRaw\"(%0, %1) : $Builtin.RawPointer\nbr bb1\n}";
    ends("run", text, 1, "error[out-of-memory]");
}

#[test]
fn what_is_reported_stays_short() {
    let (status, printed) = ossa_on("verify", "sil @f : $() -> () ".repeat(20_000));
    assert_eq!((status, printed.matches("declared already").count()), (Some(2), 1000));
    assert!(printed.contains(":1:19001\n") && printed.contains("stopped after 1000 errors"));
    let (status, printed) = ossa_on("verify", main_with("", &"x".repeat(DEEP)));
    assert!(status == Some(2) && printed.len() < 10_000, "{printed}");
    let repeats =
        format!("%0 = alloc_stack ${}\n{}", "T".repeat(DEEP), "cond_fail %0\n".repeat(1000));
    ends("verify", main_with("", &repeats), 1, "more findings about this function are left out");
    let tuples = format!("%0 = tuple ()\n{}cond_fail %18", chain(18, "%^ = tuple (%#, %#)\n"));
    ends("verify", main_with("", &tuples), 1, "%18 is $<a type of 524287 parts>");
}

#[test]
fn what_is_no_sil_text_is_refused_before_it_is_read() {
    let huge = tempfile::NamedTempFile::new().unwrap();
    File::create(&huge).unwrap().set_len(3 << 30).unwrap();
    for command in COMMANDS {
        for (file, message) in
            [(huge.path(), "larger than the limit of 2 GiB"), ("/dev/zero".as_ref(), "not UTF-8")]
        {
            let (status, printed) = ossa(command, file);
            assert!(status == Some(2) && printed.contains(message), "{printed}");
        }
    }
    all_refuse(b"\xFF\xFEs\0i\0l\0", "is UTF-16");
    all_refuse(b"\xE2\x9C\xA8\x0E\x01", "is a serialized module");
    all_refuse(b"sil @caf\xE9", "the text is not UTF-8");
    all_refuse("\x1B[32msil_stage\x1B[0m raw", "save the text without colors");
    ends("verify", "", 0, "is empty");
}

#[test]
fn a_module_that_does_not_fit_into_memory_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, main_with("", &"tuple ()\n".repeat(2_000_000))).unwrap();
    let (status, printed) = ossa_within(300 << 10, "verify", file.path());
    assert!(status == Some(2) && printed.contains("memory allocation"), "{status:?}\n{printed}");
}

#[test]
fn a_large_file_is_read_like_a_small_one() {
    let faulty = main_with("", "%0 = tuple ()\ncond_fail %0");
    let large = format!("{}{faulty}", "// ééééééééé\n".repeat(300_000));
    ends("verify", &large, 1, ":300007:");
    ends("verify", format!("\u{FEFF}{}", large.replace('\n', "\r\n")), 1, ":300007:");
    for damaged in [large.len() / 2, large.len() - 1] {
        let mut bytes = large.clone().into_bytes();
        bytes[damaged] = 0xFF;
        ends("verify", bytes, 2, "the text is not UTF-8");
    }
}

#[test]
fn many_threads_fit_into_little_address_space() {
    ends("opt -O -j 500", include_str!("../examples/linked_list.sil"), 0, "");
}

#[test]
fn a_damaged_module_is_accepted_or_gets_a_message() {
    let mut refused = 0;
    for seed in 0..24 {
        let text = properties::damage(include_str!("../examples/linked_list.sil"), seed);
        for command in COMMANDS {
            let (status, printed) = ossa_on(command, &text);
            let is_refusal = matches!(status, Some(1 | 2)) && printed.contains("error[");
            assert!(is_refusal || status == Some(0), "seed {seed}, {command}: {printed}");
            refused += usize::from(is_refusal);
        }
    }
    assert!(refused > 24, "the damage is too slight to show anything");
}
