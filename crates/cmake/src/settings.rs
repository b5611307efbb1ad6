//! Settings as cache variables, and Bazel's flags as arguments of `cmake`.

use unbazel_ir::{
    Condition, Configuration, Diagnostic, List, Project, Setting, SettingInfo, SettingType, Value,
};

use crate::conditions::Body;
use crate::context::Context;
use crate::item::{self, NOTHING};
use crate::names::Names;
use crate::syntax::{Arg, Command, Node, set};

/// Bazel's repeated options whose cache variables add to what `.bazelrc` says.
pub const COMPILER_OPTIONS: [&str; 4] = ["copt", "conlyopt", "cxxopt", "linkopt"];
const HOST_OPTIONS: [&str; 4] = ["host_copt", "host_conlyopt", "host_cxxopt", "host_linkopt"];
const TEST_OPTIONS: [&str; 2] = ["test_arg", "test_env"];

const EXTEND: &str = "This build was converted for those values only. To add one, name it under \
                      [flags] in unbazel.toml and run `unbazel sync`.";

/// Holds when tests are built.
pub fn testing() -> Condition {
    Condition::is(Setting::option("build_testing"), "true")
}

fn is_repeated(setting: &Setting) -> bool {
    let mut names = COMPILER_OPTIONS.iter().chain(&HOST_OPTIONS).chain(&TEST_OPTIONS);
    matches!(setting, Setting::Option(name) if names.any(|known| known == name))
}

fn is_detected(setting: &Setting) -> bool {
    matches!(setting, Setting::Os | Setting::Cpu | Setting::Compiler | Setting::CompilationMode)
}

/// The variable that has all of a setting's value.
pub fn whole_value(names: &Names, setting: &Setting) -> String {
    match setting {
        Setting::Option(name) if is_repeated(setting) => names.variable(&format!("all {name}")),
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

/// The arguments that make `cmake` configure what `configuration` means to Bazel.
pub fn arguments(
    project: &Project,
    configuration: &Configuration,
) -> Result<Vec<String>, Diagnostic> {
    let names = Names::new(project);
    let mut arguments = Vec::new();
    for (setting, value) in configuration {
        let info = project.settings.iter().find(|info| info.setting == *setting);
        if let Some(info) = info {
            check(info, value)?;
        }
        let (variable, text) = match (setting, info) {
            (Setting::CompilationMode, _) => {
                let build_type = match value.to_string().as_str() {
                    "opt" => "Release",
                    "dbg" => "Debug",
                    _ => "",
                };
                ("CMAKE_BUILD_TYPE".to_owned(), build_type.to_owned())
            }
            _ if is_detected(setting) => (names.variable(&setting.to_string()), value.to_string()),
            _ if is_repeated(setting) => {
                let items: Vec<_> = value.items().iter().map(|text| spell_item(text)).collect();
                (names.option(setting), items.join(";"))
            }
            (_, Some(info)) => (names.option(setting), spell(info, value)),
            (_, None) if setting.acts_by_itself() => {
                let message = format!("the CMake build has no option for {setting}");
                return Err(Diagnostic::error("flag", message));
            }
            // Nothing in the project reads it.
            (_, None) => continue,
        };
        arguments.push(format!("-D{variable}={text}"));
    }
    Ok(arguments)
}

fn check(info: &SettingInfo, value: &Value) -> Result<(), Diagnostic> {
    let Some(allowed) = info.allowed.as_ref().filter(|_| !is_repeated(&info.setting)) else {
        return Ok(());
    };
    if allowed.contains(value) {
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
        nodes.extend(declare(cx, info));
    }

    let baseline = &cx.project.baseline;
    let words = [&baseline.copts, &baseline.conlyopts, &baseline.cxxopts, &baseline.linkopts];
    let spell =
        |words: &List<_>| words.map(|word| cx.word(word).map_text(|t| spell_item(t).into()));
    let tests = [
        baseline.test_args.map(|arg| spell_item(arg).into()),
        baseline.test_env.map(|(name, value)| spell_item(&format!("{name}={value}")).into()),
    ];
    let has_cc = cx.plan.targets.iter().any(|target| target.kind.cc().is_some());
    let has_host = cx.plan.has_compiled_tools();
    let compiler =
        COMPILER_OPTIONS.into_iter().zip(words.map(spell)).map(|option| (has_cc, option));
    let host = HOST_OPTIONS.into_iter().zip(baseline.host_options.each_ref().map(spell));
    let tests = TEST_OPTIONS.into_iter().zip(tests).map(|option| (cx.plan.has_testing, option));
    for (applies, (name, items)) in
        compiler.chain(host.map(|option| (has_host, option))).chain(tests)
    {
        if applies || cx.project.settings.iter().any(|info| info.setting == Setting::option(name)) {
            nodes.push(Node::Blank);
            nodes.extend(declare_repeated(cx, name, items));
        }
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
        setting if info.kind == SettingType::List => format!("Bazel's {setting}, as a list"),
        setting => format!("Bazel's {setting}"),
    };
    if info.kind == SettingType::Bool {
        body.then(Command::new("option").arg(&variable).arg(Arg::from(help).quoted()).arg(default));
        return body.finish();
    }
    body.then(cache(&variable, default, &help));
    if let Some(allowed) = &info.allowed {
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
