//! The CMakeLists.txt of a package.

use std::ops::Range;
use std::sync::Arc;

use unbazel_ir::{
    BuildCall, Condition, ConditionName, ExecPath, Expr, FastSet, Kind, Label, OutputFile,
    Ownership, Package, PackageId, RelPath, Root, Target,
};

use crate::conditions::{Body, MAX_TERMS};
use crate::context::{Context, OWN_FOLDER, Scope};
use crate::output::Output;
use crate::plan::is_for_tests;
use crate::settings::testing;
use crate::syntax::{self, Arg, Command, Node, Test, set};
use crate::{
    actions, cc, comments, cuda, dependencies, external, fan_out, file_lists, install, label_lists,
    prefixes, programs, roots, view_commands,
};

/// How many targets one loop may have. Reports and reviews show the whole loop for each of them.
const MAX_LOOP: usize = 50;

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

const END_IF: &str = "endif()\n";

/// The text of one target, or of several that share a loop.
struct Paragraph<'a> {
    targets: Vec<&'a Target>,
    /// Their comments, but for those that stand beside an item.
    comment: Vec<&'a String>,
    /// The condition that it may share with its neighbours, and the rest of its own.
    outer: Option<Arc<Test>>,
    inner: Option<Arc<Test>>,
    commands: Vec<Node>,
    /// The commands that run whatever those conditions say.
    messages: Vec<Node>,
}

/// A package's commands, before they are printed.
#[derive(Default)]
pub struct Listing<'a> {
    /// The commands that set the variables which the targets use.
    preamble: Vec<Node>,
    paragraphs: Vec<Paragraph<'a>>,
    /// The commands that follow all targets.
    ending: Option<Node>,
}

impl<'a> Listing<'a> {
    pub fn new(cx: &'a Context<'a>, package: &'a Package) -> Self {
        let scope = Scope::new(cx, package);
        // Every folder inherits the variables of the root package, so those must not look like another's.
        let prefix = if folder(&package.id).is_empty() {
            format!("{}.", cx.names.project)
        } else {
            String::new()
        };
        let paragraphs = package.targets.iter().filter_map(|target| write_target(&scope, target));
        let (mut paragraphs, tables) = with_loops(paragraphs.collect(), &prefix);
        let commands = paragraphs.iter_mut().map(|it| (it.targets[0], it.commands.as_mut_slice()));
        let mut commands = Vec::from_iter(commands);
        let mut label_lists = label_lists::share(&scope, &mut commands, &prefix);
        label_lists.extend(file_lists::share(&mut commands, &prefix));

        gather_installations(cx, &mut paragraphs);

        let mut preamble = Vec::new();
        let PackageId { repo, path } = package.id.clone();
        if !repo.is_main() && package.targets.iter().any(|target| target.kind.cc().is_some()) {
            preamble.extend(roots::of_folder(cx, &repo));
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
        preamble.extend(scope.has_prefixes.get().then(prefixes::start).into_iter().flatten());
        let mut lists =
            scope.lists.definitions(cx.shared, &cx.conditions, cx.names, |it| cx.word(it));
        lists.extend(cx.conditions.take_refusals(&package.id));
        lists.extend(view_commands::preamble(&scope));
        lists.extend(label_lists.into_iter().chain(tables));
        let is_first = usize::from(preamble.is_empty() && lists.first() == Some(&Node::Blank));
        preamble.extend(lists.into_iter().skip(is_first));
        Self { preamble, paragraphs, ending: scope.has_prefixes.get().then(prefixes::end) }
    }

    /// Notes the support files and the variables that it uses.
    pub fn note(&self, output: &mut Output) {
        if !self.is_empty() {
            output.note(&self.preamble);
        }
        for paragraph in &self.paragraphs {
            let tests = paragraph.outer.iter().chain(&paragraph.inner);
            output
                .note(&Vec::from_iter(tests.map(|test| Node::when(test.clone(), vec![], vec![]))));
            output.note(&paragraph.commands);
            output.note(&paragraph.messages);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.paragraphs.is_empty()
    }

    /// The commands of `after`, if they have the condition of the `if` that the last paragraphs share.
    fn continued_by<'n>(&self, after: &'n [Node]) -> Option<&'n [Node]> {
        let [Node::If { branches, otherwise }] = after else { return None };
        let [(test, commands)] = branches.as_slice() else { return None };
        let has_it = |it: &Paragraph| it.outer.as_ref() == Some(test) && it.messages.is_empty();
        let is_shared = self.paragraphs.last_chunk::<2>()?.iter().all(has_it);
        (is_shared && otherwise.is_empty() && self.ending.is_none()).then_some(commands)
    }

    /// The file, with `before` and `after` around the package's own commands.
    pub fn print(self, package: Option<&Package>, before: &[Node], after: &[Node]) -> OutputFile {
        let mut text = String::with_capacity(TYPICAL_TARGET * self.paragraphs.len());
        let section = |nodes: &[Node], text: &mut String| {
            text.push_str(if text.is_empty() || nodes.is_empty() { "" } else { "\n" });
            syntax::print(nodes, text);
        };
        if let Some(package) = package {
            let origin = package.id.label(&package.build_file);
            section(&[Node::comment(format!("Translated from {origin}."))], &mut text);
            section(&package.comment.iter().map(Node::comment).collect::<Vec<_>>(), &mut text);
        }
        section(before, &mut text);
        section(&self.preamble, &mut text);
        let mut targets = Vec::new();
        let continued = self.continued_by(after);
        print_all(self.paragraphs, 0, &mut text, &mut targets);
        section(self.ending.as_slice(), &mut text);
        if let Some(commands) = continued {
            let end = text.split_off(text.len() - END_IF.len());
            text.push('\n');
            commands.iter().for_each(|node| node.print(2, &mut text));
            text.push_str(&end);
        } else {
            section(after, &mut text);
        }
        let package = package.map(|package| package.id.clone());
        OutputFile { package, targets, ..OutputFile::new(text.as_str(), Ownership::Marked("#")) }
    }
}

/// Moves the commands that install targets to the end of the package, where one `if` covers them.
fn gather_installations<'a>(cx: &Context, paragraphs: &mut Vec<Paragraph<'a>>) {
    let option = cx.names.variable("install");
    let is_installation = |node: &Node| {
        let Node::If { branches, otherwise } = node else { return false };
        let mut found = false;
        branches[0].0.each_variable(&mut |name| found |= name == option);
        found && branches.len() == 1 && otherwise.is_empty()
    };
    let can_move =
        |it: &Paragraph| it.outer.is_none() && it.commands.last().is_some_and(is_installation);
    if paragraphs.iter().filter(|it| can_move(it)).count() < 2 {
        return;
    }
    let take = |it: &mut Paragraph<'a>| {
        let Node::If { mut branches, .. } = it.commands.pop()? else { return None };
        let (test, commands) = branches.pop()?;
        let (targets, comment, messages) = (it.targets.clone(), Vec::new(), Vec::new());
        Some(Paragraph { targets, comment, outer: Some(test), inner: None, commands, messages })
    };
    let moved = Vec::from_iter(paragraphs.iter_mut().filter(|it| can_move(it)).filter_map(take));
    paragraphs.extend(moved);
}

/// Prints paragraphs, with one `if` around neighbours that have the same condition.
fn print_all(
    all: Vec<Paragraph>,
    indent: usize,
    text: &mut String,
    ranges: &mut Vec<(Label, Range<usize>)>,
) {
    let mut paragraphs = all.into_iter().peekable();
    // The first inside an `if` follows it directly.
    let mut is_apart = indent == 0 && !text.is_empty();
    while let Some(first) = paragraphs.next() {
        let outer = first.outer.clone().filter(|_| first.messages.is_empty());
        let joins =
            |next: &Paragraph| outer.is_some() && next.outer == outer && next.messages.is_empty();
        let others = Vec::from_iter(std::iter::from_fn(|| paragraphs.next_if(joins)));
        text.extend(std::mem::replace(&mut is_apart, true).then_some('\n'));
        let Some(outer) = outer.filter(|_| !others.is_empty()) else {
            first.print(indent, text, ranges);
            continue;
        };
        let margin = " ".repeat(indent);
        text.extend([&margin, "if("]);
        outer.print(text);
        text.push_str(")\n");
        let inside = [first].into_iter().chain(others);
        let inside = inside.map(|it| Paragraph { outer: it.inner, inner: None, ..it });
        print_all(inside.collect(), indent + 2, text, ranges);
        text.extend([&margin, END_IF]);
    }
}

impl Paragraph<'_> {
    fn call(&self) -> Option<&Arc<BuildCall>> {
        self.targets[0].provenance.call.as_ref()
    }

    fn print(self, indent: usize, text: &mut String, ranges: &mut Vec<(Label, Range<usize>)>) {
        let (start, first) = (text.len(), self.targets[0]);
        let mut origin = first.id.to_string();
        origin.extend(
            (self.targets.len() > 1).then(|| format!(" and {} more", self.targets.len() - 1)),
        );
        origin.extend(first.provenance.generator().iter().flat_map(|name| [", from ", name, "()"]));
        let comments = self.comment.into_iter().map(Node::comment);
        let tests = match (self.outer, self.inner) {
            (Some(outer), Some(inner)) if outer.terms() + inner.terms() <= MAX_TERMS => {
                vec![Arc::new(match Arc::unwrap_or_clone(inner) {
                    Test::All(parts) => Test::All([vec![(*outer).clone()], parts].concat()),
                    inner => Test::All(vec![(*outer).clone(), inner]),
                })]
            }
            (outer, inner) => outer.into_iter().chain(inner).collect(),
        };
        let guard = |commands: Vec<Node>, test| match commands.is_empty() {
            true => commands,
            false => vec![Node::when(test, commands, Vec::new())],
        };
        let commands = tests.into_iter().rfold(self.commands, guard);
        let nodes = [Node::Comment(origin)]
            .into_iter()
            .chain(comments)
            .chain(commands)
            .chain(self.messages);
        nodes.for_each(|node| node.print(indent, text));
        ranges
            .extend(self.targets.iter().map(|target| (target.id.label.clone(), start..text.len())));
    }
}

/// Puts the targets that one call fans out into loops. Also returns the commands that define what those share.
fn with_loops<'a>(paragraphs: Vec<Paragraph<'a>>, prefix: &str) -> (Vec<Paragraph<'a>>, Vec<Node>) {
    let can_loop = |it: &Paragraph| {
        let id = &it.targets[0].id;
        it.call().is_some()
            && it.messages.is_empty()
            && id.variant.is_default()
            && fan_out::is_plain(&id.label.name)
    };
    let mut groups: Vec<Vec<Paragraph>> = Vec::with_capacity(paragraphs.len());
    for next in paragraphs {
        let of_call = groups
            .iter_mut()
            .rev()
            .take_while(|group| can_loop(&next) && group[0].call() == next.call());
        let is_like = |first: &Paragraph| {
            let has_conditions = (&first.outer, &first.inner) == (&next.outer, &next.inner);
            can_loop(first) && has_conditions && fan_out::is_alike(&first.commands, &next.commands)
        };
        match of_call.into_iter().find(|group| group.len() < MAX_LOOP && is_like(&group[0])) {
            Some(group) => group.push(next),
            None => groups.push(vec![next]),
        }
    }
    let loops = Vec::from_iter(groups.iter().filter(|group| group.len() > 1).map(|group| {
        let members =
            group.iter().map(|it| (&*it.targets[0].id.label.name, it.commands.as_slice()));
        (group[0].targets[0].provenance.generator().map_or("", |it| &**it), Vec::from_iter(members))
    }));
    let shared = fan_out::SharedTables::new(&loops, prefix);
    let loops =
        loops.iter().map(|(name, members)| fan_out::as_loop(members, name, prefix, &shared));
    let (loops, mut used) = (Vec::from_iter(loops), FastSet::default());
    for (group, commands) in groups.iter_mut().filter(|group| group.len() > 1).zip(loops) {
        let Some(commands) = commands else { continue };
        for other in group.split_off(1) {
            group[0].targets.extend(other.targets);
            group[0].comment.extend(other.comment);
        }
        let mut note = |node: &Node| {
            if let Node::Command(command) | Node::Foreach { start: command, .. } = node {
                let names = command.args().flat_map(Arg::variables);
                used.extend(names.map(|it| it.trim_end_matches(".${variant}").to_owned()));
            }
        };
        commands.iter().for_each(|node| node.each(&mut note));
        group[0].commands = commands;
    }
    (groups.into_iter().flatten().collect(), shared.definitions(|name| used.contains(name)))
}

/// The formula behind a test's own name. Hardly anything needs a test, and the tests of one macro call mostly
/// have the same formula, so that they can then share an `if` and a loop.
fn without_own_name(target: &Target, when: Condition) -> Condition {
    match when.expr() {
        Expr::Named(ConditionName::Buildable(id), formula)
            if *id == target.id && target.test.is_some() =>
        {
            formula.clone()
        }
        _ => when,
    }
}

/// Keeps a target that `--build_tag_filters` leaves out, and those that help to make it, out of a plain build.
fn skip<'a>(cx: &Context<'a>, target: &'a Target) -> Command {
    let name = cx.names.target(&target.id);
    let all = [name.clone()].into_iter().chain(actions::helpers(cx, target));
    let set = Command::new("set_property").arg("TARGET");
    match target.test {
        // Bazel builds a test that it runs, and only `unbazel_test` knows whether the filters let it run.
        Some(_) => set.arg(&name).arg("PROPERTY").arg("UNBAZEL_UNLESS_TESTED").items(all),
        None => set.args_from(all).args_from(["PROPERTY", "EXCLUDE_FROM_ALL", "TRUE"]),
    }
}

fn write_target<'a: 's, 's>(scope: &'s Scope<'s>, target: &'a Target) -> Option<Paragraph<'a>> {
    let cx = scope.cx;
    let defined = cx.plan.defined(&target.id);
    let is_foreign = external::library(target).is_some() && !target.id.label.repo().is_main();
    if defined.is_never() || is_foreign {
        return None;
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
        Kind::External(external) => match &external.program {
            Some(name) => dependencies::program(cx, target, name, &mut body),
            None => dependencies::own_label(cx, target, external, &mut body),
        },
        Kind::Files | Kind::PyBinary(_) | Kind::Rust(_) => {
            actions::custom_target(cx, target, &mut body)
        }
    }
    let is_in_cmake = !body.is_empty();
    if !matches!(target.kind, Kind::External(_)) {
        actions::actions(scope, target, &mut body);
    }
    if is_in_cmake && !target.skipped.is_never() {
        body.then_under(&target.skipped, skip(cx, target));
    }
    programs::programs(cx, target, &mut body);
    if let Kind::CcBinary(binary) = &target.kind {
        install::program(scope, target, binary, &mut body);
    }
    let mut commands = body.finish();
    let left_out = cx.plan.gaps.messages(cx.project, target);
    if commands.is_empty() && left_out.is_empty() {
        return None;
    }
    let placed = comments::place(scope, target, &mut commands);
    let comment = target.comment.iter().filter(|line| !placed.contains(line)).collect();

    let when = defined.given(&cx.plan.uses(target.id.label.repo()));
    let wanted = if is_for_tests(target) { testing() } else { Condition::ALWAYS };
    cx.conditions.confine_modes(|| without_own_name(target, when.given(&wanted)));
    let test = |when: Condition| {
        (!when.is_always() && !commands.is_empty()).then(|| cx.conditions.test(&when))
    };
    let (outer, inner) = match is_for_tests(target) && when.implies(&testing()) {
        true => (test(testing()), test(without_own_name(target, when.given(&testing())))),
        false => (test(when), None),
    };
    let mut messages = Body::new(&cx.conditions, Condition::ALWAYS);
    for gap in left_out {
        messages.under(
            &gap.when,
            Command::new("message").arg("STATUS").arg(Arg::from(gap.value).quoted()),
        );
    }
    let mut messages = messages.finish();
    messages.extend(cx.conditions.guard(&wanted, cx.conditions.take_refusals(&target.id)));
    Some(Paragraph { targets: vec![target], comment, outer, inner, commands, messages })
}
