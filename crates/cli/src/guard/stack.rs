//! Turns an overflow of the stack into a message. Freezing, comparing and collecting Starlark values
//! all recurse, and a loop can nest a value deeper than any stack.

use std::ffi::{c_int, c_void};
use std::io::{Cursor, Write};

use unbazel_bazel::{STACK_SIZE, activity};

use crate::exit::Exit;

pub fn install() {
    // SAFETY: a zeroed `sigaction` is a valid one with an empty mask. The handler runs on the
    // second stack that the standard library gives every thread.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_fault as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESETHAND;
        for signal in [libc::SIGSEGV, libc::SIGBUS] {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// The signal handler. If it returns, the fault happens again and ends the program as usual. It
/// allocates nothing, since the fault may have been in the allocator.
extern "C" fn on_fault(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid pointer, and both signals have an address.
    let address = unsafe { (*info).si_addr() } as usize;
    let Some(subject) = activity::overflowed(address) else { return };
    let mut message = Cursor::new([0; 1024]);
    let _ = writeln!(
        message,
        "error[limit]: {subject} has values nested too deep for {} MiB of stack, \
         which is the limit",
        STACK_SIZE >> 20
    );
    // SAFETY: the buffer holds that many bytes, and both calls are allowed in a signal handler.
    unsafe {
        libc::write(2, message.get_ref().as_ptr().cast(), message.position() as usize);
        libc::_exit(Exit::Error as c_int);
    }
}
