//! Host functions, and the search for the pass that changes a program.

use ir_core::inst::IntegerLiteral;
use ir_core::{Editor, FunctionPass, Integer, Module, PassManager, Source};
use ir_interp::{FaultKind, RunOptions, Value, Watch, run};

fn read(text: &str) -> Module {
    let source = Source::new("test.sil", text.to_owned());
    ir_text::read(source, &Default::default()).into_result().unwrap()
}

const HOSTED: &str = "
import Swift
final class Token {}
sil @report : $@convention(thin) (@owned Token, @in_guaranteed Optional<UInt8>) -> @out Double
sil [ossa] @run : $@convention(thin) (@in_guaranteed Optional<UInt8>) -> @out Double {
bb0(%0 : $*Double, %1 : $*Optional<UInt8>):
  %2 = alloc_ref $Token
  %3 = function_ref @report : $@convention(thin) (@owned Token, @in_guaranteed Optional<UInt8>) -> @out Double
  %4 = apply %3(%0, %2, %1) : $@convention(thin) (@owned Token, @in_guaranteed Optional<UInt8>) -> @out Double
  return %4 : $()
}";

fn hosted(answer: Result<Value, String>) -> ir_interp::Execution {
    let argument = Value::Enum("some".to_owned(), Some(Box::new(Value::Int(200))));
    let options = RunOptions { arguments: vec![argument], ..RunOptions::entry("run") };
    let options = options.with_host("report", move |call| {
        write!(call.output, "{} {}", call.arguments[0], call.arguments[1]).unwrap();
        answer.clone()
    });
    run(&read(HOSTED), &options)
}

#[test]
fn a_host_function_sees_values_and_its_consumed_arguments_are_destroyed() {
    let execution = hosted(Ok(Value::Float(0.5)));
    assert_eq!(execution.outcome.unwrap(), Value::Float(0.5));
    assert_eq!(execution.output, b"<Token> .some(200)");
    assert!(execution.leaks.is_empty());
}

#[test]
fn a_host_function_may_trap_but_not_give_another_type() {
    assert_eq!(hosted(Err("no".to_owned())).fault_kind(), Some(FaultKind::Trap));
    assert_eq!(hosted(Ok(Value::UNIT)).fault_kind(), Some(FaultKind::Unsupported));
}

fn doubles_literals(editor: &mut Editor<'_>) {
    for literal in editor.collect::<IntegerLiteral>() {
        let Integer::Small(value) = literal.value else { continue };
        let doubled = editor.before(literal.id).integer_literal(literal.ty, value * 2);
        let old = editor.result(literal.id);
        editor.replace_uses(old, doubled);
    }
}

#[test]
fn the_function_whose_change_matters_is_named() {
    let constant = |name: &str, value: i64| {
        format!(
            "sil @{name} : $@convention(thin) () -> Builtin.Int64 {{
             bb0:
               %0 = integer_literal $Builtin.Int64, {value}
               return %0 : $Builtin.Int64
             }}\n"
        )
    };
    let functions = [("before", 1), ("zero", 0), ("three", 3), ("after", 4)];
    let text: String = functions.iter().map(|&(name, value)| constant(name, value)).collect();
    let mut module = read(&text);
    let [mut unharmed, mut harmed] =
        ["zero", "three"].map(|entry| Watch::new(&module, RunOptions::entry(entry)).unwrap());

    let pass = FunctionPass::new("double", "Doubles literals", doubles_literals);
    let stats = PassManager::default().run(&mut module, &[pass.into()]).unwrap();

    assert!(unharmed.after_pass(&module, &stats[0]).is_ok());
    let divergence = harmed.after_pass(&module, &stats[0]).unwrap_err();
    assert_eq!((divergence.pass, divergence.function.as_deref()), ("double", Some("three")));
    assert_eq!(divergence.difference, "before, it returns 3; now it returns 6");
}
