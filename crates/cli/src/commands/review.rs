//! `unbazel review`.

use std::io::IsTerminal;

use unbazel_ir::{Code, Diagnostic};

use crate::back_end::BackEnd;
use crate::exit::{Exit, Failure, io_error};
use crate::paths::Paths;
use crate::pipeline::{self, Analysis};
use crate::review::{self, Answer, Batch, Store, Verdict};
use crate::terminal;

const EXAMPLES: &str = "\
Examples:
  unbazel review
  unbazel review --accept";

/// Step through the changes since the snapshots, and accept or reject each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Accept every change; needs no terminal
    #[arg(long, conflicts_with = "reject")]
    accept: bool,

    /// Reject every change; needs no terminal
    #[arg(long)]
    reject: bool,

    /// Only this back end; may be repeated [default: those recorded, else cmake]
    #[arg(long, value_name = "BACK_END")]
    to: Vec<BackEnd>,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let root = paths.root();
    let lock = pipeline::lock(root)?;
    let analysis = Analysis::recorded(root)?;
    let store = Store::compare(&analysis, &args.to)?;
    let mut for_the_rest =
        args.accept.then_some(Verdict::Accept).or(args.reject.then_some(Verdict::Reject));
    let term = console::Term::stdout();
    let can_ask = term.is_term() && std::io::stdin().is_terminal();
    if !store.proposals.is_empty() && for_the_rest.is_none() && !can_ask {
        let message = format!(
            "there is no terminal to review {} in",
            terminal::count(store.proposals.len(), "change")
        );
        let help =
            "see them with `unbazel snapshot --check`, and settle them with --accept or --reject";
        return Err(Diagnostic::error(Code::NoTerminal, message).with_help(help.to_owned()).into());
    }
    store.drop_outdated()?;
    // No other run should have to wait while a person thinks.
    drop(lock);

    let (overview, mut batches) =
        review::gather(&analysis, &store, &Vec::from_iter(&store.proposals));
    if !batches.is_empty() {
        terminal::print(unbazel_bazel::without_secrets(&overview.text()));
    }
    let (mut verdicts, mut index) = (Vec::new(), 0);
    while let Some(batch) = batches.get(index) {
        let position = format!("{}/{}", index + 1, batches.len());
        let answer = match for_the_rest {
            Some(verdict) => Some(Answer { verdict, is_for_all: true }),
            None => review::ask(&term, &analysis, batch, &position)
                .map_err(|error| io_error("read from the terminal", &error))?,
        };
        let Some(Answer { verdict, is_for_all }) = answer else {
            let alone = |it: &_| Batch { proposals: vec![*it], edits: batch.edits.clone() };
            let each = Vec::from_iter(batch.proposals.iter().map(alone));
            batches.splice(index..=index, each);
            continue;
        };
        for_the_rest = is_for_all.then_some(verdict);
        let _lock = pipeline::lock(root)?;
        for proposal in &batch.proposals {
            match verdict {
                Verdict::Accept => store.accept(proposal)?,
                Verdict::Reject => store.reject(proposal)?,
                Verdict::Skip => {}
            }
            verdicts.push(verdict);
        }
        index += 1;
    }

    let [accepted, rejected, skipped] = [Verdict::Accept, Verdict::Reject, Verdict::Skip]
        .map(|it| verdicts.iter().filter(|own| **own == it).count());
    terminal::print(match verdicts.len() {
        0 => "There is nothing to review.\n".to_owned(),
        _ => format!("Accepted {accepted}, rejected {rejected}, skipped {skipped}.\n"),
    });
    if rejected > 0 {
        terminal::print(
            "`unbazel snapshot --check` fails until the rejected changes are undone in the Bazel files.\n",
        );
    }
    Ok(Exit::Done)
}
