//! Builds a function without counting any reference, has it verified, and runs it.

use ossa::interp::{RunOptions, Value};
use ossa::ir::Type;
use ossa::ir::build::{ModuleBuilder, Op, Signature};

fn main() -> Result<(), ossa::Error> {
    let mut module = ModuleBuilder::new();

    // class Account { balance: Int64 }
    let account = module.declare_class("Account")?;
    let balance = module.add_field(account, "balance", Type::INT64)?;

    // fn richer(a: Account, b: Account) -> Account
    let signature = Signature::new().takes(account).takes(account).returns(account);
    let richer = module.declare_function("richer", signature)?;
    let mut f = module.define(richer)?;
    let (a, b) = (f.param(0)?, f.param(1)?);
    let (of_a, of_b) = (f.get_field(a, balance)?, f.get_field(b, balance)?);
    let a_is_richer = f.binary(Op::Gt, of_a, of_b)?;
    let (first, second) = (f.block(), f.block());
    f.branch(a_is_richer, first, second)?;
    f.switch_to(first)?;
    f.ret(a)?;
    f.switch_to(second)?;
    f.ret(b)?;
    f.finish()?;

    // fn run() -> Int64 { let a = Account(42); richer(a, a).balance }
    let run = module.declare_function("run", Signature::new().returns(Type::INT64))?;
    let mut f = module.define(run)?;
    let amount = f.int(42)?;
    let a = f.construct(account, &[amount])?;
    let winner = f.call(richer, &[a, a])?;
    let result = f.get_field(winner, balance)?;
    f.ret(result)?;
    f.finish()?;

    // This inserts the one copy and the three destroys that are needed, and verifies the result.
    let module = ossa::complete(module)?;
    println!("{}", ossa::text::to_string(&module));

    let execution = ossa::interp::run(&module, &RunOptions::entry("run"));
    assert!(execution.leaks.is_empty());
    assert_eq!(execution.stats.retains, 1);
    assert_eq!(execution.outcome.ok(), Some(Value::Int(42)));
    Ok(())
}
