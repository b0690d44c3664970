//! Working under a limit on address space, as `ulimit -v` sets.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::SIGABRT;

use super::Status;

/// Whether an allocation has failed, once that is watched for.
static REFUSED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// The limit in bytes, if there is one.
pub fn limit() -> Option<u64> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    None
}

/// Rust says that an allocation has failed, and then aborts. Under a limit that is no fault of
/// ours, so the command ends as it does for any input that is too large. Any other abort is one.
pub fn refuse_what_does_not_fit() {
    if limit().is_some() {
        let refused = REFUSED.get_or_init(Arc::default).clone();
        for (status, when) in
            [(Status::Unusable, refused), (Status::Internal, Arc::new(true.into()))]
        {
            _ = signal_hook::flag::register_conditional_shutdown(SIGABRT, status as i32, when);
        }
    }
}

/// Records that an allocation has failed. It allocates nothing.
#[cold]
pub fn note_refusal() {
    REFUSED.get().into_iter().for_each(|refused| refused.store(true, Ordering::SeqCst));
}
