//! The `unbazel` command.

mod back_end;
mod cargo_files;
mod commands;
mod config;
mod consent;
mod drift;
mod excerpts;
mod exit;
mod gaps;
mod git;
mod guard;
mod handover;
mod paint;
mod past;
mod paths;
mod pipeline;
mod progress;
mod query;
mod references;
mod render;
mod report;
mod review;
mod sources;
mod suggestion;
mod summary;
mod terminal;
mod timings;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;
use crate::exit::{Exit, Failure};

fn main() -> ExitCode {
    if let Some(code) = unbazel_verify::act_as_recorder() {
        return code;
    }
    timings::begin("start");
    // Starlark makes and discards many errors. Under RUST_BACKTRACE, each would walk the stack.
    if std::env::var_os("RUST_LIB_BACKTRACE").is_none() {
        // SAFETY: there is no other thread yet.
        unsafe { std::env::set_var("RUST_LIB_BACKTRACE", "0") };
    }
    guard::install();
    let cli = Cli::parse();
    let wants_timings = cli.timings;
    let run = || {
        cli.run().unwrap_or_else(|Failure(diagnostics)| {
            terminal::report(&diagnostics);
            Exit::Error
        })
    };
    // Every stage recurses over dependencies, so all threads have a large stack.
    let exit = match unbazel_bazel::threads() {
        Ok(threads) => threads.install(run),
        Err(_) => run(),
    };
    if wants_timings {
        terminal::note(timings::table());
    }
    // The allocator's exit handler would give back, piece by piece, what the kernel takes at once.
    #[cfg(all(unix, not(debug_assertions)))]
    if std::io::Write::flush(&mut std::io::stdout()).is_ok() {
        // SAFETY: nothing is left to do or to write.
        unsafe { libc::_exit(exit as i32) }
    }
    ExitCode::from(exit as u8)
}
