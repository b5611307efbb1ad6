//! Finding and linking what comes from outside the build: CMake packages, pkg-config modules, programs.

use indexmap::IndexMap;
use itertools::Itertools;
use unbazel_ir::{Condition, External, Kind, List, Repo, Setting, Spare, Target, TargetId};

use crate::conditions::{Body, by_condition};
use crate::context::{Context, exec_item};
use crate::external::{self, THREADS, items, lack, library, pkg_config_prefix, source};
use crate::missing::Users;
use crate::names::{Names, upper};
use crate::plan::is_objects;
use crate::subprojects;
use crate::syntax::{self, Arg, Command, Node, Test};

/// Packages whose own configuration file, where there is one, knows of dependencies that CMake's
/// Find module leaves out.
const PREFER_CONFIG: [&str; 1] = ["Protobuf"];

/// Packages that distributions also install with a pkg-config module only.
const MAY_LACK_CONFIG: [&str; 1] = ["re2"];

/// Packages whose targets lack their include folders, and the variables that have them.
const INCLUDE_VARIABLES: [(&str, &[&str]); 2] =
    [("LLVM", &["LLVM_INCLUDE_DIRS"]), ("MLIR", &["MLIR_INCLUDE_DIRS", "LLVM_INCLUDE_DIRS"])];

/// What a target links in order to link the libraries `ids`.
pub fn link_items(cx: &Context, ids: &List<TargetId>, is_installed: bool) -> List<Arg> {
    let mut list = List::new();
    for id in ids {
        let target = cx.plan.targets.get(&id.value);
        let Some(Kind::External(external)) = target.map(|it| &it.kind) else {
            if !target.is_some_and(is_objects) {
                list.push(id.when.clone(), cx.names.alias(&id.value).into());
            }
            continue;
        };
        // install(EXPORT) would want to export a target that the project's owner has made.
        let is_hidden =
            is_installed && external.cmake.as_ref().is_some_and(|it| it.package.is_none());
        for item in items(cx.names, external).into_iter().map(Arg::from) {
            let item = if is_hidden { item.inside("1") } else { item };
            // Two labels may stand for one target. It is linked last, after all that need it.
            list.retain(|it| it.when != id.when || it.value != item);
            list.push(id.when.clone(), item);
        }
    }
    list
}

/// The variable that has the path of an installed program. An imported target of that name says that it was found.
fn executable(program: &str) -> String {
    format!("{}_EXECUTABLE", upper(program))
}

/// The searches for programs, each with its condition.
fn find_programs(cx: &Context) -> Vec<(Condition, Vec<Node>)> {
    let mut all: IndexMap<_, Vec<_>> = IndexMap::new();
    for target in &cx.plan.targets.all {
        if let Some(program) = external::program(target) {
            all.entry(program).or_default().push(*target);
        }
    }
    let search = |(program, members): (&str, Vec<&Target>)| {
        let name = executable(program);
        // CMake searches the prefixes that it takes libraries from, so that a generator matches its library.
        let find =
            Command::new("find_program").args_from([&name, program, "NO_CMAKE_FIND_ROOT_PATH"]);
        let is_new = vec![Test::True(name.clone()), Test::Target(name.clone()).negated()];
        let add = Command::new("add_executable").arg(&name).arg("IMPORTED");
        let installed = members.iter().find(|it| cx.survey.installed.needs(cx.plan, &it.id));
        let require = Command::new("unbazel_require")
            .arg(program)
            .section("ELSE_SET", installed.and_then(|it| lack(cx.names, it)))
            .section("TARGETS", [name]);
        let found = Node::when(Test::All(is_new), vec![add.into()], Vec::new());
        let when = Condition::any(members.iter().map(|it| cx.plan.defined(&it.id))).simplified();
        (when, vec![Node::Blank, find.into(), found, require.into()])
    };
    all.into_iter().map(search).collect()
}

/// Gives an installed program the path that commands know it by.
pub fn program(cx: &Context, target: &Target, program: &str, body: &mut Body) {
    let (name, variable) = (cx.names.target(&target.id), executable(program));
    let script = Arg::from("#!/bin/sh\nexec \"").then(Arg::variable(&variable)).then("\" \"$@\"\n");
    body.then(Command::new("add_custom_target").arg(&name));
    body.then(Command::new("add_dependencies").arg(&name).arg(variable));
    body.then(
        Command::new("unbazel_action")
            .arg(name)
            .section("OUTPUTS", target.executable.values().map(exec_item))
            .section("WRITE", [script.quoted()]),
    );
}

/// A mapped label of the main repository keeps its target and its alias, for other projects to link.
pub fn own_label(cx: &Context, target: &Target, external: &External, body: &mut Body) {
    let name = cx.names.target(&target.id);
    body.then(Command::new("add_library").arg(&name).arg("INTERFACE"));
    body.then(Command::new("add_library").arg(cx.names.alias(&target.id)).arg("ALIAS").arg(&name));
    let items = items(cx.names, external);
    if !items.is_empty() {
        body.then(Command::new("target_link_libraries").arg(name).arg("INTERFACE").items(items));
    }
}

/// The libraries that one search finds.
pub struct Search<'a> {
    pub source: String,
    pub members: Vec<(&'a Target, &'a External)>,
}

/// The searches for those libraries that `is_wanted` picks.
pub fn searches<'a>(cx: &Context<'a>, is_wanted: impl Fn(usize) -> bool) -> Vec<Search<'a>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for (_, target) in cx.plan.targets.all.iter().enumerate().filter(|(at, _)| is_wanted(*at)) {
        let Some(external) = library(target) else { continue };
        let Some(source) = source(external) else { continue };
        let components = external.cmake.as_ref().map(|cmake| &cmake.components);
        groups.entry((source, components)).or_default().push((*target, external));
    }
    groups.into_iter().map(|((source, _), members)| Search { source, members }).collect()
}

impl Search<'_> {
    fn repo(&self) -> &Repo {
        self.members[0].0.id.label.repo()
    }

    /// Stops a builder who has chosen an installed library that is older than the pinned one.
    fn version_check(&self, cx: &Context) -> Option<Command> {
        let setting = Setting::system_library(self.repo());
        let version = cx.project.setting(&setting).and(cx.project.versions.get(self.repo()))?;
        let first = self.members[0].1;
        let found = if first.cmake.is_some() {
            self.source.clone()
        } else {
            pkg_config_prefix(cx.names, first)
        };
        let check = Command::new("unbazel_check_version").arg(found).arg(version);
        Some(check.arg(cx.names.option(&setting)))
    }

    /// The commands that search in the build.
    fn find_package(&self, cx: &Context) -> Vec<Node> {
        let mode = if self.source == THREADS { "REQUIRED" } else { "QUIET" };
        let mut nodes = find(cx.names, self.members[0].1, Some(mode));
        nodes.extend(self.version_check(cx).map(Node::from));
        let is_installed =
            self.members.iter().any(|(it, _)| cx.survey.installed.needs(cx.plan, &it.id));
        self.unless_made(
            cx,
            Vec::new(),
            subprojects::or_installed(cx, self.repo(), is_installed, nodes),
        )
    }

    /// The commands that search in the configuration of an installed package, if all `tests` hold.
    pub fn find_dependency(&self, cx: &Context, tests: Vec<Test>) -> Vec<Node> {
        self.unless_made(cx, tests, find(cx.names, self.members[0].1, None))
    }

    /// Runs the `nodes` of a search if all `tests` hold, unless an enclosing project has made the targets already.
    fn unless_made(&self, cx: &Context, mut tests: Vec<Test>, mut nodes: Vec<Node>) -> Vec<Node> {
        let mut targets = self.members.iter().flat_map(|(_, it)| items(cx.names, it));
        for (_, variables) in
            INCLUDE_VARIABLES.iter().filter(|(package, _)| *package == self.source)
        {
            for target in targets.clone().unique() {
                let include = Command::new("target_include_directories").arg(&target).arg("SYSTEM");
                let include =
                    include.section("INTERFACE", variables.iter().copied().map(Arg::variable));
                nodes.push(Node::when(Test::Target(target), vec![include.into()], Vec::new()));
            }
        }
        tests.extend(targets.next().map(|target| Test::Target(target).negated()));
        if tests.is_empty() { nodes } else { vec![Node::when(Test::all(tests), nodes, Vec::new())] }
    }
}

/// The commands that provide the subprojects, or else all other libraries from outside.
pub fn find_all(cx: &Context, of_subprojects: bool) -> Vec<Node> {
    // Neighbours with one condition share an `if`.
    let mut groups: Vec<(Condition, Vec<Node>)> = Vec::new();
    let mut add = |when: Condition, nodes: Vec<Node>| match groups.last_mut() {
        _ if when.is_never() => {}
        Some((last, earlier)) if *last == when => earlier.extend(nodes),
        _ => groups.push((when, nodes)),
    };
    let is_wanted = |index: usize| {
        let repo = cx.plan.targets.all[index].id.label.repo();
        cx.project.subprojects.contains_key(repo) == of_subprojects
    };
    for search in searches(cx, is_wanted) {
        let defined = |target: &Target| cx.plan.defined(&target.id);
        let when = Condition::any(search.members.iter().map(|(it, _)| defined(it))).simplified();
        add(when.clone(), [vec![Node::Blank], search.find_package(cx)].concat());
        for is_installed in [true, false].into_iter().filter(|_| search.source != THREADS) {
            let (mut targets, mut variable) = (List::new(), None);
            for (target, external) in &search.members {
                if cx.survey.installed.needs(cx.plan, &target.id) == is_installed {
                    variable = lack(cx.names, target).filter(|_| is_installed);
                    targets.extend(
                        items(cx.names, external).into_iter().map(|it| (defined(target), it)),
                    );
                }
            }
            for (also, targets) in by_condition(targets.merged()) {
                let require = match cx.survey.users {
                    Users::Direct => {
                        Command::new("list").arg("APPEND").arg("UNBAZEL_OPTIONAL").items(targets)
                    }
                    _ => Command::new("unbazel_require")
                        .arg(&search.source)
                        .args_from(variable.iter().flat_map(|it| ["ELSE_SET", it]))
                        .arg("TARGETS")
                        .items(targets),
                };
                let is_same = also.given(&when).is_always();
                add(if is_same { when.clone() } else { also }, vec![require.into()]);
            }
        }
    }
    if !of_subprojects {
        find_programs(cx).into_iter().for_each(|(when, nodes)| add(when, nodes));
    }
    let guarded = |(when, mut nodes): (Condition, Vec<Node>)| {
        nodes.splice(..usize::from(nodes[0] == Node::Blank), []);
        [Node::Blank].into_iter().chain(cx.conditions.guard(&when, nodes))
    };
    groups.into_iter().flat_map(guarded).collect()
}

/// A target under the label's own name for each library of another repository, in case people's text
/// links that.
pub fn spares<'a>(cx: &'a Context) -> impl Iterator<Item = Spare> + 'a {
    cx.plan.targets.all.iter().filter(|it| !it.id.label.repo().is_main()).filter_map(|target| {
        let (items, name) = (items(cx.names, library(target)?), cx.names.label_alias(&target.id));
        let add = Command::new("add_library").arg(&name).arg("INTERFACE").arg("IMPORTED");
        let link = Command::new("target_link_libraries").arg(&name).arg("INTERFACE").items(items);
        let absent = Test::Target(name.clone()).negated();
        let mut text = String::new();
        syntax::print(&[Node::when(absent, vec![add.into(), link.into()], Vec::new())], &mut text);
        Some(Spare { name, text })
    })
}

fn find(names: &Names, external: &External, mode: Option<&str>) -> Vec<Node> {
    let command = if mode.is_some() { "find_package" } else { "find_dependency" };
    let find_package =
        |name: &str| mode.into_iter().fold(Command::new(command).arg(name), Command::arg);
    let prefix = pkg_config_prefix(names, external);
    let check = Command::new("pkg_check_modules")
        .arg(&prefix)
        .arg(mode.unwrap_or("REQUIRED"))
        .arg("IMPORTED_TARGET")
        .items(&external.pkg_config);
    let mut by_pkg_config = vec![find_package("PkgConfig").into(), check.into()];
    let Some(cmake) = &external.cmake else {
        return if external.pkg_config.is_empty() { Vec::new() } else { by_pkg_config };
    };
    let Some(package) = cmake.package.as_deref() else { return Vec::new() };
    let usual = find_package(package).section("COMPONENTS", &cmake.components).into();
    let fallback = match cmake.targets.as_slice() {
        _ if PREFER_CONFIG.contains(&package) => vec![usual],
        [target] if MAY_LACK_CONFIG.contains(&package) && !external.pkg_config.is_empty() => {
            let found = format!("PkgConfig::{prefix}");
            let alias = Command::new("add_library").arg(target).arg("ALIAS").arg(&found);
            by_pkg_config.push(Node::when(Test::Target(found), vec![alias.into()], Vec::new()));
            by_pkg_config
        }
        _ => return vec![usual],
    };
    let config = Command::new("find_package").arg(package).arg("CONFIG").arg("QUIET");
    let missing = Test::Not(Box::new(Test::True(format!("{package}_FOUND"))));
    vec![config.into(), Node::when(missing, fallback, Vec::new())]
}
