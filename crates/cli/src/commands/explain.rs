//! `unbazel explain`.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use unbazel_bazel::Rule;
use unbazel_ir::{Code, Diagnostic, Label, RelPath, Status};
use unbazel_sync::relative_path;

use crate::back_end::BackEnd;
use crate::config::FILE_NAME;
use crate::excerpts::{self, indented};
use crate::exit::{Exit, Failure, io_error};
use crate::paint::{BOLD, FAINT};
use crate::paths::Paths;
use crate::pipeline::{Analysis, Translation};
use crate::query::{Graph, Node};
use crate::render::printable;
use crate::{gaps, terminal};

const EXAMPLES: &str = "\
Examples:
  unbazel explain //net:socket
  unbazel explain :socket --to cargo
  unbazel explain net/CMakeLists.txt:12";

/// Show how a target was declared, and what it became or why it was left out
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A rule or a file, or FILE:LINE for a line of the output
    label: String,

    /// Show this back end; may be repeated [default: those recorded, else cmake]
    #[arg(long, value_name = "BACK_END")]
    to: Vec<BackEnd>,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let analysis = Analysis::recorded(paths.root())?;
    let graph = Graph::new(&analysis.workspace, paths.package());
    let mut translations = excerpts::translations(&analysis, &args.to);
    let place =
        args.label.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let (mut sections, labels) = match place.filter(|(it, _)| paths.resolve(it.as_ref()).is_file())
    {
        Some((file, line)) => {
            let (sentence, labels) = at_line(paths, &mut translations, file, line)?;
            (vec![sentence], labels)
        }
        None => (Vec::new(), vec![only_label(&graph, &args.label)?]),
    };
    for mut label in labels {
        if let Node::Generated(owner) = graph.node(&label)? {
            sections.push(format!("{BOLD}{label}{BOLD:#} is a file that {owner} makes.\n"));
            label = owner;
        }
        let node = graph.node(&label)?;
        sections.push(format!("{BOLD}{label}{BOLD:#} ({})\n", node.kind()));
        if let Node::Rule(_, rule) = &node {
            sections.push(section("Declared by", &calls(rule)));
            sections.push(section("Attributes", &excerpts::expanded(rule)));
            sections.push(section("Conditions", &conditions(&analysis, rule)));
        }
        if matches!(node, Node::Source) {
            sections.push(section("Used by", &users(&analysis, &label)));
        } else {
            sections.extend(translations.iter().map(|it| outcome(&analysis, it, &label)));
        }
    }
    sections.retain(|section| !section.is_empty());
    terminal::print(unbazel_bazel::without_secrets(&sections.join("\n")));
    Ok(Exit::Done)
}

fn only_label(graph: &Graph, pattern: &str) -> Result<Label, Failure> {
    match Vec::from_iter(graph.expand(pattern)?).as_slice() {
        [only] => Ok(only.clone()),
        labels => {
            terminal::report(&graph.warnings());
            let count = terminal::count(labels.len(), "target");
            let message = format!("'{pattern}' names {count}, not one");
            Err(Diagnostic::error(Code::InvalidLabel, message).into())
        }
    }
}

/// Says where a line of a generated file comes from, and gives the targets that it belongs to. Of
/// `translations`, only the one that has the file is left.
fn at_line(
    paths: &Paths,
    translations: &mut Vec<Translation>,
    name: &str,
    line: usize,
) -> Result<(String, Vec<Label>), Diagnostic> {
    let path = paths.resolve(name.as_ref());
    let below = |it: &Translation| RelPath::new(&relative_path(&it.folder, &path));
    translations.retain(|it| below(it).is_some_and(|path| it.files.contains_key(&path)));
    let refuse = |message: String| Diagnostic::error(Code::InvalidLabel, message);
    let file = translations.first().and_then(|it| it.files.get(&below(it)?));
    let file =
        file.ok_or_else(|| refuse(format!("{name} is not a file that unbazel generates")))?;
    let found = unbazel_bazel::read(&path)
        .map_err(|error| io_error(format_args!("read {name}"), &error))?;
    let lines = Vec::from_iter(found.split_inclusive(|byte| *byte == b'\n'));
    let text = lines.get(line.wrapping_sub(1));
    let text = text.ok_or_else(|| refuse(format!("{name} has no line {line}")))?;

    let offset = unbazel_sync::generated_offset(&found, line - 1, &file.contents);
    let is_here = |range: &Range<usize>| {
        offset.is_some_and(|start| {
            range.start < start + text.trim_ascii_end().len().max(1) && start < range.end
        })
    };
    let targets = file.targets.iter().filter(|(_, range)| is_here(range));
    let labels = targets.map(|(label, _)| label.clone()).unique().collect_vec();
    let origin = match (offset, &file.package) {
        _ if !labels.is_empty() => format!("comes from {}", labels.iter().join(", ")),
        _ if unbazel_sync::is_mark(text) => "is one of unbazel's marks".to_owned(),
        (None, _) => "is not generated. It is yours, or `unbazel sync` has yet to run".to_owned(),
        (_, Some(package)) => format!("is generated for {package}, and for no one target"),
        (_, None) => "is generated for the whole project, and for no one target".to_owned(),
    };
    Ok((format!("{BOLD}{name}:{line}{BOLD:#} {origin}.\n"), labels))
}

/// A titled section, or an empty string if `body` is empty.
fn section(title: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("{BOLD}{title}{BOLD:#}\n{}", indented(&printable(body), "  "))
    }
}

fn calls(rule: &Rule) -> String {
    rule.calls.iter().map(|call| format!("{}() at {}\n", call.function, call.span())).collect()
}

fn conditions(analysis: &Analysis, rule: &Rule) -> String {
    let mut lines = String::new();
    let keys: BTreeSet<&Label> = rule.attrs.iter().flat_map(|(_, value)| value.keys()).collect();
    for key in keys {
        let setting = excerpts::rule(analysis, key);
        let meaning = setting.iter().flat_map(|setting| excerpts::meaning(setting));
        lines += format!("{key} {}", meaning.collect::<Vec<_>>().join(" ")).trim_end();
        lines.push('\n');
    }
    let variants = analysis.project.targets().filter(|target| target.id.label == rule.label);
    lines + &String::from_iter(variants.map(excerpts::existence))
}

fn users(analysis: &Analysis, file: &Label) -> String {
    let uses = |label: &&Label| {
        excerpts::rule(analysis, label).is_some_and(|rule| rule.dependencies().any(|it| it == file))
    };
    let labels = analysis.project.outcomes.iter().map(|outcome| &outcome.label);
    labels.filter(uses).map(|label| format!("{label}\n")).collect()
}

fn outcome(analysis: &Analysis, translation: &Translation, label: &Label) -> String {
    let title = translation.back_end.title();
    let Some(outcome) = translation.outcomes.iter().find(|outcome| outcome.label == *label) else {
        let body = format!(
            "The patterns in {FILE_NAME} do not name it, and no converted target needs it."
        );
        return section(&format!("{title}: left out"), &body);
    };
    let mut body = gaps::reason(&outcome.status).map(|reason| reason + "\n").unwrap_or_default();
    for cause in gaps::causes(&[], std::slice::from_ref(outcome)) {
        body += &format!("To settle it, add under [map] in {FILE_NAME}: {}\n", cause.remedy);
    }
    let generated = excerpts::generated(analysis, translation).remove(label).unwrap_or_default();
    if generated.is_empty() && matches!(outcome.status, Status::Converted { .. }) {
        body += "It needs no text of its own: what it stands for is written where it is used.\n";
    }
    let mut text = format!(
        "{BOLD}{title}: {}{BOLD:#}\n{}",
        outcome.status.name(),
        indented(&printable(&body), "  ")
    );
    for excerpt in generated {
        text += &format!(
            "  {FAINT}In {}:{FAINT:#}\n{}",
            excerpt.location,
            indented(&printable(&excerpt.text), "    ")
        );
    }
    text
}
