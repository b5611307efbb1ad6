//! The Cargo back end of unbazel: a pure function from the IR to a Cargo workspace.
//!
//! A Rust target becomes an ordinary package. Any other target becomes a *wrapper*: a package whose
//! build script hands the target's attributes to the support crate in `support/`, which is written
//! out with the result. [`plan`] decides which packages there are, and the other modules write them.

mod code;
mod conditions;
mod delegate;
mod format;
mod manifest;
mod names;
mod plan;
mod project_crate;
mod repositories;
mod rust;
mod script;
mod settings;
mod tools;
mod workspace;
mod wrapper;

use rayon::prelude::*;
use unbazel_ir::{Diagnostic, Emitted, Layout, NamedConfig, Project, RelPath};

pub use crate::delegate::delegate;
use crate::plan::Plan;
use crate::workspace::Workspace;

/// The files of the Cargo workspace, and the targets that it cannot hold.
pub fn emit(project: &Project, layout: &Layout) -> Emitted {
    emit_plan(&Plan::new(project, layout))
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
        gaps: tools::gaps(plan),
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
    let plan = Plan::new(project, &layout);
    let mut arguments = plan.conditions.settings.arguments(configuration)?;
    let variable = |(name, text): &(String, String)| {
        format!("--config=env.{name}={}", toml_edit::Value::from(text))
    };
    arguments.extend(config.environment.iter().map(variable));
    arguments.extend(plan.optional.arguments(|when| plan.conditions.may_hold(when, configuration)));
    Ok(arguments)
}
