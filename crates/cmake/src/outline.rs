//! Rewrites the files of a few changed packages without translating the rest of the project.
//!
//! A *slice* is a project that has only those packages and the ones around them. It is translated
//! twice, as it was and as it is. The [`Outline`] of the whole project supplies what a slice lacks,
//! and tells whether the change could affect any other file.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use unbazel_ir::{
    ConditionName, Emitted, ExecPath, FastMap, FastSet, FileSet, Kind, Language, Layout, Package,
    PackageId, Project, RelPath, Repo, Root, Target, TargetId, fingerprint,
};

use crate::context::{Context, Whole};
use crate::root::{self, Written};
use crate::{installed, macros, package, survey};

/// What the last whole translation found that the packages have in common. It is kept between runs,
/// so it holds fingerprints instead of names.
#[derive(Serialize, Deserialize)]
pub struct Outline {
    whole: Whole,
    /// Each chosen name of a library, and what the main repository's roots hide.
    facts: FastSet<u64>,
    /// How many installed programs have each name.
    programs: FastMap<u64, u32>,
    /// Each setting and named condition, with its variable.
    variables: FastSet<u64>,
    /// This only grows: it keeps the macros that a revision has removed.
    macros: Macros,
    /// Whether two headers go by one name. A slice then cannot tell which targets need a view.
    has_rivals: bool,
    /// For each package, what the project asks of its targets.
    demands: FastMap<u64, u64>,
}

/// The fingerprints of the names of preprocessor macros.
#[derive(Default, Serialize, Deserialize)]
struct Macros {
    /// Each macro of `defines`, with a target that defines it.
    defines: FastMap<u64, u64>,
    /// Those that a target defines or undefines for its own sources.
    changed: FastSet<u64>,
    /// Whether the order of definitions may matter for some macro.
    has_contested: bool,
}

impl Macros {
    fn add<'a>(&mut self, targets: impl Iterator<Item = &'a Target>) {
        for (target, cc) in targets.filter_map(|target| Some((target, target.kind.cc()?))) {
            for name in cc.defines.values().map(|define| macros::name(define)) {
                let (key, owner) = (fingerprint(name), fingerprint(&target.id));
                self.has_contested |= *self.defines.entry(key).or_insert(owner) != owner
                    || self.changed.contains(&key)
                    || macros::OF_TOOLCHAIN.contains(&name);
            }
            for key in macros::changed_by(cc).map(fingerprint) {
                self.changed.insert(key);
                self.has_contested |= self.defines.contains_key(&key);
            }
        }
    }
}

/// The part of a slice's translation that a revision must leave as it is.
#[derive(PartialEq)]
struct Unchanged {
    /// This lacks the files that the changed packages contribute to.
    emitted: Emitted,
    uses_cxx: bool,
    has_host_tools: bool,
    repository_needs: u64,
}

/// One translation of a slice.
struct View {
    unchanged: Unchanged,
    demands: BTreeMap<TargetId, u64>,
    options: Vec<u64>,
    facts: Vec<u64>,
    changed: Vec<Changed>,
}

/// What one changed package contributes to a translation.
struct Changed {
    written: Written,
    conditions: Vec<(ConditionName, String)>,
    demands: u64,
    /// A fingerprint of the names that it gives headers, which a file anywhere may hide.
    header_names: u64,
    programs: Vec<u64>,
    /// A fingerprint of the macros and the libraries that its targets pass on.
    passed_on: u64,
}

impl Outline {
    /// The project must be written first, because conditions get their variables as they are used.
    pub(crate) fn of(cx: &Context) -> Self {
        let (plan, fork) = (cx.plan, cx.forks());
        let packages = cx.project.packages.par_iter();
        let (demands, macros) = rayon::join(
            || {
                packages
                    .map_init(&fork, |cx, it| (fingerprint(&it.id), demands_of(cx, it)))
                    .collect()
            },
            || {
                let mut macros = Macros::default();
                macros.add(plan.targets.all.iter().copied());
                macros
            },
        );

        let programs = cx.survey.installed.programs.iter();
        let variables = cx.conditions.variables();
        let (uses_cxx, has_host_tools) = (cx.uses_cxx, plan.has_host_tools());
        Self {
            whole: Whole { uses_cxx, has_host_tools, shared: cx.shared.known() },
            facts: facts(cx).collect(),
            programs: programs.map(|(name, count)| (fingerprint(name), *count)).collect(),
            variables: variables.iter().map(fingerprint).chain(options(cx)).collect(),
            macros,
            has_rivals: !cx.survey.views.rivals.is_empty(),
            demands,
        }
    }

    /// The files to write in order to get what [`emit`](crate::emit) would make of the whole project.
    /// `slices` differ only in the `changed` packages, and `on_disk` gives the present text of a file.
    ///
    /// Returns `None` if the whole project must be translated. The outline must then be discarded.
    pub fn revise(
        &mut self,
        slices: [&Project; 2],
        changed: &BTreeSet<PackageId>,
        layout: &Layout,
        on_disk: impl Fn(&RelPath) -> Option<Vec<u8>>,
    ) -> Option<FileSet> {
        ensure(!self.has_rivals)?;
        let view = |it| Context::with(it, layout, Some(&self.whole), |cx| View::of(cx, changed));
        let [old, new] = slices.map(view);
        let (old, new) = (old?, new?);
        let is_kept = |(id, then): (&TargetId, &u64)| match new.demands.get(id) {
            Some(now) => now == then,
            None => changed.contains(&id.label.package),
        };
        ensure(old.unchanged == new.unchanged && old.demands.iter().all(is_kept))?;
        ensure(new.options.iter().all(|option| self.variables.contains(option)))?;

        ensure(new.facts.iter().all(|fact| self.facts.contains(fact)))?;

        let packages = slices[1].packages.iter().filter(|it| changed.contains(&it.id));
        self.macros.add(packages.flat_map(|package| &package.targets));
        let mut files = FileSet::new();
        for (id, (old, new)) in changed.iter().zip(old.changed.iter().zip(&new.changed)) {
            self.update(id, old, new)?;
            let [before, after] = [old, new].map(|it| &it.written.output.files);
            ensure(before.keys().eq(after.keys()))?;
            ensure(
                before.iter().all(|(path, file)| on_disk(path).as_ref() == Some(&file.contents)),
            )?;
            files.extend(after.clone());
        }
        Some(files)
    }

    /// Updates the outline for one changed package. Returns `None` if that could affect another.
    fn update(&mut self, id: &PackageId, old: &Changed, new: &Changed) -> Option<()> {
        // If the slice asks as much of the package as the whole project does, then the packages
        // outside the slice do not affect its text.
        ensure(self.demands.insert(fingerprint(id), new.demands).unwrap_or(0) == old.demands)?;
        // Conditions are named and defined in the order of their first uses.
        ensure(old.conditions == new.conditions)?;
        ensure(new.conditions.iter().all(|named| self.variables.contains(&fingerprint(named))))?;

        ensure(old.header_names == new.header_names)?;
        // Programs of one name go to folders of their own.
        let programs = [old, new].map(|it| it.programs.clone());
        recount(&mut self.programs, programs, |then, now| then.max(now) < 2)?;

        // A dependent restates a macro if it inherits two definitions of it, or changes it.
        ensure(!self.macros.has_contested || old.passed_on == new.passed_on)
    }
}

impl View {
    fn of<'a>(cx: &'a Context<'a>, changed: &BTreeSet<PackageId>) -> Option<Self> {
        ensure(cx.survey.views.rivals.is_empty())?;
        let mut emitted = root::write(cx);
        let own: Vec<RelPath> = changed.iter().map(package::path).collect();
        emitted.files.retain(|path, _| !own.contains(path));
        // The root package's file also lists every other package, so a slice cannot write it.
        ensure(changed.iter().all(|id| !id.path.is_empty()))?;
        let fork = cx.forks();
        let change = |id: &PackageId| {
            let (cx, package) = (fork(), cx.project.packages.iter().find(|it| it.id == *id));
            let all = package.iter().flat_map(|package| &package.targets);
            let targets = all.filter(|target| cx.plan.targets.index(&target.id).is_some());
            let programs = targets.clone().filter_map(installed::program_name);
            Changed {
                written: root::write_packages(&cx, package.map_or(&[], std::slice::from_ref)),
                conditions: cx.conditions.variables(),
                demands: package.map_or(0, |package| demands_of(&cx, package)),
                header_names: fingerprint(Vec::from_iter(targets.clone().filter_map(header_names))),
                programs: programs.map(fingerprint).collect(),
                passed_on: fingerprint(Vec::from_iter(targets.filter_map(passed_on))),
            }
        };
        let targets = cx.plan.targets.all.iter().enumerate();
        Some(Self {
            unchanged: Unchanged {
                emitted,
                uses_cxx: cx.survey.compilers.contains(&Language::Cxx),
                has_host_tools: cx.plan.has_host_tools(),
                repository_needs: cx.plan.repository_needs,
            },
            demands: targets.map(|(index, it)| (it.id.clone(), demands(cx, index))).collect(),
            options: options(cx).collect(),
            facts: facts(cx).collect(),
            changed: changed.iter().map(change).collect(),
        })
    }
}

fn ensure(holds: bool) -> Option<()> {
    holds.then_some(())
}

/// A fingerprint of all that the project asks of the target at `index`.
fn demands(cx: &Context, index: usize) -> u64 {
    let is_file =
        matches!(&cx.plan.targets.all[index].kind, Kind::CcLibrary(it) if it.archive.is_some());
    let survey::Survey { archives, installed, .. } = cx.survey;
    fingerprint((
        cx.plan.demands(index),
        is_file,
        archives.contains(&index),
        installed.demands(cx.plan, index),
    ))
}

fn demands_of(cx: &Context, package: &Package) -> u64 {
    let indexes = package.targets.iter().filter_map(|target| cx.plan.targets.index(&target.id));
    indexes.fold(0, |so_far, index| {
        fingerprint((so_far, &cx.plan.targets.all[index].id, demands(cx, index)))
    })
}

fn options(cx: &Context) -> impl Iterator<Item = u64> {
    cx.project
        .settings
        .iter()
        .map(|info| fingerprint((&info.setting, cx.names.option(&info.setting))))
}

/// What a slice must have found out as the whole project did.
fn facts(cx: &Context) -> impl Iterator<Item = u64> {
    let source = crate::root_paths::source_root(&Repo::MAIN);
    let roots = [ExecPath { root: Root::Bin(Default::default()), ..source.clone() }, source];
    let hiding = fingerprint((roots.map(|root| cx.project.hiding.get(&root)), &cx.project.decoys));
    let namesake = cx.survey.installed.namesake.iter().map(fingerprint);
    cx.project.identity.libraries.iter().map(fingerprint).chain(namesake).chain([hiding])
}

/// A fingerprint of a target's headers, if they have other names than their paths or are generated.
fn header_names(target: &Target) -> Option<u64> {
    let cc = target.kind.cc()?;
    let prefixes = match &target.kind {
        Kind::CcLibrary(library) => Vec::from_iter(library.virtual_includes.values()),
        _ => Vec::new(),
    };
    let has_others = !prefixes.is_empty() || !cc.includes.is_empty() || survey::reads_generated(cc);
    let headers = || Vec::from_iter(cc.header_files());
    has_others.then(|| fingerprint((prefixes, Vec::from_iter(cc.includes.values()), headers())))
}

fn passed_on(target: &Target) -> Option<u64> {
    let Kind::CcLibrary(library) = &target.kind else { return None };
    Some(fingerprint((&target.id, &library.cc.defines, &library.cc.deps)))
}

/// Takes `old` off the counts and adds `new`. `None` if a count changes in a way that is not harmless.
fn recount(
    counts: &mut FastMap<u64, u32>,
    [old, new]: [Vec<u64>; 2],
    is_harmless: impl Fn(u32, u32) -> bool,
) -> Option<()> {
    let mut changes: FastMap<u64, i32> = FastMap::default();
    for (keys, step) in [(old, -1), (new, 1)] {
        keys.into_iter().for_each(|key| *changes.entry(key).or_default() += step);
    }
    changes.into_iter().filter(|(_, change)| *change != 0).try_for_each(|(key, change)| {
        let count = counts.entry(key).or_default();
        let then = std::mem::replace(count, count.checked_add_signed(change)?);
        ensure(is_harmless(then, *count))
    })
}
