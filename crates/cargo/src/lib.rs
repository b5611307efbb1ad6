//! The Cargo back end of unbazel: a pure function from the IR to a Cargo workspace.
//!
//! A Rust target becomes an ordinary package. Any other target becomes a *wrapper*: a package whose
//! build script hands the target's attributes to the support crate in `support/`, which is written
//! out with the result. [`plan`] decides which packages there are, and the other modules write them.

mod adopt;
mod code;
mod conditions;
mod delegate;
mod format;
mod lock;
mod manifest;
mod names;
mod outer_config;
mod plan;
mod project_crate;
mod repositories;
mod rust;
mod script;
mod settings;
mod sys;
mod tools;
mod workspace;
mod wrapper;

use std::collections::BTreeSet;

use rayon::prelude::*;
use unbazel_ir::{Diagnostic, Emitted, FileSet, Layout, NamedConfig, Package, Project, RelPath};

pub use crate::adopt::{Adoption, adopt};
pub use crate::delegate::{FOLDER as DELEGATED_FOLDER, delegate};
pub use crate::lock::lock_file;
pub use crate::names::is_semantic_version;
pub use crate::outer_config::agree_with_outer_configs;
use crate::plan::{Plan, Variables};
pub use crate::sys::sys_crates;
use crate::workspace::Workspace;

/// The files of the Bazel workspace, for the parts of this back end that start from them. Paths are
/// from its root.
pub trait Sources {
    /// The bytes of a file, and whether it is executable. `None` if there is no such file.
    fn read(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>, Diagnostic>;

    /// The names in a folder, sorted. There are none if there is no such folder.
    fn list(&self, path: &str) -> Result<Vec<String>, Diagnostic>;
}

/// The files of the Cargo workspace, and the targets that it cannot hold.
pub fn emit(project: &Project, layout: &Layout) -> Emitted {
    emit_plan(&plan(project, layout))
}

/// The files of a few packages of `project`, as they were `earlier` and as they are, after a change to
/// C or C++ sources that have others of their kind, or to comments outside Rust targets. `None` if other
/// files may differ too.
///
/// They are what [`emit`] would give if the earlier ones are what it gave, which the caller must check.
pub fn emit_again(project: &Project, layout: &Layout, earlier: &[Package]) -> Option<[FileSet; 2]> {
    let plan = plan(project, layout);
    let [mut then, mut now] = [(); 2].map(|()| Workspace::new(&plan));
    let mut was_large = false;
    for old in earlier.iter().flat_map(|package| &package.targets) {
        let new = plan.targets.get(&old.id)?;
        was_large |= workspace::is_large(old);
        if old != new {
            wrapper::emit(&plan, old, &mut then);
            wrapper::emit(&plan, new, &mut now);
        }
    }
    let is_untouched = |package: &&Package| earlier.iter().all(|it| it.id != package.id);
    let others = project.packages.iter().filter(is_untouched);
    was_large |= others.flat_map(|package| &package.targets).any(workspace::is_large);
    let files = [then, now].map(Workspace::into_files);
    (was_large == project.targets().any(workspace::is_large)).then_some(files)
}

/// A setting is either a feature or a variable, since the two could disagree. It is a feature unless
/// some build script reads it, and only writing the scripts shows which they read.
fn plan<'a>(project: &'a Project, layout: &'a Layout) -> Plan<'a> {
    let mut read = BTreeSet::new();
    loop {
        let variables = Variables::Some(read.clone());
        let trial = Plan::new(project, layout, &variables);
        if trial.features.settings.is_empty() {
            return trial;
        }
        packages(&trial);
        let (settings, known) = (trial.features.settings.iter(), read.len());
        read.extend(settings.filter(|it| !trial.conditions.tests_of(it).is_empty()).cloned());
        if read.len() == known {
            return Plan::new(project, layout, &variables);
        }
    }
}

fn emit_plan<'a>(plan: &'a Plan<'a>) -> Emitted {
    let mut workspace = packages(plan);
    if plan.conditions.rename_clashes() {
        workspace = packages(plan);
    }
    let outcomes = plan.reach.outcomes(plan.project);
    Emitted {
        files: workspace.finish(),
        shortfalls: outcomes,
        gaps: [tools::gaps(plan), lock::gaps(plan.project, &plan.pins)].concat(),
        spares: Vec::new(),
    }
}

fn packages<'a>(plan: &'a Plan<'a>) -> Workspace<'a> {
    let empty = || Workspace::new(plan);
    let wrappers = plan.reach.order.par_iter().fold(empty, |mut part, target| {
        wrapper::emit(plan, target, &mut part);
        part
    });
    let mut workspace = wrappers.reduce(empty, Workspace::with_wrappers_of);
    workspace.lints = plan::rust::lints::shared(plan);
    // Crates are written in order, because the first that asks for a key of
    // `[workspace.dependencies]` gets it.
    plan.project.targets().for_each(|target| rust::emit(plan, target, &mut workspace));
    repositories::emit(plan, &mut workspace);
    if let Some(file) = plan.project.requirements_file() {
        workspace.add(RelPath::default().child(plan::FOLDER).child("requirements.txt"), file, &[]);
    }
    // The project's crate comes last, because it defines the conditions that the others have used.
    project_crate::emit(plan, &mut workspace);
    workspace
}

/// The arguments of `cargo build` or `cargo test` that choose this configuration.
pub fn arguments(project: &Project, config: &NamedConfig) -> Result<Vec<String>, Diagnostic> {
    let (layout, configuration) = (Layout { workspace: ".".to_owned() }, &config.configuration);
    let plan = plan(project, &layout);
    let mut arguments = plan.conditions.settings.arguments(configuration)?;
    let variable = |(name, text): &(String, String)| {
        format!("--config=env.{name}={}", toml_edit::Value::from(text))
    };
    arguments.extend(config.environment.iter().map(variable));
    arguments.extend(plan::rust::runner::argument(&plan, configuration)?);
    arguments.extend(plan.features.arguments(|when| plan.conditions.may_hold(when, configuration)));
    Ok(arguments)
}
