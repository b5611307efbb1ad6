//! How a setting and its value are spelled as a cache variable, or as an argument of `cmake`.

use unbazel_ir::{
    Code, Condition, Diagnostic, NamedConfig, Project, Setting, SettingInfo, SettingType, Value,
};

use crate::item::{self, NOTHING};
use crate::names::Names;
use crate::syntax::{Arg, Command, Node, Test, set};

/// Bazel's repeated options whose cache variables add to what `.bazelrc` says.
pub const COMPILER_OPTIONS: [&str; 4] = ["copt", "conlyopt", "cxxopt", "linkopt"];
pub const HOST_OPTIONS: [&str; 4] = ["host_copt", "host_conlyopt", "host_cxxopt", "host_linkopt"];
pub const TEST_OPTIONS: [&str; 2] = ["test_arg", "test_env"];
pub const ACTION_ENV: &str = "action_env";
/// Options that `unbazel_test` reads whether or not the project declares them.
const OF_RUNNER: [&str; 4] = ["run_under", "test_filter", "test_timeout", "test_timeout_filters"];

const DEPLOYMENT_TARGET: &str = "CMAKE_OSX_DEPLOYMENT_TARGET";

pub const EXTEND: &str = "This build was converted for those values only. To add one, name it under \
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
pub fn is_features(setting: &Setting) -> bool {
    matches!(setting, Setting::Option(name) if name == "features")
}

pub fn is_repeated(setting: &Setting) -> bool {
    let mut names =
        COMPILER_OPTIONS.iter().chain(&HOST_OPTIONS).chain(&TEST_OPTIONS).chain([&ACTION_ENV]);
    matches!(setting, Setting::Option(name) if names.any(|known| known == name))
}

pub fn is_detected(setting: &Setting) -> bool {
    setting.is_platform()
        || [Setting::CompilationMode, Setting::cross_compiling()].contains(setting)
}

/// The variable that has all of a setting's value. A repeated option gets what `.bazelrc` says put before its own
/// items, except for those that the host build inherits, since that adds the same again.
pub fn whole_value(names: &Names, setting: &Setting) -> String {
    match setting {
        Setting::Option(name) if name == ACTION_ENV || HOST_OPTIONS.contains(&name.as_str()) => {
            names.variable(&format!("all {name}"))
        }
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

pub fn can_be_unset(info: &SettingInfo) -> bool {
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
    // No preset has this one, since a folder of archives belongs to one machine.
    if let Some(folders) = config.configuration.get(&Setting::option("distdir")) {
        arguments.push(format!("-D{}={}", names.variable("distdir"), folders.items().join(";")));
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
        (Setting::Option(name), _) if name == "macos_minimum_os" => {
            (DEPLOYMENT_TARGET.to_owned(), value.to_string())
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
            return Err(Diagnostic::error(Code::Flag, message).with_help(help.to_owned()));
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
pub fn default_build_type(project: &Project, compiles: bool) -> Option<Node> {
    const HELP: &str = "Debug, Release, or empty for fastbuild";
    let mut defaults =
        project.setting(&Setting::CompilationMode).into_iter().flat_map(|it| &it.default);
    let mode = defaults.rfind(|mode| mode.when.is_always());
    let Some(name) = mode.map(|it| build_type(&it.value)).filter(|name| !name.is_empty()) else {
        // Under MSVC, CMake would choose Debug.
        let text =
            format!("set(CMAKE_BUILD_TYPE \"$ENV{{CMAKE_BUILD_TYPE}}\" CACHE STRING \"{HELP}\")");
        return compiles.then_some(Node::Text(text));
    };
    let default = cache("CMAKE_BUILD_TYPE", name.into(), HELP);
    // `PROJECT_NAME` is defined if an enclosing project has chosen the build type.
    let chosen =
        ["ENV{CMAKE_BUILD_TYPE}", "PROJECT_NAME"].map(|name| Test::Defined(name.to_owned()));
    Some(Node::when(
        Test::Not(Box::new(Test::Any(chosen.into()))),
        vec![default.into()],
        Vec::new(),
    ))
}

/// Makes the `--macos_minimum_os` of `.bazelrc` the default. CMake reads it in `project()`.
pub fn default_deployment_target(project: &Project) -> Option<Command> {
    let version = project.baseline.macos_minimum_os.as_ref()?;
    Some(cache(DEPLOYMENT_TARGET, version.into(), "The oldest macOS that programs run on"))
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
    Err(Diagnostic::error(Code::FlagValue, message)
        .with_help(info.extensible.then(|| EXTEND.into())))
}

pub fn cache(variable: &str, default: Arg, help: &str) -> Command {
    set(variable).arg(default.quoted()).arg("CACHE").arg("STRING").arg(Arg::from(help).quoted())
}
