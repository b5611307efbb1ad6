//! Which Rust targets share a package, where it lies, and which need a build script or a root of ours.

use std::collections::{HashMap, HashSet};

use unbazel_ir::{Condition, CrateKind, File, List, RepositorySource, RustCrate, Target, TargetId};

use super::flags::Flags;
use super::{crate_of, extern_name};
use crate::edges::{self, Need, Needs};
use crate::names::{self, Names};
use crate::plan::{Package, Plan};

#[derive(Default)]
pub struct Crates<'a> {
    pub homes: HashMap<&'a TargetId, Home<'a>>,
    /// The C and C++ libraries of each crate, and of all the crates that are linked with it.
    pub native: HashMap<&'a TargetId, List<&'a TargetId>>,
}

/// The package of a crate.
pub struct Home<'a> {
    pub owner: &'a Target,
    pub package: Package,
    /// The name of the crate in the manifest.
    pub name: String,
    /// Tests that are plain enough to run as Cargo's own tests of this package.
    pub tests: Vec<&'a Target>,
    /// Whether its root is ours, and includes the real one from where the sources were laid out.
    pub is_staged: bool,
    pub script: Script<'a>,
}

#[derive(Clone, Copy)]
pub enum Script<'a> {
    None,
    /// The crate's `cargo_build_script`, as it is.
    Own(&'a Target),
    Generated,
}

impl<'a> Crates<'a> {
    pub fn new(plan: &Plan<'a>, taken: &mut Names) -> Self {
        let mut crates = Self::default();
        let mut programs = Names::reserving(["build", "deps", "examples", "incremental"]);
        let rust = |target: &'a Target| {
            Some((target, crate_of(target).filter(|_| plan.is_buildable(&target.id))?))
        };
        let mut all: Vec<_> = plan.project.targets().filter_map(rust).collect();
        all.iter().for_each(|(target, _)| crates.find_native(plan, target));
        // A library has the first claim to the folder, and tests join packages that exist.
        all.sort_by_key(|(_, rust)| match rust.kind {
            CrateKind::Binary => 1,
            CrateKind::Test { .. } | CrateKind::DocTest { .. } => 2,
            CrateKind::BuildScript(_) => 3,
            _ => 0,
        });
        let (mut occupied, mut run_by_us) = (HashSet::new(), HashSet::new());
        for (target, rust) in all {
            let host = crates.host_of(plan, target, rust);
            if let Some(home) = host.and_then(|host| crates.homes.get_mut(host)) {
                home.tests.push(target);
                continue;
            }
            let id = &target.id;
            if rust.script().is_some() && !run_by_us.contains(id) {
                continue;
            }
            let is_staged = is_staged(plan, target, rust);
            let is_beside = plan.layout.is_in_place()
                && id.label.repo().is_main()
                && id.variant.is_default()
                && !is_staged
                && rust.script().is_none()
                && occupied.insert(&id.label.package);
            let mut package =
                Package::generated("targets", taken.claim(&names::of_target(id), &id.to_string()));
            if is_beside {
                package.folder = id.label.package.path.clone();
            }
            let script = match own_script(plan, &crates, target, rust) {
                _ if crates.needs_script(plan, target, rust, is_beside) => Script::Generated,
                _ if rust.build_script.is_empty() => Script::None,
                Some(script) if is_beside => Script::Own(script),
                _ => Script::Generated,
            };
            if matches!(script, Script::Generated) {
                run_by_us.extend(rust.build_script.values());
            }
            // All programs end up in one folder.
            let name = match rust.kind {
                CrateKind::Binary => programs
                    .claim(&names::kebab(rust.output.location.path.file_name()), &id.to_string()),
                CrateKind::BuildScript(_) => package.name.clone(),
                _ => rust.name.clone(),
            };
            crates.homes.insert(
                id,
                Home { owner: target, package, name, tests: Vec::new(), is_staged, script },
            );
        }
        crates
    }

    /// The package that holds the target, as its crate or as one of its tests.
    pub fn home_of(&self, target: &Target) -> Option<&Home<'a>> {
        let holds = |home: &&Home| home.tests.iter().any(|test| test.id == target.id);
        self.homes.get(&target.id).or_else(|| self.homes.values().find(holds))
    }

    fn find_native(&mut self, plan: &Plan<'a>, target: &'a Target) {
        let Some(rust) = crate_of(target).filter(|_| !self.native.contains_key(&target.id)) else {
            return;
        };
        self.native.insert(&target.id, List::new());
        let mut native: List<_> =
            rust.native_deps.iter().map(|dep| (dep.when.clone(), &dep.value)).collect();
        for dep in &rust.deps {
            let Some(&other) = plan.index.get(&dep.value.target) else { continue };
            if crate_of(other).is_some_and(|rust| rust.kind != CrateKind::ProcMacro) {
                self.find_native(plan, other);
                native.extend_when(&dep.when, &self.native[&other.id]);
            }
        }
        self.native.insert(&target.id, native.merged());
    }

    /// Whether the crate needs something that a manifest cannot say, its own build script aside.
    fn needs_script(
        &self,
        plan: &Plan,
        target: &Target,
        rust: &RustCrate,
        is_beside: bool,
    ) -> bool {
        let native = if is_linked(rust) {
            !self.native[&target.id].is_empty()
        } else {
            !rust.native_deps.is_empty()
        };
        native
            || is_staged(plan, target, rust)
            || !rust.features.is_empty()
            || !rust.rustc_env.is_empty()
            || Flags::of(rust).needs_script()
            // It may look for these from CARGO_MANIFEST_DIR.
            || (!is_beside && !rust.compile_data.is_empty())
            || needs_entry(plan, target)
            || rust.root_text.as_ref().is_some_and(|text| text.contains("CARGO_PKG_NAME"))
    }

    /// The crate in whose package a test can run.
    fn host_of(
        &self,
        plan: &Plan<'a>,
        target: &'a Target,
        rust: &'a RustCrate,
    ) -> Option<&'a TargetId> {
        let fits = |id: &&'a TargetId| {
            let (Some(home), Some(&host)) = (self.homes.get(id), plan.index.get(id)) else {
                return false;
            };
            let Some(hosting) = crate_of(host) else { return false };
            let is_unit_test = |test: &&Target| {
                matches!(
                    crate_of(test),
                    Some(RustCrate { kind: CrateKind::Test { of: Some(_), .. }, .. })
                )
            };
            let is_alike = match &rust.kind {
                CrateKind::Test { of: Some(_), .. } => {
                    !home.tests.iter().any(is_unit_test)
                        && (&rust.features, &rust.rustc_flags, &rust.rustc_env)
                            == (&hosting.features, &hosting.rustc_flags, &hosting.rustc_env)
                        && (&rust.srcs, &rust.compile_data, &rust.build_script)
                            == (&hosting.srcs, &hosting.compile_data, &hosting.build_script)
                }
                _ => {
                    matches!(home.script, Script::None)
                        && host.id.label.package == target.id.label.package
                        && rust.rustc_flags == hosting.rustc_flags
                        && rust.version == hosting.version
                        && rust.build_script.is_empty()
                        && !self.needs_script(plan, target, rust, false)
                        && !home
                            .tests
                            .iter()
                            .filter_map(|test| crate_of(test))
                            .any(|other| other.name == rust.name)
                }
            };
            // The package has one name for each dependency, and one dependency for each name.
            let others = home.tests.iter().filter_map(|test| crate_of(test)).chain([hosting]);
            let clashes = others.flat_map(|other| other.deps.values()).any(|theirs| {
                rust.deps
                    .values()
                    .filter(|ours| !hosting.deps.values().any(|dep| dep == *ours))
                    .any(|ours| {
                        (ours.target == theirs.target)
                            != (extern_name(&plan.index, ours) == extern_name(&plan.index, theirs))
                    })
            });
            is_alike && !clashes && rust.edition == hosting.edition
        };
        let is_plain = plan.reach.is_unconditional(target)
            && !needs_entry(plan, target)
            && self.native[&target.id].is_empty();
        match &rust.kind {
            CrateKind::DocTest { of } => Some(of),
            CrateKind::Test { of: Some(of), .. } if is_plain => Some(of).filter(fits),
            CrateKind::Test { of: None, .. } if is_plain => {
                let deps = rust
                    .deps
                    .iter()
                    .filter(|dep| dep.when.is_always() && dep.value.alias.is_none());
                deps.map(|dep| &dep.value.target).find(fits)
            }
            _ => None,
        }
    }

    /// What the generated build script of a crate reads.
    pub fn needs(&self, plan: &Plan<'a>, target: &'a Target) -> Needs<'a> {
        let (Some(Home { script: Script::Generated, .. }), Some(rust)) =
            (self.homes.get(&target.id), crate_of(target))
        else {
            return List::new();
        };
        let mut needs = edges::of_crate(rust);
        if is_linked(rust) {
            needs.extend(self.native[&target.id].map(|id| Need::Library(id)));
        }
        if needs_entry(plan, target) {
            needs.extend(edges::of_runfiles(target));
        }
        for script in &rust.build_script {
            needs.push(script.when.clone(), Need::Tool(&script.value));
            let run = plan.index.get(&script.value).and_then(|script| crate_of(script)?.script());
            needs.extend_when(&script.when, &run.map(edges::of_script).unwrap_or_default());
        }
        needs.retain(|need| need.value.target() != Some(&target.id));
        needs
    }
}

/// Whether rustc links it, rather than leaving that to a dependent.
pub fn is_linked(rust: &RustCrate) -> bool {
    !matches!(rust.kind, CrateKind::Library | CrateKind::StaticLibrary)
}

/// Whether a test needs Bazel's folder, variables or arguments, or may be filtered by its tags.
pub fn needs_entry(plan: &Plan, target: &Target) -> bool {
    let (Some(test), Some(rust)) = (&target.test, crate_of(target)) else { return false };
    let (runfiles, baseline) = (&target.runfiles, &plan.project.baseline);
    runfiles.files.values().any(|file| *file != rust.output)
        || !(runfiles.deps.is_empty() && runfiles.symlinks.is_empty())
        || !(test.args.is_empty() && test.env.is_empty() && target.tags.is_empty())
        || !(baseline.test_args.is_empty() && baseline.test_env.is_empty())
        || rust.root_text.as_ref().is_some_and(|text| text.contains("\"TEST_"))
}

fn is_staged(plan: &Plan, target: &Target, rust: &RustCrate) -> bool {
    !plan.reach.is_unconditional(target)
        || source_path(plan, &rust.root).is_none()
        || rust.srcs.values().chain(rust.compile_data.values()).any(|file| file.owner.is_some())
}

/// The way from the Bazel workspace to a file that exists before anything is built.
pub fn source_path(plan: &Plan, file: &File) -> Option<String> {
    let (repo, path) = (&file.location.repo, &file.location.path);
    if file.owner.is_some() {
        return None;
    } else if repo.is_main() {
        return Some(path.to_string());
    }
    match &plan.project.repositories.iter().find(|found| found.repo == *repo)?.source {
        RepositorySource::Local(folder) => Some(format!("{folder}/{path}")),
        _ => None,
    }
}

/// The crate's build script, if Cargo would run it just as Bazel does.
fn own_script<'a>(
    plan: &Plan<'a>,
    crates: &Crates,
    target: &Target,
    rust: &RustCrate,
) -> Option<&'a Target> {
    let only = rust.build_script.iter().find(|script| script.when == Condition::ALWAYS)?;
    let script = *plan.index.get(&only.value)?;
    let program = crate_of(script)?;
    let run = program.script()?;
    let is_plain = script.id.label.package == target.id.label.package
        && program.edition == rust.edition
        && program.rustc_flags.is_empty()
        && !crates.needs_script(plan, script, program, true)
        && (run.env.is_empty() && run.tools.is_empty())
        && run.data.values().all(|file| file.owner.is_none() && file.location.repo.is_main());
    is_plain.then_some(script)
}
