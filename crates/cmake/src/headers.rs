//! How a library offers its headers, in the build and once it is installed.

use indexmap::IndexMap;
use unbazel_ir::{
    Cc, CcLibrary, Condition, ExecPath, File, Guarded, HEADER_EXTENSIONS, Hiding, Include,
    IncludeKind, Kind, List, RelPath, Repo, Root, Target, VirtualIncludes,
};

use crate::conditions::{Body, by_condition};
use crate::context::{Context, Scope};
use crate::installed::{Role, is_own};
use crate::item;
use crate::plan::pairs;
use crate::prefixes::Library;
use crate::root_paths::{bin_root, source_root};
use crate::roots;
use crate::syntax::{Arg, Command};
use crate::{mirror, survey};

/// Folders that exist only to be stripped, so that no `#include` spells them.
const UNSPOKEN: [&str; 3] = ["include", "inc", "public"];

/// Whether a header can be among the sources of a CMake target.
fn is_listed(header: &File) -> bool {
    let path = header.location.path.as_str();
    let is_safe = item::is_safe(path) && !path.contains('$');
    header.location.root == Root::Source
        && HEADER_EXTENSIONS.contains(&header.extension())
        && is_safe
}

/// A folder of the installation that users of the package search.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Folder {
    /// `include/` itself.
    Top,
    /// A folder of the project's below that, for names that might clash with another's.
    Below(RelPath),
    /// A folder that only quoted includes search, for headers that would hide another.
    Quoted(RelPath),
}

impl Folder {
    pub fn path(&self, cx: &Context) -> Arg {
        match self {
            Self::Top => Arg::variable("CMAKE_INSTALL_INCLUDEDIR"),
            Self::Below(path) => cx.variable("install includedir").child(path),
            Self::Quoted(path) => cx.variable("install includedir").then("-quoted").child(path),
        }
    }

    /// Where a file or folder goes that keeps its path from its root.
    fn of(cx: &Context, file: &ExecPath) -> Self {
        let root = file.root_folder();
        let repo = source_root(&file.repo).exec_path();
        if cx.project.hiding.get(&root).is_some_and(|it| it.includes(&file.path)) {
            Self::Quoted(repo)
        } else if file.repo.is_main() && is_own(cx.project, cx.names, &file.path) {
            Self::Top
        } else {
            Self::Below(repo)
        }
    }
}

struct Header<'a> {
    when: &'a Condition,
    file: &'a File,
    /// Where it is installed: a folder, and its name there.
    folder: Folder,
    name: RelPath,
    /// The base folder of its file set, if it is in one.
    base: Option<ExecPath>,
}

pub struct Headers<'a> {
    scope: &'a Scope<'a>,
    target: &'a Target,
    cc: &'a Cc,
    prefixes: Vec<&'a Guarded<VirtualIncludes>>,
    pub role: Role,
    /// Whether it can pass on the root of its sources as an include folder.
    offers_root: bool,
    all: Vec<Header<'a>>,
}

impl<'a> Headers<'a> {
    /// `library` is `None` for a program.
    pub fn new(
        scope: &'a Scope<'a>,
        target: &'a Target,
        cc: &'a Cc,
        library: Option<&'a CcLibrary>,
    ) -> Self {
        let cx = scope.cx;
        let root = source_root(target.id.label.repo());
        let role =
            library.map_or(Role::NotInstalled, |_| cx.survey.installed.role(cx.plan, &target.id));
        let offers_root = roots::is_plain(cx, &root)
            || roots::forwarded(cx).is_some_and(|hiding| {
                let mut sources = cc.header_files().filter(|it| it.location.root == Root::Source);
                let is_forwarded = |it: &File| {
                    is_listed(it)
                        && it.location.repo.is_main()
                        && !hiding.contains(&it.location.path)
                };
                root.repo.is_main() && target.id.variant.is_default() && sources.all(is_forwarded)
            });
        // A prefix that leaves each header at its own path adds nothing to a root that is an include folder.
        let has_roots = offers_root && roots::is_plain(cx, &bin_root(&target.id));
        let prefixes =
            library.iter().flat_map(|it| &it.virtual_includes).filter(|_| !cc.hdrs.is_empty());
        let prefixes = prefixes.filter(|it| !has_roots || it.value.strip != it.value.prefix);
        let searched = library.iter().flat_map(|it| &it.searched_prefixes);
        let is_apart = |it: &&Guarded<VirtualIncludes>| {
            cx.survey.views.is_searched_late(&root.with_path(it.value.strip.clone()))
        };
        let prefixes = prefixes.chain(searched.filter(is_apart)).collect();
        let mut headers = Self { scope, target, cc, prefixes, role, offers_root, all: Vec::new() };

        let public = pairs(&cc.hdrs).map(|header| (header, true));
        for ((when, file), is_public) in public.chain(pairs(&cc.other_hdrs).map(|it| (it, false))) {
            let own = headers.own_name(file, is_public).filter(|_| role == Role::Included);
            let (folder, name, base) = match own {
                Some((name, base)) => (Folder::Top, name, base),
                None => {
                    let is_rooted = offers_root && file.location.repo == root.repo;
                    let base = is_rooted.then(|| root.clone());
                    (Folder::of(cx, &file.location), file.location.path.clone(), base)
                }
            };
            let has_sets = library.is_some() && cc.cuda.is_none() && target.id.variant.is_default();
            let is_in_set = role == Role::Included || (role == Role::NotInstalled && is_public);
            let base = base.filter(|_| has_sets && is_in_set && is_listed(file));
            headers.all.push(Header { when, file, folder, name, base });
        }
        headers
    }

    /// The name in the project's own folder that `includes` or a prefix gives a header, and the real
    /// folder in which it has that name.
    fn own_name(&self, file: &File, is_public: bool) -> Option<(RelPath, Option<ExecPath>)> {
        let (cx, at) = (self.scope.cx, &file.location);
        let includes = self.cc.includes.iter().filter(|it| it.when.is_always());
        let includes = includes.map(|it| &it.value).filter(|it| it.kind != IncludeKind::Quote);
        let by_includes = includes.filter_map(|include| {
            let folder = &include.folder;
            let name = at
                .path
                .below(&folder.path)
                .filter(|_| folder.root == at.root && folder.repo == at.repo)?;
            // The base of a file set is an include folder, which the real one must then not be.
            let base = Some(folder.clone()).filter(|it| mirror::folder(cx, it).is_none());
            Some((RelPath::default().child(name), base))
        });
        let prefixes = self.prefixes.iter().filter(|it| is_public && it.when.is_always());
        let by_prefix =
            prefixes.filter_map(|it| Some((it.value.path_of(file)?, self.real_folder(&it.value))));
        let mut names = by_includes.chain(by_prefix).filter(|_| at.repo.is_main());
        names.find(|(name, _)| is_own(cx.project, cx.names, name))
    }

    /// The folder that has the headers under the names that a prefix gives them, and hides no other.
    fn real_folder(&self, paths: &VirtualIncludes) -> Option<ExecPath> {
        let folder = ExecPath::source(self.target.id.label.repo().clone(), paths.strip.clone());
        let is_inside =
            |file: &File| file.location.root == Root::Source && file.location.repo == folder.repo;
        let is_declared = |name: &RelPath| {
            let mut always = self.cc.hdrs.iter().filter(|it| it.when.is_always());
            always.any(|it| paths.path_of(&it.value).as_ref() == Some(name))
        };
        let is_harmless = match self.scope.cx.project.hiding.get(&folder) {
            Some(Hiding::Files { paths, .. }) => paths.iter().all(is_declared),
            hiding => hiding.is_none(),
        };
        let views = &self.scope.cx.survey.views;
        let is_late = views.above_hidden.contains(&folder) || views.is_searched_late(&folder);
        (paths.prefix.is_empty() && is_harmless && !is_late && self.cc.hdrs.values().all(is_inside))
            .then_some(folder)
    }

    /// The headers to list as plain sources.
    pub fn sources(&self) -> impl Iterator<Item = (&'a Condition, &'a File)> {
        self.all
            .iter()
            .filter(|it| it.base.is_none() && is_listed(it.file))
            .map(|it| (it.when, it.file))
    }

    /// The file sets, each with its name, its base folder and where it is installed.
    fn sets(&self) -> Vec<(String, &ExecPath, Vec<&Header<'a>>)> {
        let mut sets: IndexMap<_, Vec<_>> = IndexMap::new();
        for header in &self.all {
            let folder = (self.role == Role::Included).then_some(&header.folder);
            header
                .base
                .iter()
                .for_each(|base| sets.entry((base, folder)).or_default().push(header));
        }
        let name = |index: usize| {
            if index == 0 { "HEADERS".to_owned() } else { format!("headers_{}", index + 1) }
        };
        sets.into_iter()
            .enumerate()
            .map(|(index, ((base, _), all))| (name(index), base, all))
            .collect()
    }

    /// A folder of the build. A library has to say that it is one, or it could not be installed.
    fn in_build(&self, folder: Arg) -> Arg {
        if self.is_library() { folder.inside("BUILD_INTERFACE") } else { folder }
    }

    fn is_library(&self) -> bool {
        matches!(self.target.kind, Kind::CcLibrary(_))
    }

    /// Adds the file sets and the include folders. `public` is the keyword for what dependents inherit.
    pub fn describe(&self, name: &str, public: &str, body: &mut Body) {
        let (scope, cx) = (self.scope, self.scope.cx);
        let (sets, root) = (self.sets(), source_root(self.target.id.label.repo()));
        let add_sets = |is_rooted: bool, body: &mut Body| {
            for (set, base, headers) in
                sets.iter().filter(|(_, base, _)| (**base == root) == is_rooted)
            {
                let add =
                    Command::new("target_sources").arg(name).arg(public).arg("FILE_SET").arg(set);
                let add =
                    add.args_from(["TYPE", "HEADERS"].into_iter().filter(|_| set != "HEADERS"));
                let add = add.arg("BASE_DIRS").arg(if is_rooted {
                    cx.path(base)
                } else {
                    scope.short_path(base)
                });
                let files =
                    headers.iter().map(|it| (it.when.clone(), scope.short_path(&it.file.location)));
                for (when, files) in by_condition(files.collect::<List<_>>().merged()) {
                    body.under(&when, add.clone().section("FILES", files));
                }
            }
        };
        add_sets(true, body);
        let has_root = sets
            .iter()
            .any(|(_, base, all)| **base == root && all.iter().any(|it| it.when.is_always()));
        self.add_roots(name, public, has_root, body);
        self.add_foreign_roots(name, public, body);

        // A generated folder with a program such as `version` is searched after the system's.
        let has_program = |include: &Include| {
            let folder = &include.folder;
            folder.root != Root::Source && !folder.path.is_empty() && !roots::is_plain(cx, folder)
        };
        let is_replaced = |it: &Include| {
            let Kind::CcLibrary(library) = &self.target.kind else { return false };
            library.stands_for_a_prefix(it) && cx.survey.views.is_searched_late(&it.folder)
        };
        let directories = Command::new("target_include_directories").arg(name);
        let options = Command::new("target_compile_options").arg(name).arg(public);
        for (kind, command) in [
            (IncludeKind::Quote, options),
            (IncludeKind::Plain, directories.clone().arg(public)),
            (IncludeKind::System, directories.clone().arg("SYSTEM").arg(public)),
        ] {
            let is_wanted = |it: &Include| it.kind == kind && !has_program(it) && !is_replaced(it);
            let folders = self
                .cc
                .includes
                .filter_map(|it| is_wanted(it).then(|| self.folder(&it.folder, kind)));
            body.ordered(&command, &folders);
        }
        for (when, include) in pairs(&self.cc.includes).filter(|(_, it)| has_program(it)) {
            let folder = scope.path(&include.folder);
            let options = [roots::quoted(cx, folder.clone()), Arg::from("-idirafter").then(folder)];
            let command = Command::new("target_compile_options").arg(name).arg(public);
            body.under(when, command.items(options.map(|it| self.in_build(it))));
        }
        for Guarded { when, value: paths } in &self.prefixes {
            match self.real_folder(paths) {
                Some(folder) if sets.iter().any(|(_, base, _)| **base == folder) => {}
                Some(folder) => body.under(
                    when,
                    directories.clone().arg(public).arg(self.folder(&folder, IncludeKind::Plain)),
                ),
                None => Library { cc: self.cc, name, public }.add(scope, when, paths, body),
            }
        }
        add_sets(false, body);
    }

    fn folder(&self, folder: &ExecPath, kind: IncludeKind) -> Arg {
        let is_forwarded =
            *folder == source_root(&Repo::MAIN) && roots::forwarded(self.scope.cx).is_some();
        if let Some(mirrored) = mirror::folder(self.scope.cx, folder) {
            let is_quoted = kind == IncludeKind::Quote;
            return self.in_build(if is_quoted {
                roots::quoted(self.scope.cx, mirrored)
            } else {
                mirrored
            });
        }
        match kind {
            IncludeKind::Quote => {
                self.in_build(roots::quoted(self.scope.cx, self.scope.path(folder)))
            }
            // This spelling keeps the real root, for a library whose own header is meant to hide another.
            _ if is_forwarded && !self.offers_root => {
                self.in_build(self.scope.cx.path(folder).child("."))
            }
            _ if is_forwarded => self.in_build(self.scope.cx.path(folder)),
            _ if self.is_library() => self.in_build(self.scope.path(folder)),
            _ => self.scope.short_path(folder),
        }
    }

    /// The folder of the package gives a target its roots. This passes them on to its dependents, and
    /// gives a target that is built under a transition its own root of generated files.
    fn add_roots(&self, name: &str, public: &str, has_source_root: bool, body: &mut Body) {
        let (cx, id) = (self.scope.cx, &self.target.id);
        let is_variant = !id.variant.is_default();
        // The headers of a repository that was not at hand are not known.
        let has_headers = self.all.iter().any(|it| it.file.location.root == Root::Source)
            || cx.project.hiding.get(&source_root(id.label.repo())) == Some(&Hiding::Unknown);
        let mut passed = Vec::new();
        if is_variant || (public != "PRIVATE" && has_headers && !has_source_root) {
            passed.push(source_root(id.label.repo()));
        }
        if is_variant || (public != "PRIVATE" && survey::reads_generated(self.cc)) {
            passed.push(bin_root(id));
        }
        let (mut plain, mut quoted) = (Vec::new(), Vec::new());
        for root in passed {
            let is_plain = if root.root == Root::Source {
                self.offers_root
            } else {
                roots::is_plain(cx, &root)
            };
            plain.extend(is_plain.then(|| self.in_build(cx.path(&root))));
            if is_variant || !is_plain {
                quoted.push(self.in_build(roots::quoted(cx, mirror::quoted_root(cx, &root))));
            }
        }
        let has_lacking = mirror::has_lacking_header(cx, id.label.repo(), self.cc);
        if !has_lacking.is_never() {
            let real = roots::quoted(cx, cx.path(&source_root(id.label.repo())));
            let command = Command::new("target_compile_options").arg(name).arg(public);
            body.then_under(&has_lacking, command.items([self.in_build(real)]));
        }
        let scope = if is_variant { public } else { "INTERFACE" };
        for (command, items) in
            [("target_include_directories", plain), ("target_compile_options", quoted)]
        {
            if !items.is_empty() {
                body.then(
                    Command::new(command)
                        .arg(name)
                        .flag("BEFORE", is_variant)
                        .arg(scope)
                        .items(items),
                );
            }
        }
    }

    /// Gives a target the root of each header that it declares in another repository. Under Bazel any library of
    /// that repository passes the root on, and here only one that has headers does.
    fn add_foreign_roots(&self, name: &str, public: &str, body: &mut Body) {
        let cx = self.scope.cx;
        let foreign =
            self.all.iter().filter(|it| it.file.location.repo != *self.target.id.label.repo());
        let all: List<_> =
            foreign.map(|it| (it.when.clone(), it.file.location.root_folder())).collect();
        for Guarded { when, value: root } in all.merged() {
            let (command, item) = match roots::is_plain(cx, &root) {
                true => ("target_include_directories", cx.path(&root)),
                false => {
                    ("target_compile_options", roots::quoted(cx, mirror::quoted_root(cx, &root)))
                }
            };
            body.under(
                &when,
                Command::new(command).arg(name).arg(public).items([self.in_build(item)]),
            );
        }
    }

    /// Installs the headers that are in no file set, and returns `install` with the file sets.
    pub fn install(&self, name: &str, mut install: Command, body: &mut Body) -> Command {
        let (scope, cx) = (self.scope, self.scope.cx);
        let sets = if self.role == Role::Included { self.sets() } else { Vec::new() };
        for (set, _, headers) in &sets {
            // CMake's default is `include/` itself.
            let folder = Some(&headers[0].folder).filter(|it| **it != Folder::Top);
            let destination = folder.into_iter().flat_map(|it| ["DESTINATION".into(), it.path(cx)]);
            install = install.section("FILE_SET", [Arg::from(set)].into_iter().chain(destination));
        }
        if sets.is_empty() {
            // This covers the headers that the project's owner may add.
            install = install.section("FILE_SET", ["HEADERS"]);
        }
        if self.role != Role::Included {
            return install;
        }
        let mut loose: IndexMap<_, Vec<_>> = IndexMap::new();
        let mut searched = List::new();
        for header in self.all.iter().filter(|it| it.base.is_none()) {
            let folder = header.folder.path(cx).child(&header.name.parent().unwrap_or_default());
            let keyword = if header.file.is_directory { "DIRECTORY" } else { "FILES" };
            loose
                .entry((header.when, keyword, folder))
                .or_default()
                .push(scope.short_path(&header.file.location));
            searched.push(header.when.clone(), header.folder.clone());
        }
        for ((when, keyword, folder), files) in loose {
            body.under(
                when,
                Command::new("install").arg(keyword).items(files).section("DESTINATION", [folder]),
            );
        }
        self.install_second_names(name, &mut searched, body);

        let (mut plain, mut quoted) = (List::new(), List::new());
        let is_set = |folder: &Folder| {
            sets.iter()
                .any(|(_, _, all)| all.iter().any(|it| it.folder == *folder && it.when.is_always()))
        };
        for Guarded { when, value: folder } in
            searched.merged().into_iter().filter(|it| !is_set(&it.value))
        {
            match folder {
                Folder::Quoted(_) => quoted.push(
                    when,
                    roots::quoted(cx, Arg::from("$<INSTALL_PREFIX>/").then(folder.path(cx))),
                ),
                _ => plain.push(when, folder.path(cx)),
            }
        }
        for (when, folder) in
            self.installed_includes().merged().into_iter().map(|it| (it.when, it.value))
        {
            // CMake refuses a package whose include folder is missing.
            body.under(
                &when,
                Command::new("install").arg("DIRECTORY").arg("DESTINATION").arg(folder.clone()),
            );
            plain.push(when, folder);
        }
        for (command, items) in
            [("target_include_directories", plain), ("target_compile_options", quoted)]
        {
            let items = items.merged().map(|item| item.clone().inside("INSTALL_INTERFACE"));
            body.ordered(&Command::new(command).arg(name).arg("INTERFACE"), &items);
        }
        install
    }

    /// The installed counterparts of the folders in `includes`, and of the real folders of prefixes.
    fn installed_includes(&self) -> List<Arg> {
        let cx = self.scope.cx;
        let real =
            self.prefixes.iter().filter_map(|it| Some((&it.when, self.real_folder(&it.value)?)));
        let mut folders = List::new();
        for (when, folder) in
            pairs(&self.cc.includes).map(|(when, it)| (when, it.folder.clone())).chain(real)
        {
            let inside =
                self.all.iter().filter(|it| it.file.location.path.below(&folder.path).is_some());
            let is_moved = |header: &Header| header.name != header.file.location.path;
            // Its own headers may all have gone to the top, and those of its dependencies may lie there.
            let mut places: Vec<_> =
                inside.clone().filter(|it| !is_moved(it)).map(|it| it.folder.clone()).collect();
            places.extend(
                (inside.count() == 0 && folder.root == Root::Source)
                    .then(|| Folder::of(cx, &folder)),
            );
            folders.extend(
                places.iter().map(|place| (when.clone(), place.path(cx).child(&folder.path))),
            );
        }
        folders
    }

    /// A header is installed once. Under each other name that it has, a line leads to it.
    fn install_second_names(&self, name: &str, searched: &mut List<Folder>, body: &mut Body) {
        if self.prefixes.is_empty() && self.all.iter().all(|it| it.name == it.file.location.path) {
            return;
        }
        let own = RelPath::default().child("_names").child(name);
        let folder = Arg::variable("CMAKE_CURRENT_BINARY_DIR").child(name).then("+names/");
        let mut any = Condition::never();
        for header in &self.all {
            let path = &header.file.location.path;
            let is_public = self.cc.hdrs.values().any(|file| file == header.file);
            let prefixes = self
                .prefixes
                .iter()
                .filter(|it| is_public && self.real_folder(&it.value).is_none());
            let mut names: List<_> = prefixes
                .filter_map(|it| Some((it.when.clone(), it.value.path_of(header.file)?)))
                .collect();
            let stripped =
                path.strip_suffix(header.name.as_str()).unwrap_or_default().trim_end_matches('/');
            if !UNSPOKEN.contains(&stripped.rsplit('/').next().unwrap_or_default()) {
                names.push(Condition::ALWAYS, path.clone());
            }
            for Guarded { when, value: other } in names {
                let when = when.and(header.when);
                // A prefix that moves nothing is there to let angle brackets find the header.
                let is_quoted = matches!(header.folder, Folder::Quoted(_)) && other == *path;
                if other != header.name && !is_quoted {
                    body.under(
                        &when,
                        forwarder(folder.clone().then(&*other), Arg::from(&*header.name)),
                    );
                    any = any.or(&when);
                }
            }
        }
        let any = any.simplified();
        let destination = Folder::Below(own);
        body.then_under(
            &any,
            Command::new("install")
                .arg("DIRECTORY")
                .arg(folder)
                .section("DESTINATION", [destination.path(self.scope.cx)]),
        );
        searched.push(any, destination);
    }
}

/// Writes a header that only includes another.
fn forwarder(file: Arg, header: Arg) -> Command {
    let line = Arg::from("#include \"").then(header).then("\"\n");
    Command::new("file")
        .arg("CONFIGURE")
        .section("OUTPUT", [file])
        .section("CONTENT", [line])
        .items(["@ONLY"])
}
