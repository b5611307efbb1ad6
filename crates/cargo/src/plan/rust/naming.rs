//! The names of Rust packages and programs.

use std::cell::OnceCell;
use std::collections::HashSet;

use unbazel_ir::{CrateKind, Kind, PackageId, RelPath, RustCrate, Target};

use super::needs::uses_name_reader;
use crate::names::{self, Names, kebab, snake};
use crate::plan::Plan;

pub struct Namer<'a, 'p> {
    plan: &'p Plan<'a>,
    packages: &'p mut Names,
    /// Cargo puts all programs in one folder, so their names must differ.
    programs: Names,
    /// The names to which other targets, or published crates, have the first claim.
    spoken_for: OnceCell<HashSet<String>>,
}

impl<'a, 'p> Namer<'a, 'p> {
    pub fn new(plan: &'p Plan<'a>, packages: &'p mut Names) -> Self {
        let programs = Names::reserving(["build", "deps", "examples", "incremental"]);
        Self { plan, packages, programs, spoken_for: OnceCell::new() }
    }

    /// A package is named after its label, unless the target's own name serves better and is free.
    pub fn package(&mut self, target: &Target, rust: &RustCrate) -> String {
        let label = &target.id.label;
        let shows_name = rust.kind == CrateKind::Binary && uses_name_reader(self.plan, rust);
        let is_better = (shows_name || repeats_folder(&label.name, &label.package.path))
            && label.repo().is_main()
            && target.id.variant.is_default()
            && !self.plan.project.rust.choices.names.contains_key(label);
        match is_better && self.is_free(&label.name) {
            true => self.packages.claim(&label.name, &target.id.to_string()),
            false => self.plan.claim_name(self.packages, &target.id, ""),
        }
    }

    /// The name of the package that the programs below a folder share, if that is free.
    pub fn shared_package(&mut self, folder: &PackageId) -> Option<String> {
        let name = kebab(&folder.path).to_ascii_lowercase();
        let is_free = !self.spoken_for().contains(&snake(&name));
        is_free.then(|| self.packages.claim(&name, &folder.path))
    }

    /// A program has the name of its file. One whose name another has is named after its label.
    pub fn program(&mut self, target: &Target, rust: &RustCrate) -> String {
        let own = kebab(rust.output.location.path.file_name());
        let name = if self.programs.is_free(&own) { own } else { names::of_target(&target.id) };
        self.programs.claim(&name, &target.id.to_string())
    }

    fn is_free(&self, name: &str) -> bool {
        kebab(name) == name
            && self.packages.is_free(name)
            && !self.spoken_for().contains(&snake(name))
    }

    fn spoken_for(&self) -> &HashSet<String> {
        self.spoken_for.get_or_init(|| {
            let project = self.plan.project;
            let name = |target: &Target| match &target.kind {
                Kind::External(external) => Some(external.cargo.as_ref()?.package.clone()),
                // An alias in the root often has the name of the crate that it stands for.
                _ if crate::plan::only_forwards(target) => None,
                _ => Some(names::of_target(&target.id)),
            };
            let chosen = project.rust.choices.names.values().cloned();
            project.targets().filter_map(name).chain(chosen).map(|it| snake(&it)).collect()
        })
    }
}

/// Whether a name is spelled as a Cargo package's is and already says where it lies, as
/// `//acme/net:acme-net` does. The label would give `acme-net-acme-net`.
fn repeats_folder(name: &str, folder: &RelPath) -> bool {
    name.contains('-') && format!("-{name}-").contains(&format!("-{}-", folder.file_name()))
}
