//! The lints of a crate's `lint_config`, and those that `.bazelrc` gives clippy.

use toml_edit::{DocumentMut, Item};
use unbazel_config::actual;
use unbazel_ir::{File, Lint, LintLevel};
use unbazel_loading::{Loader, Rule};

use super::options::{default_values, read_with};
use crate::engine::{Analysis, Analyzer, Context};

/// Each tool's attribute of `rust_lint_config`, its table in a manifest, and the prefix of its lints.
const TOOLS: [(&str, &str, &str); 3] =
    [("rustc", "rust", ""), ("clippy", "clippy", "clippy::"), ("rustdoc", "rustdoc", "rustdoc::")];

/// Lints change only what is reported, so one that cannot be read is left at its default.
pub(super) fn of_rule(cx: &mut Context) -> Analysis<Vec<Lint>> {
    let loader = cx.analyzer.loader;
    let labels = cx.items("lint_config")?;
    let label = labels.iter().filter(|it| it.when.is_always()).find_map(|it| it.value.as_label());
    let Some(config) = label.and_then(|label| actual(loader, label).ok()) else {
        return Ok(Vec::new());
    };
    let mut lints = of_manifest(loader, &config).unwrap_or_default();
    for (attr, _, prefix) in TOOLS {
        let entries = config.given(attr).and_then(|value| value.plain());
        lints.extend(entries.iter().flat_map(|it| it.entries()).filter_map(|(name, level)| {
            let level = LintLevel::parse(level.as_str()?)?;
            Some(Lint { name: format!("{prefix}{}", name.as_str()?), level })
        }));
    }
    Ok(lints)
}

/// The lints that `extract_cargo_lints` takes from a manifest, or from that of its workspace.
fn of_manifest(loader: &Loader, rule: &Rule) -> Option<Vec<Lint>> {
    let read = |attr: &str| {
        let value = rule.given(attr)?.plain()?;
        let written = || loader.label(value.as_str()?, &rule.label.package).ok();
        let label = value.as_label().cloned().or_else(written)?;
        let file = File::source(label.repo().clone(), label.package.path.child(&label.name));
        read_with(loader, &file)?.parse::<DocumentMut>().ok()
    };
    let shared = |manifest: &DocumentMut| manifest.get("workspace")?.get("lints").cloned();
    let manifest = read("manifest")?;
    let tables = match manifest.get("lints").filter(|it| it.get("workspace").is_none()) {
        Some(own) => own.clone(),
        None => shared(&read("workspace").unwrap_or(manifest))?,
    };
    let mut lints = Vec::new();
    for (_, tool, prefix) in TOOLS {
        let table = tables.get(tool).and_then(Item::as_table_like);
        for (name, entry) in table.iter().flat_map(|table| table.iter()) {
            let level = entry.get("level").unwrap_or(entry).as_str().and_then(LintLevel::parse);
            let priority = entry.get("priority").and_then(Item::as_integer).unwrap_or(0);
            lints.extend(
                level.map(|level| (priority, Lint { name: format!("{prefix}{name}"), level })),
            );
        }
    }
    lints.sort_by_key(|(priority, _)| *priority);
    Some(lints.into_iter().map(|(_, lint)| lint).collect())
}

/// The lints of clippy among `clippy_flags` and `clippy_flag`.
pub(super) fn of_clippy_flags(analyzer: &Analyzer) -> Vec<Lint> {
    let flags = ["clippy_flags", "clippy_flag"].map(|name| default_values(analyzer, name));
    let words = flags.iter().flatten().filter(|it| it.when.is_always());
    let text = Vec::from_iter(words.map(|it| it.value.as_str())).join(" ");
    let lint = |(at, _)| {
        let (before, rest): (&str, &str) = text.split_at(at);
        let level = LintLevel::parse(before.trim_end_matches([' ', '=']).rsplit(' ').next()?)?;
        Some(Lint { name: rest.split(' ').next()?.to_owned(), level })
    };
    text.match_indices("clippy::").filter_map(lint).collect()
}
