//! Ends the program with a message and exit code 2 when an input runs away in a manner that the
//! evaluator cannot turn into an error. That happens only during evaluation, before any write.

mod clock;
mod memory;
#[cfg(unix)]
mod stack;

use std::fmt::Display;
use std::time::Duration;

use unbazel_bazel::activity;
use unbazel_ir::{Code, Diagnostic};

use crate::exit::Exit;
use crate::terminal;

/// The processor time of one thread, for one file, or for one run of a rule's implementation.
const MAX_TIME: Duration = Duration::from_secs(10);
const HEARTBEAT: Duration = Duration::from_millis(200);

pub fn install() {
    #[cfg(unix)]
    stack::install();
    activity::set_clocks(clock::of_this_thread);
    // If this thread cannot start, the evaluator's limit on steps still ends every loop.
    let _ = std::thread::Builder::new().name("watchdog".to_owned()).spawn(watch);
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        // The `starlark` crate panics at a value of 4 GiB, before the allocator could refuse it.
        // The panic's payload is a plain string, so its text is the only thing to recognise it by.
        if panic.payload_as_str().is_some_and(|text| text.contains("must not exceed u32::MAX")) {
            memory::refuse_block();
        }
        default_hook(panic);
        let context = activity::current().map(|subject| format!(" while it evaluated {subject}"));
        let message = format!("unbazel met a fault of its own{}", context.unwrap_or_default());
        exit(Diagnostic::error(Code::Internal, message).with_help("please report it".to_owned()))
    }));
}

fn watch() {
    loop {
        std::thread::sleep(HEARTBEAT);
        if let Some(subject) = activity::charge(MAX_TIME) {
            stop(subject, format_args!("computes for more than {} seconds", MAX_TIME.as_secs()));
        }
    }
}

fn stop(subject: impl Display, excess: impl Display) -> ! {
    exit(Diagnostic::error(Code::Limit, format!("{subject} {excess}, which is the limit")))
}

fn exit(error: Diagnostic) -> ! {
    // A second thread that gets here waits, so that there is one message.
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| terminal::report(&[error]));
    std::process::exit(Exit::Error as i32)
}
