//! The properties, on a few programs each. `cargo xtask fuzz` checks them on many.

use std::sync::LazyLock;

use properties::{
    Census, Confirmed, Judge, Order, Plant, Property, Trial, confirm_analyses, damage, seeded,
};
use quickcheck::TestResult;

const SIZE: u32 = 8;

static JUDGE: LazyLock<Judge> = LazyLock::new(Judge::default);

/// Fails with the reduced program.
fn holds(property: Property, text: &str) -> TestResult {
    match JUDGE.check(&property, text) {
        Ok(()) => TestResult::passed(),
        Err(violation) => {
            TestResult::error(JUDGE.reduce(&property, text, violation, &|_| {}).to_string())
        }
    }
}

fn order(choices: &[u8], whole_module: bool) -> Order {
    let names = JUDGE.pass_names();
    let passes = choices.iter().map(|&choice| names[usize::from(choice) % names.len()]).collect();
    Order { passes, whole_module }
}

fn programs(count: u64) -> impl Iterator<Item = String> {
    (0..count).map(|seed| Trial::new(seed, SIZE).text())
}

#[test]
fn a_seed_always_gives_the_same_program() {
    let [first, again, other] = [1, 1, 2].map(|seed| Trial::new(seed, SIZE).text());
    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn printing_and_reading_is_the_identity() {
    let property: fn(Trial) -> TestResult = |trial| holds(Property::RoundTrip, &trial.text());
    seeded(1, 10, SIZE as usize).quickcheck(property);
}

#[test]
fn programs_verify_and_run_as_built_and_as_read() {
    let property: fn(Trial) -> TestResult = |trial| match JUDGE.require_valid(&trial.module()) {
        Ok(()) => holds(Property::Sound, &trial.text()),
        Err(violation) => TestResult::error(violation.detail),
    };
    seeded(2, 10, SIZE as usize).quickcheck(property);
}

#[test]
fn the_verifier_reports_the_planted_faults_that_the_interpreter_hits() {
    for plant in Plant::ALL {
        let mut hits = programs(40).zip(0..).map(|(text, seed)| {
            let hits = JUDGE.planted(&text, plant, Some(seed));
            hits.unwrap_or_else(|violation| panic!("seed {seed}: {violation:#?}"))
        });
        assert!(hits.any(|hits| hits > 0), "the interpreter never hits a {plant:?}");
    }
}

#[test]
fn each_pass_keeps_programs_right_and_changes_one_in_twenty() {
    let mut census = Census { programs: 40, ..Census::default() };
    let texts: Vec<String> = programs(census.programs.into()).collect();
    for pass in JUDGE.pass_names() {
        let changes = |text: &&String| {
            JUDGE.settings_of(pass).into_iter().any(|passes| {
                let order = Order { passes, whole_module: true };
                JUDGE.preserved(text, &order).unwrap_or_else(|violation| {
                    panic!(
                        "{}",
                        JUDGE.reduce(&Property::Preserved(order), text, violation, &|_| {})
                    )
                })
            })
        };
        // Two settle the matter.
        census.changed.insert(pass, texts.iter().filter(changes).take(2).count() as u32);
    }
    let idle: Vec<_> = census.shares().filter(|&(_, share)| share < 5.0).collect();
    assert!(idle.is_empty(), "the generator gives these too little to do: {idle:?}");
}

#[test]
fn any_order_of_passes_keeps_programs_right() {
    let property: fn(Trial, Vec<u8>, bool) -> TestResult = |trial, choices, whole_module| {
        holds(Property::Preserved(order(&choices, whole_module)), &trial.text())
    };
    seeded(3, 6, SIZE as usize).quickcheck(property);
}

#[test]
fn each_pipeline_keeps_programs_right_on_any_number_of_threads() {
    let property: fn(Trial, bool) -> TestResult = |trial, whole_module| {
        let orders = JUDGE.pipelines().map(|passes| Order { passes, whole_module });
        let properties =
            orders.flat_map(|order| [Property::Preserved(order.clone()), Property::Threads(order)]);
        let mut results = properties.map(|property| holds(property, &trial.text()));
        results.find(TestResult::is_failure).unwrap_or_else(TestResult::passed)
    };
    seeded(4, 2, SIZE as usize).quickcheck(property);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let property: fn(Trial, Vec<u8>) -> TestResult =
        |trial, choices| holds(Property::Threads(order(&choices, true)), &trial.text());
    seeded(5, 4, SIZE as usize).quickcheck(property);
}

#[test]
fn inference_restores_stripped_programs_with_no_more_retains() {
    let property: fn(Trial) -> TestResult =
        |trial| holds(Property::Inferred, &trial.blind_to_lifetimes().text());
    seeded(7, 20, SIZE as usize).quickcheck(property);
}

#[test]
fn runs_bear_out_the_analyses() {
    let confirmed = programs(6).map(|text| {
        let Confirmed { overlaps, unwritten, callees, zeros } = confirm_analyses(&text)
            .unwrap_or_else(|violation| {
                panic!("{}", JUDGE.reduce(&Property::Analyses, &text, violation, &|_| {}))
            });
        [overlaps, unwritten, callees, zeros]
    });
    let totals = confirmed.fold([0; 4], |sums, more| std::array::from_fn(|i| sums[i] + more[i]));
    assert!(totals.iter().all(|&total| total > 0), "a kind of claim is never made: {totals:?}");
}

#[test]
fn damaged_text_makes_nothing_panic() {
    let property: fn(Trial, u64) -> TestResult =
        |trial, seed| holds(Property::Robust, &damage(&trial.text(), seed));
    seeded(6, 20, 2).quickcheck(property);
}
