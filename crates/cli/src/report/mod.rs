//! The report: one HTML page that draws itself from the data in it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::Utf8Path;
use itertools::Itertools;
use serde_json::{Value, json};
use unbazel_bazel::Rule;
use unbazel_ir::{Code, Diagnostic, Label};

use crate::excerpts::{self, Excerpt};
use crate::gaps::{self, Cause};
use crate::pipeline::{Analysis, Translation};

/// The index of each target in the page's list, by which the data refers to it.
type Numbers<'a> = BTreeMap<&'a Label, usize>;

/// Only an empty file or an earlier report may be replaced.
pub fn check_replaceable(path: &Utf8Path, shown: &str) -> Result<(), Diagnostic> {
    let is_report =
        |text: String| text.is_empty() || text.contains("<title>unbazel report</title>");
    if !path.exists() || path.is_file() && std::fs::read_to_string(path).is_ok_and(is_report) {
        return Ok(());
    }
    let message = format!("cannot write {shown}: something other than a report is there");
    Err(Diagnostic::error(Code::ForeignFile, message).with_help("choose another name".to_owned()))
}

pub fn page(analysis: &Analysis, translations: &[Translation]) -> String {
    // With no `<` in it, the data cannot end its element or open a comment.
    let data = data(analysis, translations).to_string().replace('<', "\\u003c");
    include_str!("page.html")
        .replacen("/* page.css */", include_str!("page.css"), 1)
        .replacen("/* page.js */", include_str!("page.js"), 1)
        .replacen("/* data */", &data, 1)
}

fn data(analysis: &Analysis, translations: &[Translation]) -> Value {
    let outcomes = translations.iter().flat_map(|translation| &translation.outcomes);
    let kinds: BTreeMap<&Label, &str> = outcomes.map(|it| (&it.label, it.rule.as_str())).collect();
    let numbers: Numbers = kinds.keys().copied().zip(0..).collect();

    // One call of a macro can make many targets, and is stored once.
    let mut calls: HashMap<Excerpt, usize> = HashMap::new();
    let mut targets = Vec::new();
    let variants = analysis.project.targets().into_group_map_by(|target| &target.id.label);
    for (label, kind) in kinds {
        let rule = excerpts::rule(analysis, label);
        let next = calls.len();
        let call =
            rule.as_deref().and_then(excerpts::call).map(|call| *calls.entry(call).or_insert(next));
        let from_macro =
            rule.as_deref().filter(|rule| rule.generator().is_some_and(|it| it != rule.kind()));
        targets.push(json!({
            "label": label.to_string(),
            "rule": kind,
            "call": call,
            "conditions": String::from_iter(variants.get(label).into_iter().flatten().map(|it| excerpts::existence(it))),
            "expanded": from_macro.map(excerpts::expanded),
            "deps": rule.as_deref().map(|rule| dependencies(analysis, rule, &numbers)).unwrap_or_default(),
        }));
    }
    let calls = calls.into_iter().sorted_by_key(|(_, number)| *number).map(|(call, _)| call);
    json!({
        "name": analysis.project.name,
        "targets": targets,
        "calls": Vec::from_iter(calls),
        "back_ends": Value::from_iter(translations.iter().map(|it| back_end(analysis, it, &numbers))),
    })
}

/// The indices of a rule's dependencies. A generated file counts as the rule that makes it.
fn dependencies(analysis: &Analysis, rule: &Rule, numbers: &Numbers) -> BTreeSet<usize> {
    let owner = |file: &Label| {
        // Only a package that has a listed target is sure to be loaded already.
        let least = file.package.label("");
        let mut neighbours = numbers.range::<Label, _>(&least..);
        neighbours.next().filter(|(label, _)| label.package == file.package)?;
        let package = analysis.workspace.package(&file.package).ok()?;
        numbers.get(&package.id.label(package.outputs.get(&file.name)?)).copied()
    };
    rule.dependencies()
        .filter_map(|label| numbers.get(label).copied().or_else(|| owner(label)))
        .collect()
}

fn back_end(analysis: &Analysis, translation: &Translation, numbers: &Numbers) -> Value {
    let generated = excerpts::generated(analysis, translation);
    let statuses: HashMap<_, _> =
        translation.outcomes.iter().map(|it| (&it.label, &it.status)).collect();
    let result = |label: &&Label| {
        let status = statuses.get(label);
        json!({
            "status": status.map_or("excluded", |status| status.name()),
            "reason": status.and_then(|status| gaps::reason(status)),
            "excerpts": generated.get(label).map_or(&[][..], Vec::as_slice),
        })
    };
    let gap = |cause: &Cause| {
        let indices =
            |labels: &[Label]| labels.iter().filter_map(|it| numbers.get(it)).collect_vec();
        json!({
            "subject": cause.subject,
            "reason": cause.reason,
            "remedy": cause.remedy.to_string(),
            "targets": indices(&cause.targets),
            "limited": indices(&cause.limited),
        })
    };
    json!({
        "name": translation.back_end.title(),
        "total": translation.outcomes.len(),
        "results": Value::from_iter(numbers.keys().map(result)),
        "gaps": Value::from_iter(translation.causes.iter().map(gap)),
    })
}
