//! `unbazel sync`.

use std::collections::BTreeSet;

use camino::Utf8Path;
use unbazel_bazel::{LOCK_FILE, without_secrets};
use unbazel_ir::{Code, Diagnostic, FileSet, RelPath};
use unbazel_sync::Plan;

use crate::config::{Config, FILE_NAME};
use crate::drift::cache::LastRun;
use crate::drift::revision::Revision;
use crate::drift::{self, Findings, Format, Overview, Recording};
use crate::exit::{Exit, Failure};
use crate::paths::{Paths, resolve};
use crate::pipeline::{self, Analysis, Translation};
use crate::{git, terminal, timings};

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

    /// Print the diff of each file, even if many got the same change
    #[arg(long, requires = "check")]
    all_diffs: bool,

    /// Also exit with 1 if git has not staged every generated file
    #[arg(long)]
    staged: bool,

    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Args {
    fn findings<'a>(
        &self,
        analysis: &Analysis,
        outputs: impl IntoIterator<Item = (&'a Utf8Path, &'a FileSet)>,
        plan: &Plan,
        last: Option<&LastRun>,
    ) -> Findings {
        let changes = if self.check { plan.drift() } else { plan.changes() };
        let changed = drift::changed_inputs(analysis, changes, last);
        let drifts = drift::explain(analysis, changes, &changed);
        let overview = self.check.then(|| Overview::new(analysis, outputs, &drifts, &changed));
        Findings { drifts, overview }
    }
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    // A diff can show a login that an earlier release recorded.
    let print = |text: String| terminal::print(without_secrets(&text));
    let with_git = || {
        // Git is asked first, so that its failure changes nothing.
        let before = args.staged.then(|| unstaged(paths.root())).transpose()?;
        let findings = sync(&args, paths)?;
        let written = findings.drifts.iter().filter(|_| !args.check).map(|it| &it.change.path);
        let unstaged = before.map(|it| BTreeSet::from_iter(it.into_iter().chain(written.cloned())));
        Ok((findings, unstaged.unwrap_or_default()))
    };
    let (findings, unstaged) =
        with_git().inspect_err(|Failure(errors)| print(args.format.errors(paths, errors)))?;
    print(args.format.result(paths, &findings, args.all_diffs));
    if !unstaged.is_empty() {
        let shown = unstaged.iter().map(|it| paths.show(&resolve(paths.root(), it.as_ref())));
        let list: String = shown.map(|path| format!("  {path}\n")).collect();
        terminal::note(format!("These generated files are not staged. `git add` them:\n{list}"));
    }
    let differs = args.check && !findings.drifts.is_empty() || !unstaged.is_empty();
    Ok(if differs { Exit::Difference } else { Exit::Done })
}

/// The generated files and unbazel's records that the next commit would lack.
fn unstaged(root: &Utf8Path) -> Result<Vec<String>, Diagnostic> {
    let generated = unbazel_sync::written_files(root)?;
    let is_ours = |path: &String| {
        RelPath::new(path).is_some_and(|path| generated.contains(&path))
            || [FILE_NAME, LOCK_FILE].iter().chain(&unbazel_sync::RECORDS).any(|it| it == path)
    };
    Ok(git::unstaged(root)?.into_iter().filter(is_ours).collect())
}

fn sync(args: &Args, paths: &Paths) -> Result<Findings, Failure> {
    let root = paths.root();
    let _lock = pipeline::lock(root)?;
    timings::begin("cache");
    let last = LastRun::read(root);
    let stale = last.as_ref().and_then(|last| Some((last, last.stale(root)?)));
    if let Some((last, stale)) = stale {
        let findings = match stale.is_empty() {
            true => Some(Findings::default()),
            false => revise(args, root, last, &stale)?,
        };
        if let Some(findings) = findings {
            terminal::note(last.warnings.as_deref().unwrap_or_default());
            return Ok(findings);
        }
    }

    let mut recording = Recording::begin(root);
    let mut config = Config::read(root)?;
    config.keeps_ledger = !args.check;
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
    let outputs = translations.iter().map(Translation::located);
    let findings = args.findings(&analysis, outputs, &plan, last.as_ref());
    let warnings = terminal::rendered(&[&analysis.warnings(), plan.warnings()].concat());
    terminal::note(&warnings);

    if !args.check {
        recording.apply(plan)?;
        recording.finish(&analysis, &translations, warnings);
    }
    pipeline::leak((analysis, translations));
    Ok(findings)
}

/// Analyses only what the change reaches. `None` if the change needs a whole run.
fn revise(
    args: &Args,
    root: &Utf8Path,
    last: &LastRun<'static>,
    stale: &[usize],
) -> Result<Option<Findings>, Failure> {
    let mut recording = Recording::begin(root);
    let Some((revision, plan)) = Revision::new(root, last, stale, args.force) else {
        return Ok(None);
    };
    let outputs = revision.translations.iter().map(Translation::located);
    let findings = args.findings(&revision.analysis, outputs, &plan, Some(last));
    if !args.check {
        recording.apply(plan)?;
        recording.finish_revision(last, &revision);
    }
    pipeline::leak(revision);
    Ok(Some(findings))
}
