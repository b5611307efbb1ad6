//! What a Bazel build means, in terms that every back end can translate.
//!
//! Analysis has already split words, expanded Make variables and resolved `select()` into
//! [`Condition`]s, so a back end only has to spell things. Nothing here does I/O.

mod action;
mod action_text;
mod baseline;
mod cc;
mod code;
mod condition;
mod diagnostic;
mod diagram;
mod file;
mod file_set;
pub mod graph;
mod guarded;
mod hash;
mod headers;
mod identity;
mod label;
mod name;
mod outcome;
mod path;
mod path_finder;
mod project;
mod provenance;
mod reach;
mod repository;
mod rust;
mod setting;
pub mod shell;
mod solver;
mod target;
mod target_id;
pub mod trace;
mod values;

pub use action::{Action, Command, Environment, WindowsScript, WindowsShell};
pub use action_text::{ActionText, Fragment, PathRole};
pub use baseline::Baseline;
pub use cc::{
    Bundling, Cc, CcBinary, CcLibrary, Cuda, Glob, Include, IncludeKind, Language, Linkage, Piece,
    Prebuilt, ToolchainOptions, VirtualIncludes, Word,
};
pub use code::Code;
pub use condition::{Atom, Condition, ConditionName, Expr, Test, Truths};
pub use diagnostic::{Diagnostic, Frame, Severity, Span, did_you_mean};
pub use file::{ExecPath, File, Root, archive_file};
pub use file_set::{Emitted, FileSet, Layout, OutputFile, Ownership, Spare};
pub use guarded::{Guarded, List};
pub use hash::{FastHasher, FastMap, FastSet, digest, fingerprint, long_digest};
pub use headers::{HEADER_EXTENSIONS, Hiding, SYSTEM_FOLDERS, is_system_header};
pub use identity::{Identity, LibraryName};
pub use label::{Label, LabelError, PackageId, Repo, RepoName, UnresolvedLabel};
pub use name::Name;
pub use outcome::{Cure, Gap, Outcome, Status, Subject, shared_gaps};
pub use path::RelPath;
pub use path_finder::PathFinder;
pub use project::{NamedConfig, Package, Project, SettingInfo, StatusFile};
pub use provenance::{BuildCall, ItemComment, NamedList, Provenance};
pub use reach::reach;
pub use repository::{Checksum, Contents, Repository, RepositorySource, Step, Subproject};
pub use rust::{
    BuildScript, CargoChoices, CargoVariables, CrateDep, CrateKind, GitSource, Lint, LintLevel,
    Mentions, RustCrate, RustSetup,
};
pub use setting::{Configuration, Setting, SettingType, Value, Variant};
pub use solver::Alternatives;
pub use target::{
    CMakePackage, CargoDependency, External, Kind, PyBinary, RuleSort, Runfiles, Target, TestRun,
    When,
};
pub use target_id::TargetId;
