//! `unbazel.toml`: the choices that `convert` records, and the entries that people add.

mod read;
mod record;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::Arc;

use camino::Utf8Path;
use itertools::Itertools;
use unbazel_bazel::Reachability;
use unbazel_bazel::{IdentityChoices, Mappings, Workspace};
use unbazel_ir::{Code, Diagnostic, Gap, Span, Subject};

use crate::back_end::BackEnd;
use crate::consent::Consent;
use crate::exit::io_error;

pub const FILE_NAME: &str = "unbazel.toml";

/// The folder of snapshots in the workspace root. It is not hidden, since insta would then skip it.
pub const SNAPSHOT_FOLDER: &str = "unbazel-snapshots";

/// The format that this release reads and writes.
const VERSION: i64 = 1;

/// Paths are relative to the workspace root.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub name: Option<String>,
    /// The table `[cmake]`.
    pub identity: IdentityChoices,
    /// The table `[cargo]`.
    pub cargo: unbazel_ir::CargoChoices,
    /// Absolute target patterns. An empty list means `//...`.
    pub patterns: Vec<String>,
    pub offline: bool,
    pub keep_going: bool,
    /// Whether CMake gets an option to use an installed library in place of a converted one. Only
    /// `convert` turns this on, so that `sync` never adds options that nobody asked for.
    pub system_options: Option<bool>,
    /// An address from the command line may have a login, which is never recorded.
    pub registries: Vec<String>,
    /// Each is `name@version` or `all`.
    pub allow_yanked_versions: Vec<String>,
    pub distdirs: Vec<String>,
    /// The folder of each back end. Empty before the first conversion.
    pub outputs: BTreeMap<BackEnd, String>,
    pub module_overrides: BTreeMap<String, String>,
    pub repository_overrides: BTreeMap<String, String>,
    /// Where the file names each of those repositories.
    override_spans: Vec<(String, Span)>,
    /// Whether each archive was `downloaded` or `unreachable`, so that `sync` gives the same
    /// output.
    pub downloads: BTreeMap<String, Reachability>,
    pub repo_env: BTreeMap<String, String>,
    pub flag_values: Vec<FlagValue>,
    pub mappings: Mappings,
    /// The keys that this run has mapped to "source", and the file does not have yet.
    pub chosen_sources: Vec<(String, &'static str)>,
    /// The first entry that maps a repository to "probe".
    probe_span: Option<Span>,
    /// Whether to ask the registries again and ignore the lock file. It is never recorded.
    pub refresh_lock: bool,
    /// Whether the run will write the cache, and so needs a ledger. It is never recorded.
    pub keeps_ledger: bool,
    /// Whether the file has git conflicts, which writing it again settles.
    pub is_unmerged: bool,
    /// The file as it was read, if there is one.
    text: Option<String>,
}

/// One more value of a flag, from the table `[flags]`.
#[derive(Clone, Debug)]
pub struct FlagValue {
    /// The Bazel command line that sets the flag to it.
    pub words: Vec<String>,
    span: Span,
}

impl Config {
    /// The workspace's configuration, or the defaults if it has none.
    pub fn read(root: &Utf8Path) -> Result<Self, Diagnostic> {
        Self::read_checking(root, read::check_required_version)
    }

    /// Like [`Self::read`], whichever release of unbazel the file requires.
    pub fn read_for_any_version(root: &Utf8Path) -> Result<Self, Diagnostic> {
        Self::read_checking(root, |_| Ok(()))
    }

    fn read_checking(
        root: &Utf8Path,
        check: fn(&[u8]) -> Result<(), Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        match unbazel_bazel::read(&root.join(FILE_NAME)) {
            Ok(bytes) => {
                unbazel_sync::sides(&bytes).map_or_else(|| check(&bytes), |[it, _]| check(&it))?;
                Self::of_merge(&bytes).map_or_else(|| read::parse(&bytes), Ok)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(io_error(format_args!("read {FILE_NAME}"), &error)),
        }
    }

    /// Reads a file whose git conflicts lie in the table of downloads, which unbazel writes.
    fn of_merge(bytes: &[u8]) -> Option<Self> {
        let [ours, theirs] = unbazel_sync::sides(bytes)?.map(|side| read::parse(&side).ok());
        let (mut ours, mut theirs) = (ours?, theirs?);
        ours.downloads.extend(theirs.downloads.clone());
        theirs.downloads.clone_from(&ours.downloads);
        let [a, b] = [&ours, &theirs].map(|it| {
            let text = it.new_text().ok()?.or_else(|| it.text.clone())?;
            Some(text.lines().map(str::to_owned).sorted().collect_vec())
        });
        (a? == b?).then_some(Self { is_unmerged: true, ..ours })
    }

    /// Whether the workspace has the file.
    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    /// Fails if the file asks for a program to be run, and the user has not allowed that.
    pub fn check_consent(&self) -> Result<(), Diagnostic> {
        match self.probe_span.as_ref().filter(|_| !Consent::Probe.is_given()) {
            Some(span) => {
                let message = "this entry lets the workspace run programs on this machine";
                let help =
                    "if you trust the workspace, add --allow=probe or set UNBAZEL_ALLOW=probe";
                Err(Diagnostic::error(Code::NeedsConsent, message)
                    .at(span.clone())
                    .with_help(help.to_owned()))
            }
            None => Ok(()),
        }
    }

    /// A gap for each override that matches no repository. If its name is misspelt, the build has
    /// the original where the user asked for a fork.
    pub fn gaps(&self, workspace: &Workspace) -> Vec<Arc<Gap>> {
        let gap = |(name, _): &(String, Span)| {
            let subject = Subject::Option(format!("--override_repository={name}"));
            Gap::new(subject, "no repository has that name, so the override is not used")
        };
        self.unused_overrides(workspace).map(gap).collect()
    }

    fn unused_overrides(&self, workspace: &Workspace) -> impl Iterator<Item = &(String, Span)> {
        self.override_spans.iter().filter(|(name, _)| !workspace.knows_repository(name))
    }

    /// Warnings about the entries that have had no effect on the analysis of `workspace`.
    pub fn unmatched(&self, workspace: &Workspace) -> Vec<Diagnostic> {
        let mut warnings = self.mappings.unmatched();
        // Another repository is not fetched just to check the name of one of its flags.
        let is_own = |words: &[String]| words.iter().all(|word| word.starts_with("--//"));
        for FlagValue { words, span } in self.flag_values.iter().filter(|it| is_own(&it.words)) {
            if let Err(error) = workspace.configuration(words) {
                warnings
                    .push(Diagnostic::warning(Code::UnusedFlag, error.message).at(span.clone()));
            }
        }
        for (name, span) in self.unused_overrides(workspace) {
            let message = format!("nothing that is converted knows the repository '{name}'");
            warnings.push(Diagnostic::warning(Code::UnusedOverride, message).at(span.clone()));
        }
        warnings.dedup();
        warnings
    }
}

/// Checks a value of `--allow_yanked_versions`.
pub fn yanked_version(text: &str) -> Result<String, &'static str> {
    let is_version =
        text.split_once('@').is_some_and(|(name, version)| !name.is_empty() && !version.is_empty());
    (is_version || text == "all").then(|| text.to_owned()).ok_or("expected NAME@VERSION or all")
}
