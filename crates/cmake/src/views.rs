//! Finds the headers that a target must not see although another target declares or generates them.
//!
//! Bazel's sandbox shows a target only the headers of its dependencies. A real folder also has those of
//! other targets, and one of them may have the name of a header that the target needs. Such a target gets
//! a *view*: a mirror of its own that lacks those files. `mirror.rs` writes it.

use std::collections::{BTreeMap, BTreeSet};

use unbazel_ir::graph::post_order;
use unbazel_ir::{
    Cc, ExecPath, FastMap, FastSet, HEADER_EXTENSIONS, Kind, RelPath, Root, Target, TargetId,
};
use unbazel_plan::Targets;
use unbazel_plan::edges::cc_libraries;

/// How an `#include` comes to find a header.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    /// A folder that some target searches.
    Searched(ExecPath),
    /// The folder of the file that includes it.
    Beside(ExecPath),
    /// A root, or the folder of a prefix. Every target that has the header can find it there.
    Always,
}

/// The headers that go by one name.
type Rivals<'a> = BTreeSet<(&'a ExecPath, Way)>;

/// Those of a target's headers and searched folders that have to do with rivals.
#[derive(Clone, Default)]
struct Reach<'a> {
    headers: BTreeSet<&'a ExecPath>,
    folders: BTreeSet<&'a ExecPath>,
}

#[derive(Default)]
pub struct Views<'a> {
    /// For each target that has a view, the files that it lacks, by their root.
    pub hidden: FastMap<&'a TargetId, BTreeMap<ExecPath, BTreeSet<RelPath>>>,
    /// The searched folders that some target sees through its view.
    pub folders: FastSet<ExecPath>,
    /// The headers that go by the name of another. If there is one, a new dependency anywhere may call for a view.
    pub rivals: FastSet<&'a ExecPath>,
}

pub fn headers(cc: &Cc) -> impl Iterator<Item = &ExecPath> {
    cc.hdrs.values().chain(cc.other_hdrs.values()).map(|file| &file.location)
}

pub fn root_of(path: &ExecPath) -> ExecPath {
    ExecPath { path: RelPath::default(), ..path.clone() }
}

fn folder_of(file: &ExecPath) -> ExecPath {
    ExecPath { path: file.path.parent().unwrap_or_default(), ..file.clone() }
}

fn rivals<'a>(targets: &Targets<'a>) -> Vec<Rivals<'a>> {
    let compiled = Vec::from_iter(targets.all.iter().filter_map(|it| Some((*it, it.kind.cc()?))));
    let actions = targets.all.iter().flat_map(|it| it.actions.values());
    let generated = actions.flat_map(|it| &it.outputs).map(|file| &file.location);
    let generated = generated.filter(|it| HEADER_EXTENSIONS.contains(&it.path.extension()));
    let searched: FastSet<_> = compiled.iter().flat_map(|(_, cc)| cc.searched_folders()).collect();
    let all = || compiled.iter().flat_map(|(_, cc)| headers(cc));
    let mut by_name: FastMap<String, Rivals> = FastMap::default();
    let mut add = |name: &str, header, way| {
        by_name.entry(name.to_owned()).or_default().insert((header, way));
    };
    for header in all().chain(generated) {
        let above = std::iter::successors(
            Some(header).filter(|_| !searched.is_empty()).map(folder_of),
            |it| (!it.path.is_empty()).then(|| folder_of(it)),
        );
        for folder in above.filter(|it| searched.contains(it) && !it.path.is_empty()) {
            add(header.path.below(&folder.path).unwrap_or_default(), header, Way::Searched(folder));
        }
        if header.root != Root::Source {
            add(&header.path, header, Way::Searched(root_of(header)));
        } else if !header.path.contains('/') {
            add(&header.path, header, Way::Always);
        }
    }
    for (target, cc) in &compiled {
        let Kind::CcLibrary(library) = &target.kind else { continue };
        for (paths, file) in library
            .virtual_includes
            .values()
            .flat_map(|it| cc.hdrs.values().map(move |file| (it, file)))
        {
            paths
                .path_of(file)
                .into_iter()
                .for_each(|name| add(&name, &file.location, Way::Always));
        }
    }
    for header in all().filter(|it| it.root == Root::Source && it.path.contains('/')) {
        if let Some(rivals) = by_name.get_mut(header.path.file_name()) {
            rivals.insert((header, Way::Beside(folder_of(header))));
        }
    }
    let are_several = |it: &Rivals| it.first().map(|it| it.0) != it.last().map(|it| it.0);
    by_name.into_values().filter(are_several).collect()
}

impl<'a> Views<'a> {
    pub fn new(targets: &Targets<'a>) -> Self {
        let rivals = rivals(targets);
        let mut views =
            Self { rivals: rivals.iter().flatten().map(|it| it.0).collect(), ..Self::default() };
        let mut of_header: FastMap<&ExecPath, Vec<&Rivals>> = FastMap::default();
        let mut searched = FastSet::default();
        for (all, (header, way)) in
            rivals.iter().flat_map(|all| all.iter().map(move |it| (all, it)))
        {
            of_header.entry(header).or_default().push(all);
            searched.extend(if let Way::Searched(folder) = way { Some(folder) } else { None });
        }

        let mut passed: FastMap<&TargetId, Reach> = FastMap::default();
        let all = (0..targets.all.len()).filter(|_| !rivals.is_empty());
        let below = |at: usize| cc_libraries(targets.all[at]).filter_map(|id| targets.index(id));
        for target in post_order(all, below).into_iter().map(|index| targets.all[index]) {
            let Some(cc) = target.kind.cc() else { continue };
            let own = cc.includes.values().map(|it| &it.folder);
            let mut reach = Reach {
                headers: headers(cc).filter(|it| of_header.contains_key(it)).collect(),
                folders: own.filter(|it| searched.contains(it)).collect(),
            };
            cc.deps.values().filter_map(|id| passed.get(id)).for_each(|it| reach.add(it));
            let mut own = reach.clone();
            cc.implementation_deps
                .values()
                .filter_map(|id| passed.get(id))
                .for_each(|it| own.add(it));
            own.folders.extend(cc.searched_folders());
            passed.insert(&target.id, reach);
            if !cc.srcs.is_empty() {
                let all = own.headers.iter().flat_map(|it| &of_header[it]);
                all.for_each(|rivals| views.hide(target, cc, &own, rivals));
            }
        }
        views
    }

    /// Hides those of `rivals` that the target would find and does not have, if it can find one that it has.
    fn hide(&mut self, target: &'a Target, cc: &Cc, reach: &Reach, rivals: &Rivals) {
        let is_found = |way: &Way| match way {
            Way::Searched(folder) if folder.path.is_empty() => {
                folder.repo == *target.id.label.repo() || folder.repo.is_main()
            }
            Way::Searched(folder) => reach.folders.contains(folder),
            Way::Beside(folder) => {
                let mut files = cc.srcs.values().map(|it| &it.location).chain(headers(cc));
                files.any(|it| folder_of(it) == *folder)
            }
            Way::Always => true,
        };
        let found = rivals.iter().filter(|(_, way)| is_found(way));
        let (had, others): (Vec<_>, Vec<_>) = found.partition(|it| reach.headers.contains(it.0));
        for (header, way) in others.into_iter().filter(|it| it.1 != Way::Always && !had.is_empty())
        {
            let roots = self.hidden.entry(&target.id).or_default();
            roots.entry(root_of(header)).or_default().insert(header.path.clone());
            self.folders.extend(if let Way::Searched(folder) = way {
                Some(folder.clone())
            } else {
                None
            });
        }
    }
}

impl Reach<'_> {
    fn add(&mut self, other: &Self) {
        self.headers.extend(&other.headers);
        self.folders.extend(&other.folders);
    }
}
