//! Lets a build take a well-known library from the system, although it has the library's source.

use std::collections::{BTreeMap, BTreeSet};

use unbazel_ir::{
    Condition, External, Kind, Label, List, Project, Repo, Setting, SettingInfo, SettingType,
    Target, TargetId,
};

use super::library::external_target;
use super::well_known::well_known;

/// The targets of a repository that the rest of the project uses, each with its installed library.
pub(super) type Entries = BTreeMap<TargetId, External>;

/// Whether some converted library can be replaced by the installed one.
pub fn has_system_options(project: &Project) -> bool {
    !replaceable(project).is_empty()
}

/// Adds a setting for each repository that can be replaced as a whole, which is off by default.
pub(crate) fn add_system_options(project: &mut Project) {
    let subprojects = project.subprojects.keys().map(|repo| (repo.clone(), Entries::new()));
    for (repo, entries) in BTreeMap::from_iter(subprojects.chain(replaceable(project))) {
        let setting = Setting::system_library(&repo);
        let system = Condition::is(setting.clone(), "true");
        for package in project.packages.iter_mut().filter(|package| package.id.repo == repo) {
            let mut added = Vec::new();
            for target in &mut package.targets {
                if let Some(external) = entries.get(&target.id) {
                    let installed = external_target(installed_id(&target.id), external.clone());
                    forward_to(installed.id.clone(), target, &system);
                    added.push(installed);
                }
            }
            // The variants of a target share one installed library.
            added.dedup_by(|a, b| a.id == b.id);
            package.targets.extend(added);
        }
        project.settings.push(SettingInfo {
            setting,
            kind: SettingType::Bool,
            default: List::always(["false".into()]),
            allowed: None,
            extensible: false,
            doc: vec![format!("Use the installed {}, and do not build its source.", repo.name())],
        });
    }
}

fn installed_id(id: &TargetId) -> TargetId {
    let Label { package, name } = &id.label;
    package.label(&format!("{name}_installed")).into()
}

/// The repositories that an installed library can replace. Mixing two builds of one library in a
/// program would be wrong, so one use that the installed library cannot serve rules it out.
pub(super) fn replaceable(project: &Project) -> BTreeMap<Repo, Entries> {
    if project.packages.iter().all(|package| package.id.repo.is_main()) {
        return BTreeMap::new();
    }
    let index = project.index();
    let mut found: BTreeMap<Repo, Entries> = BTreeMap::new();
    let requested = project.outcomes.iter().filter(|outcome| outcome.requested);
    let mut ruled_out = BTreeSet::from_iter(requested.map(|outcome| outcome.label.repo()));
    for user in project.targets() {
        let own = user.id.label.repo();
        let files = user.mentioned_files().into_iter().map(|file| &file.location.repo);
        ruled_out.extend(files.filter(|repo| *repo != own));
        for id in user.dependencies().into_iter().filter(|id| id.label.repo() != own) {
            let kind = index.get(id).map(|target| &target.kind);
            if matches!(kind, Some(Kind::External(_))) || ruled_out.contains(id.label.repo()) {
                continue;
            }
            let installed = || well_known(&id.label).filter(|external| external.program.is_none());
            let is_name_free = || !index.contains_key(&installed_id(id));
            match (kind, installed()) {
                (Some(Kind::CcLibrary(_)), Some(external)) if is_name_free() => {
                    found.entry(id.label.repo().clone()).or_default().insert(id.clone(), external);
                }
                _ => _ = ruled_out.insert(id.label.repo()),
            }
        }
    }
    found.retain(|repo, _| !repo.is_main() && !ruled_out.contains(repo));
    found
}

/// Where `system` holds, leaves `target` with nothing but a dependency on `installed`. It thus
/// keeps its name, and its dependents need no condition.
fn forward_to(installed: TargetId, target: &mut Target, system: &Condition) {
    let source = !system;
    macro_rules! narrow {
        ($($list:expr),*) => {
            $(for item in $list.iter_mut() { item.when = source.and(&item.when); })*
        };
    }
    let Target { kind: Kind::CcLibrary(library), files, actions, runfiles, .. } = target else {
        return;
    };
    let cc = &mut library.cc;
    narrow!(files, actions, runfiles.files, runfiles.symlinks, runfiles.deps);
    narrow!(cc.srcs, cc.src_globs, cc.hdrs, cc.other_hdrs, cc.prebuilt, library.virtual_includes);
    narrow!(cc.deps, cc.implementation_deps, cc.defines, cc.local_defines, cc.includes);
    narrow!(cc.copts, cc.conlyopts, cc.cxxopts, cc.linkopts, cc.linker_inputs);
    cc.deps.push(system.clone(), installed);
}
