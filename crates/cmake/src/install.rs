//! What `cmake --install` installs: the public libraries and programs, and what those need.

use unbazel_ir::{
    Cc, Condition, File, Kind, Linkage, List, OutputFile, Ownership, Package, PackageId, Target,
};

use crate::conditions::Body;
use crate::context::{Context, exec_item};
use crate::output::Output;
use crate::plan::pairs;
use crate::survey::{Installed, is_published};
use crate::syntax::{self, Arg, Command, Node};
use crate::{cc, external};

pub const FILE: &str = "unbazel-cmake/install.cmake";
const FIRST: &str = "# What `cmake --install` installs.";
const LAST: &str = "unbazel_install_package()\n";

/// The text of [`FILE`]: a paragraph for each package that has something to install.
pub fn file(paragraphs: &[impl AsRef<str>]) -> OutputFile {
    let all = [FIRST].into_iter().chain(paragraphs.iter().map(AsRef::as_ref)).chain([LAST]);
    OutputFile::new(Vec::from_iter(all).join("\n\n"), Ownership::Marked("#"))
}

/// The reverse of [`file`].
pub fn paragraphs(text: &str) -> Option<Vec<&str>> {
    Some(
        text.strip_prefix(FIRST)?
            .strip_suffix(LAST)?
            .strip_prefix("\n\n")?
            .split_terminator("\n\n")
            .collect(),
    )
}

/// Replaces the paragraph of a package of the main repository. `None` unless it is `old` now.
pub fn replace<'a>(
    paragraphs: &mut Vec<&'a str>,
    package: &PackageId,
    [old, new]: [Option<&'a str>; 2],
) -> Option<()> {
    // These sort as packages do, those of other repositories last.
    let heading = |paragraph: &'a str| paragraph.lines().next().unwrap_or_default();
    let own = format!("# {package}");
    let at = paragraphs.partition_point(|paragraph| heading(paragraph) < own.as_str());
    let found = paragraphs.get(at).copied().filter(|paragraph| heading(paragraph) == own);
    (found == old).then(|| drop(paragraphs.splice(at..at + old.iter().len(), new)))
}

/// The commands that install what a package has. `None` if that is nothing.
pub fn paragraph(cx: &Context, package: &Package, output: &mut Output) -> Option<String> {
    let Installed { libraries, loaded, programs, is_main_build } = &cx.survey.installed;
    let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
    let mut shared = List::new();
    for target in
        package.targets.iter().filter(|it| !matches!(it.kind, Kind::Files | Kind::PyBinary(_)))
    {
        let Some(index) = cx.plan.targets.index(&target.id) else { continue };
        let when = cx.plan.built(&target.id).given(is_main_build);
        let alias = || cx.names.alias(&target.id);
        let library = || Command::new("unbazel_install_library").arg(alias());
        match &target.kind {
            Kind::CcLibrary(own) if libraries.contains(&index) => {
                let mut inner = Body::new(&cx.conditions, when.clone());
                install_library(target, &own.cc, library(), &mut inner);
                inner.finish().into_iter().for_each(|node| body.under(&when, node));
            }
            Kind::CcLibrary(own) if cc::compiles(own) && loaded.contains(&index) => {
                shared.push(when, Arg::from(cx.names.target(&target.id)));
            }
            Kind::External(source) if libraries.contains(&index) => {
                let mut code = String::new();
                syntax::print(&external::find_again(cx, source), &mut code);
                if !code.is_empty() {
                    body.under(
                        &when,
                        Command::new("unbazel_install_dependency").items(code.lines()),
                    );
                }
                body.under(&when, library());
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
                let install = install.arg(alias()).section("FOLDER", folder.as_deref());
                let install = install.section("LINKED", inner.list("linked", &loaded));
                inner.then(install);
                inner.finish().into_iter().for_each(|node| body.under(&when, node));
            }
            _ => {}
        }
    }
    body.unordered(&Command::new("unbazel_install_if_shared"), shared);
    let nodes = Some(body.finish()).filter(|nodes| !nodes.is_empty())?;
    output.note(&nodes);
    let mut text = String::new();
    syntax::print(&[Node::comment(package.id.to_string())], &mut text);
    syntax::print(&nodes, &mut text);
    text.pop();
    Some(text)
}

fn install_library(target: &Target, cc: &Cc, command: Command, body: &mut Body) {
    let spell = |(when, file): (&Condition, &File)| {
        (when.clone(), exec_item(file).then(if file.is_directory { "/" } else { "" }))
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
