//! The top CMakeLists.txt: the project, what all packages share, and the list of them.

use rayon::prelude::*;
use unbazel_ir::{Condition, Emitted, FileSet, Language, List, Package, PackageId, Repo, Spare};

use crate::conditions::Body;
use crate::context::{Context, OWN_FOLDER};
use crate::output::{Output, include, support_path};
use crate::package::{self, Listing};
use crate::syntax::{Command, Node, Test, set};
use crate::{
    dependencies, install, migration, options, parts, platform, presets, repositories, roots,
    settings, subprojects, toolchain,
};

/// How many packages a thread takes at a time.
const BATCH: usize = 16;

/// The output of a batch of packages.
#[derive(Default, PartialEq)]
struct Written {
    output: Output,
    /// The packages that have a CMakeLists.txt.
    packages: List<PackageId>,
}

/// Writes packages other than the root, whose commands go into the top CMakeLists.txt.
fn write_packages(cx: &Context, packages: &[Package]) -> Written {
    let mut written = Written::default();
    for package in packages {
        let listing = Listing::new(cx, package);
        listing.note(&mut written.output);
        if !listing.is_empty() {
            written
                .output
                .files
                .insert(package::path(&package.id), listing.print(Some(package), &[], &[]));
            written.packages.push(cx.plan.uses(&package.id.repo), package.id.clone());
        }
    }
    written
}

/// See [`emit_again`](crate::emit_again).
pub fn write_again(cx: &Context, earlier: &[Package]) -> Option<[FileSet; 2]> {
    let (all, fork, mut files) = (&cx.project.packages, cx.forks(), <[FileSet; 2]>::default());
    for old in earlier {
        let new = &all[all.binary_search_by(|it| it.id.cmp(&old.id)).ok()?];
        let [then, now] = [old, new].map(|package| {
            let cx = fork();
            let mut written = write_packages(&cx, std::slice::from_ref(package));
            (std::mem::take(&mut written.output.files), written, cx.conditions.definitions())
        });
        // The root package's file has the whole project's commands too.
        if (then.1, then.2) != (now.1, now.2) || package::folder(&old.id).is_empty() {
            return None;
        }
        files[0].extend(then.0);
        files[1].extend(now.0);
    }
    Some(files)
}

/// Writes the packages on all threads, and returns those that have a file.
fn write_batches<'a>(
    cx: &'a Context<'a>,
    packages: &[Package],
    output: &mut Output,
) -> List<PackageId> {
    let fork = cx.forks();
    let write_batch = |batch| {
        let cx = fork();
        (write_packages(&cx, batch), cx.conditions)
    };
    let written: Vec<_> = packages.par_chunks(BATCH).map(write_batch).collect();
    let mut ids = List::new();
    for (batch, (written, conditions)) in packages.chunks(BATCH).zip(written) {
        let written =
            if cx.conditions.adopt(conditions) { written } else { write_packages(cx, batch) };
        output.append(written.output);
        ids.extend(written.packages);
    }
    ids
}

fn write_lists<'a>(cx: &'a Context<'a>, output: &mut Output) -> Vec<Spare> {
    let (root, packages) = match cx.project.packages.split_first() {
        Some((first, rest)) if package::folder(&first.id).is_empty() => (Some(first), rest),
        _ => (None, cx.project.packages.as_slice()),
    };
    let listing = root.map(|root| Listing::new(cx, root)).unwrap_or_default();
    listing.note(output);
    parts::facts(cx).for_each(|fact| output.need(fact));
    let ids = write_batches(cx, packages, output);
    let add_folders = |is_main: bool| {
        let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
        for id in ids.iter().filter(|id| id.value.repo.is_main() == is_main) {
            body.under(
                &id.when,
                Command::new("add_subdirectory").arg(&*package::folder(&id.value)),
            );
        }
        body.finish()
    };

    // Other repositories come first, so that they do not inherit the include folders of this one.
    let mut paragraphs = vec![add_folders(false)];
    if cx.survey.compilers.contains(&Language::C) {
        paragraphs.push(roots::of_folder(cx, &Repo::MAIN));
    }
    if cx.plan.has_testing {
        paragraphs.insert(0, vec![Command::new("enable_testing").into()]);
    }
    let mut tail = add_folders(true);
    let forwarding = roots::forwarding(cx);
    if !forwarding.is_empty() {
        let path = format!("{OWN_FOLDER}/include_root.cmake");
        output.script(&path, &forwarding);
        tail.extend((!tail.is_empty()).then_some(Node::Blank));
        tail.push(include(path));
    }
    if cx.survey.installed.has_any() {
        install::package(cx, output);
        tail.extend((!tail.is_empty()).then_some(Node::Blank));
        let wanted = Test::True(cx.names.variable("install"));
        tail.push(Node::when(wanted, vec![include(install::FILE.to_owned())], Vec::new()));
    }
    paragraphs.iter().chain([&tail]).for_each(|nodes| output.note(nodes));
    let (shared, mut spares) = write_shared(cx, output);
    let modules = output.add_support();
    spares.extend(dependencies::spares(cx));
    migration::add_spares(cx, output.uses_folders(), &mut spares);

    let mut head = vec![Command::new("cmake_minimum_required").arg("VERSION").arg("3.24").into()];
    head.extend(settings::default_build_type(
        cx.project,
        cx.survey.compilers.contains(&Language::C),
    ));
    head.extend(settings::default_deployment_target(cx.project).map(Node::from));
    head.extend(toolchain::default_compilers(cx));
    head.push(project(cx).into());
    for nodes in [support(cx, &modules, output), shared]
        .into_iter()
        .chain(paragraphs)
        .filter(|it| !it.is_empty())
    {
        head.push(Node::Blank);
        head.extend(nodes);
    }
    output.add("CMakeLists.txt", listing.print(root, &head, &tail));
    spares
}

/// Writes the files that all packages share, and returns the commands that include them.
fn write_shared(cx: &Context, output: &mut Output) -> (Vec<Node>, Vec<Spare>) {
    let can_install = cx.survey.installed.has_any();
    let options = options::options(cx, can_install);
    let repositories = repositories::repositories(cx, output);
    let mut dependencies = dependencies::find_all(cx, false);
    let mut subprojects = dependencies::find_all(cx, true);
    if !subprojects.is_empty() {
        subprojects.splice(0..0, subprojects::preamble());
    }
    // A dependency that a mode needs is found for a target that stops the build itself.
    cx.conditions.forget_modes();
    let mut toolchain = toolchain::of_project(cx, output);
    toolchain.extend(cx.conditions.take_refusals(&"The toolchain"));
    toolchain.extend(can_install.then(|| install::settings(cx, version(cx))).into_iter().flatten());
    let last_search = if subprojects.is_empty() { &mut dependencies } else { &mut subprojects };
    last_search.extend(install::combined_lacks(cx));
    let mut files = vec![
        ("options", "What the user of this build can choose.", options),
        ("conditions", "The conditions that targets depend on.", cx.conditions.definitions()),
        ("repositories", "The other repositories, and where they come from.", repositories),
        ("dependencies", "The installed libraries and programs that targets use.", dependencies),
        ("toolchain", "How every C and C++ target is built.", toolchain),
        (
            "subprojects",
            "The libraries that their own CMake builds, with this toolchain.",
            subprojects,
        ),
    ];
    files.iter().for_each(|(_, _, nodes)| output.note(nodes));
    let (platform, spares) = platform::definitions(cx.names, &output.variables);
    let platform = platform.into_iter().flat_map(|text| [Node::Blank, Node::Text(text)]).collect();
    files.insert(
        0,
        ("platform", "What the build finds out about its platform and its tools.", platform),
    );

    let mut includes = Vec::new();
    for (name, about, nodes) in files.into_iter().filter(|(_, _, nodes)| !nodes.is_empty()) {
        let path = format!("{OWN_FOLDER}/{name}.cmake");
        output.script(&path, &[vec![Node::comment(about)], nodes].concat());
        includes.push(include(path));
    }
    (includes, spares)
}

/// The commands that load the support files, and find the sources if those lie elsewhere.
fn support(cx: &Context, modules: &[&str], output: &mut Output) -> Vec<Node> {
    let find = Command::new("get_filename_component").arg("UNBAZEL_WORKSPACE");
    let find = Node::from(find.arg(&cx.layout.workspace).arg("ABSOLUTE"));
    let mut nodes = Vec::new();
    if output.uses_folders() {
        let path = format!("{OWN_FOLDER}/folders.cmake");
        let folders = [
            Node::comment(
                "The folders of the build, which the support files and some targets refer to.",
            ),
            Node::Blank,
            Node::comment("This is the root of the sources."),
            find,
            Node::comment(
                "This begins the project's options, and that is its folder in a runfiles tree.",
            ),
            set("UNBAZEL_PREFIX").arg(&cx.names.prefix).into(),
            set("UNBAZEL_NAME").arg(&cx.project.workspace_name).into(),
            Node::Text(output.used_parts(include_str!("../templates/folders.cmake"))),
        ];
        output.script(&path, &folders);
        nodes.push(include(path));
    } else if !cx.layout.is_in_place() {
        nodes.push(find);
    }
    nodes.extend(modules.iter().map(|name| include(support_path(name))));
    nodes
}

/// The project's version, if CMake can take it.
fn version<'a>(cx: &Context<'a>) -> Option<&'a str> {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    let is_valid =
        |version: &&str| version.split('.').count() <= 4 && version.split('.').all(is_number);
    cx.project.version.as_deref().filter(is_valid)
}

fn project(cx: &Context) -> Command {
    let has_assembly = cx.survey.compilers.contains(&Language::Assembly);
    let has_c = cx.uses_cxx || cx.survey.compilers.contains(&Language::C);
    let mut project = Command::new("project").arg(&cx.names.project);
    if let Some(version) = version(cx) {
        project = project.arg("VERSION").arg(version);
    }
    let project = project.arg("LANGUAGES").flag("NONE", !has_c).flag("C", has_c);
    project.flag("CXX", cx.uses_cxx).flag("ASM", has_assembly)
}

/// Writes every file of the build.
pub fn write<'a>(cx: &'a Context<'a>) -> Emitted {
    let mut output = Output::default();
    let mut spares = write_lists(cx, &mut output);
    if cx.names.has_contested() {
        // Two conditions share a variable name, and the first was written before that was known.
        cx.conditions.clear();
        output = Output::default();
        spares = write_lists(cx, &mut output);
    }
    presets::write(cx, &mut output);
    if let Some(file) = cx.project.requirements_file() {
        output.add(&format!("{OWN_FOLDER}/requirements.txt"), file);
    }
    let shortfalls = cx.plan.outcomes(cx.project);
    Emitted { files: output.files, shortfalls, gaps: Vec::new(), spares }
}
