//! Which targets are installed, and how much of each.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use unbazel_ir::graph::reachable;
use unbazel_ir::{
    FastMap, FastSet, Kind, Project, SYSTEM_FOLDERS, Target, TargetId, digest, is_system_header,
};

use crate::external;
use crate::names::Names;
use crate::plan::{Plan, closure, is_objects};

pub fn is_published(target: &Target) -> bool {
    let id = &target.id;
    let is_ours = id.label.repo().is_main() && id.variant.is_default();
    let is_wanted = target.public && target.by_default && !target.testonly && target.test.is_none();
    is_ours && is_wanted && target.kind.cc().is_some()
}

/// The name under which a target is installed, if it is a program.
pub fn program_name(target: &Target) -> Option<&str> {
    let Kind::CcBinary(binary) = &target.kind else { return None };
    is_published(target).then(|| binary.output.location.path.file_name())
}

/// How much of a library is installed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    NotInstalled,
    /// Users of the package link it, and include none of its headers.
    Linked,
    Included,
}

/// Whether a header's name begins with a word that is the project's own, as in `kite/kite.h` or
/// `kite-c.h`. Such a header can be installed directly under `include/`.
pub fn is_own(project: &Project, names: &Names, name: &str) -> bool {
    let first = name.split('/').next().unwrap_or_default();
    if project.identity.headers.iter().any(|it| it.trim_end_matches('/') == first) {
        return true;
    }
    let plain = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    let is_named = |word: &String| {
        let Some((start, rest)) = first.split_at_checked(word.len()) else { return false };
        let is_whole = rest.is_empty() || (first == name && rest.starts_with(['.', '_', '-']));
        is_whole && start.bytes().map(plain).eq(word.bytes().map(plain))
    };
    let is_the_systems = || is_system_header(name) || SYSTEM_FOLDERS.contains(&first);
    [&names.project, &names.package].into_iter().any(is_named) && !is_the_systems()
}

/// Its sets hold the indexes of targets.
pub struct Installed<'a> {
    /// The published libraries, and all that they link.
    pub libraries: FastSet<usize>,
    /// Those whose headers a user of the package may include, or a public header may.
    included: FastSet<usize>,
    /// The published programs, and all that they link.
    loaded: FastSet<usize>,
    /// All that it takes to build the published targets.
    needed: FastSet<usize>,
    /// For each package that may be missing, the variable that says so and the targets that need it.
    lacks: BTreeMap<String, FastSet<usize>>,
    /// How many programs have each name.
    pub programs: FastMap<&'a str, u32>,
    /// The library that is named as the project is, and whose file is therefore called just that.
    pub namesake: Option<TargetId>,
    /// Whether some header is installed in a folder with the package's name directly under `include/`.
    pub has_own_folder: bool,
}

impl<'a> Installed<'a> {
    pub fn new(project: &Project, plan: &Plan<'a>, names: &Names) -> Self {
        let (targets, all) = (&plan.targets, &plan.targets.all);
        let is_library = |target: &Target| matches!(target.kind, Kind::CcLibrary(_));
        let is_offered = |target: &Target| is_published(target) && is_library(target);
        let deps =
            |target: &'a Target| target.kind.cc().into_iter().flat_map(|cc| cc.deps.values());
        let has_public =
            |index: &usize| all[*index].kind.cc().is_some_and(|cc| !cc.has_no_public_headers);
        let visible = closure(targets, is_offered, deps).into_iter().filter(has_public);
        let included =
            reachable(visible, |index| deps(all[index]).filter_map(|id| targets.index(id)));

        let mut programs = FastMap::default();
        for name in all.iter().filter_map(|target| program_name(target)) {
            *programs.entry(name).or_default() += 1;
        }
        let is_namesake = |target: &&&Target| {
            let label = &target.id.label;
            is_offered(target)
                && *label.name == *names.project
                && ["", &names.project].contains(&&*label.package.path)
        };
        let namesakes = all.iter().filter(is_namesake);
        let namesake = namesakes.min_by_key(|it| it.kind.cc().is_some_and(|cc| cc.srcs.is_empty()));
        let has_own_folder =
            included.iter().any(|index| may_have_own_folder(project, names, all[*index]));
        let has_packages = all.iter().any(|it| matches!(it.kind, Kind::External(_)));
        let needed = closure(
            targets,
            |it| has_packages && is_published(it),
            |it| it.dependencies().into_iter(),
        );
        Self {
            libraries: plan.linked_by(is_offered),
            included,
            loaded: plan.linked_by(|target| is_published(target) && !is_library(target)),
            lacks: users_of_packages(plan, names, &needed),
            needed,
            programs,
            namesake: namesake.map(|target| target.id.clone()),
            has_own_folder,
        }
    }

    pub fn has_any(&self) -> bool {
        !self.libraries.is_empty() || !self.loaded.is_empty()
    }

    pub fn role(&self, plan: &Plan, id: &TargetId) -> Role {
        match plan.targets.index(id) {
            Some(index) if is_objects(plan.targets.all[index]) => Role::NotInstalled,
            Some(index) if self.included.contains(&index) => Role::Included,
            Some(index) if self.libraries.contains(&index) => Role::Linked,
            _ => Role::NotInstalled,
        }
    }

    pub fn is_loaded(&self, plan: &Plan, id: &TargetId) -> bool {
        plan.targets.index(id).is_some_and(|index| self.loaded.contains(&index))
    }

    /// Whether something that is installed needs this library from outside.
    pub fn needs(&self, plan: &Plan, id: &TargetId) -> bool {
        plan.targets.index(id).is_some_and(|index| self.needed.contains(&index))
    }

    /// The variables that say that a target cannot be built, because a package is missing.
    pub fn lacks(&self, plan: &Plan, names: &Names, id: &TargetId) -> Vec<String> {
        let each = plan.targets.index(id).map(|index| self.each_lack(index)).unwrap_or_default();
        match any_lack(names, &each) {
            Some(variable) => vec![variable],
            None => each.into_iter().cloned().collect(),
        }
    }

    fn each_lack(&self, index: usize) -> Vec<&String> {
        self.lacks.iter().filter(|(_, users)| users.contains(&index)).map(|it| it.0).collect()
    }

    /// The variables that stand for several others in [`lacks`](Self::lacks), each with those.
    pub fn combined_lacks(&self, names: &Names) -> BTreeMap<String, Vec<&String>> {
        let installed = self.libraries.iter().chain(&self.loaded);
        let sets = BTreeSet::from_iter(installed.map(|index| self.each_lack(*index)));
        sets.into_iter().filter_map(|each| Some((any_lack(names, &each)?, each))).collect()
    }
}

/// The variable that says that one of many packages is missing. A few are as easy to read by their own names.
fn any_lack(names: &Names, each: &[&String]) -> Option<String> {
    const MAX_NAMED: usize = 4;
    let name = || names.variable(&format!("lacks one of {}", digest(&each.iter().join(" "))));
    (each.len() > MAX_NAMED).then(name)
}

/// Whether a header of the library has a name, from its root or otherwise, in the project's own folder.
fn may_have_own_folder(project: &Project, names: &Names, target: &Target) -> bool {
    let Kind::CcLibrary(library) = &target.kind else { return false };
    let cc = &library.cc;
    let is_in_folder = |name: &str| name.contains('/') && is_own(project, names, name);
    cc.header_files().any(|header| {
        let path = &header.location.path;
        let mut others =
            cc.includes.values().filter_map(|include| path.below(&include.folder.path));
        let mut prefixed = library.virtual_includes.values().filter_map(|it| it.path_of(header));
        is_in_folder(path) || others.any(is_in_folder) || prefixed.any(|name| is_in_folder(&name))
    })
}

fn users_of_packages(
    plan: &Plan,
    names: &Names,
    needed: &FastSet<usize>,
) -> BTreeMap<String, FastSet<usize>> {
    let mut users: FastMap<usize, Vec<usize>> = FastMap::default();
    let mut members: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    for &index in needed {
        let target = plan.targets.all[index];
        for used in target.dependencies().into_iter().filter_map(|id| plan.targets.index(id)) {
            users.entry(used).or_default().push(index);
        }
        if let Some(variable) = external::lack(names, target) {
            members.entry(variable).or_default().insert(index);
        }
    }
    let users_of =
        |members| reachable(members, |index| users.get(&index).into_iter().flatten().copied());
    members.into_iter().map(|(variable, members)| (variable, users_of(members))).collect()
}
