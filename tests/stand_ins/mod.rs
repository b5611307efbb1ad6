//! Repositories and symbols that are out of reach or that probe the machine.

mod python_version;
mod symbols;
mod tablegen;
mod toolkits;
mod withholding;

use crate::support::{Fixture, Run};

/// The start of a WORKSPACE in which `@far` is out of reach.
const FAR: &str = r#"
-- WORKSPACE --
workspace(name = "acme")
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "far", urls = ["https://far.invalid/far.zip"])
"#;

/// A workspace whose txtar text begins with the rest of its WORKSPACE file.
fn beside_far(txtar: &str) -> Fixture {
    Fixture::new(&format!("{FAR}{txtar}"))
}

fn convert(fixture: &Fixture) -> Run {
    fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).success()
}

/// The status of a target, and the reason if there is one.
fn status(fixture: &Fixture, label: &str) -> String {
    let printed = fixture.unbazel(&["status", "--json"]).success().stdout;
    let all: Vec<serde_json::Value> = serde_json::from_str(&printed).unwrap();
    let target = all.iter().find(|target| target["label"] == label).expect(label);
    let parts = ["status", "reason"].into_iter().filter_map(|key| target[key].as_str());
    parts.collect::<Vec<_>>().join(": ")
}
