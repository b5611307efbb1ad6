//! The steps that commands share: configuration, analysis, translation and a plan for the disk.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use unbazel_bazel::{CENTRAL_REGISTRY, Inputs, LOCK_FILE, Options, Touches, Workspace};
use unbazel_ir::{Code, Diagnostic, Emitted, FileSet, Layout, Outcome, Project, RelPath, Spare};
use unbazel_sync::{Choices, Lock, Output, Plan, STATE_FOLDER, relative_path};

use crate::back_end::{BackEnd, is_support};
use crate::cargo_files::{self, Edits};
use crate::config::{self, Config};
use crate::exit::{Failure, io_error};
use crate::gaps::Cause;
use crate::paths::resolve;
use crate::progress::Bar;
use crate::{consent, gaps, handover, terminal, timings};

/// The folder for the output if it cannot lie beside the sources, because a file name is taken.
pub const MIRROR: &str = "unbazel-out";

pub struct Analysis {
    pub root: Utf8PathBuf,
    pub config: Config,
    pub workspace: Workspace,
    pub project: Project,
    inputs: OnceLock<Inputs>,
}

/// The workspace in the terms of one back end.
pub struct Translation {
    pub back_end: BackEnd,
    /// The absolute path of the output folder.
    pub folder: Utf8PathBuf,
    /// The generated files, including the list of gaps.
    pub files: FileSet,
    /// The outcomes of the analysis, with the back end's own gaps applied. Sorted by label.
    pub outcomes: Vec<Outcome>,
    /// The project's gaps and the root causes of the outcomes, ranked.
    pub causes: Vec<Cause>,
    /// An error here stops any plan.
    pub edits: Result<Edits, Diagnostic>,
    spares: Vec<Spare>,
}

impl Analysis {
    /// Analyses the workspace with the choices that its `unbazel.toml` records.
    pub fn recorded(root: &Utf8Path) -> Result<Self, Failure> {
        Self::run(root, Config::read(root)?)
    }

    pub fn run(root: &Utf8Path, config: Config) -> Result<Self, Failure> {
        timings::begin("repositories");
        let bar = Bar::new();
        let mut options = options(root, &config)?;
        options.progress = Some(bar.listener());
        let workspace = Workspace::open(options)?;
        timings::begin("discovery");
        let mut project = workspace.analyze()?;
        project
            .gaps
            .extend(config.gaps(&workspace).into_iter().filter(|gap| !workspace.accepts(gap)));
        Ok(Self::new(root, config, workspace, project))
    }

    pub fn new(
        root: &Utf8Path,
        config: Config,
        workspace: Workspace,
        mut project: Project,
    ) -> Self {
        project.rust.choices = config.cargo.clone();
        Self { root: root.to_owned(), config, workspace, project, inputs: OnceLock::new() }
    }

    /// The files and folders that the workspace had read at the first call of this method.
    pub fn inputs(&self) -> &Inputs {
        self.inputs.get_or_init(|| self.workspace.inputs())
    }

    /// Prints the warnings of the analysis and of `unbazel.toml`.
    pub fn warn(&self) {
        terminal::report(&self.warnings());
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        let of_cmake = self.config.identity.warnings(&self.project);
        [self.workspace.warnings(), self.config.unmatched(&self.workspace), of_cmake].concat()
    }

    /// The folder that the configuration has for a back end, else the workspace itself.
    pub fn layout_of(&self, back_end: BackEnd) -> (Utf8PathBuf, Layout) {
        // Adopted manifests lie where they are, whatever folder an earlier conversion had.
        let is_adopted = back_end == BackEnd::Cargo && self.config.cargo.adopt;
        let folder =
            self.config.outputs.get(&back_end).filter(|_| !is_adopted).map_or(".", String::as_str);
        let folder = resolve(&self.root, folder.as_ref());
        let layout = Layout { workspace: relative_path(&folder, &self.root) };
        (folder, layout)
    }

    /// The project as a back end is given it.
    pub fn project_for(&self, back_end: BackEnd) -> Cow<'_, Project> {
        match back_end {
            BackEnd::Cmake => {
                let system_options = self.config.system_options == Some(true);
                self.config.identity.for_cmake(&self.project, system_options)
            }
            BackEnd::Cargo => Cow::Borrowed(&self.project),
        }
    }

    pub fn translate(&self, back_end: BackEnd) -> Translation {
        let (folder, layout) = self.layout_of(back_end);
        let (project, output) = (self.project_for(back_end), relative_path(&self.root, &folder));
        timings::begin(back_end.name());
        let made = if back_end == BackEnd::Cargo && self.config.cargo.adopt {
            cargo_files::adopt(&self.root, &project)
        } else {
            Ok((back_end.emit(&project, &layout, &output), Edits::new()))
        };
        let made = made.and_then(|(mut emitted, mut edits)| {
            edits.extend(cargo_files::complete(
                &self.root,
                &project,
                back_end,
                &output,
                &mut emitted,
            )?);
            Ok((emitted, edits))
        });
        let (emitted, edits) = match made {
            Ok((emitted, edits)) => (emitted, Ok(edits)),
            Err(error) => (Emitted::default(), Err(error)),
        };
        Translation { edits, ..Translation::of(&project, back_end, &layout, folder, emitted) }
    }

    /// Translates only the packages that `touches` has, as they were and as they are. The results
    /// have nothing but those files.
    pub fn translate_again(
        &self,
        back_end: BackEnd,
        touches: &Touches,
    ) -> Option<[Translation; 2]> {
        let ((folder, layout), project) = (self.layout_of(back_end), self.project_for(back_end));
        timings::begin(back_end.name());
        let translation = |files| {
            let (folder, edits) = (folder.clone(), Ok(Edits::new()));
            let (outcomes, causes, spares) = Default::default();
            Translation { back_end, folder, files, outcomes, causes, edits, spares }
        };
        Some(back_end.emit_again(&project, &layout, &touches.earlier(&project))?.map(translation))
    }

    /// Whether what was downloaded differs from what `unbazel.toml` and the lock file record.
    pub fn has_new_choices(&self) -> bool {
        self.config.is_unmerged
            || self.workspace.downloads() != self.config.downloads
            || self.workspace.new_lock().is_some()
    }

    /// Adds the lock file to a plan, and `unbazel.toml` with whether each archive was downloaded.
    pub fn record(&mut self, plan: &mut Plan) -> Result<(), Diagnostic> {
        if let Some(text) = self.workspace.new_lock() {
            plan.also_write(LOCK_FILE, Some(text.into_bytes()))?;
        }
        self.config.downloads = self.workspace.downloads();
        match self.config.new_text()? {
            Some(text) => plan.also_write(config::FILE_NAME, Some(text.into_bytes())),
            None => Ok(()),
        }
    }

    /// Translates for each back end that the configuration has.
    pub fn translations(&self) -> Vec<Translation> {
        self.config.outputs.keys().map(|back_end| self.translate(*back_end)).collect()
    }
}

impl Translation {
    pub fn new(project: &Project, back_end: BackEnd, layout: &Layout, folder: Utf8PathBuf) -> Self {
        timings::begin(back_end.name());
        let output = relative_path(&resolve(&folder, layout.workspace.as_ref()), &folder);
        Self::of(project, back_end, layout, folder, back_end.emit(project, layout, &output))
    }

    fn of(
        project: &Project,
        back_end: BackEnd,
        layout: &Layout,
        folder: Utf8PathBuf,
        emitted: Emitted,
    ) -> Self {
        let output = relative_path(&resolve(&folder, layout.workspace.as_ref()), &folder);
        let mut outcomes = project.outcomes.par_iter().cloned().collect::<Vec<_>>();
        for changed in emitted.shortfalls {
            match outcomes.binary_search_by(|outcome| outcome.label.cmp(&changed.label)) {
                Ok(index) => outcomes[index] = changed,
                Err(index) => outcomes.insert(index, changed),
            }
        }
        let mut files = emitted.files;
        let causes = gaps::causes(&[project.gaps.clone(), emitted.gaps].concat(), &outcomes);
        files.extend(gaps::list(back_end, &causes));
        if output.split('/').next() == Some("..") {
            files.extend([unbazel_sync::owner_note(&layout.workspace)]);
        }
        let edits = Ok(Edits::new());
        Self { back_end, folder, files, outcomes, causes, edits, spares: emitted.spares }
    }

    /// Its folder and its files.
    pub fn located(&self) -> (&Utf8Path, &FileSet) {
        (&self.folder, &self.files)
    }

    pub fn output(&self) -> Output<'_> {
        Output {
            back_end: self.back_end.name(),
            folder: self.folder.clone(),
            files: &self.files,
            // CMake's support has only the parts that the project uses.
            is_fixed: if self.back_end == BackEnd::Cargo { is_support } else { |_, _| false },
        }
    }
}

/// Keeps other runs out. A command that writes takes it before it reads anything.
pub fn lock(root: &Utf8Path) -> Result<Lock, Diagnostic> {
    Lock::acquire(root, || terminal::note("waiting for another run of unbazel to finish\n"))
}

/// What writing the translations of a recorded conversion would change. It reads only.
pub fn plan(root: &Utf8Path, translations: &[Translation], force: bool) -> Result<Plan, Failure> {
    let choices = Choices { force, outside: consent::outside(None), is_repeat: true };
    plan_with(root, translations, &choices)
}

pub fn plan_with(
    root: &Utf8Path,
    translations: &[Translation],
    choices: &Choices,
) -> Result<Plan, Failure> {
    timings::begin("planning");
    let outputs: Vec<Output> = translations.iter().map(Translation::output).collect();
    translations.iter().try_for_each(|it| it.edits.as_ref().map(drop).map_err(Clone::clone))?;
    complete(root, translations, unbazel_sync::plan(root, &outputs, choices)?)
}

/// Like [`plan`], if only these files of each translation differ from what the last run left on
/// disk. `None` if it takes a look at all of them. The caller must [`complete`] the plan, unless it
/// changes nothing that people's text could refer to.
pub fn plan_some(
    root: &Utf8Path,
    translations: &[Translation],
    paths: &[Vec<RelPath>],
) -> Option<Plan> {
    timings::begin("planning");
    let outputs: Vec<Output> = translations.iter().map(Translation::output).collect();
    unbazel_sync::plan_some(root, &outputs, paths, &consent::outside(None))
}

/// Adds what the generated files mean for those that people own.
pub fn complete(
    root: &Utf8Path,
    translations: &[Translation],
    mut plan: Plan,
) -> Result<Plan, Failure> {
    for translation in translations {
        for (path, text) in translation.edits.clone()? {
            plan.also_write(&path, Some(text.into_bytes()))?;
        }
    }
    for translation in translations.iter().filter(|it| it.back_end == BackEnd::Cmake) {
        handover::hand_over(&mut plan, &translation.output(), &translation.spares)?;
    }
    for translation in translations.iter().filter(|it| it.back_end == BackEnd::Cargo) {
        crate::references::check(root, &plan, &translation.output())?;
    }
    Ok(plan)
}

/// Skips dropping a command's results, since the end of the process frees them faster.
pub fn leak<T>(results: T) {
    std::mem::forget(results);
}

pub fn options(root: &Utf8Path, config: &Config) -> Result<Options, Diagnostic> {
    options_hiding(root, config, unbazel_sync::written_files(root)?)
}

/// Like [`options`], for a caller that already has the files that earlier runs wrote, `owned`.
pub fn options_hiding(
    root: &Utf8Path,
    config: &Config,
    owned: BTreeSet<RelPath>,
) -> Result<Options, Diagnostic> {
    config.check_consent()?;
    let folders = |table: &str, overrides: &BTreeMap<String, String>| {
        let folder = |(name, path): (&String, &String)| {
            let folder = resolve(root, path.as_ref());
            match folder.metadata() {
                Ok(found) if found.is_dir() => return Ok((name.clone(), folder)),
                Err(error)
                    if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
                {
                    return Err(io_error(format_args!("read {path}"), &error));
                }
                _ => {}
            }
            let message = format!("the override of {name} is {path}, which is not a folder");
            let help = format!("correct it with --{table}={name}=PATH, or under [{table}]");
            Err(Diagnostic::error(Code::MissingOverride, message)
                .with_help(format!("{help} in {}", config::FILE_NAME)))
        };
        overrides.iter().map(folder).collect::<Result<BTreeMap<_, _>, Diagnostic>>()
    };
    let mut options = Options::new(root.to_owned());
    if !config.patterns.is_empty() {
        options.patterns = config.patterns.clone();
    }
    options.registries = config.registries.clone();
    options.central_registry = match std::env::var("UNBAZEL_CENTRAL_REGISTRY") {
        Ok(address) => Some(address).filter(|address| !address.is_empty()),
        Err(_) => Some(CENTRAL_REGISTRY.to_owned()),
    };
    options.allowed_yanked_versions = config.allow_yanked_versions.clone();
    // Before the first conversion there is no choice to repeat.
    options.refresh_lock = config.refresh_lock || config.outputs.is_empty();
    options.name = config.name.clone();
    options.identity = config.identity.clone();
    options.offline = config.offline;
    options.may_run_programs = consent::Consent::Probe.is_given();
    options.keep_going = config.keep_going;
    options.keeps_ledger = config.keeps_ledger;
    options.module_overrides = folders("override_module", &config.module_overrides)?;
    options.repository_overrides = folders("override_repository", &config.repository_overrides)?;
    options.distdirs = config.distdirs.iter().map(|path| resolve(root, path.as_ref())).collect();
    options.repo_env = config.repo_env.clone();
    options.downloads = config.downloads.clone();
    options.flag_values = config.flag_values.iter().map(|value| value.words.clone()).collect();
    options.mappings = config.mappings.clone();
    options.hidden = hidden(owned, config);
    Ok(options)
}

/// Adds unbazel's own files to `hidden`. If `glob` saw them, a second conversion would differ.
fn hidden(mut hidden: BTreeSet<RelPath>, config: &Config) -> BTreeSet<RelPath> {
    let own = [config::FILE_NAME, LOCK_FILE, STATE_FOLDER, MIRROR, config::SNAPSHOT_FOLDER];
    hidden.extend(own.into_iter().filter_map(RelPath::new));
    if let Some(folder) = config
        .outputs
        .get(&BackEnd::Cargo)
        .filter(|_| !config.cargo.adopt)
        .and_then(|path| RelPath::new(path))
    {
        hidden.insert(folder.child("Cargo.lock"));
    }
    hidden
}
