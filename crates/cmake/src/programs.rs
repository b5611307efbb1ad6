//! What it takes to run a target: runfiles, Python launchers and tests.

use unbazel_ir::{
    CcBinary, Condition, ExecPath, File, Kind, List, PyBinary, Root, Setting, Target, TargetId,
    TestRun,
};

use crate::conditions::{Body, by_condition};
use crate::context::{Context, exec_item};
use crate::item::item;
use crate::names::OF_NINJA;
use crate::plan::pairs;
use crate::plan::runfiles::{Data, has_tree, is_bare, owns, test_run};
use crate::syntax::{Arg, Command, Node, Test, append_property, copy_file};

/// What `unbazel_test` assumes.
const DEFAULT_SIZE: &str = "medium";
const TIMEOUTS: [(&str, u32); 4] =
    [("small", 60), ("medium", 300), ("large", 900), ("enormous", 3600)];

/// The condition under which a program has libraries, and loads them as shared objects.
pub fn is_dynamic(binary: &CcBinary) -> Condition {
    Condition::constant(!binary.cc.deps.is_empty()).and(&!&binary.linkstatic)
}

/// Gives a library or a group of files the runfiles that it passes on to programs.
pub fn kept_data<'a>(cx: &Context<'a>, target: &'a Target, body: &mut Body) {
    let Some(data @ Data { files, of }) = cx.plan.kept_data(target) else { return };
    let name = cx.names.target(&target.id);
    body.unordered(&append_property(&name, "UNBAZEL_DATA"), files.map(|it| exec_item(it)));
    body.unordered(&append_property(&name, "UNBAZEL_DATA_OF"), target_names(cx, of));
    await_data(cx, target, data, body);
}

fn target_names(cx: &Context, ids: &List<&TargetId>) -> List<Arg> {
    ids.map(|id| cx.names.target(id).into())
}

/// Has a target built after the programs and the generated files in its data.
fn await_data<'a>(cx: &Context<'a>, target: &Target, data: &Data<'a>, body: &mut Body) {
    let name = cx.names.target(&target.id);
    let mut makers = target_names(cx, &cx.plan.awaited(target, data));
    makers.extend(cx.makers_of(data.files.iter().map(|it| (&it.when, it.value)), &name));
    body.depend(&name, makers);
}

pub fn programs<'a>(cx: &Context<'a>, target: &'a Target, body: &mut Body) {
    if target.executable.is_empty() && target.runfiles.is_empty() && target.test.is_none() {
        return;
    }
    let name = cx.names.target(&target.id);
    let (is_tool, test) = (cx.plan.is_tool(&target.id), test_run(target));
    let (has_set, listed) = (cx.plan.has_runfiles_set(target), cx.plan.data(target));
    let (mut data, mut data_of) = (Vec::new(), Vec::new());
    if let Some(listed) = listed {
        data = body.set("data", listed.files.map(|it| exec_item(it)));
        data_of = body.set("data_of", target_names(cx, &listed.of));
        await_data(cx, target, listed, body);
    }
    let mut linkstatic = None;
    match &target.kind {
        Kind::PyBinary(binary) => python(cx, &name, binary, std::mem::take(&mut data), body),
        Kind::CcBinary(binary) => {
            let dynamic = is_dynamic(binary);
            let output = &binary.output.location;
            let is_usual = target.id.variant.is_default() && output.repo.is_main();
            // unbazel_test() finds the usual path from the label.
            if test.is_some()
                && !is_tool
                && is_usual
                && output.path == target.id.label.path()
                && !has_set
            {
                linkstatic = Some(Condition::constant(!binary.cc.deps.is_empty()).and(&!&dynamic));
            } else {
                let path = if is_usual { item(&output.path) } else { exec_item(&binary.output) };
                let place = Command::new("unbazel_cc_binary").arg(&name).arg(path);
                let place = place.section("DATA", data.clone());
                let place = place.section("DATA_OF", std::mem::take(&mut data_of));
                body.then_under(&dynamic, place.clone().arg("DYNAMIC"));
                body.then_under(&!&dynamic, place);
            }
        }
        _ if has_tree(target) => {
            for (when, file) in pairs(&target.executable) {
                let beside_target =
                    File::generated(&target.id, &format!("{}.runfiles", target.id.label.name));
                let tree = (!owns(target, file)).then(|| exec_item(&beside_target));
                let program = Command::new("unbazel_program").arg(&name).arg(exec_item(file));
                body.then_under(when, program.section("TREE", tree));
            }
            let makers = cx.makers_of(pairs(&target.executable), &name);
            body.depend(&name, makers);
        }
        Kind::Files => kept_data(cx, target, body),
        _ => {}
    }
    if has_set {
        runfiles(cx, &name, target, body);
    }
    // A script has a tree even without runfiles. That of a `manual` test shows whether it has been built.
    let is_bare_script = target.kind.cc().is_none() && !has_set && listed.is_none();
    if has_tree(target) && (is_tool || is_bare_script) {
        body.then(Command::new("unbazel_runfiles_tree").arg(&name).flag("TOOL", is_tool));
        if cx.plan.is_host_tool(&target.id) {
            body.then(Command::new("unbazel_host_tool").arg(&name));
        }
    }
    if let Some(test) = test {
        let command = test_command(cx, &name, target, test, body).section("DATA", data);
        let command = command.section("DATA_OF", data_of);
        let linkstatic = linkstatic.unwrap_or_else(Condition::never);
        body.then_under(&linkstatic, command.clone().arg("LINKSTATIC"));
        body.then_under(&!&linkstatic, command);
    }
    if let Kind::CcBinary(binary) = &target.kind {
        rename(cx, target, &binary.output.location, body);
    }
}

/// Gives a compiled program another file name where the one at `output` will not do.
fn rename(cx: &Context, target: &Target, output: &ExecPath, body: &mut Body) {
    let (name, label) = (cx.names.target(&target.id), target.id.label.path());
    if output.path.file_name() == format!("lib{}.so", label.file_name()) {
        body.then(other_names(&name, label.file_name(), cx.path(output)));
    } else if OF_NINJA.contains(&output.path.file_name()) {
        let folder = output.folder().exec_path();
        let is_top = folder == Root::Bin(Default::default()).path();
        let prefix = format!("../{}/", if is_top { "bazel-bin" } else { folder.file_name() });
        let set = Command::new("set_target_properties").arg(name).arg("PROPERTIES");
        body.then(Node::comment(
            "Ninja gets a target for each file name, which must not be one of CMake's own.",
        ));
        body.then(set.arg("PREFIX").arg(prefix));
    }
}

/// Names the shared object lib`stem`.so as Bazel does on Windows and macOS. A copy lies at `path`, by which
/// commands and runfiles know it.
fn other_names(name: &str, stem: &str, path: Arg) -> Node {
    let prefix = Arg::from("lib").inside(Arg::variable("APPLE").inside("BOOL"));
    let set = Command::new("set_target_properties").arg(name).arg("PROPERTIES");
    let set = set.section("OUTPUT_NAME", [prefix.then(stem)]);
    let set = set.section("SUFFIX", [Arg::variable("CMAKE_SHARED_LIBRARY_SUFFIX")]);
    let copy = copy_file(Arg::from(name).inside("TARGET_FILE"), path.clone());
    let after =
        Command::new("add_custom_command").args_from(["TARGET", name, "POST_BUILD", "VERBATIM"]);
    let after = after.section("BYPRODUCTS", [path]).section("COMMAND", copy);
    let is_other = Test::Any(["WIN32", "APPLE"].map(|it| Test::True(it.into())).into());
    Node::when(
        is_other,
        vec![set.section("ARCHIVE_OUTPUT_NAME", [name]).into(), after.into()],
        Vec::new(),
    )
}

fn python(cx: &Context, name: &str, binary: &PyBinary, data: Vec<Arg>, body: &mut Body) {
    let main =
        binary.main.map(|file| item(&file.location.runfiles_path(&cx.project.workspace_name)));
    let imports = binary.imports.filter_map(|folder| (!folder.is_empty()).then(|| item(folder)));
    let command = Command::new("unbazel_py_binary")
        .arg(name)
        .arg(binary.launcher.exec_text())
        .flag("CREATE_INIT", binary.create_init)
        .section("MAIN", body.list("main", &main))
        .section("IMPORTS", body.list("imports", &imports))
        .section("DATA", data);
    body.then(command);
}

enum Entry<'a> {
    File(&'a File),
    Symlink(&'a str, &'a File),
    Include(String),
}

fn runfiles<'a>(cx: &Context<'a>, name: &str, target: &'a Target, body: &mut Body) {
    let mut entries = List::new();
    for (when, id) in pairs(&target.runfiles.deps) {
        if !cx.plan.targets.get(id).is_some_and(is_bare) {
            entries.push(when.clone(), Entry::Include(cx.names.target(id)));
        }
    }
    // A program's tree has the program anyway, so only a set that others include has to name it.
    let mut files = cx.plan.own_runfiles(target);
    let is_program =
        |file: &File| owns(target, file) && target.executable.values().any(|it| it == file);
    files.retain(|file| cx.plan.is_included(&target.id) || !is_program(file.value));
    entries.extend(files.into_iter().map(|file| (file.when, Entry::File(file.value))));
    let symlinks = pairs(&target.runfiles.symlinks);
    entries.extend(symlinks.map(|(when, (path, file))| (when.clone(), Entry::Symlink(path, file))));

    // A library without a set would stand for the data of all that it links.
    if matches!(target.kind, Kind::CcLibrary(_)) && !entries.iter().any(|it| it.when.is_always()) {
        body.under(&Condition::ALWAYS, Command::new("unbazel_runfiles").arg(name));
    }
    for (when, entries) in by_condition(entries) {
        let (mut files, mut symlinks, mut included, mut all) = (vec![], vec![], vec![], vec![]);
        for entry in entries {
            match entry {
                Entry::File(file) => {
                    files.push(exec_item(file));
                    all.push(file);
                }
                Entry::Symlink(path, file) => {
                    symlinks.extend([item(path), exec_item(file)]);
                    all.push(file);
                }
                Entry::Include(name) => included.push(name),
            }
        }
        let makers = cx.makers_of(all.into_iter().map(|file| (&ALWAYS, file)), "");
        let command = Command::new("unbazel_runfiles")
            .arg(name)
            .section("FILES", files)
            .pairs("SYMLINKS", symlinks)
            .section("DEPENDS", makers.values().cloned())
            .section("INCLUDE", included);
        body.under(&when, command);
    }
}

static ALWAYS: Condition = Condition::ALWAYS;

fn test_command(
    cx: &Context,
    name: &str,
    target: &Target,
    test: &TestRun,
    body: &mut Body,
) -> Command {
    let is_sharded = test.shards.values().any(|count| *count > 1);
    let shards =
        test.shards.filter_map(|count| is_sharded.then(|| Arg::from(count.max(&1).to_string())));
    let mut env = test.env.map(|(name, value)| item(&format!("{name}={value}")));
    env.extend(test.inherited_env.map(|name| item(name)));
    let language =
        cx.project.setting(&Setting::option("test_lang_filters")).map(|_| target.test_language());
    Command::new("unbazel_test")
        .arg(name)
        .arg(Arg::from(target.id.label.to_string()).quoted())
        .flag("MANUAL", !target.by_default)
        .flag("FLAKY", test.flaky)
        .section("SIZE", (test.size != DEFAULT_SIZE).then_some(&test.size))
        .section(
            "TIMEOUT",
            (!TIMEOUTS.contains(&(&*test.size, test.timeout))).then(|| test.timeout.to_string()),
        )
        .section("SHARDS", body.list("shards", &shards))
        .section("LANGUAGE", language)
        .section("TAGS", target.tags.iter().map(|tag| item(tag)))
        .section("ARGS", body.list("args", &test.args.map(|arg| item(arg))))
        .section("ENV", body.list("env", &env))
}
