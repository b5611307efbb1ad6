//! The commands that give a target its [views](crate::views).

use std::collections::BTreeSet;

use unbazel_ir::{Cc, Condition, ExecPath, FastSet, File, Hiding, List, RelPath, Root, TargetId};

use crate::conditions::Body;
use crate::context::{Context, Scope};
use crate::item::item;
use crate::mirror;
use crate::syntax::{Arg, Command, Node};
use crate::views::{Lacking, View};

const ABOUT: &str = "These headers would hide others where this target does not depend on them.";

/// Gives a target its views.
pub fn add(scope: &Scope, id: &TargetId, cc: &Cc, name: &str, body: &mut Body) {
    let cx = scope.cx;
    for (root, view) in cx.survey.views.hidden.get(id).into_iter().flatten() {
        body.then(Node::comment(ABOUT));
        let is_source = root.root == Root::Source;
        let paths = match scope.shared_views.contains_key(&*view.name) {
            true => vec![Arg::variable(variable(view))],
            false => {
                body.set(if is_source { "without" } else { "only" }, paths(cx, root, &view.lacking))
            }
        };
        let make = |command| Command::new(command).arg(name).arg(&view.name);
        let make = if is_source {
            make("unbazel_view").arg(mirror::folder_name(&root.repo)).section("WITHOUT", paths)
        } else {
            let is_inside = |it: &File| {
                let is_linked = || mirror::source(cx, id, cc, &it.location).is_some();
                !it.is_directory && it.location.root_folder() == *root && is_linked()
            };
            let sources = cc.srcs.filter_map(|it| is_inside(it).then(|| item(&it.location.path)));
            let sources = body.list("sources", &sources.merged());
            let make = make("unbazel_generated_view").arg(root.exec_text());
            make.section("ONLY", paths).section("SOURCES", sources)
        };
        body.then(make);
        let set = Command::new("set_target_properties").arg(name).arg("PROPERTIES");
        body.then(set.arg(mirror::view_property(root)).arg(&view.name));
    }
}

/// The commands that state the paths of each view which several targets of the package have.
pub fn shared_paths(scope: &Scope) -> Vec<Node> {
    let define = |(root, view): &(&ExecPath, &View)| {
        let mut body = Body::new(&scope.cx.conditions, Condition::ALWAYS);
        let paths = body.grouped(paths(scope.cx, root, &view.lacking));
        body.assign(&variable(view), &paths);
        [Node::Blank].into_iter().chain(body.finish())
    };
    scope.shared_views.values().flat_map(define).collect()
}

fn variable(view: &View) -> String {
    format!("{}.paths", view.name)
}

/// What a view of sources lacks, or what a view of generated files has.
fn paths(cx: &Context, root: &ExecPath, lacking: &Lacking) -> List<Arg> {
    if root.root != Root::Source {
        let mut shown = List::always(others(cx, root, lacking).iter().map(|path| item(path)));
        shown.extend(lacking.iter().map(|(path, when)| (!when, item(path))));
        return shown;
    }
    let mut always = mirror::hidden(cx, &root.repo);
    if let Some(Hiding::Files { paths, .. }) = cx.project.hiding.get(root) {
        always.extend(paths.iter().cloned());
    }
    let mut all = List::always(always.iter().map(|path| item(path)));
    all.extend(lacking.iter().map(|(path, when)| (when.clone(), item(path))));
    all.merged()
}

/// The fewest files and folders that hold every header of a generated root but the `hidden` ones.
fn others<'a>(cx: &Context<'a>, root: &ExecPath, hidden: &Lacking) -> BTreeSet<RelPath> {
    let all = cx.survey.views.generated.iter();
    let above =
        hidden.keys().flat_map(|it| std::iter::successors(Some(it.clone()), RelPath::parent));
    let above: FastSet<String> = above.map(|it| it.to_string()).collect();
    let outermost = |path: &'a str| {
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        folders.chain([path]).find(|it| !above.contains(*it))
    };
    let all = all.filter(|it| it.root == root.root && it.repo == root.repo);
    all.filter_map(|it| outermost(&it.path))
        .collect::<FastSet<_>>()
        .into_iter()
        .map(|it| RelPath::default().child(it))
        .collect()
}
