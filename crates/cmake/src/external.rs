//! Libraries that come from outside the build: CMake packages, pkg-config modules, `-l` names.

use unbazel_ir::{Condition, External, Target};

use crate::conditions::Body;
use crate::context::Context;
use crate::names::upper;
use crate::syntax::{Command, Node, Test};

pub fn external(cx: &Context, target: &Target, external: &External, body: &mut Body) {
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
    let required = cx.plan.built(&target.id).given(&cx.plan.defined(&target.id));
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
    if let Some(cmake) = &external.cmake {
        let find = cmake.package.iter().map(|package| find_package(package));
        return find.map(|find| find.section("COMPONENTS", &cmake.components).into()).collect();
    }
    if external.pkg_config.is_empty() {
        return Vec::new();
    }
    let check = Command::new("pkg_check_modules")
        .arg(pkg_config_prefix(cx, external))
        .arg(mode.unwrap_or("REQUIRED"))
        .arg("IMPORTED_TARGET")
        .items(&external.pkg_config);
    vec![find_package("PkgConfig").into(), check.into()]
}
