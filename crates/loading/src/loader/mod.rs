//! The state of loading one workspace: its options, its repositories, and all that has been read.

mod environment;
mod preview;
mod repositories;
mod stubs;
pub(crate) mod supplements;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, ReentrantMutex, RwLock};
use starlark::environment::FrozenModule;
use unbazel_dialect::{Activity, Problem, activity};
use unbazel_ir::trace::{self, Key, Trace};
use unbazel_ir::{
    Code, Diagnostic, FastMap, Gap, Label, LabelError, PackageId, Repo, RepoName, UnresolvedLabel,
};
use unbazel_options::{Bazelrc, Mappings, Options};

use self::supplements::supplemented;
use crate::files::Files;
use crate::package::{Binding, Package};
use crate::tree::RepoFiles;

pub(crate) use self::environment::BuildGlobals;
pub use self::environment::{Builtins, Environment};
pub use self::preview::{Guess, Guesses, Preview};
pub use self::repositories::{Repositories, RootModule};
pub use self::stubs::settling_environment;

pub struct Loader {
    pub options: Options,
    pub files: Arc<Files>,
    pub bazelrc: Bazelrc,
    /// The major version of Bazel whose behaviour we follow.
    pub bazel_version: u32,
    /// Its minor version. `None` stands for the newest.
    pub bazel_minor: Option<u32>,
    /// Whether the C++ rules are those of rules_cc, as since Bazel 9, and not Bazel's own.
    pub uses_rules_cc: bool,
    pub repositories: Arc<dyn Repositories>,
    /// False while MODULE.bazel and WORKSPACE are being read.
    pub is_open: bool,
    /// Set if one file is translated on its own, with guesses for what is missing around it.
    pub preview: Option<Preview>,
    /// The first evaluation that exceeded a limit. It ends the run, as others might take as long.
    pub runaway: OnceLock<Diagnostic>,
    pub(crate) environment: &'static Environment,
    pub(crate) loaded: Loaded,
    exclusive: ReentrantMutex<()>,
    warnings: Mutex<BTreeSet<Diagnostic>>,
    project_gaps: Mutex<BTreeSet<Arc<Gap>>>,
}

type Once<T> = Arc<OnceLock<Result<T, Problem>>>;

/// Everything that has been loaded, so that each file is evaluated once.
#[derive(Default)]
pub(crate) struct Loaded {
    pub packages: RwLock<FastMap<PackageId, Once<Arc<Package>>>>,
    pub package_traces: Mutex<FastMap<Key, Trace>>,
    pub bzl_traces: Mutex<Vec<(Key, Trace)>>,
    pub trees: RwLock<FastMap<Repo, Arc<RepoFiles>>>,
    pub bzl_files: RwLock<FastMap<Label, Result<FrozenModule, Problem>>>,
    /// The chain of .bzl files being evaluated, by the one thread that holds the loader's lock.
    pub active_bzl_files: Mutex<Vec<Label>>,
    /// The package of each evaluated .bzl file, by the name that its spans have.
    pub file_packages: RwLock<FastMap<String, PackageId>>,
    /// The constants of each evaluated .bzl file, by that name too.
    pub constants: RwLock<FastMap<String, Vec<Binding>>>,
}

impl Loader {
    pub fn new(
        options: Options,
        files: Arc<Files>,
        bazelrc: Bazelrc,
        bazel_version: u32,
        repositories: Arc<dyn Repositories>,
        environment: &'static Environment,
    ) -> Self {
        Self {
            options,
            files,
            bazelrc,
            bazel_version,
            repositories,
            environment,
            bazel_minor: None,
            uses_rules_cc: false,
            is_open: false,
            preview: None,
            runaway: OnceLock::new(),
            loaded: Loaded::default(),
            exclusive: ReentrantMutex::new(()),
            warnings: Mutex::default(),
            project_gaps: Mutex::default(),
        }
    }

    pub fn mappings(&self) -> &Mappings {
        &self.options.mappings
    }

    /// Whether the C++ rules are those of this release of rules_cc, or of a later one.
    pub fn has_rules_cc(&self, release: &str) -> bool {
        self.uses_rules_cc && self.repositories.has_release(self, "rules_cc", release)
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.warnings.lock().iter().cloned().collect()
    }

    /// Every package that has been loaded or has failed to, in no order.
    pub fn packages(&self) -> Vec<(PackageId, Result<Arc<Package>, Problem>)> {
        let all = self.loaded.packages.read();
        all.iter().filter_map(|(id, cell)| Some((id.clone(), cell.get()?.clone()))).collect()
    }

    /// Hands over what the loading of a package has depended on.
    pub fn take_trace(&self, id: &PackageId) -> Trace {
        self.loaded.package_traces.lock().remove(&Key::package(id)).unwrap_or_default()
    }

    /// What the whole run depends on, with all that the packages whose traces nobody took do.
    pub fn rest(&self) -> Trace {
        let untaken = self.loaded.package_traces.lock();
        self.files.rest().keys().chain(untaken.values().flat_map(Trace::keys)).collect()
    }

    /// The same for each .bzl file that has been evaluated.
    pub fn bzl_traces(&self) -> Vec<(Key, Trace)> {
        self.loaded.bzl_traces.lock().clone()
    }

    /// The label that `text` means in a file of `package`.
    pub fn label(&self, text: &str, package: &PackageId) -> Result<Label, LabelError> {
        let label = UnresolvedLabel::parse(text)?;
        if label.package == Some("external")
            && let Some(bound) = self.repositories.binding(label.name)
        {
            return Ok(bound);
        }
        let repo = match (label.repo, label.package) {
            // `//conditions` and `//visibility` mean the same in every repository.
            (RepoName::Current, Some("conditions" | "visibility")) => Repo::MAIN,
            // A supplement means by `//cc:toolchain_type` what the workspace does.
            (RepoName::Current, Some(_)) => {
                supplemented(&package.repo).map_or_else(|| package.repo.clone(), Repo::named)
            }
            (RepoName::Current, None) => package.repo.clone(),
            (name, _) => self.repositories.resolve(&package.repo, name),
        };
        Ok(label.resolve(repo, package))
    }

    pub fn warn(&self, warning: Diagnostic) {
        trace::note(Key::effect("warning", &warning));
        self.warnings.lock().insert(warning);
    }

    /// Records a gap that belongs to the whole project. It fails `--strict` and blocks no target.
    pub fn add_project_gap(&self, gap: Arc<Gap>) {
        trace::note(Key::effect("gap", &gap));
        self.project_gaps.lock().insert(gap);
    }

    /// The project's gaps so far, without those that `unbazel.toml` accepts.
    pub fn project_gaps(&self) -> Vec<Arc<Gap>> {
        let gaps = self.project_gaps.lock();
        gaps.iter().filter(|gap| !self.mappings().is_chosen(&gap.subject)).cloned().collect()
    }

    /// Ends the run if `error` says that an evaluation has exceeded a limit.
    pub fn note_limit(&self, error: &Diagnostic) {
        if error.code == Code::Limit {
            self.runaway.get_or_init(|| error.clone());
        }
    }

    /// Evaluating a .bzl file can need a repository, and fetching one can need a .bzl file. One
    /// lock for both rules out deadlock; BUILD files are evaluated outside it.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> T) -> T {
        let _waiting = Activity::lengthy(activity::current().unwrap_or(Arc::new("a repository")));
        let _guard = self.exclusive.lock();
        trace::apart(work)
    }
}
