//! Which packages the workspace has, and their names and folders.

use std::collections::BTreeMap;

use unbazel_ir::{
    Condition, CrateKind, FastMap, FastSet, File, Kind, Layout, List, Project, RelPath, Repo,
    RepositorySource, Step, Target, TargetId,
};

use crate::conditions::Conditions;
use crate::edges::{self, Need, Needs};
use crate::names::{self, Names, kebab};
use crate::reach::{Index, Reach};
use crate::rust::{Crates, Native, Optional};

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

pub struct Plan<'a> {
    pub project: &'a Project,
    pub layout: &'a Layout,
    pub index: Index<'a>,
    pub reach: Reach<'a>,
    pub conditions: Conditions<'a>,
    pub project_crate: Package,
    pub crates: Crates<'a>,
    pub native: Native<'a>,
    pub optional: Optional<'a>,
    /// The packages that build something other than Rust, or hand a Rust target to such a one.
    pub wrappers: FastMap<&'a TargetId, Package>,
    pub repositories: BTreeMap<&'a Repo, Package>,
    /// The way to each repository that is a folder already.
    pub local_repositories: FastMap<&'a Repo, &'a str>,
    /// The targets whose wrappers others depend on.
    pub depended_on: FastSet<&'a TargetId>,
    /// The Rust targets whose programs or libraries others use as files.
    pub artifacts: FastSet<&'a TargetId>,
    /// Every generated file that some target reads or lists.
    pub used_files: FastSet<&'a File>,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project, layout: &'a Layout) -> Self {
        let index = project.index();
        let reach = Reach::new(project, &index);
        let mut taken = Names::reserving(RESERVED).with_prefix(&project.name);
        let name = taken.claim(&format!("{}-project", kebab(&project.name).to_lowercase()), "");
        let local = project.repositories.iter().filter_map(|repository| match &repository.source {
            RepositorySource::Local(folder) => Some((&repository.repo, folder.as_str())),
            _ => None,
        });
        let mut plan = Self {
            native: Native::new(&reach.order),
            optional: Optional::default(),
            local_repositories: local.collect(),
            project,
            layout,
            index,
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
        plan.crates = Crates::new(&plan, &mut taken);
        plan.optional = Optional::new(&plan);
        let (wrapped, repos) = plan.find_wrappers();
        for target in project.targets().filter(|target| wrapped.contains(&target.id)) {
            let suffix = if matches!(target.kind, Kind::Rust(_)) { "-files" } else { "" };
            let name =
                taken.claim(&(names::of_target(&target.id) + suffix), &target.id.to_string());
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

    /// The targets that have work to do, and all the targets and repositories that they read.
    fn find_wrappers(&mut self) -> (FastSet<&'a TargetId>, FastSet<&'a Repo>) {
        let project = self.project;
        let (mut wrapped, mut repos) = (FastSet::default(), FastSet::default());
        let mut pending: Vec<(&TargetId, Needs)> = Vec::new();
        let buildable: Vec<_> =
            project.targets().filter(|target| self.is_buildable(&target.id)).collect();
        for target in buildable {
            let files = target.mentioned_files().into_iter();
            self.used_files.extend(files.filter(|file| file.owner.is_some()));
            pending.push((&target.id, self.crates.needs(self, target)));
            let has_work = match target.kind {
                Kind::Files => !target.actions.is_empty() || target.test.is_some(),
                Kind::CcLibrary(_) => !edges::only_forwards(target),
                Kind::CcBinary(_) | Kind::PyBinary(_) => true,
                Kind::Rust(_) | Kind::External(_) => false,
            };
            if has_work && wrapped.insert(&target.id) {
                pending.push((&target.id, self.wrapper_needs(target)));
                repos.extend(globbed_repositories(target));
            }
        }
        while let Some((user, needs)) = pending.pop() {
            repos.extend(needs.values().filter_map(|need| need.repository()));
            for need in needs.values() {
                let Some(&target) = need.target().and_then(|id| self.index.get(id)) else {
                    continue;
                };
                if target.id == *user
                    || matches!(need, Need::Crate(_))
                    || !self.is_buildable(&target.id)
                {
                    continue;
                }
                self.depended_on.insert(&target.id);
                if !matches!(need, Need::Runfiles(_)) || !target.executable.is_empty() {
                    self.artifacts.insert(&target.id);
                }
                if wrapped.insert(&target.id) {
                    pending.push((&target.id, self.wrapper_needs(target)));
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

    pub fn wrapper_needs(&self, target: &'a Target) -> Needs<'a> {
        let mut needs = edges::of_wrapper(target);
        if let Kind::Rust(rust) = &target.kind
            && matches!(rust.kind, CrateKind::Library | CrateKind::StaticLibrary)
        {
            needs.extend(self.native.closure(target).map(|id| Need::Library(id)));
        }
        needs
    }

    pub fn is_buildable(&self, id: &TargetId) -> bool {
        self.index.get(id).is_some_and(|target| !self.reach.buildable(target).is_never())
    }

    /// The list without the targets that have no wrapper: under their conditions, whatever lists
    /// them is not built.
    pub fn labels(&self, ids: impl IntoIterator<Item = (Condition, &'a TargetId)>) -> List<String> {
        let wrapped = ids.into_iter().filter(|(_, id)| self.wrappers.contains_key(id));
        wrapped.map(|(when, id)| (when, id.to_string())).collect()
    }
}

pub fn globbed_repositories(target: &Target) -> impl Iterator<Item = &Repo> {
    let globs = target.kind.cc().into_iter().flat_map(|cc| cc.src_globs.values());
    globs.map(|glob| &glob.package.repo).filter(|repo| !repo.is_main())
}

pub fn linked_repositories(source: &RepositorySource) -> impl Iterator<Item = &Repo> {
    let steps = match source {
        RepositorySource::Steps(steps) => steps.as_slice(),
        _ => &[],
    };
    steps.iter().filter_map(|step| match step {
        Step::Link { target, .. } => Some(&target.repo),
        _ => None,
    })
}
