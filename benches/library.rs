//! Times each call of the library on a small module and a large one, and on the file that the
//! variable `OSSA_BENCH_INPUT` names.

use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BatchSize, BenchmarkGroup, Criterion, Throughput};
use ossa::ir::{AnalysisOptions, Module, PassManager, Registry, Source};

/// How many generated programs make the large module.
const PROGRAMS: u64 = 200;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn main() {
    let large = generator::programs(0..PROGRAMS, generator::Options::default());
    let mut inputs = vec![
        ("small", include_str!("../examples/linked_list.sil").to_owned()),
        ("large", ossa::text::to_string(&large)),
    ];
    if let Some(path) = std::env::var_os("OSSA_BENCH_INPUT") {
        inputs.push(("given", std::fs::read_to_string(path).expect("the input can be read")));
    }
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let registry = ossa::registry();
    for (name, text) in &inputs {
        let mut group = criterion.benchmark_group(*name);
        group.throughput(Throughput::Bytes(text.len() as u64));
        commands(&mut group, &registry, text);
        analyses(&mut group, &registry, text);
        passes(&mut group, &registry, text);
    }
    criterion.final_summary();
}

fn read(text: impl Into<String>) -> Module {
    let reading = ossa::text::read(Source::new("input", text.into()), &Default::default());
    reading.into_result().unwrap_or_else(|errors| panic!("{}", errors[0]))
}

/// Times `work` on a module that has just been read, and so has no answers cached.
fn on_fresh<T>(group: &mut Group<'_>, name: &str, text: &str, work: impl Fn(&mut Module) -> T) {
    group.bench_function(name, |bencher| {
        bencher.iter_batched_ref(|| read(text), &work, BatchSize::PerIteration);
    });
}

fn commands(group: &mut Group<'_>, registry: &Registry, text: &str) {
    group.bench_function("read", |bencher| {
        bencher.iter_batched(|| text.to_owned(), read, BatchSize::PerIteration);
    });
    on_fresh(group, "verify", text, |module| ossa::verify(module, registry));
    on_fresh(group, "print", text, |module| {
        ossa::text::print(module, Default::default(), &mut std::io::sink())
    });
    on_fresh(group, "draw", text, |module| {
        module.bodies().map(|(_, view)| ossa::view::to_svg(view, &[]).len()).sum::<usize>()
    });
    if read(text).function_named("main").is_some() {
        on_fresh(group, "run", text, |module| ossa::interp::run(module, &Default::default()));
    }
}

fn analyses(group: &mut Group<'_>, registry: &Registry, text: &str) {
    for analysis in registry.analyses() {
        on_fresh(group, &format!("analysis/{}", analysis.name), text, |module| {
            (analysis.prepare)(module);
            for (_, view) in module.bodies() {
                match analysis.compute {
                    Some(compute) => compute(view),
                    None => drop(black_box((analysis.records)(view, AnalysisOptions::default()))),
                }
            }
        });
    }
}

fn passes(group: &mut Group<'_>, registry: &Registry, text: &str) {
    let pipelines = registry.pipelines().iter().map(|pipeline| pipeline.name);
    for name in registry.passes().iter().map(|pass| pass.name()).chain(pipelines) {
        let passes = registry.resolve([name]).expect("the registry knows its own names");
        on_fresh(group, &format!("pass/{name}"), text, |module| {
            PassManager::default().run(module, &passes).expect("the pass succeeds")
        });
    }
}
