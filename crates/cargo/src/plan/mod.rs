//! Which packages the workspace has, and their names and folders.

mod reach;
pub mod rust;

use std::collections::{BTreeMap, BTreeSet};

use unbazel_ir::{
    Condition, CrateKind, FastMap, FastSet, File, Kind, Layout, List, Project, RelPath, Repo,
    RepositorySource, Setting, Target, TargetId,
};
use unbazel_plan::edges::{self, globbed_repositories, linked_repositories};
use unbazel_plan::{Edge, Part, Targets};

use crate::conditions::Conditions;
use crate::format::Formatter;
use crate::lock::Pins;
use crate::names::{self, Names, kebab};
use reach::Reach;
pub use reach::only_forwards;
use rust::{features::Features, layout::Crates, native::Native, switches::Switchable};

/// The folder of everything that does not lie beside the sources.
pub const FOLDER: &str = "unbazel-crates";

/// Names that mean something to Cargo or rustc, or that our own packages and keys have.
const RESERVED: [&str; 12] = [
    "alloc",
    "build",
    "core",
    "deps",
    "examples",
    "incremental",
    "proc_macro",
    "project",
    "std",
    "test",
    "unbazel-nested",
    "unbazel-support",
];

#[derive(Clone)]
pub struct Package {
    pub name: String,
    pub folder: RelPath,
}

impl Package {
    pub fn generated(group: &str, name: String) -> Self {
        Self { folder: generated(group).child(&name), name }
    }
}

pub fn generated(path: &str) -> RelPath {
    RelPath::default().child(FOLDER).child(path)
}

/// The settings that must have a variable. Features may stand for any other.
pub enum Variables {
    All,
    Some(BTreeSet<Setting>),
}

fn used_as_files<'a>(targets: &Targets<'a>) -> FastSet<&'a TargetId> {
    let mut used = FastSet::default();
    if !targets.all.iter().any(|target| rust::crate_of(target).is_some()) {
        return used;
    }
    let users = || targets.all.iter().filter(|it| !it.when.buildable.is_never());
    for target in users() {
        edges::visit(
            target,
            |_| true,
            |_, edge| {
                let other =
                    edge.target().filter(|id| **id != target.id).and_then(|id| targets.get(id));
                let is_read = match edge {
                    Edge::Crate(_) | Edge::Listed(_) => false,
                    Edge::Runfiles(_) => other.is_some_and(|it| !it.executable.is_empty()),
                    // An alias of a crate is a library that nothing may link.
                    Edge::Library(_) | Edge::File(_) | Edge::Tool(_) => !only_forwards(target),
                };
                used.extend(
                    other.filter(|it| is_read && rust::crate_of(it).is_some()).map(|it| &it.id),
                );
            },
        );
    }
    let compiled = users().filter(|it| it.kind.cc().is_some() && !only_forwards(it));
    let linked = targets.closure(compiled.map(|it| &it.id), |it| edges::cc_libraries(it).collect());
    used.extend(linked.into_iter().filter(|id| targets.get(id).and_then(rust::crate_of).is_some()));
    used
}

pub struct Plan<'a> {
    pub project: &'a Project,
    pub layout: &'a Layout,
    pub targets: Targets<'a>,
    pub formatter: Formatter,
    pub pins: Pins,
    pub reach: Reach<'a>,
    pub conditions: Conditions<'a>,
    pub project_crate: Package,
    pub crates: Crates<'a>,
    pub native: Native<'a>,
    pub features: Features<'a>,
    /// Whether another build system calls Cargo for each target, and passes its settings as variables.
    pub is_delegated: bool,
    /// The Rust targets that some target reads, runs or links other than as a crate.
    pub used_as_files: FastSet<&'a TargetId>,
    /// The packages that build something other than Rust, or hand a Rust target to such a one.
    pub wrappers: FastMap<&'a TargetId, Package>,
    pub repositories: BTreeMap<&'a Repo, Package>,
    /// The relative path of each repository that needs no download.
    pub local_repositories: FastMap<&'a Repo, &'a str>,
    /// The targets whose wrappers others depend on.
    pub depended_on: FastSet<&'a TargetId>,
    /// The Rust targets whose programs or libraries others use as files.
    pub artifacts: FastSet<&'a TargetId>,
    /// Every generated file that some target reads or lists.
    pub used_files: FastSet<&'a File>,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project, layout: &'a Layout, variables: &Variables) -> Self {
        let targets = Targets::new(project.targets());
        let used_as_files = used_as_files(&targets);
        let switchable = Switchable::new(project, &targets, &used_as_files, variables);
        let pins = Pins::new(project);
        let reach = Reach::new(project, &targets, &switchable, &pins);
        let mut taken = Names::reserving(RESERVED).with_prefix(&project.name);
        let name = taken.claim(&format!("{}-project", kebab(&project.name).to_lowercase()), "");
        let local = project.repositories.iter().filter_map(|repository| match &repository.source {
            RepositorySource::Local(folder) => Some((&repository.repo, folder.as_str())),
            _ => None,
        });
        let mut plan = Self {
            native: Native::new(project, &reach.order),
            features: Features::default(),
            is_delegated: matches!(variables, Variables::All),
            used_as_files,
            local_repositories: local.collect(),
            project,
            layout,
            targets,
            formatter: Formatter::default(),
            pins,
            reach,
            conditions: Conditions::new(project),
            project_crate: Package { name, folder: generated("project") },
            crates: Crates::default(),
            wrappers: FastMap::default(),
            repositories: BTreeMap::new(),
            depended_on: FastSet::default(),
            artifacts: FastSet::default(),
            used_files: FastSet::default(),
        };
        plan.features = Features::new(&plan, &switchable);
        plan.conditions.settings.all.retain(|setting, _| !plan.features.settings.contains(setting));
        plan.crates = Crates::new(&plan, &mut taken);
        let (wrapped, repos) = plan.find_wrappers();
        for target in project.targets().filter(|target| wrapped.contains(&target.id)) {
            let suffix = if matches!(target.kind, Kind::Rust(_)) { "-files" } else { "" };
            let name = plan.claim_name(&mut taken, &target.id, suffix);
            plan.wrappers.insert(&target.id, Package::generated("targets", name));
        }
        for repository in project.repositories.iter().filter(|found| repos.contains(&found.repo)) {
            let repo = &repository.repo;
            let name = taken.claim(
                &kebab(&format!("{}-repository", repo.name())).to_lowercase(),
                repo.canonical(),
            );
            plan.repositories.insert(repo, Package::generated("repositories", name));
        }
        plan
    }

    /// The name of a target's package: the one in `unbazel.toml`, or else one made of its label.
    fn claim_name(&self, taken: &mut Names, id: &TargetId, suffix: &str) -> String {
        let chosen =
            self.project.rust.choices.names.get(&id.label).filter(|_| id.variant.is_default());
        let name = chosen.cloned().unwrap_or_else(|| names::of_target(id));
        taken.claim(&(name + suffix), &id.to_string())
    }

    /// Finds the targets and repositories that get a package. These are the targets that compile,
    /// generate or test something, and all that those read.
    fn find_wrappers(&mut self) -> (FastSet<&'a TargetId>, FastSet<&'a Repo>) {
        let project = self.project;
        let (mut wrapped, mut repos) = (FastSet::default(), FastSet::default());
        let mut pending: Vec<(&TargetId, List<Edge>)> = Vec::new();
        let buildable: Vec<_> =
            project.targets().filter(|target| self.is_buildable(&target.id)).collect();
        for target in buildable {
            let files = target.mentioned_files().into_iter();
            self.used_files.extend(files.filter(|file| file.owner.is_some()));
            pending.push((&target.id, self.crates.edges(self, target)));
            let has_work = match target.kind {
                Kind::Files => !target.actions.is_empty() || target.test.is_some(),
                Kind::CcLibrary(_) => !only_forwards(target),
                Kind::CcBinary(_) | Kind::PyBinary(_) => true,
                Kind::Rust(_) | Kind::External(_) => false,
            };
            if has_work && wrapped.insert(&target.id) {
                pending.push((&target.id, self.wrapper_edges(target)));
                repos.extend(globbed_repositories(target));
            }
        }
        while let Some((user, edges)) = pending.pop() {
            repos.extend(edges.values().filter_map(|edge| edge.repository()));
            for edge in edges.values() {
                let Some(target) = edge.target().and_then(|id| self.targets.get(id)) else {
                    continue;
                };
                if target.id == *user
                    || matches!(edge, Edge::Crate(_))
                    || !self.is_buildable(&target.id)
                {
                    continue;
                }
                self.depended_on.insert(&target.id);
                if !matches!(edge, Edge::Runfiles(_)) || !target.executable.is_empty() {
                    self.artifacts.insert(&target.id);
                }
                if wrapped.insert(&target.id) {
                    pending.push((&target.id, self.wrapper_edges(target)));
                }
            }
        }
        // A repository may link to the files of one that is listed before it.
        for repository in project.repositories.iter().rev() {
            if repos.contains(&repository.repo) {
                repos.extend(linked_repositories(&repository.source));
            }
        }
        repos.remove(&Repo::MAIN);
        (wrapped, repos)
    }

    /// What the wrapper of a target uses. Cargo itself supplies what compiling Rust takes.
    pub fn wrapper_edges(&self, target: &'a Target) -> List<Edge<'a>> {
        let mut edges = edges::of(target, |part| {
            matches!(part, Part::Runfiles | Part::Executable | Part::Action(_) | Part::Cc)
        });
        if let Kind::Rust(rust) = &target.kind
            && matches!(rust.kind, CrateKind::Library | CrateKind::StaticLibrary)
        {
            edges.extend(self.native.closure(target).map(|id| Edge::Library(id)));
        }
        edges
    }

    pub fn is_buildable(&self, id: &TargetId) -> bool {
        self.targets.get(id).is_some_and(|target| !self.reach.gaps.buildable(target).is_never())
    }

    /// The labels of those targets that have a wrapper. The others can be left out, because a target
    /// that depends on one is not built in the configurations where it does.
    pub fn labels(&self, ids: impl IntoIterator<Item = (Condition, &'a TargetId)>) -> List<String> {
        let wrapped = ids.into_iter().filter(|(_, id)| self.wrappers.contains_key(id));
        wrapped.map(|(when, id)| (when, id.to_string())).collect()
    }
}
