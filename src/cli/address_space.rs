//! Working under a limit on address space, as `ulimit -v` sets.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use signal_hook::consts::SIGABRT;

use super::Status;

/// Whether an allocation has failed, once that is watched for.
static REFUSED: OnceLock<Arc<AtomicBool>> = OnceLock::new();
/// The temporary file that is being written.
static UNFINISHED: Mutex<Option<PathBuf>> = Mutex::new(None);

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

/// Runs `write`, and removes the file at `path` if memory runs out meanwhile, as no destructor will.
pub fn while_unfinished<T>(path: &Path, write: impl FnOnce() -> T) -> T {
    let set = |path| *UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner) = path;
    set(Some(path.to_owned()));
    let outcome = write();
    set(None);
    outcome
}

/// Records that an allocation has failed.
#[cold]
pub fn note_refusal() {
    REFUSED.get().into_iter().for_each(|refused| refused.store(true, Ordering::SeqCst));
    if let Some(path) = UNFINISHED.try_lock().ok().and_then(|mut path| path.take()) {
        _ = std::fs::remove_file(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_allocation_removes_the_unfinished_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let ask_too_much = || {
            std::hint::black_box(&mut Vec::<u8>::new())
                .try_reserve(isize::MAX as usize)
                .unwrap_err()
        };
        while_unfinished(file.path(), || ());
        ask_too_much();
        assert!(file.path().exists());
        while_unfinished(file.path(), ask_too_much);
        assert!(!file.path().exists());
    }
}
