//! `unbazel report`.

use camino::Utf8PathBuf;

use crate::back_end::BackEnd;
use crate::exit::{Exit, Failure, io_error};
use crate::paths::Paths;
use crate::pipeline::Analysis;
use crate::{excerpts, report, terminal};

const EXAMPLES: &str = "\
Examples:
  unbazel report --out /tmp/report.html
  unbazel report --to cmake --to cargo --out /tmp/both.html";

/// Write one HTML page: Bazel beside its translation, the gaps, and the graph
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write the page
    #[arg(long, value_name = "FILE")]
    out: Utf8PathBuf,

    /// Show this back end; may be repeated [default: those recorded, else cmake]
    #[arg(long, value_name = "BACK_END")]
    to: Vec<BackEnd>,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let path = paths.destination(&args.out)?;
    let shown = paths.show(&path);
    report::check_replaceable(&path, &shown)?;
    let analysis = Analysis::recorded(paths.root())?;
    let page = report::page(&analysis, &excerpts::translations(&analysis, &args.to));
    // The page quotes Bazel files, in which an address may have a password.
    let page = unbazel_bazel::without_secrets(&page);
    unbazel_sync::write_atomically(&path, page.as_bytes())
        .map_err(|error| io_error(format_args!("write {shown}"), &error))?;
    terminal::print(format_args!("Wrote {shown}\n"));
    Ok(Exit::Done)
}
