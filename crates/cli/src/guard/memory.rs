//! The allocator, which refuses to let a value grow without end.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;
use unbazel_bazel::activity;

const MIB: usize = 1 << 20;
/// Smaller blocks are not counted. The evaluator's own limits stop a flood of them.
const LARGE: usize = MIB / 16;
const MAX_BLOCK: usize = 1024 * MIB;
/// The most memory for one file, or for one run of a rule. What other threads hold does not count.
const MAX_TOTAL: usize = 3072 * MIB;

struct Bounded;

#[global_allocator]
static ALLOCATOR: Bounded = Bounded;

#[inline]
fn take(size: usize) {
    if size >= LARGE {
        if size > MAX_BLOCK {
            refuse_block();
        } else if activity::take_memory(size) > MAX_TOTAL {
            refuse("in all", MAX_TOTAL);
        }
    }
}

#[inline]
fn give_back(size: usize) {
    if size >= LARGE {
        activity::give_back_memory(size);
    }
}

pub fn refuse_block() {
    refuse("for one value", MAX_BLOCK);
}

/// Ends the program if Starlark is being evaluated. Otherwise the workspace itself is that large.
#[cold]
fn refuse(scope: &str, limit: usize) {
    if let Some(subject) = activity::current() {
        // Reset the count, so that allocating the message does not hit the limit again.
        activity::give_back_memory(usize::MAX);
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
