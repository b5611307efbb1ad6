//! The allocator, which refuses to let a value grow without end.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};

use mimalloc::MiMalloc;
use unbazel_bazel::activity;

const MIB: usize = 1 << 20;
/// Smaller blocks are not counted. The evaluator's own limits stop a flood of them.
const LARGE: usize = MIB / 16;
const MAX_BLOCK: usize = 1024 * MIB;
const MAX_TOTAL: usize = 3072 * MIB;

static TOTAL: AtomicUsize = AtomicUsize::new(0);

struct Bounded;

#[global_allocator]
static ALLOCATOR: Bounded = Bounded;

#[inline]
fn take(size: usize) {
    if size >= LARGE {
        let total = TOTAL.fetch_add(size, Ordering::Relaxed).saturating_add(size);
        if size > MAX_BLOCK {
            refuse_block();
        } else if total > MAX_TOTAL {
            refuse("in all", MAX_TOTAL);
        }
    }
}

#[inline]
fn give_back(size: usize) {
    if size >= LARGE {
        TOTAL.fetch_sub(size, Ordering::Relaxed);
    }
}

pub fn refuse_block() {
    refuse("for one value", MAX_BLOCK);
}

/// Returns if no input is being evaluated: then the size is that of the workspace itself.
#[cold]
fn refuse(scope: &str, limit: usize) {
    if let Some(subject) = activity::current() {
        // The message must not come back here.
        TOTAL.store(0, Ordering::Relaxed);
        super::stop(subject, format_args!("needs more than {} MiB of memory {scope}", limit / MIB));
    }
}

// SAFETY: every call is passed on to mimalloc unchanged.
unsafe impl GlobalAlloc for Bounded {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        take(layout.size());
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        take(layout.size());
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        give_back(layout.size());
        unsafe { MiMalloc.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        give_back(layout.size());
        take(size);
        unsafe { MiMalloc.realloc(block, layout, size) }
    }
}
