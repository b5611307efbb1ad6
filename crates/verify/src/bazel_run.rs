//! Has Bazel build and test, for `verify --run`.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde_json::Value;
use unbazel_bazel::Pattern;
use unbazel_ir::{Diagnostic, Label};

use crate::bazel::Bazel;
use crate::names::Names;

pub struct BazelRun {
    pub execution_root: Utf8PathBuf,
    /// Whether every target was built.
    pub is_built: bool,
    /// Whether the last attempt of each shard passed. Shards count from 1.
    pub results: BTreeMap<(Label, u32), bool>,
    pub errors: Vec<String>,
}

impl BazelRun {
    pub fn new(bazel: &Bazel, names: &mut Names, patterns: &[Pattern]) -> Result<Self, Diagnostic> {
        let file = bazel.write("events.json", "")?;
        let patterns: Vec<String> = patterns.iter().map(Pattern::to_string).collect();
        let is_built =
            bazel.build("test", &[&format!("--build_event_json_file={file}")], &patterns)?;
        let (errors, events) = (bazel.errors(), std::fs::read_to_string(&file).unwrap_or_default());
        let (mut execution_root, mut results) = (None, BTreeMap::new());
        for line in events.lines() {
            let event: Value = bazel.parse("test", line)?;
            if let Some(root) = event["workspaceInfo"]["localExecRoot"].as_str() {
                execution_root = Some(root.into());
            }
            let id = &event["id"]["testResult"];
            let label = id["label"].as_str().and_then(|label| names.label(label));
            if let (Some(label), Some(status)) = (label, event["testResult"]["status"].as_str()) {
                let shard = id["shard"].as_u64().and_then(|it| it.try_into().ok()).unwrap_or(1);
                results.insert((label, shard), status == "PASSED");
            }
        }
        let Some(execution_root) = execution_root else {
            return Err(bazel.failure("`test` did not start to build".to_owned()));
        };
        Ok(Self { execution_root, is_built, results, errors })
    }
}
