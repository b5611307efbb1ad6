//! What the generated build has to contain, and under which conditions.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;
use unbazel_ir::{
    Action, Cc, Condition, ExecPath, File, Guarded, Kind, List, Outcome, Piece, Project, Repo,
    RepositorySource, Root, Step, Target, TargetId,
};

use crate::settings::testing;
use crate::shortfalls;

/// A longer condition for needing something gives way to a weaker one.
const MAX_NEED_LENGTH: usize = 8;

pub struct Plan<'a> {
    /// The targets that CMake can build, in the project's order.
    pub targets: Vec<&'a Target>,
    pub shortfalls: Vec<Outcome>,
    index: HashMap<&'a TargetId, &'a Target>,
    /// The generated files that something reads or asks for.
    needed_files: HashSet<&'a ExecPath>,
    /// Where each target is defined.
    defined: HashMap<&'a TargetId, Condition>,
    /// Where a plain build makes each target.
    built: HashMap<&'a TargetId, Condition>,
    /// Where each external repository has a target that is defined, or a file that one reads.
    used_repositories: HashMap<Repo, Condition>,
    /// The external repositories whose own files are read.
    read_repositories: HashSet<Repo>,
    /// The programs that actions run, and whether each has compiled code in it or in its runfiles.
    tools: HashMap<&'a TargetId, bool>,
    /// The targets whose runfiles reach some program.
    in_runfiles: HashSet<&'a TargetId>,
    pub has_testing: bool,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project) -> Self {
        let (left_out, shortfalls) = shortfalls::find(project);
        let targets: Vec<_> = project.targets().filter(|t| !left_out.contains(&t.id)).collect();
        let mut plan = Self {
            index: targets.iter().map(|target| (&target.id, *target)).collect(),
            has_testing: targets.iter().any(|target| is_for_tests(target)),
            targets,
            shortfalls,
            needed_files: HashSet::new(),
            defined: HashMap::new(),
            built: HashMap::new(),
            used_repositories: HashMap::new(),
            read_repositories: HashSet::new(),
            tools: HashMap::new(),
            in_runfiles: HashSet::new(),
        };
        plan.find_runfiles();
        plan.find_needed_files();
        plan.find_conditions(project);
        plan.find_repositories(project);
        plan
    }

    pub fn target(&self, id: &TargetId) -> Option<&'a Target> {
        self.index.get(id).copied()
    }

    pub fn defined(&self, id: &TargetId) -> Condition {
        self.defined.get(id).cloned().unwrap_or_else(Condition::never)
    }

    pub fn built(&self, id: &TargetId) -> Condition {
        self.built.get(id).cloned().unwrap_or_else(Condition::never)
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

    pub fn is_compiled_tool(&self, id: &TargetId) -> bool {
        self.tools.get(id) == Some(&true)
    }

    pub fn has_compiled_tools(&self) -> bool {
        self.tools.values().any(|is_compiled| *is_compiled)
    }

    pub fn needs_runfiles(&self, id: &TargetId) -> bool {
        self.in_runfiles.contains(id)
    }

    /// The actions of `target` that have to run.
    pub fn actions(&self, target: &'a Target) -> impl Iterator<Item = &'a Guarded<Action>> {
        let is_needed = |file: &File| self.needed_files.contains(&file.location);
        target.actions.iter().filter(move |action| action.value.outputs.iter().any(is_needed))
    }

    /// The files and folders of the workspace root that must appear in the execution root.
    pub fn linked_sources(&self) -> BTreeSet<&'a str> {
        let mut files: Vec<&File> = Vec::new();
        for target in self.targets.iter().filter(|target| !self.defined(&target.id).is_never()) {
            files.extend(self.actions(target).flat_map(|action| action.value.inputs.values()));
            files.extend(self.runfiles(target).map(|(_, file)| file));
            if let Kind::CcLibrary(library) = &target.kind
                && !library.virtual_includes.is_empty()
            {
                files.extend(library.cc.hdrs.values());
            }
        }
        let paths = files.into_iter().map(|file| &file.location);
        let sources = paths.filter(|path| path.root == Root::Source && path.repo.is_main());
        let names = sources.filter_map(|path| path.path.segments().next());
        names.filter(|name| !matches!(*name, "external" | "bazel-out")).collect()
    }

    fn runfiles(&self, target: &'a Target) -> impl Iterator<Item = (&'a Condition, &'a File)> {
        let symlinks = target.runfiles.symlinks.iter().map(|link| (&link.when, &link.value.1));
        let files = pairs(&target.runfiles.files).chain(pairs(&target.executable)).chain(symlinks);
        self.needs_runfiles(&target.id).then_some(files).into_iter().flatten()
    }

    /// The files that `target` reads or asks for, other than as inputs of its actions.
    fn own_files(&self, target: &'a Target) -> Vec<(&'a Condition, &'a File)> {
        let mut files: Vec<_> = self.runfiles(target).collect();
        if is_asked_for(target) {
            files.extend(pairs(&target.files));
        }
        files.extend(target.kind.cc().into_iter().flat_map(cc_files));
        files
    }

    fn files(&self, target: &'a Target) -> Vec<(Condition, &'a File)> {
        let own = self.own_files(target).into_iter().map(|(when, file)| (when.clone(), file));
        let inputs = self.actions(target).flat_map(|action| {
            pairs(&action.value.inputs).map(|(when, file)| (action.when.and(when), file))
        });
        own.chain(inputs).collect()
    }

    fn dependencies(&self, target: &'a Target) -> IndexSet<(Condition, &'a TargetId)> {
        let files = self.files(target).into_iter();
        let mut ids: IndexSet<_> =
            files.filter_map(|(when, file)| Some((when, file.owner.as_ref()?))).collect();
        let mut lists = Vec::new();
        lists.extend(
            target.kind.cc().into_iter().flat_map(|cc| [&cc.deps, &cc.implementation_deps]),
        );
        lists.extend(self.needs_runfiles(&target.id).then_some(&target.runfiles.deps));
        ids.extend(lists.into_iter().flat_map(pairs).map(|(when, id)| (when.clone(), id)));
        for action in self.actions(target) {
            ids.extend(pairs(&action.value.tools).map(|(when, id)| (action.when.and(when), id)));
        }
        ids.retain(|(_, id)| **id != target.id && self.index.contains_key(id));
        ids
    }

    fn find_runfiles(&mut self) {
        let programs = self.targets.iter().filter(|target| !target.executable.is_empty());
        let mut pending: Vec<&TargetId> = programs.map(|target| &target.id).collect();
        while let Some(id) = pending.pop() {
            if let Some(target) = self.target(id).filter(|_| self.in_runfiles.insert(id)) {
                pending.extend(target.runfiles.deps.values());
            }
        }
    }

    fn find_needed_files(&mut self) {
        let mut makers: HashMap<&ExecPath, Vec<&Action>> = HashMap::new();
        for action in self.targets.iter().flat_map(|target| target.actions.values()) {
            for output in &action.outputs {
                makers.entry(&output.location).or_default().push(action);
            }
        }
        let files = self.targets.iter().flat_map(|target| self.own_files(target));
        let mut pending: Vec<&File> = files.map(|(_, file)| file).collect();
        let mut tools = HashSet::new();
        while let Some(file) = pending.pop() {
            let Some(actions) = makers.remove(&file.location) else { continue };
            self.needed_files.insert(&file.location);
            for action in actions {
                pending.extend(action.inputs.values());
                for tool in action.tools.values() {
                    // A tool that forwards another's program runs in the tree of that.
                    let programs =
                        self.target(tool).into_iter().flat_map(|t| t.executable.values());
                    tools.extend(programs.filter_map(|program| program.owner.as_ref()));
                }
            }
        }
        self.tools = tools.into_iter().map(|id| (id, self.runs_compiled_code(id))).collect();
    }

    fn runs_compiled_code(&self, id: &'a TargetId) -> bool {
        let (mut pending, mut seen) = (vec![id], HashSet::new());
        while let Some(id) = pending.pop() {
            let Some(target) = self.target(id).filter(|_| seen.insert(id)) else { continue };
            let owners =
                self.runfiles(target).filter_map(|(_, file)| self.target(file.owner.as_ref()?));
            if owners.into_iter().any(|owner| matches!(owner.kind, Kind::CcBinary(_))) {
                return true;
            }
            pending.extend(target.runfiles.deps.values());
        }
        false
    }

    /// Passes conditions from each target down to those that it needs.
    fn find_conditions(&mut self, project: &'a Project) {
        let requested = project.outcomes.iter().filter(|outcome| outcome.requested);
        let requested: HashSet<_> = requested.map(|outcome| &outcome.label).collect();
        let edges: HashMap<_, _> =
            self.targets.iter().map(|target| (&target.id, self.dependencies(target))).collect();
        let mut waiting: HashMap<&TargetId, usize> = HashMap::new();
        for (_, id) in edges.values().flatten() {
            *waiting.entry(id).or_default() += 1;
        }

        let mut needs: HashMap<&TargetId, [IndexSet<Condition>; 2]> = HashMap::new();
        let mut ready = self.targets.clone();
        ready.retain(|target| !waiting.contains_key(&target.id));
        while let Some(target) = ready.pop() {
            let [mut defined, mut built] = needs.remove(&target.id).unwrap_or_default();
            if !matches!(target.kind, Kind::External(_)) {
                let own = if is_for_tests(target) { testing() } else { Condition::ALWAYS };
                let is_named =
                    requested.contains(&target.id.label) && target.id.variant.is_default();
                defined.extend((is_asked_for(target) || is_named).then(|| own.clone()));
                built.extend(target.by_default.then_some(own));
            }
            let [defined, built] =
                [defined, built].map(|need| weakest(need, &target.when).and(&target.when));
            for (when, id) in &edges[&target.id] {
                let [for_defined, for_built] = needs.entry(id).or_default();
                for_defined.insert(defined.and(when));
                for_built.insert(built.and(when));
                let count = waiting.entry(id).or_default();
                *count -= 1;
                ready.extend(self.target(id).filter(|_| *count == 0));
            }
            self.defined.insert(&target.id, defined);
            self.built.insert(&target.id, built);
        }
        // An aspect's actions can tie targets in a ring.
        for target in &self.targets {
            self.defined.entry(&target.id).or_insert_with(|| target.when.clone());
            self.built.entry(&target.id).or_insert_with(|| target.when.clone());
        }
    }

    fn find_repositories(&mut self, project: &'a Project) {
        let mut uses: HashMap<&Repo, IndexSet<Condition>> = HashMap::new();
        for target in &self.targets {
            let defined = self.defined(&target.id);
            uses.entry(target.id.label.repo()).or_default().insert(defined.clone());
            let files = self.files(target).into_iter();
            let mut paths: Vec<_> = files.map(|(when, file)| (when, &file.location)).collect();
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
                let globbed = cc.src_globs.values().map(|glob| glob.package.repo.clone());
                self.read_repositories.extend(globbed);
            }
            paths.retain(|(_, path)| path.root == Root::Source && !path.repo.is_main());
            for (when, path) in paths.into_iter().filter(|_| !defined.is_never()) {
                uses.entry(&path.repo).or_default().insert(defined.and(&when));
                self.read_repositories.insert(path.repo.clone());
            }
        }
        for repository in project.repositories.iter().rev().filter(|r| !r.repo.is_main()) {
            let used =
                weakest(uses.remove(&repository.repo).unwrap_or_default(), &Condition::ALWAYS);
            if let RepositorySource::Steps(steps) = &repository.source
                && self.reads(&repository.repo)
            {
                for step in steps {
                    if let Step::Link { target, .. } = step {
                        uses.entry(&target.repo).or_default().insert(used.clone());
                        self.read_repositories.insert(target.repo.clone());
                    }
                }
            }
            self.used_repositories.insert(repository.repo.clone(), used);
        }
        // A repository that is known only through mappings need not be listed.
        for (repo, conditions) in uses.into_iter().filter(|(repo, _)| !repo.is_main()) {
            let used = || weakest(conditions, &Condition::ALWAYS);
            self.used_repositories.entry(repo.clone()).or_insert_with(used);
        }
    }
}

/// Every file that a C or C++ target reads.
pub fn cc_files(cc: &Cc) -> impl Iterator<Item = (&Condition, &File)> {
    let lists = [&cc.srcs, &cc.hdrs, &cc.other_hdrs, &cc.linker_inputs];
    let prebuilt = pairs(&cc.prebuilt).map(|(when, prebuilt)| (when, &prebuilt.file));
    lists.into_iter().flat_map(pairs).chain(prebuilt)
}

pub fn pairs<T>(list: &List<T>) -> impl Iterator<Item = (&Condition, &T)> {
    list.iter().map(|item| (&item.when, &item.value))
}

fn is_for_tests(target: &Target) -> bool {
    target.testonly || target.test.is_some()
}

/// Whether the user may build `target` for its own sake.
pub fn is_asked_for(target: &Target) -> bool {
    target.by_default || (target.id.label.repo().is_main() && target.id.variant.is_default())
}

/// A short condition that holds wherever one of `needs` does, given `context`.
fn weakest(needs: IndexSet<Condition>, context: &Condition) -> Condition {
    if needs.contains(&Condition::ALWAYS) {
        return Condition::ALWAYS;
    }
    let for_tests = testing();
    let only_for_tests = || needs.iter().all(|need| need.implies(&for_tests));
    if needs.contains(&for_tests) && only_for_tests() {
        return for_tests;
    }
    let exact = Condition::any(needs.iter().cloned()).given(context);
    if exact.length() <= MAX_NEED_LENGTH {
        exact
    } else if only_for_tests() {
        for_tests
    } else {
        Condition::ALWAYS
    }
}
