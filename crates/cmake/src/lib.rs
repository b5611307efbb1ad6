//! The CMake back end of unbazel: a pure function from the IR to files.
//!
//! [`plan`] decides what the build contains. One module for each kind of target then builds a
//! [`syntax`] tree, which calls standard commands and the functions in `support/`.

mod actions;
mod byte_set;
mod cc;
mod conditions;
mod context;
mod cuda;
mod external;
mod install;
mod item;
mod names;
mod needs;
mod outline;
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
mod toolchain;
mod tools;
mod words;

use unbazel_ir::{Emitted, Layout, Project};

use crate::context::Context;
pub use outline::Outline;
pub use settings::arguments;

/// Translates `project` into a CMake build that will lie where `layout` says.
pub fn emit(project: &Project, layout: &Layout) -> Emitted {
    Context::with(project, layout, None, write)
}

/// Like [`emit`], with what it takes to revise single packages later.
pub fn emit_with_outline(project: &Project, layout: &Layout) -> (Emitted, Outline) {
    Context::with(project, layout, None, |cx| (write(cx), Outline::of(cx)))
}

fn write<'a>(cx: &'a Context<'a>) -> Emitted {
    let mut output = output::Output::default();
    root::write(cx, &mut output);
    if cx.names.has_contested() {
        // The first condition to want such a variable has been written under it.
        cx.conditions.clear();
        output = output::Output::default();
        root::write(cx, &mut output);
    }
    presets::write(cx, &mut output);
    if let Some(file) = cx.project.requirements_file() {
        output.add(&format!("{}/requirements.txt", context::OWN_FOLDER), file);
    }
    Emitted { files: output.files, shortfalls: cx.shortfalls.to_vec(), gaps: Vec::new() }
}
