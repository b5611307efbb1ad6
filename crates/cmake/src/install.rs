//! What `cmake --install` installs: the public libraries and programs, and what those need.
//!
//! Each target installs itself. `install.cmake` then describes the package that they make up.

use unbazel_ir::{
    Cc, CcBinary, Condition, ExecPath, File, Language, Linkage, List, OutputFile, Ownership, Target,
};

use crate::conditions::Body;
use crate::context::{Context, OWN_FOLDER, Scope};
use crate::headers::Headers;
use crate::installed::{Role, is_published};
use crate::names::{OF_NINJA, upper};
use crate::output::Output;
use crate::plan::pairs;
use crate::settings::host_build;
use crate::syntax::{self, Arg, Command, Node, Test, append_property, set};
use crate::{dependencies, external, programs};

pub const FILE: &str = "unbazel-cmake/install.cmake";

/// Where a file that is linked as it is goes, from the prefix.
fn linked_folder(cx: &Context, path: &ExecPath) -> Arg {
    let path = ExecPath::source(path.repo.clone(), path.path.clone()).exec_path();
    Arg::variable("CMAKE_INSTALL_LIBDIR").child(&cx.names.package).child(&path)
}

/// The same as a full path, for the properties of an installed target.
pub fn linked_path(cx: &Context, path: &ExecPath) -> Arg {
    // The prefix is in a variable, because text would be escaped among linker options.
    cx.variable("installed prefix").then("/").then(linked_folder(cx, path))
}

/// The name of a library's file, if that is not the name of its target.
pub fn file_name(cx: &Context, target: &Target) -> Option<String> {
    if let Some(chosen) = cx.names.chosen(&target.id) {
        return Some(chosen.file.clone());
    }
    (cx.survey.installed.namesake.as_ref() == Some(&target.id)).then(|| cx.names.project.clone())
}

fn targets(cx: &Context, name: &str) -> Command {
    let set = format!("{}Targets", cx.names.package);
    Command::new("install").arg("TARGETS").arg(name).arg("EXPORT").arg(set)
}

fn export_name(target: &str, name: impl Into<Arg>) -> Command {
    Command::new("set_target_properties").arg(target).arg("PROPERTIES").arg("EXPORT_NAME").arg(name)
}

/// Runs `inner` where `target` is installed.
fn guard(cx: &Context, target: &Target, when: &Condition, inner: Body, body: &mut Body) {
    let lacks = cx.survey.installed.lacks(cx.plan, cx.names, &target.id);
    let lacks = lacks.into_iter().map(|it| Test::True(it).negated());
    let tests: Vec<_> =
        [Test::True(cx.names.variable("install"))].into_iter().chain(lacks).collect();
    body.then_under(when, Node::when(Test::all(tests), inner.finish(), Vec::new()));
}

/// The condition under which a plain build makes `target`.
fn built(cx: &Context, target: &Target) -> Condition {
    cx.plan.built(&target.id).given(&!host_build())
}

/// A library, as the CMake targets that make it up.
pub struct Library<'a> {
    /// The target with the headers, then any that wrap it. The last is the one that the alias stands for.
    pub names: Vec<String>,
    pub has_file: bool,
    pub alwayslink: &'a Condition,
    pub headers: &'a Headers<'a>,
}

pub fn library(scope: &Scope, target: &Target, cc: &Cc, library: &Library, body: &mut Body) {
    let cx = scope.cx;
    let when = built(cx, target);
    let mut inner = Body::new(&cx.conditions, when.clone());
    let own = cx.names.target(&target.id);
    let mut properties = Vec::from_iter(library.has_file.then(|| cx.variable("versions")));
    // A library of headers does not make CMake build what it links.
    if library.has_file && !target.by_default {
        properties.extend(["EXCLUDE_FROM_ALL", "OFF"].map(Arg::from));
    }
    if library.headers.role == Role::NotInstalled {
        let may_be_shared = library.has_file && !cx.survey.stays_static(cx.plan, target);
        if may_be_shared && cx.survey.installed.is_loaded(cx.plan, &target.id) {
            let install = Command::new("install").arg("TARGETS").arg(own);
            inner.then(Node::when(
                Test::True("BUILD_SHARED_LIBS".into()),
                vec![install.into()],
                Vec::new(),
            ));
            guard(cx, target, &when, inner, body);
        }
        return;
    }
    let alias = cx.names.alias(&target.id);
    for name in library.names.iter().filter(|name| **name != own) {
        inner.then(export_name(name, name));
    }
    inner.either(library.alwayslink, |is_whole| {
        export_name(&own, if is_whole { &own } else { &alias }).args_from(properties.clone())
    });
    let whole = format!("{own}+whole");
    inner.then_under(library.alwayslink, export_name(&whole, &alias));
    inner.then_under(library.alwayslink, targets(cx, &whole));
    let prebuilt = pairs(&cc.prebuilt).filter(|(_, it)| it.linkage != Linkage::Object);
    linked_files(
        scope,
        prebuilt.map(|(when, it)| (when, &it.file)).chain(pairs(&cc.linker_inputs)),
        &mut inner,
    );
    let install =
        library.headers.install(&library.names[0], targets(cx, &library.names[0]), &mut inner);
    inner.then(install);
    library.names[1..].iter().for_each(|name| inner.then(targets(cx, name)));
    guard(cx, target, &when, inner, body);
}

fn linked_files<'a>(
    scope: &Scope,
    files: impl Iterator<Item = (&'a Condition, &'a File)>,
    body: &mut Body,
) {
    for (when, file) in files {
        let folder = ExecPath {
            path: file.location.path.parent().unwrap_or_default(),
            ..file.location.clone()
        };
        let install =
            Command::new("install").arg(if file.is_directory { "DIRECTORY" } else { "FILES" });
        let install = install.items([scope.short_path(&file.location)]);
        body.under(when, install.section("DESTINATION", [linked_folder(scope.cx, &folder)]));
    }
}

pub fn program(scope: &Scope, target: &Target, binary: &CcBinary, body: &mut Body) {
    if !is_published(target) {
        return;
    }
    let (cx, path) = (scope.cx, &binary.output.location.path);
    let (name, when) = (cx.names.target(&target.id), built(cx, target));
    let mut inner = Body::new(&cx.conditions, when.clone());
    let mut install = Command::new("install").arg("TARGETS").arg(&name);
    let is_of_ninja = OF_NINJA.contains(&path.file_name());
    if !is_of_ninja || path.contains('/') {
        inner.then(export_name(&name, cx.names.alias(&target.id)));
        install = targets(cx, &name);
    }

    // Programs of one name go to the folders of their packages.
    let folder = path
        .parent()
        .filter(|_| is_of_ninja || cx.survey.installed.programs[path.file_name()] > 1)
        .unwrap_or_default();
    let libraries = match binary.linkshared {
        true => Arg::default(),
        false => Arg::from("/").then(cx.variable("bin to lib")),
    };
    let libraries =
        cx.variable("origin").then("/..".repeat(folder.segments().count())).then(libraries);
    let loaded = pairs(&binary.cc.prebuilt).filter(|(_, it)| it.linkage == Linkage::Shared);
    let loaded: Vec<_> = loaded.map(|(when, it)| (when, &it.file)).collect();
    linked_files(scope, loaded.iter().copied(), &mut inner);
    let dynamic = programs::is_dynamic(binary);
    let objects = Arg::from(format!("{name},UNBAZEL_LOADED")).inside("TARGET_PROPERTY");
    let objects = Command::new("install").arg("FILES").arg(objects.inside("GENEX_EVAL"));
    inner.under(&dynamic, objects.section("DESTINATION", [Arg::variable("CMAKE_INSTALL_LIBDIR")]));
    let mut searched = List::new();
    searched.push(dynamic.or(&Condition::constant(!folder.is_empty())), libraries.clone());
    for (when, file) in loaded {
        let path = ExecPath::source(
            file.location.repo.clone(),
            file.location.path.parent().unwrap_or_default(),
        );
        searched.push(
            when.clone(),
            libraries.clone().child(&cx.names.package).child(&path.exec_path()),
        );
    }
    inner.unordered(&append_property(&name, "INSTALL_RPATH"), searched);
    let top = if binary.linkshared { "CMAKE_INSTALL_LIBDIR" } else { "CMAKE_INSTALL_BINDIR" };
    inner.then(
        install.section(
            "DESTINATION",
            (!folder.is_empty()).then(|| Arg::variable(top).child(&folder)),
        ),
    );
    guard(cx, target, &when, inner, body);
}

/// The variables that say that one of the many packages which a target needs is missing.
pub fn combined_lacks(cx: &Context) -> Vec<Node> {
    let define = |(name, each): (String, Vec<&String>)| {
        Node::from(set(&name).items(each.into_iter().map(Arg::variable)))
    };
    let mut nodes =
        Vec::from_iter(cx.survey.installed.combined_lacks(cx.names).into_iter().map(define));
    if !nodes.is_empty() {
        nodes.splice(
            ..0,
            [Node::Blank, Node::comment("Each is true if one of its packages is missing.")],
        );
    }
    nodes
}

/// The variables that the targets install themselves by.
pub fn settings(cx: &Context, version: Option<&str>) -> Vec<Node> {
    let variable = |words| set(&cx.names.variable(words));
    let soversion = match (&cx.project.identity.soversion, version) {
        (Some(chosen), _) => Arg::from(chosen),
        (None, Some(_)) => Arg::variable("PROJECT_VERSION_MAJOR"),
        (None, None) => "0".into(),
    };
    let version = version.map_or(soversion.clone(), |_| Arg::variable("PROJECT_VERSION"));
    // The project's own folder must not be searched, or its time.h would hide the system's.
    let folder = if cx.survey.installed.has_own_folder { "-other" } else { "" };
    let folder = Arg::variable("CMAKE_INSTALL_INCLUDEDIR").child(&cx.names.package).then(folder);
    let versions = variable("versions").arg("VERSION").arg(cx.variable("library version"));
    vec![
        Node::Blank,
        Node::comment(
            "How libraries and programs are installed. Headers whose paths do not begin with the\nproject's name get a folder of their own.",
        ),
        Command::new("include").arg("GNUInstallDirs").into(),
        variable("install includedir").arg(folder).into(),
        variable("library version").arg(version).into(),
        versions.arg("SOVERSION").arg(soversion).into(),
        Node::Text(cx.names.fill(include_str!("../templates/run_path.cmake"))),
    ]
}

/// The test of a variable in the template of the package's configuration.
fn filled_in(variable: &str) -> Test {
    Test::True(format!("\"@{variable}@\""))
}

/// Writes `install.cmake` and the template of the package's configuration.
pub fn package(cx: &Context, output: &mut Output) {
    let installed = &cx.survey.installed;
    let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
    let mut config = vec![Node::Text("@PACKAGE_INIT@".into()), Node::Blank];
    config.push(Command::new("include").arg("CMakeFindDependencyMacro").into());
    let mut modules = indexmap::IndexMap::new();
    for search in dependencies::searches(cx, |index| installed.libraries.contains(&index)) {
        let when = Condition::any(search.members.iter().map(|(it, _)| built(cx, it))).simplified();
        let mut tests = Vec::new();
        if !when.is_always() {
            let variable = format!("needs_{}", upper(&search.source).to_ascii_lowercase());
            body.then_under(&when, set(&variable).arg("ON"));
            tests.push(filled_in(&variable));
        }
        tests.extend(
            external::lack(cx.names, search.members[0].0).map(|it| filled_in(&it).negated()),
        );
        config.extend(search.find_dependency(cx, tests));
        for (_, external) in &search.members {
            let items = external::items(cx.names, external);
            modules.extend(items.into_iter().map(|item| (item, external.pkg_config.clone())));
        }
    }
    let all = || installed.libraries.iter().map(|index| cx.plan.targets.all[*index]);
    if all().any(|it| it.kind.cc().is_some_and(|cc| cc.cuda.is_some())) {
        body.then(set("has_cuda").arg(Arg::variable("CMAKE_CUDA_COMPILER_LOADED")));
        let find = Command::new("find_dependency").arg("CUDAToolkit");
        config.push(Node::when(filled_in("has_cuda"), vec![find.into()], Vec::new()));
    }
    let targets = format!("\"${{CMAKE_CURRENT_LIST_DIR}}/{}Targets.cmake\"", cx.names.package);
    config.extend([Node::Blank, Node::Text(format!("include({targets})"))]);
    if output.has_part("link_dollars") {
        let text = include_str!("../templates/link_dollars.cmake");
        config.extend([Node::Blank, output.template(cx.names, text)]);
    }
    let mut text = String::new();
    syntax::print(&config, &mut text);
    let path = format!("{OWN_FOLDER}/{}Config.cmake.in", cx.names.package);
    output.add(&path, OutputFile::new(text, Ownership::Marked("#")));

    let mut nodes = vec![
        Node::comment(
            "What find_package() and pkg-config need in order to use the installed targets.",
        ),
        Node::Blank,
    ];
    nodes.extend(body.finish());
    nodes.push(output.template(cx.names, include_str!("../templates/package.cmake")));
    if !installed.libraries.is_empty() && cx.survey.compilers.contains(&Language::C) {
        let chosen = cx.project.identity.libraries.values();
        modules.extend(chosen.map(|it| (it.alias.clone(), vec![it.module.clone()])));
        // The library that is named like the project has the project's name, unless another has chosen it.
        let is_free =
            cx.project.identity.libraries.values().all(|it| it.module != cx.names.project);
        let namesake =
            installed.namesake.iter().filter(|id| is_free && cx.names.chosen(id).is_none());
        modules.extend(namesake.map(|id| (cx.names.alias(id), vec![cx.names.project.clone()])));
        modules.retain(|item, names| {
            *names != [item.replace("::", "_")] && item != "Threads::Threads"
        });
        nodes.push(Node::Blank);
        let state = |(item, names): (String, Vec<String>)| {
            Node::from(set(&format!("module_of_{item}")).flag("", names.is_empty()).items(names))
        };
        nodes.extend(modules.into_iter().map(state));
        nodes.push(output.template(cx.names, include_str!("../templates/pkg_config.cmake")));
    }
    output.script(FILE, &nodes);
}
