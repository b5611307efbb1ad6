//! The command line, with a module for each command.

mod convert;
mod diff;
mod eject;
mod explain;
mod flags;
mod manuals;
mod query;
mod report;
mod review;
mod snapshot;
mod status;
mod sync;
mod translate;
mod verify;

use camino::Utf8PathBuf;
use clap::{Parser, Subcommand};

use crate::consent::{self, Consent};
use crate::exit::{Exit, Failure};
use crate::paths::Paths;

const EXAMPLES: &str = "\
Examples:
  unbazel convert --to cmake             Convert the whole workspace
  unbazel convert //net/... --to cargo   Convert some targets and what they need
  unbazel sync --check                   Fail if the output is out of date
  unbazel verify -- -c opt               Compare the conversion with Bazel's analysis

Exit codes:
  0 done, 1 drift or a difference, 2 an error (nothing changed), 3 gaps under --strict";

const STATUS_EXAMPLES: &str = "\
Examples:
  unbazel status
  unbazel status --to cargo --json";

/// Converts Bazel monorepos into standalone CMake and Cargo builds.
#[derive(Parser)]
#[command(name = "unbazel", version, after_help = EXAMPLES)]
pub struct Cli {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true, display_order = 100)]
    folder: Option<Utf8PathBuf>,

    /// Print where the time went, on standard error
    #[arg(long, global = true, display_order = 101)]
    pub timings: bool,

    /// Let the workspace's unbazel.toml do this; may be repeated
    #[arg(long, value_name = "WHAT", global = true, display_order = 102)]
    #[arg(value_delimiter = ',', env = "UNBAZEL_ALLOW", hide_env_values = true)]
    allow: Vec<Consent>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Convert(convert::Args),
    Translate(translate::Args),
    Sync(sync::Args),
    #[command(after_help = STATUS_EXAMPLES)]
    Status(status::Args),
    Explain(explain::Args),
    Flags(flags::Args),
    Query(query::Args),
    Diff(diff::Args),
    Snapshot(snapshot::Args),
    Review(review::Args),
    Report(report::Args),
    Verify(verify::Args),
    Eject(eject::Args),
    Completions(manuals::Completions),
    Man(manuals::Man),
}

impl Cli {
    pub fn run(self) -> Result<Exit, Failure> {
        consent::give(self.allow);
        let folder = self.folder.unwrap_or_else(|| ".".into());
        let paths = || Paths::find(&folder);
        match self.command {
            Command::Convert(args) => convert::run(args, &paths()?),
            Command::Translate(args) => translate::run(args, &folder),
            Command::Sync(args) => sync::run(args, &paths()?),
            Command::Status(args) => status::run(args, &paths()?),
            Command::Explain(args) => explain::run(args, &paths()?),
            Command::Flags(args) => flags::run(args, &paths()?),
            Command::Query(args) => query::run(args, &paths()?),
            Command::Diff(args) => diff::run(args, &paths()?),
            Command::Snapshot(args) => snapshot::run(args, &paths()?),
            Command::Review(args) => review::run(args, &paths()?),
            Command::Report(args) => report::run(args, &paths()?),
            Command::Verify(args) => verify::run(args, &paths()?),
            Command::Eject(args) => eject::run(args, &paths()?),
            Command::Completions(args) => Ok(manuals::completions(args)),
            Command::Man(args) => manuals::man(args, &folder),
        }
    }
}
