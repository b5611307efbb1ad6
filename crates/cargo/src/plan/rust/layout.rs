//! Which Rust targets share a package, where it lies, and what kind of build script it has.

use std::collections::{BTreeSet, HashMap, HashSet};

use unbazel_ir::{
    Condition, CrateKind, File, List, PackageId, RelPath, RustCrate, Target, TargetId,
};
use unbazel_plan::{Edge, Part, edges};

use super::crate_of;
use super::hosting::{Taken, can_join, documented_library, is_apart};
use super::naming::Namer;
use super::native::is_linked;
use super::needs::{
    is_default, is_staged, needs_entry, needs_support, reads_folder, reads_name, settings,
    source_path, unreported_files,
};
use crate::names::Names;
use crate::plan::{Package, Plan};

#[derive(Default)]
pub struct Crates<'a> {
    pub homes: HashMap<&'a TargetId, Home<'a>>,
    /// The crate in whose package each test or program lies, if it has none of its own.
    hosts: HashMap<&'a TargetId, &'a TargetId>,
    programs: HashMap<&'a TargetId, String>,
}

/// The package of a crate.
pub struct Home<'a> {
    pub owner: &'a Target,
    pub package: Package,
    pub site: Site,
    /// Cargo builds every member of a workspace, so a library that a plain build leaves out is none.
    pub is_member: bool,
    /// The tests and programs that are further targets of this package.
    pub guests: Vec<&'a Target>,
    /// Whether the crate gets a generated root, which includes the real one from a folder where the
    /// build script has gathered the written and generated sources.
    pub is_staged: bool,
    pub script: Script<'a>,
    /// The key `links`, which no two packages may share.
    pub links: Option<String>,
    pub taken: Taken<'a>,
}

/// What Cargo itself tells a crate of a package just as Bazel does.
#[derive(Clone, Copy, Default)]
pub struct Site {
    /// Whether the manifest lies in the folder of the crate's Bazel package.
    pub is_beside: bool,
    /// Whether the package has the name of the crate's target.
    pub is_namesake: bool,
}

pub enum Script<'a> {
    /// A script that prints only these. With nothing to print, the package has no script.
    Constants(Constants<'a>),
    /// The crate's `cargo_build_script`, as it is.
    Own(&'a Target),
    /// A script that uses the support crate.
    Generated,
}

#[derive(Default, PartialEq, Eq)]
pub struct Constants<'a> {
    /// Instructions such as `rustc-cfg=NAME`.
    pub settings: Vec<String>,
    /// Whether to set `CARGO_PKG_NAME` and `CARGO_PKG_DESCRIPTION` as Bazel does.
    pub sets_name: bool,
    /// Whether to set `CARGO_MANIFEST_DIR` to the folder of the Bazel package.
    pub sets_folder: bool,
    pub watched: BTreeSet<&'a File>,
}

impl<'a> Constants<'a> {
    /// `None` if the crate needs more than constants.
    pub fn of(plan: &Plan, target: &Target, rust: &'a RustCrate, site: Site) -> Option<Self> {
        let constants = Self {
            settings: settings(plan, target, rust)?,
            sets_name: !site.is_namesake && reads_name(plan, target, rust),
            sets_folder: !site.is_beside && reads_folder(rust),
            watched: unreported_files(plan, rust),
        };
        let is_at_hand = constants.watched.iter().all(|file| source_path(plan, file).is_some())
            && (!constants.sets_folder || target.id.label.repo().is_main());
        (is_at_hand && !needs_support(plan, target, rust)).then_some(constants)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Home<'_> {
    /// The site of a further target of the package.
    pub fn site_of(&self, guest: &Target) -> Site {
        let is_neighbour = guest.id.label.package == self.owner.id.label.package;
        Site { is_beside: self.site.is_beside && is_neighbour, is_namesake: false }
    }

    pub fn has_script(&self) -> bool {
        !matches!(&self.script, Script::Constants(constants) if constants.is_empty())
    }
}

impl<'a> Crates<'a> {
    pub fn new(plan: &Plan<'a>, taken: &mut Names) -> Self {
        let mut crates = Self::default();
        let mut namer = Namer::new(plan, taken);
        let rust = |target: &'a Target| {
            Some((target, crate_of(target).filter(|_| plan.is_buildable(&target.id))?))
        };
        let mut all: Vec<_> = plan.project.targets().filter_map(rust).collect();
        // A library has the first claim to the folder, and other targets join packages that exist.
        all.sort_by_key(|(_, rust)| match rust.kind {
            CrateKind::Binary => 1,
            CrateKind::Test { .. } | CrateKind::DocTest { .. } => 2,
            CrateKind::BuildScript(_) => 3,
            _ => 0,
        });
        let (mut occupied, mut run_by_us) = (HashSet::new(), HashSet::new());
        let mut links = HashSet::new();
        let mut neighbours: HashMap<&PackageId, Vec<&TargetId>> = HashMap::new();
        let mut examples: HashMap<PackageId, &TargetId> = HashMap::new();
        for (target, rust) in all {
            let (id, label) = (&target.id, &target.id.label);
            if rust.is_published {
                crates.programs.insert(id, rust.output.location.path.file_name().to_owned());
            } else if rust.kind == CrateKind::Binary {
                crates.programs.insert(id, namer.program(target, rust));
            }
            let near = neighbours.entry(&label.package).or_default();
            let folder = examples_folder(plan, target, rust);
            let shared = folder.as_ref().and_then(|folder| examples.get(folder).copied());
            if crates.join(plan, target, rust, near)
                || crates.join(plan, target, rust, shared.as_slice())
            {
                continue;
            }
            if rust.script().is_some() && !run_by_us.contains(id) {
                continue;
            }
            let is_staged = is_staged(plan, target, rust);
            let is_member = is_staged || is_member(plan, target, rust);
            let starts_examples = folder
                .filter(|_| shared.is_none())
                .and_then(|folder| Some((namer.shared_package(&folder)?, folder)));
            let (name, folder) = match starts_examples {
                Some((name, folder)) => {
                    examples.insert(folder.clone(), id);
                    (name, folder)
                }
                None => {
                    near.push(id);
                    (namer.package(target, rust), label.package.clone())
                }
            };
            let is_in_sources = plan.layout.is_in_place()
                && label.repo().is_main()
                && id.variant.is_default()
                && is_member
                && !is_staged
                && !matches!(rust.kind, CrateKind::BuildScript(_) | CrateKind::DocTest { .. })
                && occupied.insert(folder.clone());
            let site = Site {
                is_beside: is_in_sources && folder == label.package,
                is_namesake: name == *label.name,
            };
            let mut package = Package::generated("targets", name);
            if is_in_sources {
                package.folder = folder.path;
            }
            let script = script(plan, target, rust, site);
            if matches!(script, Script::Generated) {
                run_by_us.extend(rust.build_script.values());
            }
            if rust.script().is_some() {
                crates.programs.insert(id, package.name.clone());
            }
            let (guests, mut taken) = (Vec::new(), Taken::default());
            taken.add(&plan.targets, rust);
            let links = claim_links(plan, target, rust, &mut links);
            let owner = target;
            let home =
                Home { owner, package, site, is_member, guests, is_staged, script, links, taken };
            crates.homes.insert(id, home);
        }
        crates
    }

    /// Makes a test or a program a target of another's package, if one suits it. `near` are the
    /// packages of its own Bazel package.
    fn join(
        &mut self,
        plan: &Plan<'a>,
        target: &'a Target,
        rust: &'a RustCrate,
        near: &[&'a TargetId],
    ) -> bool {
        let documented = documented_library(&plan.targets, rust).map(|library| &library.id);
        let candidates = match &rust.kind {
            CrateKind::Test { of: Some(tested), .. } => vec![tested],
            CrateKind::Test { of: None, .. } | CrateKind::Binary => near.to_vec(),
            _ => Vec::new(),
        };
        let suits =
            |id: &&TargetId| self.homes.get(id).is_some_and(|it| can_join(plan, it, target, rust));
        let host = documented.or_else(|| candidates.into_iter().find(suits));
        let Some(home) = host.and_then(|host| self.homes.get_mut(host)) else { return false };
        home.guests.push(target);
        home.taken.add(&plan.targets, rust);
        let needed = Constants::of(plan, target, rust, home.site_of(target))
            .filter(|_| documented.is_none());
        if let (Script::Constants(constants), Some(needed)) = (&mut home.script, needed) {
            constants.sets_folder |= needed.sets_folder;
            constants.watched.extend(needed.watched);
        }
        self.hosts.insert(&target.id, &home.owner.id);
        true
    }

    /// The package that holds the target, as its crate or as a further target.
    pub fn home_of(&self, target: &Target) -> Option<&Home<'a>> {
        self.homes.get(self.hosts.get(&target.id).copied().unwrap_or(&target.id))
    }

    /// The name of a target in its manifest.
    pub fn name_of<'s>(&'s self, target: &Target, rust: &'s RustCrate) -> &'s str {
        self.programs.get(&target.id).unwrap_or(&rust.name)
    }

    /// What the generated build script of a crate reads.
    pub fn edges(&self, plan: &Plan<'a>, target: &'a Target) -> List<Edge<'a>> {
        let (Some(Home { script: Script::Generated, .. }), Some(rust)) =
            (self.homes.get(&target.id), crate_of(target))
        else {
            return List::new();
        };
        let mut edges = edges::of(target, |part| matches!(part, Part::Crate));
        if is_linked(rust) {
            edges.extend(plan.native.closure(target).map(|id| Edge::Library(id)));
        }
        if needs_entry(plan, target) {
            edges.extend(edges::of(target, |part| matches!(part, Part::Runfiles)));
        }
        for script in &rust.build_script {
            edges.push(script.when.clone(), Edge::Tool(&script.value));
            let program = plan.targets.get(&script.value);
            let run = program.map(|it| edges::of(it, |part| matches!(part, Part::BuildScript)));
            edges.extend_when(&script.when, &run.unwrap_or_default());
        }
        edges.retain(|edge| edge.value.target() != Some(&target.id));
        edges
    }
}

/// The folder named `examples` above a program's Bazel package. As in a workspace that people write,
/// the programs below it share one package, if they need nothing of a package of their own.
fn examples_folder(plan: &Plan, target: &Target, rust: &RustCrate) -> Option<PackageId> {
    let label = &target.id.label;
    let mut above = std::iter::successors(label.package.path.parent(), RelPath::parent);
    let path = above.find(|folder| folder.file_name() == "examples")?;
    let is_plain = rust.kind == CrateKind::Binary
        && label.repo().is_main()
        && target.id.variant.is_default()
        && rust.build_script.is_empty()
        && is_default(plan, target)
        && !is_apart(plan, target)
        && Constants::of(plan, target, rust, Site::default()).is_some_and(|it| it.is_empty());
    is_plain.then(|| PackageId { repo: label.repo().clone(), path })
}

/// A manifest can leave a test or a program out of a plain build, but not a library.
fn is_member(plan: &Plan, target: &Target, rust: &RustCrate) -> bool {
    let can_opt_out = match rust.kind {
        CrateKind::Test { .. } => true,
        // The workspace's lock file must choose the versions, and nothing here compiles the program.
        _ if rust.is_published => true,
        CrateKind::Binary => !plan.used_as_files.contains(&target.id),
        _ => false,
    };
    // A build script is needed wherever a crate that lists it is compiled.
    can_opt_out || plan.is_delegated || rust.script().is_some() || is_default(plan, target)
}

fn script<'a>(plan: &Plan<'a>, target: &Target, rust: &'a RustCrate, site: Site) -> Script<'a> {
    let Some(constants) = Constants::of(plan, target, rust, site) else {
        return Script::Generated;
    };
    match own_script(plan, target, rust) {
        _ if rust.build_script.is_empty() => Script::Constants(constants),
        Some(script) if site.is_beside && constants.is_empty() => Script::Own(script),
        _ => Script::Generated,
    }
}

/// The `links` of the crate's build script. Cargo wants each value once, and names the variables of
/// dependents in capitals. So a second user of one value gets it in another mix of cases.
fn claim_links(
    plan: &Plan,
    target: &Target,
    rust: &RustCrate,
    taken: &mut HashSet<String>,
) -> Option<String> {
    let mut scripts = rust.build_script.values().filter_map(|id| crate_of(plan.targets.get(id)?));
    let wanted =
        scripts.find_map(|it| it.script()?.links.as_ref()).filter(|_| target.test.is_none())?;
    let spelling = |mut bits: u32| {
        let mut flip = |c: char| {
            let is_flipped = c.is_ascii_alphabetic() && bits & 1 == 1;
            bits >>= u32::from(c.is_ascii_alphabetic());
            if is_flipped { char::from(c as u8 ^ 0x20) } else { c }
        };
        wanted.chars().map(&mut flip).collect::<String>()
    };
    (0..1024).map(spelling).find(|links| taken.insert(links.clone()))
}

/// The crate's build script, if Cargo would run it just as Bazel does.
fn own_script<'a>(plan: &Plan<'a>, target: &Target, rust: &RustCrate) -> Option<&'a Target> {
    let only = rust.build_script.iter().find(|script| script.when == Condition::ALWAYS)?;
    let script = plan.targets.get(&only.value)?;
    let program = crate_of(script)?;
    let run = program.script()?;
    // Cargo gives a script the features of its package, and wants one name for each dependency.
    let mut names = Taken::default();
    names.add(&plan.targets, rust);
    let features = |rust: &RustCrate| {
        HashSet::<_>::from_iter(rust.features.iter().map(|it| (it.when.clone(), it.value.clone())))
    };
    let is_plain = script.id.label.package == target.id.label.package
        && program.edition == rust.edition
        && features(program) == features(rust)
        && !names.clashes(&plan.targets, program)
        && (program.rustc_flags.is_empty() && program.rustc_env.is_empty())
        && !plan.native.needs_script(script)
        && !is_staged(plan, script, program)
        && (script.when.translated.is_always() && !plan.reach.gaps.has_any(script))
        && (run.env.is_empty() && run.tools.is_empty())
        && run.data.values().all(|file| file.owner.is_none() && file.location.repo.is_main());
    is_plain.then_some(script)
}
