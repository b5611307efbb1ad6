//! Compares which tests the build has, and how it starts them, with Bazel.

use std::collections::{BTreeSet, HashMap};

use camino::Utf8Path;
use itertools::Itertools;
use unbazel_ir::Kind as TargetKind;

use super::Built;
use crate::build::System;
use crate::compare::Pair;
use crate::compare::results::{as_runfile, shard_count, timeout};
use crate::findings::{Findings, Kind};
use crate::names::BIN;
use crate::recorder::{Call, Tool};

/// The starts of the names of the variables that Bazel gives every test.
const ENCYCLOPEDIA: [&str; 12] = [
    "TEST_",
    "GTEST_",
    "TESTBRIDGE_",
    "XML_OUTPUT_FILE",
    "RUNFILES_",
    "JAVA_RUNFILES",
    "PYTHON_RUNFILES",
    "BAZEL_TEST",
    "HOME",
    "USER",
    "LOGNAME",
    "TZ",
];

const FILTERS: [&str; 4] =
    ["test_tag_filters", "test_size_filters", "test_timeout_filters", "test_lang_filters"];

/// The name of a test or a shard in CTest and in the output of `cargo test`. Shards count from 1.
pub(super) fn test_name(label: &impl std::fmt::Display, shard: u32, shards: u32) -> String {
    if shards > 1 { format!("{label} shard {shard}") } else { label.to_string() }
}

impl<'a> Built<'a> {
    /// Whether the build runs a test under its label. Cargo knows a Rust test by other names.
    pub(super) fn is_labelled_test(&self, pair: &Pair) -> bool {
        let is_cargos =
            self.build.system == System::Cargo && matches!(pair.target.kind, TargetKind::Rust(_));
        pair.target.test.is_some() && !is_cargos
    }

    pub(super) fn tests(&self, findings: &mut Findings) {
        let all = self.all;
        let started = |call: &'a Call| Some((call.environment.get("TEST_TARGET")?.as_str(), call));
        let starts: HashMap<&str, Vec<&Call>> =
            self.calls(Tool::Test).filter_map(started).into_group_map();
        let names: Option<Vec<&String>> = match (&self.observed.listed, &self.observed.results) {
            (Some(listed), _) => Some(listed.keys().collect()),
            (None, results) => results.as_ref().map(|it| it.keys().collect()),
        };
        let label_of = |name: &&'a String| name.split(" shard ").next().unwrap_or(name);
        let names = names.map(|names| names.into_iter().into_group_map_by(label_of));
        let is_filtered = FILTERS.iter().any(|name| all.chosen.option(name).is_some());
        for pair in self.pairs.iter().filter(|pair| self.is_labelled_test(pair)) {
            let Some(run) = all.actions_of(pair, "TestRunner").into_iter().next() else { continue };
            let Some(names) = &names else { continue };
            let (label, shards) = (pair.label.to_string(), shard_count(run));
            let Some(ours) = names.get(label.as_str()) else {
                // Bazel's queries do not say which tests a filter keeps. Under `--run`, that shows.
                if !is_filtered && pair.target.id.variant.is_default() {
                    self.absent(
                        pair,
                        Kind::Test,
                        "it does not have this test".to_owned(),
                        findings,
                    );
                }
                continue;
            };
            let mut theirs =
                (1..=shards).map(|shard| test_name(&label, shard, shards)).collect_vec();
            let mut listed = ours.iter().map(|name| name.to_string()).collect_vec();
            let limit = self.observed.listed.as_ref().and_then(|listed| listed[ours[0]]);
            if let Some(limit) = limit.filter(|_| all.chosen.option("test_timeout").is_none()) {
                theirs.push(format!("timeout={}s", timeout(pair.rule)));
                listed.push(format!("timeout={limit}s"));
            }
            findings.set(&label, Kind::Test, "how it is listed", [theirs, listed]);
            let calls = starts.get(label.as_str()).into_iter().flatten();
            match calls.min_by_key(|call| call.environment.get("TEST_SHARD_INDEX")) {
                Some(call) => self.start(pair, run, call, findings),
                None if self.observed.sees_tests
                    && !matches!(pair.target.kind, TargetKind::Rust(_)) =>
                {
                    self.absent(
                        pair,
                        Kind::Test,
                        "it does not start this test".to_owned(),
                        findings,
                    );
                }
                None => {}
            }
        }
    }

    fn start(
        &self,
        pair: &Pair<'a>,
        run: &crate::actions::Action,
        call: &Call,
        findings: &mut Findings,
    ) {
        let (all, label) = (self.all, pair.label);
        let (Some(provided), Some(test)) =
            (all.providers.get(label).and_then(|it| it.first()), &pair.target.test)
        else {
            return;
        };
        findings.compared.tests += 1;
        let ours: Vec<String> =
            call.arguments.iter().skip(1).map(|it| all.names.text(it)).collect();
        let theirs =
            all.test_arguments(run, provided).iter().map(|it| as_runfile(it, &ours)).collect();
        findings.sequence(label, Kind::Test, "its arguments", [theirs, ours]);

        let mut expected = all.test_variables(pair, test, run, provided);
        let mut standard = vec![("TEST_SIZE", pair.rule.texts("size").concat())];
        let has_own_timeout = all.chosen.option("test_timeout").is_none();
        standard.extend(has_own_timeout.then(|| ("TEST_TIMEOUT", timeout(pair.rule).to_string())));
        let shards = shard_count(run);
        standard.extend((shards > 1).then(|| ("TEST_TOTAL_SHARDS", shards.to_string())));
        for (name, value) in standard {
            expected.fixed.entry(name.to_owned()).or_insert(value);
        }
        let sides = expected.against(&call.environment, &ENCYCLOPEDIA, all.names);
        findings.set(label, Kind::Environment, "its variables", sides);

        let workspace = call.environment.get("TEST_WORKSPACE").map_or("_main", String::as_str);
        let files: BTreeSet<String> = call.files.iter().map(|file| all.names.text(file)).collect();
        let in_tree = |name: &String| {
            let short =
                name.strip_prefix(BIN).map_or(name.as_str(), |it| it.trim_start_matches('/'));
            short
                .strip_prefix("external/")
                .map_or_else(|| format!("{workspace}/{short}"), str::to_owned)
        };
        let is_there = |path: &str| {
            Utf8Path::new(path).ancestors().any(|it| files.contains(it.as_str()))
                || files
                    .range(format!("{path}/")..)
                    .next()
                    .is_some_and(|it| it.starts_with(&format!("{path}/")))
        };
        let mut lacking = all.comparable(&provided.runfiles);
        lacking.retain(|name| all.is_converted_file(name) && !is_there(&in_tree(name)));
        // Only sources count as surplus, since each build adds files of its own.
        let declared: BTreeSet<String> =
            provided.runfiles.iter().map(|it| in_tree(&all.names.text(it))).collect();
        let is_surplus = |file: &&String| {
            !Utf8Path::new(file).ancestors().any(|it| declared.contains(it.as_str()))
                && !file.ends_with("__init__.py")
        };
        let sources = files
            .iter()
            .filter(is_surplus)
            .filter_map(|it| it.strip_prefix(workspace)?.strip_prefix('/'));
        let surplus =
            sources.filter(|name| all.conversion.root.join(name).is_file()).map(str::to_owned);
        findings.set(label, Kind::Runfiles, "its runfiles", [lacking, surplus.collect()]);
    }
}
