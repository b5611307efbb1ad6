//! What analysis knows of a target, beyond what the IR keeps.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use unbazel_config::{Matcher, ToolchainConfig};
use unbazel_dialect::{Leaf, Problem};
use unbazel_ir::{
    Condition, Diagnostic, FastSet, File, Gap, Kind, Label, List, RelPath, Runfiles, Setting,
    Subject, Target, TargetId, archive_file,
};
use unbazel_loading::{Purpose, Rule};

use super::memo::Providers;
use super::narrowing::Facts;

pub(crate) struct Analyzed {
    pub target: Target,
    /// `None` for a mapped label, and for what an aspect adds to a target.
    pub rule: Option<Arc<Rule>>,
    pub role: Role,
    /// The root causes of the conditions under which it cannot be built.
    pub gaps: List<Arc<Gap>>,
    /// For an alias, the targets that it resolves to. None of them is an alias.
    pub actuals: Option<List<Dep>>,
    /// Set if it can be a key of `select()`.
    pub matcher: Option<Matcher>,
    /// Set if it provides `PyInfo`.
    pub python: Option<Python>,
    /// What a Starlark implementation returned, in each of its runs.
    pub providers: List<Providers>,
    /// The settings that are fixed wherever it can be built, if it or a dependency was narrowed.
    pub facts: Option<Arc<Facts>>,
    /// The extra runfiles that the target adds when it is in `data`. Their `deps` is empty.
    pub data_runfiles: Option<Box<Runfiles>>,
    /// Whether `data` takes only its `data_runfiles`, and not those of its target too.
    pub has_only_data_runfiles: bool,
    /// The Make variables that it gives through `toolchains`.
    pub variables: List<(String, String)>,
    /// The `CcToolchainConfigInfo` that it returns.
    pub cc_toolchain_config: List<Arc<ToolchainConfig>>,
    /// The headers of its `CcInfo`, once a rule has read them.
    pub headers: OnceLock<Leaf>,
    /// The indexes in `below` of the libraries that it brings to a link, once a rule has listed them.
    pub linked: OnceLock<List<usize>>,
    /// What [`archive`](Self::archive) gives. A rule that splits a link asks for it thousands of times.
    pub archive: OnceLock<List<File>>,
    /// Whether it or a library below it has a generated header.
    pub has_generated_headers: bool,
    /// The source that every program which links it compiles anew.
    pub linkstamp: List<File>,
    /// Whether the target or a transitive dependency has a linkstamp.
    pub reaches_linkstamp: bool,
    /// The settings that the target reads itself. With `below`, its direct dependencies, they tell
    /// whether a transition affects it.
    pub reads: Vec<Setting>,
    pub below: Vec<Arc<Analyzed>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Build,
    /// The target describes the configuration or selects other targets, and emits nothing.
    Configuration,
    /// The target has no meaning outside Bazel.
    Metadata,
    Mapped(String),
}

#[derive(Clone, Default)]
pub(crate) struct Python {
    /// The import paths of the target and of its `deps`.
    pub imports: List<RelPath>,
    pub srcs: List<File>,
    pub deps: List<Dep>,
}

impl Analyzed {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            rule: None,
            role: Role::Build,
            gaps: List::new(),
            actuals: None,
            matcher: None,
            python: None,
            providers: List::new(),
            facts: None,
            data_runfiles: None,
            has_only_data_runfiles: false,
            variables: List::new(),
            cc_toolchain_config: List::new(),
            headers: OnceLock::new(),
            linked: OnceLock::new(),
            archive: OnceLock::new(),
            has_generated_headers: false,
            linkstamp: List::new(),
            reaches_linkstamp: false,
            reads: Vec::new(),
            below: Vec::new(),
        }
    }

    pub fn is(&self, purpose: Purpose) -> bool {
        self.rule.as_ref().is_some_and(|rule| rule.is(purpose))
    }

    /// The direct dependency with this id.
    pub fn find_below(&self, id: &TargetId) -> Option<&Arc<Analyzed>> {
        self.below.iter().find(|node| node.target.id == *id)
    }

    /// The archive of a library's own sources, where it has any.
    pub fn archive(&self) -> &List<File> {
        self.archive.get_or_init(|| match &self.target.kind {
            Kind::CcLibrary(library) if !library.cc.srcs.is_empty() => {
                List::from_iter([(library.cc.srcs.when_any(), archive_file(&self.target.id))])
            }
            _ => List::new(),
        })
    }

    pub fn is_cc_library(&self) -> bool {
        matches!(self.target.kind, Kind::CcLibrary(_) | Kind::External(_))
            || matches!(&self.target.kind, Kind::Rust(rust) if rust.is_native_library())
    }
}

/// What a label in an attribute turned out to be.
#[derive(Clone)]
pub(crate) enum Dep {
    Source(Label, File),
    Output(Label, File, Arc<Analyzed>),
    Rule(Arc<Analyzed>),
}

impl Dep {
    pub fn label(&self) -> &Label {
        match self {
            Self::Source(label, _) | Self::Output(label, ..) => label,
            Self::Rule(node) => &node.target.id.label,
        }
    }

    pub fn rule(&self) -> Option<&Arc<Analyzed>> {
        if let Self::Rule(node) = self { Some(node) } else { None }
    }

    /// The rule that must be buildable for this to be.
    pub fn owner(&self) -> Option<&Arc<Analyzed>> {
        match self {
            Self::Source(..) => None,
            Self::Output(_, _, node) | Self::Rule(node) => Some(node),
        }
    }

    pub fn files(&self) -> Cow<'_, List<File>> {
        match self {
            Self::Source(_, file) | Self::Output(_, file, _) => {
                Cow::Owned(List::always([file.clone()]))
            }
            Self::Rule(node) => Cow::Borrowed(&node.target.files),
        }
    }

    /// The executable if there is one, or else the files, as for `$(location)` and
    /// `ctx.executable`.
    pub fn program(&self) -> Cow<'_, List<File>> {
        match self.rule().map(|node| &node.target.executable) {
            Some(executable) if !executable.is_empty() => Cow::Borrowed(executable),
            _ => self.files(),
        }
    }

    /// The targets that this one resolves to if it is an alias, or else this one.
    pub fn actuals(&self) -> List<Dep> {
        let actuals = self.rule().and_then(|node| node.actuals.clone());
        actuals.unwrap_or_else(|| List::always([self.clone()]))
    }

    /// Adds its runfiles to `runfiles`, as `deps` does.
    pub fn add_runfiles(&self, when: &Condition, runfiles: &mut Runfiles) {
        if let Some(node) = self.rule().filter(|node| !node.target.runfiles.is_empty()) {
            runfiles.deps.push(when.clone(), node.target.id.clone());
        }
    }

    /// Adds its files and its runfiles to `runfiles`, as `data` does.
    pub fn add_as_data(&self, when: &Condition, runfiles: &mut Runfiles) {
        let bringing = self.rule().filter(|node| !node.has_only_data_runfiles);
        let own = bringing.map(|node| &node.target.runfiles.files);
        let mut files = self.files().into_owned();
        // A library's archive is no use at run time, and a program is among its own runfiles.
        let is_library = self.rule().is_some_and(|node| node.is_cc_library());
        let is_archive = |file: &File| is_library && file.extension() == "a";
        let included: FastSet<_> = own.into_iter().flatten().collect();
        files.retain(|file| !is_archive(&file.value) && !included.contains(file));
        runfiles.files.extend_when(when, &files);
        if bringing.is_some() {
            self.add_runfiles(when, runfiles);
        }
        if let Some(more) = self.rule().and_then(|node| node.data_runfiles.as_ref()) {
            runfiles.files.extend_when(when, &more.files);
            runfiles.symlinks.extend_when(when, &more.symlinks);
        }
    }
}

/// Replaces each alias and library group among `deps` with the targets that it resolves to.
pub(crate) fn actuals(deps: &List<Dep>) -> List<Dep> {
    let mut actuals = List::new();
    deps.iter().for_each(|dep| actuals.extend_when(&dep.when, &dep.value.actuals()));
    actuals
}

/// The files of some targets, each once.
pub(crate) fn files_of(deps: &List<Dep>) -> List<File> {
    let mut files = List::new();
    files.reserve(deps.len());
    for dep in deps {
        match &dep.value {
            Dep::Source(_, file) | Dep::Output(_, file, _) => {
                files.push(dep.when.clone(), file.clone())
            }
            Dep::Rule(node) => files.extend_when(&dep.when, &node.target.files),
        }
    }
    files.distinct()
}

/// Why a target has no translation in any configuration.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    Error(Diagnostic),
    Unsupported(Arc<Gap>),
    Blocked(Vec<Arc<Gap>>),
    /// `unbazel.toml` excludes the target.
    Excluded(Arc<Gap>),
}

pub(crate) type Analysis<T> = Result<T, Failure>;

impl Failure {
    pub fn of_target(label: &Label, reason: impl Into<String>) -> Self {
        Self::Unsupported(Gap::new(Subject::Target(label.clone()), reason))
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::Error(error) => Self::Error(error),
            Problem::Gap(gap) => Self::Blocked(vec![gap]),
        }
    }
}
