//! `unbazel review`.

use std::io::IsTerminal;

use unbazel_ir::{Code, Diagnostic};

use crate::back_end::BackEnd;
use crate::exit::{Exit, Failure, io_error};
use crate::paths::Paths;
use crate::pipeline::{self, Analysis};
use crate::review::{self, Answer, Store, Verdict};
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

    let mut verdicts = Vec::new();
    for (index, proposal) in store.proposals.iter().enumerate() {
        let position = format!("{}/{}", index + 1, store.proposals.len());
        let Answer { verdict, is_for_all } = match for_the_rest {
            Some(verdict) => Answer { verdict, is_for_all: true },
            None => review::ask(&term, &analysis, proposal, &position)
                .map_err(|error| io_error("read from the terminal", &error))?,
        };
        for_the_rest = is_for_all.then_some(verdict);
        let _lock = pipeline::lock(root)?;
        match verdict {
            Verdict::Accept => store.accept(proposal)?,
            Verdict::Reject => store.reject(proposal)?,
            Verdict::Skip => {}
        }
        verdicts.push(verdict);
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
