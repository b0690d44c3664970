//! Memory from mimalloc.
//!
//! Unlike the `mimalloc` crate, this takes the allocator's short path where no alignment is asked
//! for, and remembers whether a request has failed.
//!
//! The invariant is that of [`GlobalAlloc`]: mimalloc's functions keep it as C's do, and align
//! every block to at least a word.

#![expect(unsafe_code, reason = "the measured gain is in docs/performance.md")]

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{c_long, c_void};

use libmimalloc_sys::{
    mi_free, mi_malloc, mi_malloc_aligned, mi_option_set_default, mi_option_t,
    mi_option_use_numa_nodes, mi_realloc, mi_realloc_aligned, mi_zalloc_aligned,
};

use super::address_space::note_refusal;

const WORD: usize = size_of::<usize>();

pub struct Allocator;

/// Lets freed memory wait longer before it goes back to the system. Each pass over a large
/// function would otherwise have its tables cleared and mapped anew.
pub fn keep_freed_memory() {
    /// `mi_option_purge_delay`, which the bindings leave out.
    const PURGE_DELAY: mi_option_t = mi_option_use_numa_nodes - 1;
    const MILLISECONDS: c_long = 500;
    // SAFETY: no other thread is running yet.
    unsafe { mi_option_set_default(PURGE_DELAY, MILLISECONDS) }
}

#[inline]
fn checked(block: *mut c_void) -> *mut u8 {
    if block.is_null() {
        note_refusal();
    }
    block.cast()
}

// SAFETY: by the invariant. Callers pass only blocks that came from here.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(match layout.align() {
            ..=WORD => unsafe { mi_malloc(layout.size()) },
            align => unsafe { mi_malloc_aligned(layout.size(), align) },
        })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { mi_zalloc_aligned(layout.size(), layout.align()) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(match layout.align() {
            ..=WORD => unsafe { mi_realloc(block.cast(), size) },
            align => unsafe { mi_realloc_aligned(block.cast(), size, align) },
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        unsafe { mi_free(block.cast()) }
    }
}
