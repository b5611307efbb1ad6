//! The manifest of a Rust target.

use std::collections::{BTreeSet, HashMap};

use toml_edit::{Array, InlineTable, Value};
use unbazel_ir::{
    CargoDependency, Condition, CrateDep, CrateKind, File, Guarded, OutputFile, Ownership,
    RustCrate, Target,
};

use super::script;
use crate::conditions::platform_of;
use crate::lock::Pins;
use crate::manifest::{Manifest, Section, inherited, join_paths};
use crate::names::snake;
use crate::plan::rust::features::MANUAL;
use crate::plan::rust::flags::Flags;
use crate::plan::rust::hosting::required_features;
use crate::plan::rust::layout::{Home, Script};
use crate::plan::rust::needs::{
    is_default, is_inlined, is_wanted, package_version, reads_name, source_path,
};
use crate::plan::rust::{Published, crate_of, extern_name, identity, lints, published};
use crate::plan::{FOLDER, Plan, generated};
use crate::workspace::Workspace;

pub fn emit<'a>(plan: &'a Plan<'a>, target: &'a Target, workspace: &mut Workspace<'a>) {
    let (Some(home), Some(rust)) = (plan.crates.homes.get(&target.id), crate_of(target)) else {
        return;
    };
    let version = package_version(plan, target, rust);
    let mut manifest = Manifest::new(&home.package, &target.id.to_string(), version, &rust.edition);
    // Cargo refuses the instructions of our scripts in a package for an older Rust than they need.
    let has_our_script = home.has_script() && !matches!(home.script, Script::Own(_));
    if home.is_member && !has_our_script && workspace.rust_version(&rust.edition) {
        manifest.inherit_key(&["package"], "rust-version");
    }
    if home.site.is_namesake && reads_name(plan, target, rust) {
        manifest.clear_description();
    }
    if home.package.folder.below(FOLDER).is_none() {
        // Only what a target names is built.
        for key in ["autolib", "autobins", "autoexamples", "autotests", "autobenches"] {
            manifest.set(&["package"], key, false);
        }
        manifest.set(&["package"], "build", false);
    }
    let mut targets = [&[target], home.guests.as_slice()].concat();
    targets.extend(add_script(plan, &mut manifest, workspace, home, rust));
    home.links.iter().for_each(|links| manifest.set(&["package"], "links", links));

    let root = if home.is_staged {
        let path = generated("targets").child(&home.package.name).child("root.rs");
        let real =
            source_path(plan, &rust.root).map(|_| path_to_source(plan, &manifest, &rust.root));
        workspace.add(path.clone(), script::staged_root(plan, target, rust, real), &[target]);
        manifest.path_to(&path)
    } else if let Some(text) = rust.root_text.as_ref().filter(|_| is_inlined(plan, rust)) {
        let path = home.package.folder.child(rust.root.location.path.file_name());
        workspace.add(path.clone(), OutputFile::new(text.clone(), Ownership::Verbatim), &[target]);
        manifest.path_to(&path)
    } else {
        path_to_source(plan, &manifest, &rust.root)
    };
    add_targets(plan, &mut manifest, rust, home, root);
    add_features(plan, &mut manifest, target, rust);
    let mut normal = HashMap::new();
    for user in [&target].into_iter().chain(&home.guests) {
        let Some(own) = crate_of(user) else { continue };
        let user = &User::new(plan, user, own);
        let mut depend =
            |section, dep| depend(plan, &mut manifest, workspace, home, section, user, dep);
        let is_normal = user.target.id == target.id || own.kind == CrateKind::Binary;
        for dep in own.deps.iter().filter(|dep| dep.value.target != target.id) {
            if is_normal {
                normal.insert(&dep.value, &dep.when);
                depend(Section::Normal, dep);
            } else if !normal.get(&dep.value).is_some_and(|when| dep.when.implies(when)) {
                depend(Section::Dev, dep);
            }
        }
    }
    add_lints(plan, &mut manifest, workspace, home);
    add_profiles(&manifest, workspace, rust);
    if home.is_member {
        workspace.add_package(manifest, &targets);
    } else {
        workspace.add_outsider(manifest, &targets);
    }
}

/// Gives the package its build script. Returns the `cargo_build_script` if that is used as it is.
fn add_script<'a>(
    plan: &'a Plan<'a>,
    manifest: &mut Manifest,
    workspace: &mut Workspace<'a>,
    home: &Home<'a>,
    rust: &'a RustCrate,
) -> Option<&'a Target> {
    let target = home.owner;
    let file = match &home.script {
        Script::Constants(constants) if constants.is_empty() => return None,
        Script::Constants(constants) => {
            let package =
                File::source(target.id.label.repo().clone(), target.id.label.package.path.clone());
            let path_to = |file: &File| path_to_source(plan, manifest, file);
            script::constants(
                plan,
                home,
                constants,
                &path_to(&package),
                constants.watched.iter().map(|it| path_to(it)),
            )
        }
        Script::Own(script) => {
            let program = crate_of(script)?;
            manifest.set(&["package"], "build", path_to_source(plan, manifest, &program.root));
            let user = User::new(plan, script, program);
            for dep in &program.deps {
                depend(plan, manifest, workspace, home, Section::Build, &user, dep);
            }
            return Some(script);
        }
        Script::Generated => {
            let crates = [&target].into_iter().chain(&home.guests).filter_map(|it| crate_of(it));
            let deps = crates.flat_map(|rust| rust.deps.values());
            let names = deps.filter_map(|dep| extern_name(&plan.targets, dep));
            let taken: BTreeSet<String> = names.chain([rust.name.clone()]).collect();
            let key = |name: &str| match taken.contains(&snake(name)) {
                true => format!("{name}-native"),
                false => name.to_owned(),
            };
            if home.is_member {
                manifest.inherit(Section::Build, "project", &Condition::ALWAYS);
            } else {
                manifest.depend_on(
                    Section::Build,
                    "project",
                    &plan.project_crate,
                    &Condition::ALWAYS,
                );
            }
            let tools = manifest.supply(plan, &plan.crates.edges(plan, target), key);
            workspace.uses_support = true;
            script::build_script(plan, target, rust, home, &tools)
        }
    };
    let path = generated("targets").child(&home.package.name).child("build.rs");
    manifest.set(&["package"], "build", manifest.path_to(&path));
    workspace.add(path, file, &[target]);
    None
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
    let guests = || home.guests.iter().filter_map(|&guest| Some((guest, crate_of(guest)?)));
    // A staged crate is empty where it is not wanted, and another build system names each target.
    let is_built = |target: &Target| match (home.is_staged || plan.is_delegated, home.is_member) {
        (true, _) => true,
        (false, true) => is_default(plan, target),
        (false, false) => is_wanted(plan, target) || target.by_default,
    };
    let unit_test = guests().find_map(|(target, test)| match test.kind {
        CrateKind::Test { of: Some(_), harness } => Some((harness, is_built(target))),
        _ => None,
    });
    let mut programs = 0;
    for (target, own) in [(home.owner, rust)].into_iter().chain(guests()) {
        let is_owner = target.id == home.owner.id;
        let path = if is_owner { root.clone() } else { path_to_source(plan, manifest, &own.root) };
        let mut fields =
            vec![("name", Value::from(plan.crates.name_of(target, own))), ("path", path.into())];
        let mut required = required_features(plan, home, target, own).unwrap_or_default();
        let kind = match &own.kind {
            CrateKind::Test { of: Some(_), .. } | CrateKind::DocTest { .. } if !is_owner => {
                continue;
            }
            CrateKind::Test { of, harness } => {
                let tested = of.as_ref().and_then(|id| crate_of(plan.targets.get(id)?));
                if tested.is_some_and(|tested| tested.kind == CrateKind::ProcMacro) {
                    fields.push(("proc-macro", true.into()));
                }
                fields.extend((!harness).then(|| ("harness", false.into())));
                fields.extend((!is_built(target)).then(|| ("test", false.into())));
                "test"
            }
            CrateKind::Binary if own.is_published => {
                fields[0].1 = snake(&home.package.name).into();
                fields.push(("doctest", false.into()));
                "lib"
            }
            CrateKind::Binary | CrateKind::BuildScript(_) => {
                if own.kind == CrateKind::Binary && home.is_member && !is_built(target) {
                    manifest.enable(MANUAL, []);
                    required.push(MANUAL);
                }
                programs += 1;
                "bin"
            }
            _ => {
                let is_doc_test = |test: &RustCrate| matches!(test.kind, CrateKind::DocTest { .. });
                let is_documented = is_doc_test(own) || guests().any(|it| is_doc_test(it.1));
                fields.extend(library_fields(own, is_documented));
                "lib"
            }
        };
        if kind != "test" {
            let (harness, is_run) = unit_test.filter(|_| is_owner).unwrap_or((true, false));
            fields.extend((!is_run).then(|| ("test", false.into())));
            fields.extend((!harness).then(|| ("harness", false.into())));
        }
        fields.extend(
            (!required.is_empty())
                .then(|| ("required-features", Array::from_iter(required).into())),
        );
        manifest.add_target(kind, fields);
    }
    if programs > 1 && rust.kind == CrateKind::Binary {
        // The package is named after this program, so `cargo run -p` starts it.
        manifest.set(&["package"], "default-run", plan.crates.name_of(home.owner, rust));
    }
}

fn library_fields(
    rust: &RustCrate,
    is_documented: bool,
) -> impl Iterator<Item = (&'static str, Value)> {
    let crate_type = |name: &str| ("crate-type", Array::from_iter([name]).into());
    let kind = match rust.kind {
        CrateKind::ProcMacro => Some(("proc-macro", true.into())),
        CrateKind::StaticLibrary => Some(crate_type("staticlib")),
        CrateKind::SharedLibrary => Some(crate_type("cdylib")),
        // It is a program, or a library for C, that is compiled again as a Rust library.
        CrateKind::DocTest { .. } => Some(("doc", false.into())),
        _ => None,
    };
    kind.into_iter().chain((!is_documented).then(|| ("doctest", false.into())))
}

fn add_features(plan: &Plan, manifest: &mut Manifest, target: &Target, rust: &RustCrate) {
    for Guarded { when, value: feature } in
        rust.features.iter().filter(|it| plan.features.is_in_manifest(target, &it.value))
    {
        manifest.enable(feature, []);
        let item = Some(feature.clone()).filter(|name| name != "default");
        match plan.features.switch_for(when) {
            Some(switch) => enable_switch(plan, manifest, switch, item),
            None => manifest.enable("default", item),
        }
    }
}

fn enable_switch(plan: &Plan, manifest: &mut Manifest, switch: &str, item: Option<String>) {
    manifest.enable(switch, item);
    if plan.features.is_default(switch) {
        manifest.enable("default", [switch.to_owned()]);
    }
}

/// A target whose dependencies go into a manifest.
struct User<'a> {
    target: &'a Target,
    /// Its dependencies on published crates, by what they are to Cargo.
    twins: HashMap<Published<'a>, Vec<&'a Guarded<CrateDep>>>,
}

impl<'a> User<'a> {
    fn new(plan: &Plan<'a>, target: &'a Target, rust: &'a RustCrate) -> Self {
        let mut twins: HashMap<_, Vec<_>> = HashMap::new();
        for dep in &rust.deps {
            if let Some(identity) = identity(&plan.targets, &plan.pins, &dep.value) {
                twins.entry(identity).or_default().push(dep);
            }
        }
        Self { target, twins }
    }
}

fn depend(
    plan: &Plan,
    manifest: &mut Manifest,
    workspace: &mut Workspace,
    home: &Home,
    section: Section,
    user: &User,
    dep: &Guarded<CrateDep>,
) {
    let (id, when) = (&dep.value.target, &dep.when);
    if let Some(other) = plan.crates.homes.get(id) {
        // Without an alias, Cargo gives the crate the name of its library.
        let key = dep.value.alias.as_ref().unwrap_or(&other.package.name);
        let mut source = manifest.path_source(key, &other.package);
        let chooser = plan.features.switch_of_dep(plan, user.target, dep);
        if let Some(switch) = &chooser {
            source.insert("optional", true.into());
            enable_switch(plan, manifest, switch, Some(format!("dep:{key}")));
        }
        let separator = if chooser.is_some() { "?/" } else { "/" };
        // Dependents do not know of a build script's dependencies, so they could not pass these on.
        for switch in plan.features.switches_of(id).filter(|_| section != Section::Build) {
            source.insert("default-features", false.into());
            enable_switch(plan, manifest, switch, Some(format!("{key}{separator}{switch}")));
        }
        // Cargo builds the branches of every flag, and so must be kept from one for another platform.
        let suits = platform_of(&other.owner.when.compatible);
        let is_needless = !other.is_member && !plan.project.holds_by_default(&suits);
        manifest.depend(
            section,
            key,
            source,
            &if is_needless { when.and(&suits) } else { when.clone() },
        );
    } else if let Some((key, cargo)) = published(&plan.targets, &dep.value) {
        workspace.use_hub_of(cargo, git_source);
        let cargo = with_twins(plan, user, dep, cargo);
        let mut source = registry_source(key, &cargo, &plan.pins);
        let can_share = home.is_member && !matches!(key, "project" | "unbazel-support");
        if can_share && workspace.share(key, &source) {
            source = inherited();
        }
        let switch = plan.features.switch_of_dep(plan, user.target, dep);
        if let Some(switch) = switch.filter(|_| section == Section::Normal) {
            source.set_dotted(false);
            source.insert("optional", true.into());
            enable_switch(plan, manifest, &switch, Some(format!("dep:{key}")));
        }
        manifest.depend(section, key, source, when);
    }
}

/// A published crate with the features that it has in each hub that a flag may choose in its place.
fn with_twins(
    plan: &Plan,
    user: &User,
    dep: &Guarded<CrateDep>,
    cargo: &CargoDependency,
) -> CargoDependency {
    let all = identity(&plan.targets, &plan.pins, &dep.value).and_then(|it| user.twins.get(&it));
    let twins = all.into_iter().flatten().filter(|other| {
        other.value != dep.value && !platform_of(&dep.when).excludes(&platform_of(&other.when))
    });
    let mut joined = cargo.clone();
    for (_, twin) in twins.filter_map(|other| published(&plan.targets, &other.value)) {
        joined.default_features |= twin.default_features;
        joined.features.extend(twin.features.iter().cloned());
        joined.features.sort();
        joined.features.dedup();
    }
    joined
}

fn git_source(git: &unbazel_ir::GitSource) -> InlineTable {
    let reference = git.reference.iter().map(|(key, value)| (*key, value.as_str()));
    [("git", git.url.as_str())].into_iter().chain(reference).collect()
}

pub fn registry_source(key: &str, cargo: &CargoDependency, pins: &Pins) -> InlineTable {
    let mut source = InlineTable::new();
    if key != cargo.package {
        source.insert("package", cargo.package.as_str().into());
    }
    if let Some(git) = &cargo.git {
        source.extend(git_source(git));
    }
    let version = pins.requirement(cargo).or_else(|| cargo.git.is_none().then(|| "*".to_owned()));
    source.extend(version.map(|version| ("version", version)));
    if !cargo.default_features {
        source.insert("default-features", false.into());
    }
    if !cargo.features.is_empty() {
        source.insert("features", Array::from_iter(&cargo.features).into());
    }
    source
}

fn add_lints(plan: &Plan, manifest: &mut Manifest, workspace: &mut Workspace, home: &Home) {
    let mut lints = lints::of_package(plan, home);
    if crate_of(home.owner).is_some_and(|rust| matches!(rust.kind, CrateKind::DocTest { .. })) {
        lints.push(unbazel_ir::Lint {
            name: "dead_code".to_owned(),
            level: unbazel_ir::LintLevel::Allow,
        });
    }
    if home.is_member && lints == workspace.lints {
        return manifest.set(&["lints"], "workspace", true);
    }
    for (tool, name, value) in lints::entries(&lints) {
        manifest.set(&["lints", tool], name, value);
    }
}

fn add_profiles(manifest: &Manifest, workspace: &mut Workspace, rust: &RustCrate) {
    for setting in Flags::of(rust).profiles {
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
