//! Which programs have runfiles, and how the build names those.
//!
//! Where it can, a program lists its [`Data`], and a library keeps its own files in a property that the
//! build gathers along the links between libraries. Any other target has a named set, which may include those.

use unbazel_ir::graph::{post_order, reachable};
use unbazel_ir::{
    Bundling, Condition, FastMap, FastSet, File, Kind, List, Target, TargetId, TestRun,
};
use unbazel_plan::edges;

use super::{Plan, is_objects, pairs};

/// A longer list does not fit on a command line.
const MAX_LENGTH: usize = 4000;
/// A list repeats at most this many files of the package's other targets. With more, a set is shorter.
const MAX_REPEATED: usize = 4;
/// The search for those files gives up after this many targets.
const MAX_VISITED: usize = 8;

/// The runfiles of a library, or those of a compiled or Python program beside the program itself.
pub struct Data<'a> {
    pub files: List<&'a File>,
    /// The libraries and programs whose runfiles it has too.
    pub of: List<&'a TargetId>,
}

/// The way in which each target's runfiles are named. Targets are given by their indexes.
#[derive(Default)]
pub struct Forms<'a> {
    /// The programs that list their runfiles.
    listed: FastMap<usize, Data<'a>>,
    /// The libraries whose runfiles are their own files, and those of all that they link.
    linked: FastSet<usize>,
    /// The other targets whose runfiles are part of some program's.
    sets: FastSet<usize>,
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

    /// What a library keeps in its properties: its files, and its private dependencies if they have some, since a shared
    /// library does not pass those on. The build makes no file for a library that nothing runs with.
    pub fn library_data(&self, target: &'a Target) -> Option<Data<'a>> {
        let index = self.targets.index(&target.id).filter(|it| self.forms.linked.contains(it))?;
        let files = self.own_runfiles(target);
        let is_there = |file: &&File| file.owner.is_none() && file.location.repo.is_main();
        let private = pairs(&target.kind.cc()?.implementation_deps)
            .filter_map(|(when, id)| Some((when, self.targets.get(id)?)))
            .filter(|(_, it)| matches!(it.kind, Kind::CcLibrary(_)) && !is_objects(it));
        let private = Vec::from_iter(private);
        // Programs link what is named here, so all are named if one is, to keep their order.
        let has_data = private.iter().any(|(_, it)| !is_bare(it));
        let of = private
            .into_iter()
            .filter(|_| has_data)
            .map(|(when, it)| (when.clone(), &it.id))
            .collect();
        (self.in_runfiles.contains(&index) || files.values().all(is_there))
            .then_some(Data { files, of })
    }

    pub fn has_runfiles_set(&self, target: &Target) -> bool {
        let index = self.targets.index(&target.id);
        !is_bare(target) && index.is_some_and(|index| self.forms.sets.contains(&index))
    }

    /// Whether runfiles pass from one target to another without a set, or cannot go on a command line.
    pub fn has_data_lists(&self) -> bool {
        let Forms { listed, linked, .. } = &self.forms;
        let target = |index: &usize| self.targets.all[*index];
        let is_passed_on =
            |index: &usize| self.is_included(&target(index).id) && !is_bare(target(index));
        linked.iter().chain(listed.keys()).any(is_passed_on)
            || listed.values().any(|data| !fits_a_command_line(&data.files))
    }

    pub(super) fn find_forms(&mut self) {
        let all = &self.targets.all;
        let indexes = |ids: &mut dyn Iterator<Item = &TargetId>| {
            Vec::from_iter(ids.filter_map(|id| self.targets.index(id)))
        };
        let included = |index: usize| indexes(&mut all[index].runfiles.deps.values());
        let mut forms = Forms::default();
        let is_library = |index: &usize| matches!(all[*index].kind, Kind::CcLibrary(_));
        let with_runfiles = (0..all.len()).filter(is_library).filter(|it| !is_bare(all[*it]));
        let linked = |index: usize| indexes(&mut edges::cc_libraries(all[index]));
        let is_bundle = |it: &&Target| matches!(&it.kind, Kind::CcLibrary(it) if it.bundling == Bundling::Bundle);
        let has_bundles = all.iter().any(is_bundle);
        for index in post_order(with_runfiles, linked) {
            let is_known =
                |it: &usize| forms.linked.contains(it) || (!is_library(it) && is_bare(all[*it]));
            if self.follows_links(all[index], has_bundles) && linked(index).iter().all(is_known) {
                forms.linked.insert(index);
            }
        }
        let programs = (0..all.len()).filter(|index| has_tree(all[*index]));
        for index in post_order(programs.clone(), included) {
            let data = self.list(all[index], &forms);
            forms.listed.extend(data.map(|it| (index, it)));
        }
        let has_set = |it: &usize| !forms.listed.contains_key(it) && !forms.linked.contains(it);
        let below = |index: usize| included(index).into_iter().filter(has_set);
        forms.sets = reachable(programs.filter(has_set), below);
        self.forms = forms;
    }

    /// Whether the runfiles that a library has from others come from just the libraries that it links.
    fn follows_links(&self, target: &'a Target, has_bundles: bool) -> bool {
        let Kind::CcLibrary(library) = &target.kind else { return false };
        let with_runfiles = |ids: &'a List<TargetId>| -> FastSet<_> {
            pairs(ids).filter(|(_, id)| !self.targets.get(id).is_some_and(is_bare)).collect()
        };
        let files = self.own_runfiles(target);
        // The library waits for its generated data, which could be a circle if that links a bundle.
        let may_wait = !has_bundles || files.values().all(|it| it.owner.is_none());
        target.runfiles.symlinks.is_empty()
            && (is_bare(target) || (!is_objects(target) && library.cc.cuda.is_none()))
            && with_runfiles(&target.runfiles.deps)
                == &with_runfiles(&library.cc.deps)
                    | &with_runfiles(&library.cc.implementation_deps)
            && may_wait
            && fits_a_script(&files)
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
        // What a shared object named would be linked into the programs that link the shared object.
        let is_shared = matches!(&target.kind, Kind::CcBinary(it) if it.linkshared);
        let can_name = |when: &Condition, dep: &Target| {
            let (Some(cc), Some(index)) = (cc.filter(|_| !is_shared), self.targets.index(&dep.id))
            else {
                return false;
            };
            let mut links = pairs(&cc.deps).chain(pairs(&cc.implementation_deps));
            match dep.kind {
                Kind::CcBinary(_) => forms.listed.contains_key(&index),
                _ => forms.linked.contains(&index) && links.any(|it| it == (when, &dep.id)),
            }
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
        let mut files = files.merged();
        let is_short = files.iter().len() <= own + MAX_REPEATED;
        files.retain(|it| it.value != program);
        let fits = if cc.is_some() { fits_a_script(&files) } else { fits_a_command_line(&files) };
        (is_short && fits).then(|| Data { files, of: of.merged() })
    }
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
