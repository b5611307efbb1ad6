//! `unbazel verify`.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use itertools::Itertools;
use serde::Serialize;
use unbazel_bazel::Pattern;
use unbazel_ir::{Code, Configuration, Diagnostic, NamedConfig, RelPath};
use unbazel_verify::{
    Build, Conversion, Counts, Difference, Findings, Kind, Report, Request, Skipped, System,
};

use crate::back_end::BackEnd;
use crate::config::Config;
use crate::exit::{Exit, Failure};
use crate::paint::{BOLD, diff_style};
use crate::paths::{Paths, resolve};
use crate::pipeline::{self, Analysis, Translation};
use crate::render::printable;
use crate::terminal::count;
use crate::{gaps, terminal};

const JSON_VERSION: u32 = 1;

/// The text names this many labels for each reason to skip targets. The JSON names them all.
const MAX_LABELS: usize = 3;

const EXAMPLES: &str = "\
Examples:
  unbazel verify
  unbazel verify --run
  unbazel verify //net/... --bazel bazelisk -- -c opt --config=asan
  unbazel verify --json -- //... -//experimental/...";

/// Compare the conversion with what your Bazel would build
///
/// This runs Bazel and the generated build, and so whatever the workspace tells them to run.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Target patterns [default: those recorded, else //...]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,

    /// The Bazel to run
    #[arg(long, value_name = "PATH", default_value = "bazel")]
    bazel: Utf8PathBuf,

    /// Also build and test on both sides, and compare results, generated files and symbols
    #[arg(long)]
    run: bool,

    /// Compare only the analysis, and run neither CMake nor Cargo
    #[arg(long, conflicts_with_all = ["run", "keep"])]
    analysis_only: bool,

    /// Leave the temporary build folders, and say where they are
    #[arg(long)]
    keep: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// The configuration, as `bazel test` takes it; negative patterns go here too
    #[arg(last = true, value_name = "BAZEL_FLAG")]
    flags: Vec<String>,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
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
    let mut config = Config::read(paths.root())?;
    let mut patterns = parse(&texts, &paths.package())?;
    if patterns.first().is_none_or(|first| first.negative) {
        let everything = ["//...".to_owned()];
        let start =
            if config.patterns.is_empty() { &everything } else { config.patterns.as_slice() };
        patterns.splice(..0, parse(start, &RelPath::default())?);
    }
    if config.outputs.is_empty() {
        config.patterns = patterns.iter().map(Pattern::to_string).collect();
    }
    let analysis = Analysis::run(paths.root(), config)?;
    analysis.warn();

    // Bazel runs in the workspace root, and a bare name is looked up on PATH. A link is not
    // followed, since Bazelisk and wrappers go by their own names.
    let program = match args.bazel.components().count() {
        0 | 1 => args.bazel,
        _ => paths.resolve(".".as_ref()).join(args.bazel),
    };
    let configuration = configuration(&analysis, &flags)?;
    let translations = analysis.translations();
    if args.run && translations.is_empty() {
        let error = Diagnostic::error(Code::InvalidFlag, "there is no converted build to run");
        return Err(error.with_help("run `unbazel convert` first".to_owned()).into());
    }
    let to_run = translations.iter().filter(|_| !args.analysis_only);
    let builds: Vec<Build> = to_run.map(|it| build(&analysis, it)).collect();
    let outcomes = translations.first().map_or(&analysis.project.outcomes, |it| &it.outcomes);
    let conversion = Conversion {
        root: &analysis.root,
        workspace: &analysis.workspace,
        project: &analysis.project,
        patterns: &analysis.config.patterns,
        outcomes: outcomes.iter().map(|outcome| (&outcome.label, outcome)).collect(),
        reason: gaps::reason,
        own_files: pipeline::options(&analysis.root, &analysis.config)?.hidden,
    };
    let flags = &[recorded_flags(&analysis), flags].concat();
    let request = Request {
        program,
        patterns: &patterns,
        flags,
        configuration: &configuration,
        builds: &builds,
        is_real: args.run,
        keeps_builds: args.keep,
        drift: drift(&analysis, &translations)?,
    };
    let Report { bazel_version, mut findings } = unbazel_verify::compare(&conversion, request)?;
    findings.differences.sort_by(|a, b| (&a.label, a.kind).cmp(&(&b.label, b.kind)));
    if args.json {
        let json = Json { version: JSON_VERSION, bazel: &bazel_version, findings: &findings };
        terminal::print_json(&json)?;
    } else {
        terminal::print(text(&bazel_version, &findings));
    }
    Ok(if findings.differences.is_empty() { Exit::Done } else { Exit::Difference })
}

fn build<'a>(analysis: &'a Analysis, translation: &'a Translation) -> Build<'a> {
    let Translation { back_end, folder, files, outcomes, .. } = translation;
    let project = analysis.project_for(*back_end);
    let arguments = move |configuration: &Configuration| {
        // Bazel builds the targets of every group.
        let mut configuration = configuration.clone();
        configuration
            .extend(project.identity.groups.values().map(|it| (it.clone(), "true".into())));
        back_end.arguments(&project, &NamedConfig::from(configuration))
    };
    Build {
        system: match back_end {
            BackEnd::Cmake => System::Cmake,
            BackEnd::Cargo => System::Cargo,
        },
        folder,
        files,
        outcomes: outcomes.iter().map(|outcome| (&outcome.label, outcome)).collect(),
        arguments: Box::new(arguments),
    }
}

/// The settings that the flags give. It is an error if a converted build cannot be set up that way.
fn configuration(analysis: &Analysis, flags: &[String]) -> Result<Configuration, Failure> {
    // A flag that the converted build has no counterpart for is let through, since this Bazel may
    // need it. Any effect that it has shows up as a difference.
    let config = NamedConfig::from(analysis.workspace.configuration(flags)?);
    for back_end in analysis.config.outputs.keys() {
        back_end.arguments(&analysis.project, &config)?;
    }
    Ok(config.configuration)
}

/// The entries of `unbazel.toml` that are flags of Bazel, so that both sides read the same sources.
fn recorded_flags(Analysis { root, config, .. }: &Analysis) -> Vec<String> {
    let folder = |path: &String| resolve(root, path.as_ref());
    let overrides =
        [("module", &config.module_overrides), ("repository", &config.repository_overrides)];
    let mut flags = Vec::new();
    for (kind, table) in overrides {
        flags.extend(
            table.iter().map(|(name, to)| format!("--override_{kind}={name}={}", folder(to))),
        );
    }
    flags.extend(config.registries.iter().map(|url| format!("--registry={url}")));
    flags.extend(config.distdirs.iter().map(|path| format!("--distdir={}", folder(path))));
    flags.extend(config.repo_env.iter().map(|(name, value)| format!("--repo_env={name}={value}")));
    flags
}

/// Reports each file on disk that differs from the conversion.
fn drift(analysis: &Analysis, translations: &[Translation]) -> Result<Findings, Failure> {
    let mut findings = Findings::default();
    if translations.is_empty() {
        let note = "nothing is converted yet, so no file on disk was checked";
        findings.notes.insert(note.to_owned());
        return Ok(findings);
    }
    // A forced plan has most edited files as changes, where an ordinary plan would fail.
    let plan = match pipeline::plan(&analysis.root, translations, true) {
        Err(Failure(errors)) if errors.iter().all(|error| error.code == Code::EditedOutput) => {
            for Diagnostic { span, message, .. } in errors {
                findings.differ(
                    span.map_or("//...".to_owned(), |it| it.file),
                    Kind::Drift,
                    message,
                );
            }
            return Ok(findings);
        }
        plan => plan?,
    };
    for change in plan.changes() {
        let problem = match (&change.before, &change.after) {
            (None, _) => "is missing".to_owned(),
            (_, None) => "is no longer part of the conversion".to_owned(),
            _ => format!("is not what the conversion gives, from line {}", change.line()),
        };
        let label = change.package.as_ref().unwrap_or(&change.path);
        findings.differ(label, Kind::Drift, format!("{} {problem}", change.path));
        findings.notes.insert("`unbazel sync --check` shows how the files have drifted".to_owned());
    }
    Ok(findings)
}

#[derive(Serialize)]
struct Json<'a> {
    version: u32,
    /// Bazel's version.
    bazel: &'a str,
    #[serde(flatten)]
    findings: &'a Findings,
}

fn text(bazel_version: &str, findings: &Findings) -> String {
    let Findings { differences, skipped, notes, .. } = findings;
    let mut text: String = differences.iter().map(describe).collect();
    let mut reasons: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Skipped { label, status, reason } in skipped {
        reasons.entry((status, reason)).or_default().push(label);
    }
    if !reasons.is_empty() {
        text += &format!("{BOLD}Not compared{BOLD:#}\n");
    }
    for ((status, reason), labels) in reasons {
        let (shown, rest) = labels.split_at(labels.len().min(MAX_LABELS));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        text += &printable(&format!("  {status}: {}{more} ({reason})\n", shown.join(", ")));
    }
    text.extend(notes.iter().map(|note| format!("{BOLD}note{BOLD:#}: {}\n", printable(note))));
    text + &last_line(bazel_version, findings)
}

/// Says what was compared, with what result, and what was not.
fn last_line(bazel_version: &str, findings: &Findings) -> String {
    let counts = |it: &Counts| {
        let always = [
            (it.compilations, "compilation"),
            (it.links, "link"),
            (it.commands, "command"),
            (it.tests, "test"),
        ];
        let rest = [
            (it.crates, "crate"),
            (it.results, "test result"),
            (it.files, "generated file"),
            (it.programs, "symbol table"),
        ];
        let shown = always.into_iter().chain(rest.into_iter().filter(|(number, _)| *number > 0));
        shown.map(|(number, noun)| count(number, noun)).join(", ")
    };
    let builds = findings
        .builds
        .iter()
        .map(|it| format!(" and in the {} build ({})", it.build, counts(&it.compared)));
    let result = match findings.differences.len() {
        0 => "no difference".to_owned(),
        number => count(number, "difference"),
    };
    let skipped = findings.skipped.iter().map(|it| &it.label).dedup().count();
    let skipped = (skipped > 0).then(|| format!("{} named above", count(skipped, "target")));
    let left_out = match skipped.iter().chain(&findings.not_compared).join("; ") {
        none if none.is_empty() => "No target was left out".to_owned(),
        some => format!("Not compared: {some}"),
    };
    format!(
        "Compared {} with Bazel {}, in the analysis ({}){}: {result}. {left_out}.\n",
        count(findings.compared.targets, "target"),
        printable(bazel_version),
        counts(&findings.compared),
        builds.collect::<String>(),
    )
}

fn describe(difference: &Difference) -> String {
    let Difference { label, message, bazel, unbazel, build, fix, .. } = difference;
    let place = build.map(|title| format!(", in the {title} build")).unwrap_or_default();
    let mut text = format!("{BOLD}{}{BOLD:#}{place}: {}\n", printable(label), printable(message));
    let (only_bazel, only_unbazel) = (difference.only_bazel(), difference.only_unbazel());
    let sides = match only_bazel.is_empty() && only_unbazel.is_empty() {
        true => [("Bazel's order:  ", bazel), ("unbazel's order:", unbazel)],
        false => [("only Bazel:  ", &only_bazel), ("only unbazel:", &only_unbazel)],
    };
    for ((title, items), style) in sides.into_iter().zip(["-", "+"].map(diff_style)) {
        if !items.is_empty() {
            text += &format!("  {title} {style}{}{style:#}\n", printable(&items.join("  ")));
        }
    }
    text + &format!("  fix: {}\n", printable(fix))
}
