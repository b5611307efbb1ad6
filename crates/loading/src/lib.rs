//! Loading: evaluates BUILD and .bzl files into packages of rules, with `select()` unresolved.
//!
//! Start at [`Loader`]. It is given the built-in rules in an [`Environment`], and asks the
//! [`Repositories`] trait for other repositories, so it knows neither what a rule means nor how
//! anything is fetched.

mod discovery;
pub mod disk;
mod eval;
mod files;
pub mod host;
mod loader;
mod marks;
mod package;
pub mod preludes;
mod tree;

pub use crate::disk::{EntryKind, Listing, Survey, digest, is_failure, list, read, survey};
pub use crate::eval::{
    BuildFile, Coercer, Keywords, LabelValue, Phase, RUNNING_CTX, RepositoryDeclarations, Session,
    Signature, Statements, attrs_of, common_globals, data_to_value, keywords, plain, prepare,
    split, to_value, unknown, unknown_api,
};
pub use crate::files::{Changes, FileInput, Files, FolderInput, Inputs};
pub use crate::loader::supplements::{lacking_rule_set, supplement_of, supplemented};
pub use crate::loader::{
    Builtins, Environment, Guess, Guesses, Loader, Preview, Repositories, RootModule,
    settling_environment,
};
pub use crate::package::{
    Aspect, Attr, AttrDefault, AttrType, Call, Cfg, Configurable, Constant, Data, Handle,
    Implementation, NativeRule, Package, Part, Purpose, Rule, RuleClass, StarlarkRule, Toolchain,
    Transition, display_name,
};
pub use crate::tree::{RepoFiles, Tree};
