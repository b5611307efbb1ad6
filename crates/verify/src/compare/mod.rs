//! Goes through the targets of both sides, and compares those that both build.

pub mod built;
mod compile;
mod environment;
mod link;
mod results;

use std::collections::BTreeSet;

use itertools::Itertools;
use unbazel_bazel::Pattern;
use unbazel_ir::{Kind as TargetKind, Label, Outcome, RelPath, RuleSort, Status, Target, TargetId};

use crate::actions::{Action, Actions};
use crate::chosen::Chosen;
use crate::conversion::Conversion;
use crate::findings::{Findings, Kind};
use crate::graph::{Graph, Rule};
use crate::names::Names;
use crate::providers::{Provided, Providers, Supplies};
use crate::toolchain::{Features, Toolchain};

/// The attributes of C and C++ rules that name libraries to see and to link.
const LIBRARY_ATTRIBUTES: [&str; 5] = ["deps", "roots", "actual", "link_extra_lib", "malloc"];

pub struct Comparison<'a> {
    pub conversion: &'a Conversion<'a>,
    pub chosen: Chosen<'a>,
    pub names: &'a Names,
    pub graph: &'a Graph,
    pub providers: &'a Providers,
    pub actions: &'a Actions,
    pub toolchain: Toolchain<'a>,
    pub patterns: &'a [Pattern],
    /// The library of `--custom_malloc`, which takes the place of each program's `malloc`.
    pub custom_malloc: Option<Label>,
}

/// One target as each side has it.
struct Pair<'a> {
    label: &'a Label,
    rule: &'a Rule,
    target: &'a Target,
    features: Features,
}

/// The error says what is missing from Bazel's answer, which makes a comparison impossible.
type Checked<T = ()> = Result<T, String>;

/// Whether the last pattern that matches `label` is a positive one.
fn covers(patterns: &[Pattern], label: &Label) -> bool {
    let names = |pattern: &&Pattern| {
        let (name, repo) = (pattern.repo.as_deref().unwrap_or_default(), label.repo());
        [repo.name(), repo.canonical()].contains(&name)
            && pattern.covers(&label.package.path, &label.name)
    };
    patterns.iter().rev().find(names).is_some_and(|pattern| !pattern.negative)
}

/// The candidate with the fewest differences.
fn closest(candidates: impl IntoIterator<Item = Findings>) -> Findings {
    candidates.into_iter().min_by_key(|found| found.differences.len()).unwrap_or_default()
}

impl<'a> Comparison<'a> {
    /// Compares every target. `errors` are the messages from Bazel's analysis.
    pub fn run(&self, errors: &[String]) -> Checked<Findings> {
        let parse = |text: &String| Pattern::parse(text, &RelPath::default()).ok();
        let recorded: Vec<Pattern> = self.conversion.patterns.iter().filter_map(parse).collect();
        let mut labels: BTreeSet<&Label> =
            self.graph.rules.keys().chain(&self.graph.tools).collect();
        labels.extend(self.conversion.outcomes.keys().filter(|label| self.is_named(label)));
        let is_blamed = |label: &Label| errors.iter().any(|it| it.contains(&label.to_string()));
        let reason =
            |outcome: &Outcome| (self.conversion.reason)(&outcome.status).unwrap_or_default();
        let mut findings = Findings::default();
        for label in labels {
            let rules = self.graph.rules.get(label);
            let is_named = self.is_named(label);
            match (self.conversion.outcomes.get(label), rules) {
                _ if self.conversion.workspace.is_built_in(label.repo()) => {}
                (Some(outcome), _) if self.is_stated(outcome) => {
                    findings.skip(label, outcome.status.name(), reason(outcome));
                }
                (Some(outcome), Some(rules)) => findings.add(self.rules(outcome, rules)?),
                (Some(_), None) if !is_named => {
                    findings.skip(label, "converted", "Bazel builds it only as a tool");
                }
                (Some(_), None) if !is_blamed(label) && self.has_own_transition(label) => {
                    findings.skip(label, "converted", "cquery leaves out its own transition");
                }
                (Some(_), None) if self.is_built(label) && !self.is_our_helper(label) => {
                    let message =
                        "the conversion builds it, and Bazel lacks it or cannot analyse it";
                    findings.differ(label, Kind::Target, message);
                    findings.notes.extend(errors.iter().map(|error| format!("Bazel: {error}")));
                }
                (None, Some(rules)) if is_named && !rules.iter().any(|it| self.is_helper(it)) => {
                    if !recorded.is_empty() && !covers(&recorded, label) {
                        findings.skip(label, "excluded", "the recorded patterns leave it out");
                    } else if let Some(package) =
                        self.conversion.outcomes.get(&label.package.label("all"))
                    {
                        findings.skip(label, package.status.name(), reason(package));
                    } else {
                        let message = format!(
                            "Bazel has this {}, and the conversion lacks it",
                            rules[0].kind
                        );
                        findings.differ(label, Kind::Target, message);
                    }
                }
                _ => {}
            }
        }
        Ok(findings)
    }

    fn is_named(&self, label: &Label) -> bool {
        covers(self.patterns, label)
    }

    /// A Starlark transition appends `-ST-` and a hash to the output folder's name. Any other
    /// difference in the name means another toolchain or compilation mode.
    fn has_chosen_toolchain(&self, rule: &Rule) -> bool {
        rule.configuration.split("-ST-").next() == self.toolchain.configuration.split("-ST-").next()
    }

    /// Whether the conversion says that it does not build the target in this configuration.
    fn is_stated(&self, outcome: &Outcome) -> bool {
        match &outcome.status {
            Status::Converted { except } => !self.chosen.items(except).is_empty(),
            _ => true,
        }
    }

    /// Whether what the target needs is built under a transition, as when its rule has `cfg`.
    fn has_own_transition(&self, label: &Label) -> bool {
        let mut needed = self.chosen.variants(label).iter().flat_map(|it| it.dependencies());
        needed.any(|id| !id.variant.is_default())
    }

    fn is_built(&self, label: &Label) -> bool {
        self.chosen.variants(label).iter().any(|target| self.chosen.holds(&target.when.buildable))
    }

    /// Whether the rule is an internal target of a macro, in a rule set that unbazel replaces with
    /// its own version. A macro that only forwards to a rule has that rule's name, and is not one.
    fn is_helper(&self, rule: &Rule) -> bool {
        let Some((file, function)) = rule.calls.last().and_then(|call| call.rsplit_once(": "))
        else {
            return false;
        };
        let below = file.rsplit_once("external/").map(|(_, below)| format!("external/{below}"));
        let repo = below.map(|path| self.names.repo_of(&self.names.text(&path)));
        function != rule.kind
            && repo.is_some_and(|repo| self.conversion.workspace.is_built_in(&repo))
    }

    /// Like [`Self::is_helper`], for a target that unbazel's version of the rule set made.
    fn is_our_helper(&self, label: &Label) -> bool {
        let workspace = self.conversion.workspace;
        let Ok(package) = workspace.package(&label.package) else { return false };
        let Some(rule) = package.rules.get(&label.name) else { return false };
        let [.., macro_call, rule_call] = rule.calls.as_slice() else { return false };
        let file = workspace.label(&rule_call.span().file, &label.package);
        macro_call.function != rule.kind()
            && file.is_ok_and(|file| workspace.is_built_in(file.repo()))
    }

    /// Compares a converted target in each configuration that Bazel has it in.
    fn rules(&self, outcome: &'a Outcome, rules: &'a [Rule]) -> Checked<Findings> {
        let label = &outcome.label;
        let mut findings = Findings::default();
        let chosen = self.toolchain.configuration;
        let variants = self.chosen.variants(label);
        let mut is_compared = variants.is_empty();
        for rule in rules.iter().filter(|_| !variants.is_empty()) {
            if !self.has_chosen_toolchain(rule) {
                let reason = "a transition builds it with another toolchain or mode";
                findings.skip(label, "converted", reason);
                continue;
            }
            let mut candidates = variants.to_vec();
            if rule.configuration == chosen && variants.iter().any(|it| it.id.variant.is_default())
            {
                candidates.retain(|target| target.id.variant.is_default());
            }
            let features = &self.conversion.features(label, rule);
            let pair = |target| Pair { label, rule, target, features: features.clone() };
            let found = candidates.into_iter().map(|target| self.pair(&pair(target)));
            findings.add(closest(found.collect::<Checked<Vec<_>>>()?));
            is_compared = true;
        }
        findings.compared.targets = usize::from(is_compared);
        Ok(findings)
    }

    fn pair(&self, pair: &Pair<'a>) -> Checked<Findings> {
        let Pair { label, rule, target, .. } = *pair;
        let mut findings = Findings::default();
        let provided = self.providers.get(label).or(self.providers.get(self.graph.actual(label)));
        let provided: Vec<&Provided> = provided.into_iter().flatten().collect();
        let compatible: Vec<&Provided> =
            provided.iter().copied().filter(|it| !it.incompatible).collect();
        let is_incompatible = !provided.is_empty() && compatible.is_empty();
        match (is_incompatible, self.chosen.holds(&target.when.buildable)) {
            (false, true) => {}
            (true, true) => {
                let message = "the conversion builds it, and Bazel finds it incompatible";
                findings.differ(label, Kind::Target, message);
                return Ok(findings);
            }
            (false, false) if compatible.len() == provided.len() => {
                let message = "Bazel builds it, and the conversion does not in this configuration";
                findings.differ(label, Kind::Target, message);
                return Ok(findings);
            }
            (_, false) => return Ok(findings),
        }
        if rule.is_cc() && target.rule_sort == RuleSort::BuiltInCc {
            let kinds = [rule.kind.clone(), target.rule.to_string()].map(|kind| vec![kind]);
            findings.sequence(label, Kind::Target, "its rule", kinds);
        }
        self.edges(pair, &mut findings);
        self.compilations(pair, &mut findings)?;
        self.link(pair, &mut findings)?;
        self.commands(pair, &mut findings);
        if !rule.is_alias() {
            findings.add(closest(compatible.iter().map(|provided| self.results(pair, provided))));
        }
        Ok(findings)
    }

    fn actions_of(&self, pair: &Pair, mnemonic: &str) -> Vec<&'a Action> {
        let all = self.actions.of(pair.label, &pair.rule.configuration);
        all.filter(|action| action.mnemonic == mnemonic).collect()
    }

    fn edges(&self, pair: &Pair<'a>, findings: &mut Findings) {
        let Pair { label, rule, target, .. } = *pair;
        let Some(cc) = target.kind.cc() else { return };
        // The effect of `dynamic_deps` on a program's libraries is compared with its link instead.
        if !(rule.is_cc() || rule.is_alias()) || !rule.labels("dynamic_deps").is_empty() {
            return;
        }
        let is_library = |label: &&Label| {
            let is_files = |it: &&Target| matches!(it.kind, TargetKind::Files);
            self.graph.rules.contains_key(*label)
                && !self.conversion.is_replaced(label)
                && !matches!(self.conversion.status(label), Some(Status::Excluded(_)))
                && !self.chosen.variants(label).iter().any(is_files)
        };
        let is_shared = matches!(&target.kind, TargetKind::CcBinary(binary) if binary.linkshared);
        let public = &LIBRARY_ATTRIBUTES[..if is_shared { 2 } else { LIBRARY_ATTRIBUTES.len() }];
        for (what, attributes, deps) in [
            ("its dependencies", public, &cc.deps),
            ("its implementation_deps", &["implementation_deps"], &cc.implementation_deps),
        ] {
            let labels = |name: &&str| match (*name, &self.custom_malloc, &target.kind) {
                ("malloc", Some(label), TargetKind::CcBinary(_)) => std::slice::from_ref(label),
                _ => rule.labels(name),
            };
            let theirs = attributes.iter().flat_map(labels).filter(is_library);
            let ours =
                self.converted(target, self.chosen.items(deps)).into_iter().map(|id| &id.label);
            let sides = [texts(theirs), texts(ours)];
            findings.sequence(label, Kind::Edges, what, sides);
        }
    }

    /// Keeps the dependencies that were converted, and drops those that replace a mapped target.
    fn converted(&self, target: &Target, mut deps: Vec<&'a TargetId>) -> Vec<&'a TargetId> {
        let edges = || self.edges_of(&target.id.label);
        let has_mapped = edges().any(|label| self.conversion.is_mapped(label));
        deps.retain(|id| {
            !self.conversion.is_replaced(&id.label)
                && (!has_mapped || edges().chain(&self.custom_malloc).any(|it| *it == id.label))
        });
        deps
    }

    /// The Bazel target that `target` belongs to. The result of an aspect is a separate target in
    /// the IR, and its name begins with that of the target that the aspect was applied to.
    fn owner_of(&self, target: &Target) -> Label {
        let label = &target.id.label;
        let ends = label.name.rmatch_indices(['.', '_']).filter(|_| is_from_aspect(target));
        let mut shorter = ends.map(|(end, _)| label.package.label(&label.name[..end]));
        shorter.find(|it| self.graph.rules.contains_key(it)).unwrap_or_else(|| label.clone())
    }

    fn edges_of(&self, label: &Label) -> impl Iterator<Item = &'a Label> {
        self.graph.rules.get(label).into_iter().flatten().flat_map(|rule| &rule.edges)
    }

    /// The translated libraries that a target names. `private` includes `implementation_deps`.
    fn libraries(&self, target: &'a Target, private: bool) -> Vec<&'a TargetId> {
        let Some(cc) = target.kind.cc() else { return Vec::new() };
        let mut deps = self.chosen.items(&cc.deps);
        deps.extend(self.chosen.items(&cc.implementation_deps).into_iter().filter(|_| private));
        self.converted(target, deps)
    }

    /// The defines, folders and libraries that Bazel's `targets` get from replaced dependencies.
    fn supplies(&self, targets: &[&Target]) -> Vec<&'a Supplies> {
        let edges = targets.iter().flat_map(|target| self.edges_of(&target.id.label));
        let foreign: BTreeSet<_> =
            edges.filter(|label| self.conversion.is_replaced(label)).collect();
        let provided =
            foreign.into_iter().filter_map(|label| self.providers.get(self.graph.actual(label)));
        provided.flatten().filter_map(|provided| provided.supplies.as_ref()).collect()
    }
}

/// The text of each item, without repeats.
fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).unique().collect()
}

fn is_from_aspect(target: &Target) -> bool {
    target.rule_sort == RuleSort::Aspect
}
