//! The text of a snapshot, in the format of insta's `.snap` files.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::json;
use unbazel_ir::{Code, Diagnostic, Label, PackageId, RelPath};

use crate::gaps;
use crate::pipeline::Translation;

const VERSION: u32 = 1;
const VERSION_KEY: &str = "unbazel_snapshot";

/// One package's translation, or with no package the files that they all share.
#[derive(Default)]
pub struct Snapshot {
    pub body: String,
    /// The lines of `body`, from 0, that each target became.
    pub targets: Vec<(Label, Range<usize>)>,
    lines: usize,
}

impl Snapshot {
    fn push(&mut self, text: &str) {
        for line in text.lines() {
            self.body.extend([line, "\n"]);
            self.lines += 1;
        }
    }

    fn heading(&mut self, title: &str) {
        self.push(&format!("{}==> {title} <==", if self.body.is_empty() { "" } else { "\n" }));
    }

    /// The whole file.
    pub fn text(&self, name: &str, source: Option<&str>) -> String {
        // A JSON string is a valid YAML string, so `json!` does the quoting.
        let source =
            source.map(|source| format!("source: {}\n", json!(source))).unwrap_or_default();
        format!(
            "---\n{source}expression: {}\ninfo:\n  {VERSION_KEY}: {VERSION}\n---\n{}",
            json!(name),
            self.body
        )
    }
}

pub fn take(translation: &Translation) -> BTreeMap<Option<PackageId>, Snapshot> {
    let mut snapshots: BTreeMap<Option<PackageId>, Snapshot> = BTreeMap::new();
    let list_of_gaps = gaps::list_name(translation.back_end);
    let is_translation =
        |path: &RelPath| *path != list_of_gaps && **path != *unbazel_sync::OWNER_NOTE;
    for (path, file) in translation.files.iter().filter(|(path, _)| is_translation(path)) {
        let snapshot = snapshots.entry(file.package.clone()).or_default();
        snapshot.heading(path);
        let ends: Vec<usize> =
            (0..file.contents.len()).filter(|at| file.contents[*at] == b'\n').collect();
        let line = |offset: usize| snapshot.lines + ends.partition_point(|end| *end < offset);
        let targets =
            file.targets.iter().map(|(label, at)| (label.clone(), line(at.start)..line(at.end)));
        snapshot.targets.extend(targets.collect::<Vec<_>>());
        match str::from_utf8(&file.contents) {
            Ok(text) => snapshot.push(text),
            Err(_) => snapshot.push(&format!("(binary, {})", unbazel_sync::digest(&file.contents))),
        }
    }
    for outcomes in translation.outcomes.chunk_by(|a, b| a.label.package == b.label.package) {
        let reasons = outcomes.iter().filter_map(|it| Some((it, gaps::reason(&it.status)?)));
        for (index, (outcome, reason)) in reasons.enumerate() {
            let snapshot = snapshots.entry(Some(outcome.label.package.clone())).or_default();
            if index == 0 {
                snapshot.heading("not converted in full");
            }
            snapshot.targets.push((outcome.label.clone(), snapshot.lines..snapshot.lines + 1));
            snapshot.push(&format!("{} is {}: {reason}", outcome.label, outcome.status.name()));
        }
    }
    // insta drops white space at the end.
    snapshots.values_mut().for_each(|it| it.body = format!("{}\n", it.body.trim_end()));
    snapshots
}

/// The body of a stored snapshot, which insta may have rewritten.
pub fn body_of(path: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    let text = String::from_utf8_lossy(&unbazel_sync::normalized(bytes)).into_owned();
    let parts = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    let (header, body) = parts.unwrap_or_default();
    let version =
        header.lines().find_map(|line| line.trim().strip_prefix(VERSION_KEY)?.strip_prefix(':'));
    let (problem, help) = match version.map(str::trim) {
        Some(version) if version == VERSION.to_string() => {
            return Ok(format!("{}\n", body.trim_end()));
        }
        Some(version) => (
            format!("has format version {version}, and this unbazel reads {VERSION}"),
            "upgrade unbazel",
        ),
        None => ("is not a snapshot of unbazel's".to_owned(), "move it away, or delete it"),
    };
    Err(Diagnostic::error(Code::BadSnapshot, format!("{path} {problem}"))
        .with_help(help.to_owned()))
}
