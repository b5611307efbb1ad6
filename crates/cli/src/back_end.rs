//! The build systems that a workspace can be converted to.

use clap::ValueEnum;
use unbazel_ir::{
    Diagnostic, Emitted, FileSet, Kind, Layout, NamedConfig, OutputFile, Package, Project, RelPath,
};

/// Whether the project has Rust targets, which a CMake build hands to Cargo.
pub fn has_rust(project: &Project) -> bool {
    project.targets().any(|target| matches!(target.kind, Kind::Rust(_)))
}

/// Whether a file is part of a back end's support code, which translates nothing of the project's.
pub fn is_support(path: &RelPath, file: &OutputFile) -> bool {
    file.package.is_none() && is_support_path(path)
}

/// Like [`is_support`], for a file that is known to belong to no package.
pub fn is_support_path(path: &str) -> bool {
    let names = Vec::from_iter(path.split('/'));
    names.windows(3).any(|it| it[0].starts_with("unbazel-") && it[1] == "support")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum BackEnd {
    Cmake,
    Cargo,
}

impl BackEnd {
    /// Its name on the command line and in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cmake => "cmake",
            Self::Cargo => "cargo",
        }
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Cmake => "CMake",
            Self::Cargo => "Cargo",
        }
    }

    /// Whether this file of the output declares what its user can choose.
    pub fn declares_options(self, path: &RelPath) -> bool {
        match self {
            Self::Cmake => path.file_name() == "options.cmake",
            Self::Cargo => path.ends_with("project/lib.rs"),
        }
    }

    /// Generates the build. `output` is the path from the workspace root to the output folder.
    pub fn emit(self, project: &Project, layout: &Layout, output: &str) -> Emitted {
        match self {
            Self::Cmake if has_rust(project) => {
                unbazel_cargo::delegate(project, layout, output, unbazel_cmake::emit)
            }
            Self::Cmake => unbazel_cmake::emit(project, layout),
            Self::Cargo => unbazel_cargo::emit(project, layout),
        }
    }

    /// The files of a few packages as they were `earlier` and as they are, if no other file differs.
    pub fn emit_again(
        self,
        project: &Project,
        layout: &Layout,
        earlier: &[Package],
    ) -> Option<[FileSet; 2]> {
        match self {
            Self::Cmake if has_rust(project) => None,
            Self::Cmake => unbazel_cmake::emit_again(project, layout, earlier),
            Self::Cargo => unbazel_cargo::emit_again(project, layout, earlier),
        }
    }

    /// The arguments that give the converted build this configuration.
    pub fn arguments(
        self,
        project: &Project,
        config: &NamedConfig,
    ) -> Result<Vec<String>, Diagnostic> {
        match self {
            Self::Cmake => unbazel_cmake::arguments(project, config),
            Self::Cargo => unbazel_cargo::arguments(project, config),
        }
    }
}
