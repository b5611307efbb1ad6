//! What it takes to run a target: runfiles, Python launchers and tests.

use unbazel_ir::{CcBinary, Condition, File, Kind, List, PyBinary, Setting, Target, TestRun};

use crate::conditions::{Body, by_condition};
use crate::context::{Context, exec_item};
use crate::item::item;
use crate::plan::pairs;
use crate::syntax::{Arg, Command};

/// What `unbazel_test` assumes.
const DEFAULT_SIZE: &str = "medium";
const TIMEOUTS: [(&str, u32); 4] =
    [("small", 60), ("medium", 300), ("large", 900), ("enormous", 3600)];

fn owns(target: &Target, file: &File) -> bool {
    file.owner.as_ref() == Some(&target.id)
}

/// A test that a transition made for another target is not run for its own sake.
fn test_run(target: &Target) -> Option<&TestRun> {
    target.test.as_ref().filter(|_| target.by_default || target.id.variant.is_default())
}

/// Whether `target` is a program with a runfiles tree of its own.
pub fn has_tree(target: &Target) -> bool {
    test_run(target).is_some() || target.executable.values().any(|file| owns(target, file))
}

/// Whether its runfiles are no more than its program.
fn is_bare(target: &Target) -> bool {
    let runfiles = &target.runfiles;
    let is_program = |file| target.executable.values().any(|program| program == file);
    runfiles.deps.is_empty()
        && runfiles.symlinks.is_empty()
        && runfiles.files.values().all(is_program)
}

/// The condition under which a program has libraries, and loads them as shared objects.
pub fn is_dynamic(binary: &CcBinary) -> Condition {
    Condition::constant(!binary.cc.deps.is_empty()).and(&!&binary.linkstatic)
}

pub fn programs(cx: &Context, target: &Target, body: &mut Body) {
    if target.executable.is_empty() && target.runfiles.is_empty() && target.test.is_none() {
        return;
    }
    let name = cx.names.target(&target.id);
    let (is_tool, test) = (cx.plan.is_tool(&target.id), test_run(target));
    let has_runfiles = cx.plan.needs_runfiles(&target.id) && !is_bare(target);
    let data = data(cx, target);
    let mut linkstatic = None;
    match &target.kind {
        Kind::PyBinary(binary) => python(cx, &name, binary, body),
        Kind::CcBinary(binary) => {
            let dynamic = is_dynamic(binary);
            let output = &binary.output.location;
            let is_usual = target.id.variant.is_default() && output.repo.is_main();
            // unbazel_test() finds the usual path from the label.
            if test.is_some()
                && !is_tool
                && is_usual
                && output.path == target.id.label.path()
                && (data.is_some() || !has_runfiles)
            {
                linkstatic = Some(Condition::constant(!binary.cc.deps.is_empty()).and(&!&dynamic));
            } else {
                let path = if is_usual { item(&output.path) } else { exec_item(&binary.output) };
                let data = data.iter().flatten().filter(|_| test.is_none()).cloned();
                let stem = target.id.label.path();
                let place = match output.path.file_name() == format!("lib{}.so", stem.file_name()) {
                    true => Command::new("unbazel_shared_object")
                        .arg(&name)
                        .arg(path)
                        .arg(stem.file_name()),
                    false => Command::new("unbazel_cc_binary").arg(&name).arg(path),
                };
                let place = place.section("DATA", data);
                body.either(&dynamic, |dynamic| place.clone().flag("DYNAMIC", dynamic));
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
        _ => {}
    }
    let has_runfiles = has_runfiles && data.is_none();
    if has_runfiles {
        runfiles(cx, &name, target, body);
    } else if data.is_some() {
        body.depend(
            &name,
            cx.makers_of(own_files(cx, target).iter().map(|it| (&ALWAYS, it.value)), &name),
        );
    }
    // A script has a tree even without runfiles. That of a `manual` test shows whether it has been built.
    let is_bare_script = target.kind.cc().is_none() && !has_runfiles;
    if has_tree(target) && (is_tool || is_bare_script) {
        body.then(Command::new("unbazel_runfiles_tree").arg(&name).flag("TOOL", is_tool));
        if cx.plan.is_host_tool(&target.id) {
            body.then(Command::new("unbazel_host_tool").arg(&name));
        }
    }
    if let Some(test) = test {
        let command =
            test_command(cx, &name, target, test, body).section("DATA", data.into_iter().flatten());
        let linkstatic = linkstatic.unwrap_or_else(Condition::never);
        body.then_under(&linkstatic, command.clone().arg("LINKSTATIC"));
        body.then_under(&!&linkstatic, command);
    }
}

/// The files among a target's runfiles that it names itself, or that are bare programs.
fn own_files<'a>(cx: &Context<'a>, target: &'a Target) -> List<&'a File> {
    let mut files: List<&File> =
        pairs(&target.runfiles.files).map(|(when, f)| (when.clone(), f)).collect();
    for (when, id) in pairs(&target.runfiles.deps) {
        for dep in cx.plan.targets.get(id).filter(|dep| is_bare(dep)).into_iter() {
            files.extend(pairs(&dep.runfiles.files).map(|(also, file)| (when.and(also), file)));
        }
    }
    files.merged()
}

/// The runfiles of a compiled program beside itself, if they are a plain list that nothing else uses.
fn data(cx: &Context, target: &Target) -> Option<Vec<Arg>> {
    /// The list has to fit on a command line.
    const MAX_LENGTH: usize = 4000;
    let Kind::CcBinary(binary) = &target.kind else { return None };
    let is_flat =
        target.runfiles.deps.values().all(|id| cx.plan.targets.get(id).is_some_and(is_bare));
    let is_alone = !cx.plan.is_tool(&target.id) && !cx.plan.is_included(&target.id);
    let files = own_files(cx, target);
    let paths: Vec<_> =
        files.values().filter(|it| ***it != binary.output).map(|it| it.exec_text()).collect();
    let is_plain = |path: &String| {
        path.bytes().all(|it| it.is_ascii_alphanumeric() || b"+-./_~".contains(&it))
    };
    let fits =
        paths.iter().map(String::len).sum::<usize>() < MAX_LENGTH && paths.iter().all(is_plain);
    let is_list = target.runfiles.symlinks.is_empty() && files.iter().all(|it| it.when.is_always());
    (is_flat && is_alone && fits && is_list).then(|| paths.iter().map(|path| item(path)).collect())
}

fn python(cx: &Context, name: &str, binary: &PyBinary, body: &mut Body) {
    let main =
        binary.main.map(|file| item(&file.location.runfiles_path(&cx.project.workspace_name)));
    let imports = binary.imports.filter_map(|folder| (!folder.is_empty()).then(|| item(folder)));
    let command = Command::new("unbazel_py_binary")
        .arg(name)
        .arg(binary.launcher.exec_text())
        .flag("CREATE_INIT", binary.create_init)
        .section("MAIN", body.list("main", &main))
        .section("IMPORTS", body.list("imports", &imports));
    body.then(command);
}

enum Entry<'a> {
    File(&'a File),
    Symlink(&'a str, &'a File),
    Include(String),
}

fn runfiles(cx: &Context, name: &str, target: &Target, body: &mut Body) {
    let mut entries = List::new();
    for (when, id) in pairs(&target.runfiles.deps) {
        if !cx.plan.targets.get(id).is_some_and(is_bare) {
            entries.push(when.clone(), Entry::Include(cx.names.target(id)));
        }
    }
    // A program's tree has the program anyway, so only a set that others include has to name it.
    let mut files = own_files(cx, target);
    let is_program =
        |file: &File| owns(target, file) && target.executable.values().any(|it| it == file);
    files.retain(|file| cx.plan.is_included(&target.id) || !is_program(file.value));
    entries.extend(files.into_iter().map(|file| (file.when, Entry::File(file.value))));
    let symlinks = pairs(&target.runfiles.symlinks);
    entries.extend(symlinks.map(|(when, (path, file))| (when.clone(), Entry::Symlink(path, file))));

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
