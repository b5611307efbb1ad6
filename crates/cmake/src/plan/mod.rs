//! Which targets, actions and repositories the CMake build contains, and under which conditions.
//!
//! A *tool* is a program that an action runs. A *host tool* is one that differs between platforms,
//! so that a cross build must make it in a second build tree, the *host build*.

mod limits;
mod needs;
pub mod runfiles;
mod tools;

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use unbazel_ir::graph::reachable;
use unbazel_ir::{
    Action, Bundling, Condition, ExecPath, FastMap, FastSet, File, Guarded, HEADER_EXTENSIONS,
    Kind, Language, List, Outcome, Piece, Project, Repo, Root, Runfiles, Status, Target, TargetId,
};
use unbazel_plan::{Gaps, Graph, Part, Reasons, Targets, edges};

use crate::settings::testing;
use needs::{normalized, short_union};
use runfiles::Forms;

pub struct Plan<'a> {
    /// The project's targets, without those that a gap of this back end always blocks.
    pub targets: Targets<'a>,
    pub gaps: Gaps<'a>,
    /// The generated files that some target reads, or that the user may ask for.
    needed_files: FastSet<&'a ExecPath>,
    /// For each target, the condition under which the build defines it.
    defined: Vec<Condition>,
    /// For each target, the condition under which it is part of `all`.
    built: Vec<Condition>,
    /// For each external repository, the condition under which the build defines one of its targets
    /// or reads one of its files.
    used_repositories: FastMap<Repo, Condition>,
    /// The external repositories whose source files are read.
    read_repositories: FastSet<Repo>,
    /// The programs that actions run, and whether each differs between host and target platform.
    tools: FastMap<&'a TargetId, bool>,
    /// Whether each target at or below a tool differs between platforms, by the target's index.
    depends_on_platform: FastMap<usize, bool>,
    /// The indexes of the targets whose runfiles are part of some program's.
    in_runfiles: FastSet<usize>,
    forms: Forms<'a>,
    /// The generated files that anything but a compiler reads, so that their line ends matter.
    read_as_bytes: FastSet<&'a ExecPath>,
    /// The targets whose runfiles another target includes.
    included: FastSet<&'a TargetId>,
    pub has_testing: bool,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project) -> Self {
        let gaps = limits::gaps(project);
        let is_kept = |it: &&Target| !gaps.has_any(it) || !gaps.buildable(it).is_never();
        let targets = Targets::new(project.targets().filter(is_kept));
        let is_program = |target: &Target| !target.executable.is_empty();
        let mut plan = Self {
            in_runfiles: closure(&targets, is_program, |target| target.runfiles.deps.values()),
            has_testing: targets.all.iter().any(|target| is_for_tests(target)),
            targets,
            gaps,
            needed_files: FastSet::default(),
            defined: Vec::new(),
            built: Vec::new(),
            used_repositories: FastMap::default(),
            read_repositories: FastSet::default(),
            tools: FastMap::default(),
            depends_on_platform: FastMap::default(),
            forms: Forms::default(),
            read_as_bytes: FastSet::default(),
            included: FastSet::default(),
        };
        let users = plan.in_runfiles.iter().map(|index| plan.targets.all[*index]);
        plan.included = users.flat_map(|target| target.runfiles.deps.values()).collect();
        plan.find_needed_files();
        plan.find_forms();
        let graph = Graph::new(&plan.targets, |index, part| plan.builds(index, part));
        let tools = plan.tools.keys().filter_map(|id| plan.targets.index(id));
        plan.depends_on_platform = tools::depend_on_platform(&graph, tools);
        for (id, differs) in &mut plan.tools {
            *differs = plan.targets.index(id).is_some_and(|it| plan.depends_on_platform[&it]);
        }
        let has_host_tools = plan.has_host_tools();
        (plan.defined, plan.built) = rayon::join(
            || needs::defined(project, &plan, &graph),
            || needs::built(project, &plan, &graph, has_host_tools),
        );
        plan.find_repositories(project);
        plan
    }

    /// The outcomes of the targets that have gaps under CMake. Their causes are sorted, so that the
    /// order of a target's dependencies makes no difference.
    pub fn outcomes(&self, project: &Project) -> Vec<Outcome> {
        let mut outcomes = self.gaps.outcomes(project, |_, _| false);
        for outcome in &mut outcomes {
            if let Status::Blocked(causes) = &mut outcome.status {
                Arc::make_mut(causes).sort();
            }
        }
        outcomes
    }

    pub fn defined(&self, id: &TargetId) -> Condition {
        self.targets.index(id).map_or_else(Condition::never, |it| self.defined[it].clone())
    }

    pub fn built(&self, id: &TargetId) -> Condition {
        self.targets.index(id).map_or_else(Condition::never, |it| self.built[it].clone())
    }

    pub fn uses(&self, repo: &Repo) -> Condition {
        let unlisted = || Condition::constant(repo.is_main());
        self.used_repositories.get(repo).cloned().unwrap_or_else(unlisted)
    }

    pub fn reads(&self, repo: &Repo) -> bool {
        self.read_repositories.contains(repo)
    }

    pub fn is_tool(&self, id: &TargetId) -> bool {
        self.tools.contains_key(id)
    }

    pub fn is_host_tool(&self, id: &TargetId) -> bool {
        self.tools.get(id) == Some(&true)
    }

    pub fn has_host_tools(&self) -> bool {
        self.tools.values().any(|differs| *differs)
    }

    pub fn is_included(&self, id: &TargetId) -> bool {
        self.included.contains(id)
    }

    /// Whether it is a generated source or header that only compilers read. They take any line end alike.
    pub fn is_only_compiled(&self, file: &File) -> bool {
        is_source_or_header(file) && !self.read_as_bytes.contains(&file.location)
    }

    /// The indexes of the targets that `is_root` picks, and of all the libraries that those link.
    pub fn linked_by(&self, is_root: impl Fn(&Target) -> bool) -> FastSet<usize> {
        closure(&self.targets, is_root, edges::cc_libraries)
    }

    /// The actions of `target` that have to run.
    pub fn actions(&self, target: &'a Target) -> impl Iterator<Item = &'a Guarded<Action>> {
        target.actions.iter().filter(|action| self.runs(&action.value))
    }

    fn runs(&self, action: &Action) -> bool {
        action.outputs.iter().any(|file| self.needed_files.contains(&file.location))
    }

    /// Whether the build has a use for this part of the target at `index`.
    fn builds(&self, index: usize, part: Part) -> bool {
        match part {
            Part::Runfiles | Part::Executable => self.in_runfiles.contains(&index),
            Part::Action(action) => self.runs(action),
            Part::Cc => true,
            Part::DefaultOutputs => is_asked_for(self.targets.all[index]),
            Part::Crate | Part::BuildScript => false,
        }
    }

    /// Follows the generated files that targets use back through the actions that make them.
    fn find_needed_files(&mut self) {
        let actions = actions_by_output(self.targets.all.iter().flat_map(|it| it.actions.values()));
        let made = |file: &'a File| {
            Some(&file.location).filter(|path| file.owner.is_some() && actions.contains_key(path))
        };
        let used_by = |(index, target): (usize, &&'a Target)| {
            let mut paths = Vec::new();
            // No action counts as needed yet, so this finds what the other parts use.
            let builds = |part: Part| self.builds(index, part);
            edges::visit(target, builds, |_, edge| paths.extend(edge.file().and_then(made)));
            paths
        };
        let roots: Vec<_> =
            self.targets.all.par_iter().enumerate().flat_map_iter(used_by).collect();
        // An action with thousands of outputs is followed once.
        let (mut running, mut seen) = (Vec::<&Action>::new(), FastSet::default());
        self.needed_files = reachable(roots, |path| {
            let start = running.len();
            running.extend(actions[path].iter().filter(|it| seen.insert(std::ptr::from_ref(**it))));
            let inputs = running[start..].iter().flat_map(|action| action.inputs.values());
            Vec::from_iter(inputs.filter_map(made))
        });
        let of_target = |(index, target): (usize, &&'a Target)| {
            let of_compiler =
                target.kind.cc().into_iter().flat_map(|cc| cc.compiler_inputs.values());
            let Runfiles { files, symlinks, .. } = &target.runfiles;
            let runfiles = files.values().chain(symlinks.values().map(|(_, file)| file));
            let is_laid_out = self.in_runfiles.contains(&index);
            of_compiler.chain(runfiles.filter(move |_| is_laid_out))
        };
        let inputs = running.iter().flat_map(|action| action.inputs.values());
        let read = self.targets.all.iter().enumerate().flat_map(of_target).chain(inputs);
        let read = read.filter(|file| file.owner.is_some() && is_source_or_header(file));
        self.read_as_bytes = read.map(|file| &file.location).collect();
        let tools = running.iter().flat_map(|action| action.tools.values());
        let tools = tools.filter_map(|id| self.targets.get(id));
        // A tool that forwards another target's program runs in that target's runfiles tree.
        let programs = tools.flat_map(|tool| tool.executable.values());
        self.tools = programs.filter_map(|it| Some((it.owner.as_ref()?, false))).collect();
    }

    fn find_repositories(&mut self, project: &'a Project) {
        let mut uses: BTreeMap<&Repo, Reasons> = BTreeMap::new();
        let is_alone = project.repositories.iter().all(|repository| repository.repo.is_main())
            && project.packages.iter().all(|package| package.id.repo.is_main());
        for (index, target) in self.targets.all.iter().enumerate().filter(|_| !is_alone) {
            let defined = &self.defined[index];
            uses.entry(target.id.label.repo()).or_default().add(defined.clone());
            self.read_repositories.extend(edges::globbed_repositories(target).cloned());
            let (mut paths, builds) = (Vec::new(), |part: Part| self.builds(index, part));
            edges::visit(target, builds, |when, edge| {
                paths.extend(edge.file().map(|file| (when.clone(), &file.location)));
            });
            if let Some(cc) = target.kind.cc() {
                paths
                    .extend(cc.includes.iter().map(|item| (item.when.clone(), &item.value.folder)));
                for word in
                    [&cc.copts, &cc.conlyopts, &cc.cxxopts, &cc.linkopts].into_iter().flatten()
                {
                    paths.extend(word.value.0.iter().filter_map(|piece| match piece {
                        Piece::Path(path) => Some((word.when.clone(), path)),
                        Piece::Text(_) => None,
                    }));
                }
            }
            paths.retain(|(_, path)| path.root == Root::Source && !path.repo.is_main());
            for (when, path) in paths.into_iter().filter(|_| !defined.is_never()) {
                uses.entry(&path.repo).or_default().add(defined.and(&when));
                self.read_repositories.insert(path.repo.clone());
            }
        }
        uses.remove(&Repo::MAIN);
        let testing = testing();
        let anywhere = |it: Reasons| short_union(&normalized(&it, &testing), &Condition::ALWAYS);
        // A repository may link to the files of one that is listed before it.
        for repository in project.repositories.iter().rev().filter(|r| !r.repo.is_main()) {
            let used = anywhere(uses.remove(&repository.repo).unwrap_or_default());
            if self.reads(&repository.repo) {
                for repo in edges::linked_repositories(&repository.source) {
                    uses.entry(repo).or_default().add(used.clone());
                    self.read_repositories.insert(repo.clone());
                }
            }
            self.used_repositories.insert(repository.repo.clone(), used);
        }
        // A repository that is known only through mappings may be missing from the project's list.
        for (repo, conditions) in uses.into_iter().filter(|(repo, _)| !repo.is_main()) {
            let used = || anywhere(conditions);
            self.used_repositories.entry(repo.clone()).or_insert_with(used);
        }
    }
}

/// The indexes of the targets that `is_root` picks, and of all that `successors` leads to from them.
pub fn closure<'a, I: Iterator<Item = &'a TargetId>>(
    targets: &Targets<'a>,
    is_root: impl Fn(&'a Target) -> bool,
    successors: impl Fn(&'a Target) -> I,
) -> FastSet<usize> {
    let roots = (0..targets.all.len()).filter(|index| is_root(targets.all[*index]));
    reachable(roots, |index| successors(targets.all[index]).filter_map(|id| targets.index(id)))
}

/// The actions that make each file. Several can make one file under conditions that exclude each other.
pub fn actions_by_output<'a>(
    actions: impl Iterator<Item = &'a Action>,
) -> FastMap<&'a ExecPath, Vec<&'a Action>> {
    let mut by_output: FastMap<_, Vec<_>> = FastMap::default();
    for action in actions {
        action
            .outputs
            .iter()
            .for_each(|it| by_output.entry(&it.location).or_default().push(action));
    }
    by_output
}

pub fn pairs<T>(list: &List<T>) -> impl Iterator<Item = (&Condition, &T)> {
    list.iter().map(|item| (&item.when, &item.value))
}

pub fn is_source_or_header(file: &File) -> bool {
    Language::of(file.extension()).is_some() || HEADER_EXTENSIONS.contains(&file.extension())
}

pub fn is_for_tests(target: &Target) -> bool {
    target.testonly || target.test.is_some()
}

/// Whether the user may build `target` for its own sake.
pub fn is_asked_for(target: &Target) -> bool {
    let is_ours = target.id.label.repo().is_main() && target.id.variant.is_default();
    target.by_default || (is_ours && !is_objects(target))
}

/// Whether it only compiles the sources of a private library for a bundle.
pub fn is_objects(target: &Target) -> bool {
    matches!(&target.kind, Kind::CcLibrary(library) if library.bundling == Bundling::Objects)
}
