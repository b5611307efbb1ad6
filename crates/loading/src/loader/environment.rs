//! The rules and functions that the layers above loading give to BUILD and .bzl files.

use std::sync::{Arc, OnceLock};

use starlark::environment::{Globals, GlobalsBuilder};
use starlark::values::FrozenValue;
use unbazel_ir::{FastMap, FastSet};

use crate::package::RuleClass;

pub struct Builtins {
    pub rules: Vec<Arc<RuleClass>>,
    /// Adds globals of .bzl files, such as `cc_common` and `repository_rule`.
    pub bzl_globals: fn(&mut GlobalsBuilder),
    /// Adds members of `native`.
    pub native_functions: fn(&mut GlobalsBuilder),
    /// Adds members of `unbazel`, the module that only preludes can name.
    pub prelude_functions: fn(&mut GlobalsBuilder),
}

/// The builtins, with the globals that are made from them. Those are costly to make, so all the
/// workspaces of a process share one environment.
pub struct Environment {
    pub(crate) builtins: Builtins,
    /// Each pair has the globals for an ordinary file first, then those for a prelude's file.
    pub(crate) build_globals: [OnceLock<BuildGlobals>; 2],
    pub(crate) bzl_globals: [OnceLock<Globals>; 2],
    /// The globals of .bzl files that we do not implement.
    pub(crate) unknown_names: OnceLock<FastSet<String>>,
}

impl Environment {
    pub fn new(builtins: Builtins) -> Self {
        let (build_globals, bzl_globals, unknown_names) = Default::default();
        Self { builtins, build_globals, bzl_globals, unknown_names }
    }

    pub fn rules(&self) -> &[Arc<RuleClass>] {
        &self.builtins.rules
    }

    pub(crate) fn native_rule(&self, name: &str) -> Option<Arc<RuleClass>> {
        self.builtins.rules.iter().find(|class| class.name() == name).cloned()
    }
}

pub(crate) struct BuildGlobals {
    pub all: Globals,
    /// The `starlark` crate lets only its own compiler look a name up in `all`.
    by_name: FastMap<String, FrozenValue>,
}

impl BuildGlobals {
    pub fn new(all: Globals) -> Self {
        Self { by_name: all.iter().map(|(name, it)| (name.to_owned(), it)).collect(), all }
    }

    pub fn get(&self, name: &str) -> Option<FrozenValue> {
        self.by_name.get(name).copied()
    }
}
