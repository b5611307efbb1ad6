//! The commands that give a target its [views](crate::views).

use std::collections::BTreeSet;

use unbazel_ir::{Cc, Condition, ExecPath, FastSet, File, Hiding, List, RelPath, Root, TargetId};

use crate::conditions::Body;
use crate::context::{Context, Scope};
use crate::item::item;
use crate::syntax::{Arg, Command, Node};
use crate::views::{Lacking, View};
use crate::{mirror, modes};

const ABOUT: &str = "These headers would hide others where a target does not depend on them.";

/// Gives a target its views.
pub fn add(scope: &Scope, id: &TargetId, cc: &Cc, name: &str, body: &mut Body) {
    let cx = scope.cx;
    for (root, view) in cx.survey.views.hidden.get(id).into_iter().flatten() {
        // The package may state the view, but only a target that is defined may refuse several configurations.
        for when in view.lacking.values().filter(|it| modes::reader(it).is_some()) {
            cx.conditions.test(when);
        }
        if root.root != Root::Source {
            body.then(Node::comment(ABOUT));
            let paths = match scope.stated_views.contains_key(&*view.name) {
                true => vec![Arg::variable(variable(view))],
                false => body.set("only", paths(cx, root, &view.lacking)),
            };
            let is_inside = |it: &File| {
                let is_linked = || mirror::source(cx, id, cc, &it.location).is_some();
                !it.is_directory && it.location.root_folder() == *root && is_linked()
            };
            let sources = cc.srcs.filter_map(|it| is_inside(it).then(|| item(&it.location.path)));
            let sources = body.list("sources", &sources.merged());
            let make = Command::new("unbazel_generated_view").args_from([
                name,
                &view.name,
                &root.exec_text(),
            ]);
            body.then(make.section("ONLY", paths).section("SOURCES", sources));
        }
        let set = Command::new("set_target_properties").arg(name).arg("PROPERTIES");
        body.then(set.arg(mirror::view_property(root)).arg(mirror::view_folder(root, view)));
    }
}

/// The commands that come before the package's targets. They ask for each view of sources, and state the paths
/// of each other view which several targets have.
pub fn preamble(scope: &Scope) -> Vec<Node> {
    let cx = scope.cx;
    let define = |(root, view): &(&ExecPath, &View)| {
        let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
        let paths = body.grouped(paths(cx, root, &view.lacking));
        if root.root != Root::Source {
            body.assign(&variable(view), &paths);
            return [Node::Blank].into_iter().chain(body.finish());
        }
        body.then(Node::comment(ABOUT));
        let without = body.list("without", &paths);
        if mirror::is_named_by_content(root, view) {
            let content =
                without.iter().fold(Arg::default(), |all, it| all.then(it.clone()).then(";"));
            body.then(Command::new("string").arg("MD5").arg(&view.name).arg(content.quoted()));
        }
        let request =
            mirror::request(cx, Some(mirror::view_folder(root, view)), &root.repo, without);
        request.into_iter().for_each(|node| body.then(node));
        [Node::Blank].into_iter().chain(body.finish())
    };
    let nodes = scope.stated_views.values().flat_map(define).collect();
    // The targets have seen to that.
    cx.conditions.forget_modes();
    nodes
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
