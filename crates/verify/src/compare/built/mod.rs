//! Compares what a generated build was seen to run with Bazel's actions.
//!
//! Here the analysis only says which targets the build should have. Each command line, header,
//! variable and file is the build's own, so that a fault of a back end shows, and so does a line
//! that a person added.

mod assembler;
mod commands;
mod compile;
mod crates;
mod headers;
mod link;
mod link_line;
mod outcomes;
mod tests;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use camino::Utf8PathBuf;
use itertools::Itertools;
use unbazel_ir::graph::reachable;
use unbazel_ir::{Kind as TargetKind, Label, Target, TargetId};

use super::{Comparison, Pair};
use crate::actions::Action;
use crate::bazel_run::BazelRun;
use crate::build::{Build, Observed};
use crate::chosen::Order;
use crate::findings::{Findings, Kind};
use crate::places::Places;
use crate::recorder::{Call, Plan, Tool};

/// The label of a difference that is the same for every target.
const EVERY_TARGET: &str = "//...";

pub struct Built<'a> {
    all: &'a Comparison<'a>,
    build: &'a Build<'a>,
    observed: &'a Observed,
    places: &'a Places<'a>,
    pairs: Vec<Pair<'a>>,
    /// The targets that the build makes unless it is told otherwise.
    by_default: HashSet<&'a TargetId>,
    headers: RefCell<headers::Cache>,
    /// Each program that the build has linked, with Bazel's action for it.
    programs: RefCell<Vec<(&'a Label, &'a Action, Utf8PathBuf)>>,
}

/// One comparison of two lists, which waits until it is known what installed libraries add.
struct Lists {
    kind: Kind,
    what: String,
    sides: [Vec<String>; 2],
}

impl Lists {
    /// How far apart the two sides are, for choosing among the calls that could be meant.
    fn distance(all: &[Self]) -> usize {
        let one = |Self { sides: [theirs, ours], .. }: &Self| {
            let lacking =
                |a: &[String], b: &[String]| a.iter().filter(|it| !b.contains(it)).count();
            usize::from(theirs != ours) + lacking(theirs, ours) + lacking(ours, theirs)
        };
        all.iter().map(one).sum()
    }
}

impl<'a> Comparison<'a> {
    /// The targets that both Bazel and `build` have, in each of Bazel's configurations.
    fn built_pairs(&'a self, build: &Build) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        for (label, rules) in &self.graph.rules {
            let is_converted = build.outcomes.get(label).is_some_and(|it| !self.is_stated(it));
            let mut variants = self.chosen.variants(label).to_vec();
            variants.retain(|target| self.chosen.holds(&target.when.buildable));
            let is_wanted = is_converted && !self.conversion.is_replaced(label);
            for rule in rules.iter().filter(|rule| is_wanted && self.has_chosen_toolchain(rule)) {
                let is_plain = rule.configuration == self.toolchain.configuration;
                let target =
                    variants.iter().min_by_key(|it| it.id.variant.is_default() != is_plain);
                let features = self.conversion.features(label, rule);
                pairs.extend(target.map(|target| Pair { label, rule, target, features }));
            }
        }
        pairs
    }

    /// What must really be compiled and run: always what commands and Rust crates need, and under
    /// `is_real` all that is compared.
    pub fn plan(&'a self, build: &Build, is_real: bool) -> Plan {
        let targets = || self.chosen.project.targets();
        let mut roots: Vec<&TargetId> = Vec::new();
        for target in targets() {
            for action in self.chosen.items(&target.actions) {
                roots.extend(action.tools.values());
                roots.extend(action.inputs.values().filter_map(|file| file.owner.as_ref()));
            }
            roots.extend(matches!(target.kind, TargetKind::Rust(_)).then_some(&target.id));
        }
        let compared = if is_real { self.built_pairs(build) } else { Vec::new() };
        roots.extend(compared.iter().map(|pair| &pair.target.id));
        let index = self.chosen.project.index();
        let needed =
            reachable(roots, |id| index.get(id).into_iter().flat_map(|it| it.dependencies()));
        let sources = |are_needed: bool| {
            let some = targets().filter(|target| needed.contains(&target.id) == are_needed);
            let files = some.filter_map(|it| it.kind.cc()).flat_map(|cc| cc.srcs.values());
            files.map(|file| file.location.path.to_string()).collect()
        };
        let tests = compared.iter().filter(|pair| pair.target.test.is_some());
        let real_tests = tests.map(|pair| pair.label.to_string()).collect();
        Plan { dummy_sources: sources(false), real_sources: sources(true), real_tests }
    }

    /// The targets that have commands. If Bazel cannot build these either, a failure proves nothing.
    pub fn command_owners(&'a self, build: &Build) -> Vec<String> {
        let has_commands =
            |it: &&Pair| it.target.by_default && !self.chosen.items(&it.target.actions).is_empty();
        self.built_pairs(build).iter().filter(has_commands).map(|it| it.label.to_string()).collect()
    }
}

impl<'a> Built<'a> {
    /// The targets in `settled` already have a difference, which would only be told again.
    pub fn new(
        all: &'a Comparison<'a>,
        build: &'a Build<'a>,
        observed: &'a Observed,
        places: &'a Places<'a>,
        settled: &BTreeSet<String>,
    ) -> Self {
        let mut pairs = all.built_pairs(build);
        let is_default = |it: &&Target| it.by_default && !all.chosen.holds(&it.skipped);
        let roots = pairs.iter().map(|pair| pair.target).filter(is_default).map(|it| &it.id);
        let index = all.chosen.project.index();
        let libraries = |id: &TargetId| index.get(id).map(|it| all.libraries(it, true));
        let by_default =
            reachable(roots, |id| libraries(id).unwrap_or_default()).into_iter().collect();
        pairs.retain(|pair| !settled.contains(&pair.label.to_string()));
        let (headers, programs) = Default::default();
        Self { all, build, observed, places, pairs, by_default, headers, programs }
    }

    /// `bazel` is the result of Bazel's own build under `--run`. `fails_too` says that Bazel cannot
    /// build what the generated build could not.
    pub fn compare(&'a self, bazel: Option<&BazelRun>, fails_too: bool) -> Findings {
        let mut findings = Findings::default();
        if let Some(output) = &self.observed.failure {
            let (title, output) = (self.build.system.title(), self.places.shown(output));
            if fails_too {
                findings.notes.insert(format!("both Bazel and the {title} build fail:\n{output}"));
            } else {
                findings.differ(EVERY_TARGET, Kind::Build, format!("it fails:\n{output}"));
            }
        }
        self.compilations(&mut findings);
        self.links(&mut findings);
        self.commands(&mut findings);
        self.rebuilds(&mut findings);
        self.tests(&mut findings);
        self.crates(&mut findings);
        self.generated_files(bazel, &mut findings);
        if let Some(bazel) = bazel {
            self.outcomes(bazel, &mut findings);
        }
        findings
    }

    fn calls(&self, tool: Tool) -> impl Iterator<Item = &'a Call> + use<'a> {
        self.observed.calls.iter().filter(move |call| call.tool == tool)
    }

    /// Reports that the build did not do something for a target, unless there is a reason.
    fn absent(&self, pair: &Pair<'a>, kind: Kind, message: String, findings: &mut Findings) {
        let title = self.build.system.title();
        let reason = if !self.by_default.contains(&pair.target.id) {
            format!("the {title} build makes it only on request")
        } else if self.observed.failure.is_some() {
            format!("the {title} build failed before it")
        } else if self.needs_installed(pair.target) {
            format!("the {title} build leaves it out, as when an installed library is missing")
        } else {
            return findings.differ(pair.label, kind, message);
        };
        findings.skip(pair.label, "converted", reason);
    }

    fn needs_installed(&self, target: &'a Target) -> bool {
        let needed = self.all.chosen.walk(target, Order::Pre, Target::dependencies);
        needed.iter().any(|it| self.all.conversion.is_mapped(&it.id.label))
    }

    /// The target and all the converted libraries that it links.
    fn linked(&self, target: &'a Target) -> Vec<&'a Target> {
        self.all.chosen.walk(target, Order::Pre, |user| self.all.libraries(user, true))
    }

    /// The mapped libraries that some of `targets` name.
    fn installed(&self, targets: &[&Target]) -> BTreeSet<&'a Label> {
        let edges = targets.iter().flat_map(|target| self.all.edges_of(&target.id.label));
        edges.filter(|label| self.all.conversion.is_mapped(label)).collect()
    }

    /// Reports lists that differ. Each entry has a target, the installed libraries that it uses,
    /// and its lists. Only the builder's machine knows what such a library adds to a command, so a
    /// word that all its users have is put down to it.
    fn report(&self, all: Vec<(&Label, BTreeSet<&Label>, Vec<Lists>)>, findings: &mut Findings) {
        let mut added: BTreeMap<&Label, BTreeSet<String>> = BTreeMap::new();
        let words = |lists: &[Lists], side: usize| -> BTreeSet<String> {
            lists.iter().flat_map(|it| it.sides[side].clone()).collect()
        };
        let users_of_none = all.iter().filter(|(_, installed, _)| installed.is_empty());
        let elsewhere: BTreeSet<_> =
            users_of_none.flat_map(|(.., it)| &words(it, 1) - &words(it, 0)).collect();
        for (_, installed, lists) in &all {
            for library in installed {
                let ours = words(lists, 1);
                added.entry(library).and_modify(|it| *it = &*it & &ours).or_insert(ours);
            }
        }
        for (label, installed, lists) in all {
            for Lists { kind, what, sides: [theirs, mut ours] } in lists {
                let is_supplied = |word: &mut String| {
                    !theirs.contains(word)
                        && !elsewhere.contains(word)
                        && installed.iter().any(|library| added[library].contains(word))
                };
                let supplied = ours.extract_if(.., is_supplied).join(" ");
                if !supplied.is_empty() {
                    findings
                        .notes
                        .insert(format!("taken to come from installed libraries: {supplied}"));
                }
                findings.sequence(label, kind, &what, [theirs, ours]);
            }
        }
    }
}
