//! The CMake back end of unbazel: a pure function from the IR to files.
//!
//! [`plan`] decides which targets the build has and under which conditions, and [`survey`] gathers
//! the other facts that span packages. [`root`] then writes the files. For each target, the module of
//! its kind builds a [`syntax`] tree that calls standard commands, and the functions in `support/` where
//! those fall short. `templates/` has the standard commands that are the same in every project.

mod actions;
mod byte_set;
mod cc;
mod comments;
mod compiler_inputs;
mod conditions;
mod context;
mod cuda;
mod dependencies;
mod external;
mod fan_out;
mod file_lists;
mod headers;
mod install;
mod installed;
mod item;
mod label_lists;
mod linking;
mod macros;
pub mod migration;
mod mirror;
mod missing;
mod modes;
mod names;
mod options;
mod output;
mod package;
mod parts;
mod plan;
mod platform;
mod prefixes;
mod presets;
mod programs;
mod repositories;
mod root;
mod root_paths;
mod roots;
mod settings;
mod shared;
mod source_options;
mod subprojects;
mod survey;
mod syntax;
mod toolchain;
mod view_commands;
mod views;
mod words;

use unbazel_ir::{Emitted, FileSet, Layout, Package, Project};

use crate::context::Context;
pub use settings::arguments;

/// Translates `project` into a CMake build that will lie where `layout` says.
pub fn emit(project: &Project, layout: &Layout) -> Emitted {
    Context::with(project, layout, root::write)
}

/// The files of a few packages of `project`, as they were `earlier` and as they are, after a change to
/// comments or to sources that have others of their kind. `None` if other files may differ too.
///
/// They are what [`emit`] would give if the earlier ones are what it gave, which the caller must check.
pub fn emit_again(project: &Project, layout: &Layout, earlier: &[Package]) -> Option<[FileSet; 2]> {
    Context::with(project, layout, |cx| root::write_again(cx, earlier))
}
