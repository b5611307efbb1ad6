//! `unbazel verify`.

use camino::Utf8PathBuf;
use unbazel_bazel::Pattern;
use unbazel_ir::{Diagnostic, RelPath};

use crate::config::Config;
use crate::exit::{Exit, Failure};
use crate::pipeline::Analysis;
use crate::place::Place;
use crate::terminal;
use crate::verify::{self, Request};

const EXAMPLES: &str = "\
Examples:
  unbazel verify
  unbazel verify //net/... --bazel bazelisk -- -c opt --config=asan
  unbazel verify --json -- //... -//experimental/...";

/// Compare the conversion with what your Bazel would build
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Target patterns [default: those recorded, else //...]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,

    /// The Bazel to run
    #[arg(long, value_name = "PATH", default_value = "bazel")]
    bazel: Utf8PathBuf,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// The configuration, as `bazel test` takes it; negative patterns go here too
    #[arg(last = true, value_name = "BAZEL_FLAG")]
    flags: Vec<String>,
}

pub fn run(args: Args, place: &Place) -> Result<Exit, Failure> {
    let (mut texts, mut flags) = (args.patterns, Vec::<String>::new());
    for word in args.flags {
        let is_value =
            flags.last().is_some_and(|flag| flag.starts_with("--") && !flag.contains('='));
        let is_negative = word.strip_prefix('-').is_some_and(|it| it.starts_with(['/', '@', ':']));
        let is_pattern = is_negative || !is_value && word.starts_with(['/', '@', ':']);
        if is_pattern { texts.push(word) } else { flags.push(word) }
    }
    let parse = |texts: &[String], folder: &RelPath| {
        texts.iter().map(|text| Pattern::parse(text, folder)).collect::<Result<Vec<_>, _>>()
    };
    let mut config = Config::read(place.root())?;
    let mut patterns = parse(&texts, &place.package())?;
    if patterns.first().is_none_or(|first| first.negative) {
        let everything = ["//...".to_owned()];
        let start =
            if config.patterns.is_empty() { &everything } else { config.patterns.as_slice() };
        patterns.splice(..0, parse(start, &RelPath::default())?);
    }
    if config.outputs.is_empty() {
        config.patterns = patterns.iter().map(Pattern::to_string).collect();
    }
    let analysis = Analysis::run(place.root(), config)?;
    analysis.warn();

    // Bazel runs in the workspace root, and a bare name is looked up on PATH. A link is not
    // followed, since Bazelisk and wrappers go by their own names.
    let program = match args.bazel.components().count() {
        0 | 1 => args.bazel,
        _ => place.resolve(".".as_ref()).join(args.bazel),
    };
    let report = verify::run(&analysis, Request { program, patterns: &patterns, flags: &flags })?;
    if args.json {
        let json = serde_json::to_string_pretty(&report)
            .map_err(|error| Diagnostic::error("io", error.to_string()))?;
        terminal::print(json + "\n");
    } else {
        terminal::print(&report);
    }
    Ok(if report.findings.differences.is_empty() { Exit::Done } else { Exit::Difference })
}
