//! A whole converted workspace: what a back end is given.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{
    Atom, Baseline, Condition, Configuration, ExecPath, FastMap, File, Gap, Hiding, Identity, List,
    Outcome, OutputFile, Ownership, PackageId, RelPath, Repo, Repository, Setting, SettingType,
    Status, Subject, Target, TargetId, Truths, Value,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Project {
    /// From `unbazel.toml`, `module()` or `workspace()`; never from the folder's name.
    pub name: String,
    pub version: Option<String>,
    pub identity: Identity,
    /// The main repository's folder in a runfiles tree: `_main` under Bzlmod.
    pub workspace_name: String,
    /// The C++ standard that the workspace's Bazel uses unless an option says otherwise.
    pub cxx_standard: u8,
    /// The main repository first, then each one that a target or a later repository needs.
    pub repositories: Vec<Repository>,
    /// The pinned version of each well-known library, where an installed one has a version to compare with it.
    pub versions: BTreeMap<crate::Repo, String>,
    /// The well-known libraries that their own CMake builds. Each is made of [`External`](crate::External) targets.
    pub subprojects: BTreeMap<crate::Repo, crate::Subproject>,
    /// Every setting that a condition tests, sorted, other than the operating system, the processor
    /// and the compiler. The compilation mode and `test_tag_filters` are always here.
    pub settings: Vec<SettingInfo>,
    pub baseline: Baseline,
    pub rust: crate::RustSetup,
    /// Those configurations of `.bazelrc` that keep the platform, sorted by name.
    pub configs: Vec<NamedConfig>,
    /// The packages, sorted. Each has at least one target.
    pub packages: Vec<Package>,
    /// The roots, the folders of `strip_include_prefix` and the generated folders of `includes` that hold
    /// a file which would hide another header. Any other of them can be searched for every `#include`.
    pub hiding: BTreeMap<ExecPath, Hiding>,
    /// The source files that no target declares, and that a compiler would find in place of another
    /// header, by the folder from which it would find them. That holds a file that it compiles, or is searched.
    pub decoys: BTreeMap<ExecPath, BTreeSet<RelPath>>,
    /// What became of each rule that the patterns name or need, sorted by label.
    pub outcomes: Vec<Outcome>,
    /// The gaps that belong to no one target, sorted. They keep no target from converting.
    pub gaps: Vec<Arc<Gap>>,
    /// The options that `unbazel.toml` lets a build go without, such as `--host_copt`.
    pub ignored_options: Vec<String>,
    /// Sentences for the summary, about what the builder supplies in place of Bazel.
    pub notices: Vec<String>,
}

/// A setting that the converted build lets its user choose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingInfo {
    pub setting: Setting,
    pub kind: SettingType,
    /// The default, `.bazelrc` applied. The last entry whose condition holds counts; with none, the
    /// setting is unset. Conditions here test only [`Setting::Os`].
    pub default: List<Value>,
    /// The only values that the build can take. Any other must stop it with a message.
    pub allowed: Option<Vec<Value>>,
    /// Whether `allowed` lists what the workspace happens to name, rather than what the setting
    /// declares. If so, the message says to add the value under `[flags]` in `unbazel.toml`.
    pub extensible: bool,
    /// The comment above the setting in its BUILD file.
    pub doc: Vec<String>,
}

/// What `--config=NAME` does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamedConfig {
    pub name: String,
    pub configuration: Configuration,
    /// `CC` and `CXX`, if it chooses the compiler by them.
    pub environment: Vec<(String, String)>,
    /// The options that the converted build cannot follow, such as `--fission`.
    pub lost: Vec<String>,
}

impl From<Configuration> for NamedConfig {
    fn from(configuration: Configuration) -> Self {
        Self { configuration, ..Self::default() }
    }
}

/// A file that the build itself keeps up to date, from the options `workspace_status_command` and
/// `embed_label`. It has no owner, and lies in `bazel-out`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusFile {
    Stable,
    /// A change to this file or to [`StatusFile::Header`] makes no action run again.
    Volatile,
    /// The `BUILD_*` macros of a stamped linkstamp.
    Header,
}

impl StatusFile {
    fn path(self) -> &'static str {
        match self {
            Self::Stable => "bazel-out/stable-status.txt",
            Self::Volatile => "bazel-out/volatile-status.txt",
            Self::Header => "bazel-out/volatile-status.h",
        }
    }

    pub fn file(self) -> File {
        File::source(Repo::MAIN, RelPath::default().child(self.path()))
    }

    /// The status file that `file` is, if any.
    pub fn of(file: &File) -> Option<Self> {
        let is_it = |status: &Self| file.location.path.as_str() == status.path();
        let all = [Self::Stable, Self::Volatile, Self::Header].into_iter();
        all.filter(|_| file.owner.is_none() && file.location.repo.is_main()).find(is_it)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub id: PackageId,
    /// `BUILD` or `BUILD.bazel`.
    pub build_file: String,
    /// The comment at the top of the BUILD file, a line each, without the `#`.
    pub comment: Vec<String>,
    /// The targets in the BUILD file's order, without those that only describe configuration.
    pub targets: Vec<Target>,
}

impl Project {
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.packages.iter().flat_map(|package| &package.targets)
    }

    pub fn setting(&self, setting: &Setting) -> Option<&SettingInfo> {
        let place = self.settings.binary_search_by(|info| info.setting.cmp(setting));
        place.ok().map(|place| &self.settings[place])
    }

    /// Whether `condition` holds for a builder who chooses nothing. The platform is always the same
    /// one, so that a conversion counts alike on every machine.
    pub fn holds_by_default(&self, condition: &Condition) -> bool {
        condition.holds(&|atom| self.is_default(atom))
    }

    fn is_default(&self, atom: &Atom) -> bool {
        let default = || {
            let mut values = self.setting(&atom.setting)?.default.iter();
            values.rfind(|value| self.holds_by_default(&value.when)).map(|it| it.value.clone())
        };
        let value = atom.setting.usual_value().map(Value::from).or_else(default);
        value.is_some_and(|value| atom.holds_for(&value))
    }

    /// The outcome to report: a target does not count as converted if the default options lead into
    /// one of its gaps. Its translation stays, for the options that avoid them. `known` is a cache for
    /// the outcomes of this project.
    pub fn counted(&self, mut outcome: Outcome, known: &mut Truths) -> Outcome {
        let Status::Converted { except } = &outcome.status else { return outcome };
        let truth = |atom: &Atom| self.is_default(atom);
        let met = except.iter().filter(|gap| gap.when.holds_knowing(&truth, known));
        let mut met: Vec<_> = met.map(|gap| gap.value.clone()).collect();
        met.sort();
        met.dedup();
        outcome.status = match met.as_slice() {
            [] => return outcome,
            [own] if own.subject == Subject::Target(outcome.label.clone()) => {
                Status::Unsupported(own.clone())
            }
            _ => Status::Blocked(met.into()),
        };
        outcome
    }

    /// The file for `pip install -r`, if any target needs a Python package.
    pub fn requirements_file(&self) -> Option<OutputFile> {
        let lines: BTreeSet<_> = self.targets().flat_map(|it| &it.pip_requirements).collect();
        let mut text = "# The Python packages that the targets need.\n".to_owned();
        text.extend(lines.iter().flat_map(|line| [line, "\n"]));
        (!lines.is_empty()).then(|| OutputFile::new(text, Ownership::Marked("#")))
    }

    pub fn index(&self) -> FastMap<&TargetId, &Target> {
        self.targets().map(|target| (&target.id, target)).collect()
    }
}
