//! `unbazel status`.

use serde::Serialize;
use unbazel_ir::Outcome;

use crate::back_end::BackEnd;
use crate::exit::{Exit, Failure};
use crate::paths::Paths;
use crate::pipeline::Analysis;
use crate::{gaps, terminal};

/// List every target and what became of it
#[derive(clap::Args)]
pub struct Args {
    /// Print an array of {label, kind, status, reason}
    #[arg(long)]
    json: bool,

    /// The back end to answer for [default: the first that is recorded]
    #[arg(long, value_name = "BACK_END")]
    to: Option<BackEnd>,
}

#[derive(Serialize)]
struct Row<'a> {
    label: String,
    kind: &'a str,
    status: &'static str,
    reason: Option<String>,
}

impl<'a> From<&'a Outcome> for Row<'a> {
    fn from(Outcome { label, rule, status, .. }: &'a Outcome) -> Self {
        let (label, reason) = (label.to_string(), gaps::reason(status));
        Self { label, kind: rule, status: status.name(), reason }
    }
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let analysis = Analysis::recorded(paths.root())?;
    analysis.warn();
    let outcomes = match args.to.or(analysis.config.outputs.keys().next().copied()) {
        Some(back_end) => analysis.translate(back_end).outcomes,
        None => analysis.project.outcomes,
    };
    let rows: Vec<Row> = outcomes.iter().map(Row::from).collect();
    if args.json {
        terminal::print_json(&rows)?;
    } else {
        let width = rows.iter().map(|row| row.kind.len()).max().unwrap_or(0);
        let line = |Row { label, kind, status, reason }: &Row| {
            let reason = reason.as_ref().map(|text| format!("  ({text})")).unwrap_or_default();
            format!("{status:11}  {kind:width$}  {label}{reason}\n")
        };
        terminal::print(rows.iter().map(line).collect::<String>());
    }
    Ok(Exit::Done)
}
