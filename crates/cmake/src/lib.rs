//! The CMake back end of unbazel: a pure function from the IR to files.
//!
//! [`plan`] decides what the build contains. One module for each kind of target then builds a
//! [`syntax`] tree, which calls standard commands and the functions in `support/`.

mod actions;
mod cc;
mod conditions;
mod context;
mod cuda;
mod external;
mod install;
mod item;
mod names;
mod output;
mod package;
mod plan;
mod presets;
mod programs;
mod repositories;
mod root;
mod settings;
mod shared;
mod shortfalls;
mod syntax;
mod tools;
mod words;

use unbazel_ir::{Emitted, Layout, Project};

pub use settings::arguments;

/// Translates `project` into a CMake build that will lie where `layout` says.
pub fn emit(project: &Project, layout: &Layout) -> Emitted {
    let names = names::Names::new(project);
    let plan = plan::Plan::new(project);
    let ((makers, defines), (shared, archives)) = rayon::join(
        || (actions::makers(&plan, &names), cc::public_defines(&plan.targets)),
        || (shared::SharedOptions::new(&plan.targets, &names), cc::archives(&plan)),
    );
    let cx = context::Context {
        project,
        layout,
        names: &names,
        plan: &plan,
        conditions: conditions::Conditions::new(project, &names),
        makers: &makers,
        defines: &defines,
        shared: &shared,
        archives: &archives,
        uses_cxx: plan.targets.iter().any(|target| cc::needs_cxx(target)),
    };
    let mut output = output::Output::default();
    root::write(&cx, &mut output);
    presets::write(&cx, &mut output);
    if let Some(file) = project.requirements_file() {
        output.add(&format!("{}/requirements.txt", context::OWN_FOLDER), file);
    }
    Emitted { files: output.files, shortfalls: plan.shortfalls.clone() }
}
