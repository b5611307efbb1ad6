//! Finds the headers that a target must not see although another target declares or generates them.
//!
//! Bazel's sandbox shows a target only the headers of its dependencies. A real folder also has those of
//! other targets, and one of them may have the name of a header that the target needs, even of an installed one.
//! Such a target gets a *view*: a mirror of its own that lacks those files. `view_commands.rs` writes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::hash::Hash;

use rayon::prelude::*;
use unbazel_ir::graph::post_order;
use unbazel_ir::{
    Cc, Condition, ExecPath, FastMap, FastSet, Guarded, HEADER_EXTENSIONS, IncludeKind, Kind,
    RelPath, Root, Target, TargetId, Variant, is_system_header, long_digest,
};
use unbazel_plan::Targets;
use unbazel_plan::edges::cc_libraries;

use crate::external;
use crate::root_paths::bin_root;

/// How an `#include` comes to find a header.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    /// A folder that some target searches.
    Searched(ExecPath),
    /// The folder of the file that includes it.
    Beside(ExecPath),
    /// A root of sources, or the folder of a prefix. Every target that has the header can find it there.
    Always,
}

/// The headers that go by one name.
#[derive(Default)]
struct Rivals<'a> {
    headers: BTreeSet<(&'a ExecPath, Way)>,
    /// Whether a searched folder has one that hides a standard header.
    hides_standard: bool,
    /// The installed libraries that have one too.
    libraries: Vec<&'a TargetId>,
}

/// What a target's compiler is shown, as far as that has to do with rivals.
#[derive(Clone, Default)]
struct Reach<'a> {
    /// Each header, with the condition under which the target has it.
    headers: FastMap<&'a ExecPath, Condition>,
    /// The same for the installed libraries.
    libraries: FastMap<&'a TargetId, Condition>,
    searched: FastSet<&'a ExecPath>,
    /// The variants whose roots of generated files it may search. Every target searches the default one.
    variants: FastSet<&'a Variant>,
    /// The folders of its sources and headers.
    neighbourhood: FastSet<ExecPath>,
}

/// The files below one root that a view lacks, each with the condition under which it does.
pub type Lacking = BTreeMap<RelPath, Condition>;

pub struct View {
    /// The name of its folder. Targets that lack the same files under the same conditions have the same one.
    pub name: String,
    pub lacking: Lacking,
}

impl View {
    fn new(id: &TargetId, cc: &Cc, root: &ExecPath, lacking: Lacking) -> Self {
        /// A large project has thousands of views, and no two may get one name.
        const DIGITS: usize = 12;
        let mut content = root.exec_text();
        for (path, when) in &lacking {
            let _ = write!(content, "\n{path}\t{when}");
        }
        // The build links a target's generated sources into its view, and only one target can do so.
        if root.root != Root::Source
            && cc.srcs.values().any(|it| it.location.root_folder() == *root)
        {
            let _ = write!(content, "\n{id}");
        }
        let digest = long_digest(&content);
        Self { name: format!("view-{}", &digest[digest.len() - DIGITS..]), lacking }
    }
}

#[derive(Default)]
pub struct Views<'a> {
    /// The views of each target that has some, by their root.
    pub hidden: FastMap<&'a TargetId, BTreeMap<ExecPath, View>>,
    /// The searched folders that some target sees through its view.
    pub folders: FastSet<ExecPath>,
    /// The folders that hold a file which some view lacks.
    pub above_hidden: FastSet<ExecPath>,
    /// The headers that go by the name of another.
    pub rivals: FastSet<&'a ExecPath>,
    /// The folders that some target searches as a system folder, or names in an option.
    pub system_folders: FastSet<&'a ExecPath>,
    /// The generated headers of the project, if some view needs them.
    pub generated: BTreeSet<&'a ExecPath>,
}

/// The folders that hold `file`, from the innermost to the last below its root, each with the file's name there.
fn names_of(file: &ExecPath) -> impl Iterator<Item = (&str, &str)> {
    let path = file.path.as_str();
    path.rmatch_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]))
}

/// The variant of a file that is generated under a transition.
fn variant_of(path: &ExecPath) -> Option<&Variant> {
    match &path.root {
        Root::Bin(variant) if !variant.is_default() => Some(variant),
        _ => None,
    }
}

fn files(cc: &Cc) -> impl Iterator<Item = &ExecPath> {
    cc.srcs.values().chain(cc.header_files()).map(|file| &file.location)
}

/// The installed libraries that have each header or folder of headers.
struct InstalledHeaders<'a>(FastMap<&'a str, Vec<&'a TargetId>>);

impl<'a> InstalledHeaders<'a> {
    fn new(targets: &Targets<'a>) -> Self {
        let mut all: FastMap<_, Vec<_>> = FastMap::default();
        for target in &targets.all {
            for entry in external::library(target).iter().flat_map(|it| &it.headers) {
                all.entry(entry.as_str()).or_default().push(&target.id);
            }
        }
        Self(all)
    }

    fn libraries(&self, name: &str) -> impl Iterator<Item = &'a TargetId> {
        let entries = name.match_indices('/').map(|(at, _)| &name[..at]).chain([name]);
        entries.filter_map(|entry| self.0.get(entry)).flatten().copied()
    }
}

fn rivals<'a>(targets: &Targets<'a>, searched: &FastSet<&ExecPath>) -> Vec<Rivals<'a>> {
    let compiled = Vec::from_iter(targets.all.iter().filter_map(|it| Some((*it, it.kind.cc()?))));
    let actions = targets.all.iter().flat_map(|it| it.actions.values());
    let generated = actions.flat_map(|it| &it.outputs).map(|file| &file.location);
    let generated = generated.filter(|it| HEADER_EXTENSIONS.contains(&it.path.extension()));
    let declared = compiled.iter().flat_map(|(_, cc)| cc.header_files()).map(|it| &it.location);
    let all = Vec::from_iter(declared.chain(generated));
    let virtual_names = Vec::from_iter(compiled.iter().flat_map(|(target, cc)| {
        let prefixes = match &target.kind {
            Kind::CcLibrary(library) => library.virtual_includes.iter().as_slice(),
            _ => &[],
        };
        let named = |paths: &'a Guarded<unbazel_ir::VirtualIncludes>| {
            cc.hdrs.values().filter_map(|it| Some((paths.value.path_of(it)?, &it.location)))
        };
        prefixes.iter().flat_map(named)
    }));

    let searched: FastSet<_> =
        searched.iter().map(|it| (&it.root, &it.repo, it.path.as_str())).collect();
    let mut by_name: FastMap<&str, Rivals> = FastMap::default();
    for &header in &all {
        let is_searched = |folder| searched.contains(&(&header.root, &header.repo, folder));
        for (folder, name) in names_of(header).filter(|(folder, _)| is_searched(folder)) {
            let rivals = by_name.entry(name).or_default();
            let folder = header.with_path(RelPath::default().child(folder));
            rivals.headers.insert((header, Way::Searched(folder)));
            rivals.hides_standard = is_system_header(name);
        }
        let is_source = header.root == Root::Source;
        let way = if is_source { Way::Always } else { Way::Searched(header.root_folder()) };
        by_name.entry(&header.path).or_default().headers.insert((header, way));
    }
    for (name, header) in &virtual_names {
        by_name.entry(name).or_default().headers.insert((header, Way::Always));
    }
    let includers = compiled.iter().flat_map(|(_, cc)| files(cc));
    let occupied: FastSet<_> =
        includers.filter_map(|it| Some((&it.root, &it.repo, names_of(it).next()?.0))).collect();
    let installed = InstalledHeaders::new(targets);
    for &header in &all {
        for (folder, name) in names_of(header) {
            if (by_name.contains_key(name) || installed.libraries(name).next().is_some())
                && occupied.contains(&(&header.root, &header.repo, folder))
            {
                let folder = header.with_path(RelPath::default().child(folder));
                by_name.entry(name).or_default().headers.insert((header, Way::Beside(folder)));
            }
        }
    }
    by_name
        .iter_mut()
        .for_each(|(name, rivals)| rivals.libraries.extend(installed.libraries(name)));
    let compete = |it: &Rivals| {
        let several = it.headers.first().map(|it| it.0) != it.headers.last().map(|it| it.0);
        let several = several || !it.libraries.is_empty();
        it.hides_standard || (several && it.headers.iter().any(|it| it.1 != Way::Always))
    };
    by_name.into_values().filter(compete).collect()
}

impl<'a> Views<'a> {
    pub fn new(targets: &Targets<'a>) -> Self {
        let compiled = || targets.all.iter().filter_map(|it| it.kind.cc());
        let all_searched: FastSet<_> = compiled().flat_map(Cc::searched_folders).collect();
        let rivals = rivals(targets, &all_searched);
        let mut views = Self::default();
        if rivals.is_empty() {
            return views;
        }
        let mut of_header: FastMap<&ExecPath, Vec<&Rivals>> = FastMap::default();
        let (mut searched, mut beside) = (FastSet::default(), FastSet::default());
        let mut of_library: FastMap<&TargetId, Vec<&Rivals>> = FastMap::default();
        for all in &rivals {
            all.libraries.iter().for_each(|id| of_library.entry(id).or_default().push(all));
            for (header, way) in &all.headers {
                views.rivals.insert(header);
                of_header.entry(header).or_default().push(all);
                match way {
                    Way::Searched(folder) => searched.insert(folder),
                    Way::Beside(folder) => beside.insert(folder),
                    Way::Always => false,
                };
            }
        }
        let standard = Vec::from_iter(rivals.iter().filter(|it| it.hides_standard));

        let mut passed: FastMap<&TargetId, Reach> = FastMap::default();
        let below = |at: usize| cc_libraries(targets.all[at]).filter_map(|id| targets.index(id));
        for index in post_order(0..targets.all.len(), below) {
            let target = targets.all[index];
            if of_library.contains_key(&target.id) {
                let libraries = FastMap::from_iter([(&target.id, Condition::ALWAYS)]);
                passed.insert(&target.id, Reach { libraries, ..Reach::default() });
            }
            let Some(cc) = target.kind.cc() else { continue };
            let includes = cc.includes.values().map(|it| &it.folder);
            let folders = cc.header_files().map(|it| it.location.folder());
            let mut reach = Reach {
                searched: includes.filter(|it| searched.contains(it)).collect(),
                neighbourhood: folders.filter(|it| beside.contains(it)).collect(),
                ..Reach::default()
            };
            reach.variants.insert(&target.id.variant);
            let used = cc.header_files().map(|it| &it.location).chain(cc.searched_folders());
            reach.variants.extend(used.filter_map(variant_of));
            for header in cc.headers().filter(|it| of_header.contains_key(&it.value.location)) {
                show(&mut reach.headers, &header.value.location, header.when.clone());
            }
            cc.deps.iter().for_each(|dep| reach.add(&dep.when, passed.get(&dep.value)));
            passed.insert(&target.id, reach);
        }
        let hidden_from = |target: &&'a Target| {
            let cc = target.kind.cc().filter(|cc| !cc.srcs.is_empty())?;
            let mut own = passed[&target.id].clone();
            cc.implementation_deps.iter().for_each(|it| own.add(&it.when, passed.get(&it.value)));
            own.searched.extend(cc.searched_folders());
            own.neighbourhood.extend(cc.srcs.values().map(|it| it.location.folder()));
            let all = own.headers.keys().flat_map(|it| &of_header[it]).chain(&standard);
            let all = all.chain(own.libraries.keys().flat_map(|it| &of_library[it]));
            let (mut seen, mut roots) = (FastSet::default(), BTreeMap::new());
            let all = all.filter(|rivals| seen.insert(std::ptr::from_ref::<Rivals>(rivals)));
            all.for_each(|rivals| own.hide(target, rivals, &mut roots));
            let view = |(root, lacking): (ExecPath, _)| {
                (root.clone(), View::new(&target.id, cc, &root, lacking))
            };
            (!roots.is_empty()).then(|| (&target.id, roots.into_iter().map(view).collect()))
        };
        views.hidden = targets.all.par_iter().filter_map(hidden_from).collect();
        views.finish(targets, &all_searched);
        views
    }

    /// Whether the place of a folder among the others matters, and some target may have it searched among the
    /// system's. A compiler searches a folder once, so a prefix then needs a folder of its own, as under Bazel.
    pub fn is_searched_late(&self, folder: &ExecPath) -> bool {
        let is_below = |it: &&ExecPath| {
            it.root_folder() == folder.root_folder() && it.path.below(&folder.path).is_some()
        };
        self.system_folders.contains(folder) && self.rivals.iter().any(is_below)
    }

    fn finish(&mut self, targets: &Targets<'a>, searched: &FastSet<&ExecPath>) {
        // Any folder above a hidden file may lead to it, if only by way of one of its neighbours.
        let all = self.hidden.values().flatten();
        let files = all.flat_map(|(root, view)| view.lacking.keys().map(move |path| (root, path)));
        for (root, path) in FastSet::from_iter(files) {
            let above = std::iter::successors(path.parent(), RelPath::parent);
            self.above_hidden.extend(above.map(|path| root.with_path(path)));
        }
        let is_searched = |it: &&ExecPath| {
            searched.contains(it) || (it.path.is_empty() && it.root != Root::Source)
        };
        self.folders = self.above_hidden.iter().filter(is_searched).cloned().collect();
        let has_generated = self.hidden.values().flatten().any(|it| it.0.root != Root::Source);
        for cc in targets.all.iter().filter_map(|it| it.kind.cc()) {
            let system = cc.includes.values().filter(|it| it.kind == IncludeKind::System);
            let named = cc.searched_folders().skip(cc.includes.len());
            self.system_folders.extend(system.map(|it| &it.folder).chain(named));
            let headers = cc.header_files().map(|it| &it.location);
            self.generated.extend(headers.filter(|it| has_generated && it.root != Root::Source));
        }
    }
}

/// Adds a condition under which a target has a header or a library.
fn show<K: Eq + Hash>(all: &mut FastMap<K, Condition>, key: K, when: Condition) {
    /// A condition has a term for each path to the header. Dependents share a longer one by its name.
    const MAX_UNNAMED: usize = 12;
    let known = all.entry(key).or_insert_with(Condition::never);
    if when.is_always() {
        *known = when;
    } else if !known.is_always() && *known != when {
        let either = known.or(&when).simplified();
        *known = if either.length() > MAX_UNNAMED { either.into_part() } else { either };
    }
}

impl Reach<'_> {
    /// Adds to `roots` each of `rivals` that the target could find where it has another but not that one.
    fn hide(&self, target: &Target, rivals: &Rivals, roots: &mut BTreeMap<ExecPath, Lacking>) {
        let is_found = |way: &Way| match way {
            Way::Searched(folder) if folder.path.is_empty() => {
                (folder.repo == *target.id.label.repo() || folder.repo.is_main())
                    && variant_of(folder).is_none_or(|it| self.variants.contains(it))
            }
            Way::Searched(folder) => self.searched.contains(folder),
            Way::Beside(folder) => self.neighbourhood.contains(folder),
            Way::Always => true,
        };
        let found = Vec::from_iter(rivals.headers.iter().filter(|(_, way)| is_found(way)));
        let has = |header| self.headers.get(header).cloned().unwrap_or_else(Condition::never);
        let installed = rivals.libraries.iter().filter_map(|id| self.libraries.get(id).cloned());
        // A header beside the including file is found first, and from there alone, so nothing hides it.
        let hideable = found.iter().filter(|it| !matches!(it.1, Way::Beside(_)));
        let has_one = Condition::any(hideable.map(|it| has(it.0)).chain(installed));
        // Under a transition, a target searches its own root of generated files before any other.
        let own_root = Way::Searched(bin_root(&target.id));
        let in_own_root = found.iter().find(|it| it.1 == own_root && variant_of(it.0).is_some());
        let is_shadowed = in_own_root.is_some_and(|it| has(it.0) == has_one);
        let may_hide = |way: &Way| match way {
            Way::Searched(_) if rivals.hides_standard => true,
            Way::Searched(folder) => !(is_shadowed && folder.path.is_empty() && *way != own_root),
            Way::Beside(_) => true,
            Way::Always => false,
        };
        if has_one.is_never() && !rivals.hides_standard {
            return;
        }
        // Most of the headers have the same few conditions, as the copies for several variants do.
        let mut answers = FastMap::default();
        for (header, way) in found.into_iter().filter(|it| may_hide(&it.1)) {
            let hides_standard = rivals.hides_standard && matches!(way, Way::Searched(_));
            let answer =
                answers.entry((has(header), hides_standard)).or_insert_with_key(|(has, _)| {
                    let lacks = (!has).given(&target.when.buildable);
                    let misleads = if hides_standard { lacks.clone() } else { lacks.and(&has_one) };
                    let is_harmless = misleads.is_never() || (*has == has_one && !hides_standard);
                    (!is_harmless && !misleads.excludes(&target.when.buildable)).then_some(lacks)
                });
            if let Some(lacks) = answer.clone() {
                roots.entry(header.root_folder()).or_default().insert(header.path.clone(), lacks);
            }
        }
    }

    /// Adds what a dependency passes on, under the condition of that dependency.
    fn add(&mut self, when: &Condition, other: Option<&Self>) {
        let Some(other) = other else { return };
        // Most of what it passes on has the same few conditions.
        let mut conjunctions = FastMap::default();
        let mut with = |had| conjunctions.entry(had).or_insert_with(|| when.and(had)).clone();
        other.headers.iter().for_each(|(header, had)| show(&mut self.headers, header, with(had)));
        other.libraries.iter().for_each(|(id, had)| show(&mut self.libraries, id, with(had)));
        self.searched.extend(&other.searched);
        self.variants.extend(&other.variants);
        self.neighbourhood.extend(other.neighbourhood.iter().cloned());
    }
}

#[cfg(test)]
mod tests {
    use unbazel_ir::{PackageId, Repo};

    use super::*;

    #[test]
    fn each_of_many_views_has_a_name_of_its_own() {
        const COUNT: usize = 50_000;
        let (id, cc) = (PackageId::default().label("user").into(), Cc::default());
        let root = ExecPath::source(Repo::MAIN, RelPath::default());
        let name = |number: usize| {
            let header = RelPath::default().child(&format!("folder{number}/value.h"));
            View::new(&id, &cc, &root, [(header, Condition::ALWAYS)].into()).name
        };
        assert_eq!(FastSet::from_iter((0..COUNT).map(name)).len(), COUNT);
    }
}
