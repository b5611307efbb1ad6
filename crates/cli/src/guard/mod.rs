//! Ends the program with a message and exit code 2 when an input runs away in a manner that the
//! evaluator cannot turn into an error. That happens only during evaluation, before any write.

mod memory;
#[cfg(unix)]
mod stack;

use std::fmt::Display;
use std::time::{Duration, Instant};

use unbazel_bazel::activity;
use unbazel_ir::Diagnostic;

use crate::exit::Exit;
use crate::{terminal, usage};

/// For one file, or for one run of a rule's implementation.
const MAX_TIME: Duration = Duration::from_secs(10);
const HEARTBEAT: Duration = Duration::from_millis(200);

pub fn install() {
    #[cfg(unix)]
    stack::install();
    // Without the thread, the limit on ticks still ends every loop.
    let _ = std::thread::Builder::new().name("watchdog".to_owned()).spawn(watch);
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        // The `starlark` crate panics at a value of 4 GiB, before it asks for the memory.
        if panic.payload_as_str().is_some_and(|text| text.contains("must not exceed u32::MAX")) {
            memory::refuse_block();
        }
        default_hook(panic);
        let place = activity::current().map(|subject| format!(" while it evaluated {subject}"));
        let message = format!("unbazel met a fault of its own{}", place.unwrap_or_default());
        exit(Diagnostic::error("internal", message).with_help("please report it".to_owned()))
    }));
}

fn watch() {
    let mut last = (Instant::now(), usage::processor_time());
    loop {
        std::thread::sleep(HEARTBEAT);
        let now = (Instant::now(), usage::processor_time());
        // Neither a slow disk nor a busy machine counts against the input.
        let computed = now.1.zip(last.1).map_or(Duration::MAX, |(a, b)| a.saturating_sub(b));
        if let Some(subject) = activity::charge((now.0 - last.0).min(computed), MAX_TIME) {
            stop(subject, format_args!("computes for more than {} seconds", MAX_TIME.as_secs()));
        }
        last = now;
    }
}

fn stop(subject: impl Display, excess: impl Display) -> ! {
    exit(Diagnostic::error("limit", format!("{subject} {excess}, which is the limit")))
}

fn exit(error: Diagnostic) -> ! {
    // A second thread that gets here waits, so that there is one message.
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| terminal::report(&[error]));
    std::process::exit(Exit::Error as i32)
}
