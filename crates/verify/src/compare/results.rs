//! Compares what a target of any rule makes, and how it is run.

use std::collections::BTreeMap;

use unbazel_ir::{Command, File, RelPath, Repository, RepositorySource, Target, TestRun};

use super::environment::{Variables, genrule_command};
use super::{Comparison, Pair, texts};
use crate::actions::Action;
use crate::chosen::Order;
use crate::findings::{Findings, Kind};
use crate::graph::Rule;
use crate::providers::Provided;

/// Before Bazel 8, the runfiles of another repository have a second path, which `$(rootpath)` gives.
pub(super) fn as_runfile(theirs: &str, ours: &[String]) -> String {
    let same = Some(theirs.replace("external/", "../")).filter(|word| ours.contains(word));
    same.filter(|_| !ours.iter().any(|word| word == theirs)).unwrap_or_else(|| theirs.to_owned())
}

/// Bazel names the folder of a shard's log `shard_1_of_3`.
pub(super) fn shard_count(run: &Action) -> u32 {
    let folder = run.output().rsplit('/').nth(1).and_then(|folder| folder.strip_prefix("shard_"));
    folder.and_then(|folder| folder.split('_').nth(2)?.parse().ok()).unwrap_or(1)
}

/// A test's time limit in seconds.
pub(super) fn timeout(rule: &Rule) -> u32 {
    match rule.texts("timeout").concat().as_str() {
        "short" => 60,
        "long" => 900,
        "eternal" => 3600,
        _ => 300,
    }
}

impl<'a> Comparison<'a> {
    pub(super) fn results(&self, pair: &Pair<'a>, provided: &Provided) -> Findings {
        let Pair { label, rule, target, .. } = *pair;
        let mut findings = Findings::default();
        if let Some(cc) = target.kind.cc().filter(|cc| rule.is_cc() && cc.src_globs.is_empty()) {
            let ours =
                [&cc.hdrs, &cc.other_hdrs].map(|list| self.paths(self.chosen.items(list))).concat();
            let mut lacking = self.comparable(&provided.headers);
            lacking
                .retain(|header| !ours.contains(header) && !header.contains("/_virtual_includes/"));
            findings.set(label, Kind::Sources, "its headers", [lacking, Vec::new()]);
        }
        if !rule.has_own_layout() && !self.is_helper(rule) {
            let ours = self.paths(self.chosen.items(&target.files));
            let sides = [&provided.files, &ours].map(|side| self.comparable(side));
            findings.set(label, Kind::Files, "the files that it makes", sides);
        }
        if provided.program.is_some() && !self.chosen.items(&target.executable).is_empty() {
            self.runfiles(pair, provided, &mut findings);
        }
        let is_test = !self.actions_of(pair, "TestRunner").is_empty();
        match &target.test {
            Some(test) if is_test => self.test(pair, test, provided, &mut findings),
            None if is_test => findings.differ(label, Kind::Test, "it is a test only for Bazel"),
            _ => {}
        }
        findings
    }

    fn paths(&self, files: Vec<&File>) -> Vec<String> {
        files.into_iter().map(|file| self.names.path(&file.location)).collect()
    }

    /// Respells paths, and drops the files that are internal to one of the two builds.
    pub(super) fn comparable(&self, paths: &[impl AsRef<str>]) -> Vec<String> {
        let is_private = |path: &String| {
            let is_ours = |path: RelPath| {
                std::iter::successors(Some(path), RelPath::parent)
                    .any(|it| self.conversion.own_files.contains(&it))
            };
            self.conversion.workspace.is_built_in(&self.names.repo_of(path))
                || RelPath::new(path).is_some_and(is_ours)
                || self.actions.maker(path).is_some_and(|maker| {
                    matches!(maker.mnemonic.as_str(), "SolibSymlink" | "Middleman" | "RunfilesTree")
                        || self.conversion.is_replaced(&maker.owner)
                        || self.graph.rule(&maker.owner).is_some_and(|it| it.has_own_layout())
                })
        };
        let respelled = paths.iter().map(|path| self.names.text(path.as_ref()));
        respelled.filter(|path| !is_private(path)).collect()
    }

    /// Mapped libraries and toolchains bring files of repositories that the conversion never reads.
    pub(super) fn is_converted_file(&self, path: &str) -> bool {
        let repo = self.names.repo_of(path);
        let is_read = |it: &Repository| it.repo == repo && it.source != RepositorySource::Absent;
        repo.is_main() || self.chosen.project.repositories.iter().any(is_read)
    }

    /// The words after the test's program. Those before it are Bazel's, and those of `--run_under`.
    pub(super) fn test_arguments<'b>(&self, run: &'b Action, provided: &Provided) -> &'b [String] {
        let program = provided.program.as_deref().map(|path| self.names.text(path));
        let is_program = |word: &String| Some(word.trim_start_matches("./")) == program.as_deref();
        let at = run.arguments.iter().position(is_program).unwrap_or(1);
        run.arguments.get(at + 1..).unwrap_or_default()
    }

    fn runfiles(&self, pair: &Pair<'a>, provided: &Provided, findings: &mut Findings) {
        let deps = |user: &'a Target| self.chosen.items(&user.runfiles.deps);
        let all = self.chosen.walk(pair.target, Order::Pre, deps);
        let files = all.iter().flat_map(|it| self.chosen.items(&it.runfiles.files));
        let files = files.chain(self.chosen.items(&pair.target.executable));
        let mut ours = self.comparable(&self.paths(files.collect()));
        let mut theirs = self.comparable(&provided.runfiles);
        theirs.retain(|path| self.is_converted_file(path));
        // Bazel adds a program to its own runfiles only when it runs it.
        theirs.extend(self.comparable(&self.paths(self.chosen.items(&pair.target.executable))));
        // The same goes for the program that `--run_under` names by its label.
        let wrapper = self.chosen.option("run_under").filter(|_| pair.target.test.is_some());
        if wrapper.is_some_and(|command| command.starts_with(['/', '@'])) {
            ours.retain(|path| theirs.contains(path));
        }
        findings.set(pair.label, Kind::Runfiles, "its runfiles", [theirs, ours]);
    }

    fn test(&self, pair: &Pair, test: &TestRun, provided: &Provided, findings: &mut Findings) {
        let Pair { label, rule, target, .. } = *pair;
        let runs = self.actions_of(pair, "TestRunner");
        let Some(run) = runs.first() else { return };
        findings.compared.tests += 1;

        let lists = [&test.args, &self.chosen.project.baseline.test_args];
        let ours = lists
            .into_iter()
            .flat_map(|list| self.chosen.items(list))
            .chain(self.chosen.added("test_arg"));
        let ours: Vec<String> = ours.map(|word| self.names.text(word)).collect();
        let theirs = self.test_arguments(run, provided).iter().map(|word| as_runfile(word, &ours));
        findings.sequence(label, Kind::Test, "its arguments", [theirs.collect(), ours]);

        let ours: BTreeMap<_, _> = self.chosen.items(&test.env).into_iter().cloned().collect();
        let sides = self.own_variables(pair, provided).against(&ours, &[], self.names);
        findings.set(label, Kind::Test, "its environment", sides);

        let (shards, seconds) = (&shard_count(run).to_string(), timeout(rule));
        let describe = |shards: &str, size: &str, seconds: u32, flaky: bool, tags: &[String]| {
            let facts = [
                format!("shards={shards}"),
                format!("size={size}"),
                format!("timeout={seconds}s"),
                format!("flaky={flaky}"),
            ];
            facts.into_iter().chain(tags.iter().map(|tag| format!("tag={tag}"))).collect()
        };
        let our_shards =
            texts(self.chosen.items(&test.shards)).pop().unwrap_or_else(|| "1".to_owned());
        let size = rule.texts("size").concat();
        let sides = [
            describe(shards, &size, seconds, rule.is_true("flaky"), rule.texts("tags")),
            describe(&our_shards, &test.size, test.timeout, test.flaky, &target.tags),
        ];
        findings.set(label, Kind::Test, "how it is run", sides);
    }

    /// Compares the commands of genrules and of the workspace's own rules.
    pub(super) fn commands(&self, pair: &Pair<'a>, findings: &mut Findings) {
        let Pair { label, rule, target, .. } = *pair;
        if self.is_helper(rule) || rule.has_own_layout() {
            return;
        }
        if rule.labels("toolchains").iter().any(|toolchain| self.conversion.is_replaced(toolchain))
        {
            return findings.skip(label, "converted", "its commands name a toolchain's programs");
        }
        for ours in self.chosen.items(&target.actions) {
            let Some(output) = self.paths(ours.outputs.iter().collect()).into_iter().next() else {
                continue;
            };
            let mut all = self.actions.of(label, &rule.configuration);
            // Bazel gives an aspect's actions to another target. A missing action is no loss here,
            // because the comparison of the target's files reports its outputs.
            let Some(theirs) = all.find(|action| action.outputs.contains(&output)) else {
                continue;
            };
            // Bazel may inline a param file's arguments, and has no action that writes the file.
            let is_params = |file: &&File| {
                file.owner.as_ref() == Some(&target.id)
                    && self.actions.maker(&self.names.path(&file.location)).is_none()
            };
            let has_param_file =
                theirs.has_param_file || self.chosen.items(&ours.inputs).iter().any(is_params);
            let sides = match &ours.command {
                Command::Shell { script } if theirs.mnemonic == "Genrule" => {
                    let script: String =
                        self.chosen.items(script).into_iter().map(ToString::to_string).collect();
                    // Skip the setup that each side puts first. A very long command cannot be
                    // compared, because Bazel moves it into a file.
                    let Some((theirs, (_, ours))) =
                        genrule_command(theirs).zip(script.split_once('\n'))
                    else {
                        continue;
                    };
                    [vec![theirs.to_owned()], vec![self.names.text(ours)]]
                }
                Command::Run { argv, .. } if !has_param_file && !theirs.arguments.is_empty() => {
                    let mut ours: Vec<_> = self
                        .chosen
                        .items(argv)
                        .into_iter()
                        .map(|word| self.names.text(&word.to_string()))
                        .collect();
                    // The converted build finds its shell on the PATH.
                    if let Some(program) = ours.first_mut().filter(|program| *program == "bash")
                        && theirs.arguments[0].ends_with("/bash")
                    {
                        program.clone_from(&theirs.arguments[0]);
                    }
                    [theirs.arguments.clone(), ours]
                }
                _ => continue,
            };
            findings.compared.commands += 1;
            let what = format!("the command that makes {output}");
            findings.sequence(label, Kind::Command, &what, sides);
            let variables = self.command_variables(ours);
            let expected = Variables { inherited: variables.inherited, ..Variables::from(theirs) };
            let sides = expected.against(&variables.fixed, &[], self.names);
            findings.set(label, Kind::Environment, &format!("the variables of {what}"), sides);
            let inputs = self.comparable(&self.paths(self.chosen.items(&ours.inputs)));
            let mut lacking = self.comparable(&self.actions.inputs(theirs));
            // Bazel lists a tool's runfiles as inputs, whereas the IR keeps them with the tool.
            let has_tools = !self.chosen.items(&ours.tools).is_empty();
            lacking.retain(|path| !has_tools && !inputs.contains(path));
            let what = format!("the inputs of {output}");
            findings.set(label, Kind::Command, &what, [lacking, Vec::new()]);
        }
    }
}
