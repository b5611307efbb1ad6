//! The state of one target's analysis: its dependencies, and the condition under which it builds.

use std::fmt::Display;
use std::sync::Arc;

use unbazel_config::Reader;
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{
    Code, Condition, ConditionName, Diagnostic, FastSet, File, Gap, Guarded, Label, List,
    Provenance, RuleSort, Subject, Target, TargetId, Variant, When,
};
use unbazel_loading::{Constant, Package, Rule};

use super::analyzer::{Analyzer, Edge};
use super::expand::Expander;
use super::node::{Analysis, Analyzed, Dep, Failure};
use super::{buildable, narrowing};

/// A longer buildability condition gets a name, so that dependents need not repeat it.
const MAX_UNNAMED_LENGTH: usize = 4;

pub(crate) struct Context<'a, 'w> {
    pub analyzer: &'a mut Analyzer<'w>,
    pub package: Arc<Package>,
    pub rule: Arc<Rule>,
    /// The constants that its attributes may have come from.
    pub constants: Vec<Arc<Constant>>,
    /// The result so far.
    pub out: Analyzed,
    /// Holds the configuration, and the dependencies that `$(location)` may name.
    pub expander: Expander,
    /// The condition under which the target's own attributes are valid.
    own: Condition,
    /// The `target_compatible_with` conditions of the target and of its dependencies.
    compatible: Vec<Condition>,
    /// Whether `target_compatible_with` is the only limit on the target and its dependencies.
    is_only_restricted: bool,
    /// The conditions under which the dependencies can be built.
    inherited: Vec<Condition>,
    /// The dependencies that are programs, and so may be run on another platform.
    programs: Vec<UsedProgram>,
    /// Whether a plain `bazel build` skips it, and so overlooks its errors.
    is_restricted: bool,
}

struct UsedProgram {
    program: Arc<Analyzed>,
    when: Condition,
    /// The indexes of the program's conditions in `Context::inherited` and `Context::compatible`.
    inherited: usize,
    compatible: usize,
}

impl<'a, 'w> Context<'a, 'w> {
    pub fn new(
        analyzer: &'a mut Analyzer<'w>,
        package: &Arc<Package>,
        rule: &Arc<Rule>,
        id: TargetId,
    ) -> Self {
        trace::note(Key::rule(&rule.label));
        let reader = Reader::new(analyzer.settings.clone(), id.variant.clone());
        let expander = Expander::new(reader, id.clone(), analyzer.workspace_name.clone());
        let is_public =
            |label: &Label| label.package.path.as_str() == "visibility" && label.name == *"public";
        let label_lists = analyzer.loader.label_lists_of(&package.constants, rule);
        let target = Target {
            provenance: Provenance { call: rule.statement.clone(), lists: Vec::new(), label_lists },
            comment: rule.comment.clone(),
            rule_sort: match rule.class.starlark() {
                Some(_) => RuleSort::Starlark,
                None if rule.is_cc() => RuleSort::BuiltInCc,
                None => RuleSort::BuiltIn,
            },
            testonly: rule.plain("testonly").is_true()
                || (package.default_testonly && rule.given("testonly").is_none()),
            public: match rule.given("visibility") {
                Some(_) => rule.plain("visibility").labels().into_iter().any(is_public),
                None => package.default_visibility.iter().any(is_public),
            },
            tags: rule.tags().map(str::to_owned).collect(),
            ..Target::new(id, rule.kind())
        };
        Self {
            constants: analyzer.loader.constants_of(&package.constants, rule),
            analyzer,
            package: package.clone(),
            rule: rule.clone(),
            out: Analyzed { rule: Some(rule.clone()), ..Analyzed::new(target) },
            expander,
            own: Condition::ALWAYS,
            compatible: Vec::new(),
            is_only_restricted: true,
            inherited: Vec::new(),
            programs: Vec::new(),
            is_restricted: false,
        }
    }

    /// Runs `analyze`, then computes the condition under which the target can be built.
    pub fn run(mut self, analyze: impl FnOnce(&mut Self) -> Analysis<()>) -> Analysis<Analyzed> {
        let result = analyze(&mut self);
        self.settle_environments();
        for used in std::mem::take(&mut self.programs) {
            let (reader, theirs) = (&self.expander.reader, &used.program.target);
            let hosted = |own| reader.hosted(&self.out.target, theirs, own);
            for (need, own) in [
                (&mut self.inherited[used.inherited], &theirs.when.buildable),
                (&mut self.compatible[used.compatible], &theirs.when.compatible),
            ] {
                if let Some(hosted) = hosted(own) {
                    *need = (!&used.when).or(&hosted).simplified();
                }
            }
        }
        let needs = [self.own.clone()].into_iter().chain(self.inherited.drain(..));
        let settings = &self.analyzer.settings;
        let when = buildable::all(needs, settings);
        let mut out = self.out;
        match result {
            Ok(()) => {}
            // The error may only be the result of a missing dependency.
            Err(Failure::Error(error))
                if when.is_never()
                    && !matches!(error.code, Code::MissingTarget | Code::DependencyCycle) => {}
            Err(Failure::Error(error)) if self.is_restricted => {
                return Err(Failure::of_target(&out.target.id.label, error.to_string()));
            }
            Err(Failure::Blocked(gaps)) => {
                return Err(blocked(out.gaps.values().cloned().chain(gaps), &out.target.id.label));
            }
            Err(failure) => return Err(failure),
        }
        if when.is_never() && !out.gaps.is_empty() {
            // Report the unconditional gaps if there are any, or else those of a default build.
            let everywhere = out.gaps.iter().any(|gap| gap.when.is_always());
            let is_first = |when: &Condition| match everywhere {
                true => when.is_always(),
                false => settings.holds_by_default(when),
            };
            let (first, rest): (Vec<_>, Vec<_>) =
                out.gaps.into_iter().partition(|gap| is_first(&gap.when));
            let gaps = if first.is_empty() { rest } else { first };
            return Err(blocked(gaps.into_iter().map(|gap| gap.value), &out.target.id.label));
        }
        let target = &mut out.target;
        let named = |when: Condition, name: fn(TargetId) -> ConditionName| match when.length() {
            ..=MAX_UNNAMED_LENGTH => when,
            _ => when.named(name(target.id.clone())),
        };
        target.when.buildable = named(when, ConditionName::Buildable);
        target.when.compatible = match self.is_only_restricted {
            true => target.when.buildable.clone(),
            false => named(buildable::all(self.compatible, settings), ConditionName::Compatible),
        };
        target.runfiles.files = std::mem::take(&mut target.runfiles.files).merged();
        target.runfiles.deps = std::mem::take(&mut target.runfiles.deps).merged();
        out.gaps = out.gaps.merged();
        for gap in out.gaps.iter_mut().filter(|gap| gap.when.length() > 4 * MAX_UNNAMED_LENGTH) {
            gap.when = !&target.when.buildable;
        }
        // The generated build reports a gap at the target that has it. A gap that applies with the
        // default options is also reported at every dependent that it disables.
        if !out.gaps.is_empty() {
            let mappings = self.analyzer.loader.mappings();
            let mut left_out = std::mem::take(&mut target.left_out).merged();
            let is_named = |gap: &Arc<Gap>| {
                left_out.iter().any(|it| it.value == *gap && settings.holds_by_default(&it.when))
            };
            let by_default = out.gaps.iter().filter(|gap| settings.holds_by_default(&gap.when));
            left_out
                .extend(Vec::from_iter(by_default.filter(|gap| !is_named(&gap.value)).cloned()));
            left_out.retain(|gap| !mappings.is_chosen(&gap.value.subject));
            target.left_out = left_out;
        }
        out.below.dedup_by(|a, b| Arc::ptr_eq(a, b));
        out.below.shrink_to_fit();
        out.reads = self.expander.reader.reads();
        Ok(out)
    }

    pub fn id(&self) -> &TargetId {
        &self.out.target.id
    }

    /// The configuration of its attributes, which a transition on the rule may have changed.
    pub fn variant(&self) -> Variant {
        self.expander.reader.variant.clone()
    }

    /// The condition under which the target's own attributes are valid.
    pub fn possible(&self) -> &Condition {
        &self.own
    }

    /// Whether the target is already known to be unbuildable in every configuration.
    pub fn is_never_buildable(&self) -> bool {
        self.own.is_never() || self.inherited.iter().any(Condition::is_never)
    }

    /// Records that Bazel can analyse the target only where `condition` holds.
    pub fn require(&mut self, condition: &Condition) {
        if self.narrow(condition) {
            self.is_only_restricted = false;
            self.out.target.when.analysable = self.out.target.when.analysable.and(condition);
        }
    }

    /// Records that the target is compatible only with the configurations where `condition` holds.
    pub fn restrict_to(&mut self, condition: &Condition) {
        if self.narrow(condition) {
            self.compatible.push(condition.clone());
        }
    }

    /// Restricts the target to `condition`, and returns whether that restricts anything.
    fn narrow(&mut self, condition: &Condition) -> bool {
        if !condition.is_always() {
            self.own = self.own.and(condition).simplified();
        }
        !condition.is_always()
    }

    /// Applies `target_compatible_with`.
    pub fn restrict(&mut self) -> Analysis<()> {
        for Guarded { when, value } in self.deps("target_compatible_with")? {
            let label = value.label();
            let matcher = match self.analyzer.must_assume(label) {
                true => Some(self.analyzer.assume_condition(label)?),
                false => value.rule().and_then(|node| node.matcher.clone()),
            };
            let problem = || format!("{label} in target_compatible_with is not a constraint_value");
            let matcher = matcher.ok_or_else(|| self.error(problem()))?;
            self.restrict_to(&(!when).or(&matcher.when));
        }
        self.is_restricted = !self.analyzer.settings.holds_by_default(&self.own);
        Ok(())
    }

    pub fn error(&self, message: impl Display) -> Failure {
        self.error_with_help(message, None)
    }

    pub fn error_with_help(&self, message: impl Display, help: Option<&str>) -> Failure {
        let error = self.rule.error(Code::Analysis, format!("{}: {message}", self.rule.label));
        error.with_help(help.map(str::to_owned)).into()
    }

    /// A gap in this target itself.
    pub fn gap(&self, reason: impl Into<String>) -> Failure {
        Failure::of_target(&self.rule.label, reason)
    }

    pub fn gap_when(&mut self, when: &Condition, reason: impl Into<String>) -> Analysis<()> {
        self.fail(when, self.gap(reason))
    }

    pub fn error_when(&mut self, when: &Condition, message: impl Display) -> Analysis<()> {
        self.fail(when, self.error(message))
    }

    /// Records that the target cannot be built where `when` holds. An error stops the analysis only
    /// if it is in every configuration; otherwise it is a gap, as Bazel accepts the other ones.
    pub fn fail(&mut self, when: &Condition, failure: Failure) -> Analysis<()> {
        if !when.is_always() && self.own.excludes(when) {
            return Ok(());
        }
        let gaps = match failure {
            // A dependency is unbuildable under `when`, and this error is only a consequence.
            Failure::Error(_)
                if !when.is_always() && Condition::all(self.inherited.clone()).excludes(when) =>
            {
                return Ok(());
            }
            Failure::Error(error) => {
                self.analyzer.loader.note_limit(&error);
                let located = || Diagnostic {
                    help: error.help.clone(),
                    ..self.rule.error(error.code, format!("{}: {}", self.rule.label, error.message))
                };
                let error = if error.span.is_some() { error } else { located() };
                if when.is_always() {
                    return Err(error.into());
                }
                vec![Gap::new(Subject::Target(self.rule.label.clone()), error.to_string())]
            }
            Failure::Unsupported(gap) | Failure::Excluded(gap) => vec![gap],
            Failure::Blocked(gaps) => gaps,
        };
        self.out.target.left_out.extend(gaps.iter().map(|gap| (when.clone(), gap.clone())));
        self.out.gaps.extend(gaps.into_iter().map(|gap| (when.clone(), gap)));
        self.out.target.when.translated = self.out.target.when.translated.and(&!when);
        self.is_only_restricted &= !self.narrow(&!when);
        Ok(())
    }

    /// Analyses a dependency that applies under `when`. Returns `None` if it cannot be used.
    pub fn dep(
        &mut self,
        when: &Condition,
        label: &Label,
        variant: &Variant,
        takes_files: bool,
    ) -> Analysis<Option<Dep>> {
        if !when.is_always() && !self.own.is_never() && self.own.excludes(when) {
            return Ok(None);
        }
        let is_conditional = !self.analyzer.settings.holds_by_default(when);
        match self.analyzer.dep(label, variant, Edge { takes_files, is_conditional }) {
            Ok(Some(dep)) => {
                self.expander.know(label, &dep);
                let usable = dep.owner().is_none_or(|owner| self.need(when, owner));
                Ok(usable.then_some(dep))
            }
            Ok(None) => Ok(None),
            Err(error @ Failure::Error(_)) if !is_conditional => {
                self.fail(&Condition::ALWAYS, error).map(|()| None)
            }
            Err(failure) => self.fail(when, failure).map(|()| None),
        }
    }

    /// Inherits the requirements of `other` under `when`. Returns false if it is never buildable.
    pub fn need(&mut self, when: &Condition, other: &Arc<Analyzed>) -> bool {
        trace::note(Key::target(&other.target.id));
        self.out.below.push(other.clone());
        self.out.reaches_linkstamp |= other.reaches_linkstamp;
        // A tool may be built for another platform than its user.
        if when.is_always() && other.target.executable.is_empty() {
            narrowing::inherit(&mut self.out.facts, &other.facts);
        }
        let When { buildable: theirs, compatible, .. } = &other.target.when;
        if theirs.is_never() {
            self.restrict_to(&!when);
        } else if !theirs.is_always() {
            if !other.target.executable.is_empty() {
                let (inherited, compatible) = (self.inherited.len(), self.compatible.len());
                let (program, when) = (other.clone(), when.clone());
                self.programs.push(UsedProgram { program, when, inherited, compatible });
            }
            let guarded = |need: &Condition| match when.is_always() || need.is_always() {
                true => need.clone(),
                false => (!when).or(need).simplified(),
            };
            let need = guarded(theirs);
            let is_same = compatible == theirs;
            self.is_only_restricted &= is_same;
            self.compatible.push(if is_same { need.clone() } else { guarded(compatible) });
            self.inherited.push(need);
            self.out.gaps.extend_when(when, &other.gaps);
        }
        !theirs.is_never()
    }

    /// Adds the targets of an attribute to the runfiles, with their files.
    pub fn data(&mut self, name: &str) -> Analysis<List<Dep>> {
        let deps = self.deps(name)?;
        for dep in &deps {
            dep.value.add_as_data(&dep.when, &mut self.out.target.runfiles);
        }
        Ok(deps)
    }

    /// Adds the runfiles of some targets to this one's, without their files.
    pub fn inherit_runfiles(&mut self, deps: &List<Dep>) {
        for dep in deps {
            dep.value.add_runfiles(&dep.when, &mut self.out.target.runfiles);
        }
    }

    /// Makes `program` the target's executable, and one of its files and runfiles.
    pub fn set_program(&mut self, program: &File) {
        let target = &mut self.out.target;
        for list in [&mut target.executable, &mut target.files, &mut target.runfiles.files] {
            list.push(Condition::ALWAYS, program.clone());
        }
    }

    /// The executable targets whose programs are among `files`, and that have runfiles to bring.
    pub fn tools(&self, files: &List<File>) -> List<TargetId> {
        let tool = |file: &File| {
            let owner = &self.analyzer.known(file.owner.as_ref()?)?.as_ref().ok()?.target;
            (owner.executable.values().any(|program| program == file) && !owner.runfiles.is_empty())
                .then(|| owner.id.clone())
        };
        files.filter_map(tool).merged()
    }
}

fn blocked(gaps: impl Iterator<Item = Arc<Gap>>, label: &Label) -> Failure {
    // Dependencies mostly share their gaps, and addresses are quicker to compare.
    let mut seen = FastSet::default();
    let mut gaps: Vec<Arc<Gap>> = gaps.collect();
    gaps.retain(|gap| seen.insert(Arc::as_ptr(gap)));
    gaps.sort();
    gaps.dedup();
    let is_own =
        |gap: &Arc<Gap>| matches!(&gap.subject, Subject::Target(subject) if subject == label);
    if gaps.iter().all(is_own) && !gaps.is_empty() {
        Failure::Unsupported(gaps.remove(0))
    } else {
        Failure::Blocked(gaps)
    }
}
