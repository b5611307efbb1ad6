//! Incremental analysis. A slice is a few changed packages, analysed without the rest.
//!
//! A slice is analysed twice, with the old files and with the new. If nothing that other packages
//! can observe differs, they are skipped. The [`Borders`] of the last run say what they observe.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbazel_ir::{
    FastSet, Kind, Label, PackageId, Project, RelPath, Repo, Target, TargetId, Variant, fingerprint,
};
use unbazel_loading::{Implementation, Package, Purpose, Readers, Rule};

use crate::engine::{Analyzed, Analyzer, Crossings, Dep, Edge};

/// A slice is analysed twice, so it pays only if the workspace is this many times as large.
const MIN_RATIO: usize = 4;

type LoadPackage<'a> = &'a (dyn Fn(&PackageId) -> Option<Arc<Package>> + Sync);

/// For each package of the main repository, how other packages depend on it.
#[derive(Default, Serialize, Deserialize)]
pub struct Borders(BTreeMap<String, Border>);

#[derive(Default, Serialize, Deserialize)]
struct Border {
    is_requested: bool,
    /// Whether it has `config_setting`s. The values that they test can affect any package.
    names_values: bool,
    /// Whether a target of another package [`inspects`](crate::engine::inspects) it.
    is_inspected: bool,
    /// The names in it that other packages depend on.
    used: BTreeSet<String>,
}

impl Borders {
    pub(crate) fn of(analyzer: &mut Analyzer, requested: &[Arc<Package>]) -> Self {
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
            border.names_values = package.rules.values().any(|it| it.is(Purpose::ConfigSetting));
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

    /// Adds what the analysis of a slice has found. Stale entries are kept: they only cost time.
    pub fn extend(&mut self, found: Borders) {
        for (path, found) in found.0 {
            let border = self.0.entry(path).or_default();
            border.is_inspected |= found.is_inspected;
            border.used.extend(found.used);
        }
    }

    /// The package that contains `path`, directly or in a subpackage, if it is the only reader.
    pub fn owner(&self, readers: Readers, path: &str) -> Option<PackageId> {
        let mut above = std::iter::successors(RelPath::new(path), RelPath::parent).map(main);
        above.find(|id| Readers::only(id) == readers).filter(|id| self.is_requested(id))
    }

    fn is_requested(&self, id: &PackageId) -> bool {
        id.repo.is_main() && self.0.get(id.path.as_str()).is_some_and(|it| it.is_requested)
    }

    /// The slice around some packages, which the two functions load as they were and as they are.
    /// `None` if it would be too large, or would not show all that follows from the change.
    pub fn slice(
        &self,
        changed: BTreeSet<PackageId>,
        workspaces: [LoadPackage; 2],
    ) -> Option<Slice> {
        let (mut requested, mut used) = (changed.clone(), Vec::new());
        for id in &changed {
            let border = self.0.get(id.path.as_str()).filter(|border| !border.is_inspected)?;
            used.extend(border.used.iter().map(|name| id.label(name)));
            let [old, new] = workspaces.map(|load| load(id));
            let (old, new) = (old?, new?);
            if !searched_for(&old).eq(searched_for(&new)) {
                return None;
            }
            // A requested target is emitted the same way whatever depends on it.
            requested.extend([old, new].iter().flat_map(|package| self.needed_by(package)));
        }
        let naming = self.0.iter().filter(|(_, border)| border.names_values);
        requested.extend(naming.filter_map(|(path, _)| RelPath::new(path).map(main)));

        // Load the dependencies here, in parallel, so as to give up early if there are too many.
        let (mut loaded, mut wave) = (requested.clone(), requested.clone());
        while !wave.is_empty() && loaded.len() * MIN_RATIO <= self.0.len() {
            let packages = wave.par_iter().flat_map(|id| workspaces.map(|load| load(id)));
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
        Implementation::Native(native) => !native.is_shallow || !rule.is(Purpose::Build),
        Implementation::Starlark(definition) => definition.build_setting.is_some(),
        Implementation::Metadata | Implementation::Unsupported(_) => false,
    };
    let rules = package.rules.values().filter(is_searched_for);
    rules.map(|rule| (rule.kind(), &rule.attrs, &rule.comment))
}

pub struct Slice {
    pub changed: BTreeSet<PackageId>,
    /// The packages to analyse, instead of those that the patterns match.
    pub(crate) requested: BTreeSet<PackageId>,
    /// The labels in the changed packages that others depend on.
    used: Vec<Label>,
}

impl Slice {
    /// A fingerprint of all that a non-inspecting dependent can observe of the changed packages.
    pub(crate) fn interface(&self, analyzer: &mut Analyzer) -> u64 {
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
                seen.push(interface_of(node, &mut shown));
            }
        }
        fingerprint(seen)
    }

    /// A fingerprint of what the changed packages give to [`generated_includes`](super::generated_includes), and take from it.
    pub(crate) fn include_folders(&self, project: &Project) -> u64 {
        let packages = project.packages.iter().filter(|it| self.changed.contains(&it.id));
        let (mut includes, mut generated) = (Vec::new(), BTreeSet::new());
        for target in packages.flat_map(|package| &package.targets) {
            let Some(cc) = target.kind.cc() else { continue };
            includes.extend((!cc.includes.is_empty()).then_some((&target.id, &cc.includes)));
            generated.extend(super::generated_includes::generated_headers(cc));
        }
        fingerprint((includes, generated))
    }
}

/// Fingerprints what a dependent can observe of `node`, and adds the targets that it exposes to
/// `shown`. Every field is named, so that a new one is not missed.
fn interface_of(node: &Analyzed, shown: &mut IndexSet<TargetId>) -> u64 {
    #[rustfmt::skip]
    let Analyzed {
        target, role, gaps, actuals, matcher, python, variables, has_generated_headers, reaches_linkstamp,
        data_runfiles, has_only_data_runfiles, rule: _, providers: _, linkstamp: _, cc_toolchain_config: _,
        reads: _, below: _,
    } = node;
    #[rustfmt::skip]
    let Target {
        id, rule, rule_sort: _, when, tags, kind, files, executable, runfiles, test, pip_requirements, actions,
        provenance: _, comment: _, by_default: _, skipped: _, left_out: _, testonly: _, public: _,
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
    let size = test.as_ref().map(|test| &test.size);
    fingerprint((
        (id, rule, &when.buildable, &when.compatible, tags, std::mem::discriminant(kind), size),
        (files, executable, runfiles, actions, pip_requirements, actuals, variables),
        (format!("{role:?}"), gaps, matcher, python.as_ref().map(|python| &python.imports)),
        (has_generated_headers, reaches_linkstamp, data_runfiles, has_only_data_runfiles),
    ))
}
