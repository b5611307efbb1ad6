//! `Cargo.lock`, with the versions that Bazel uses.
//!
//! Cargo keeps every version that it finds in a lock file, drops the crates that nothing needs, and
//! adds the workspace's own. So the crates of Bazel's lock files are all that has to be written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use semver::Version;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};
use unbazel_ir::{CargoDependency, Gap, Kind, Project, Subject, Target};

/// A crate's name, and the part of its version that Cargo allows only once in a build.
type Series = (String, [u64; 3]);

fn series(name: &str, version: &Version) -> Series {
    let numbers = match (version.major, version.minor) {
        (0, 0) => [0, 0, version.patch],
        (0, minor) => [0, minor, 0],
        (major, _) => [major, 0, 0],
    };
    (name.to_owned(), numbers)
}

/// The entries of lock files for crates from elsewhere, by series and source. The newest counts.
fn entries<'a>(
    locks: impl IntoIterator<Item = &'a str>,
) -> BTreeMap<(Series, String), (Version, Table)> {
    let mut found: BTreeMap<_, (Version, Table)> = BTreeMap::new();
    for lock in locks.into_iter().filter_map(|text| text.parse::<DocumentMut>().ok()) {
        for entry in lock.get("package").and_then(Item::as_array_of_tables).into_iter().flatten() {
            let [Some(name), Some(version), Some(source)] =
                ["name", "version", "source"].map(|key| entry.get(key).and_then(Item::as_str))
            else {
                continue;
            };
            let Ok(version) = Version::parse(version) else { continue };
            let key = (series(name, &version), source.to_owned());
            if found.get(&key).is_none_or(|(other, _)| *other < version) {
                found.insert(key, (version, entry.clone()));
            }
        }
    }
    found
}

/// The text that the workspace's `Cargo.lock` should have, given the one that it has. `None` if Bazel
/// has no lock file.
pub fn lock_file(project: &Project, found: Option<&str>) -> Option<String> {
    let wanted = entries(project.rust.locks.iter().map(String::as_str));
    if wanted.is_empty() {
        return None;
    }
    let mut all = entries(found);
    let agrees = |(key, (version, _)): (&_, &(Version, Table))| {
        wanted.get(key).is_none_or(|it| it.0 == *version)
    };
    // A crate that is missing has its own version pinned by the manifest. If Cargo then chooses other
    // versions for its dependencies, the next run mends those.
    if let Some(found) = found.filter(|it| it.contains("[[package]]") && all.iter().all(agrees)) {
        return Some(found.to_owned());
    }
    // The crates that only Cargo's build needs keep their versions.
    all.extend(wanted);
    let mut lock = DocumentMut::new();
    lock["version"] = value(4);
    let fresh = |(_, entry): (Version, Table)| {
        Table::from_iter(entry.iter().map(|(key, item)| (key, item.clone())))
    };
    lock["package"] = Item::ArrayOfTables(ArrayOfTables::from_iter(all.into_values().map(fresh)));
    Some(format!("# The versions that Bazel uses. Cargo completes this file.\n{lock}"))
}

fn published(project: &Project) -> impl Iterator<Item = (&Target, &CargoDependency)> {
    project.targets().filter_map(|target| match &target.kind {
        Kind::External(external) => {
            Some((target, external.cargo.as_ref().filter(|it| it.git.is_none())?))
        }
        _ => None,
    })
}

fn pin(cargo: &CargoDependency) -> Option<(Series, Version)> {
    let version = Version::parse(cargo.version.as_ref()?.strip_prefix('=')?).ok()?;
    Some((series(&cargo.package, &version), version))
}

/// The newest version that any hub pins in each series. Cargo refuses a workspace that pins two.
pub struct Pins(BTreeMap<Series, Version>);

impl Pins {
    pub fn new(project: &Project) -> Self {
        let mut pins = Vec::from_iter(published(project).filter_map(|(_, cargo)| pin(cargo)));
        if !pins.is_empty() {
            // A crate that one hub pins may be newer as an indirect dependency of another.
            let locked = entries(project.rust.locks.iter().map(String::as_str));
            let locked = locked.into_iter().filter(|it| !it.0.1.starts_with("git+"));
            let without_build = |version| Version { build: Default::default(), ..version };
            pins.extend(locked.map(|((series, _), (version, _))| (series, without_build(version))));
        }
        pins.sort();
        Self(pins.into_iter().collect())
    }

    /// The version requirement to write.
    pub fn requirement(&self, cargo: &CargoDependency) -> Option<String> {
        let newest =
            pin(cargo).filter(|_| cargo.git.is_none()).and_then(|(series, _)| self.0.get(&series));
        newest.map(|version| format!("={version}")).or_else(|| cargo.version.clone())
    }
}

/// A gap for each hub whose crates Cargo builds with another hub's versions or features.
pub fn gaps(project: &Project, pins: &Pins) -> Vec<Arc<Gap>> {
    let mut features: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    let key = |cargo: &CargoDependency| (cargo.package.clone(), pins.requirement(cargo));
    let asked = |cargo| {
        let CargoDependency { features, default_features, .. }: &CargoDependency = cargo;
        BTreeSet::from_iter(
            features.iter().map(String::as_str).chain(default_features.then_some("default")),
        )
    };
    let in_hubs = || {
        published(project)
            .filter(|(target, _)| !target.id.label.repo().name().starts_with("rules_rust"))
    };
    in_hubs().for_each(|(_, cargo)| features.entry(key(cargo)).or_default().extend(asked(cargo)));
    let mut changed: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for (target, cargo) in in_hubs() {
        if pins.requirement(cargo) != cargo.version || features[&key(cargo)] != asked(cargo) {
            changed.entry(target.id.label.repo()).or_default().insert(&cargo.package);
        }
    }
    let gap = |(hub, names): (&unbazel_ir::Repo, BTreeSet<&str>)| {
        let names = Vec::from_iter(names).join(", ");
        let reason = format!(
            "Cargo builds each crate once, so these get the version or features of another hub: {names}"
        );
        Gap::new(Subject::Repository(hub.clone()), reason)
    };
    changed.into_iter().map(gap).collect()
}
