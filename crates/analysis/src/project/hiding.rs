//! Finds the files that would hide another header if their folder were searched for every `#include`.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use unbazel_ir::{
    ExecPath, FastMap, FastSet, Hiding, Kind, List, Project, RelPath, Root, SYSTEM_FOLDERS,
    is_system_header, trace,
};
use unbazel_loading::{EntryKind, Loader, RepoFiles};

/// The headers that go by each name other than their path from a root. Names are grouped by their
/// first segment, so that a folder's own entries show which of them to look for.
#[derive(Default)]
struct Names<'a>(FastMap<String, BTreeMap<RelPath, Vec<Option<&'a ExecPath>>>>);

impl<'a> Names<'a> {
    /// `header` is `None` for one of an installed library.
    fn add(&mut self, name: RelPath, header: Option<&'a ExecPath>) {
        let first = name.segments().next().unwrap_or_default().to_owned();
        self.0.entry(first).or_default().entry(name).or_default().push(header);
    }

    /// Whether the file at `name` in `folder` would be found in place of another header.
    fn is_hidden_by(&self, folder: &ExecPath, name: &RelPath) -> bool {
        let file = || ExecPath { path: folder.path.child(name), ..folder.clone() };
        let headers = name.segments().next().and_then(|first| self.0.get(first)?.get(name));
        is_system_header(name) || headers.into_iter().flatten().any(|it| *it != Some(&file()))
    }
}

pub(super) struct Found {
    /// This is [`Project::hiding`].
    pub hiding: BTreeMap<ExecPath, Hiding>,
    /// This is [`Project::decoys`].
    pub decoys: BTreeMap<ExecPath, BTreeSet<RelPath>>,
}

pub(super) fn find(loader: &Loader, project: &Project) -> Found {
    let compiled = || project.targets().filter_map(|target| Some((target, target.kind.cc()?)));
    let headers = compiled().flat_map(|(_, cc)| cc.header_files());
    let headers: Vec<&ExecPath> = headers.map(|file| &file.location).collect();
    let mut names = Names::default();
    let (mut repos, mut folders) = (FastSet::default(), BTreeSet::new());

    let searched: FastSet<_> = compiled().flat_map(|(_, cc)| cc.searched_folders()).collect();
    for header in headers.iter().filter(|_| !searched.is_empty()) {
        for path in std::iter::successors(header.path.parent(), RelPath::parent) {
            if searched.contains(&ExecPath { path: path.clone(), ..(*header).clone() }) {
                let name = header.path.below(&path).unwrap_or_default();
                names.add(RelPath::default().child(name), Some(header));
            }
        }
    }
    for (target, cc) in compiled() {
        let repo = target.id.label.repo();
        let has_files = [&cc.srcs, &cc.hdrs, &cc.other_hdrs].iter().any(|it| !it.is_empty());
        if !repos.contains(repo)
            && (has_files || !cc.src_globs.is_empty() || loader.opened_repo_files(repo).is_some())
        {
            repos.insert(repo);
            folders.insert(ExecPath::source(repo.clone(), RelPath::default()));
        }
        let Kind::CcLibrary(library) = &target.kind else { continue };
        for paths in library.virtual_includes.values() {
            for header in cc.hdrs.values() {
                paths
                    .path_of(header)
                    .into_iter()
                    .for_each(|it| names.add(it, Some(&header.location)));
            }
            let is_real = paths.prefix.is_empty();
            folders.extend(is_real.then(|| ExecPath::source(repo.clone(), paths.strip.clone())));
        }
    }
    let externals = project.targets().filter_map(|target| match &target.kind {
        Kind::External(external) if external.program.is_none() => Some(&**external),
        _ => None,
    });
    for entry in externals.flat_map(|it| &it.headers).collect::<BTreeSet<_>>() {
        let ours = headers.iter().map(|it| &it.path).filter(|it| it.below(entry).is_some());
        let usual = if entry.contains('.') { entry.clone() } else { format!("{entry}/{entry}.h") };
        for name in ours.cloned().chain(RelPath::new(&usual)) {
            names.add(name, None);
        }
    }

    let generated: Vec<_> = headers.iter().filter(|it| it.root != Root::Source).collect();
    let mut hiding = in_generated_folders(project, &searched, &names);
    for folder in folders {
        let tree = loader.opened_repo_files(&folder.repo);
        let Some(tree) = tree.filter(|tree| !tree.is_overlay()) else {
            hiding.insert(folder, Hiding::Unknown);
            continue;
        };
        let mut paths = in_source_folder(&tree, &folder, &names);
        let twins = generated.iter().filter(|it| it.repo == folder.repo && folder.path.is_empty());
        let twins: Vec<_> =
            twins.map(|it| it.path.clone()).filter(|it| is_file(&tree, it)).collect();
        let hides_generated = !twins.is_empty();
        paths.extend(twins);
        if !paths.is_empty() {
            hiding.insert(folder, Hiding::Files { paths, hides_generated });
        }
    }
    // A quoted include tries the includer's folder before any root, so a neighbour can hide these names too.
    headers.iter().for_each(|header| names.add(header.path.clone(), Some(header)));
    let decoys = decoys(loader, project, &searched, &names, &hiding);
    Found { hiding, decoys }
}

fn decoys(
    loader: &Loader,
    project: &Project,
    searched: &FastSet<&ExecPath>,
    names: &Names,
    hiding: &BTreeMap<ExecPath, Hiding>,
) -> BTreeMap<ExecPath, BTreeSet<RelPath>> {
    let lists = project.targets().filter_map(|target| target.kind.cc());
    let files = lists.flat_map(|cc| [&cc.srcs, &cc.hdrs, &cc.other_hdrs]).flat_map(List::values);
    let declared: FastSet<&ExecPath> =
        files.map(|file| &file.location).filter(|it| it.root == Root::Source).collect();
    let beside: FastSet<_> = declared.iter().map(|it| (&it.repo, folder_of(&it.path))).collect();
    let beside = beside.par_iter().map(|(repo, path)| {
        (ExecPath::source((*repo).clone(), RelPath::default().child(path)), false)
    });
    // A root has its own check, since every target searches it.
    let searched = searched.par_iter().filter(|it| it.root == Root::Source && !it.path.is_empty());
    let in_folder = |(folder, is_searched): (ExecPath, bool)| {
        let tree = loader.opened_repo_files(&folder.repo).filter(|tree| !tree.is_overlay())?;
        let mut found = match hiding.get(&folder) {
            Some(Hiding::Files { paths, .. }) => paths.clone(),
            _ => trace::unnoted(|| in_source_folder(&tree, &folder, names)),
        };
        // Only a quoted include finds a neighbour, and nobody quotes a name such as <version>.
        found.retain(|name| is_searched || !name.extension().is_empty());
        found.retain(|name| !declared.contains(&folder.with_path(folder.path.child(name))));
        (!found.is_empty()).then_some((folder, found))
    };
    let folders = beside.chain(searched.map(|it| ((*it).clone(), true)));
    let mut decoys: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (folder, found) in folders.filter_map(in_folder).collect::<Vec<_>>() {
        decoys.entry(folder).or_default().extend(found);
    }
    decoys
}

fn folder_of(path: &RelPath) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The generated files that hide a header, in the roots and in the `searched` folders.
fn in_generated_folders(
    project: &Project,
    searched: &FastSet<&ExecPath>,
    names: &Names,
) -> BTreeMap<ExecPath, Hiding> {
    let searched = Vec::from_iter(searched.iter().filter(|it| it.root != Root::Source));
    let mut found: BTreeMap<ExecPath, BTreeSet<RelPath>> = BTreeMap::new();
    for target in project.targets() {
        let outputs = target.actions.values().flat_map(|action| &action.outputs);
        let built = outputs.chain(target.executable.values()).filter(|it| it.owner.is_some());
        for file in built.map(|file| &file.location) {
            let root = file.root_folder();
            if names.is_hidden_by(&root, &file.path) {
                found.entry(root).or_default().insert(file.path.clone());
            }
            // A generated header may be meant to hide one, but a file named as <version> is not.
            let name = file.path.file_name();
            if !searched.is_empty() && !name.contains('.') && is_system_header(name) {
                let folder = file.folder();
                if searched.contains(&&&folder) {
                    found.entry(folder).or_default().insert(RelPath::default().child(name));
                }
            }
        }
    }
    let files = |paths| Hiding::Files { paths, hides_generated: false };
    found.into_iter().map(|(root, paths)| (root, files(paths))).collect()
}

fn in_source_folder(tree: &RepoFiles, folder: &ExecPath, names: &Names) -> BTreeSet<RelPath> {
    let may_hide = |name: &str, kind| match kind {
        _ if names.0.contains_key(name) => true,
        EntryKind::File => is_system_header(name),
        _ => SYSTEM_FOLDERS.contains(&name),
    };
    let mut candidates = Vec::new();
    for (path, kind) in tree.entries_where(&folder.path, may_hide) {
        let first = path.file_name();
        let name = || RelPath::default().child(first);
        if kind == EntryKind::File {
            candidates.push(name());
            continue;
        }
        candidates.extend(names.0.get(first).into_iter().flat_map(BTreeMap::keys).cloned());
        if SYSTEM_FOLDERS.contains(&first) {
            candidates
                .extend(tree.entries(&path).iter().map(|(it, _)| name().child(it.file_name())));
        }
    }
    let hides = |name: &RelPath| {
        names.is_hidden_by(folder, name) && is_file(tree, &folder.path.child(name))
    };
    candidates.into_iter().filter(hides).collect()
}

fn is_file(tree: &RepoFiles, path: &RelPath) -> bool {
    tree.kind(path) == Some(EntryKind::File)
}
