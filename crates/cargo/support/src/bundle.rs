//! Several targets in one build script, as a self-contained `-sys` crate has them.

use std::path::PathBuf;

use crate::system::cargo_variable;
use crate::{Project, Target};

pub struct Bundle {
    project: &'static Project,
    /// The folders of the records so far.
    built: Vec<PathBuf>,
}

impl Bundle {
    pub fn new(project: &'static Project) -> Self {
        Self { project, built: Vec::new() }
    }

    /// Builds a target, which may use all that were added before it.
    pub fn add(&mut self, label: &str, build: impl FnOnce(&mut Target)) {
        let mut target = self.target(label);
        build(&mut target);
        target.record.save();
        self.built.push(target.folder().to_owned());
    }

    /// Has every crate that uses this one link the library, and all that it depends on.
    pub fn link(self, label: &str) {
        let target = self.target("the crate");
        assert!(target.has_dep(label), "{label} cannot be built in this configuration");
        target.link_for_dependents(label);
    }

    fn target(&self, label: &str) -> Target {
        // Each target has a folder like the one that Cargo gives a package.
        let name = format!("{}-{}", cargo_variable("CARGO_PKG_NAME"), self.built.len());
        let out = PathBuf::from(cargo_variable("OUT_DIR")).join(name).join("out");
        let package = PathBuf::from(cargo_variable("CARGO_MANIFEST_DIR"));
        let mut target = Target::at(self.project, label, &package, &out, &self.built);
        target.use_deps_as_tools();
        target
    }
}
