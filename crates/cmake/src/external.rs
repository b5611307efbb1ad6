//! What comes from outside the build: CMake packages, pkg-config modules, `-l` names, programs.

use unbazel_ir::{Condition, External, Target};

use crate::conditions::Body;
use crate::context::{Context, exec_item};
use crate::names::upper;
use crate::syntax::{Arg, Command, Node, Test};

/// Packages whose own configuration file, where there is one, knows of dependencies that CMake's
/// Find module leaves out.
const PREFER_CONFIG: [&str; 1] = ["Protobuf"];

/// Packages that distributions also install with a pkg-config module only.
const MAY_LACK_CONFIG: [&str; 1] = ["re2"];

/// Packages whose targets lack their include folders, and the variables that have them.
const INCLUDE_VARIABLES: [(&str, &[&str]); 2] =
    [("LLVM", &["LLVM_INCLUDE_DIRS"]), ("MLIR", &["MLIR_INCLUDE_DIRS", "LLVM_INCLUDE_DIRS"])];

pub fn external(cx: &Context, target: &Target, external: &External, body: &mut Body) {
    match &external.program {
        Some(name) => program(cx, target, name, body),
        None => library(cx, target, external, body),
    }
}

/// Where a plain build needs `target`, so that it is an error not to find it.
fn required(cx: &Context, target: &Target) -> Condition {
    cx.plan.built(&target.id).given(&cx.plan.defined(&target.id))
}

/// CMake searches the prefixes that it takes libraries from, so that a generator matches its library.
fn program(cx: &Context, target: &Target, program: &str, body: &mut Body) {
    let name = cx.names.target(&target.id);
    let variable = format!("{}_EXECUTABLE", upper(program));
    let find = Command::new("find_program").arg(&variable).arg(program);
    let find = find.arg("NO_CMAKE_FIND_ROOT_PATH");
    let required = required(cx, target);
    body.then_under(&required, find.clone().arg("REQUIRED"));
    body.then_under(&!&required, find);
    let script = Arg::from("#!/bin/sh\nexec \"").then(Arg::variable(variable)).then("\" \"$@\"\n");
    body.then(Command::new("add_custom_target").arg(&name));
    body.then(
        Command::new("unbazel_action")
            .arg(name)
            .section("OUTPUTS", target.executable.values().map(exec_item))
            .section("WRITE", [script.quoted()]),
    );
}

fn library(cx: &Context, target: &Target, external: &External, body: &mut Body) {
    let name = cx.names.target(&target.id);
    body.then(Command::new("add_library").arg(&name).arg("INTERFACE"));
    body.then(Command::new("add_library").arg(cx.names.alias(&target.id)).arg("ALIAS").arg(&name));
    let link = Command::new("target_link_libraries").arg(&name).arg("INTERFACE");

    let (libraries, source) = match &external.cmake {
        Some(cmake) => (cmake.targets.clone(), cmake.package.clone()),
        None if !external.pkg_config.is_empty() => {
            let modules = external.pkg_config.join(" ");
            (vec![format!("PkgConfig::{}", pkg_config_prefix(cx, external))], Some(modules))
        }
        None => (external.link.iter().map(|library| format!("-l{library}")).collect(), None),
    };
    let Some(source) = source else {
        if !libraries.is_empty() {
            body.then(link.items(libraries));
        }
        return;
    };

    // An enclosing project may have made the targets already.
    let found = libraries.first().map(|library| Test::Target(library.clone()));
    let required = required(cx, target);
    let mut search = Body::new(&cx.conditions, Condition::ALWAYS);
    for (when, mode) in [(&required, "REQUIRED"), (&!&required, "QUIET")] {
        find(cx, external, "find_package", Some(mode))
            .into_iter()
            .for_each(|node| search.under(when, node));
    }
    let Some(found) = found else {
        return search.finish().into_iter().for_each(|node| body.then(node));
    };
    body.then(Node::when(Test::Not(Box::new(found.clone())), search.finish(), Vec::new()));
    for (_, variables) in INCLUDE_VARIABLES.iter().filter(|(package, _)| *package == source) {
        let include = Command::new("target_include_directories").arg(&name).arg("SYSTEM");
        body.then(include.section("INTERFACE", variables.iter().copied().map(Arg::variable)));
    }
    let link = link.items(libraries);
    if required.is_always() {
        body.then(link);
    } else {
        let message = format!("{} needs {source}, which CMake did not find.", target.id.label);
        let missing = Command::new("unbazel_missing").arg(&name).items([message]);
        body.then(Node::when(found, vec![link.into()], vec![missing.into()]));
    }
}

fn pkg_config_prefix(cx: &Context, external: &External) -> String {
    cx.names.variable(&format!("pc {}", upper(&external.pkg_config.join(" "))))
}

/// Finds the library again, in the configuration of an installed package.
pub fn find_again(cx: &Context, external: &External) -> Vec<Node> {
    find(cx, external, "find_dependency", None)
}

fn find(cx: &Context, external: &External, command: &'static str, mode: Option<&str>) -> Vec<Node> {
    let find_package =
        |name: &str| mode.into_iter().fold(Command::new(command).arg(name), Command::arg);
    let prefix = pkg_config_prefix(cx, external);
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
