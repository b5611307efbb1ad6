//! Keeps a compiler from finding a file in place of a header, where Bazel's sandbox would not show it.
//!
//! A repository with such a file gets a mirror without it. Only the sources beside the file, and the
//! include folders above it, take their paths from there. A target with a [view](crate::views)
//! has a mirror of its own. `templates/mirrors.cmake` fills them all, after the last package.

use std::collections::{BTreeMap, BTreeSet};

use unbazel_ir::{
    Cc, Condition, ExecPath, HEADER_EXTENSIONS, Hiding, RelPath, Repo, Root, TargetId, digest,
};

use crate::context::{Context, Scope};
use crate::item::item;
use crate::output::{Output, include_last};
use crate::root_paths::{bin_root_of, source_root};
use crate::syntax::{Arg, Command, Node, Test, set};
use crate::views::View;

/// The file that fills the mirrors.
const FILE: &str = "unbazel-cmake/mirrors.cmake";

/// The headers in a repository's root that hide another from a quoted include. A checked-in copy of a
/// generated header is not among them, since the generated root is searched first.
fn in_root<'a>(cx: &Context<'a>, repo: &Repo) -> impl Iterator<Item = &'a RelPath> {
    let paths = match cx.project.hiding.get(&source_root(repo)) {
        Some(Hiding::Files { paths, .. }) => Some(paths),
        _ => None,
    };
    paths.into_iter().flatten().filter(move |path| {
        let generated = || ExecPath { path: (*path).clone(), ..bin_root_of(repo) };
        HEADER_EXTENSIONS.contains(&path.extension())
            && !cx.survey.makers.contains_key(&generated())
    })
}

/// The files that the mirror of `repo` lacks.
pub fn hidden(cx: &Context, repo: &Repo) -> BTreeSet<RelPath> {
    let decoys = cx.project.decoys.iter().filter(|(folder, _)| folder.repo == *repo);
    let decoys = decoys.flat_map(|(folder, names)| names.iter().map(|it| folder.path.child(it)));
    decoys.chain(in_root(cx, repo).cloned()).collect()
}

pub fn folder_name(repo: &Repo) -> String {
    if repo.is_main() { "main".to_owned() } else { source_root(repo).exec_text() }
}

fn path(path: &ExecPath) -> Arg {
    Arg::variable("UNBAZEL_MIRROR").child(&folder_name(&path.repo)).child(&path.path)
}

/// Whether quoted includes must search the mirror of `repo` in place of its root.
pub fn replaces_root(cx: &Context, repo: &Repo) -> bool {
    let has_decoy = |(folder, names): (&ExecPath, &BTreeSet<RelPath>)| {
        folder.repo == *repo && names.iter().any(|name| !name.extension().is_empty())
    };
    cx.project.decoys.iter().any(has_decoy) || in_root(cx, repo).next().is_some()
}

/// The condition under which a target declares one of the headers that the mirror of `repo` lacks.
pub fn has_lacking_header(cx: &Context, repo: &Repo, cc: &Cc) -> Condition {
    let lacking = in_root(cx, repo).map(|path| ExecPath::source(repo.clone(), path.clone()));
    let lacking = Vec::from_iter(lacking);
    let declared = cc.headers().filter(|it| lacking.contains(&it.value.location));
    Condition::any(declared.map(|it| it.when.clone()))
}

/// The folder that quoted includes search for a root.
pub fn quoted_root(cx: &Context, root: &ExecPath) -> Arg {
    if root.root == Root::Source && replaces_root(cx, &root.repo) {
        path(root)
    } else {
        by_view(cx, root, None).unwrap_or_else(|| cx.path(root))
    }
}

/// The path of a searched folder in its repository's mirror, if it has a decoy.
fn without_decoys(cx: &Context, folder: &ExecPath) -> Option<Arg> {
    let is_inside = |it: &ExecPath| {
        it.repo == folder.repo && (it.path == folder.path || it.path.below(&folder.path).is_some())
    };
    let may_need = folder.root == Root::Source && !folder.path.is_empty();
    (may_need && cx.project.decoys.keys().any(is_inside)).then(|| path(folder))
}

/// The path in a mirror of a folder that a library has its users search, if it needs that.
pub fn folder(cx: &Context, folder: &ExecPath) -> Option<Arg> {
    by_view(cx, folder, without_decoys(cx, folder))
}

/// The path in a mirror of a folder that only the target `id` searches, if it needs that.
pub fn own_folder(cx: &Context, id: &TargetId, folder: &ExecPath) -> Option<Arg> {
    let (views, root) = (&cx.survey.views, folder.root_folder());
    match views.hidden.get(id).and_then(|it| it.get(&root)) {
        Some(view) if views.folders.contains(folder) => {
            Some(in_view(view_folder(&root, view), folder))
        }
        _ => without_decoys(cx, folder),
    }
}

/// The property of a target that names its view of a root.
pub fn view_property(root: &ExecPath) -> String {
    format!("UNBAZEL_VIEW_{}", digest(&root.exec_text()))
}

/// Whether the name of a view's folder is the digest of its content, in a variable of the package. So equal views
/// share a folder, and a target compiles again when another configuration shows it other headers.
pub fn is_named_by_content(root: &ExecPath, view: &View) -> bool {
    root.root == Root::Source && !view.lacking.values().all(Condition::is_always)
}

/// The name of the folder that has a view of `root`.
pub fn view_folder(root: &ExecPath, view: &View) -> Arg {
    if is_named_by_content(root, view) { Arg::variable(&view.name) } else { Arg::from(&view.name) }
}

fn in_view(view: Arg, path: &ExecPath) -> Arg {
    if path.root == Root::Source {
        let view = Arg::variable("UNBAZEL_MIRROR").then("/").then(view);
        view.child(&folder_name(&path.repo)).child(&path.path)
    } else {
        Arg::variable("UNBAZEL_OUT")
            .then("/unbazel-cmake/views/")
            .then(view)
            .child(&path.exec_text())
    }
}

/// The path of a folder that depends on the view of the target being compiled, or else `usual`.
fn by_view(cx: &Context, folder: &ExecPath, usual: Option<Arg>) -> Option<Arg> {
    if !cx.survey.views.folders.contains(folder) {
        return usual;
    }
    let view = Arg::from(view_property(&folder.root_folder())).inside("TARGET_PROPERTY");
    let choice = view.clone().inside("BOOL").then(",").then(in_view(view, folder)).then(",");
    Some(choice.then(usual.unwrap_or_else(|| cx.path(folder))).inside("IF"))
}

/// The path by which a package's commands name a source of `cc`. A source's properties hold only under that path.
pub fn source_path(scope: &Scope, id: &TargetId, cc: &Cc, file: &ExecPath) -> Arg {
    source(scope.cx, id, cc, file).unwrap_or_else(|| scope.short_path(file))
}

/// The path in the mirror of a source of `cc`, if it needs that.
pub fn source(cx: &Context, id: &TargetId, cc: &Cc, file: &ExecPath) -> Option<Arg> {
    let root = file.root_folder();
    if let Some(view) = cx.survey.views.hidden.get(id).and_then(|it| it.get(&root)) {
        let is_beside = || view.lacking.keys().any(|it| it.below(&file.folder().path).is_some());
        if file.root == Root::Source || is_beside() {
            return Some(in_view(view_folder(&root, view), file));
        }
    }
    if file.root != Root::Source || (cx.project.decoys.is_empty() && cx.project.hiding.is_empty()) {
        return None;
    }
    let beside = file.folder();
    let is_beside_another_targets = beside.path.is_empty()
        && in_root(cx, &file.repo).next().is_some()
        && has_lacking_header(cx, &file.repo, cc).is_never();
    (cx.project.decoys.contains_key(&beside) || is_beside_another_targets).then(|| path(file))
}

/// The repositories that have a mirror.
pub fn repositories<'a>(cx: &Context<'a>) -> BTreeSet<&'a Repo> {
    let folders = cx.project.decoys.keys().chain(cx.project.hiding.keys());
    let repos = BTreeSet::from_iter(folders.map(|folder| &folder.repo));
    repos.into_iter().filter(|repo| !hidden(cx, repo).is_empty()).collect()
}

/// For each root of sources that some target has a view of, a text that holds only for such a target. `text` is
/// given the view. The last root is searched first.
pub fn for_viewers(cx: &Context, text: impl Fn(&Repo, Arg) -> Arg) -> Vec<Arg> {
    let of_root = |root: &ExecPath| {
        let view = Arg::from(view_property(root)).inside("TARGET_PROPERTY");
        text(&root.repo, in_view(view.clone(), root)).inside(view.inside("BOOL"))
    };
    let roots = cx.survey.views.hidden.values().flat_map(BTreeMap::keys);
    let roots = BTreeSet::from_iter(roots.filter(|root| root.root == Root::Source));
    roots.into_iter().rev().map(of_root).collect()
}

/// The commands that ask for a mirror of `repo`, in the folder of a view or else in none.
pub fn request(cx: &Context, view: Option<Arg>, repo: &Repo, without: Vec<Arg>) -> [Node; 2] {
    let name = view.map_or_else(Arg::default, |it| it.then("/")).then(folder_name(repo));
    let set = Command::new("set_property").arg("GLOBAL");
    let add = set.clone().args_from(["APPEND", "PROPERTY"]).arg(cx.names.variable("mirrors"));
    let property = Arg::from(cx.names.variable("mirror")).then("_").then(name.clone());
    let describe = set.arg("PROPERTY").arg(property).arg(cx.path(&source_root(repo)));
    [add.arg(name).into(), describe.items(without).into()]
}

/// The commands of `toolchain.cmake` for the mirrors, if there are any. `output` gets the file that fills them.
pub fn definitions(cx: &Context, output: &mut Output) -> Vec<Node> {
    let (repos, folders) = (repositories(cx), for_viewers(cx, |_, folder| folder));
    if repos.is_empty() && folders.is_empty() {
        return Vec::new();
    }
    let about = "Bazel's sandbox shows a compiler only the files that are declared. Where another file would be found in\n\
                 place of a header, the compiler works from a mirror of the repository that lacks it.";
    let text = output.template(cx.names, include_str!("../templates/mirrors.cmake"));
    output.script(FILE, &[Node::comment("This fills the mirrors."), Node::Blank, text]);
    let folder = Arg::variable("PROJECT_BINARY_DIR").child("unbazel-cmake/mirror");
    let mut nodes = vec![
        Node::Blank,
        Node::comment(about),
        set("UNBAZEL_MIRROR").arg(folder).into(),
        include_last(FILE),
    ];
    for repo in repos.into_iter().filter(|repo| !cx.plan.uses(repo).is_never()) {
        let without = hidden(cx, repo).iter().map(|path| item(path)).collect();
        nodes.extend(
            cx.conditions.guard(&cx.plan.uses(repo), request(cx, None, repo, without).into()),
        );
    }
    if !folders.is_empty() {
        let options = for_viewers(cx, |_, folder| Arg::from("-iquote").then(folder));
        let include = Command::new("include_directories").arg("BEFORE").items(folders);
        let quote = Command::new("add_compile_options").items(options);
        nodes.extend([
            Node::comment("A target may name a mirror of its own in a property, and then searches that first."),
            Node::when(Test::True("MSVC".into()), vec![include.into()], vec![quote.into()]),
        ]);
    }
    nodes
}
