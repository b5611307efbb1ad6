//! The CMakeLists.txt of a package.

use std::collections::BTreeSet;
use std::fmt::Write;

use unbazel_ir::{
    Condition, ExecPath, Kind, Label, OutputFile, Ownership, Package, PackageId, RelPath, Root,
    Target,
};

use crate::conditions::Body;
use crate::context::{Context, OWN_FOLDER, Scope};
use crate::output::Output;
use crate::syntax::{self, Arg, Command, Node, WIDTH, set};
use crate::{actions, cc, cuda, external, programs};

/// How many bytes to reserve for the text of a target.
const TYPICAL_TARGET: usize = 1024;

/// Where a package's CMakeLists.txt lies in the output.
pub fn folder(id: &PackageId) -> RelPath {
    match id.repo.name() {
        "" => id.path.clone(),
        repo => RelPath::default().child(&format!("{OWN_FOLDER}/external/{repo}/{}", id.path)),
    }
}

/// The path of that file.
pub fn path(id: &PackageId) -> RelPath {
    folder(id).child("CMakeLists.txt")
}

/// A package's commands, before they are printed.
#[derive(Default)]
pub struct Listing<'a> {
    /// The commands that set the variables which the targets use.
    preamble: Vec<Node>,
    targets: Vec<(Label, Vec<Node>)>,
    linked_sources: BTreeSet<&'a str>,
}

impl<'a> Listing<'a> {
    pub fn new(cx: &'a Context<'a>, package: &'a Package) -> Self {
        let scope = Scope::new(cx, &package.id);
        let targets = package.targets.iter().map(|t| (t.id.label.clone(), write_target(&scope, t)));
        let targets: Vec<_> = targets.filter(|(_, nodes)| !nodes.is_empty()).collect();

        let mut preamble = Vec::new();
        let PackageId { repo, path } = package.id.clone();
        if !repo.is_main() && package.targets.iter().any(|target| target.kind.cc().is_some()) {
            preamble.push(
                set("UNBAZEL_REPOSITORY").arg(format!("external/{}", repo.canonical())).into(),
            );
        }
        let source = ExecPath::source(repo, path);
        if scope.uses_src.get() {
            let is_beside = cx.layout.is_in_place() && source.repo.is_main();
            let folder = if is_beside {
                Arg::variable("CMAKE_CURRENT_SOURCE_DIR")
            } else {
                cx.path(&source)
            };
            preamble.push(set("src").arg(folder).into());
        }
        if scope.uses_bin.get() {
            let generated = ExecPath { root: Root::Bin(Default::default()), ..source };
            preamble.push(set("bin").arg(cx.path(&generated)).into());
        }
        let defined = package.targets.iter().filter(|it| !cx.plan.defined(&it.id).is_never());
        let mut linked_sources = BTreeSet::new();
        linked_sources.extend(defined.flat_map(|target| cx.plan.linked_sources(target)));
        Self { preamble, targets, linked_sources }
    }

    /// Notes the support functions that it calls, and the sources that it needs linked.
    pub fn note(&self, output: &mut Output) {
        output.linked_sources.extend(self.linked_sources.iter().map(|&name| name.to_owned()));
        self.targets.iter().for_each(|(_, nodes)| output.note(nodes));
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty()
    }

    /// The file, with `before` and `after` around the package's own commands.
    pub fn print(self, package: Option<&Package>, before: &[Node], after: &[Node]) -> OutputFile {
        let mut text = String::with_capacity(TYPICAL_TARGET * self.targets.len());
        let section = |nodes: &[Node], text: &mut String| {
            text.push_str(if text.is_empty() || nodes.is_empty() { "" } else { "\n" });
            let start = text.len();
            syntax::print(nodes, text);
            start..text.len()
        };
        if let Some(package) = package {
            let origin = package.id.label(&package.build_file);
            section(&[Node::comment(format!("Translated from {origin}."))], &mut text);
            section(&package.comment.iter().map(Node::comment).collect::<Vec<_>>(), &mut text);
        }
        section(before, &mut text);
        section(&self.preamble, &mut text);
        let targets =
            self.targets.into_iter().map(|(label, nodes)| (label, section(&nodes, &mut text)));
        let targets = targets.collect();
        section(after, &mut text);
        let package = package.map(|package| package.id.clone());
        OutputFile { package, targets, ..OutputFile::new(text.as_str(), Ownership::Marked("#")) }
    }
}

fn write_target<'a>(scope: &'a Scope<'a>, target: &'a Target) -> Vec<Node> {
    let cx = scope.cx;
    let defined = cx.plan.defined(&target.id);
    if defined.is_never() {
        return Vec::new();
    }
    let mut body = Body::new(&cx.conditions, defined.clone());
    match &target.kind {
        Kind::CcLibrary(library) => match library.cc.cuda.as_deref() {
            Some(own) if !cuda::is_empty(library, own) => {
                cuda::library(scope, target, library, own, &mut body)
            }
            _ => cc::library(scope, target, library, &mut body),
        },
        Kind::CcBinary(binary) => cc::binary(scope, target, binary, &mut body),
        Kind::External(library) => external::external(cx, target, library, &mut body),
        Kind::Files | Kind::PyBinary(_) | Kind::Rust(_) => {
            actions::custom_target(cx, target, &mut body)
        }
    }
    if !matches!(target.kind, Kind::External(_)) {
        actions::actions(cx, target, &mut body);
    }
    programs::programs(cx, target, &mut body);
    let has_commands = !body.is_empty();
    if has_commands && !target.skipped.is_never() {
        body.then_under(
            &target.skipped,
            Command::new("unbazel_skip")
                .arg(cx.names.target(&target.id))
                .flag("UNLESS_TESTED", target.test.is_some()),
        );
    }
    let commands = body.finish();
    let left_out = cx.plan.gaps.messages(cx.project, target);
    if commands.is_empty() && left_out.is_empty() {
        return commands;
    }

    let mut origin = String::with_capacity(WIDTH);
    let _ = write!(origin, "{}", target.id);
    origin.extend(target.provenance.generator().iter().flat_map(|name| [", from ", name, "()"]));
    let mut nodes = Vec::with_capacity(2 + target.comment.len());
    nodes.push(Node::Comment(origin));
    nodes.extend(target.comment.iter().map(Node::comment));
    let when = defined.given(&cx.plan.uses(target.id.label.repo()));
    nodes.extend(cx.conditions.guard(&when, commands));
    if !left_out.is_empty() {
        let mut messages = Body::new(&cx.conditions, Condition::ALWAYS);
        for gap in left_out {
            messages.under(
                &gap.when,
                Command::new("message").arg("STATUS").arg(Arg::from(gap.value).quoted()),
            );
        }
        nodes.extend(messages.finish());
    }
    nodes
}
