//! The interpreter and the back end both give the stated results for `corners.sil`.

use ossa::codegen::Stop;
use ossa::interp::{FaultKind, RunOptions, Value};

use crate::{call, checking_leaks, compile, read};

/// No result stands for a trap.
#[track_caller]
fn gives(entry: &str, numbers: &[i64], result: Option<i64>) {
    let module = read(include_str!("corners.sil"));
    let arguments = numbers.iter().map(|&number| Value::Int(number.into())).collect();
    let run = ossa::interp::run(&module, &RunOptions { arguments, ..RunOptions::entry(entry) });
    let native = call(&mut compile(&module, entry, checking_leaks()), entry, numbers).outcome;
    assert!(run.leaks.is_empty());
    match result {
        Some(result) => {
            assert_eq!((run.outcome.unwrap(), native), (Value::Int(result.into()), Ok(result)))
        }
        None => {
            assert_eq!(run.fault_kind(), Some(FaultKind::Trap));
            assert!(matches!(native, Err(Stop::Trap(_))), "{native:?}");
        }
    }
}

#[test]
fn a_weak_reference_is_not_plain_data() {
    gives("weak_is_plain_data", &[], Some(0));
}

#[test]
fn the_fields_of_a_box_do_not_overlap() {
    gives("first_field_of_box", &[], Some(7));
}

#[test]
fn a_dropped_deinit_stays_dropped_after_a_move() {
    gives("moved_without_deinit", &[], Some(1));
}

#[test]
fn a_remainder_traps_where_the_quotient_would_overflow() {
    gives("least_modulo", &[10], Some(-8));
    gives("least_modulo", &[-1], None);
}
