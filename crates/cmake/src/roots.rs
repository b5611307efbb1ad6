//! The roots of repositories as include folders.
//!
//! Bazel searches them for quoted includes only. CMake's include folders serve every `#include`, and so
//! a root is one only if analysis has found that no file in it would hide another header. Our own targets
//! get any other root with `-iquote`.

use std::collections::BTreeSet;

use unbazel_ir::{ExecPath, Hiding, RelPath, Repo};

use crate::context::Context;
use crate::item::item;
use crate::mirror;
use crate::root_paths::{bin_root_of, source_root};
use crate::syntax::{Arg, Command, Node, set};

/// Whether a folder can be searched for every `#include`.
pub fn is_plain(cx: &Context, folder: &ExecPath) -> bool {
    !cx.project.hiding.contains_key(folder)
}

/// The files that keep the main root from being an include folder, if they are known.
pub fn forwarded<'a>(cx: &Context<'a>) -> Option<&'a BTreeSet<RelPath>> {
    match cx.project.hiding.get(&source_root(&Repo::MAIN))? {
        Hiding::Files { paths, .. } => Some(paths),
        Hiding::Unknown => None,
    }
}

/// The commands that take the main root out of every target's include folders, if it cannot be one. The
/// libraries are written as if it could, so that one stray file does not change them all.
pub fn forwarding(cx: &Context) -> Vec<Node> {
    let Some(paths) = forwarded(cx) else { return Vec::new() };
    vec![
        Node::comment("These files would hide other headers if the root were an include folder."),
        set("hiding").items(paths.iter().map(|path| item(path))).into(),
        set("root").arg(cx.path(&source_root(&Repo::MAIN))).into(),
        Node::Blank,
        Node::Text(include_str!("../templates/forwarded_root.cmake").to_owned()),
    ]
}

/// The option that has quoted includes search `folder`.
pub fn quoted(cx: &Context, folder: Arg) -> Arg {
    cx.variable("iquote").then(folder)
}

/// The commands that give each target of the current folder the roots of `repo`, before all others.
pub fn of_folder(cx: &Context, repo: &Repo) -> Vec<Node> {
    let source = source_root(repo);
    let generating = &cx.survey.generating;
    let mut roots = vec![source.clone()];
    // Sources in the main repository may include "external/REPO/generated.h".
    if generating.contains(repo) || (repo.is_main() && !generating.is_empty()) {
        let is_first = matches!(
            cx.project.hiding.get(&source),
            Some(Hiding::Files { hides_generated: true, .. })
        );
        roots.insert(usize::from(!is_first), bin_root_of(repo));
    }
    let mut plain: Vec<_> =
        roots.iter().filter(|it| is_plain(cx, it)).map(|it| cx.path(it)).collect();
    plain.extend(cx.survey.has_external_code.then(|| Arg::variable("UNBAZEL_EXECROOT")));
    let mut nodes = Vec::new();
    if !plain.is_empty() {
        nodes.push(Command::new("include_directories").items(plain).into());
    }
    if cx.survey.has_quoted_folders {
        let options = roots.iter().map(|root| quoted(cx, mirror::quoted_root(cx, root)));
        nodes.push(Node::comment(
            "The compiler searches these before any other folder for #include \"...\".",
        ));
        nodes.push(Command::new("add_compile_options").items(options).into());
    }
    nodes
}
