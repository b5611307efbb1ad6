//! Which Rust targets share a package, where it lies, and which need a build script or a root of ours.

use std::collections::{HashMap, HashSet};

use unbazel_ir::{Condition, CrateKind, File, List, RustCrate, Target, TargetId};
use unbazel_plan::{Edge, Part, edges};

use super::crate_of;
use super::flags::Flags;
use super::hosting::{Taken, host_of};
use crate::names::{self, Names};
use crate::plan::{Package, Plan};

#[derive(Default)]
pub struct Crates<'a> {
    pub homes: HashMap<&'a TargetId, Home<'a>>,
    /// The crate in whose package each test runs, if it has none of its own.
    hosts: HashMap<&'a TargetId, &'a TargetId>,
}

/// The package of a crate.
pub struct Home<'a> {
    pub owner: &'a Target,
    pub package: Package,
    /// The name of the crate in the manifest.
    pub name: String,
    /// Tests that are plain enough to run as Cargo's own tests of this package.
    pub tests: Vec<&'a Target>,
    /// Whether the crate gets a generated root, which includes the real one from a folder where the
    /// build script has gathered the written and generated sources.
    pub is_staged: bool,
    pub script: Script<'a>,
    pub taken: Taken<'a>,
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
        // A library has the first claim to the folder, and tests join packages that exist.
        all.sort_by_key(|(_, rust)| match rust.kind {
            CrateKind::Binary => 1,
            CrateKind::Test { .. } | CrateKind::DocTest { .. } => 2,
            CrateKind::BuildScript(_) => 3,
            _ => 0,
        });
        let (mut occupied, mut run_by_us) = (HashSet::new(), HashSet::new());
        for (target, rust) in all {
            let host = host_of(plan, &crates.homes, target, rust);
            if let Some(home) = host.and_then(|host| crates.homes.get_mut(host)) {
                home.tests.push(target);
                home.taken.add(&plan.targets, rust);
                crates.hosts.insert(&target.id, &home.owner.id);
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
                && !matches!(rust.kind, CrateKind::BuildScript(_) | CrateKind::DocTest { .. })
                && occupied.insert(&id.label.package);
            let mut package =
                Package::generated("targets", taken.claim(&names::of_target(id), &id.to_string()));
            if is_beside {
                package.folder = id.label.package.path.clone();
            }
            let script = match own_script(plan, target, rust) {
                _ if needs_script(plan, target, rust, is_beside) => Script::Generated,
                _ if rust.build_script.is_empty() => Script::None,
                Some(script) if is_beside => Script::Own(script),
                _ => Script::Generated,
            };
            if matches!(script, Script::Generated) {
                run_by_us.extend(rust.build_script.values());
            }
            // Cargo puts all programs in one folder, so their names must differ.
            let name = match rust.kind {
                CrateKind::Binary => programs
                    .claim(&names::kebab(rust.output.location.path.file_name()), &id.to_string()),
                CrateKind::BuildScript(_) => package.name.clone(),
                _ => rust.name.clone(),
            };
            let (tests, mut taken) = (Vec::new(), Taken::default());
            taken.add(&plan.targets, rust);
            let home = Home { owner: target, package, name, tests, is_staged, script, taken };
            crates.homes.insert(id, home);
        }
        crates
    }

    /// The package that holds the target, as its crate or as one of its tests.
    pub fn home_of(&self, target: &Target) -> Option<&Home<'a>> {
        self.homes.get(self.hosts.get(&target.id).copied().unwrap_or(&target.id))
    }

    /// What the generated build script of a crate reads.
    pub fn edges(&self, plan: &Plan<'a>, target: &'a Target) -> List<Edge<'a>> {
        let (Some(Home { script: Script::Generated, .. }), Some(rust)) =
            (self.homes.get(&target.id), crate_of(target))
        else {
            return List::new();
        };
        let mut edges = edges::of(target, |part| matches!(part, Part::Crate));
        if is_linked(rust) {
            edges.extend(plan.native.closure(target).map(|id| Edge::Library(id)));
        }
        if needs_entry(plan, target) {
            edges.extend(edges::of(target, |part| matches!(part, Part::Runfiles)));
        }
        for script in &rust.build_script {
            edges.push(script.when.clone(), Edge::Tool(&script.value));
            let program = plan.targets.get(&script.value);
            let run = program.map(|it| edges::of(it, |part| matches!(part, Part::BuildScript)));
            edges.extend_when(&script.when, &run.unwrap_or_default());
        }
        edges.retain(|edge| edge.value.target() != Some(&target.id));
        edges
    }
}

/// Whether the crate needs something that a manifest cannot say, its own build script aside.
pub fn needs_script(plan: &Plan, target: &Target, rust: &RustCrate, is_beside: bool) -> bool {
    !rust.native_deps.is_empty()
        || (is_linked(rust) && plan.native.is_linked_with(target))
        || is_staged(plan, target, rust)
        || !rust.features.is_empty()
        || !rust.rustc_env.is_empty()
        || Flags::of(rust).needs_script()
        // The crate may look for its `compile_data` relative to CARGO_MANIFEST_DIR.
        || (!is_beside && !rust.compile_data.is_empty())
        || needs_entry(plan, target)
        || rust.root_text.as_ref().is_some_and(|text| text.contains("CARGO_PKG_NAME"))
}

/// Whether rustc links it, rather than leaving that to a dependent.
pub fn is_linked(rust: &RustCrate) -> bool {
    !matches!(rust.kind, CrateKind::Library | CrateKind::StaticLibrary)
}

/// Whether a test needs Bazel's folder, variables or arguments, or may be filtered by its tags.
pub fn needs_entry(plan: &Plan, target: &Target) -> bool {
    let (Some(test), Some(rust)) = (&target.test, crate_of(target)) else { return false };
    if matches!(rust.kind, CrateKind::DocTest { .. }) {
        return false;
    }
    const FILTERS: [&str; 4] =
        ["test_lang_filters", "test_size_filters", "test_tag_filters", "test_timeout_filters"];
    let has_default = |name: &&str| {
        let defaults = plan
            .project
            .setting(&unbazel_ir::Setting::option(name))
            .into_iter()
            .flat_map(|it| it.default.values());
        defaults.flat_map(unbazel_ir::Value::items).any(|filter| !filter.is_empty())
    };
    let (runfiles, baseline) = (&target.runfiles, &plan.project.baseline);
    runfiles.files.values().any(|file| *file != rust.output)
        || !(runfiles.deps.is_empty() && runfiles.symlinks.is_empty())
        || !(test.args.is_empty() && test.env.is_empty() && target.tags.is_empty())
        || !(baseline.test_args.is_empty() && baseline.test_env.is_empty())
        || !baseline.action_env.is_empty()
        || FILTERS.iter().any(has_default)
        || rust.root_text.as_ref().is_some_and(|text| text.contains("\"TEST_"))
}

fn is_staged(plan: &Plan, target: &Target, rust: &RustCrate) -> bool {
    !plan.reach.is_unconditional(target)
        || source_path(plan, &rust.root).is_none()
        || rust.srcs.values().chain(rust.compile_data.values()).any(|file| file.owner.is_some())
}

/// The relative path from the Bazel workspace to a file that exists before anything is built.
pub fn source_path(plan: &Plan, file: &File) -> Option<String> {
    let (repo, path) = (&file.location.repo, &file.location.path);
    if file.owner.is_some() {
        return None;
    } else if repo.is_main() {
        return Some(path.to_string());
    }
    plan.local_repositories.get(repo).map(|folder| format!("{folder}/{path}"))
}

/// The crate's build script, if Cargo would run it just as Bazel does.
fn own_script<'a>(plan: &Plan<'a>, target: &Target, rust: &RustCrate) -> Option<&'a Target> {
    let only = rust.build_script.iter().find(|script| script.when == Condition::ALWAYS)?;
    let script = plan.targets.get(&only.value)?;
    let program = crate_of(script)?;
    let run = program.script()?;
    let is_plain = script.id.label.package == target.id.label.package
        && program.edition == rust.edition
        && program.rustc_flags.is_empty()
        && !needs_script(plan, script, program, true)
        && (run.env.is_empty() && run.tools.is_empty())
        && run.data.values().all(|file| file.owner.is_none() && file.location.repo.is_main());
    is_plain.then_some(script)
}
