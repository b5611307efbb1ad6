//! The Cargo back end of unbazel: a pure function from the IR to a Cargo workspace.
//!
//! A Rust target becomes an ordinary package. Any other becomes a package whose build script hands
//! its attributes to the support crate in `support/`, which is written out with the result.

mod code;
mod conditions;
mod delegate;
mod edges;
mod manifest;
mod names;
mod plan;
mod project_crate;
mod reach;
mod repositories;
mod rust;
mod script;
mod settings;
mod workspace;
mod wrapper;

use unbazel_ir::{Configuration, Diagnostic, Emitted, Layout, Project};

pub use crate::delegate::delegate;
use crate::plan::Plan;
use crate::settings::Settings;
use crate::workspace::Workspace;

/// The files of the Cargo workspace, and the targets that it cannot hold.
pub fn emit(project: &Project, layout: &Layout) -> Emitted {
    emit_plan(&Plan::new(project, layout))
}

fn emit_plan<'a>(plan: &'a Plan<'a>) -> Emitted {
    let project = plan.project;
    let mut workspace = Workspace::new(plan);
    for target in project.targets() {
        rust::emit(plan, target, &mut workspace);
        wrapper::emit(plan, target, &mut workspace);
    }
    repositories::emit(plan, &mut workspace);
    // Last, because it defines the conditions that the others have used.
    project_crate::emit(plan, &mut workspace);
    Emitted { files: workspace.finish(), shortfalls: plan.reach.shortfalls(project) }
}

/// The arguments of `cargo build` or `cargo test` that choose this configuration.
pub fn arguments(
    project: &Project,
    configuration: &Configuration,
) -> Result<Vec<String>, Diagnostic> {
    Settings::new(project).arguments(configuration)
}
