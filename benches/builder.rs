//! A million instructions, made by the builder and read from the text that they print as.

use std::time::Duration;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use ossa::ir::build::{BuildError, ModuleBuilder, Op, Signature};
use ossa::ir::{Module, Source, Type};

/// How many times the statements below are emitted in all. They make sixteen instructions.
const ROUNDS: usize = 62_500;

/// Arithmetic, objects, calls, branches and variables, spread over so many `functions`.
fn build(functions: usize) -> Result<Module, BuildError> {
    let mut module = ModuleBuilder::new();
    let node = module.declare_class("Node")?;
    let weight = module.add_field(node, "weight", Type::INT64)?;
    let signature = Signature::new().takes(node).takes(Type::INT64).returns(node);
    let step = module.declare_external("step", signature.clone())?;
    for index in 0..functions {
        let id = module.declare_function(&format!("f{index}"), signature.clone())?;
        let mut f = module.define(id)?;
        let (current, mut sum) = (f.variable(f.param(0)?)?, f.param(1)?);
        for round in 0..ROUNDS / functions {
            let (object, constant) = (f.get(current)?, f.int(round as i64)?);
            let loaded = f.get_field(object, weight)?;
            let product = f.binary(Op::Mul, loaded, constant)?;
            sum = f.binary(Op::Add, sum, product)?;
            let is_less = f.binary(Op::Lt, sum, constant)?;
            let [yes, no, join] = [f.block(), f.block(), f.block()];
            f.branch(is_less, yes, no)?;
            f.switch_to(yes)?;
            let next = f.call(step, &[object, sum])?;
            f.set(current, next)?;
            f.jump(join, &[])?;
            f.switch_to(no)?;
            let mask = f.int(255)?;
            let masked = f.binary(Op::And, sum, mask)?;
            let flipped = f.binary(Op::Xor, masked, loaded)?;
            f.set_field(object, weight, flipped)?;
            f.jump(join, &[])?;
            f.switch_to(join)?;
        }
        let result = f.get(current)?;
        f.ret(result)?;
        f.finish()?;
    }
    module.finish()
}

fn building_and_reading(criterion: &mut Criterion) {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for functions in [1, 2_500] {
        let module = build(functions).unwrap();
        let count: usize = module.bodies().map(|(_, body)| body.all_insts().count()).sum();
        assert!(count >= 1_000_000, "{count} instructions");
        let text = ossa::text::to_string(&module);
        drop(module);
        let source = || Source::new("built.sil", text.clone());
        let read = |source| ossa::text::read(source, &Default::default()).into_result().unwrap();

        let mut group = criterion.benchmark_group(format!("{functions} functions"));
        group.sample_size(10).warm_up_time(Duration::from_secs(1));
        group.throughput(Throughput::Elements(count as u64));
        let size = BatchSize::PerIteration;
        group.bench_function("build", |it| it.iter_batched(|| functions, build, size));
        group.bench_function("read", |it| it.iter_batched(source, read, size));
        group.bench_function("read on one thread", |it| {
            it.iter_batched(source, |source| one_thread.install(|| read(source)), size);
        });
        group.finish();
    }
}

criterion_group!(benches, building_and_reading);
criterion_main!(benches);
