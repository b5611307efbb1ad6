//! `unbazel eject`.

use unbazel_bazel::{Pattern, Scope};
use unbazel_ir::Diagnostic;

use crate::config::FILE_NAME;
use crate::exit::{Exit, Failure};
use crate::pipeline;
use crate::place::Place;
use crate::terminal::{self, count};

const EXAMPLES: &str = "\
Examples:
  unbazel eject //net   Maintain this package's files by hand from now on
  unbazel eject         End the migration";

/// Take generated files over for good, removing unbazel's marks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The packages to take over [default: everything; unbazel.toml and .unbazel go too]
    #[arg(value_name = "PACKAGE")]
    packages: Vec<String>,
}

pub fn run(args: Args, place: &Place) -> Result<Exit, Failure> {
    let root = place.root();
    let packages: Vec<String> =
        args.packages.iter().map(|text| package(text, place)).collect::<Result<_, _>>()?;
    let _lock = pipeline::lock(root)?;
    let plan = if packages.is_empty() {
        let mut plan = unbazel_sync::eject(root)?;
        plan.also_write(FILE_NAME, None)?;
        plan.also_write(unbazel_bazel::LOCK_FILE, None)?;
        if plan.changes().is_empty() {
            let message = "there is nothing to eject: this workspace has no conversion";
            return Err(Diagnostic::error("no-back-end", message).into());
        }
        plan
    } else {
        unbazel_sync::eject_packages(root, &packages)?
    };
    let files = count(plan.changes().iter().filter(|it| it.back_end.is_some()).count(), "file");
    plan.apply()?;

    if packages.is_empty() {
        let _ = std::fs::remove_dir_all(unbazel_sync::cache_folder(root));
        let _ = std::fs::remove_dir(root.join(unbazel_sync::STATE_FOLDER));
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

/// A package as the manifest names it.
fn package(text: &str, place: &Place) -> Result<String, Diagnostic> {
    let wrong = || {
        Diagnostic::error("invalid-pattern", format!("'{text}' is not a package"))
            .with_help("name one like //net, or // for the root".to_owned())
    };
    let name = text.strip_suffix(":all").unwrap_or(text);
    match Pattern::parse(&format!("{name}:all"), &place.package()).map_err(|_| wrong())? {
        Pattern { negative: false, repo, package, scope: Scope::Package } => {
            Ok(format!("{}//{package}", repo.map(|name| format!("@{name}")).unwrap_or_default()))
        }
        _ => Err(wrong()),
    }
}
