//! External repositories: what names mean, and where their files are.
//!
//! MODULE.bazel and WORKSPACE only declare repositories, in [`Catalog`]. A repository's rule runs
//! when its files are first asked for, and what it does is kept as steps for the generated build.
//!
//! A *prelude* is unbazel's own Starlark version of a rule set such as rules_cc. A repository is
//! *out of reach* if its files cannot be had, which is a gap (a reported limit) and not an error.

mod cache;
mod catalog;
mod context;
mod extension;
mod fetch;
mod fetched;
mod flags;
mod journal;
mod module_file;
mod module_graph;
mod paths;
mod pins;
mod queries;
mod recipe;
mod redaction;
mod registry;
mod rule;
mod schema;
mod source;
mod version;
mod workspace_file;

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use camino::Utf8PathBuf;
use parking_lot::{Mutex, RwLock};
use starlark::environment::GlobalsBuilder;
use unbazel_dialect::Problem;
use unbazel_fetch::CacheLock;
use unbazel_ir::{Diagnostic, Label, PackageId, Repo, Span, Subject};
use unbazel_loading::{Files, Loader};
use unbazel_options::{Bazelrc, Options, Reachability};

use crate::catalog::{Catalog, ExtensionId};
use crate::extension::Generated;
use crate::fetched::Fetched;
use crate::flags::Flags;
use crate::source::is_named;

pub use crate::cache::refuse_links;
pub use crate::module_file::CENTRAL_REGISTRY;
pub use crate::pins::{installed_modules, lacking_source, pin_gaps, pinned_versions};
pub use crate::redaction::Redaction;
pub use crate::registry::LOCK_FILE;
pub use crate::workspace_file::native_functions;

/// Most operations on repositories can end in a gap as well as in an error.
type Result<T, E = Problem> = std::result::Result<T, E>;

pub struct ExternalRepositories {
    /// Keeps secrets and the paths of this machine out of messages.
    pub redaction: Redaction,
    flags: Flags,
    bzlmod: OnceLock<bool>,
    /// Never locked while Starlark runs, since each label is looked up in it.
    catalog: RwLock<Catalog>,
    fetched: RwLock<HashMap<Repo, Result<Fetched, Problem>>>,
    extensions: Mutex<HashMap<ExtensionId, Result<Arc<Generated>, Problem>>>,
    /// The rules and extensions that are running, on the thread that holds the workspace's lock.
    running: Mutex<Vec<Repo>>,
    /// How the downloads of each repository have gone in this run.
    downloads: Mutex<BTreeMap<String, Reachability>>,
    resolution: Mutex<registry::State>,
    pins: pins::Pins,
    /// The real paths of the folders that `local_repository` and its like have named.
    local_folders: Arc<Mutex<Vec<Utf8PathBuf>>>,
    /// Held from the first use of the cache, since what is unpacked there is read until the end.
    cache_lock: OnceLock<CacheLock>,
}

/// The repositories of `loader`, which is all that Starlark hands to native functions.
fn external(loader: &Loader) -> &ExternalRepositories {
    (&*loader.repositories as &dyn Any).downcast_ref().expect("a loader is made with this type")
}

fn repository_gap(repo: &Repo, reason: impl Into<String>) -> Problem {
    Problem::gap(Subject::Repository(repo.clone()), reason)
}

impl ExternalRepositories {
    /// `version` is the major version of the workspace's Bazel.
    pub fn new(
        options: &Options,
        files: &Files,
        bazelrc: &Bazelrc,
        version: u32,
    ) -> Result<Self, Diagnostic> {
        let flags = Flags::read(options, files, bazelrc, version)?;
        let mut redaction = Redaction::new(&options.root);
        redaction.add_passwords(flags.downloader.netrc.passwords());
        let (bzlmod, catalog, fetched, extensions, running, downloads) = Default::default();
        let (resolution, pins, local_folders, cache_lock) = Default::default();
        Ok(Self {
            redaction,
            flags,
            bzlmod,
            catalog,
            fetched,
            extensions,
            running,
            downloads,
            resolution,
            pins,
            local_folders,
            cache_lock,
        })
    }

    /// Reads MODULE.bazel, WORKSPACE or both, as the workspace's version of Bazel would.
    pub fn read_root(&self, loader: &Loader) -> Result<(), Diagnostic> {
        let find = |names: &[&'static str]| {
            let read = |name| loader.files.read(&loader.options.root.join(name)).ok();
            names.iter().find_map(|name| Some((*name, read(name)?)))
        };
        let (module, legacy) = (find(&["MODULE.bazel"]), find(&["WORKSPACE.bazel", "WORKSPACE"]));
        let enabled = loader.bazelrc.switch("enable_bzlmod").unwrap_or(loader.bazel_version >= 7);
        let bzlmod = legacy.is_none() || module.is_some() && enabled;
        self.bzlmod.get_or_init(|| bzlmod);
        *self.catalog.write() = Catalog::new(loader, &self.flags, bzlmod);

        let mut reads_workspace = true;
        match &module {
            Some((_, text)) if bzlmod => {
                module_graph::read_root(loader, text)?;
                // Bazel 7 itself leaves an empty MODULE.bazel in a workspace that has none.
                let by_default = loader.bazel_version < 8 || is_blank(text);
                reads_workspace = loader.bazelrc.switch("enable_workspace").unwrap_or(by_default);
            }
            None if legacy.is_none() => {
                self.catalog.write().leave_open("there is no workspace to declare it".to_owned());
            }
            _ => {}
        }
        match find(if bzlmod { &["WORKSPACE.bzlmod"] } else { &[] }).or(legacy) {
            Some((name, text)) if reads_workspace => workspace_file::read(loader, name, &text)?,
            Some((name, text)) if !is_blank(&text) => self.catalog.write().leave_open(format!(
                "MODULE.bazel does not declare it, and {name} is read only with \
                 --enable_workspace in .bazelrc or with Bazel 7 in .bazelversion"
            )),
            _ => {}
        }
        Ok(())
    }

    /// The `flag_alias` calls of the modules that have been read, as a name, a label that is valid
    /// in the main repository, and a span. The root module is last, so that its names win.
    pub fn flag_aliases(&self, loader: &Loader) -> Vec<(String, String, Span)> {
        let mut all = Vec::new();
        let modules = self.catalog.read().modules_in_order();
        for module in modules.iter().rev() {
            let package = PackageId::root(module.repo.clone());
            for (name, text, span) in module.file.iter().flat_map(|file| &file.flag_aliases) {
                let Ok(Label { package, name: flag }) = loader.label(text, &package) else {
                    continue;
                };
                let canonical = format!("@@{}//{}:{flag}", package.repo.canonical(), package.path);
                let label = if module.repo.is_main() { text.clone() } else { canonical };
                all.push((name.clone(), label, span.clone()));
            }
        }
        all
    }

    /// Whether a repository that has been declared or read so far goes by this name.
    pub fn knows(&self, name: &str) -> bool {
        let (catalog, fetched) = (self.catalog.read(), self.fetched.read());
        catalog.mapping(&Repo::MAIN).contains_key(name.trim_start_matches('@'))
            || catalog.sources.keys().chain(fetched.keys()).any(|it| is_named(&catalog, it, name))
    }

    /// How each repository's downloads went, for [`Options::downloads`] of a later run. A
    /// `recorded` download stays while its repository is declared, even if this run did not need
    /// it.
    pub fn downloads(
        &self,
        recorded: &BTreeMap<String, Reachability>,
    ) -> BTreeMap<String, Reachability> {
        let is_declared =
            |name: &str| self.catalog.read().sources.keys().any(|it| it.name() == name);
        let mut all = recorded.clone();
        all.retain(|name, it| *it == Reachability::Downloaded && is_declared(name));
        all.extend(self.downloads.lock().clone());
        all
    }
}

fn is_blank(starlark: &[u8]) -> bool {
    let mut lines = starlark.split(|byte| *byte == b'\n');
    lines.all(|line| matches!(line.trim_ascii().first(), None | Some(b'#')))
}

/// Adds `repository_rule`, `module_extension` and `tag_class` to the globals of .bzl files.
pub fn bzl_globals(builder: &mut GlobalsBuilder) {
    rule::functions(builder);
    extension::functions(builder);
}

/// The variables that a repository rule sees.
type Environment = std::collections::BTreeMap<String, String>;
