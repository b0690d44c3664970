//! A bar on standard error, which shows only on a terminal and only once work has taken a while.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

static IS_ON: AtomicBool = AtomicBool::new(false);
static STEPS: AtomicU64 = AtomicU64::new(0);
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts showing phases if there is a terminal to show them on, and says whether there is.
pub fn start() -> bool {
    let draw = || {
        thread::sleep(PATIENCE);
        loop {
            if let Some(bar) = &*bar() {
                if bar.is_hidden() {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                // The length is an estimate, so the bar waits short of its end.
                let last = bar.length().map_or(u64::MAX, |length| length * 99 / 100);
                bar.set_position(STEPS.load(Relaxed).min(last));
                bar.tick();
            }
            thread::sleep(TICK);
        }
    };
    let is_on = io::stderr().is_terminal() && thread::Builder::new().spawn(draw).is_ok();
    IS_ON.store(is_on, Relaxed);
    is_on
}

/// Counts one step of the current phase.
pub fn step() {
    STEPS.fetch_add(1, Relaxed);
}

/// Takes the bar off the screen while `write` writes there.
pub fn suspend(write: impl FnOnce()) {
    match &*bar() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

/// One part of the work, which is shown until this is dropped.
pub struct Phase(());

impl Phase {
    /// A phase of unknown length.
    pub fn open(label: &str) -> Self {
        Self::show(label, "", || None)
    }

    /// A phase in which passes and checks run on a function about `length()` times.
    pub fn of_spans(label: &str, length: impl FnOnce() -> usize) -> Self {
        Self::show(label, "[{bar:30}] {percent}% ", || Some(length() as u64))
    }

    fn show(label: &str, gauge: &str, length: impl FnOnce() -> Option<u64>) -> Self {
        if IS_ON.load(Relaxed)
            && let Ok(style) =
                ProgressStyle::with_template(&format!("{{spinner}} {label} {gauge}{{elapsed}}"))
        {
            STEPS.store(0, Relaxed);
            let hidden = ProgressBar::with_draw_target(length(), ProgressDrawTarget::hidden());
            *bar() = Some(hidden.with_style(style.progress_chars("=> ")));
        }
        Self(())
    }
}

impl Drop for Phase {
    fn drop(&mut self) {
        bar().take().inspect(|bar| bar.finish_and_clear());
    }
}
