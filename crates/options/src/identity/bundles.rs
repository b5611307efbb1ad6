//! Puts the code of private libraries into the public one that uses them, so that one file is installed.
//!
//! Each private library keeps its name, its headers and all that it passes on. Its sources move to a
//! target of objects, which the bundle takes. Whatever else linked it then links the bundle too.

use unbazel_ir::graph::{post_order, reachable};
use unbazel_ir::{
    Bundling, Cc, CcLibrary, Condition, FastMap, FastSet, Guarded, Kind, Linkage, List, Project,
    Target, TargetId,
};

use crate::pattern::Pattern;

fn library(target: &Target) -> Option<&CcLibrary> {
    let is_ours = target.id.label.repo().is_main() && target.id.variant.is_default();
    match &target.kind {
        Kind::CcLibrary(library) if is_ours && library.cc.cuda.is_none() => Some(library),
        _ => None,
    }
}

fn linked(target: &Target) -> impl Iterator<Item = &Guarded<TargetId>> {
    target.kind.cc().into_iter().flat_map(|cc| cc.deps.iter().chain(&cc.implementation_deps))
}

/// The public libraries that `pattern` covers.
pub(super) fn candidates(project: &Project, pattern: &Pattern) -> Vec<TargetId> {
    let covers = |id: &TargetId| pattern.covers(&id.label.package.path, &id.label.name);
    let public = project.targets().filter(|it| it.public && library(it).is_some());
    public.map(|it| it.id.clone()).filter(covers).collect()
}

fn objects_id(id: &TargetId) -> TargetId {
    id.label.package.label(&format!("{}_objects", id.label.name)).into()
}

/// Whether a library means the same when its objects are in another's file.
fn can_join(target: &Target) -> bool {
    let is_plain = |it: &CcLibrary| {
        let has_objects = it.cc.prebuilt.values().any(|it| it.linkage == Linkage::Object);
        it.alwayslink.is_never()
            && it.archive.is_none()
            && it.bundling == Bundling::Apart
            && !has_objects
    };
    !target.public && library(target).is_some_and(is_plain)
}

/// The libraries that join `bundle`, dependents first, each with the condition under which it links them.
fn members(project: &Project, bundle: &TargetId) -> Vec<(TargetId, Condition)> {
    let index = project.index();
    let below = |id: &TargetId| index.get(id).into_iter().flat_map(|it| linked(it));
    let mut order = post_order([bundle], |id| below(id).map(|it| &it.value));
    order.reverse();
    let mut reach = FastMap::from_iter([(bundle, Condition::ALWAYS)]);
    for id in &order {
        let own = reach[id].simplified();
        for Guarded { when, value } in below(id) {
            let known = reach.entry(value).or_insert_with(Condition::never);
            *known = known.or(&own.and(when));
        }
    }
    let is_unfit = |id: &&TargetId| {
        !index.get(*id).is_some_and(|it| can_join(it)) || index.contains_key(&objects_id(id))
    };
    let mut apart = Vec::from_iter(order[1..].iter().copied().filter(is_unfit));
    // Another user of a library must find its code in the bundle wherever that user is built.
    for user in project.targets().filter(|it| !reach.contains_key(&it.id)) {
        let is_served = |dep: &Guarded<TargetId>| {
            let has_it = |when: &Condition| when.and(&index[bundle].when.buildable);
            reach
                .get(&dep.value)
                .is_none_or(|it| user.when.buildable.and(&dep.when).implies(&has_it(it)))
        };
        let unserved = linked(user).filter(|dep| dep.value != *bundle && !is_served(dep));
        apart.extend(unserved.map(|dep| &dep.value));
    }
    // What the bundle links cannot link the bundle, so all below such a library stays apart too.
    let apart = reachable(apart, |id| below(id).map(|it| &it.value));
    let joining = order[1..].iter().filter(|id| !apart.contains(**id));
    joining.map(|id| ((*id).clone(), reach[id].simplified())).collect()
}

/// Takes the sources out of a library, as a target of their own.
fn split(target: &mut Target) -> Option<Target> {
    let Kind::CcLibrary(library) = &mut target.kind else { return None };
    let cc = &mut library.cc;
    if cc.srcs.is_empty() && cc.src_globs.is_empty() {
        return None;
    }
    let mut implementation_deps = List::always([target.id.clone()]);
    implementation_deps.extend(cc.implementation_deps.clone());
    let objects = Cc {
        srcs: std::mem::take(&mut cc.srcs),
        src_globs: std::mem::take(&mut cc.src_globs),
        per_file_copts: std::mem::take(&mut cc.per_file_copts),
        local_defines: cc.local_defines.clone(),
        copts: cc.copts.clone(),
        conlyopts: cc.conlyopts.clone(),
        cxxopts: cc.cxxopts.clone(),
        toolchain: cc.toolchain.clone(),
        compiler_inputs: cc.compiler_inputs.clone(),
        has_relative_paths: cc.has_relative_paths,
        static_msvcrt: cc.static_msvcrt.clone(),
        implementation_deps,
        ..Cc::default()
    };
    Some(Target {
        kind: Kind::CcLibrary(
            CcLibrary { bundling: Bundling::Objects, ..CcLibrary::new(objects) }.into(),
        ),
        when: target.when.clone(),
        provenance: target.provenance.clone(),
        by_default: false,
        ..Target::new(objects_id(&target.id), &target.rule)
    })
}

/// Moves the code of the private libraries below `bundle` into it.
pub(super) fn add(project: &mut Project, bundle: &TargetId) {
    let members = members(project, bundle);
    let is_member = FastSet::from_iter(members.iter().map(|(id, _)| id));
    let mut with_code = FastSet::default();
    for package in &mut project.packages {
        for mut target in std::mem::take(&mut package.targets) {
            let objects = is_member.contains(&target.id).then(|| split(&mut target)).flatten();
            with_code.extend(objects.is_some().then(|| target.id.clone()));
            package.targets.extend([target].into_iter().chain(objects));
        }
    }
    let objects = members.iter().filter(|(id, _)| with_code.contains(id));
    let objects = List::from_iter(objects.map(|(id, when)| (when.clone(), objects_id(id))));
    let targets = project.packages.iter_mut().flat_map(|package| &mut package.targets);
    for target in targets.filter(|it| !objects.is_empty() && !is_member.contains(&it.id)) {
        let uses = linked(target).filter(|dep| is_member.contains(&dep.value));
        let uses = Condition::any(uses.map(|dep| dep.when.clone())).simplified();
        let links_bundle = linked(target).any(|it| it.value == *bundle && uses.implies(&it.when));
        let cc = match &mut target.kind {
            Kind::CcLibrary(library) if target.id == *bundle => {
                library.bundling = Bundling::Bundle;
                library.cc.implementation_deps.extend(objects.clone());
                continue;
            }
            Kind::CcLibrary(library) if library.bundling != Bundling::Objects => &mut library.cc,
            Kind::CcBinary(binary) => &mut binary.cc,
            _ => continue,
        };
        if !links_bundle {
            cc.implementation_deps.push(uses, bundle.clone());
        }
    }
}
