//! An open workspace: its configuration, its repositories, and all that has been loaded from it.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use unbazel_analysis as analysis;
use unbazel_dialect::{Problem, STACK_SIZE};
use unbazel_ir::{
    Code, Configuration, Diagnostic, Gap, Label, LabelError, NamedConfig, PackageId, Project, Repo,
    RepoName,
};
use unbazel_ledger::Ledger;
use unbazel_loading::{Builtins, Environment, Files, Inputs, Loader, Package, Preview};
use unbazel_options::{Bazelrc, Mappings, Options, Pattern, Reachability};
use unbazel_repos::{ExternalRepositories, Redaction};

/// The major version assumed when there is no `.bazelversion`.
const NEWEST_BAZEL: u32 = 9;

/// What analysis and repositories add to BUILD and .bzl files.
pub(crate) static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    Environment::new(Builtins {
        rules: analysis::native_classes(),
        bzl_globals: |builder| {
            analysis::bzl_globals(builder);
            unbazel_repos::bzl_globals(builder);
        },
        native_functions: unbazel_repos::native_functions,
        prelude_functions: analysis::prelude_functions,
    })
});

pub struct Workspace {
    pub(crate) loader: Loader,
    pub(crate) repositories: Arc<ExternalRepositories>,
    threads: &'static ThreadPool,
    ledger: Mutex<Option<Ledger>>,
}

impl Workspace {
    /// Reads `.bazelrc`, MODULE.bazel and WORKSPACE. Packages are loaded when they are needed.
    pub fn open(options: Options) -> Result<Self, Vec<Diagnostic>> {
        Self::open_with(options, None)
    }

    pub(crate) fn open_with(
        options: Options,
        preview: Option<Preview>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let threads = threads().map_err(|error| vec![error])?;
        threads.spawn(|| unbazel_loading::prepare(&ENVIRONMENT));
        let files = Arc::new(Files::new(&options.root));
        let stop = |error| {
            vec![Redaction::new(&options.root).diagnostic(files.failure().unwrap_or(error))]
        };
        let bazelrc = Bazelrc::read(&options.root, &|path| files.read(path).ok());
        let bazelrc = files.failure().map_or(bazelrc, Err).map_err(stop)?;
        let version = files.read(&options.root.join(".bazelversion")).unwrap_or_default();
        let (named_version, minor) = version_numbers(&String::from_utf8_lossy(&version));
        let version = named_version.unwrap_or(NEWEST_BAZEL);
        let repositories =
            Arc::new(ExternalRepositories::new(&options, &files, &bazelrc, version).map_err(stop)?);
        let mut loader =
            Loader::new(options, files, bazelrc, version, repositories.clone(), &ENVIRONMENT);
        (loader.preview, loader.bazel_minor) = (preview, minor);

        let mut workspace = Self { loader, repositories, threads, ledger: Mutex::default() };
        let result = workspace.run(|| workspace.repositories.read_root(&workspace.loader));
        workspace.conclude(result).map_err(|error| vec![error])?;
        let Self { loader, repositories, .. } = &mut workspace;
        loader.bazelrc.add_aliases(repositories.flag_aliases(loader));
        loader.bazelrc.warnings().into_iter().for_each(|warning| loader.warn(warning));
        loader.is_open = true;
        // Bazel 9 has no C++ rules of its own, so a module without rules_cc is for an older one.
        loader.uses_rules_cc = match named_version {
            Some(version) => version >= 9,
            None => loader.repositories.is_direct_dependency("rules_cc"),
        };
        let resolve =
            |name: &str| loader.repositories.resolve(&Repo::MAIN, RepoName::Apparent(name));
        loader.options.mappings.bind(&resolve);
        Ok(workspace)
    }

    /// Loads and analyses what the patterns name, and all that it needs.
    pub fn analyze(&self) -> Result<Project, Vec<Diagnostic>> {
        let result = self.run(|| {
            let (mut project, ledger) = analysis::analyze(&self.loader)?;
            project.versions = unbazel_repos::pinned_versions(&self.loader, &project);
            match unbazel_repos::pin_gaps(&self.loader, &project) {
                Ok(gaps) => project.gaps.extend(gaps),
                Err(Problem::Gap(gap)) => project.gaps.push(gap),
                Err(Problem::Error(error)) => return Err(vec![error]),
            }
            Ok((project, ledger))
        });
        let result = self.fatal_error().map_or(result, |error| Err(vec![error]));
        let redact = |error| self.repositories.redaction.diagnostic(error);
        let (mut project, mut ledger) =
            result.map_err(|errors| Vec::from_iter(errors.into_iter().map(redact)))?;
        self.repositories.redaction.project(&mut project);
        if let Some(Ledger { head, .. }) = &mut ledger {
            (head.rest, head.bzl_files) = (self.loader.rest(), self.loader.bzl_traces());
        }
        *self.ledger.lock() = ledger.filter(|ledger| self.can_keep(ledger));
        Ok(project)
    }

    /// An error that ends the run, whatever the work that met it went on to do.
    pub(crate) fn fatal_error(&self) -> Option<Diagnostic> {
        self.loader.files.failure().or_else(|| self.loader.runaway.get().cloned())
    }

    /// The well-known libraries that `project` takes from the system, each with whether its source is worth a try.
    pub fn installed_modules(&self, project: &Project) -> BTreeMap<String, bool> {
        unbazel_repos::installed_modules(&self.loader, project)
    }

    /// What the last analysis has left for [`revise`](Self::revise), if the options ask for that.
    pub fn take_ledger(&self) -> Option<Ledger> {
        self.ledger.lock().take()
    }

    /// What a Bazel command line sets, on this machine's operating system.
    pub fn configuration(&self, flags: &[String]) -> Result<Configuration, Diagnostic> {
        self.conclude(self.run(|| unbazel_config::configuration(&self.loader, flags)))
    }

    /// The rules of a package, as its BUILD file declares them.
    pub fn package(&self, id: &PackageId) -> Result<Arc<Package>, Problem> {
        self.conclude_loading(self.run(|| self.loader.load_package(id)))
    }

    /// The packages that have targets matching `pattern`, sorted.
    pub fn packages_of(&self, pattern: &Pattern) -> Result<Vec<PackageId>, Problem> {
        self.conclude_loading(self.run(|| self.loader.packages_from(pattern, &Repo::MAIN)))
    }

    /// Redacts a result. If reading a file has failed in the meantime, returns that error instead.
    fn conclude<T>(&self, result: Result<T, Diagnostic>) -> Result<T, Diagnostic> {
        let result = self.loader.files.failure().map_or(result, Err);
        result.map_err(|error| self.repositories.redaction.diagnostic(error))
    }

    fn conclude_loading<T>(&self, result: Result<T, Problem>) -> Result<T, Problem> {
        self.conclude(Ok(()))?;
        result.map_err(|problem| self.repositories.redaction.problem(problem))
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        let redact = |warning| self.repositories.redaction.diagnostic(warning);
        self.loader.warnings().into_iter().map(redact).collect()
    }

    pub fn mappings(&self) -> &Mappings {
        &self.loader.options.mappings
    }

    /// Whether an entry of `unbazel.toml` accepts a gap of the project.
    pub fn accepts(&self, gap: &Gap) -> bool {
        self.mappings().is_chosen(&gap.subject)
    }

    /// The label that `text` means in a file of `package`.
    pub fn label(&self, text: &str, package: &PackageId) -> Result<Label, LabelError> {
        self.loader.label(text, package)
    }

    /// What a Bazel command line does to `project`. It is an error if the converted build cannot be
    /// given one of its flags.
    pub fn command_line(
        &self,
        project: &Project,
        words: &[String],
    ) -> Result<NamedConfig, Diagnostic> {
        self.conclude(self.run(|| unbazel_config::command_line(&self.loader, project, words)))
    }

    /// How each repository's downloads went, for [`Options::downloads`] of a later run.
    pub fn downloads(&self) -> BTreeMap<String, Reachability> {
        self.repositories.downloads(&self.loader.options.downloads)
    }

    /// The new text of the lock file. `None` if the file is up to date or is not needed.
    pub fn new_lock(&self) -> Option<String> {
        self.repositories.new_lock()
    }

    /// Whether a repository that has been declared or read so far goes by this name.
    pub fn knows_repository(&self, name: &str) -> bool {
        self.repositories.knows(name)
    }

    pub fn inputs(&self) -> Inputs {
        self.loader.files.inputs()
    }

    /// Runs `work` on a thread whose stack is large enough for Starlark.
    pub(crate) fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.threads.install(work)
    }
}

/// The threads that all workspaces share, whose stacks are large enough for Starlark.
pub fn threads() -> Result<&'static ThreadPool, Diagnostic> {
    static THREADS: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> =
        LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_SIZE).build());
    let failed = |error| Diagnostic::error(Code::Io, format!("cannot start threads: {error}"));
    THREADS.as_ref().map_err(failed)
}

/// The major and minor version in `7.4.1`, `8.x` or a fork's `owner/7.0.0`. `latest` and its like have none.
fn version_numbers(text: &str) -> (Option<u32>, Option<u32>) {
    let mut lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    let version = lines.find(|line| !line.is_empty()).and_then(|line| line.rsplit('/').next());
    let mut numbers = version.unwrap_or_default().split('.').map_while(|it| it.parse().ok()).fuse();
    (numbers.next(), numbers.next())
}
