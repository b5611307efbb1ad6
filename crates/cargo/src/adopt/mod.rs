//! Keeps the manifests that a workspace already has true to its BUILD files.
//!
//! Each crate is matched with a target of a manifest by its root file. Only targets, features and
//! dependencies are edited, and only where the two builds differ. Everything else in a manifest is
//! its maintainers', and so is any entry marked `# keep`.

mod dependencies;
mod features;
mod package;

use std::collections::{BTreeMap, HashMap};

use toml_edit::{Array, Item, Table};
use unbazel_ir::{
    Code, CrateKind, Diagnostic, Gap, Kind, Outcome, Project, RelPath, RustCrate, Status, Subject,
    Target, TargetId,
};

use self::package::{Package, Role};
use crate::Sources;
use crate::lock::Pins;
use crate::manifest::join_paths;
use crate::plan::only_forwards;
use crate::plan::rust::crate_of;
use crate::plan::rust::flags::Flags;

pub struct Adoption {
    /// The text that each manifest should have, by its path from the workspace root.
    pub manifests: Vec<(RelPath, String)>,
    /// The outcomes of the targets that the manifests cannot build.
    pub shortfalls: Vec<Outcome>,
}

/// A crate of Bazel's, as a target of a package.
#[derive(Clone, Copy)]
struct Placed<'a> {
    target: &'a Target,
    rust: &'a RustCrate,
    role: Role,
}

struct Adopter<'a> {
    project: &'a Project,
    sources: &'a dyn Sources,
    targets: HashMap<&'a TargetId, &'a Target>,
    pins: Pins,
    /// The manifests by their folders.
    packages: BTreeMap<RelPath, Package>,
    /// The folder of each crate's package.
    folders: HashMap<&'a TargetId, RelPath>,
    placed: BTreeMap<RelPath, Vec<Placed<'a>>>,
}

pub fn adopt(project: &Project, sources: &dyn Sources) -> Result<Adoption, Diagnostic> {
    let mut adopter = Adopter {
        project,
        sources,
        targets: project.targets().map(|target| (&target.id, target)).collect(),
        pins: Pins::new(project),
        packages: BTreeMap::new(),
        folders: HashMap::new(),
        placed: BTreeMap::new(),
    };
    if !adopter.load(&RelPath::default())? {
        let help = "take `adopt` out of [cargo] in unbazel.toml, to have manifests generated";
        let message = "there is no Cargo.toml to adopt in the root of the workspace";
        return Err(
            Diagnostic::error(Code::InvalidConfiguration, message).with_help(help.to_owned())
        );
    }
    let mut crates = Vec::from_iter(project.targets().filter_map(|it| Some((it, crate_of(it)?))));
    crates.retain(|(target, _)| !target.when.buildable.is_never());
    // Libraries get packages first, so that the other targets can join them.
    crates.sort_by_key(|(_, rust)| Role::of(rust) != Role::Library);
    for (_, rust) in crates.iter().filter(|(_, rust)| is_written(rust)) {
        for folder in ancestors(&rust.root.location.path) {
            adopter.load(&folder)?;
        }
    }
    let mut reasons = BTreeMap::new();
    for (target, rust) in crates {
        reasons.extend(adopter.place(target, rust)?.err().map(|it| (&target.id.label, it)));
    }
    for (folder, placed) in adopter.placed.clone() {
        dependencies::update(&mut adopter, &folder, &placed)?;
        if let Some(package) = adopter.packages.get_mut(&folder) {
            features::update(package, &placed);
            let lacking = placed.iter().filter(|it| needs_script(it.rust) && !package.has_script);
            let reason = "its options, variables or generated files need a build script, and its package has none";
            reasons.extend(lacking.map(|it| (&it.target.id.label, reason)));
        }
    }
    let others = project.targets().filter(|target| builds_something_else(target));
    reasons.extend(others.map(|it| (&it.id.label, "adopted manifests build only Rust")));
    let shortfall = |outcome: &Outcome| {
        let reason = reasons
            .get(&outcome.label)
            .filter(|_| matches!(outcome.status, Status::Converted { .. }))?;
        let gap = Gap::new(Subject::Target(outcome.label.clone()), *reason);
        Some(Outcome { status: Status::Unsupported(gap), ..outcome.clone() })
    };
    let text =
        |(folder, package): (&RelPath, &Package)| (folder.child("Cargo.toml"), package.text());
    Ok(Adoption {
        manifests: adopter.packages.iter().map(text).collect(),
        shortfalls: project.outcomes.iter().filter_map(shortfall).collect(),
    })
}

fn ancestors(path: &RelPath) -> impl Iterator<Item = RelPath> + use<> {
    std::iter::successors(path.parent(), RelPath::parent)
}

fn is_written(rust: &RustCrate) -> bool {
    rust.root.owner.is_none() && rust.root.location.repo.is_main()
}

fn needs_script(rust: &RustCrate) -> bool {
    let flags = Flags::of(rust);
    !(rust.native_deps.is_empty() && rust.rustc_env.is_empty() && rust.build_script.is_empty())
        || [flags.cfgs, flags.link_libs, flags.link_search, flags.link_args]
            .iter()
            .any(|it| !it.is_empty())
        || rust.files().any(|file| file.owner.is_some())
}

fn builds_something_else(target: &Target) -> bool {
    match target.kind {
        Kind::Files => !target.actions.is_empty() || target.test.is_some(),
        Kind::CcLibrary(_) => !only_forwards(target),
        Kind::CcBinary(_) | Kind::PyBinary(_) => true,
        Kind::Rust(_) | Kind::External(_) => false,
    }
}

impl<'a> Adopter<'a> {
    /// Reads the manifest in a folder. Returns whether there is one.
    fn load(&mut self, folder: &RelPath) -> Result<bool, Diagnostic> {
        if !self.packages.contains_key(folder) {
            self.packages
                .extend(Package::read(self.sources, folder)?.map(|it| (folder.clone(), it)));
        }
        Ok(self.packages.contains_key(folder))
    }

    /// Finds the crate's target, or adds one. The inner error says why it can have none.
    fn place(
        &mut self,
        target: &'a Target,
        rust: &'a RustCrate,
    ) -> Result<Result<(), &'static str>, Diagnostic> {
        if !is_written(rust) {
            return Ok(Err(
                "its root is generated or in another repository, and no manifest can name it",
            ));
        }
        let root = &rust.root.location.path;
        let near = ancestors(root).filter_map(|folder| self.packages.get(&folder));
        let mut all = near.chain(self.packages.values());
        let found = all.find_map(|package| Some((package.folder.clone(), package.role_of(root)?)));
        let (folder, role) = match (found, Role::of(rust)) {
            // The unit tests of a library or a program have its root.
            (Some((folder, _)), Role::Test) => (folder, Role::Test),
            (Some(found), _) => found,
            (None, _)
                if matches!(
                    rust.kind,
                    CrateKind::Test { of: Some(_), .. } | CrateKind::DocTest { .. }
                ) =>
            {
                return Ok(Err("no package has the crate that it tests"));
            }
            (None, role) => match self.add(target, rust, role)? {
                Some(folder) => (folder, role),
                None => {
                    return Ok(Err("the package of its folder has another target in its place"));
                }
            },
        };
        self.folders.insert(&target.id, folder.clone());
        self.placed.entry(folder).or_default().push(Placed { target, rust, role });
        Ok(Ok(()))
    }

    /// Adds a target to the nearest package, or to a new one. Returns the folder of that.
    fn add(
        &mut self,
        target: &Target,
        rust: &RustCrate,
        role: Role,
    ) -> Result<Option<RelPath>, Diagnostic> {
        let own = &target.id.label.package.path;
        let is_package =
            |folder: &RelPath| self.packages.get(folder).is_some_and(|it| it.name().is_some());
        let nearest = ancestors(&rust.root.location.path).find(is_package);
        // A package above the Bazel package has another library, or belongs to other code.
        let is_near = |folder: &RelPath| {
            folder == own || folder.below(own).is_some() || role != Role::Library
        };
        let folder = nearest.filter(is_near).unwrap_or_else(|| own.clone());
        if !is_package(&folder) {
            let taken = |name: &str| self.packages.values().any(|it| it.name() == Some(name));
            let choices = &self.project.rust.choices;
            let name = choices
                .names
                .get(&target.id.label)
                .cloned()
                .unwrap_or_else(|| crate::names::of_target(&target.id));
            let name =
                if taken(&name) { format!("{name}-{}", unbazel_ir::digest(&folder)) } else { name };
            let package =
                self.packages.entry(folder.clone()).or_insert_with(|| Package::empty(&folder));
            package.declare(&name, rust);
            self.add_member(&folder);
        }
        let Some(package) = self.packages.get_mut(&folder) else { return Ok(None) };
        Ok(package.add_target(self.sources, target, rust, role)?.then_some(folder))
    }

    fn add_member(&mut self, folder: &RelPath) {
        let Some(root) = self.packages.get_mut(&RelPath::default()).filter(|_| !folder.is_empty())
        else {
            return;
        };
        let workspace =
            root.document.entry("workspace").or_insert_with(|| Item::Table(Table::new()));
        let Some(workspace) = workspace.as_table_like_mut() else { return };
        let members = workspace.entry("members").or_insert(Array::new().into());
        let Some(members) = members.as_array_mut() else { return };
        let pattern = join_paths(&[&folder.parent().unwrap_or_default(), "*"]);
        let matches = |member: &str| {
            [folder.as_str(), pattern.trim_start_matches('/')]
                .contains(&member.trim_end_matches('/'))
        };
        if !members.iter().filter_map(|it| it.as_str()).any(matches) {
            package::push(members, folder);
        }
    }
}
