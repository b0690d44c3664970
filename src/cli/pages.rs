//! Chooses the size of the pages of memory.
//!
//! A huge page saves five hundred faults, but a virtual machine may take ten milliseconds to
//! provide one. They pay where passes go over the same memory again and again, and a single one
//! pays where it holds most of a run.

/// A smaller input touches too few pages for a huge one to pay.
const LEAST_BYTES: u64 = 32 << 10;

/// Settles the pages from here on, for a run on inputs of up to so many `bytes`.
pub fn choose(bytes: u64, has_passes: bool) {
    allow_huge(has_passes && bytes >= LEAST_BYTES);
}

fn allow_huge(_allowed: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(!_allowed);
}

/// The first page is touched before `main`, so its size is chosen from the raw arguments.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the measured gain is in docs/performance.md")]
mod first {
    use std::ffi::{CStr, c_char, c_int};

    const MOST_BYTES: u64 = 2 << 20;

    #[used]
    #[unsafe(link_section = ".init_array")]
    static BEFORE_MAIN: unsafe extern "C" fn(c_int, *const *const c_char) = choose;

    /// It allocates nothing. The invariant is glibc's: it passes the arguments that `main` gets.
    unsafe extern "C" fn choose(count: c_int, arguments: *const *const c_char) {
        // SAFETY: there are `count` strings, by the invariant.
        let words = (1..count as usize).map(|at| unsafe { CStr::from_ptr(*arguments.add(at)) });
        let sizes =
            words.filter_map(|word| rustix::fs::stat(word).ok()).map(|it| it.st_size as u64);
        super::allow_huge(
            sizes.max().is_some_and(|it| (super::LEAST_BYTES..MOST_BYTES).contains(&it)),
        );
    }
}
