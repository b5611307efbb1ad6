//! Every declared repository: its names, its source and its repository mapping.

mod change;
mod modules;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use camino::Utf8PathBuf;
use indexmap::IndexMap;
use unbazel_dialect::Problem;
use unbazel_ir::{Code, Diagnostic, Gap, Label, RelPath, Repo, RepoName, Subject, did_you_mean};
use unbazel_loading::{Loader, RootModule, preludes, supplemented};
use unbazel_options::{Mappings, RepositoryChoice};

use crate::flags::Flags;
use crate::module_file::{ModuleFile, Override};
use crate::rule::{Call, Definition};

pub(crate) use self::change::{Change, PLAIN};

/// The prefixes of the repositories that Bazel itself declares after every WORKSPACE file.
const IMPLICIT: &str = "android bazel_j2objc com_google_protobuf local_config_cc \
    local_config_platform local_config_sh local_config_winsdk local_config_xcode local_jdk \
    remote_coverage_tools remote_java_tools remotejdk rules_java rules_proto";

/// A repository mapping, from apparent names to repositories.
pub(crate) type Mapping = BTreeMap<String, Repo>;

#[derive(Clone)]
pub(crate) enum Source {
    Folder(Utf8PathBuf),
    /// A rule that WORKSPACE has called.
    Rule(Arc<Definition>),
    /// A rule that MODULE.bazel names, whose file is loaded only if the repository is needed.
    Call(Arc<Call>),
    /// What a module extension declares under this name.
    Extension(ExtensionId, String),
    Registry,
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub root: RootModule,
    pub sources: HashMap<Repo, Source>,
    pub mappings: HashMap<Repo, Arc<Mapping>>,
    /// The modules by name, the root first. Under `multiple_version_override` a key has `@version`.
    pub modules: IndexMap<String, Module>,
    /// The overrides of the root module, by the name of the module that they replace.
    pub overrides: BTreeMap<String, Override>,
    /// What `override_repo` and `inject_repo` give an extension in place of its own repositories.
    pub replaced: HashMap<ExtensionId, Mapping>,
    /// The prefix of the names of each extension's repositories.
    pub extension_names: IndexMap<ExtensionId, Repo>,
    /// The toolchain patterns that the main repository registers, in order.
    pub toolchains: Vec<String>,
    /// The argument of `workspace()`.
    pub workspace_name: Option<String>,
    pub bindings: BTreeMap<String, Label>,
    /// The folders of the main repository that are the roots of other repositories.
    pub inner_roots: HashSet<RelPath>,
    /// The repositories that WORKSPACE names in calls of `Unknown` functions, each with the reason.
    pub unavailable: HashMap<String, String>,
    /// The repositories that WORKSPACE declares after a call of an `Unknown` function, which may
    /// have declared them first, each with the gap of that call.
    pub preempted: HashMap<Repo, Arc<Gap>>,
    /// Set if WORKSPACE registers a toolchain whose label is `Unknown`.
    pub unknown_toolchain: Option<Arc<Gap>>,
    pub bazel_version: u32,
    /// The character between the parts of a canonical name: `+`, or `~` before Bazel 8.
    pub separator: char,
    by_canonical_name: HashMap<String, Repo>,
    short_names: HashSet<String>,
    /// Why there may be repositories that the catalog lacks.
    open: Option<String>,
    pub choices: Mappings,
    /// The folder of each module that `--override_module` names.
    pub overridden_by_flag: BTreeMap<String, Utf8PathBuf>,
    /// The rule sets that have a prelude, but are read from the source that the workspace names.
    pub forks: HashSet<Repo>,
    bzlmod: bool,
}

impl Catalog {
    pub fn new(loader: &Loader, flags: &Flags, bzlmod: bool) -> Self {
        let plus = loader.bazelrc.switch("incompatible_use_plus_in_repo_names") == Some(true);
        let workspace_name = if bzlmod { "_main" } else { "__main__" }.to_owned();
        Self {
            root: RootModule { workspace_name, ..RootModule::default() },
            bazel_version: loader.bazel_version,
            separator: if plus || loader.bazel_version >= 8 { '+' } else { '~' },
            choices: loader.options.mappings.clone(),
            overridden_by_flag: flags.module_overrides.clone(),
            bzlmod,
            ..Self::default()
        }
    }

    /// Makes every undeclared repository a gap with this reason, instead of an error.
    pub fn leave_open(&mut self, reason: String) {
        self.open.get_or_insert(reason);
    }

    /// Finds or creates the repository with this canonical name. A new one gets the short name
    /// `short`, with underscores added if that is taken.
    pub fn name(&mut self, canonical: &str, short: &str) -> Repo {
        if let Some(known) = self.by_canonical_name.get(canonical) {
            return known.clone();
        }
        let mut short = short.to_owned();
        while !self.short_names.insert(short.clone()) {
            short.push('_');
        }
        let repo = Repo::new(canonical, &short);
        self.by_canonical_name.insert(canonical.to_owned(), repo.clone());
        repo
    }

    /// The repository of the rule set with a prelude that has this name. A fork of the rule set is
    /// the same repository with other files, so that a name means the same before it is fetched.
    pub fn prelude(&self, name: &str) -> Option<Repo> {
        let prelude = preludes::find(name)?;
        let wants_source = self.choices.repository(name) == Some(RepositoryChoice::Source);
        (!wants_source).then(|| Repo::named(prelude))
    }

    /// The prelude that `repo` has, even if a fork is used in its place.
    pub fn rule_set(&self, repo: &Repo) -> Option<&'static str> {
        preludes::find(repo.canonical()).filter(|_| self.prelude(repo.canonical()).is_some())
    }

    /// The prelude that supplies the files of `repo`. `None` if a fork supplies them.
    pub fn prelude_of(&self, repo: &Repo) -> Option<&'static str> {
        self.rule_set(repo).filter(|_| !self.forks.contains(repo))
    }

    /// Whether an override makes us read the module of a rule set, although it has a prelude.
    pub fn reads_overridden(&self, rule_set: &str) -> bool {
        self.override_change(rule_set).is_some_and(|change| self.prefers_source(rule_set, change))
    }

    pub fn mapping(&self, repo: &Repo) -> &Mapping {
        static EMPTY: Mapping = Mapping::new();
        self.mappings.get(repo).map_or(&EMPTY, |mapping| mapping)
    }

    pub fn resolve(&self, from: &Repo, name: RepoName) -> Repo {
        match name {
            RepoName::Current => from.clone(),
            RepoName::Apparent("") | RepoName::Canonical("") => Repo::MAIN,
            RepoName::Canonical(name) => match self.by_canonical_name.get(name) {
                Some(repo) => repo.clone(),
                None => self.global(name.trim_end_matches(['+', '~'])),
            },
            // A prelude refers to the other preludes, whatever the workspace calls them.
            RepoName::Apparent(name) if self.prelude_of(from).is_some() => {
                let known = self.prelude(name).or_else(|| self.library(name));
                known.unwrap_or_else(|| self.global(name))
            }
            // The MODULE.bazel of a supplement is not read, so it has only what others have.
            RepoName::Apparent(name) if supplemented(from).is_some() => {
                let module = || self.modules.get(name).map(|module| module.repo.clone());
                let known = self.prelude(name).or_else(|| self.library(name)).or_else(module);
                known.unwrap_or_else(|| Repo::named(&format!("{}.{name}", from.canonical())))
            }
            RepoName::Apparent(name) => {
                // A repository that WORKSPACE declares inherits the main repository's mapping.
                let is_legacy = from.canonical() == from.name();
                let inherited = || self.mapping(&Repo::MAIN).get(name).filter(|_| is_legacy);
                let mapped = self.mapping(from).get(name).or_else(inherited);
                mapped.cloned().unwrap_or_else(|| self.global(name))
            }
        }
    }

    /// The workspace's own copy of a library that a prelude names, under any of its known names.
    fn library(&self, name: &str) -> Option<Repo> {
        let names = preludes::library_names(name)?;
        let declared = names.iter().find_map(|name| {
            let module = self.modules.get(*name).map(|module| &module.repo);
            let legacy = Some(self.global(name))
                .filter(|repo| repo.is_main() || self.sources.contains_key(repo));
            module.or_else(|| self.mapping(&Repo::MAIN).get(*name)).cloned().or(legacy)
        });
        Some(declared.unwrap_or_else(|| self.global(names[usize::from(!self.bzlmod)])))
    }

    /// What a name means under WORKSPACE, where there is one set of names for all.
    pub fn global(&self, name: &str) -> Repo {
        if self.workspace_name.as_deref().unwrap_or("__main__") == name {
            return Repo::MAIN;
        }
        self.prelude(name).unwrap_or_else(|| Repo::named(name))
    }

    /// The error or gap to report for a `repo` that has no source.
    pub fn undeclared(&self, repo: &Repo) -> Problem {
        let name = repo.name();
        let implicit = !self.bzlmod && IMPLICIT.split(' ').any(|start| name.starts_with(start));
        let reason = self.unavailable.get(name).map(String::as_str);
        let reason =
            reason.or(implicit.then_some("Bazel itself provides it")).or(self.open.as_deref());
        // Only the extension itself can say which repositories it makes.
        let is_generated =
            self.bzlmod && (name.contains(self.separator) || name.matches(['+', '~']).count() > 1);
        let unknown =
            "no module at hand imports this repository, which is named by its canonical name";
        let reason = reason.or(is_generated.then_some(unknown));
        let user = name.rsplit_once('.').and_then(|(user, _)| supplemented(&Repo::named(user)));
        let reason =
            reason.or(user.map(|_| "the real rule set makes it, and its prelude does not"));
        let reason = reason.or(preludes::library_names(name).map(|_| "a rule set provides it"));
        if let Some(reason) = reason {
            return Problem::gap(Subject::Repository(repo.clone()), reason);
        }
        let visible = self.mapping(&Repo::MAIN).keys().map(String::as_str);
        let legacy = self.sources.keys().map(Repo::canonical);
        let hidden = "a module sees only the names that its own MODULE.bazel gives, with bazel_dep \
                      (and its repo_name), use_repo or use_repo_rule";
        let help = self.short_names.contains(name).then(|| hidden.to_owned());
        let help = help.or_else(|| did_you_mean(name, visible.chain(legacy)));
        let file = if self.bzlmod { "MODULE.bazel" } else { "WORKSPACE" };
        let message = format!("{file} declares no repository named '{repo}'");
        Diagnostic::error(Code::MissingRepository, message).with_help(help).into()
    }
}

#[derive(Clone)]
pub(crate) struct Module {
    pub repo: Repo,
    /// The MODULE.bazel file, once it has been read.
    pub file: Option<Arc<ModuleFile>>,
    /// The extension of each of the file's usages.
    pub extensions: Vec<ExtensionId>,
}

impl Module {
    pub fn unread(repo: Repo) -> Self {
        Self { repo, file: None, extensions: Vec::new() }
    }
}

/// The module's name in a key of [`Catalog::modules`].
pub(crate) fn name_in(id: &str) -> &str {
    id.split_once('@').map_or(id, |(name, _)| name)
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ExtensionId {
    pub file: Label,
    pub name: String,
    /// The module and the index of the one usage that it serves, if that has `isolate = True`.
    pub isolated: Option<(Repo, usize)>,
}
