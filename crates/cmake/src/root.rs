//! The top CMakeLists.txt: the project, what all packages share, and the list of them.

use rayon::prelude::*;
use unbazel_ir::{Condition, Emitted, Language, List, Package, RelPath};

use crate::conditions::Body;
use crate::context::{Context, OWN_FOLDER};
use crate::output::Output;
use crate::package::{self, Listing};
use crate::syntax::{Command, Node, Test};
use crate::{install, options, presets, repositories, settings, toolchain};

/// How many packages a thread takes at a time.
const BATCH: usize = 16;

/// The output of a batch of packages.
#[derive(Default)]
pub struct Written {
    pub output: Output,
    /// The folders of the packages that have a CMakeLists.txt.
    folders: List<RelPath>,
    pub install: Vec<String>,
}

/// Writes packages other than the root, whose commands go into the top CMakeLists.txt.
pub fn write_packages(cx: &Context, packages: &[Package]) -> Written {
    let Written { mut output, mut folders, mut install } = Written::default();
    for package in packages {
        let listing = Listing::new(cx, package);
        listing.note(&mut output);
        if !listing.is_empty() {
            output.files.insert(package::path(&package.id), listing.print(Some(package), &[], &[]));
            folders.push(cx.plan.uses(&package.id.repo), package::folder(&package.id));
        }
        install.extend(install::paragraph(cx, package, &mut output));
    }
    Written { output, folders, install }
}

fn write_lists<'a>(cx: &'a Context<'a>, output: &mut Output) {
    let (root, packages) = match cx.project.packages.split_first() {
        Some((first, rest)) if package::folder(&first.id).is_empty() => (Some(first), rest),
        _ => (None, cx.project.packages.as_slice()),
    };
    let listing = root.map(|root| Listing::new(cx, root)).unwrap_or_default();
    listing.note(output);
    let mut install = Vec::from_iter(root.and_then(|root| install::paragraph(cx, root, output)));
    let fork = cx.forks();
    let write_batch = |batch| {
        let cx = fork();
        (write_packages(&cx, batch), cx.conditions)
    };
    let written: Vec<_> = packages.par_chunks(BATCH).map(write_batch).collect();
    let mut folders = List::new();
    for (batch, (written, conditions)) in packages.chunks(BATCH).zip(written) {
        let written =
            if cx.conditions.adopt(conditions) { written } else { write_packages(cx, batch) };
        output.append(written.output);
        folders.extend(written.folders);
        install.extend(written.install);
    }
    let mut subdirectories = Body::new(&cx.conditions, Condition::ALWAYS);
    for folder in folders {
        subdirectories.under(&folder.when, Command::new("add_subdirectory").arg(&*folder.value));
    }
    let mut tail = subdirectories.finish();
    let options = options::options(cx, !install.is_empty());
    if !install.is_empty() {
        output.add(install::FILE, install::file(&install));
        let wanted = Test::True(cx.names.variable("install"));
        tail.extend((!tail.is_empty()).then_some(Node::Blank));
        let support = format!("{OWN_FOLDER}/support/install.cmake");
        tail.push(Node::when(
            wanted,
            vec![include(support), include(install::FILE.to_owned())],
            Vec::new(),
        ));
    }

    let repositories = repositories::repositories(cx, output);
    let toolchain = toolchain::of_project(cx);
    let mut shared = Vec::new();
    for (name, about, nodes) in [
        ("options", "What the user of this build can choose.", options),
        ("conditions", "The conditions that targets depend on.", cx.conditions.definitions()),
        ("repositories", "What the execution root has, and where it comes from.", repositories),
        ("toolchain", "How every C and C++ target is built.", toolchain),
    ] {
        if !nodes.is_empty() {
            let path = format!("{OWN_FOLDER}/{name}.cmake");
            output.script(&path, &[vec![Node::comment(about)], nodes].concat());
            shared.push(path);
        }
    }

    let support = output.add_support().into_iter();
    let mut support = support.filter(|path| !path.ends_with("/install.cmake")).map(include);
    let mut head = vec![Command::new("cmake_minimum_required").arg("VERSION").arg("3.24").into()];
    head.extend(settings::default_build_type(cx.project));
    head.extend(toolchain::default_compilers(cx));
    head.extend([project(cx).into(), Node::Blank]);
    head.extend(support.next());
    let start = Command::new("unbazel_project")
        .arg(&cx.names.prefix)
        .section("WORKSPACE", [&cx.layout.workspace])
        .section("NAME", [&cx.project.workspace_name]);
    head.push(start.into());
    head.extend(support);
    head.push(Node::Blank);
    head.extend(shared.into_iter().map(include));
    if cx.plan.has_testing {
        head.push(Node::Blank);
        head.extend(
            cx.conditions.guard(&settings::testing(), vec![Command::new("enable_testing").into()]),
        );
    }
    output.add("CMakeLists.txt", listing.print(root, &head, &tail));
}

fn include(path: String) -> Node {
    Command::new("include").arg(path).into()
}

fn project(cx: &Context) -> Command {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    let is_valid =
        |version: &&String| version.split('.').count() <= 4 && version.split('.').all(is_number);
    let has_assembly = cx.survey.compilers.contains(&Language::Assembly);
    let has_c = cx.uses_cxx || cx.survey.compilers.contains(&Language::C);

    let mut project = Command::new("project").arg(&cx.names.project);
    if let Some(version) = cx.project.version.as_ref().filter(is_valid) {
        project = project.arg("VERSION").arg(version);
    }
    let project = project.arg("LANGUAGES").flag("NONE", !has_c).flag("C", has_c);
    project.flag("CXX", cx.uses_cxx).flag("ASM", has_assembly)
}

/// Writes every file of the build.
pub fn write<'a>(cx: &'a Context<'a>) -> Emitted {
    let mut output = Output::default();
    write_lists(cx, &mut output);
    if cx.names.has_contested() {
        // Two conditions share a variable name, and the first was written before that was known.
        cx.conditions.clear();
        output = Output::default();
        write_lists(cx, &mut output);
    }
    presets::write(cx, &mut output);
    if let Some(file) = cx.project.requirements_file() {
        output.add(&format!("{OWN_FOLDER}/requirements.txt"), file);
    }
    Emitted { files: output.files, shortfalls: cx.plan.outcomes(cx.project), gaps: Vec::new() }
}
