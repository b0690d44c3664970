//! Generated programs. `cargo xtask conformance --only native` takes many more.

use ossa::codegen::{Options, Stop};
use ossa::interp::{FaultKind, RunOptions};
use ossa::ir::{Module, Release};

use crate::{PIPELINES, call, checking_leaks, compile, run_passes};

/// Says whether both have trapped.
fn agrees(seed: u64, mut module: Module, passes: &[&str], code: Options) -> bool {
    module.whole_module = true;
    let expected = ossa::interp::run(&module, &RunOptions::entry("main"));
    run_passes(&mut module, passes);
    let found = call(&mut compile(&module, "main", code), "main", &[]);
    assert_eq!(found.output, expected.output, "seed {seed}, {passes:?}");
    match (expected.outcome, found.outcome) {
        (Ok(_), Ok(0)) => false,
        (Err(fault), Err(Stop::Trap(_))) if fault.kind == FaultKind::Trap => true,
        (expected, found) => panic!("seed {seed}, {passes:?}: {found:?}, not {expected:?}"),
    }
}

#[test]
fn they_print_what_the_interpreter_does() {
    for (seed, passes) in (0..12).zip(PIPELINES.into_iter().cycle()) {
        let release = if seed % 2 == 0 { Release::Swift6_0 } else { Release::Swift6_1 };
        let module = generator::program(seed, generator::Options { release, ..Default::default() });
        agrees(seed, module, passes, checking_leaks());
    }
}

#[test]
fn so_do_those_whose_cells_are_reused() {
    for seed in 0..6 {
        agrees(
            seed,
            generator::functional_program(seed, Default::default()),
            PIPELINES[2],
            checking_leaks(),
        );
    }
}

#[test]
fn they_do_so_with_atomic_counts_and_without_free_lists() {
    for seed in 100..104 {
        let code = Options { atomic: seed % 2 == 0, free_lists: false, ..checking_leaks() };
        agrees(seed, generator::program(seed, Default::default()), PIPELINES[1], code);
    }
}

#[test]
fn they_trap_where_the_interpreter_does() {
    let options = generator::Options { traps: true, ..Default::default() };
    let traps = |&seed: &u64| {
        ossa::interp::run(&generator::program(seed, options), &RunOptions::entry("main"))
            .outcome
            .is_err()
    };
    let seeds: Vec<u64> = (0..400).filter(traps).take(PIPELINES.len()).collect();
    assert_eq!(seeds.len(), PIPELINES.len());
    for (seed, passes) in seeds.into_iter().zip(PIPELINES) {
        assert!(agrees(seed, generator::program(seed, options), passes, checking_leaks()));
    }
}
