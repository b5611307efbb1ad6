//! `genrule`.

use unbazel_ir::{
    Action, ActionText, Command, Condition, Environment, File, Guarded, List, Setting, StatusFile,
    WindowsScript, WindowsShell,
};
use unbazel_loading::{Attr, AttrType, Cfg, Data};

use super::built_in::{BuiltIn, each, rule, typed};
use super::configuration::{CC_PROGRAMS, cc_variables};
use crate::engine::{Analysis, Context, ListExt, Mode, files_of, programs, spaced};

/// What Bazel's own setup script does before the command.
const SETUP: &str = "set -euo pipefail\n";
/// The variable that holds the full path of the toolchain's programs, since a command may change its folder.
const TOOLCHAIN_FOLDER: &str = "UNBAZEL_TOOLCHAIN";
/// What a cross build for Windows runs in place of a command that only Windows can.
const ONLY_FOR_WINDOWS: &str = "echo 'This command runs only on Windows.' >&2; exit 1\n";

pub(super) fn rules() -> Vec<BuiltIn> {
    use AttrType::*;
    let attrs = [
        each("srcs", Attr::files(LabelList)),
        each("tools exec_tools", Attr { cfg: Cfg::Exec, ..Attr::files(LabelList) }),
        each("outs", Attr { allow_empty: false, ..Attr::new(OutputList).mandatory() }),
        typed("cmd cmd_bash cmd_bat cmd_ps message", String),
        each("executable output_to_bindir", Attr::new(Bool).fixed()),
        typed("local heuristic_label_expansion", Bool),
        each("stamp", Attr::new(Int).default(Data::Int(0))),
        typed("output_licenses", Any),
    ];
    vec![rule("genrule", attrs.concat(), genrule).shallow()]
}

fn genrule(cx: &mut Context) -> Analysis<()> {
    let rule = cx.rule.clone();
    let mut outputs = Vec::new();
    for (_, label) in &rule.outputs {
        let file = File::generated(cx.id(), &label.name);
        cx.expander.know_output(label, file.clone());
        outputs.push(file);
    }
    let srcs = cx.files("srcs")?;
    let mut tools = cx.deps("tools")?;
    tools.extend(cx.deps("exec_tools")?);
    let tools = files_of(&tools);
    let toolchains = cx.files("toolchains")?;
    cx.refuse("heuristic_label_expansion")?;
    define_variables(cx, &srcs, &outputs);
    let programs = use_programs_of_build(cx)?;
    let setup = match programs.values().next().and_then(|it| it.exec_path().parent()) {
        Some(folder) => format!("{SETUP}export {TOOLCHAIN_FOLDER}=\"$PWD/{folder}\"\n"),
        None => SETUP.to_owned(),
    };

    let shells = [("cmd_ps", WindowsShell::PowerShell), ("cmd_bat", WindowsShell::Batch)];
    let on_windows = match shells.into_iter().find(|(attr, _)| rule.given(attr).is_some()) {
        Some((attr, shell)) => {
            Some(Box::new(WindowsScript { shell, script: script(cx, attr, "")? }))
        }
        None => None,
    };
    let script = match ["cmd_bash", "cmd"].into_iter().find(|attr| rule.given(attr).is_some()) {
        Some(attr) => script(cx, attr, &setup)?,
        None if on_windows.is_some() => {
            let windows = cx.expander.reader.is(&Setting::Os, "windows");
            cx.gap_when(&!windows, "it has only a cmd_bat or cmd_ps command, which needs Windows")?;
            List::always([ONLY_FOR_WINDOWS.into()])
        }
        None => return Err(cx.error("a genrule needs a cmd")),
    };

    if rule.plain("executable").is_true() {
        let [program] = outputs.as_slice() else {
            return Err(cx.error("an executable genrule must have exactly one output"));
        };
        cx.set_program(program);
    }
    let message =
        rule.plain("message").as_str().filter(|message| !message.is_empty()).map(str::to_owned);
    let stamped = super::cc::stamp::is_stamped(cx)?;
    let status =
        cx.expander.reader.status_files(&stamped, [StatusFile::Stable, StatusFile::Volatile]);
    let inputs = List::from_guarded(
        [srcs, tools.clone(), toolchains, programs, status].into_iter().flatten(),
    );
    let action = Action::new(outputs.clone(), inputs.merged(), Command::Shell { script });
    let environment = Environment::DefaultShell;
    let action = Action { tools: cx.tools(&tools), message, environment, on_windows, ..action };
    cx.out.target.files = List::always(outputs);
    cx.out.target.actions = List::always([action]);
    programs::need(cx)
}

/// Makes `$(CC)` and its kin name the programs of the generated build's toolchain, which may be for
/// another platform than the host's `cc`. Returns those that the command uses.
fn use_programs_of_build(cx: &mut Context) -> Analysis<List<File>> {
    let mut used = List::new();
    if !cx.expander.variables.contains_key("CC")
        || cx.rule.given("cmd_bat").or(cx.rule.given("cmd_ps")).is_some()
    {
        return Ok(used);
    }
    let commands = [cx.strings("cmd")?, cx.strings("cmd_bash")?];
    let of_toolchain = cc_variables(cx)?;
    for (variable, name) in CC_PROGRAMS {
        let is_used =
            commands.iter().flat_map(List::values).any(|it| it.contains(&format!("$({variable})")));
        // Another target in `toolchains` may define a variable of the same name.
        let is_of_toolchain =
            |value: &String| of_toolchain.values().any(|it| it.0 == variable && it.1 == *value);
        if let Some(Ok(values)) = cx.expander.variables.get_mut(variable)
            && is_used
            && values.values().all(is_of_toolchain)
        {
            *values = List::always([format!("\"${TOOLCHAIN_FOLDER}/{name}\"")]);
            used.push(Condition::ALWAYS, programs::Scripts::Unix.program(name));
        }
    }
    Ok(used)
}

/// The command in `attr`, with its variables expanded, after `setup`.
fn script(cx: &mut Context, attr: &str, setup: &str) -> Analysis<List<ActionText>> {
    let mut pieces = cx.strings(attr)?;
    // Expand each piece separately, to avoid the product of all `select()` branches. That is not
    // possible if a `$(...)` spans two pieces.
    if pieces.len() > 1 && pieces.values().any(|piece| ends_inside_reference(piece)) {
        pieces = cx.joined(&Condition::ALWAYS, &pieces)?;
    }
    let mut script = List::always([setup.to_owned()]);
    for Guarded { when, value } in pieces {
        script
            .extend_when(&when, &cx.expand(attr, &when, &value, Mode::BUILD)?.unwrap_or_default());
    }
    let script = script.runs().map(|(when, run)| {
        (when.clone(), run.iter().map(|piece| piece.value.as_str()).collect::<String>())
    });
    let script = script.filter(|(_, text)| !text.is_empty());
    Ok(script.map(|(when, text)| (when, text.into())).collect())
}

fn define_variables(cx: &mut Context, srcs: &List<File>, outputs: &[File]) {
    let path = |file: &File| file.exec_text();
    let text = |text: String| Ok(List::always([text]));
    let folder = File::generated(cx.id(), "").exec_path();
    let sources = srcs.map(path);
    let is_one_source =
        !srcs.is_empty() && srcs.iter().filter(|file| file.when.is_always()).count() <= 1;
    let needs = |text: &str| Err(text.to_owned());
    let (output, output_folder) = match outputs {
        [only] => (text(path(only)), only.exec_path().parent().unwrap_or_default()),
        _ => (needs("$@ needs exactly one output; use $(OUTS) or $(location)"), folder.clone()),
    };
    let not_one_source = || needs("$< needs exactly one file in srcs; use $(SRCS) or $(location)");
    let variables = [
        ("SRCS", Ok(spaced(&sources))),
        ("<", if is_one_source { Ok(sources) } else { not_one_source() }),
        ("OUTS", Ok(spaced(&List::always(outputs.iter().map(path))))),
        ("@", output),
        ("@D", text(output_folder.to_string())),
        ("RULEDIR", text(folder.to_string())),
    ];
    cx.expander.variables.extend(variables.map(|(name, value)| (name.to_owned(), value)));
}

fn ends_inside_reference(text: &str) -> bool {
    let text = text.replace("$$", "");
    text.ends_with('$') || text.rsplit_once("$(").is_some_and(|(_, rest)| !rest.contains(')'))
}
