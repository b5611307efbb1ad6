//! `unbazel snapshot`.

use crate::back_end::BackEnd;
use crate::config::SNAPSHOT_FOLDER;
use crate::drift::MAX_ALIKE;
use crate::exit::{Exit, Failure};
use crate::paint::{self, BOLD};
use crate::paths::Paths;
use crate::pipeline::{self, Analysis};
use crate::render::printable;
use crate::review::{self, Store};
use crate::terminal::{self, count};

const EXAMPLES: &str = "\
Examples:
  unbazel snapshot           The first time, record; later, leave changes for review
  unbazel snapshot --check   Fail if a translation differs from its snapshot";

/// Record each package's translation as an insta snapshot
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Write nothing; print what differs, and exit with 1 if anything does
    #[arg(long)]
    check: bool,

    /// Print the diff of each snapshot, even if many got the same change
    #[arg(long, requires = "check")]
    all_diffs: bool,

    /// Only this back end; may be repeated [default: those recorded, else cmake]
    #[arg(long, value_name = "BACK_END")]
    to: Vec<BackEnd>,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let _lock = pipeline::lock(paths.root())?;
    let analysis = Analysis::recorded(paths.root())?;
    let store = Store::compare(&analysis, &args.to)?;
    let (first, changed): (Vec<_>, Vec<_>) = store.proposals.iter().partition(|it| it.is_first);
    if !args.check {
        store.drop_outdated()?;
        first.iter().try_for_each(|proposal| store.accept(proposal))?;
        changed.iter().try_for_each(|proposal| store.propose(proposal))?;
    }

    let (overview, batches) = review::gather(&analysis, &store, &changed);
    let mut text = String::new();
    let mut show = |title: String, diff: String| {
        text += &format!("{BOLD}{}{BOLD:#}\n", printable(&title));
        text.extend(args.check.then(|| paint::diff(&diff) + "\n"));
    };
    for batch in &batches {
        if args.all_diffs || batch.proposals.len() <= MAX_ALIKE {
            batch.proposals.iter().for_each(|it| show(it.title(), it.diff()));
        } else {
            show(batch.title(), batch.proposals[0].diff());
        }
    }
    if !changed.is_empty() {
        text += &format!("{}{}\n", if args.check { "" } else { "\n" }, overview.text());
    }
    let (folder, number) =
        (paths.show(&paths.root().join(SNAPSHOT_FOLDER)), count(first.len(), "snapshot"));
    match (first.is_empty(), args.check) {
        (true, _) if changed.is_empty() => text += "The snapshots are up to date.\n",
        (true, _) => {}
        (false, true) => {
            text += &format!("{folder} lacks {number}. To record them, run `unbazel snapshot`.\n")
        }
        (false, false) => text += &format!("Recorded {number} in {folder}.\n"),
    }
    if !changed.is_empty() {
        text += &format!(
            "{} to accept or reject with `unbazel review`.\n",
            count(changed.len(), "change")
        );
    }
    terminal::print(unbazel_bazel::without_secrets(&text));
    Ok(if args.check && !store.proposals.is_empty() { Exit::Difference } else { Exit::Done })
}
