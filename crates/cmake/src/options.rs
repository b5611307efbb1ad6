//! `options.cmake`, which declares a cache variable for each setting.

use indexmap::IndexSet;
use unbazel_ir::{Condition, List, Setting, SettingInfo, SettingType, Value};

use crate::conditions::{Body, calls};
use crate::context::Context;
use crate::settings::{
    ACTION_ENV, COMPILER_OPTIONS, EXTEND, HOST_OPTIONS, TEST_OPTIONS, cache, can_be_unset,
    is_detected, is_features, is_repeated, spell, spell_item, whole_value,
};
use crate::syntax::{Arg, Command, Node, Test, set};
use crate::toolchain;

const ALL_SYSTEM: &str = "use system libraries";

fn is_system_library(setting: &Setting) -> bool {
    matches!(setting, Setting::Option(name) if name.starts_with("system_"))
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
    if cx.project.settings.iter().any(|info| is_system_library(&info.setting)) {
        let help = "Use installed libraries, and build no dependency that can be one. This is the default of each library's option";
        let option = Command::new("option").arg(cx.names.variable(ALL_SYSTEM)).arg(help).arg("OFF");
        nodes.extend([Node::Blank, option.into()]);
    }
    let listed = cx.project.settings.iter();
    for info in listed.filter(|info| !is_detected(&info.setting) && !is_repeated(&info.setting)) {
        nodes.push(Node::Blank);

        if info.setting == Setting::cuda(toolchain::CUDA_DETECTED) {
            nodes.push(toolchain::find_cuda(cx).into());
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
    let mut actions = cx.plan.targets.all.iter().flat_map(|target| target.actions.values());
    let runs_commands = cx.plan.has_testing
        || actions.any(|it| it.environment == unbazel_ir::Environment::DefaultShell);
    let action_env = (runs_commands, (ACTION_ENV, texts(&baseline.action_env)));
    let has_cc = cx.plan.targets.all.iter().any(|target| target.kind.cc().is_some());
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
    if is_system_library(&info.setting) {
        default = cx.variable(ALL_SYSTEM);
    }
    if !overrides.is_empty() {
        body.then(set("default").arg(default.quoted()));
        body.sequence(overrides);
        default = Arg::variable("default");
    }

    let name = info.setting.to_string();
    let name = name.trim_start_matches('-');
    let help = match &info.setting {
        Setting::Constraint(label) => format!("The label of the platform's value for {label}"),
        _ if !info.doc.is_empty() => Vec::from_iter(info.doc.iter().map(|it| it.trim())).join(" "),
        Setting::Define(name) => format!("The value of the define {name}"),
        _ => help_of(name, info.kind == SettingType::List),
    };
    if info.kind == SettingType::Bool {
        body.then(Command::new("option").arg(&variable).arg(Arg::from(help).quoted()).arg(default));
        return body.finish();
    }
    body.then(cache(&variable, default, &help));
    if let Some(allowed) = info.allowed.as_ref().filter(|_| is_features(&info.setting)) {
        let items: IndexSet<_> = allowed.iter().flat_map(Value::items).collect();
        let values = Vec::from_iter(items.into_iter().map(|item| spell_item(item)));
        let start = Command::new("foreach").arg("item").arg("IN").arg("LISTS").arg(&variable);
        let check = check("item", &format!("An item of {variable}"), &values, true);
        body.then(Node::Foreach { start, body: vec![check] });
    } else if let Some(allowed) = &info.allowed {
        let mut values: Vec<String> = allowed.iter().map(|value| spell(info, value)).collect();
        if can_be_unset(info) && !values.contains(&String::new()) {
            values.insert(0, String::new());
        }
        body.then(check(&variable, &variable, &values, info.extensible));
    }
    body.finish()
}

fn declare_repeated(cx: &Context, name: &str, mut items: List<Arg>) -> Vec<Node> {
    let setting = Setting::option(name);
    let (variable, whole) = (cx.names.option(&setting), whole_value(cx.names, &setting));
    let mut body = Body::new(&cx.conditions, Condition::ALWAYS);
    body.then(cache(&variable, Arg::default(), &help_of(name, true)));
    if whole == variable {
        let prepend = Command::new("list").arg("PREPEND").arg(&variable);
        body.sequence(calls(&prepend, &items).into_iter().rev());
    } else {
        items.push(Condition::ALWAYS, Arg::variable(variable));
        body.assign(&whole, &items);
    }
    body.finish()
}

/// What the option for a setting without a comment is for.
fn help_of(name: &str, is_list: bool) -> String {
    let own = match name.trim_start_matches("host_") {
        "copt" => "More options for the C and C++ compilers",
        "conlyopt" => "More options for the C compiler",
        "cxxopt" => "More options for the C++ compiler",
        "linkopt" => "More options for the linker",
        "action_env" => "More variables for commands and tests",
        "test_arg" => "More arguments for every test",
        "test_env" => "More variables for every test",
        "test_size_filters" => "The sizes of the tests to run, or with a minus to leave out",
        "test_tag_filters" => "The tags of the tests to run, or with a minus to leave out",
        "features" => "Features of the C and C++ toolchain",
        _ if is_list => return format!("The setting {name}, as a list"),
        _ => return format!("The setting {name}"),
    };
    [own, if name.starts_with("host_") { " of tools" } else { "" }].concat()
}

/// Stops CMake unless `variable` has one of `values`.
fn check(variable: &str, subject: &str, values: &[String], is_extensible: bool) -> Node {
    let escape = |value: &String| {
        let is_special = |c: &char| "\\^$.[]()*+?|".contains(*c);
        String::from_iter(
            value.chars().flat_map(|c| is_special(&c).then_some('\\').into_iter().chain([c])),
        )
    };
    let choices = Vec::from_iter(values.iter().filter(|it| !it.is_empty()).map(escape)).join("|");
    let may_be_empty = if values.iter().any(String::is_empty) { "?" } else { "" };
    let pattern =
        if choices.is_empty() { "^$".into() } else { format!("^({choices}){may_be_empty}$") };
    let listed = Vec::from_iter(values.iter().map(|value| format!("\"{value}\""))).join(", ");
    let message = Arg::from(format!("{subject} is \"")).then(Arg::variable(variable));
    let message = message.then(format!("\", but must be one of {listed}."));
    let stop = Command::new("message").arg("FATAL_ERROR").arg(message.quoted());
    let stop = stop.items(is_extensible.then(|| Arg::from(format!(" {EXTEND}"))));
    let test = Test::Matches { variable: variable.to_owned(), pattern };
    Node::when(test.negated(), vec![stop.into()], Vec::new())
}
