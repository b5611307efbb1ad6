//! `unbazel sync`.

use unbazel_ir::Diagnostic;

use crate::config::{Config, FILE_NAME};
use crate::drift::cache::Stored;
use crate::drift::{self, Drift, Format, Recording};
use crate::exit::{Exit, Failure};
use crate::pipeline::{self, Analysis};
use crate::place::Place;
use crate::{terminal, timings};

const EXAMPLES: &str = "\
Examples:
  unbazel sync
  unbazel sync --check --format github";

/// Bring the output up to date, with the choices in unbazel.toml
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write nothing; print what would change, and exit with 1 if anything would
    #[arg(long)]
    check: bool,

    /// Undo edits to generated text
    #[arg(long)]
    force: bool,

    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub fn run(args: Args, place: &Place) -> Result<Exit, Failure> {
    let drifts = sync(&args, place)
        .inspect_err(|Failure(errors)| terminal::print(args.format.errors(place, errors)))?;
    terminal::print(args.format.result(place, &drifts, args.check));
    Ok(if args.check && !drifts.is_empty() { Exit::Difference } else { Exit::Done })
}

fn sync(args: &Args, place: &Place) -> Result<Vec<Drift>, Failure> {
    let root = place.root();
    let _lock = pipeline::lock(root)?;
    timings::begin("cache");
    let stored = Stored::read(root);
    let last = stored.as_ref().and_then(Stored::last_run);
    if let Some(warnings) = last.as_ref().and_then(|last| last.still_holds(root)) {
        terminal::note(warnings);
        return Ok(Vec::new());
    }

    let mut recording = Recording::begin(root);
    let config = Config::read(root)?;
    if config.outputs.is_empty() {
        let message = format!("there is nothing to sync: no {FILE_NAME} records a conversion");
        let help = "run `unbazel convert --to cmake` or `--to cargo` first".to_owned();
        return Err(Diagnostic::error("no-back-end", message).with_help(help).into());
    }
    let mut analysis = Analysis::run(root, config)?;
    let translations = analysis.translations();
    let mut plan = pipeline::plan(root, &translations, args.force)?;
    if analysis.has_new_choices() {
        analysis.record(&mut plan)?;
    }
    let drifts = drift::explain(&analysis, plan.changes(), last.as_ref());
    let warnings = terminal::rendered(&[&analysis.warnings(), plan.warnings()].concat());
    terminal::note(&warnings);

    if !args.check {
        recording.note(&plan);
        pipeline::apply(plan)?;
        recording.finish(&analysis, &translations, warnings);
    }
    pipeline::abandon((analysis, translations));
    Ok(drifts)
}
