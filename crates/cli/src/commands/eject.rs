//! `unbazel eject`.

use std::io::ErrorKind;

use camino::Utf8Path;
use unbazel_bazel::{Pattern, Scope};
use unbazel_ir::{Code, Diagnostic};

use crate::config::{Config, FILE_NAME};
use crate::consent;
use crate::exit::{Exit, Failure, io_error};
use crate::gaps::{self, Cause};
use crate::paths::Paths;
use crate::pipeline::{self, Analysis, Translation};
use crate::terminal::{self, count};

/// The most targets that are named for one root cause.
const MAX_TARGETS: usize = 5;

const EXAMPLES: &str = "\
Examples:
  unbazel eject //net     Maintain this package's files by hand from now on
  unbazel eject           End the migration, once no gap is left
  unbazel eject --force   End it, and do without what is not converted";

/// Take generated files over for good, removing unbazel's marks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The packages to take over [default: everything; unbazel.toml and .unbazel go too]
    #[arg(value_name = "PACKAGE")]
    packages: Vec<String>,

    /// End the migration although gaps remain
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let root = paths.root();
    let packages: Vec<String> =
        args.packages.iter().map(|text| package(text, paths)).collect::<Result<_, _>>()?;
    let _lock = pipeline::lock(root)?;
    let outside = consent::outside(None);
    let plan = if packages.is_empty() {
        if !args.force {
            refuse_gaps(paths)?;
        }
        let mut plan = unbazel_sync::eject(root, &outside)?;
        plan.also_write(FILE_NAME, None)?;
        plan.also_write(unbazel_bazel::LOCK_FILE, None)?;
        if plan.changes().is_empty() {
            let message = "there is nothing to eject: this workspace has no conversion";
            return Err(Diagnostic::error(Code::NoBackEnd, message).into());
        }
        plan
    } else {
        unbazel_sync::eject_packages(root, &packages, &outside)?
    };
    let files = count(plan.changes().iter().filter(|it| it.back_end.is_some()).count(), "file");
    plan.apply()?;

    if packages.is_empty() {
        remove_state(root)?;
        terminal::print(format_args!(
            "Removed the marks from {files}, and {FILE_NAME}. The build is yours.\n"
        ));
    } else {
        let packages = packages.join(", ");
        terminal::print(format_args!(
            "Removed the marks from {files}. unbazel will leave {packages} alone.\n"
        ));
    }
    Ok(Exit::Done)
}

/// Fails if gaps remain, since after a full eject nothing lists them and nothing can fill them.
fn refuse_gaps(paths: &Paths) -> Result<(), Failure> {
    let config = Config::read(paths.root())?;
    if config.outputs.is_empty() {
        return Ok(());
    }
    let analysis = Analysis::run(paths.root(), config).map_err(|Failure(mut errors)| {
        let error = Diagnostic::error(Code::Gaps, "cannot tell whether gaps remain");
        errors.insert(0, error.with_help("`unbazel eject --force` does not ask".to_owned()));
        errors
    })?;
    let errors: Vec<_> =
        analysis.translations().iter().filter_map(|it| gaps_of(paths, it)).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
}

fn gaps_of(paths: &Paths, translation: &Translation) -> Option<Diagnostic> {
    let list = translation.folder.join(&*gaps::list_name(translation.back_end));
    let (problem, cure) = match translation.causes.as_slice() {
        // The Bazel files have no gap any more, but the output was written when they had.
        [] if list.exists() => {
            (format!("the gaps that {} lists", paths.show(&list)), "run `unbazel sync`")
        }
        [] => return None,
        causes => {
            let lines: Vec<String> = causes.iter().map(describe).collect();
            (
                format!("{}\n{}", count(causes.len(), "gap"), lines.join("\n")),
                "settle each with its line under [map] and run `unbazel sync`",
            )
        }
    };
    let message = format!("the {} build still has {problem}", translation.back_end.title());
    let help = format!("{cure}, or do without them with `unbazel eject --force`");
    Some(Diagnostic::error(Code::Gaps, message).with_help(help))
}

fn describe(Cause { subject, reason, targets, limited, remedy, .. }: &Cause) -> String {
    let mut names: Vec<String> = targets.iter().chain(limited).map(ToString::to_string).collect();
    if names.len() > MAX_TARGETS {
        let more = format!("and {} more", names.len() - MAX_TARGETS);
        names.splice(MAX_TARGETS.., [more]);
    }
    let blocks =
        if names.is_empty() { String::new() } else { format!(" blocks {}", names.join(", ")) };
    format!("{subject}{blocks}: {reason}\n  {remedy}")
}

/// Removes the cache, and its folder unless people have put something there.
fn remove_state(root: &Utf8Path) -> Result<(), Diagnostic> {
    use ErrorKind::{DirectoryNotEmpty, NotADirectory, NotFound};
    let state = unbazel_sync::STATE_FOLDER;
    let removals = [
        std::fs::remove_dir_all(unbazel_sync::cache_folder(root)),
        std::fs::remove_dir(root.join(state)),
    ];
    let mut errors = removals.into_iter().filter_map(Result::err);
    match errors.find(|error| !matches!(error.kind(), NotFound | NotADirectory | DirectoryNotEmpty))
    {
        Some(error) => Err(io_error(format_args!("remove {state}"), &error)
            .with_help("the marks are gone, so only that folder is left to delete".to_owned())),
        None => Ok(()),
    }
}

/// A package as the manifest names it.
fn package(text: &str, paths: &Paths) -> Result<String, Diagnostic> {
    let wrong = || {
        Diagnostic::error(Code::InvalidPattern, format!("'{text}' is not a package"))
            .with_help("name one like //net, or // for the root".to_owned())
    };
    let name = text.strip_suffix(":all").unwrap_or(text);
    match Pattern::parse(&format!("{name}:all"), &paths.package()).map_err(|_| wrong())? {
        Pattern { negative: false, repo, package, scope: Scope::Package } => {
            Ok(format!("{}//{package}", repo.map(|name| format!("@{name}")).unwrap_or_default()))
        }
        _ => Err(wrong()),
    }
}
