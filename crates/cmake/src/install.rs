//! What `cmake --install` installs: the public libraries and programs, and what those need.

use std::collections::HashMap;

use unbazel_ir::{Cc, Condition, File, Kind, Linkage, List, Target};

use crate::conditions::Body;
use crate::context::{Context, exec_item};
use crate::item::item;
use crate::plan::pairs;
use crate::syntax::{self, Arg, Command, Node};
use crate::{cc, external, settings};

fn is_published(target: &Target) -> bool {
    let id = &target.id;
    let is_ours = id.label.repo().is_main() && id.variant.is_default();
    is_ours && target.public && target.by_default && !target.testonly && target.test.is_none()
}

/// The commands that install the project. There are none if it has nothing public.
pub fn install(cx: &Context) -> Vec<Node> {
    let published: Vec<&Target> =
        cx.plan.targets.iter().copied().filter(|t| is_published(t)).collect();
    let (libraries, others) =
        published.iter().partition(|target| matches!(target.kind, Kind::CcLibrary(_)));
    let (libraries, loaded) = (cx.plan.linked_by(libraries), cx.plan.linked_by(others));
    let mut programs: HashMap<&str, usize> = HashMap::new();
    for target in &published {
        if let Kind::CcBinary(binary) = &target.kind {
            *programs.entry(binary.output.location.path.file_name()).or_default() += 1;
        }
    }

    let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
    let mut shared = List::new();
    let is_main_build = !settings::host_build();
    for target in cx
        .plan
        .targets
        .iter()
        .filter(|target| !matches!(target.kind, Kind::Files | Kind::PyBinary(_)))
    {
        let when = cx.conditions.given(&cx.plan.built(&target.id), &is_main_build);
        let alias = cx.names.alias(&target.id);
        let library = Command::new("unbazel_install_library").arg(&alias);
        match &target.kind {
            Kind::CcLibrary(own) if libraries.contains(&target.id) => {
                let mut inner = Body::new(&cx.conditions, when.clone());
                install_library(target, &own.cc, library, &mut inner);
                inner.finish().into_iter().for_each(|node| body.under(&when, node));
            }
            Kind::CcLibrary(own) if cc::compiles(own) && loaded.contains(&target.id) => {
                shared.push(when, Arg::from(cx.names.target(&target.id)));
            }
            Kind::External(source) if libraries.contains(&target.id) => {
                let mut code = String::new();
                syntax::print(&external::find_again(cx, source), &mut code);
                if !code.is_empty() {
                    body.under(
                        &when,
                        Command::new("unbazel_install_dependency").items(code.lines()),
                    );
                }
                body.under(&when, library);
            }
            Kind::CcBinary(binary) if is_published(target) => {
                let path = &binary.output.location.path;
                let folder =
                    path.parent().filter(|f| !f.is_empty() && programs[path.file_name()] > 1);
                let install =
                    Command::new("unbazel_install_program").arg(cx.names.target(&target.id));
                let loaded = binary
                    .cc
                    .prebuilt
                    .filter_map(|it| (it.linkage == Linkage::Shared).then(|| exec_item(&it.file)));
                let mut inner = Body::new(&cx.conditions, when.clone());
                let install = install.arg(alias).section("FOLDER", folder.as_deref());
                let install = install.section("LINKED", inner.list("linked", &loaded));
                inner.then(install);
                inner.finish().into_iter().for_each(|node| body.under(&when, node));
            }
            _ => {}
        }
    }
    body.unordered(&Command::new("unbazel_install_if_shared"), shared);
    let mut nodes = body.finish();
    if !nodes.is_empty() {
        nodes.insert(0, Node::Blank);
        nodes.extend([Node::Blank, Command::new("unbazel_install_package").into()]);
    }
    nodes
}

fn install_library(target: &Target, cc: &Cc, command: Command, body: &mut Body) {
    let spell = |(when, file): (&Condition, &File)| {
        (when.clone(), item(&file.exec_path()).then(if file.is_directory { "/" } else { "" }))
    };
    let headers = pairs(&cc.hdrs).chain(pairs(&cc.other_hdrs));
    let headers: List<Arg> = headers.filter(|(_, file)| !cc::is_listed(file)).map(spell).collect();
    let prebuilt = pairs(&cc.prebuilt).filter(|(_, prebuilt)| prebuilt.linkage != Linkage::Object);
    let prebuilt = prebuilt.map(|(when, prebuilt)| (when, &prebuilt.file));
    let linked: List<Arg> = prebuilt.chain(pairs(&cc.linker_inputs)).map(spell).collect();
    let repo = target.id.label.repo();
    let command = command
        .section("REPOSITORY", (!repo.is_main()).then(|| repo.canonical()))
        .section("HEADERS", body.list("headers", &headers))
        .section("LINKED", body.list("linked", &linked));
    body.then(command);
}
