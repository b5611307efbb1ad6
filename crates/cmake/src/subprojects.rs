//! Well-known libraries that their own CMake builds, through FetchContent.

use unbazel_ir::{Condition, Repo, RepositorySource, Setting, Step, Subproject};

use crate::context::Context;
use crate::syntax::{Arg, Command, Node, set};

/// The commands that provide a library: those of its subproject if it has one and the builder has not
/// chosen the installed one, and otherwise `search`. If `is_installed`, it is installed with the project.
pub fn or_installed(cx: &Context, repo: &Repo, is_installed: bool, search: Vec<Node>) -> Vec<Node> {
    let Some(subproject) = cx.project.subprojects.get(repo) else { return search };
    let mut nodes = Vec::new();
    for other in &subproject.needs {
        // A library that the builder has chosen to be installed is found by the subproject itself.
        nodes.extend(or_installed(cx, other, is_installed, Vec::new()));
    }
    let install = if is_installed { cx.variable("install") } else { "OFF".into() };
    nodes.push(declaration(cx, repo, subproject).into());
    nodes.extend(subproject.variables.iter().map(|(name, value)| set(name).arg(value).into()));
    nodes
        .extend(subproject.install_option.iter().map(|name| set(name).arg(install.clone()).into()));
    nodes.push(Command::new("FetchContent_MakeAvailable").arg(repo.name()).into());
    let setting = Setting::system_library(repo);
    if cx.project.setting(&setting).is_none() {
        return nodes;
    }
    let system = Condition::is(setting, "true");
    match search.is_empty() {
        true => cx.conditions.guard(&!system, nodes),
        false => vec![Node::when(cx.conditions.test(&system), search, nodes)],
    }
}

/// The commands that every subproject needs first.
pub fn preamble() -> Vec<Node> {
    vec![
        Node::Blank,
        Command::new("include").arg("FetchContent").into(),
        Node::comment("This lets a plain variable set an option of a subproject."),
        set("CMAKE_POLICY_DEFAULT_CMP0077").arg("NEW").into(),
    ]
}

fn declaration(cx: &Context, repo: &Repo, subproject: &Subproject) -> Command {
    let declare = Command::new("FetchContent_Declare").arg(repo.name());
    let inner = |folder: &str| (!folder.is_empty()).then(|| Arg::from(folder));
    let step = match &subproject.source {
        RepositorySource::Steps(steps) => steps.first(),
        RepositorySource::Local(path) => {
            let workspace = cx.path(&crate::root_paths::source_root(&Repo::MAIN));
            return declare.section("SOURCE_DIR", [workspace.child(path)]);
        }
        RepositorySource::Absent => None,
    };
    match step {
        Some(Step::Archive { urls, checksum, strip_prefix, .. }) => declare
            .section("URL", urls)
            .section("URL_HASH", [format!("SHA256={}", checksum.0)])
            // CMake itself takes away the one folder at the top of an archive.
            .section("SOURCE_SUBDIR", inner(strip_prefix.split_once('/').unwrap_or_default().1)),
        Some(Step::Git { remote, commit, strip_prefix, .. }) => declare
            .section("GIT_REPOSITORY", [remote])
            .section("GIT_TAG", [commit])
            .section("SOURCE_SUBDIR", inner(strip_prefix)),
        _ => declare,
    }
}
