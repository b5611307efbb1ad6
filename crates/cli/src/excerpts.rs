//! A target's text on both sides, for the commands that show one beside the other.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;
use unbazel_bazel::{Configurable, Data, Part, Rule};
use unbazel_ir::{Label, Name, PackageId, Target, When};
use unbazel_sync::relative_path;

use crate::back_end::BackEnd;
use crate::pipeline::{Analysis, Translation};

const INDENT: &str = "    ";

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Excerpt {
    /// A path from the workspace root, perhaps with a line.
    #[serde(rename = "place")]
    pub location: String,
    pub text: String,
}

/// The translations to show: those asked for, else those recorded, else CMake's.
pub fn translations(analysis: &Analysis, asked: &[BackEnd]) -> Vec<Translation> {
    match (asked.is_empty(), analysis.config.outputs.is_empty()) {
        (true, true) => vec![analysis.translate(BackEnd::Cmake)],
        (true, false) => analysis.translations(),
        (false, _) => asked.iter().sorted().dedup().map(|it| analysis.translate(*it)).collect(),
    }
}

pub fn rule(analysis: &Analysis, label: &Label) -> Option<Arc<Rule>> {
    analysis.workspace.package(&label.package).ok()?.rules.get(&label.name).cloned()
}

/// The call in the BUILD file that made a rule.
pub fn call(rule: &Rule) -> Option<Excerpt> {
    rule.calls.first().map(|call| Excerpt { location: call.span().to_string(), text: call.text() })
}

/// What each target became.
pub fn generated<'a>(
    analysis: &Analysis,
    translation: &'a Translation,
) -> HashMap<&'a Label, Vec<Excerpt>> {
    let mut excerpts: HashMap<&Label, Vec<Excerpt>> = HashMap::new();
    for (path, file) in translation.files.iter().filter(|(_, file)| !file.targets.is_empty()) {
        let location = relative_path(&analysis.root, &translation.folder.join(&**path));
        for (label, range) in &file.targets {
            let text =
                String::from_utf8_lossy(file.contents.get(range.clone()).unwrap_or_default());
            let excerpt =
                Excerpt { location: location.clone(), text: text.trim_matches('\n').to_owned() };
            excerpts.entry(label).or_default().push(excerpt);
        }
    }
    excerpts
}

/// Says under which conditions a target exists, a sentence a line. It is empty if it always does.
pub fn existence(target: &Target) -> String {
    let mut lines = String::new();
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
    lines
}

/// A rule as one call, after its macros and globs have run.
pub fn expanded(rule: &Rule) -> String {
    block(&format!("{}(", rule.kind()), rule.attrs.iter().map(|it| attribute(rule, it)), ")")
}

/// The attributes that say when a condition, such as a `config_setting`, holds.
pub fn meaning(setting: &Rule) -> impl Iterator<Item = String> {
    let tests =
        setting.attrs.iter().filter(|(name, _)| name.ends_with("values") || name == "actual");
    tests.map(|it| attribute(setting, it))
}

fn attribute(rule: &Rule, (name, value): &(Name, Configurable)) -> String {
    format!("{name} = {}", value.0.iter().map(|it| part(it, &rule.label.package)).join(" + "))
}

fn part(part: &Part, package: &PackageId) -> String {
    let branch = |(key, data): &(Option<Label>, Data)| {
        let key = key.clone().map_or(Data::Str("//conditions:default".into()), Data::Label);
        format!("{}: {}", literal(&key, package), literal(data, package))
    };
    match part {
        Part::Value(data) => literal(data, package),
        Part::Select(branches) => block("select({", branches.iter().map(branch), "})"),
    }
}

fn literal(data: &Data, package: &PackageId) -> String {
    let collection = |open: &str, items: Vec<String>, close: &str| match items.join(", ") {
        line if line.len() <= 50 && !line.contains('\n') => format!("{open}{line}{close}"),
        _ => block(open, items.into_iter(), close),
    };
    match data {
        Data::None => "None".to_owned(),
        Data::Bool(truth) => (if *truth { "True" } else { "False" }).to_owned(),
        Data::Int(number) => number.to_string(),
        Data::Str(text) => format!("{text:?}"),
        Data::Label(label) if label.package == *package => {
            format!("{:?}", format!(":{}", label.name))
        }
        Data::Label(label) => format!("{:?}", label.to_string()),
        Data::Glob(glob) => format!("glob({:?})", glob.include),
        Data::List(items) => {
            collection("[", items.iter().map(|it| literal(it, package)).collect(), "]")
        }
        Data::Dict(entries) => {
            let entry = |(key, value): &(Data, Data)| {
                format!("{}: {}", literal(key, package), literal(value, package))
            };
            collection("{", entries.iter().map(entry).collect(), "}")
        }
    }
}

/// One item a line, indented.
fn block(open: &str, items: impl Iterator<Item = String>, close: &str) -> String {
    let lines: String = items.map(|item| indented(&format!("{item},"), INDENT)).collect();
    format!("{open}\n{lines}{close}")
}

/// Every line ends with a newline.
pub fn indented(text: &str, indent: &str) -> String {
    text.lines().map(|line| format!("{}\n", format!("{indent}{line}").trim_end())).collect()
}
