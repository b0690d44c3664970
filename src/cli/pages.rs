//! Chooses the size of the pages of memory.

/// Turns down the huge pages that the allocator asks for.
///
/// They pay where passes go over the same memory again and again. A run that touches each part
/// only a few times may wait longer for a virtual machine to provide them than they save.
pub fn keep_small() {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}
