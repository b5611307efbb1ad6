//! What the generated build has to contain, and under which conditions.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;
use rayon::prelude::*;
use unbazel_ir::{
    Action, Cc, Condition, ExecPath, File, Guarded, Kind, List, Outcome, Piece, Project, Repo,
    RepositorySource, Root, Step, Target, TargetId,
};

use crate::settings::{cross_compiling, host_build, testing};
use crate::{shortfalls, tools};

/// A longer condition for needing something gives way to a weaker one.
const MAX_NEED_LENGTH: usize = 8;

/// The targets that one needs, by their places in [`Plan::targets`].
pub type Edges = Vec<(Condition, usize)>;

pub struct Plan<'a> {
    /// The targets that CMake can build, in the project's order.
    pub targets: Vec<&'a Target>,
    pub shortfalls: Vec<Outcome>,
    /// Each target's place in `targets`, and in the other lists.
    index: HashMap<&'a TargetId, usize>,
    /// The generated files that something reads or asks for.
    needed_files: HashSet<&'a ExecPath>,
    /// Where each target is defined.
    defined: Vec<Condition>,
    /// Where a plain build makes each target.
    built: Vec<Condition>,
    /// Where each external repository has a target that is defined, or a file that one reads.
    used_repositories: HashMap<Repo, Condition>,
    /// The external repositories whose own files are read.
    read_repositories: HashSet<Repo>,
    /// The programs that actions run, and whether each differs between host and target.
    tools: HashMap<&'a TargetId, bool>,
    /// The targets whose runfiles reach some program.
    in_runfiles: Vec<bool>,
    pub has_testing: bool,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project) -> Self {
        let (left_out, shortfalls) = shortfalls::find(project);
        let targets: Vec<_> = project.targets().filter(|t| !left_out.contains(&t.id)).collect();
        let mut plan = Self {
            index: targets.iter().enumerate().map(|(place, target)| (&target.id, place)).collect(),
            in_runfiles: vec![false; targets.len()],
            has_testing: targets.iter().any(|target| is_for_tests(target)),
            targets,
            shortfalls,
            needed_files: HashSet::new(),
            defined: Vec::new(),
            built: Vec::new(),
            used_repositories: HashMap::new(),
            read_repositories: HashSet::new(),
            tools: HashMap::new(),
        };
        plan.find_runfiles();
        plan.find_needed_files();
        let edges: Vec<Edges> = plan.targets.par_iter().map(|target| plan.edges(target)).collect();
        let depends_on_platform = tools::depend_on_platform(
            &plan.targets,
            &edges,
            plan.tools.keys().filter_map(|id| plan.index.get(id).copied()),
        );
        for (id, differs) in &mut plan.tools {
            *differs = plan.index.get(id).is_some_and(|place| depends_on_platform.contains(place));
        }
        plan.find_conditions(project, &edges);
        plan.find_repositories(project);
        plan
    }

    pub fn target(&self, id: &TargetId) -> Option<&'a Target> {
        self.index.get(id).map(|place| self.targets[*place])
    }

    pub fn defined(&self, id: &TargetId) -> Condition {
        self.index.get(id).map_or_else(Condition::never, |place| self.defined[*place].clone())
    }

    pub fn built(&self, id: &TargetId) -> Condition {
        self.index.get(id).map_or_else(Condition::never, |place| self.built[*place].clone())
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

    pub fn needs_runfiles(&self, id: &TargetId) -> bool {
        self.index.get(id).is_some_and(|place| self.in_runfiles[*place])
    }

    /// `pending`, and the libraries that those link.
    pub fn linked_by(&self, mut pending: Vec<&'a Target>) -> HashSet<&'a TargetId> {
        let mut found = HashSet::new();
        while let Some(target) = pending.pop() {
            if let (true, Some(cc)) = (found.insert(&target.id), target.kind.cc()) {
                let deps = cc.deps.values().chain(cc.implementation_deps.values());
                pending.extend(deps.filter_map(|id| self.target(id)));
            }
        }
        found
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

    fn edges(&self, target: &'a Target) -> Edges {
        let files = self.files(target).into_iter();
        let mut ids: Vec<_> =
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
        let others = ids.into_iter().filter(|(_, id)| **id != target.id);
        others.filter_map(|(when, id)| Some((when, *self.index.get(id)?))).collect()
    }

    fn find_runfiles(&mut self) {
        let programs = self.targets.iter().filter(|target| !target.executable.is_empty());
        let mut pending: Vec<&TargetId> = programs.map(|target| &target.id).collect();
        while let Some(id) = pending.pop() {
            if let Some(&place) = self.index.get(id)
                && !std::mem::replace(&mut self.in_runfiles[place], true)
            {
                pending.extend(self.targets[place].runfiles.deps.values());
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
        let files = self.targets.par_iter().flat_map_iter(|target| self.own_files(target));
        let mut pending: Vec<&File> =
            files.map(|(_, file)| file).filter(|file| file.owner.is_some()).collect();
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
        self.tools = tools.into_iter().map(|id| (id, false)).collect();
    }

    /// Passes conditions from each target down to those that it needs.
    fn find_conditions(&mut self, project: &'a Project, edges: &[Edges]) {
        let requested = project.outcomes.iter().filter(|outcome| outcome.requested);
        let requested: HashSet<_> = requested.map(|outcome| &outcome.label).collect();
        let mut waiting = vec![0; edges.len()];
        edges.iter().flatten().for_each(|(_, place)| waiting[*place] += 1);
        // An aspect's actions can tie targets in a ring, whose members keep these.
        self.defined = self.targets.iter().map(|target| target.when.clone()).collect();
        self.built = self.defined.clone();

        // The host's build makes only the tools that it is asked for.
        let plain = if self.has_host_tools() { !host_build() } else { Condition::ALWAYS };
        let (testing, native) = (testing(), !cross_compiling());
        let mut memo = Memo::default();
        let mut needs: Vec<[IndexSet<Condition>; 2]> = vec![Default::default(); edges.len()];
        let mut ready: Vec<usize> = (0..edges.len()).filter(|place| waiting[*place] == 0).collect();
        while let Some(place) = ready.pop() {
            let target = self.targets[place];
            let [mut defined, mut built] = std::mem::take(&mut needs[place]);
            if self.is_host_tool(&target.id) {
                built = built.iter().map(|need| memo.and(need, &native)).collect();
                // What needs it may not exist for the host.
                let mut platforms = tools::Platforms::default();
                defined.extend(defined.iter().any(|need| platforms.matter(need)).then(host_build));
            }
            if !matches!(target.kind, Kind::External(_)) {
                let own = if is_for_tests(target) { testing.clone() } else { Condition::ALWAYS };
                let is_named =
                    || target.id.variant.is_default() && requested.contains(&target.id.label);
                defined.extend((is_asked_for(target) || is_named()).then(|| own.clone()));
                built.extend(target.by_default.then(|| memo.and(&own, &plain)));
            }
            let [defined, built] =
                [defined, built].map(|need| memo.where_needed(need, &target.when));
            for (when, other) in &edges[place] {
                let [for_defined, for_built] = &mut needs[*other];
                for_defined.insert(memo.and(&defined, when));
                for_built.insert(memo.and(&built, when));
                waiting[*other] -= 1;
                ready.extend((waiting[*other] == 0).then_some(*other));
            }
            (self.defined[place], self.built[place]) = (defined, built);
        }
    }

    fn find_repositories(&mut self, project: &'a Project) {
        let mut uses: HashMap<&Repo, IndexSet<Condition>> = HashMap::new();
        let is_alone = project.repositories.iter().all(|repository| repository.repo.is_main())
            && project.packages.iter().all(|package| package.id.repo.is_main());
        for target in self.targets.iter().filter(|_| !is_alone) {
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

/// Answers that most targets of a project share.
#[derive(Default)]
struct Memo {
    both: HashMap<(Condition, Condition), Condition>,
    needed: HashMap<(Vec<Condition>, Condition), Condition>,
}

impl Memo {
    fn and(&mut self, a: &Condition, b: &Condition) -> Condition {
        if a.is_always() || b.is_always() {
            return a.and(b);
        }
        self.both.entry((a.clone(), b.clone())).or_insert_with(|| a.and(b)).clone()
    }

    /// Where a target that exists under `when` meets one of `needs`.
    fn where_needed(&mut self, needs: IndexSet<Condition>, when: &Condition) -> Condition {
        if needs.contains(&Condition::ALWAYS) {
            return when.clone();
        }
        let entry = self.needed.entry((needs.iter().cloned().collect(), when.clone()));
        entry.or_insert_with(|| weakest(needs, when).and(when)).clone()
    }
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
        return exact;
    }
    let is_common = |part: &Condition| needs.iter().all(|need| need.implies(part));
    Condition::all([for_tests.clone(), !host_build()].into_iter().filter(is_common))
}
