//! The files and targets that a target uses, each with the condition under which it does.

use unbazel_ir::{
    Action, Cc, Condition, CrateKind, FastMap, File, Kind, List, Repo, RepositorySource, Step,
    Target, TargetId,
};

/// One use of a file or of another target.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Edge<'a> {
    /// A file of the target's `DefaultInfo`. The target passes it on and does not read it.
    Listed(&'a File),
    /// A file that the target reads, or has among its runfiles.
    File(&'a File),
    /// A C or C++ library, or a Rust library that is linked like one.
    Library(&'a TargetId),
    /// A target whose runfiles are included.
    Runfiles(&'a TargetId),
    /// A program that runs during the build, and so is built for the host.
    Tool(&'a TargetId),
    /// A Rust crate or build script.
    Crate(&'a TargetId),
}

impl<'a> Edge<'a> {
    pub fn file(self) -> Option<&'a File> {
        match self {
            Self::Listed(file) | Self::File(file) => Some(file),
            _ => None,
        }
    }

    /// The target that the edge leads to. An edge to a source file has none.
    pub fn target(self) -> Option<&'a TargetId> {
        match self {
            Self::Listed(file) | Self::File(file) => file.owner.as_ref(),
            Self::Library(id) | Self::Runfiles(id) | Self::Tool(id) | Self::Crate(id) => Some(id),
        }
    }

    /// The external repository in which the edge reads a source file.
    pub fn repository(self) -> Option<&'a Repo> {
        let Self::File(file) = self else { return None };
        Some(&file.location.repo).filter(|repo| file.owner.is_none() && !repo.is_main())
    }
}

/// A part of a target that has edges. A back end follows the parts that it builds.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Runfiles,
    Executable,
    Action(&'a Action),
    /// Compiling and linking C or C++.
    Cc,
    /// The files of `DefaultInfo`.
    DefaultOutputs,
    /// Compiling a Rust crate.
    Crate,
    /// Running a Rust build script.
    BuildScript,
}

/// Calls `found` with each edge of the parts that `includes` accepts. Edges can repeat, and an edge
/// to one of the target's own outputs leads back to the target.
pub fn visit<'a>(
    target: &'a Target,
    includes: impl Fn(Part) -> bool,
    mut found: impl FnMut(&Condition, Edge<'a>),
) {
    let found = &mut found;
    if includes(Part::Runfiles) {
        each(&target.runfiles.files, Edge::File, found);
        each(&target.runfiles.symlinks, |(_, file)| Edge::File(file), found);
        each(&target.runfiles.deps, Edge::Runfiles, found);
    }
    if includes(Part::Executable) {
        each(&target.executable, Edge::File, found);
    }
    for action in target.actions.iter().filter(|action| includes(Part::Action(&action.value))) {
        let mut edges = List::new();
        edges.extend_when(&action.when, &of_command(&action.value.inputs, &action.value.tools));
        edges.iter().for_each(|edge| found(&edge.when, edge.value));
    }
    if let Some(cc) = target.kind.cc().filter(|_| includes(Part::Cc)) {
        cc_files(cc).for_each(|(when, file)| found(when, Edge::File(file)));
        each(&cc.deps, Edge::Library, found);
        each(&cc.implementation_deps, Edge::Library, found);
    }
    if includes(Part::DefaultOutputs) {
        each(&target.files, Edge::Listed, found);
    }
    let Kind::Rust(rust) = &target.kind else { return };
    if includes(Part::Crate) {
        found(&Condition::ALWAYS, Edge::File(&rust.root));
        each(&rust.srcs, Edge::File, found);
        each(&rust.compile_data, Edge::File, found);
        each(&rust.deps, |dep| Edge::Crate(&dep.target), found);
        each(&rust.build_script, Edge::Crate, found);
        each(&rust.native_deps, Edge::Library, found);
        if let CrateKind::DocTest { of } = &rust.kind {
            found(&Condition::ALWAYS, Edge::Crate(of));
        }
    }
    if let Some(script) = rust.script().filter(|_| includes(Part::BuildScript)) {
        of_command(&script.data, &script.tools).iter().for_each(|it| found(&it.when, it.value));
    }
}

/// The edges that [`visit`] finds, as a list.
pub fn of(target: &Target, includes: impl Fn(Part) -> bool) -> List<Edge<'_>> {
    let mut edges = List::new();
    visit(target, includes, |when, edge| edges.push(when.clone(), edge));
    edges
}

/// The targets that those edges lead to in any configuration, with repeats.
pub fn targets_of(target: &Target, includes: impl Fn(Part) -> bool) -> Vec<&TargetId> {
    let mut ids = Vec::new();
    visit(target, includes, |_, edge| ids.extend(edge.target()));
    ids
}

fn each<'a, T>(
    list: &'a List<T>,
    edge: impl Fn(&'a T) -> Edge<'a>,
    found: &mut impl FnMut(&Condition, Edge<'a>),
) {
    list.iter().for_each(|item| found(&item.when, edge(&item.value)));
}

/// A command's inputs include the files of its tools. The edge to the tool stands for those, so that
/// they are not also built for the target platform.
fn of_command<'a>(inputs: &'a List<File>, tools: &'a List<TargetId>) -> List<Edge<'a>> {
    let mut runs: FastMap<&TargetId, Condition> = FastMap::default();
    for tool in tools {
        let when = runs.entry(&tool.value).or_insert_with(Condition::never);
        *when = when.or(&tool.when);
    }
    let inputs = inputs.iter().filter(|file| {
        let tool = file.value.owner.as_ref().and_then(|owner| runs.get(owner));
        !tool.is_some_and(|when| file.when.implies(when))
    });
    let inputs = inputs.map(|file| (file.when.clone(), Edge::File(&file.value)));
    inputs.chain(tools.iter().map(|tool| (tool.when.clone(), Edge::Tool(&tool.value)))).collect()
}

/// Every file that compiling and linking a C or C++ target reads.
pub fn cc_files(cc: &Cc) -> impl Iterator<Item = (&Condition, &File)> {
    let listed = [&cc.srcs, &cc.hdrs, &cc.other_hdrs, &cc.linker_inputs].into_iter().flatten();
    let prebuilt = cc.prebuilt.iter().map(|item| (&item.when, &item.value.file));
    listed.map(|item| (&item.when, &item.value)).chain(prebuilt)
}

/// The libraries that a C or C++ target links directly, in any configuration.
pub fn cc_libraries(target: &Target) -> impl Iterator<Item = &TargetId> {
    let cc = target.kind.cc().into_iter();
    cc.flat_map(|cc| cc.deps.values().chain(cc.implementation_deps.values()))
}

/// The external repositories in which the generated build evaluates a `glob()` of the target.
pub fn globbed_repositories(target: &Target) -> impl Iterator<Item = &Repo> {
    let globs = target.kind.cc().into_iter().flat_map(|cc| cc.src_globs.values());
    globs.map(|glob| &glob.package.repo).filter(|repo| !repo.is_main())
}

/// The repositories into which a repository has symbolic links.
pub fn linked_repositories(source: &RepositorySource) -> impl Iterator<Item = &Repo> {
    let steps = if let RepositorySource::Steps(steps) = source { steps.as_slice() } else { &[] };
    steps.iter().filter_map(|step| match step {
        Step::Link { target, .. } => Some(&target.repo),
        _ => None,
    })
}
