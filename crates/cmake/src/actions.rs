//! Actions, and the custom targets that own them.

use indexmap::IndexSet;
use unbazel_ir::{
    Action, ActionText, Condition, Environment, File, Fragment, Guarded, List, StatusFile, Target,
    WindowsScript, WindowsShell,
};

use crate::conditions::{Body, runs};
use crate::context::{Context, Scope, exec_item};
use crate::item::item;
use crate::plan::runfiles::has_tree;
use crate::plan::{is_asked_for, is_source_or_header, pairs};
use crate::survey::{is_plain, is_written};
use crate::syntax::{Arg, Command, Node, Test, copy_file, set};

/// Defines the custom target that stands for a target which is not compiled, if there is anything
/// for it to do.
pub fn custom_target<'a>(cx: &Context<'a>, target: &'a Target, body: &mut Body) {
    let name = cx.names.target(&target.id);
    let files = pairs(&target.files).filter(|_| is_asked_for(target));
    let makers = cx.makers_of(files, &name);
    let has_actions = cx.plan.actions(target).next().is_some();
    if has_actions || !makers.is_empty() || has_tree(target) {
        body.then(Command::new("add_custom_target").arg(&name).flag("ALL", target.by_default));
        body.depend(&name, makers);
    } else if cx.plan.kept_data(target).is_some() {
        // It only has properties, and a custom target would cost time when CMake configures.
        body.then(Command::new("add_library").arg(name).arg("INTERFACE"));
    }
}

fn maker(cx: &Context, action: &Guarded<Action>) -> Option<String> {
    cx.maker(action.value.outputs.first()?)
}

/// The custom targets that own the actions of a library or a compiled program.
pub fn helpers<'a>(cx: &Context<'a>, target: &'a Target) -> IndexSet<String> {
    let actions = cx.plan.actions(target).filter(|_| target.kind.cc().is_some());
    actions.filter_map(|action| maker(cx, action)).collect()
}

pub fn actions<'a>(scope: &Scope<'a>, target: &'a Target, body: &mut Body) {
    let cx = scope.cx;
    if target.actions.is_empty() {
        return;
    }
    for helper in helpers(cx, target) {
        let is_default = target.files.values().any(|file| cx.maker(file).as_ref() == Some(&helper));
        body.then(
            Command::new("add_custom_target")
                .arg(helper)
                .flag("ALL", target.by_default && is_default),
        );
    }
    for action in cx.plan.actions(target) {
        let Some(maker) = maker(cx, action) else { continue };
        let mut inner = Body::new(&cx.conditions, target.when.buildable.and(&action.when));
        if !write_stock(scope, &maker, &action.value, &mut inner) {
            write_action(cx, &maker, &action.value, &mut inner);
        }
        let nodes = unless_shared(cx, target, &maker, &action.value, inner.finish());
        nodes.into_iter().for_each(|node| body.then_under(&action.when, node));
    }
}

/// Leaves an action to an earlier target that has it too, if that is defined. A file can have only one command.
fn unless_shared(
    cx: &Context,
    target: &Target,
    maker: &str,
    action: &Action,
    own: Vec<Node>,
) -> Vec<Node> {
    let all = action.outputs.first().and_then(|file| cx.survey.makers.get(&file.location));
    let earlier = all.into_iter().flatten().take_while(|it| *it.owner != target.id);
    let branches = Vec::from_iter(earlier.map(|other| {
        let mut tests = vec![Test::Target(other.name.clone())];
        tests.extend((!other.when.is_always()).then(|| (*cx.conditions.test(&other.when)).clone()));
        let depend = Command::new("add_dependencies").arg(maker).arg(&other.name);
        (Test::all(tests).into(), vec![depend.into()])
    }));
    if branches.is_empty() { own } else { vec![Node::If { branches, otherwise: own }] }
}

fn write(scope: &Scope, output: &File, text: &str) -> Command {
    let path = scope.path(&output.location);
    // CMake would evaluate a generator expression, drop a return, and take a keyword for its own. It
    // writes the same line ends on every host only if it may also end the last line.
    let is_keyword = !text.is_empty() && text.chars().all(|c| c == '_' || c.is_uppercase());
    let is_unended = text.contains('\n') && !text.ends_with('\n');
    let is_inexact = is_unended && !scope.cx.plan.is_only_compiled(output);
    if text.contains("$<") || text.contains('\r') || is_keyword || is_inexact {
        return Command::new("unbazel_write").arg(path).arg(Arg::block(text));
    }
    generate(path, Arg::block(text))
        .section("NEWLINE_STYLE", text.ends_with('\n').then_some("UNIX"))
        .items((!is_source_or_header(output)).then(|| scope.cx.variable("executable file")))
}

fn generate(path: Arg, content: Arg) -> Command {
    Command::new("file").arg("GENERATE").arg("OUTPUT").arg(path).section("CONTENT", [content])
}

/// Fills in a template that is a source file.
fn expand(
    scope: &Scope,
    [template, output]: [&File; 2],
    substitutions: &List<(String, ActionText)>,
    body: &mut Body,
) {
    let (from, to) = (scope.short_path(&template.location), scope.path(&output.location));
    // CMake's own commands read a return and a newline as a newline.
    let sees_line_ends = substitutions.values().any(|(old, _)| old.contains(['\r', '\n']));
    if sees_line_ends || !scope.cx.plan.is_only_compiled(output) {
        let expand = Command::new("unbazel_expand_template").arg(to).arg(from);
        let expand = expand.pairs("REPLACE", replacements(substitutions, body));
        return body.then(expand);
    }
    let text = || Arg::variable("text").quoted();
    let replace = |old: &str, new: &str| {
        let command = Command::new("string").arg("REPLACE");
        command.args_from([old, new].map(|it| Arg::from(it).quoted())).arg("text").arg(text())
    };
    let watch = ["DIRECTORY", "APPEND", "PROPERTY", "CMAKE_CONFIGURE_DEPENDS"];
    body.then(Command::new("set_property").args_from(watch).arg(from.clone()));
    body.then(Command::new("file").arg("READ").arg(from).arg("text"));
    for (when, (old, new)) in pairs(substitutions) {
        body.then_under(when, replace(old, &new.to_string()));
    }
    body.then(replace("$<", "$<1:$><"));
    body.then(generate(to, text()));
}

fn replacements(substitutions: &List<(String, ActionText)>, body: &mut Body) -> Vec<Arg> {
    let words = pairs(substitutions).flat_map(|(when, (old, new))| {
        [item(old), item(&new.to_string())].map(|word| (when.clone(), word))
    });
    body.list("replacements", &words.collect())
}

/// Writes, fills in or copies a file without the runner of commands. Returns false if that would not be exact.
fn write_stock(scope: &Scope, maker: &str, action: &Action, body: &mut Body) -> bool {
    let [output] = action.outputs.as_slice() else { return false };
    match &action.command {
        unbazel_ir::Command::Write { content } if is_written(action) => {
            body.then(write(scope, output, &content.to_string()));
        }
        unbazel_ir::Command::Template { template, substitutions } if is_written(action) => {
            expand(scope, [template, output], substitutions, body);
        }
        unbazel_ir::Command::Symlink { target } if is_plain(output) => {
            let mut inputs = List::always([target.clone()]);
            inputs.extend(action.inputs.clone());
            if !inputs.values().all(|it| is_plain(it) || StatusFile::of(it).is_some()) {
                return false;
            }
            copy(scope, maker, [target, output], &inputs.merged(), body);
        }
        _ => return false,
    }
    true
}

/// Copies a file whenever one of `inputs` has changed, other than the volatile status.
fn copy(scope: &Scope, maker: &str, files: [&File; 2], inputs: &List<File>, body: &mut Body) {
    let [from, to] = files.map(|file| scope.path(&file.location));
    let is_watched = |it: &File| StatusFile::of(it).is_none_or(|it| it == StatusFile::Stable);
    let watched = inputs.filter_map(|it| is_watched(it).then(|| scope.path(&it.location)));
    let watched = body.set("inputs", watched);
    let add = Command::new("add_custom_command").arg("OUTPUT").arg(to.clone()).arg("VERBATIM");
    body.then(add.section("COMMAND", copy_file(from, to.clone())).section("DEPENDS", watched));
    body.then(Command::new("target_sources").arg(maker).arg("PRIVATE").items([to]));
    body.depend(maker, scope.cx.makers_of(pairs(inputs), maker));
}

fn write_action(cx: &Context, maker: &str, action: &Action, body: &mut Body) {
    let outputs = |folders| action.outputs.iter().filter(move |file| file.is_directory == folders);
    let tools =
        action.tools.iter().filter_map(|tool| Some((tool, cx.plan.targets.get(&tool.value)?)));
    let programs = tools.flat_map(|(tool, target)| {
        pairs(&target.executable).map(|(when, program)| (tool.when.and(when), program))
    });
    let mut inputs = action.inputs.clone().merged();
    let (mut scripts, mut compiled) = (List::new(), List::new());
    for Guarded { when, value: program } in programs.collect::<List<&File>>().merged() {
        match program.owner.as_ref().filter(|owner| cx.plan.is_host_tool(owner)) {
            Some(owner) => {
                inputs.retain(|input| input.value != *program || !input.when.implies(&when));
                compiled.push(when.clone(), Arg::from(cx.names.target(owner)));
                compiled.push(when, exec_item(program));
            }
            None => scripts.push(when, program.clone()),
        }
    }
    let tools = cx.makers_of(pairs(&scripts), maker);
    let mut depends = cx.makers_of(pairs(&inputs), maker);
    depends.retain(|maker| !tools.iter().any(|tool| tool == maker));

    let runs = action.command.runs_a_program();
    let toolchain = (action.environment == Environment::Toolchain).then(|| {
        body.then(Command::new("unbazel_toolchain_variables").arg("toolchain"));
        Arg::variable("toolchain")
    });
    let command = Command::new("unbazel_action")
        .arg(maker)
        .section("OUTPUTS", outputs(false).map(exec_item))
        .section("DIRECTORIES", outputs(true).map(exec_item))
        .section("INPUTS", body.set("inputs", inputs.map(exec_item)))
        .section("DEPENDS", body.set("depends", depends))
        .section("TOOLS", body.set("tools", tools))
        .pairs("COMPILED_TOOLS", body.list("compiled_tools", &compiled))
        .section("COMMENT", action.message.as_deref().and_then(comment))
        .flag("MINIMAL_ENV", runs && action.environment == Environment::Minimal)
        .section("ENV", action.more_env.iter().map(|entry| item(entry)).chain(toolchain))
        .flag("CALLERS_ENV", action.environment == Environment::Callers);
    let on_windows = action.on_windows.as_deref().map(|WindowsScript { shell: kind, script }| {
        let keyword = if *kind == WindowsShell::Batch { "BATCH" } else { "POWERSHELL" };
        command
            .clone()
            .section(keyword, [shell("windows_script", &script.map(with_backslashes), body)])
    });
    let command = match &action.command {
        unbazel_ir::Command::Shell { script } => {
            command.section("SHELL", [shell("script", &script.map(ToString::to_string), body)])
        }
        unbazel_ir::Command::Run { argv, env } => command
            .section("RUN", body.list("words", &argv.map(|word| item(&word.to_string()))))
            .section("ENV", env.iter().map(|(name, value)| item(&format!("{name}={value}")))),
        unbazel_ir::Command::Write { content } => {
            command.section("WRITE", [Arg::block(&content.to_string())])
        }
        unbazel_ir::Command::Template { template, substitutions } => command
            .section("COPY", [exec_item(template)])
            .pairs("REPLACE", replacements(substitutions, body)),
        unbazel_ir::Command::Symlink { target } => command.section("COPY", [exec_item(target)]),
    };
    match on_windows {
        Some(other) => {
            let is_windows = Test::True("CMAKE_HOST_WIN32".into());
            body.then(Node::when(is_windows, vec![other.into()], vec![command.into()]));
        }
        None => body.then(command),
    }
}

fn with_backslashes(text: &ActionText) -> String {
    let spell = |fragment: &Fragment| match fragment {
        Fragment::Literal(text) => text.clone(),
        Fragment::Path(_, path) => path.exec_text().replace('/', "\\"),
    };
    text.0.iter().map(spell).collect()
}

/// The argument for a script. If it has conditions, this collects it in `variable`.
fn shell(variable: &str, script: &List<String>, body: &mut Body) -> Arg {
    let mut pieces =
        runs(script).map(|(when, texts)| (when, Arg::block(&texts.concat()))).peekable();
    let start = pieces.next_if(|(when, _)| when.is_always()).unwrap_or_default().1;
    if pieces.peek().is_none() {
        return start;
    }
    let append = Command::new("string").arg("APPEND").arg(variable);
    let rest = pieces.map(|(when, text)| (when, Node::from(append.clone().arg(text))));
    body.sequence([(Condition::ALWAYS, set(variable).arg(start).into())].into_iter().chain(rest));
    Arg::variable(variable).quoted()
}

/// A progress message, without what Make or Ninja would read as its own syntax.
fn comment(message: &str) -> Option<Arg> {
    let keep = |c: &char| c.is_alphanumeric() || " _-+=./:,@".contains(*c);
    let message: String = message.chars().filter(keep).collect();
    (message.chars().any(char::is_lowercase)).then(|| Arg::from(message).quoted())
}
