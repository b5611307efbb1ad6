//! Which programs have runfiles, and whether they simply list them or need named sets.

use unbazel_ir::{Condition, File, Kind, List, Target, TestRun};

use super::{Plan, pairs};

/// The list has to fit on a command line.
const MAX_LENGTH: usize = 4000;
/// A list repeats at most this many files of the package's other targets. With more, a set is shorter.
const MAX_REPEATED: usize = 4;
/// The search for those files gives up after this many targets.
const MAX_VISITED: usize = 8;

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

    /// The runfiles of a compiled or Python program beside itself, if they are a plain list that nothing else uses.
    pub fn data(&self, target: &'a Target) -> Option<List<&'a File>> {
        let program = match &target.kind {
            Kind::CcBinary(binary) => &binary.output,
            Kind::PyBinary(binary) => &binary.launcher,
            _ => return None,
        };
        if self.is_tool(&target.id) || self.is_included(&target.id) {
            return None;
        }
        let mut files = self.own_runfiles(target);
        let (own, mut visited) = (files.iter().len(), vec![(Condition::ALWAYS, target)]);
        let mut next = 0;
        while let Some((when, at)) = visited.get(next).cloned() {
            let is_near = at.id.label.package == target.id.label.package;
            if !is_near || !at.runfiles.symlinks.is_empty() || visited.len() > MAX_VISITED {
                return None;
            }
            for (also, id) in pairs(&at.runfiles.deps) {
                let (when, dep) = (when.and(also), self.targets.get(id)?);
                if !is_bare(dep) {
                    files.extend_when(&when, &self.own_runfiles(dep));
                    visited.push((when, dep));
                }
            }
            next += 1;
        }
        let mut files = files.merged();
        let is_short = files.iter().len() <= own + MAX_REPEATED;
        files.retain(|it| it.value != program);
        let paths = Vec::from_iter(files.values().map(|it| it.exec_text()));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"+-./_~".contains(&byte);
        let fits = paths.iter().map(String::len).sum::<usize>() < MAX_LENGTH
            && paths.iter().all(|path| path.bytes().all(is_plain));
        (is_short && fits).then_some(files)
    }
}
