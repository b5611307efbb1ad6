//! The text of a snapshot, in the format of insta's `.snap` files.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::json;
use unbazel_ir::{Code, Diagnostic, Label, OutputFile, PackageId, RelPath};

use crate::back_end::{is_support, is_support_path};
use crate::gaps;
use crate::pipeline::Translation;

const VERSION: u32 = 1;
const VERSION_KEY: &str = "unbazel_snapshot";

/// The title of the section that lists a package's gaps.
pub const GAPS: &str = "not converted in full";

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
    let is_translation = |(path, file): &(&RelPath, &OutputFile)| {
        **path != list_of_gaps && ***path != *unbazel_sync::OWNER_NOTE && !is_support(path, file)
    };
    for (path, file) in translation.files.iter().filter(is_translation) {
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
                snapshot.heading(GAPS);
            }
            snapshot.targets.push((outcome.label.clone(), snapshot.lines..snapshot.lines + 1));
            snapshot.push(&format!("{} is {}: {reason}", outcome.label, outcome.status.name()));
        }
    }
    // insta drops white space at the end.
    snapshots.values_mut().for_each(|it| it.body = format!("{}\n", it.body.trim_end()));
    snapshots
}

/// The title and the text of each section of a snapshot's body.
pub fn sections(body: &str) -> Vec<(&str, &str)> {
    let (mut sections, mut start, mut at) = (Vec::<(&str, &str)>::new(), 0, 0);
    for line in body.split_inclusive('\n') {
        at += line.len();
        match line.trim_end().strip_prefix("==> ").and_then(|it| it.strip_suffix(" <==")) {
            Some(title) => {
                sections.push((title, ""));
                start = at;
            }
            None => sections.last_mut().into_iter().for_each(|it| it.1 = &body[start..at]),
        }
    }
    sections
}

/// The body of the shared snapshot without the support files, which earlier releases recorded too.
pub fn without_support(body: String) -> String {
    let all = sections(&body);
    if all.iter().all(|(title, _)| !is_support_path(title)) {
        return body;
    }
    let kept = all.iter().filter(|(title, _)| !is_support_path(title));
    let text: String = kept.map(|(title, text)| format!("==> {title} <==\n{text}")).collect();
    format!("{}\n", text.trim_end())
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
