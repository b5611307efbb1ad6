//! Analysing a few changed packages apart from the rest of the workspace.
//!
//! A slice is analysed twice, with the old files and with the new. The rest of the workspace need
//! not be if nothing that it can see has changed, and the [`Borders`] of the last run say what it can.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use camino::Utf8Path;
use indexmap::IndexSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbazel_ir::{
    FastSet, Kind, Label, PackageId, Project, RelPath, Repo, Target, TargetId, Variant, fingerprint,
};

use super::analyzer::{Analyzer, Edge};
use super::node::{Analyzed, Dep};
use crate::Workspace;
use crate::disk::{EntryKind, Listing};
use crate::files::Readers;
use crate::loading::{Implementation, Package, Rule, marks_folder};

/// Built-in rules that nothing finds but by depending on them.
#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    "cc_library", "cc_test", "cc_binary", "cc_import", "py_library", "py_test", "py_binary",
    "filegroup", "genrule", "sh_library", "sh_test", "sh_binary",
];
/// Like those, these read no more of a dependency than [`face_of`] has.
#[rustfmt::skip]
const SHALLOW: &[&str] = &[
    "alias", "test_suite", "config_setting", "config_setting_group", "constraint_setting", "constraint_value",
];
/// Any rule reads more of the targets in these attributes.
const DEEP_ATTRS: [&str; 3] = ["dynamic_deps", "output_group", "toolchains"];

/// A slice is analysed twice, so it pays only if the workspace is this many times as large.
const MIN_RATIO: usize = 4;

fn is_one_of(kinds: &[&str], rule: &Rule) -> bool {
    matches!(rule.class.implementation, Implementation::Native(_)) && kinds.contains(&rule.kind())
}

/// Whether a target may read anything of all that lies below it.
pub(super) fn inspects(rule: &Rule, variant: &Variant) -> bool {
    !variant.is_default()
        || !(is_one_of(ORDINARY, rule) || is_one_of(SHALLOW, rule))
        || DEEP_ATTRS.iter().any(|name| rule.given(name).is_some())
}

/// What each package of the main repository is to the others.
#[derive(Default, Serialize, Deserialize)]
pub struct Borders(BTreeMap<String, Border>);

#[derive(Default, Serialize, Deserialize)]
struct Border {
    is_requested: bool,
    /// Its `config_setting`s name values, which any package may come to read.
    names_values: bool,
    /// Another package [`inspects`] it.
    is_inspected: bool,
    /// The names in it that other packages depend on.
    used: BTreeSet<String>,
}

/// The crossings of borders that the analyzer has met so far.
#[derive(Default)]
pub(super) struct Crossings {
    used: FastSet<Label>,
    inspected: FastSet<PackageId>,
    /// What the targets that inspect have depended on.
    opened: Vec<Arc<Analyzed>>,
}

impl Crossings {
    pub fn extend(&mut self, other: Self) {
        self.used.extend(other.used);
        self.inspected.extend(other.inspected);
        self.opened.extend(other.opened);
    }

    pub fn note(&mut self, user: &Label, inspects: bool, label: &Label, dep: Option<&Dep>) {
        if label.package != user.package && label.repo().is_main() {
            if !self.used.contains(label) {
                self.used.insert(label.clone());
            }
            self.inspected.extend(inspects.then(|| label.package.clone()));
        }
        self.opened.extend(dep.and_then(Dep::owner).filter(|_| inspects).cloned());
    }
}

impl Borders {
    pub(super) fn of(analyzer: &mut Analyzer, requested: &[Arc<Package>]) -> Self {
        let Crossings { used, mut inspected, opened } = std::mem::take(&mut analyzer.crossings);
        // A program searches its libraries for linkstamps.
        let stamped = analyzer.done.values().flatten().filter(|node| node.reaches_linkstamp);
        let mut pending: Vec<&Arc<Analyzed>> = opened.iter().chain(stamped).collect();
        let mut seen = FastSet::default();
        while let Some(node) = pending.pop() {
            if seen.insert(Arc::as_ptr(node)) {
                let packages = node.below.iter().map(|below| &below.target.id.label.package);
                inspected
                    .extend(packages.filter(|it| **it != node.target.id.label.package).cloned());
                pending.extend(&node.below);
            }
        }
        let mut borders = Self::default();
        for package in requested.iter().filter(|package| package.id.repo.is_main()) {
            let border = borders.at(&package.id);
            border.is_requested = true;
            border.names_values = package.rules.values().any(|it| it.is("config_setting"));
        }
        for label in used {
            borders.at(&label.package).used.insert(label.name.to_string());
        }
        for package in inspected.iter().filter(|package| package.repo.is_main()) {
            borders.at(package).is_inspected = true;
        }
        borders
    }

    fn at(&mut self, package: &PackageId) -> &mut Border {
        self.0.entry(package.path.to_string()).or_default()
    }

    /// Adds what the analysis of a slice has found. What no longer holds only costs time.
    pub fn extend(&mut self, found: Borders) {
        for (path, found) in found.0 {
            let border = self.0.entry(path).or_default();
            border.is_inspected |= found.is_inspected;
            border.used.extend(found.used);
        }
    }

    /// The package that is all of `readers`, if `path` from the root lies in it or below.
    pub fn owner(&self, readers: Readers, path: &str) -> Option<PackageId> {
        let mut above = std::iter::successors(RelPath::new(path), RelPath::parent).map(main);
        above.find(|id| Readers::only(id) == readers).filter(|id| self.is_requested(id))
    }

    fn is_requested(&self, id: &PackageId) -> bool {
        id.repo.is_main() && self.0.get(id.path.as_str()).is_some_and(|it| it.is_requested)
    }

    /// The slice around some packages, which the two workspaces have as they were and as they are.
    /// `None` if it would be too large, or would not show all that follows from the change.
    pub fn slice(
        &self,
        changed: BTreeSet<PackageId>,
        workspaces: [&Workspace; 2],
    ) -> Option<Slice> {
        let (mut requested, mut used) = (changed.clone(), Vec::new());
        for id in &changed {
            let border = self.0.get(id.path.as_str()).filter(|border| !border.is_inspected)?;
            used.extend(border.used.iter().map(|name| id.label(name)));
            let [old, new] = workspaces.map(|workspace| workspace.package(id).ok());
            let (old, new) = (old?, new?);
            if !searched_for(&old).eq(searched_for(&new)) {
                return None;
            }
            // A target that is asked for is the same whatever depends on it.
            requested.extend([old, new].iter().flat_map(|package| self.needed_by(package)));
        }
        let naming = self.0.iter().filter(|(_, border)| border.names_values);
        requested.extend(naming.filter_map(|(path, _)| RelPath::new(path).map(main)));

        // Analysis would load these one by one, and could not stop halfway.
        let (mut loaded, mut wave) = (requested.clone(), requested.clone());
        while !wave.is_empty() && loaded.len() * MIN_RATIO <= self.0.len() {
            let packages = wave.par_iter().flat_map(|id| workspaces.map(|it| it.package(id)));
            wave = packages.flatten().flat_map(|package| self.needed_by(&package)).collect();
            wave.retain(|id| loaded.insert(id.clone()));
        }
        wave.is_empty().then_some(Slice { changed, requested, used })
    }

    fn needed_by(&self, package: &Package) -> BTreeSet<PackageId> {
        let labels = package.rules.values().flat_map(|rule| rule.dependencies());
        let others = labels.map(|label| &label.package).filter(|id| **id != package.id);
        others.filter(|id| self.is_requested(id)).cloned().collect()
    }
}

fn main(path: RelPath) -> PackageId {
    PackageId { repo: Repo::MAIN, path }
}

/// The rules that are found without a dependency on them, such as toolchains and flags.
fn searched_for(package: &Package) -> impl Iterator<Item = impl PartialEq> {
    let is_searched_for = |rule: &&Arc<Rule>| match &rule.class.implementation {
        Implementation::Native(_) => !is_one_of(ORDINARY, rule),
        Implementation::Starlark(definition) => definition.build_setting.is_some(),
        Implementation::Metadata | Implementation::Unsupported(_) => false,
    };
    let rules = package.rules.values().filter(is_searched_for);
    rules.map(|rule| (rule.kind(), &rule.attrs, &rule.comment))
}

pub struct Slice {
    pub changed: BTreeSet<PackageId>,
    /// The packages that take the place of those that the patterns find.
    pub(super) requested: BTreeSet<PackageId>,
    /// The labels in the changed packages that others depend on.
    used: Vec<Label>,
}

impl Slice {
    /// A fingerprint of what the targets that do not inspect can learn from the changed packages.
    pub(super) fn face(&self, analyzer: &mut Analyzer) -> u64 {
        let (mut seen, mut shown) = (Vec::new(), IndexSet::new());
        for (label, takes_files) in self.used.iter().flat_map(|it| [(it, true), (it, false)]) {
            match analyzer.dep(label, &Variant::default(), Edge { takes_files, ..Edge::PLAIN }) {
                Ok(dep) => {
                    seen.push(fingerprint(dep.as_ref().map(Dep::files)));
                    shown.extend(dep.as_ref().and_then(Dep::owner).map(|it| it.target.id.clone()));
                }
                Err(failure) => seen.push(fingerprint(format!("{failure:?}"))),
            }
        }
        let mut next = 0;
        while let Some(id) = shown.get_index(next) {
            next += 1;
            if let Some(Ok(node)) = analyzer.done.get(id) {
                seen.push(face_of(node, &mut shown));
            }
        }
        fingerprint(seen)
    }

    /// A fingerprint of what the changed packages give to [`twins`](super::twins), and take from it.
    pub(super) fn twins(&self, project: &Project) -> u64 {
        let packages = project.packages.iter().filter(|it| self.changed.contains(&it.id));
        let (mut includes, mut generated) = (Vec::new(), BTreeSet::new());
        for target in packages.flat_map(|package| &package.targets) {
            let Some(cc) = target.kind.cc() else { continue };
            includes.extend((!cc.includes.is_empty()).then_some((&target.id, &cc.includes)));
            generated.extend(super::twins::generated_headers(cc));
        }
        fingerprint((includes, generated))
    }
}

/// Adds the targets that it leads a dependent to. Every field is named, so that a new one is not missed.
fn face_of(node: &Analyzed, shown: &mut IndexSet<TargetId>) -> u64 {
    #[rustfmt::skip]
    let Analyzed {
        target, role, gaps, actuals, matcher, python, variables, has_generated_headers, reaches_linkstamp,
        data_runfiles, rule: _, providers: _, linkstamp: _, cc_toolchain_config: _, reads: _, below: _,
    } = node;
    #[rustfmt::skip]
    let Target {
        id, rule, is_built_in: _, when, tags, kind, files, executable, runfiles, test, pip_requirements, actions,
        generator: _, comment: _, by_default: _, skipped: _, left_out: _, testonly: _, public: _,
    } = target;
    let passed_on = files.values().chain(executable.values()).chain(runfiles.files.values());
    let passed_on = passed_on.chain(data_runfiles.iter().flat_map(|more| more.files.values()));
    shown.extend(passed_on.filter_map(|file| file.owner.clone()));
    let actuals = actuals.as_ref().map(|actuals| {
        shown.extend(actuals.values().filter_map(Dep::owner).map(|it| it.target.id.clone()));
        actuals.map(|actual| actual.label().clone())
    });
    // The name of what makes a library's outputs depends on what else it does.
    let actions = matches!(kind, Kind::CcLibrary(_) | Kind::CcBinary(_)).then_some(actions);
    fingerprint((
        (id, rule, when, tags, std::mem::discriminant(kind), test.as_ref().map(|test| &test.size)),
        (files, executable, runfiles, actions, pip_requirements, actuals, variables),
        (format!("{role:?}"), gaps, matcher, python.as_ref().map(|python| &python.imports)),
        (has_generated_headers, reaches_linkstamp, data_runfiles),
    ))
}

impl Workspace {
    /// Has it read `text` in place of a file. Call it before any package is loaded, like the next.
    pub fn rewind_file(&self, path: &Utf8Path, text: &str) {
        self.files.rewind_file(path, text);
    }

    pub fn rewind_folder(&self, path: &Utf8Path, listing: Listing) {
        self.files.rewind_folder(path, listing);
    }

    /// Whether a folder differs from an earlier listing only in files that mean nothing to discovery.
    pub fn has_same_packages(&self, path: &Utf8Path, then: &Listing) -> bool {
        let matters =
            |(name, kind): &(&String, &EntryKind)| **kind != EntryKind::File || marks_folder(name);
        let now = Readers::NOBODY.charge(|| self.files.list(path));
        now.is_some_and(|now| now.iter().filter(matters).eq(then.iter().filter(matters)))
    }
}
