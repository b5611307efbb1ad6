//! Actions, and the custom targets that own them.

use indexmap::IndexSet;
use unbazel_ir::{Action, Condition, Environment, File, Guarded, List, Target};

use crate::conditions::{Body, runs};
use crate::context::{Context, exec_item};
use crate::item::item;
use crate::plan::{is_asked_for, pairs};
use crate::syntax::{Arg, Command, Node, set};

/// Defines the custom target that stands for a target which is not compiled, if there is anything
/// for it to do.
pub fn custom_target<'a>(cx: &Context<'a>, target: &'a Target, body: &mut Body) {
    let name = cx.names.target(&target.id);
    let files = pairs(&target.files).filter(|_| is_asked_for(target));
    let makers = cx.makers_of(files, &name);
    let has_actions = cx.plan.actions(target).next().is_some();
    if has_actions || !makers.is_empty() || crate::programs::has_tree(target) {
        body.then(Command::new("add_custom_target").arg(&name).flag("ALL", target.by_default));
        body.depend(&name, makers);
    }
}

pub fn actions<'a>(cx: &'a Context<'a>, target: &'a Target, body: &mut Body) {
    if target.actions.is_empty() {
        return;
    }
    let maker =
        |action: &Guarded<Action>| action.value.outputs.first().and_then(|file| cx.maker(file));
    let helpers: IndexSet<_> = cx.plan.actions(target).filter_map(maker).collect();
    for helper in helpers.into_iter().filter(|_| target.kind.cc().is_some()) {
        let is_default = target.files.values().any(|file| cx.maker(file).as_ref() == Some(&helper));
        body.then(
            Command::new("add_custom_target")
                .arg(helper)
                .flag("ALL", target.by_default && is_default),
        );
    }
    for action in cx.plan.actions(target) {
        let Some(maker) = maker(action) else { continue };
        let mut inner = Body::new(&cx.conditions, target.when.buildable.and(&action.when));
        write_action(cx, &maker, &action.value, &mut inner);
        inner.finish().into_iter().for_each(|node| body.then_under(&action.when, node));
    }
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
    let command = Command::new("unbazel_action")
        .arg(maker)
        .section("OUTPUTS", outputs(false).map(exec_item))
        .section("DIRECTORIES", outputs(true).map(exec_item))
        .section("INPUTS", body.list("inputs", &inputs.map(exec_item)))
        .section("DEPENDS", body.list("depends", &depends))
        .section("TOOLS", body.list("tools", &tools))
        .pairs("COMPILED_TOOLS", body.list("compiled_tools", &compiled))
        .section("COMMENT", action.message.as_deref().and_then(comment))
        .flag("MINIMAL_ENV", runs && action.environment == Environment::Minimal)
        .section("ENV", action.more_env.iter().map(|entry| item(entry)))
        .flag("CALLERS_ENV", action.environment == Environment::Callers);
    let command = match &action.command {
        unbazel_ir::Command::Shell { script } => {
            command.section("SHELL", [shell(&script.map(ToString::to_string), body)])
        }
        unbazel_ir::Command::Run { argv, env } => command
            .section("RUN", argv.iter().map(|word| item(&word.to_string())))
            .section("ENV", env.iter().map(|(name, value)| item(&format!("{name}={value}")))),
        unbazel_ir::Command::Write { content } => {
            command.section("WRITE", [Arg::block(&content.to_string())])
        }
        unbazel_ir::Command::Template { template, substitutions } => {
            command.section("COPY", [exec_item(template)]).pairs(
                "REPLACE",
                substitutions.iter().flat_map(|(old, new)| [item(old), item(&new.to_string())]),
            )
        }
        unbazel_ir::Command::Symlink { target } => command.section("COPY", [exec_item(target)]),
    };
    body.then(command);
}

fn shell(script: &List<String>, body: &mut Body) -> Arg {
    let mut pieces =
        runs(script).map(|(when, texts)| (when, Arg::block(&texts.concat()))).peekable();
    let start = pieces.next_if(|(when, _)| when.is_always()).unwrap_or_default().1;
    if pieces.peek().is_none() {
        return start;
    }
    let append = Command::new("string").arg("APPEND").arg("script");
    let rest = pieces.map(|(when, text)| (when, Node::from(append.clone().arg(text))));
    body.sequence([(Condition::ALWAYS, set("script").arg(start).into())].into_iter().chain(rest));
    Arg::variable("script").quoted()
}

/// A progress message, without what Make or Ninja would read as its own syntax.
fn comment(message: &str) -> Option<Arg> {
    let keep = |c: &char| c.is_alphanumeric() || " _-+=./:,@".contains(*c);
    let message: String = message.chars().filter(keep).collect();
    (message.chars().any(char::is_lowercase)).then(|| Arg::from(message).quoted())
}
