//! What each target needs from others, and under which conditions.

use std::collections::HashSet;

use unbazel_ir::{
    Action, Condition, CrateKind, File, Kind, List, Repo, RustCrate, Target, TargetId,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Need<'a> {
    /// It is among the target's own files, which nothing here reads.
    Listed(&'a File),
    File(&'a File),
    /// A C or C++ library, or a Rust one that they link.
    Library(&'a TargetId),
    Runfiles(&'a TargetId),
    /// A program that is built for the machine that runs the build.
    Tool(&'a TargetId),
    /// A crate or a build script, which Cargo itself supplies.
    Crate(&'a TargetId),
}

impl<'a> Need<'a> {
    pub fn target(self) -> Option<&'a TargetId> {
        match self {
            Self::Listed(file) | Self::File(file) => file.owner.as_ref(),
            Self::Library(id) | Self::Runfiles(id) | Self::Tool(id) | Self::Crate(id) => Some(id),
        }
    }

    /// The external repository whose folder it reads.
    pub fn repository(self) -> Option<&'a Repo> {
        match self {
            Self::File(file) if file.owner.is_none() => Some(&file.location.repo),
            _ => None,
        }
        .filter(|repo| !repo.is_main())
    }
}

pub type Needs<'a> = List<Need<'a>>;

fn each<'a, T>(list: &'a List<T>, need: impl Fn(&'a T) -> Need<'a>) -> Needs<'a> {
    list.iter().map(|item| (item.when.clone(), need(&item.value))).collect()
}

pub fn all(target: &Target) -> Needs<'_> {
    let mut needs = of_wrapper(target);
    needs.extend(each(&target.files, Need::Listed));
    if let Kind::Rust(rust) = &target.kind {
        needs.extend(of_crate(rust));
        needs.extend(rust.script().map(of_script).unwrap_or_default());
    }
    needs.retain(|need| need.value.target() != Some(&target.id));
    needs
}

/// What the package that runs its actions, compiles its C and lays out its runfiles needs.
pub fn of_wrapper(target: &Target) -> Needs<'_> {
    let mut needs = of_runfiles(target);
    needs.extend(each(&target.executable, Need::File));
    for action in &target.actions {
        needs.extend_when(&action.when, &of_action(&action.value));
    }
    if let Some(cc) = target.kind.cc() {
        for files in [&cc.srcs, &cc.hdrs, &cc.other_hdrs, &cc.linker_inputs] {
            needs.extend(each(files, Need::File));
        }
        needs.extend(each(&cc.prebuilt, |prebuilt| Need::File(&prebuilt.file)));
        needs.extend(each(&cc.deps, Need::Library));
        needs.extend(each(&cc.implementation_deps, Need::Library));
    }
    needs
}

pub fn of_runfiles(target: &Target) -> Needs<'_> {
    let mut needs = each(&target.runfiles.files, Need::File);
    needs.extend(each(&target.runfiles.symlinks, |(_, file)| Need::File(file)));
    needs.extend(each(&target.runfiles.deps, Need::Runfiles));
    needs
}

fn of_action(action: &Action) -> Needs<'_> {
    with_tools(&action.inputs, &action.tools)
}

fn with_tools<'a>(files: &'a List<File>, tools: &'a List<TargetId>) -> Needs<'a> {
    let mut needs = each(files, Need::File);
    let owners: HashSet<_> = tools.values().collect();
    needs.retain(|file| !file.value.target().is_some_and(|owner| owners.contains(owner)));
    needs.extend(each(tools, Need::Tool));
    needs
}

/// What compiling the crate needs.
pub fn of_crate(rust: &RustCrate) -> Needs<'_> {
    let mut needs = List::always([Need::File(&rust.root)]);
    needs.extend(each(&rust.srcs, Need::File));
    needs.extend(each(&rust.compile_data, Need::File));
    needs.extend(each(&rust.deps, |dep| Need::Crate(&dep.target)));
    needs.extend(each(&rust.build_script, Need::Crate));
    needs.extend(each(&rust.native_deps, Need::Library));
    if let CrateKind::DocTest { of } = &rust.kind {
        needs.push(Condition::ALWAYS, Need::Crate(of));
    }
    needs
}

/// What running a build script needs.
pub fn of_script(script: &unbazel_ir::BuildScript) -> Needs<'_> {
    with_tools(&script.data, &script.tools)
}

/// Whether it is a library with no files or actions of its own, as an alias is.
pub fn only_forwards(target: &Target) -> bool {
    let Kind::CcLibrary(library) = &target.kind else { return false };
    let cc = &library.cc;
    [&cc.srcs, &cc.hdrs, &cc.other_hdrs].iter().all(|files| files.is_empty())
        && (cc.src_globs.is_empty() && cc.prebuilt.is_empty() && target.actions.is_empty())
}
