//! The `unbazel` command.

mod back_end;
mod commands;
mod config;
mod drift;
mod excerpts;
mod exit;
mod gaps;
mod paint;
mod pipeline;
mod place;
mod progress;
mod query;
mod render;
mod report;
mod review;
mod summary;
mod terminal;
mod verify;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;
use crate::exit::{Exit, Failure};

fn main() -> ExitCode {
    let exit = Cli::parse().run().unwrap_or_else(|Failure(diagnostics)| {
        terminal::report(&diagnostics);
        Exit::Error
    });
    ExitCode::from(exit as u8)
}
