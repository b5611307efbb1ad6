//! Prints what `sync` found: for people, for GitHub Actions, and for scripts.

use camino::Utf8Path;
use itertools::Itertools;
use serde_json::{Value, json};
use unbazel_ir::Diagnostic;
use unbazel_sync::{ChangeKind, relative_path};

use super::causes::Drift;
use super::groups::Overview;
use crate::paint::{BOLD, diff};
use crate::paths::{Paths, existing_folder, resolve};
use crate::terminal::count;

const FIX: &str = "unbazel sync";
const JSON_VERSION: u32 = 1;

/// The most files with the same change that each get their diff.
pub const MAX_ALIKE: usize = 3;
/// The most of the others that are named.
const MAX_NAMED: usize = 20;

/// What a run of `sync` found.
#[derive(Default)]
pub struct Findings {
    pub drifts: Vec<Drift>,
    /// Only a check has one.
    pub overview: Option<Overview>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Diffs and their causes
    Text,
    /// The same, with annotations for GitHub Actions
    Github,
    /// One object, for scripts
    Json,
}

impl Format {
    /// The result of a run that only looked, or that made the changes. With `all_diffs`, files that
    /// got the same change each have their diff.
    pub fn result(self, paths: &Paths, findings: &Findings, all_diffs: bool) -> String {
        let drifts = &findings.drifts;
        match (self, &findings.overview) {
            (Self::Json, _) if drifts.is_empty() => object("up-to-date", findings, &[]),
            (Self::Json, Some(_)) => object("drift", findings, &[]),
            (Self::Json, None) => object("updated", findings, &[]),
            _ if drifts.is_empty() => "The output is up to date.\n".to_owned(),
            (_, None) => drifts.iter().map(|drift| done(paths, drift)).collect(),
            (Self::Text, Some(overview)) => found(drifts, overview, all_diffs, diff),
            (Self::Github, Some(overview)) => {
                let annotation = |drift: &Drift| {
                    let message =
                        format!("{}.\nRun `{FIX}` and commit the result.", because(drift));
                    let at = (drift.change.path.as_str(), drift.change.line());
                    annotation(paths, Some(at), &headline(drift), &message)
                };
                // No text from the workspace may pass for a command to the runner.
                let log = found(drifts, overview, all_diffs, str::to_owned);
                let token = unbazel_sync::digest(log.as_bytes());
                let annotations: String = drifts.iter().map(annotation).collect();
                format!("{annotations}::stop-commands::{token}\n{log}::{token}::\n")
            }
        }
    }

    /// What goes to standard output besides the errors themselves, which go to standard error.
    pub fn errors(self, paths: &Paths, errors: &[Diagnostic]) -> String {
        let annotation = |error: &Diagnostic| {
            let at = error.span.as_ref().map(|span| (span.file.as_str(), span.line));
            let message =
                [&error.message].into_iter().chain(&error.help).cloned().collect::<Vec<_>>();
            annotation(paths, at, error.code.name(), &message.join("\n"))
        };
        match self {
            Self::Text => String::new(),
            Self::Github => errors.iter().map(annotation).collect(),
            Self::Json => object("error", &Findings::default(), errors),
        }
    }
}

/// How each kind of change is named.
struct Wording {
    in_json: &'static str,
    before: &'static str,
    done: &'static str,
}

fn wording(drift: &Drift) -> Wording {
    let (in_json, before, done) = match drift.change.kind() {
        ChangeKind::Create => ("create", "is missing", "Created"),
        ChangeKind::Update => ("update", "is out of date", "Updated"),
        ChangeKind::Delete => ("delete", "is no longer generated", "Deleted"),
    };
    Wording { in_json, before, done }
}

fn headline(drift: &Drift) -> String {
    format!("{} {}", drift.change.path, wording(drift).before)
}

fn because(drift: &Drift) -> String {
    drift.causes.iter().map(|cause| cause.message.as_str()).collect::<Vec<_>>().join("; ")
}

fn done(paths: &Paths, drift: &Drift) -> String {
    let path = paths.show(&resolve(paths.root(), drift.change.path.as_ref()));
    format!("{BOLD}{}{BOLD:#} {path}\n", wording(drift).done)
}

/// The diffs, and then the summary, which a terminal leaves in sight.
fn found(
    drifts: &[Drift],
    overview: &Overview,
    all_diffs: bool,
    paint: fn(&str) -> String,
) -> String {
    let alike = overview.edits.iter().zip(drifts).into_group_map();
    let mut text = String::new();
    for (edits, drift) in overview.edits.iter().zip(drifts) {
        let others = match alike[edits].split_first() {
            Some((first, others)) if !all_diffs && others.len() >= MAX_ALIKE => {
                if first.change.path != drift.change.path {
                    continue;
                }
                let named = others.iter().take(MAX_NAMED).map(|it| format!("  {}\n", headline(it)));
                let more = others.get(MAX_NAMED..).filter(|rest| !rest.is_empty());
                let more = more.map(|rest| format!("  and {} more\n", rest.len()));
                let list: String = named.chain(more).collect();
                format!("Likewise, with diffs that --all-diffs prints:\n{list}")
            }
            _ => String::new(),
        };
        let (headline, diff) = (headline(drift), paint(&drift.change.diff()));
        text += &format!("{BOLD}{headline}{BOLD:#}: {}\n{diff}{others}\n", because(drift));
    }
    if !overview.groups.is_empty() {
        text += &(overview.text() + "\n");
    }
    format!("{text}{} would change. To mend this, run `{FIX}`.\n", count(drifts.len(), "file"))
}

fn annotation(paths: &Paths, at: Option<(&str, usize)>, title: &str, message: &str) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    // Annotations name files from the root of the git repository.
    let checkout = std::env::var("GITHUB_WORKSPACE")
        .ok()
        .and_then(|it| existing_folder(Utf8Path::new(&it)).ok());
    let location = at.map_or_else(String::new, |(file, line)| {
        let file = resolve(paths.root(), file.as_ref());
        let file = relative_path(checkout.as_deref().unwrap_or(paths.root()), &file);
        format!("file={},line={line},", property(&file))
    });
    format!("::error {location}title={}::{}\n", property(title), data(message))
}

fn object(status: &str, Findings { drifts, overview }: &Findings, errors: &[Diagnostic]) -> String {
    let change = |drift: &Drift| {
        json!({
            "path": drift.change.path,
            "change": wording(drift).in_json,
            "back_end": drift.change.back_end,
            "package": drift.change.package,
            "causes": drift.causes,
            "diff": drift.change.diff(),
        })
    };
    let error = |error: &Diagnostic| {
        json!({
            "code": error.code.name(),
            "message": error.message,
            "path": error.span.as_ref().map(|span| &span.file),
            "line": error.span.as_ref().map(|span| span.line),
            "help": error.help,
        })
    };
    let mut object = json!({
        "version": JSON_VERSION,
        "status": status,
        "changes": Value::from_iter(drifts.iter().map(change)),
        "errors": Value::from_iter(errors.iter().map(error)),
        "fix": (status == "drift").then_some(FIX),
    });
    if let Some(overview) = overview.as_ref().filter(|_| !drifts.is_empty()) {
        object["summary"] = overview.json();
    }
    format!("{object:#}\n")
}
