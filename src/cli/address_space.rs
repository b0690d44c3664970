//! Working under a limit on address space, as `ulimit -v` sets.

/// The limit in bytes, if there is one.
pub fn limit() -> Option<u64> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    None
}

/// Rust says that an allocation has failed, and then aborts. Under a limit that is no fault of
/// ours, so the command ends as it does for any input that is too large.
pub fn refuse_what_does_not_fit() {
    if limit().is_some() {
        let (status, always) = (super::Status::Unusable as i32, std::sync::Arc::new(true.into()));
        _ = signal_hook::flag::register_conditional_shutdown(
            signal_hook::consts::SIGABRT,
            status,
            always,
        );
    }
}
