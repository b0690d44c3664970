//! Each misuse is an error that names the call at fault, and changes nothing.

use ossa::ir::Type;
use ossa::ir::build::{ModuleBuilder, Op, Signature};

use crate::{Result, define_run, outcome};

const INT: Type = Type::INT64;

/// Requires that the call which starts on `line` of this file is blamed with `message`.
#[track_caller]
fn blames<T>(result: Result<T>, line: u32, message: &str) {
    let error = result.err().expect("the misuse is accepted");
    assert!(error.misuse().to_string().starts_with(message), "{error}");
    assert_eq!((error.caller().file(), error.caller().line()), (file!(), line), "{error}");
}

/// Requires that `result` blames a call on the line of this one.
#[track_caller]
fn refused<T>(result: Result<T>, message: &str) {
    blames(result, std::panic::Location::caller().line(), message);
}

#[test]
#[rustfmt::skip]
fn of_declarations() -> Result {
    let mut m = ModuleBuilder::new();
    let (point, shape, other) = (m.declare_struct("Point")?, m.declare_class("Shape")?, m.declare_class("Other")?);
    let file = m.declare_noncopyable_struct("File")?;
    m.add_field(point, "x", INT)?;
    let (area, _) = m.add_method(shape, "area", Signature::new())?;
    let declared = line!() - 1;
    refused(m.declare_enum("Point"), "`Point` is declared already");
    refused(m.declare_struct("two words"), "`two words` is not a valid name");
    refused(m.declare_struct("Any"), "`Any` is not a valid name");
    refused(m.declare_subclass("Circle", point), "expected a class, found `Point`");
    refused(m.add_field(point, "x", INT), "`Point.x` is declared already");
    refused(m.add_case(point, "origin", &[]), "expected an enum, found `Point`");
    refused(m.add_field(point, "next", m.optional(point)), "`Optional<Point>` cannot be stored in `Point`: it would contain itself");
    refused(m.add_field(point, "file", file), "`File` cannot be stored in `Point`");
    refused(m.add_field(point, "cell", m.cell(INT)), "`{ var Builtin.Int64 }` cannot be stored");
    refused(m.add_override(other, &area), "`Other` has no method `area`");
    refused(m.add_witness(point, &area), "`Point` has no method `area`");
    refused(m.declare_deinit(point), "expected a class or a noncopyable struct");
    refused(m.declare_deallocator(point), "expected a class or a noncopyable struct");
    refused(m.declare_function("Shape$area", Signature::new()), "`@Shape$area` is declared already");
    refused(m.declare_int_global("byte", Type::INT8, 256), "256 does not fit `Builtin.Int8`");
    let external = m.declare_external("show", Signature::new().takes(point))?;
    refused(m.add_field(point, "shape", shape), "`Point` is in use already");
    refused(m.define(external), "`@show` is defined already, or is external");
    refused(ModuleBuilder::new().define(external), "the function belongs to another module");
    refused(ModuleBuilder::new().declare_global("g", file), "the type belongs to another module");
    blames(m.finish(), declared, "`@Shape$area` has no body");
    Ok(())
}

#[test]
#[rustfmt::skip]
fn of_instructions() -> Result {
    let mut m = ModuleBuilder::new();
    let (point, node, choice) = (m.declare_struct("Point")?, m.declare_class("Node")?, m.declare_enum("Choice")?);
    let (x, id) = (m.add_field(point, "x", INT)?, m.add_immutable_field(node, "id", INT)?);
    let some = m.add_case(choice, "some", &[INT])?;
    let risky = m.declare_external("risky", Signature::new().takes(INT).throws(node))?;
    let other = m.declare_private("other", Signature::new().takes(INT).returns(INT))?;
    let mut g = m.define(other)?;
    let (foreign, foreign_block) = (g.param(0)?, g.block());
    let foreign_variable = g.variable(foreign)?;
    g.ret(foreign)?;
    refused(g.int(1), "the current block has ended already");
    refused(g.ret(foreign), "the current block has ended already");
    g.finish()?;
    define_run(&mut m, |f| {
        let (one, yes, half, plain) = (f.int(1)?, f.bool(true)?, f.float(0.5)?, f.block());
        let (p, n, c) = (f.construct(point, &[one])?, f.construct(node, &[one])?, f.variant(some, &[one])?);
        let (unset, (takes_int, _)) = (f.declare_variable(INT)?, f.block_with(&[INT])?);
        refused(f.param(0), "there is no parameter 0");
        refused(f.binary(Op::Add, one, foreign), "the value belongs to another function");
        refused(f.jump(foreign_block, &[]), "the block belongs to another function");
        refused(f.get(foreign_variable), "the variable belongs to another function");
        refused(f.binary(Op::Add, one, yes), "the right operand of `Add` must be `Builtin.Int64`, but is `Builtin.Int1`");
        refused(f.binary(Op::Add, p, p), "expected a number, found `Point`");
        refused(f.binary(Op::Xor, half, half), "expected an integer");
        refused(f.construct(point, &[]), "wrong number of fields of `Point`: expected 1, found 0");
        refused(f.variant(some, &[yes]), "field 0 of `Choice.some` must be `Builtin.Int64`");
        refused(f.variant(x, &[one]), "`Point` has no case `Point.x`");
        refused(f.get_field(n, x), "`Node` has no field `Point.x`");
        refused(f.get_field(one, x), "`Builtin.Int64` has no field `Point.x`");
        refused(f.set_field(n, id, one), "the field `Node.id` is immutable");
        refused(f.set_field(p, x, one), "expected an object or an address");
        refused(f.element(p, 0), "expected a tuple");
        refused(f.load(one), "expected a cell or an address");
        refused(f.call(other, &[p]), "argument 0 of `@other` must be `Builtin.Int64`, but is `Point`");
        refused(f.call(one, &[]), "expected a function");
        refused(f.call(risky, &[one]), "`@run` cannot throw `Node`");
        refused(f.try_call(risky, &[one], takes_int), "the parameter of the handler must be `Node`");
        refused(f.closure(other, &[one, one]), "wrong number of captures of `@other`");
        refused(f.throw(n), "`@run` cannot throw `Node`");
        refused(f.ret(yes), "the result of `@run` must be `Builtin.Int64`");
        refused(f.branch(one, plain, plain), "the condition must be `Builtin.Int1`");
        refused(f.jump(takes_int, &[]), "wrong number of arguments of the block");
        refused(f.jump(f.current_block(), &[]), "nothing may jump to the entry block");
        refused(f.switch(p, &[some]), "expected an enum");
        refused(f.switch(c, &[some, some]), "the case `Choice.some` is listed twice");
        refused(f.switch_int(one, &[(1, plain), (1, plain)], plain), "the case `1` is listed twice");
        refused(f.get(unset), "the variable is not set");
        refused(f.set(unset, yes), "the value of the variable must be");
        refused(f.module().add_field(node, "late", INT), "`Node` is in use already");
        refused(f.module().add_case(choice, "late", &[]), "`Choice` is in use already");
        let (left, right) = (f.block(), f.block());
        f.branch(yes, left, right)?;
        f.switch_to(left)?;
        let two = f.int(2)?;
        f.ret(two)?;
        f.switch_to(right)?;
        refused(f.ret(two), "the value is not computed on every path");
        Ok(one)
    })?;
    assert_eq!(outcome(m).0, 2);
    Ok(())
}

#[test]
fn that_only_a_later_call_reveals() {
    let mut line = 0;
    let never_ended = define_run(&mut ModuleBuilder::new(), |f| {
        let (yes, fine, open);
        (yes, fine, open, line) = (f.bool(true)?, f.block(), f.block(), line!());
        f.branch(yes, fine, open)?;
        f.switch_to(fine)?;
        f.int(0)
    });
    blames(never_ended, line, "the block that is made here never ends");

    for through_variable in [true, false] {
        let bypassed = define_run(&mut ModuleBuilder::new(), |f| {
            let (yes, variable) = (f.bool(true)?, f.declare_variable(INT)?);
            let [sets, skips, join] = [f.block(), f.block(), f.block()];
            f.branch(yes, sets, skips)?;
            f.switch_to(sets)?;
            let one = f.int(1)?;
            f.set(variable, one)?;
            f.jump(join, &[])?;
            f.switch_to(join)?;
            line = line!() + 1;
            let result = if through_variable { f.get(variable)? } else { f.not(one)? };
            f.switch_to(skips)?;
            f.jump(join, &[])?;
            f.switch_to(join).map(|()| result)
        });
        blames(bypassed, line, if through_variable { "the variable" } else { "the value" });
    }
}
