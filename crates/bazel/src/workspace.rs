//! An open workspace: its configuration, its repositories, and all that has been loaded from it.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, OnceLock};

use parking_lot::{Mutex, ReentrantMutex};
use unbazel_ir::{
    Configuration, Diagnostic, Gap, Label, LabelError, PackageId, Project, Repo, RepoName,
    UnresolvedLabel,
};

use crate::activity::Activity;
pub use crate::analysis::{Borders, Slice};
use crate::bazelrc::{Bazelrc, Flag};
use crate::files::{Files, Inputs, Readers};
use crate::loading::{Loader, Package};
use crate::redaction::Redaction;
use crate::repos::Repositories;
use crate::{Mappings, Options, Problem, analysis};

/// The major version assumed when there is no `.bazelversion`.
const NEWEST_BAZEL: u32 = 9;

pub struct Workspace {
    pub(crate) options: Options,
    pub(crate) files: Files,
    pub(crate) bazelrc: Bazelrc,
    /// What `.bazelrc` gives on every platform.
    pub(crate) common_flags: Vec<Flag>,
    /// The major version of Bazel whose behaviour we follow.
    pub(crate) bazel_version: u32,
    pub(crate) repositories: Repositories,
    pub(crate) loader: Loader,
    /// False while MODULE.bazel and WORKSPACE are being read.
    pub(crate) is_open: bool,
    redaction: Redaction,
    threads: &'static rayon::ThreadPool,
    /// What the last analysis has found.
    borders: Mutex<Option<Borders>>,
    exclusive: ReentrantMutex<()>,
    warnings: Mutex<BTreeSet<Diagnostic>>,
    project_gaps: Mutex<BTreeSet<Arc<Gap>>>,
    /// The first evaluation that passed a limit. Each other might take as long, so it ends the run.
    pub(crate) runaway: OnceLock<Diagnostic>,
}

impl Workspace {
    /// Reads `.bazelrc`, MODULE.bazel and WORKSPACE. Packages are loaded when they are needed.
    pub fn open(options: Options) -> Result<Self, Vec<Diagnostic>> {
        let threads = threads().map_err(|error| vec![error])?;
        threads.spawn(crate::loading::prepare);
        let files = Files::default();
        let redaction = Redaction::new(&options.root);
        let bazelrc = Bazelrc::read(&options.root, &|path| files.read(path).ok());
        let bazelrc = files.failure().map_or(bazelrc, Err);
        let bazelrc = bazelrc.map_err(|error| vec![redaction.diagnostic(error)])?;
        let version = files.read(&options.root.join(".bazelversion")).unwrap_or_default();
        let mut workspace = Self {
            common_flags: common_flags(&bazelrc),
            redaction,
            runaway: OnceLock::new(),
            is_open: false,
            bazel_version: major_version(&String::from_utf8_lossy(&version))
                .unwrap_or(NEWEST_BAZEL),
            threads,
            borders: Mutex::default(),
            project_gaps: Mutex::default(),
            warnings: Mutex::default(),
            options,
            files,
            bazelrc,
            repositories: Repositories::default(),
            loader: Loader::default(),
            exclusive: ReentrantMutex::new(()),
        };
        let result = workspace.run(|| workspace.repositories.read_root(&workspace));
        workspace.redaction.add_passwords(workspace.repositories.passwords());
        workspace.conclude(result).map_err(|error| vec![error])?;
        workspace.bazelrc.add_aliases(workspace.repositories.flag_aliases(&workspace));
        workspace.common_flags = common_flags(&workspace.bazelrc);
        workspace.warnings.get_mut().extend(workspace.bazelrc.warnings());
        workspace.is_open = true;
        let resolve =
            |name: &str| workspace.repositories.resolve(&Repo::MAIN, RepoName::Apparent(name));
        workspace.options.mappings.bind(&resolve);
        Ok(workspace)
    }

    /// Loads and analyses what the patterns name, and all that it needs.
    pub fn analyze(&self) -> Result<Project, Vec<Diagnostic>> {
        self.analyze_slice(None).map(|(project, _)| project)
    }

    /// With a slice, the result has a fingerprint of what other packages can see of its changed ones.
    pub fn analyze_slice(&self, slice: Option<&Slice>) -> Result<(Project, u64), Vec<Diagnostic>> {
        let result = self.run(|| {
            let (mut project, borders, face) = analysis::analyze(self, slice)?;
            match self.pin_gaps(&project) {
                Ok(gaps) => project.gaps.extend(gaps),
                Err(Problem::Gap(gap)) => project.gaps.push(gap),
                Err(Problem::Error(error)) => return Err(vec![error]),
            }
            Ok((project, borders, face))
        });
        let fatal = self.files.failure().or_else(|| self.runaway.get().cloned());
        let result = fatal.map_or(result, |error| Err(vec![error]));
        let redact = |error| self.redaction.diagnostic(error);
        let (mut project, borders, face) =
            result.map_err(|errors| Vec::from_iter(errors.into_iter().map(redact)))?;
        self.redaction.project(&mut project);
        *self.borders.lock() = borders;
        Ok((project, face))
    }

    /// `None` if a slice of this workspace might not be analysed as it is in the whole.
    pub fn take_borders(&self) -> Option<Borders> {
        self.borders.lock().take()
    }

    /// What a Bazel command line sets, on this machine's operating system.
    pub fn configuration(&self, flags: &[String]) -> Result<Configuration, Diagnostic> {
        self.conclude(self.run(|| analysis::configuration(self, flags)))
    }

    /// The rules of a package, as its BUILD file declares them.
    pub fn package(&self, id: &PackageId) -> Result<Arc<Package>, Problem> {
        self.conclude_loading(self.run(|| self.load_package(id)))
    }

    /// The packages that have targets matching `pattern`, sorted.
    pub fn packages_of(&self, pattern: &crate::Pattern) -> Result<Vec<PackageId>, Problem> {
        self.conclude_loading(self.run(|| crate::loading::packages_of(self, pattern)))
    }

    /// Lets a result out, unless a read has failed on the way to it.
    fn conclude<T>(&self, result: Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        self.files.failure().map_or(result, Err).map_err(|error| self.redaction.diagnostic(error))
    }

    fn conclude_loading<T>(&self, result: Result<T, Problem>) -> Result<T, Problem> {
        self.conclude(Ok(()))?;
        result.map_err(|problem| self.redaction.problem(problem))
    }

    /// `problem` as it may be shown and committed.
    pub(crate) fn redacted(&self, problem: Problem) -> Problem {
        self.redaction.problem(problem)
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
            // These two are the same everywhere.
            (RepoName::Current, Some("conditions" | "visibility")) => Repo::MAIN,
            (RepoName::Current, _) => package.repo.clone(),
            (name, _) => self.repositories.resolve(&package.repo, name),
        };
        Ok(label.resolve(repo, package))
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.warnings.lock().iter().map(|it| self.redaction.diagnostic(it.clone())).collect()
    }

    pub fn mappings(&self) -> &Mappings {
        &self.options.mappings
    }

    /// How each repository's downloads went, for [`Options::repository_ways`] of a later run.
    pub fn repository_ways(&self) -> std::collections::BTreeMap<String, String> {
        // A download stays on record while its repository is declared, whether or not a run needs it.
        let mut ways = self.options.repository_ways.clone();
        ways.retain(|name, way| self.repositories.is_kept_download(name, way));
        ways.extend(self.repositories.ways());
        ways
    }

    pub fn inputs(&self) -> Inputs {
        self.files.inputs()
    }

    pub(crate) fn warn(&self, warning: Diagnostic) {
        self.warnings.lock().insert(warning);
    }

    /// Records a gap that belongs to the whole project. It fails `--strict` and blocks no target.
    pub(crate) fn add_project_gap(&self, gap: Arc<Gap>) {
        self.project_gaps.lock().insert(gap);
    }

    /// The project's gaps so far, without those that `unbazel.toml` accepts.
    pub(crate) fn project_gaps(&self) -> Vec<Arc<Gap>> {
        self.project_gaps.lock().iter().filter(|gap| !self.accepts(gap)).cloned().collect()
    }

    /// Whether a line of `unbazel.toml` accepts a gap of the project.
    pub fn accepts(&self, gap: &Gap) -> bool {
        self.mappings().is_chosen(&gap.subject)
    }

    /// Notes an error that is a passed limit.
    pub(crate) fn heed(&self, error: &Diagnostic) {
        if error.code == crate::dialect::LIMIT {
            self.runaway.get_or_init(|| error.clone());
        }
    }

    /// The values that `.bazelrc` gives an option of Bazel's on every platform.
    pub(crate) fn option_values(&self, option: &str) -> Vec<String> {
        let given = self.common_flags.iter().filter(|flag| flag.is(option));
        given.map(|flag| flag.value.as_deref().unwrap_or("true").to_owned()).collect()
    }

    /// The value that `.bazelrc` gives a Boolean option of Bazel's on every platform.
    pub(crate) fn switch(&self, option: &str) -> Option<bool> {
        analysis::parse_bool(self.option_values(option).last()?)
    }

    /// Evaluating a .bzl file can need a repository, and fetching one can need a .bzl file. One
    /// lock for both rules out deadlock; BUILD files are evaluated outside it.
    pub(crate) fn exclusively<T>(&self, work: impl FnOnce() -> T) -> T {
        let _waiting =
            Activity::lengthy(crate::activity::current().unwrap_or(Arc::new("a repository")));
        let _guard = self.exclusive.lock();
        Readers::SEVERAL.charge(work)
    }

    /// Runs `work` on a thread whose stack is large enough for Starlark.
    pub(crate) fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.threads.install(work)
    }
}

fn common_flags(bazelrc: &Bazelrc) -> Vec<Flag> {
    let defaults = bazelrc.defaults().unwrap_or_default().into_iter();
    defaults.filter(|it| it.when.is_always()).map(|it| it.value).collect()
}

/// The threads that all workspaces share, whose stacks are large enough for Starlark.
pub fn threads() -> Result<&'static rayon::ThreadPool, Diagnostic> {
    static THREADS: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(crate::STACK_SIZE).build());
    let failed = |error| Diagnostic::error("io", format!("cannot start threads: {error}"));
    THREADS.as_ref().map_err(failed)
}

/// Reads `7.4.1`, `8.x` or a fork's `owner/7.0.0`. `None` for `latest` and its like.
fn major_version(text: &str) -> Option<u32> {
    let line = text
        .lines()
        .map(|line| line.trim_start_matches('\u{feff}').trim())
        .find(|line| !line.is_empty())?;
    line.rsplit('/').next()?.split('.').next()?.parse().ok()
}
