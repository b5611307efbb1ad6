//! What the generated build has to contain, and under which conditions.

use std::collections::BTreeMap;

use rayon::prelude::*;
use unbazel_ir::{
    Action, Cc, Condition, ExecPath, FastMap, FastSet, File, Guarded, Kind, List, Piece, Project,
    Repo, RepositorySource, Root, Step, Target, TargetId, fingerprint,
};

use crate::needs::{Memo, Needs, weakest};
use crate::settings::{cross_compiling, host_build, testing};
use crate::tools;

/// The targets that one needs, by their places in [`Plan::targets`].
pub type Edges = Vec<(Condition, usize)>;

pub struct Plan<'a> {
    /// The targets that CMake can build, in the project's order.
    pub targets: &'a [&'a Target],
    /// Each target's place in `targets`, and in the other lists.
    index: FastMap<&'a TargetId, usize>,
    /// The generated files that something reads or asks for.
    needed_files: FastSet<&'a ExecPath>,
    /// Where each target is defined.
    defined: Vec<Condition>,
    /// Where a plain build makes each target.
    built: Vec<Condition>,
    /// Where each external repository has a target that is defined, or a file that one reads.
    used_repositories: FastMap<Repo, Condition>,
    /// The external repositories whose own files are read.
    read_repositories: FastSet<Repo>,
    /// The programs that actions run, and whether each differs between host and target.
    tools: FastMap<&'a TargetId, bool>,
    /// The targets whose runfiles reach some program.
    in_runfiles: Vec<bool>,
    /// A fingerprint of all that others need of each target, and of the repositories.
    needs: Vec<u64>,
    pub repository_needs: u64,
    pub has_testing: bool,
}

impl<'a> Plan<'a> {
    /// `among_host_tools` is for a slice of a project that has some.
    pub fn new(project: &'a Project, targets: &'a [&'a Target], among_host_tools: bool) -> Self {
        let mut plan = Self {
            index: targets.iter().enumerate().map(|(place, target)| (&target.id, place)).collect(),
            in_runfiles: vec![false; targets.len()],
            has_testing: targets.iter().any(|target| is_for_tests(target)),
            targets,
            needed_files: FastSet::default(),
            defined: Vec::new(),
            built: Vec::new(),
            used_repositories: FastMap::default(),
            read_repositories: FastSet::default(),
            tools: FastMap::default(),
            needs: Vec::new(),
            repository_needs: 0,
        };
        plan.find_runfiles();
        plan.find_needed_files();
        let edges: Vec<Edges> = plan.targets.par_iter().map(|target| plan.edges(target)).collect();
        let depends_on_platform = tools::depend_on_platform(
            plan.targets,
            &edges,
            plan.tools.keys().filter_map(|id| plan.index.get(id).copied()),
        );
        for (id, differs) in &mut plan.tools {
            *differs = plan.index.get(id).is_some_and(|place| depends_on_platform[place]);
        }
        plan.find_conditions(project, &edges, among_host_tools);
        for (place, differs) in depends_on_platform {
            plan.needs[place] = fingerprint((plan.needs[place], differs));
        }
        plan.find_repositories(project);
        plan
    }

    pub fn place(&self, id: &TargetId) -> Option<usize> {
        self.index.get(id).copied()
    }

    /// Looks a target up in a list that has an entry for each place.
    pub fn is_among(&self, chosen: &[bool], id: &TargetId) -> bool {
        self.place(id).is_some_and(|place| chosen[place])
    }

    /// A fingerprint of all that the rest of the project has to do with the target at `place`.
    pub fn demands(&self, place: usize) -> u64 {
        let target = self.targets[place];
        let outputs = target.actions.values().flat_map(|action| &action.outputs);
        let needed: Vec<_> =
            outputs.filter(|it| self.needed_files.contains(&it.location)).collect();
        let roles = (self.in_runfiles[place], self.tools.get(&target.id), target.by_default);
        fingerprint((self.needs[place], needed, roles))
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
        self.is_among(&self.in_runfiles, id)
    }

    /// For each place, whether its target is one of `roots` or a library that those link.
    pub fn linked_by(&self, roots: impl Fn(&Target) -> bool) -> Vec<bool> {
        let mut found: Vec<bool> = self.targets.iter().map(|target| roots(target)).collect();
        let mut pending: Vec<usize> = (0..found.len()).filter(|place| found[*place]).collect();
        while let Some(place) = pending.pop() {
            let cc = self.targets[place].kind.cc().into_iter();
            let deps = cc.flat_map(|cc| cc.deps.values().chain(cc.implementation_deps.values()));
            let places = deps.filter_map(|id| self.place(id));
            pending.extend(places.filter(|place| !std::mem::replace(&mut found[*place], true)));
        }
        found
    }

    /// The actions of `target` that have to run.
    pub fn actions(&self, target: &'a Target) -> impl Iterator<Item = &'a Guarded<Action>> {
        let is_needed = |file: &File| self.needed_files.contains(&file.location);
        target.actions.iter().filter(move |action| action.value.outputs.iter().any(is_needed))
    }

    /// The files and folders of the workspace root that `target` needs in the execution root.
    pub fn linked_sources(&self, target: &'a Target) -> impl Iterator<Item = &'a str> {
        let inputs = self.actions(target).flat_map(|action| action.value.inputs.values());
        let headers = match &target.kind {
            Kind::CcLibrary(it) if !it.virtual_includes.is_empty() => Some(it.cc.hdrs.values()),
            _ => None,
        };
        let runfiles = self.runfiles(target).map(|(_, file)| file);
        let files = inputs.chain(runfiles).chain(headers.into_iter().flatten());
        let paths = files.map(|file| &file.location);
        let sources = paths.filter(|path| path.root == Root::Source && path.repo.is_main());
        let names = sources.filter_map(|path| path.path.segments().next());
        names.filter(|name| !matches!(*name, "external" | "bazel-out"))
    }

    fn runfiles(&self, target: &'a Target) -> impl Iterator<Item = (&'a Condition, &'a File)> {
        let symlinks = target.runfiles.symlinks.iter().map(|link| (&link.when, &link.value.1));
        let files = pairs(&target.runfiles.files).chain(pairs(&target.executable)).chain(symlinks);
        let has_any = !(target.runfiles.is_empty() && target.executable.is_empty());
        (has_any && self.needs_runfiles(&target.id)).then_some(files).into_iter().flatten()
    }

    /// The files that `target` reads or asks for, other than as inputs of its actions.
    fn own_files(&self, target: &'a Target) -> impl Iterator<Item = (&'a Condition, &'a File)> {
        let asked_for = is_asked_for(target).then(|| pairs(&target.files)).into_iter().flatten();
        self.runfiles(target)
            .chain(asked_for)
            .chain(target.kind.cc().into_iter().flat_map(cc_files))
    }

    fn files(&self, target: &'a Target) -> impl Iterator<Item = (Condition, &'a File)> {
        let own = self.own_files(target).map(|(when, file)| (when.clone(), file));
        own.chain(self.actions(target).flat_map(|action| {
            pairs(&action.value.inputs).map(|(when, file)| (action.when.and(when), file))
        }))
    }

    fn edges(&self, target: &'a Target) -> Edges {
        let mut edges = Edges::new();
        let mut add = |when: &Condition, id: &TargetId| {
            let place = Some(id).filter(|id| **id != target.id).and_then(|id| self.place(id));
            edges.extend(place.map(|place| (when.clone(), place)));
        };
        self.files(target).for_each(|(when, file)| file.owner.iter().for_each(|id| add(&when, id)));
        let libraries =
            target.kind.cc().into_iter().flat_map(|cc| [&cc.deps, &cc.implementation_deps]);
        let runfiles = Some(&target.runfiles.deps)
            .filter(|it| !it.is_empty() && self.needs_runfiles(&target.id));
        libraries.chain(runfiles).flat_map(pairs).for_each(|(when, id)| add(when, id));
        for action in self.actions(target) {
            pairs(&action.value.tools).for_each(|(when, id)| add(&action.when.and(when), id));
        }
        edges
    }

    fn find_runfiles(&mut self) {
        let is_program = |place: &usize| !self.targets[*place].executable.is_empty();
        let mut pending: Vec<usize> = (0..self.targets.len()).filter(is_program).collect();
        while let Some(place) = pending.pop() {
            if !std::mem::replace(&mut self.in_runfiles[place], true) {
                let deps = self.targets[place].runfiles.deps.values();
                pending.extend(deps.filter_map(|id| self.place(id)));
            }
        }
    }

    fn find_needed_files(&mut self) {
        let mut makers: FastMap<&ExecPath, Vec<&Action>> = FastMap::default();
        for action in self.targets.iter().flat_map(|target| target.actions.values()) {
            for output in &action.outputs {
                makers.entry(&output.location).or_default().push(action);
            }
        }
        let files = self.targets.par_iter().flat_map_iter(|target| self.own_files(target));
        let mut pending: Vec<&File> = files
            .map(|(_, file)| file)
            .filter(|it| it.owner.is_some() && makers.contains_key(&it.location))
            .collect();
        let mut tools = FastSet::default();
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
    fn find_conditions(&mut self, project: &'a Project, edges: &[Edges], among_host_tools: bool) {
        let is_named = |id: &TargetId| {
            let found = project.outcomes.binary_search_by(|outcome| outcome.label.cmp(&id.label));
            id.variant.is_default() && found.is_ok_and(|at| project.outcomes[at].requested)
        };
        let mut waiting = vec![0; edges.len()];
        edges.iter().flatten().for_each(|(_, place)| waiting[*place] += 1);
        // An aspect's actions can tie targets in a ring, whose members keep these.
        self.defined = self.targets.iter().map(|target| target.when.clone()).collect();
        self.built = self.defined.clone();
        self.needs = vec![0; edges.len()];

        // The host's build makes only the tools that it is asked for.
        let plain = if among_host_tools || self.has_host_tools() {
            !host_build()
        } else {
            Condition::ALWAYS
        };
        let (testing, native) = (testing(), !cross_compiling());
        let mut memo = Memo::default();
        let own_needs = |target: &Target, memo: &mut Memo| -> [Option<Condition>; 2] {
            let own = if is_for_tests(target) { &testing } else { &Condition::ALWAYS };
            let is_ours = !matches!(target.kind, Kind::External(_));
            let is_defined = is_ours && (is_asked_for(target) || is_named(&target.id));
            [
                is_defined.then(|| own.clone()),
                (is_ours && target.by_default).then(|| match target.test {
                    Some(_) => memo.and(own, &plain),
                    None => memo.and(own, &plain).and(&!&target.skipped),
                }),
            ]
        };
        let mut needs: Vec<[Needs; 2]> = vec![Default::default(); edges.len()];
        // Most targets are needed always, so that the needs of others do not have to be gathered.
        for (target, needs) in
            self.targets.iter().zip(&mut needs).filter(|(it, _)| !self.is_host_tool(&it.id))
        {
            for (own, needs) in own_needs(target, &mut memo).into_iter().zip(needs) {
                own.into_iter().filter(Condition::is_always).for_each(|own| needs.add(own));
            }
        }
        let mut ready: Vec<usize> = (0..edges.len()).filter(|place| waiting[*place] == 0).collect();
        while let Some(place) = ready.pop() {
            let target = self.targets[place];
            let [mut defined, mut built] = std::mem::take(&mut needs[place]);
            if self.is_host_tool(&target.id) {
                built = built.iter().map(|need| memo.and(need, &native)).collect();
                // What needs it may not exist for the host.
                let mut platforms = tools::Platforms::default();
                if defined.iter().any(|need| platforms.matter(need)) {
                    defined.add(host_build());
                }
            }
            for (own, needs) in
                own_needs(target, &mut memo).into_iter().zip([&mut defined, &mut built])
            {
                own.into_iter().for_each(|own| needs.add(own));
            }
            let essences = [defined, built].map(|needs| needs.essence(&testing));
            self.needs[place] = fingerprint(&essences);
            let found = essences.map(|essence| memo.where_needed(essence, &target.when));
            for (when, other) in &edges[place] {
                for (needs, found) in
                    needs[*other].iter_mut().zip(&found).filter(|(it, _)| !it.is_always())
                {
                    needs.add(memo.and(found, when));
                }
                waiting[*other] -= 1;
                ready.extend((waiting[*other] == 0).then_some(*other));
            }
            [self.defined[place], self.built[place]] = found;
        }
    }

    fn find_repositories(&mut self, project: &'a Project) {
        let mut uses: BTreeMap<&Repo, Needs> = BTreeMap::new();
        let is_alone = project.repositories.iter().all(|repository| repository.repo.is_main())
            && project.packages.iter().all(|package| package.id.repo.is_main());
        for target in self.targets.iter().filter(|_| !is_alone) {
            let defined = self.defined(&target.id);
            uses.entry(target.id.label.repo()).or_default().add(defined.clone());
            let files = self.files(target);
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
                uses.entry(&path.repo).or_default().add(defined.and(&when));
                self.read_repositories.insert(path.repo.clone());
            }
        }
        uses.remove(&Repo::MAIN);
        let for_tests = testing();
        let essences = uses.iter().map(|(repo, needs)| (repo, needs.essence(&for_tests)));
        self.repository_needs = fingerprint(Vec::from_iter(essences));
        let anywhere = |needs: Needs| weakest(&needs.essence(&for_tests), &Condition::ALWAYS);
        for repository in project.repositories.iter().rev().filter(|r| !r.repo.is_main()) {
            let used = anywhere(uses.remove(&repository.repo).unwrap_or_default());
            if let RepositorySource::Steps(steps) = &repository.source
                && self.reads(&repository.repo)
            {
                for step in steps {
                    if let Step::Link { target, .. } = step {
                        uses.entry(&target.repo).or_default().add(used.clone());
                        self.read_repositories.insert(target.repo.clone());
                    }
                }
            }
            self.used_repositories.insert(repository.repo.clone(), used);
        }
        // A repository that is known only through mappings need not be listed.
        for (repo, conditions) in uses.into_iter().filter(|(repo, _)| !repo.is_main()) {
            let used = || anywhere(conditions);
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
