//! `unbazel flags`.

use unbazel_ir::{Code, Diagnostic};

use crate::back_end::BackEnd;
use crate::exit::{Exit, Failure};
use crate::paths::Paths;
use crate::pipeline::Analysis;
use crate::terminal;

const EXAMPLES: &str = "\
Example:
  unbazel flags --to cmake -- -c opt --config=asan --//net:tls=false";

/// Spell Bazel flags for the converted build, one argument a line
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The build system to spell them for
    #[arg(long, value_name = "BACK_END")]
    to: BackEnd,

    /// Flags as `bazel test` takes them
    #[arg(last = true, value_name = "BAZEL_FLAG")]
    flags: Vec<String>,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let analysis = Analysis::recorded(paths.root())?;
    let config = analysis.workspace.command_line(&analysis.project, &args.flags)?;
    let arguments = args.to.arguments(&analysis.project, &config)?;
    if let Some(argument) = arguments.iter().find(|argument| argument.contains('\n')) {
        let message = format!("the argument {argument:?} does not fit on one line");
        return Err(Diagnostic::error(Code::InvalidFlag, message).into());
    }
    terminal::print(arguments.iter().map(|argument| format!("{argument}\n")).collect::<String>());
    Ok(Exit::Done)
}
