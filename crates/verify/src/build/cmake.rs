//! Configures, builds and tests a CMake build.

use std::collections::BTreeMap;
use std::fs;

use camino::Utf8PathBuf;
use serde::Deserialize;
use serde_json::Value;
use unbazel_ir::Diagnostic;

use super::{Job, Observed, Scratch, finish, io_error, on_path};

/// The tests that are named by a label. Any other is a person's own, and is not started.
const LABELS: &str = "^(//|@)";

pub(super) fn run(scratch: &Scratch, job: &Job) -> Result<Observed, Diagnostic> {
    let tree = scratch.products();
    let has_ninja = on_path("ninja").is_some();
    let (generator, keep_going) =
        if has_ninja { ("Ninja", "-k0") } else { ("Unix Makefiles", "-k") };
    let mut configure = scratch.command("cmake");
    configure.args(["-G", generator, "-S", job.source.as_str(), "-B", tree.as_str()]);
    configure.arg(format!("-DCMAKE_AR={}", scratch.recorder.folder.join("ar"))).args(job.arguments);
    if let failure @ Some(_) = finish(&mut configure)?.failure() {
        return Ok(Observed { failure, ..Observed::default() });
    }

    scratch.recorder.start(job.plan).map_err(io_error)?;
    let jobs = format!("-j{}", std::thread::available_parallelism().map_or(1, usize::from));
    let build = ["--build", tree.as_str(), &jobs, "--", keep_going];
    let failure = finish(scratch.command("cmake").args(build))?.failure();
    let ctest = |arguments: &[&str]| {
        finish(scratch.command("ctest").current_dir(&tree).args(["-R", LABELS]).args(arguments))
    };
    let listed = listed(&ctest(&["--show-only=json-v1"])?.stdout);
    let mut observed = Observed { failure, ..Observed::default() };
    if job.starts_tests {
        observed.test_failure = ctest(&[&jobs])?.failure();
        // Each line is the number of a test, a colon and its name.
        let log = fs::read_to_string(tree.join("Testing/Temporary/LastTestsFailed.log"));
        let log = log.unwrap_or_default();
        let failed: Vec<&str> = log.lines().filter_map(|it| Some(it.split_once(':')?.1)).collect();
        let result = |name: &String| (name.clone(), !failed.contains(&name.as_str()));
        observed.results = Some(listed.keys().map(result).collect());
    }
    let watched = if has_ninja { watched(scratch)? } else { None };
    Ok(Observed { listed: Some(listed), watched, ..observed })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    tests: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Test {
    name: String,
    properties: Vec<Value>,
}

/// The tests of CTest's JSON that are not disabled, each with its time limit.
fn listed(json: &str) -> BTreeMap<String, Option<f64>> {
    let listing: Listing = serde_json::from_str(json).unwrap_or_default();
    let entry = |test: &Test| {
        let property = |name| Some(&test.properties.iter().find(|it| it["name"] == name)?["value"]);
        let is_enabled = property("DISABLED").is_none_or(|value| value != true);
        is_enabled.then(|| (test.name.clone(), property("TIMEOUT").and_then(Value::as_f64)))
    };
    listing.tests.iter().filter_map(entry).collect()
}

/// The inputs that Ninja knows from the build file and from depfiles.
fn watched(scratch: &Scratch) -> Result<Option<Vec<Utf8PathBuf>>, Diagnostic> {
    let tree = scratch.products();
    let ask = |tool: &[&str]| finish(scratch.command("ninja").current_dir(&tree).args(tool));
    let (inputs, deps) = (ask(&["-t", "inputs", "all"])?, ask(&["-t", "deps"])?);
    let named = inputs.stdout.lines().flat_map(|line| {
        // Only some versions of Ninja quote a path.
        [tree.join(line), tree.join(shlex::split(line).unwrap_or_default().concat())]
    });
    let found = deps.stdout.lines().filter_map(|line| Some(tree.join(line.strip_prefix("    ")?)));
    Ok(inputs.is_success.then(|| named.chain(found).collect()))
}
