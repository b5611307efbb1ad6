//! Finds the files that would hide another header if their folder were searched for every `#include`.

use std::collections::{BTreeMap, BTreeSet};

use unbazel_ir::{
    Cc, ExecPath, External, FastMap, FastSet, Hiding, Kind, PackageId, Piece, Project, RelPath,
    Root, SYSTEM_FOLDERS, is_system_header,
};
use unbazel_loading::{EntryKind, Loader, Readers, RepoFiles};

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

/// The result is [`Project::hiding`].
pub(super) fn find(loader: &Loader, project: &Project) -> BTreeMap<ExecPath, Hiding> {
    let compiled = || project.targets().filter_map(|target| Some((target, target.kind.cc()?)));
    let headers = compiled().flat_map(|(_, cc)| cc.hdrs.values().chain(cc.other_hdrs.values()));
    let headers: Vec<&ExecPath> = headers.map(|file| &file.location).collect();
    let mut names = Names::default();
    let (mut repos, mut folders) = (FastSet::default(), BTreeSet::new());

    let searched: FastSet<_> = compiled().flat_map(|(_, cc)| searched_folders(cc)).collect();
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
    for stem in externals.flat_map(usual_stems).collect::<BTreeSet<_>>() {
        let ours = headers.iter().map(|it| &it.path).filter(|it| it.below(&stem).is_some());
        let usual = [format!("{stem}.h"), format!("{stem}/{stem}.h")];
        for name in ours.cloned().chain(usual.iter().filter_map(|it| RelPath::new(it))) {
            names.add(name, None);
        }
    }

    let generated: Vec<_> = headers.iter().filter(|it| it.root != Root::Source).collect();
    let mut hiding = in_generated_roots(project, &names);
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
    hiding
}

/// The folders in `includes`, and those that options name.
fn searched_folders(cc: &Cc) -> impl Iterator<Item = &ExecPath> {
    let words = [&cc.copts, &cc.conlyopts, &cc.cxxopts].into_iter().flat_map(|it| it.values());
    let named = words.flat_map(|word| &word.0).filter_map(|piece| match piece {
        Piece::Path(path) => Some(path),
        Piece::Text(_) => None,
    });
    cc.includes.values().map(|include| &include.folder).chain(named)
}

/// The words that the headers of an installed library are likely to be named for.
fn usual_stems(external: &External) -> impl Iterator<Item = String> {
    let cmake = external.cmake.iter().flat_map(|it| it.package.iter().chain(&it.targets));
    let words = cmake.chain(&external.pkg_config).chain(&external.link);
    let words = words.filter_map(|word| word.rsplit("::").last().filter(|it| !it.is_empty()));
    words.map(str::to_ascii_lowercase).filter(|word| word != "threads")
}

fn in_generated_roots(project: &Project, names: &Names) -> BTreeMap<ExecPath, Hiding> {
    let mut found: BTreeMap<ExecPath, BTreeSet<RelPath>> = BTreeMap::new();
    for target in project.targets() {
        let outputs = target.actions.values().flat_map(|action| &action.outputs);
        let built = outputs.chain(target.executable.values()).filter(|it| it.owner.is_some());
        for file in built.map(|file| &file.location) {
            let root = ExecPath { path: RelPath::default(), ..file.clone() };
            if names.is_hidden_by(&root, &file.path) {
                found.entry(root).or_default().insert(file.path.clone());
            }
        }
    }
    let files = |paths| Hiding::Files { paths, hides_generated: false };
    found.into_iter().map(|(root, paths)| (root, files(paths))).collect()
}

fn in_source_folder(tree: &RepoFiles, folder: &ExecPath, names: &Names) -> BTreeSet<RelPath> {
    let mut candidates = Vec::new();
    for (path, kind) in as_its_package(tree, &folder.path, || tree.entries(&folder.path)) {
        let first = path.file_name();
        let name = RelPath::default().child(first);
        if kind == EntryKind::File {
            candidates.push(name);
            continue;
        }
        candidates.extend(names.0.get(first).into_iter().flat_map(BTreeMap::keys).cloned());
        if SYSTEM_FOLDERS.contains(&first) {
            let entries = as_its_package(tree, &path, || tree.entries(&path));
            candidates.extend(entries.iter().map(|(path, _)| name.child(path.file_name())));
        }
    }
    let hides = |name: &RelPath| {
        names.is_hidden_by(folder, name) && is_file(tree, &folder.path.child(name))
    };
    candidates.into_iter().filter(hides).collect()
}

fn is_file(tree: &RepoFiles, path: &RelPath) -> bool {
    let folder = path.parent().unwrap_or_default();
    as_its_package(tree, &folder, || tree.kind(path)) == Some(EntryKind::File)
}

/// Puts the reading of `folder` down to the package of that name. A new file there then leads to a
/// revision of that package, which looks again, and not always to a whole run.
fn as_its_package<T>(tree: &RepoFiles, folder: &RelPath, read: impl FnOnce() -> T) -> T {
    Readers::only(&PackageId { repo: tree.repo.clone(), path: folder.clone() }).charge(read)
}
