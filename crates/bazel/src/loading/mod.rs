//! Loading: evaluates BUILD and .bzl files into packages of rules, with `select()` unresolved.

mod build_file;
mod builder;
mod bzl;
mod coerce;
mod data;
mod discovery;
mod glob;
mod globals;

pub(crate) mod host;
mod literal;
mod native;
mod package;
mod schema;
mod session;
mod sharing;
mod stand_ins;
mod statements;
mod tree;
mod unknown_call;

use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use unbazel_ir::{FastMap, Gap, Label, PackageId, Repo};

pub(crate) use builder::{Builder, Keywords};
pub(crate) use bzl::Loads;
pub(crate) use coerce::Coercer;
pub use data::{Configurable, Data, Part};
pub(crate) use discovery::packages_of;
pub(crate) use globals::prepare;
pub(crate) use native::plain;
pub use package::{Call, Package, Rule};
pub(crate) use schema::{
    Attr, AttrDefault, AttrType, BuildSetting, Cfg, Implementation, Outputs, RuleClass,
    StarlarkRule, Toolchain,
};
pub(crate) use session::{Handle, Phase, Session};
pub(crate) use stand_ins::settling_environment;
pub(crate) use statements::{Statements, split};
pub(crate) use tree::{RepoFiles, marks_folder};
pub(crate) use unknown_call::call_unknown;

use crate::files::Readers;
use crate::{Problem, Workspace};

type Once<T> = Arc<OnceLock<Result<T, Problem>>>;

/// Everything that has been loaded, so that each file is evaluated once.
#[derive(Default)]
pub(crate) struct Loader {
    packages: RwLock<FastMap<PackageId, Once<Arc<Package>>>>,
    trees: RwLock<FastMap<Repo, Arc<RepoFiles>>>,
    bzl: bzl::Modules,
    /// The package of each evaluated .bzl file, by the name that its spans have.
    file_packages: RwLock<FastMap<String, PackageId>>,
    /// The repositories that WORKSPACE declares after a call that is out of reach, which may have
    /// declared them first, each with the gap of that call.
    pub preempted: RwLock<FastMap<Repo, Arc<Gap>>>,
    /// Set if WORKSPACE registers a toolchain whose label is out of reach.
    pub unknown_toolchain: OnceLock<Arc<Gap>>,
    /// Whether an empty glob is an error unless it says otherwise.
    strict_globs: OnceLock<bool>,
}

impl Workspace {
    pub(crate) fn load_package(&self, id: &PackageId) -> Result<Arc<Package>, Problem> {
        let known = self.loader.packages.read().get(id).cloned();
        let cell = known
            .unwrap_or_else(|| self.loader.packages.write().entry(id.clone()).or_default().clone());
        let evaluate = || build_file::evaluate(self, id).map(Arc::new);
        cell.get_or_init(|| Readers::only(id).charge(evaluate)).clone()
    }
}

/// What messages call a file: its path, with its repository if that is not the main one.
pub(crate) fn display_name(file: &Label) -> String {
    if file.repo().is_main() {
        file.path().to_string()
    } else {
        format!("{}//{}", file.repo(), file.path())
    }
}
