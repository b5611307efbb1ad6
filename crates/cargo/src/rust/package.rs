//! The manifest of a Rust target.

use std::collections::{BTreeSet, HashMap};

use toml_edit::{Array, InlineTable, Value};
use unbazel_ir::{CargoDependency, CrateDep, CrateKind, File, Guarded, RustCrate, Target};

use super::script;
use crate::manifest::{Manifest, Section, inherited, join_paths};
use crate::names::snake;
use crate::plan::rust::flags::Flags;
use crate::plan::rust::layout::{Home, Script, source_path};
use crate::plan::rust::{crate_of, extern_name, published};
use crate::plan::{Plan, generated};
use crate::workspace::Workspace;

pub fn emit<'a>(plan: &'a Plan<'a>, target: &'a Target, workspace: &mut Workspace<'a>) {
    let (Some(home), Some(rust)) = (plan.crates.homes.get(&target.id), crate_of(target)) else {
        return;
    };
    let mut manifest =
        Manifest::new(&home.package, &target.id.to_string(), &rust.version, &rust.edition);
    let ours = generated("targets").child(&home.package.name);
    if home.package.folder != ours {
        // Only what a target names is built.
        for key in ["autolib", "autobins", "autoexamples", "autotests", "autobenches"] {
            manifest.set(&["package"], key, false);
        }
        manifest.set(&["package"], "build", false);
    }
    let mut targets = [&[target], home.tests.as_slice()].concat();
    match home.script {
        Script::None => {}
        Script::Own(script) => {
            if let Some(program) = crate_of(script) {
                manifest.set(&["package"], "build", path_to_source(plan, &manifest, &program.root));
                for dep in &program.deps {
                    depend(plan, &mut manifest, workspace, Section::Build, script, dep);
                }
            }
            targets.push(script);
        }
        Script::Generated => {
            let path = ours.child("build.rs");
            manifest.set(&["package"], "build", manifest.path_to(&path));
            let deps = targets
                .iter()
                .filter_map(|target| crate_of(target))
                .flat_map(|rust| rust.deps.values());
            let taken: BTreeSet<String> = deps
                .filter_map(|dep| extern_name(&plan.targets, dep))
                .chain([rust.name.clone()])
                .collect();
            let key = |name: &str| {
                if taken.contains(&snake(name)) {
                    format!("{name}-native")
                } else {
                    name.to_owned()
                }
            };
            let tools = manifest.supply(plan, &plan.crates.edges(plan, target), key);
            workspace.uses_support = true;
            workspace.add(path, script::build_script(plan, target, rust, home, &tools), &[target]);
        }
    }
    let scripts =
        rust.build_script.values().filter_map(|id| crate_of(plan.targets.get(id)?)?.script());
    if let Some(links) =
        scripts.filter_map(|script| script.links.as_ref()).next().filter(|_| target.test.is_none())
    {
        manifest.set(&["package"], "links", links);
    }

    let root = if home.is_staged {
        let path = ours.child("root.rs");
        workspace.add(path.clone(), script::staged_root(plan, target, rust), &[target]);
        manifest.path_to(&path)
    } else {
        path_to_source(plan, &manifest, &rust.root)
    };
    add_targets(plan, &mut manifest, rust, home, root);
    for dep in &rust.deps {
        depend(plan, &mut manifest, workspace, Section::Normal, target, dep);
    }
    let own: HashMap<_, _> = rust.deps.iter().map(|dep| (&dep.value, &dep.when)).collect();
    for test in &home.tests {
        for dep in crate_of(test).into_iter().flat_map(|test| &test.deps) {
            let is_there = own.get(&dep.value).is_some_and(|when| dep.when.implies(when));
            if !is_there && dep.value.target != target.id {
                depend(plan, &mut manifest, workspace, Section::Dev, test, dep);
            }
        }
    }
    add_flags(&mut manifest, workspace, rust);
    workspace.add_package(manifest, &targets);
}

fn path_to_source(plan: &Plan, manifest: &Manifest, file: &File) -> String {
    if plan.layout.is_in_place() && file.location.repo.is_main() {
        return manifest.path_to(&file.location.path);
    }
    let (up, path) =
        (manifest.path_to(&Default::default()), source_path(plan, file).unwrap_or_default());
    join_paths(&[&up, &plan.layout.workspace, &path])
}

fn add_targets(plan: &Plan, manifest: &mut Manifest, rust: &RustCrate, home: &Home, root: String) {
    let tests = || home.tests.iter().filter_map(|test| crate_of(test));
    let unit_test = tests().find_map(|test| match test.kind {
        CrateKind::Test { of: Some(_), harness } => Some(harness),
        _ => None,
    });
    let mut fields = vec![("name", Value::from(&home.name)), ("path", root.into())];
    let crate_type = |name: &str| ("crate-type", Array::from_iter([name]).into());
    let kind = match &rust.kind {
        CrateKind::Binary | CrateKind::BuildScript(_) => "bin",
        CrateKind::Test { of, harness } => {
            let tested = of.as_ref().and_then(|id| crate_of(plan.targets.get(id)?));
            if tested.is_some_and(|tested| tested.kind == CrateKind::ProcMacro) {
                fields.push(("proc-macro", true.into()));
            }
            fields.extend((!harness).then(|| ("harness", false.into())));
            "test"
        }
        library => {
            fields.extend(match library {
                CrateKind::ProcMacro => Some(("proc-macro", true.into())),
                CrateKind::StaticLibrary => Some(crate_type("staticlib")),
                CrateKind::SharedLibrary => Some(crate_type("cdylib")),
                _ => None,
            });
            let is_doc_test = |test: &RustCrate| matches!(test.kind, CrateKind::DocTest { .. });
            let is_documented = is_doc_test(rust) || tests().any(is_doc_test);
            if is_doc_test(rust) {
                // It is a program, or a library for C, that is compiled again as a Rust library.
                fields.push(("doc", false.into()));
                manifest.set(&["lints", "rust"], "dead_code", "allow");
            }
            fields.extend((!is_documented).then(|| ("doctest", false.into())));
            "lib"
        }
    };
    match unit_test {
        None if kind != "test" => fields.push(("test", false.into())),
        Some(false) => fields.push(("harness", false.into())),
        _ => {}
    }
    manifest.add_target(kind, fields);
    for test in tests() {
        if let CrateKind::Test { of: None, harness } = test.kind {
            let fields = [
                ("name", Value::from(&test.name)),
                ("path", path_to_source(plan, manifest, &test.root).into()),
            ];
            manifest.add_target(
                "test",
                fields.into_iter().chain((!harness).then(|| ("harness", false.into()))),
            );
        }
    }
}

fn depend(
    plan: &Plan,
    manifest: &mut Manifest,
    workspace: &mut Workspace,
    section: Section,
    user: &Target,
    dep: &Guarded<CrateDep>,
) {
    let (id, when) = (&dep.value.target, &dep.when);
    if let Some(home) = plan.crates.homes.get(id) {
        // Without an alias, Cargo gives the crate the name of its library.
        let key = dep.value.alias.as_ref().unwrap_or(&home.package.name);
        let mut source = manifest.path_source(key, &home.package);
        // Dependents do not know of a build script's dependencies, so they could not pass these on.
        for feature in plan.optional.features_of(id).filter(|_| section != Section::Build) {
            source.insert("default-features", false.into());
            manifest.enable(feature, format!("{key}/{feature}"));
        }
        manifest.depend(section, key, source, when);
    } else if let Some((key, cargo)) = published(&plan.targets, &dep.value) {
        workspace
            .patches
            .extend(cargo.patches.iter().map(|(name, git)| (name.clone(), git_source(git))));
        let mut source = registry_source(key, cargo);
        if !matches!(key, "project" | "unbazel-support") && workspace.share(key, &source) {
            source = inherited();
        }
        let feature = plan.optional.feature_for(plan, user, dep);
        if let Some(feature) = feature.filter(|_| section == Section::Normal) {
            source.set_dotted(false);
            source.insert("optional", true.into());
            manifest.enable(&feature, format!("dep:{key}"));
        }
        manifest.depend(section, key, source, when);
    }
}

fn git_source(git: &unbazel_ir::GitSource) -> InlineTable {
    let reference = git.reference.iter().map(|(key, value)| (*key, value.as_str()));
    [("git", git.url.as_str())].into_iter().chain(reference).collect()
}

fn registry_source(key: &str, cargo: &CargoDependency) -> InlineTable {
    let mut source = InlineTable::new();
    if key != cargo.package {
        source.insert("package", cargo.package.as_str().into());
    }
    if let Some(git) = &cargo.git {
        source.extend(git_source(git));
    }
    let version = cargo.version.as_deref().or(cargo.git.is_none().then_some("*"));
    source.extend(version.map(|version| ("version", version)));
    if !cargo.default_features {
        source.insert("default-features", false.into());
    }
    if !cargo.features.is_empty() {
        source.insert("features", Array::from_iter(&cargo.features).into());
    }
    source
}

fn add_flags(manifest: &mut Manifest, workspace: &mut Workspace, rust: &RustCrate) {
    let flags = Flags::of(rust);
    // Bazel declares no names for cfg(), so it gets no warnings about them.
    manifest.set(&["lints", "rust"], "unexpected_cfgs", "allow");
    for (priority, (lint, level)) in (1..).zip(&flags.lints) {
        let (tool, lint) = lint.split_once("::").unwrap_or(("rust", lint));
        let entry = [("level", Value::from(*level)), ("priority", Value::from(priority))];
        manifest.set(&["lints", tool], lint, InlineTable::from_iter(entry));
    }
    for setting in flags.profiles {
        let name = manifest.package.name.as_str();
        let path = [setting.profile, "package", name];
        let is_shared = matches!(setting.key, "lto" | "panic");
        workspace.set_profile(
            if is_shared { &path[..1] } else { &path },
            setting.key,
            setting.value,
        );
    }
}
