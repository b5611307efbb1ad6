//! Which programs have runfiles, and how the build names those.
//!
//! Where it can, a program lists its [`Data`], and a library or a group of files keeps its own in properties
//! that the build gathers. Scripts and tools need more: they have named sets, which may include all of those.

use unbazel_ir::graph::{post_order, reachable};
use unbazel_ir::{
    Bundling, Condition, FastMap, FastSet, File, Kind, List, Target, TargetId, TestRun,
};
use unbazel_plan::edges;

use super::{Plan, is_objects, pairs};

/// A longer list does not fit on a command line.
const MAX_LENGTH: usize = 4000;
/// A list repeats at most this many files of the package's other targets. With more, it names those targets.
const MAX_REPEATED: usize = 4;
/// The search for those files gives up after this many targets.
const MAX_VISITED: usize = 8;

/// The runfiles of a library or a group, or those of a compiled or Python program beside the program itself.
pub struct Data<'a> {
    pub files: List<&'a File>,
    /// The targets whose runfiles it has too.
    pub of: List<&'a TargetId>,
}

/// The way in which each target's runfiles are named. Targets are given by their indexes.
#[derive(Default)]
pub struct Forms<'a> {
    /// The programs that list their runfiles.
    listed: FastMap<usize, Data<'a>>,
    /// The libraries whose runfiles are their data, and the runfiles of all that they link.
    linked: FastMap<usize, Data<'a>>,
    /// The file groups and aliases that those programs and libraries name.
    grouped: FastMap<usize, Data<'a>>,
    /// The targets that have a program or a generated file among their runfiles.
    built: FastSet<usize>,
    /// The other targets whose runfiles are part of some program's.
    sets: FastSet<usize>,
}

impl Forms<'_> {
    /// Whether a target states its runfiles as [`Data`], so that others can name it in theirs.
    fn has_data(&self, index: usize) -> bool {
        [&self.listed, &self.linked, &self.grouped].iter().any(|all| all.contains_key(&index))
    }
}

pub fn owns(target: &Target, file: &File) -> bool {
    file.owner.as_ref() == Some(&target.id)
}

/// A test that a transition made for another target is not run for its own sake.
pub fn test_run(target: &Target) -> Option<&TestRun> {
    target.test.as_ref().filter(|_| target.by_default || target.id.variant.is_default())
}

/// Whether `target` is a program with a runfiles tree of its own.
pub fn has_tree(target: &Target) -> bool {
    test_run(target).is_some() || target.executable.values().any(|file| owns(target, file))
}

/// Whether a target's runfiles are no more than its program.
pub fn is_bare(target: &Target) -> bool {
    let runfiles = &target.runfiles;
    let is_program = |file| target.executable.values().any(|program| program == file);
    runfiles.deps.is_empty()
        && runfiles.symlinks.is_empty()
        && runfiles.files.values().all(is_program)
}

impl<'a> Plan<'a> {
    /// The files among a target's runfiles that it names itself, or that are bare programs.
    pub fn own_runfiles(&self, target: &'a Target) -> List<&'a File> {
        let mut files: List<&File> =
            pairs(&target.runfiles.files).map(|(when, file)| (when.clone(), file)).collect();
        for (when, id) in pairs(&target.runfiles.deps) {
            for dep in self.targets.get(id).filter(|dep| is_bare(dep)).into_iter() {
                files.extend(pairs(&dep.runfiles.files).map(|(also, file)| (when.and(also), file)));
            }
        }
        files.merged()
    }

    pub fn data(&self, target: &Target) -> Option<&Data<'a>> {
        self.forms.listed.get(&self.targets.index(&target.id)?)
    }

    /// What a library or a group of files keeps in its properties. The build makes no file for one that nothing runs with.
    pub fn kept_data(&self, target: &Target) -> Option<&Data<'a>> {
        let index = self.targets.index(&target.id)?;
        let is_there = |file: &&File| file.owner.is_none() && file.location.repo.is_main();
        let data = self.forms.linked.get(&index).or(self.forms.grouped.get(&index))?;
        (self.in_runfiles.contains(&index) || data.files.values().all(is_there)).then_some(data)
    }

    /// The targets in `data` that the build has to make before it can lay out their runfiles. It makes the
    /// libraries that `target` links anyway.
    pub fn awaited(&self, target: &Target, data: &Data<'a>) -> List<&'a TargetId> {
        let mut awaited = unlinked(target, data);
        awaited.retain(|it| self.is_built(it.value, &self.forms));
        awaited
    }

    fn is_built(&self, id: &TargetId, forms: &Forms) -> bool {
        self.targets.index(id).is_some_and(|it| forms.built.contains(&it))
    }

    pub fn has_runfiles_set(&self, target: &Target) -> bool {
        let index = self.targets.index(&target.id);
        !is_bare(target) && index.is_some_and(|index| self.forms.sets.contains(&index))
    }

    /// Whether runfiles pass from one target to another without a set, or cannot go on a command line.
    pub fn has_data_lists(&self) -> bool {
        let Forms { listed, linked, grouped, .. } = &self.forms;
        let target = |index: &usize| self.targets.all[*index];
        let is_passed_on =
            |index: &usize| self.is_included(&target(index).id) && !is_bare(target(index));
        linked.keys().chain(listed.keys()).chain(grouped.keys()).any(is_passed_on)
            || listed.values().any(|data| !fits_a_command_line(&data.files))
    }

    pub(super) fn find_forms(&mut self) {
        let all = &self.targets.all;
        let indexes = |ids: &mut dyn Iterator<Item = &TargetId>| {
            Vec::from_iter(ids.filter_map(|id| self.targets.index(id)))
        };
        let included = |index: usize| indexes(&mut all[index].runfiles.deps.values());
        let is_library = |index: usize| matches!(all[index].kind, Kind::CcLibrary(_));
        let below = |index: usize| {
            let links = edges::cc_libraries(all[index]).filter(|_| is_library(index));
            indexes(&mut all[index].runfiles.deps.values().chain(links))
        };
        let is_bundle = |it: &&Target| matches!(&it.kind, Kind::CcLibrary(it) if it.bundling == Bundling::Bundle);
        let has_bundles = all.iter().any(is_bundle);
        let programs = (0..all.len()).filter(|index| has_tree(all[*index]));
        let libraries = (0..all.len()).filter(|it| is_library(*it) && !is_bare(all[*it]));
        let mut forms = Forms::default();
        for index in post_order(libraries.chain(programs.clone()), below) {
            let target = all[index];
            if target.runfiles.files.values().any(|it| it.owner.is_some())
                || has_tree(target)
                || included(index).iter().any(|it| forms.built.contains(it))
            {
                forms.built.insert(index);
            }
            if has_tree(target) {
                let data = self.list(target, &forms);
                forms.listed.extend(data.map(|it| (index, it)));
            } else if is_library(index) {
                // A library waits for the data that is built, which could be a circle if that links a bundle.
                let data = self.of_library(index, &forms, !has_bundles);
                forms.linked.extend(data.map(|it| (index, it)));
            } else if matches!(target.kind, Kind::Files) && !is_bare(target) {
                let data = self.named(target, &forms);
                forms.grouped.extend(data.map(|it| (index, it)));
            }
        }
        // A group that only sets include is a set too, which takes less text.
        let named = |data: &Data| indexes(&mut data.of.values().copied());
        let users = forms.listed.values().chain(forms.linked.values()).flat_map(named);
        let used = reachable(users, |it| forms.grouped.get(&it).map(named).unwrap_or_default());
        forms.grouped.retain(|index, _| used.contains(index));
        let has_set = |index: &usize| !forms.has_data(*index);
        let below = |index: usize| included(index).into_iter().filter(has_set);
        forms.sets = reachable(programs.filter(has_set), below);
        self.forms = forms;
    }

    /// The runfiles of a target as its own files and the targets that it includes, if none of those needs a set.
    fn named(&self, target: &'a Target, forms: &Forms) -> Option<Data<'a>> {
        let (files, mut of) = (self.own_runfiles(target), List::new());
        for (when, id) in pairs(&target.runfiles.deps) {
            let index = self.targets.index(id)?;
            if !is_bare(self.targets.all[index]) {
                of.push(when.clone(), Some(id).filter(|_| forms.has_data(index))?);
            }
        }
        let data = Data { files, of: of.merged() };
        (target.runfiles.symlinks.is_empty() && fits_a_script(&data.files)).then_some(data)
    }

    /// What a library has to say of its runfiles, if those include the runfiles of all that it links. It does
    /// not name its `deps`. It names its `implementation_deps`, since a shared library does not pass those on.
    fn of_library(&self, index: usize, forms: &Forms, may_wait: bool) -> Option<Data<'a>> {
        let target = self.targets.all[index];
        let (cc, mut data) = (target.kind.cc()?, self.named(target, forms)?);
        let included: FastMap<_, _> = pairs(&data.of).map(|(when, id)| (*id, when)).collect();
        let is_included = |(when, id): (&Condition, &TargetId)| {
            let Some(index) = self.targets.index(id) else { return true };
            let dep = self.targets.all[index];
            let is_known = forms.has_data(index) || !matches!(dep.kind, Kind::CcLibrary(_));
            is_known && (is_bare(dep) || included.get(id).is_some_and(|it| when.implies(it)))
        };
        let follows_links = links(target).all(is_included)
            && (is_bare(target) || (!is_objects(target) && cc.cuda.is_none()));
        let public = FastSet::from_iter(pairs(&cc.deps));
        data.of.retain(|it| !public.contains(&(&it.when, it.value)));
        let others = unlinked(target, &data);
        let waits = data.files.values().any(|it| it.owner.is_some())
            || others.values().any(|id| self.is_built(id, forms));
        // The build defines the others only for a program's sake.
        let has_others = others.is_empty() || self.in_runfiles.contains(&index);
        (follows_links && has_others && (may_wait || !waits)).then_some(data)
    }

    /// The runfiles of a program, if it can list them. `forms` has all targets below it.
    fn list(&self, target: &'a Target, forms: &Forms) -> Option<Data<'a>> {
        let (program, cc) = match &target.kind {
            Kind::CcBinary(binary) => (&binary.output, Some(&binary.cc)),
            Kind::PyBinary(binary) if !self.is_included(&target.id) => (&binary.launcher, None),
            _ => return None,
        };
        if self.is_tool(&target.id) {
            return None;
        }
        let mut data = match self.gathered(target, forms) {
            None if cc.is_some() => self.named(target, forms)?,
            data => data?,
        };
        data.files.retain(|it| it.value != program);
        let fits = if cc.is_some() { fits_a_script } else { fits_a_command_line };
        fits(&data.files).then_some(data)
    }

    /// The runfiles of a program, with the files of its neighbours in place of their names, if those are few.
    fn gathered(&self, target: &'a Target, forms: &Forms) -> Option<Data<'a>> {
        let can_name = |when: &Condition, dep: &Target| {
            let is_linked = || links(target).any(|it| it == (when, &dep.id));
            target.kind.cc().is_some()
                && self.targets.index(&dep.id).is_some_and(|it| forms.has_data(it))
                && (matches!(dep.kind, Kind::CcBinary(_)) || is_linked())
        };
        let (mut files, mut of) = (self.own_runfiles(target), List::new());
        let (own, mut visited) = (files.iter().len(), vec![(Condition::ALWAYS, target)]);
        let mut next = 0;
        while let Some((when, at)) = visited.get(next).cloned() {
            let is_near = at.id.label.package == target.id.label.package;
            if !is_near || !at.runfiles.symlinks.is_empty() || visited.len() > MAX_VISITED {
                return None;
            }
            for (also, id) in pairs(&at.runfiles.deps) {
                let (when, dep) = (when.and(also), self.targets.get(id)?);
                if is_bare(dep) {
                    continue;
                } else if can_name(&when, dep) {
                    of.push(when, id);
                } else {
                    files.extend_when(&when, &self.own_runfiles(dep));
                    visited.push((when, dep));
                }
            }
            next += 1;
        }
        let files = files.merged();
        (files.iter().len() <= own + MAX_REPEATED).then(|| Data { files, of: of.merged() })
    }
}

/// The libraries that a target links itself.
fn links(target: &Target) -> impl Iterator<Item = (&Condition, &TargetId)> {
    target
        .kind
        .cc()
        .into_iter()
        .flat_map(|cc| pairs(&cc.deps).chain(pairs(&cc.implementation_deps)))
}

/// The targets that `data` names and `target` does not link.
fn unlinked<'a>(target: &Target, data: &Data<'a>) -> List<&'a TargetId> {
    let (links, mut named) = (FastSet::from_iter(links(target)), data.of.clone());
    named.retain(|it| !links.contains(&(&it.when, it.value)));
    named
}

fn fits_a_command_line(files: &List<&File>) -> bool {
    let paths = Vec::from_iter(files.values().map(|it| it.exec_text()));
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"+-./_~".contains(&byte);
    paths.iter().map(String::len).sum::<usize>() < MAX_LENGTH
        && paths.iter().all(|path| path.bytes().all(is_plain))
}

/// Whether the paths can stand in CMake's long brackets.
fn fits_a_script(files: &List<&File>) -> bool {
    files.values().all(|it| !it.location.path.contains("]="))
}
