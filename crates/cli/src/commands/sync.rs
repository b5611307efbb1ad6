//! `unbazel sync`.

use camino::Utf8Path;
use unbazel_bazel::without_secrets;
use unbazel_ir::{Code, Diagnostic};
use unbazel_sync::{Change, Plan};

use crate::config::{Config, FILE_NAME};
use crate::drift::cache::{LastRun, Stored};
use crate::drift::revision::{self, Revision};
use crate::drift::{self, Drift, Format, Recording};
use crate::exit::{Exit, Failure};
use crate::paths::Paths;
use crate::pipeline::{self, Analysis};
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

    /// Undo edits to generated text, and keep your own
    #[arg(long)]
    force: bool,

    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Args {
    fn shown<'a>(&self, plan: &'a Plan) -> &'a [Change] {
        if self.check { plan.drift() } else { plan.changes() }
    }
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    // A diff can show a login that an earlier release recorded.
    let print = |text: String| terminal::print(without_secrets(&text));
    let drifts = sync(&args, paths)
        .inspect_err(|Failure(errors)| print(args.format.errors(paths, errors)))?;
    print(args.format.result(paths, &drifts, args.check));
    Ok(if args.check && !drifts.is_empty() { Exit::Difference } else { Exit::Done })
}

fn sync(args: &Args, paths: &Paths) -> Result<Vec<Drift>, Failure> {
    let root = paths.root();
    let _lock = pipeline::lock(root)?;
    timings::begin("cache");
    let stored = Stored::read(root);
    let last = stored.as_ref().and_then(Stored::last_run);
    let stale = last.as_ref().and_then(|last| Some((last, last.stale(root)?)));
    if let Some((last, stale)) = stale {
        let drifts =
            if stale.is_empty() { Some(Vec::new()) } else { revise(args, root, last, &stale)? };
        if let Some(drifts) = drifts {
            terminal::note(last.warnings.as_deref().unwrap_or_default());
            return Ok(drifts);
        }
    }

    let mut recording = Recording::begin(root);
    let config = Config::read(root)?;
    // The last back end takes its files with it, like any other that is removed from the file.
    if config.outputs.is_empty()
        && (!config.exists() || unbazel_sync::written_files(root)?.is_empty())
    {
        let message = format!("there is nothing to sync: no {FILE_NAME} records a conversion");
        let help = "run `unbazel convert --to cmake` or `--to cargo` first".to_owned();
        return Err(Diagnostic::error(Code::NoBackEnd, message).with_help(help).into());
    }
    let mut analysis = Analysis::run(root, config)?;
    let translations = analysis.translations();
    let mut plan = pipeline::plan(root, &translations, args.force)?;
    if analysis.has_new_choices() {
        analysis.record(&mut plan)?;
    }
    let drifts = drift::explain(&analysis, args.shown(&plan), last.as_ref());
    let warnings = terminal::rendered(&[&analysis.warnings(), plan.warnings()].concat());
    terminal::note(&warnings);

    if !args.check {
        recording.apply(plan)?;
        recording.finish(&analysis, &translations, warnings);
    }
    pipeline::leak((analysis, translations));
    Ok(drifts)
}

/// Updates only the packages that changed. `None` if the change needs a whole run.
fn revise(
    args: &Args,
    root: &Utf8Path,
    last: &LastRun,
    stale: &[usize],
) -> Result<Option<Vec<Drift>>, Failure> {
    let mut recording = Recording::begin(root);
    let details = revision::details(root, last, stale);
    let Some((revision, plan)) =
        details.as_ref().and_then(|it| Revision::new(root, last, stale, it))
    else {
        return Ok(None);
    };
    let drifts = drift::explain(&revision.analysis, args.shown(&plan), Some(last));
    if !args.check {
        recording.apply(plan)?;
        recording.finish_revision(last, revision);
    }
    Ok(Some(drifts))
}
