//! Settings as cache variables, and Bazel's flags as arguments of `cmake`.

use indexmap::IndexSet;
use unbazel_ir::{
    Condition, Diagnostic, List, NamedConfig, Project, Setting, SettingInfo, SettingType, Value,
};

use crate::conditions::Body;
use crate::context::Context;
use crate::cuda;
use crate::item::{self, NOTHING};
use crate::names::Names;
use crate::syntax::{Arg, Command, Node, Test, set};

/// Bazel's repeated options whose cache variables add to what `.bazelrc` says.
pub const COMPILER_OPTIONS: [&str; 4] = ["copt", "conlyopt", "cxxopt", "linkopt"];
const HOST_OPTIONS: [&str; 4] = ["host_copt", "host_conlyopt", "host_cxxopt", "host_linkopt"];
const TEST_OPTIONS: [&str; 2] = ["test_arg", "test_env"];
const ACTION_ENV: &str = "action_env";
/// Options that `unbazel_test` reads whether or not the project declares them.
const OF_RUNNER: [&str; 4] = ["run_under", "test_filter", "test_timeout", "test_timeout_filters"];

const EXTEND: &str = "This build was converted for those values only. To add one, name it under \
                      [flags] in unbazel.toml and run `unbazel sync`.";

/// Holds when tests are built.
pub fn testing() -> Condition {
    Condition::is(Setting::option("build_testing"), "true")
}

/// Holds in the build that makes tools for another.
pub fn host_build() -> Condition {
    Condition::is(Setting::option("host_build"), "true")
}

pub fn cross_compiling() -> Condition {
    Condition::is(Setting::cross_compiling(), "true")
}

/// Whether it is `--features`, whose values count one by one and not as a sequence.
fn is_features(setting: &Setting) -> bool {
    matches!(setting, Setting::Option(name) if name == "features")
}

fn is_repeated(setting: &Setting) -> bool {
    let mut names =
        COMPILER_OPTIONS.iter().chain(&HOST_OPTIONS).chain(&TEST_OPTIONS).chain([&ACTION_ENV]);
    matches!(setting, Setting::Option(name) if names.any(|known| known == name))
}

fn is_detected(setting: &Setting) -> bool {
    setting.is_platform()
        || [Setting::CompilationMode, Setting::cross_compiling()].contains(setting)
}

/// The variable that has all of a setting's value.
pub fn whole_value(names: &Names, setting: &Setting) -> String {
    match setting {
        Setting::Option(name) if is_repeated(setting) => names.variable(&format!("all {name}")),
        Setting::Option(name) if name == "cross_compiling" => "CMAKE_CROSSCOMPILING".to_owned(),
        Setting::Option(name) if name == "host_build" => "UNBAZEL_IS_HOST_BUILD".to_owned(),
        _ => names.option(setting),
    }
}

pub fn is_true(value: &Value) -> bool {
    matches!(value, Value::One(text) if matches!(text.as_str(), "true" | "True" | "1"))
}

/// An item of a list option. `cmake -D` would strip a last blank or quote.
pub fn spell_item(text: &str) -> String {
    item::encode(text) + if text.ends_with([' ', '\t', '\'']) { NOTHING } else { "" }
}

/// What the cache variable holds when the setting has `value`. It is empty when it has none.
pub fn spell(info: &SettingInfo, value: &Value) -> String {
    match (info.kind, value) {
        (SettingType::Bool, _) => if is_true(value) { "ON" } else { "OFF" }.to_owned(),
        (SettingType::Text, Value::One(text)) if text.is_empty() && !can_be_unset(info) => {
            text.clone()
        }
        (SettingType::Text, Value::One(text))
            if !text.is_empty() && !text.ends_with([' ', '\t', '\'']) && !text.contains('\n') =>
        {
            text.clone()
        }
        _ => value.items().iter().map(|text| spell_item(text)).collect::<Vec<_>>().join(";"),
    }
}

fn can_be_unset(info: &SettingInfo) -> bool {
    !info.default.iter().any(|entry| entry.when.is_always())
}

/// The arguments that make `cmake` configure what `config` means to Bazel.
pub fn arguments(project: &Project, config: &NamedConfig) -> Result<Vec<String>, Diagnostic> {
    let names = Names::new(project);
    let mut arguments = Vec::new();
    for (setting, value) in &config.configuration {
        let variable = cache_variable(project, &names, setting, value)?;
        arguments.extend(variable.map(|(name, text)| format!("-D{name}={text}")));
    }
    for (name, compiler) in &config.environment {
        let language = if name == "CC" { "C" } else { "CXX" };
        arguments.push(format!("-DCMAKE_{language}_COMPILER={compiler}"));
    }
    Ok(arguments)
}

/// The name and the text that give a setting its value. `None` if nothing in the project reads it.
pub fn cache_variable(
    project: &Project,
    names: &Names,
    setting: &Setting,
    value: &Value,
) -> Result<Option<(String, String)>, Diagnostic> {
    let info = project.setting(setting);
    if let Some(info) = info {
        check(info, value)?;
    }
    Ok(Some(match (setting, info) {
        (Setting::CompilationMode, _) => {
            ("CMAKE_BUILD_TYPE".to_owned(), build_type(value).to_owned())
        }
        _ if setting.is_platform() => (names.variable(&setting.to_string()), value.to_string()),
        _ if is_repeated(setting) => {
            let items: Vec<_> = value.items().iter().map(|text| spell_item(text)).collect();
            (names.option(setting), items.join(";"))
        }
        (_, Some(info)) => (names.option(setting), spell(info, value)),
        (Setting::Option(name), None) if OF_RUNNER.contains(&name.as_str()) => {
            (names.option(setting), value.items().join(","))
        }
        (_, None) if setting.acts_by_itself() => {
            let message = format!("the CMake build has no option for {setting}");
            let help = "name its values under [flags] in unbazel.toml, and run `unbazel sync`";
            return Err(Diagnostic::error("flag", message).with_help(help.to_owned()));
        }
        (_, None) => return Ok(None),
    }))
}

fn build_type(mode: &Value) -> &'static str {
    match mode.to_string().as_str() {
        "opt" => "Release",
        "dbg" => "Debug",
        _ => "",
    }
}

/// Makes the compilation mode that `.bazelrc` gives every platform the default. This must come
/// before `project()`, after which an empty build type that the user chose looks like none.
pub fn default_build_type(project: &Project) -> Option<Node> {
    let defaults = &project.setting(&Setting::CompilationMode)?.default;
    let mode = defaults.iter().rfind(|mode| mode.when.is_always())?;
    let name = Some(build_type(&mode.value)).filter(|name| !name.is_empty())?;
    let default = cache("CMAKE_BUILD_TYPE", name.into(), "Debug, Release, or empty for fastbuild");
    // The last is there in an enclosing project.
    let chosen =
        ["ENV{CMAKE_BUILD_TYPE}", "PROJECT_NAME"].map(|name| Test::Defined(name.to_owned()));
    Some(Node::when(
        Test::Not(Box::new(Test::Any(chosen.into()))),
        vec![default.into()],
        Vec::new(),
    ))
}

fn check(info: &SettingInfo, value: &Value) -> Result<(), Diagnostic> {
    let Some(allowed) = info.allowed.as_ref().filter(|_| !is_repeated(&info.setting)) else {
        return Ok(());
    };
    let is_named = |item| allowed.iter().any(|other| other.items().contains(item));
    if allowed.contains(value) || (is_features(&info.setting) && value.items().iter().all(is_named))
    {
        return Ok(());
    }
    let values: Vec<_> = allowed.iter().map(|value| format!("'{value}'")).collect();
    let message =
        format!("{} is '{value}', but must be one of {}", info.setting, values.join(", "));
    Err(Diagnostic::error("flag-value", message).with_help(info.extensible.then(|| EXTEND.into())))
}

/// Declares the cache variables.
pub fn options(cx: &Context, can_install: bool) -> Vec<Node> {
    let mut nodes = Vec::new();
    for (applies, name, help) in [
        (cx.plan.has_testing, "build testing", "Build the tests, and what only they need"),
        (can_install, "install", "Install the public libraries and programs"),
    ] {
        let option = Command::new("option").arg(cx.names.variable(name)).arg(help);
        if applies {
            nodes.extend([Node::Blank, option.arg(Arg::variable("PROJECT_IS_TOP_LEVEL")).into()]);
        }
    }
    let listed = cx.project.settings.iter();
    for info in listed.filter(|info| !is_detected(&info.setting) && !is_repeated(&info.setting)) {
        nodes.push(Node::Blank);
        nodes.extend(info.doc.iter().map(Node::comment));
        if info.setting == Setting::cuda(cuda::DETECTED) {
            nodes.push(cuda::find_toolkit(cx).into());
        } else {
            nodes.extend(declare(cx, info));
        }
    }

    let baseline = &cx.project.baseline;
    let words = [&baseline.copts, &baseline.conlyopts, &baseline.cxxopts, &baseline.linkopts];
    let spell =
        |words: &List<_>| words.map(|word| cx.word(word).map_text(|t| spell_item(t).into()));
    let texts = |texts: &List<String>| texts.map(|text| Arg::from(spell_item(text)));
    let tests = [&baseline.test_args, &baseline.test_env].map(texts);
    let mut actions = cx.plan.targets.iter().flat_map(|target| target.actions.values());
    let runs_commands = cx.plan.has_testing
        || actions.any(|it| it.environment == unbazel_ir::Environment::DefaultShell);
    let action_env = (runs_commands, (ACTION_ENV, texts(&baseline.action_env)));
    let has_cc = cx.plan.targets.iter().any(|target| target.kind.cc().is_some());
    let has_host = cx.plan.has_host_tools();
    let compiler =
        COMPILER_OPTIONS.into_iter().zip(words.map(spell)).map(|option| (has_cc, option));
    let host = HOST_OPTIONS.into_iter().zip(baseline.host_options.each_ref().map(spell));
    let tests = TEST_OPTIONS.into_iter().zip(tests).map(|option| (cx.plan.has_testing, option));
    for (applies, (name, items)) in
        compiler.chain(host.map(|option| (has_host, option))).chain([action_env]).chain(tests)
    {
        if applies || cx.project.setting(&Setting::option(name)).is_some() {
            nodes.push(Node::Blank);
            nodes.extend(declare_repeated(cx, name, items));
        }
    }
    if cx.project.setting(&Setting::option("workspace_status_command")).is_some() {
        let value = |name| [Arg::variable(cx.names.option(&Setting::option(name))).quoted()];
        let status = Command::new("unbazel_workspace_status").arg(cx.status_target());
        let status = status.items(value("workspace_status_command")).items(value("embed_label"));
        nodes.extend([Node::Blank, status.into()]);
    }
    if has_host {
        nodes.extend([Node::Blank, Command::new("unbazel_host_build").into()]);
    }
    nodes
}

fn cache(variable: &str, default: Arg, help: &str) -> Command {
    set(variable).arg(default.quoted()).arg("CACHE").arg("STRING").arg(Arg::from(help).quoted())
}

fn declare(cx: &Context, info: &SettingInfo) -> Vec<Node> {
    let variable = cx.names.option(&info.setting);
    let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
    let unset = if info.kind == SettingType::Bool { "OFF" } else { "" };
    let mut default = Arg::from(unset);
    let mut overrides = Vec::new();
    for entry in &info.default {
        let value = Arg::from(spell(info, &entry.value));
        if entry.when.is_always() {
            (default, overrides) = (value, Vec::new());
        } else {
            overrides.push((entry.when.clone(), set("default").arg(value.quoted())));
        }
    }
    if !overrides.is_empty() {
        body.then(set("default").arg(default.quoted()));
        body.sequence(overrides);
        default = Arg::variable("default");
    }

    let help = match &info.setting {
        Setting::Constraint(label) => format!("The label of the platform's value for {label}"),
        Setting::Option(name) if name.starts_with("system_") => info.doc.join(" "),
        setting if info.kind == SettingType::List => format!("Bazel's {setting}, as a list"),
        setting => format!("Bazel's {setting}"),
    };
    if info.kind == SettingType::Bool {
        body.then(Command::new("option").arg(&variable).arg(Arg::from(help).quoted()).arg(default));
        return body.finish();
    }
    body.then(cache(&variable, default, &help));
    if let Some(allowed) = info.allowed.as_ref().filter(|_| is_features(&info.setting)) {
        let items: IndexSet<_> = allowed.iter().flat_map(Value::items).collect();
        let check = Command::new("unbazel_check_items").arg(&variable);
        body.then(check.items(items.into_iter().map(|item| spell_item(item))));
    } else if let Some(allowed) = &info.allowed {
        let mut values: Vec<String> = allowed.iter().map(|value| spell(info, value)).collect();
        if can_be_unset(info) && !values.contains(&String::new()) {
            values.insert(0, String::new());
        }
        let advice = if info.extensible { "EXTENSIBLE" } else { "CLOSED" };
        let check = Command::new("unbazel_check_option").arg(&variable).arg(advice);
        body.then(check.items(values.into_iter().map(|value| Arg::from(value).quoted())));
    }
    body.finish()
}

fn declare_repeated(cx: &Context, name: &str, mut items: List<Arg>) -> Vec<Node> {
    let setting = Setting::option(name);
    let (variable, whole) = (cx.names.option(&setting), whole_value(cx.names, &setting));
    let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
    body.then(cache(
        &variable,
        Arg::default(),
        &format!("A list of more values for Bazel's {setting}"),
    ));
    items.push(Condition::ALWAYS, Arg::variable(variable));
    body.assign(&whole, &items);
    body.finish()
}
