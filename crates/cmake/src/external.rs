//! Libraries that come from outside the build: CMake packages, pkg-config modules, `-l` names.

use unbazel_ir::{Condition, External, Target};

use crate::conditions::Body;
use crate::context::Context;
use crate::names::upper;
use crate::syntax::{Arg, Command, Node, Test};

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
        find(cx, external, mode).into_iter().for_each(|node| search.under(when, node));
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

fn find(cx: &Context, external: &External, mode: &str) -> Vec<Node> {
    let find_package = |package: &str| Command::new("find_package").arg(package).arg(mode);
    if let Some(cmake) = &external.cmake {
        let find = cmake.package.iter().map(|package| find_package(package));
        return find.map(|find| find.section("COMPONENTS", &cmake.components).into()).collect();
    }
    let check = Command::new("pkg_check_modules")
        .arg(pkg_config_prefix(cx, external))
        .arg(mode)
        .arg("IMPORTED_TARGET")
        .items(external.pkg_config.iter().map(Arg::from));
    vec![find_package("PkgConfig").into(), check.into()]
}
