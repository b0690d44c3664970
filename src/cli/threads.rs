//! Starts as many threads as the work is worth.

use std::num::NonZeroUsize;

use super::address_space;
use super::status::{Failure, Status};

/// How much text it takes to make another thread worth starting, and how much if passes run on it.
const BYTES_PER_THREAD: u64 = 96 << 10;
const BYTES_PER_THREAD_WITH_PASSES: u64 = 32 << 10;
const MAX_THREADS: usize = 256;
/// Walks over types recurse, up to the limit of their nesting.
const STACK_BYTES: usize = 16 << 20;

/// A pool of `jobs` threads, or else of as many as suit inputs of up to so many `bytes`. The caller is one of them.
pub fn pool(
    jobs: Option<NonZeroUsize>,
    bytes: u64,
    has_passes: bool,
) -> Result<rayon::ThreadPool, Failure> {
    let threads =
        jobs.map_or_else(|| useful(bytes, has_passes), NonZeroUsize::get).min(affordable());
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|number| format!("worker {number}"))
        .stack_size(STACK_BYTES)
        .use_current_thread()
        .build()
        .map_err(|error| {
            Failure::message(Status::Unusable, format!("cannot start {threads} threads: {error}"))
        })
}

fn useful(bytes: u64, has_passes: bool) -> usize {
    let share = if has_passes { BYTES_PER_THREAD_WITH_PASSES } else { BYTES_PER_THREAD };
    match bytes / share {
        0 | 1 => 1,
        useful => std::thread::available_parallelism()
            .map_or(1, |cores| useful.min(cores.get() as u64) as usize),
    }
}

/// Each thread reserves address space for its stack and its heap, which `ulimit -v` counts.
fn affordable() -> usize {
    const SHARE: u64 = 512 << 20;
    address_space::limit()
        .map_or(MAX_THREADS, |limit| ((limit / SHARE) as usize).clamp(1, MAX_THREADS))
}
