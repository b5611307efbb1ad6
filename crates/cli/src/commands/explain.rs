//! `unbazel explain`.

use std::collections::BTreeSet;

use unbazel_bazel::Rule;
use unbazel_ir::{Code, Diagnostic, Label, Status, When};

use crate::back_end::BackEnd;
use crate::config::FILE_NAME;
use crate::excerpts::{self, indented};
use crate::exit::{Exit, Failure};
use crate::paint::{BOLD, FAINT};
use crate::paths::Paths;
use crate::pipeline::{Analysis, Translation};
use crate::query::{Graph, Node};
use crate::render::printable;
use crate::{gaps, terminal};

const EXAMPLES: &str = "\
Examples:
  unbazel explain //net:socket
  unbazel explain :socket --to cargo";

/// Show how a target was declared, and what it became or why it was left out
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A rule or a file
    label: String,

    /// Show this back end; may be repeated [default: those recorded, else cmake]
    #[arg(long, value_name = "BACK_END")]
    to: Vec<BackEnd>,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit, Failure> {
    let analysis = Analysis::recorded(paths.root())?;
    let graph = Graph::new(&analysis.workspace, paths.package());
    let mut label = match Vec::from_iter(graph.expand(&args.label)?).as_slice() {
        [only] => only.clone(),
        labels => {
            terminal::report(&graph.warnings());
            let message = format!(
                "'{}' names {}, not one",
                args.label,
                terminal::count(labels.len(), "target")
            );
            return Err(Diagnostic::error(Code::InvalidLabel, message).into());
        }
    };

    let mut sections = Vec::new();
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
        let translations = excerpts::translations(&analysis, &args.to);
        sections.extend(translations.iter().map(|it| outcome(&analysis, it, &label)));
    }
    sections.retain(|section| !section.is_empty());
    terminal::print(unbazel_bazel::without_secrets(&sections.join("\n")));
    Ok(Exit::Done)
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
    for target in analysis.project.targets().filter(|target| target.id.label == rule.label) {
        if !target.id.variant.is_default() {
            lines += &format!("It is built in the configuration {}.\n", target.id.variant.name());
        }
        let When { compatible, analysable, translated, buildable } = &target.when;
        if !buildable.is_always() {
            lines += &format!("It can be built only if {buildable}.\n");
        }
        for (part, claim) in [
            (compatible, "It is compatible"),
            (analysable, "Bazel can analyse it"),
            (translated, "Its own attributes are translated"),
        ] {
            if !part.is_always() && !part.implies(buildable) {
                lines += &format!("{claim} only if {}.\n", part.simplified());
            }
        }
    }
    lines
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
