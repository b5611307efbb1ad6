//! How a test of any rule is run.

use unbazel_ir::{Guarded, List, Setting, TestRun};
use unbazel_loading::Data;

use crate::engine::{Analysis, Context, Mode};

pub(super) fn describe(cx: &mut Context) -> Analysis<()> {
    let rule = cx.rule.clone();
    let size = rule.plain("size").as_str().unwrap_or("medium");
    let timeout = rule.plain("timeout").as_str().filter(|timeout| !timeout.is_empty());
    let timeout = match timeout.unwrap_or(size) {
        "short" | "small" => 60,
        "long" | "large" => 900,
        "eternal" | "enormous" => 3600,
        _ => 300,
    };
    // A Starlark rule has no built-in `env` attribute, so keep its `RunEnvironmentInfo`.
    let returned = cx.out.target.test.take().map(|test| (test.env, test.inherited_env));
    let (mut env, mut inherited_env) = returned.unwrap_or_default();
    if rule.class.starlark().is_none() {
        inherited_env = cx.strings("env_inherit")?;
        for Guarded { when, value: (name, value) } in cx.entries("env")? {
            let values = cx.expand_whole("env", &when, &value, Mode::RUN)?;
            env.extend(values.map(|value| (name.clone(), value.clone())));
        }
    }
    let mut args = cx.words("args", Mode::RUN)?;
    if let Some(pinned) = cx.expander.reader.pinned(&Setting::option("test_arg")) {
        args.extend(List::always(pinned.items().iter().cloned()));
    }
    let count = |it: &Data| it.as_int().and_then(|it| u32::try_from(it).ok()).unwrap_or(1).max(1);
    let shards = cx.items("shard_count")?.map(count).merged();
    // Bazel's tag filters treat `local = True` as the tag `local`.
    let tags = &mut cx.out.target.tags;
    if rule.plain("local").is_true() && !tags.iter().any(|tag| tag == "local") {
        tags.push("local".to_owned());
    }
    let (size, flaky) = (size.to_owned(), rule.plain("flaky").is_true());
    cx.out.target.test = Some(TestRun { args, env, inherited_env, shards, timeout, size, flaky });
    add_wrapper(cx)
}

/// Adds the program that `--run_under` names by its label to the test's runfiles. The generated build
/// finds it there by the path that the label spells.
fn add_wrapper(cx: &mut Context) -> Analysis<()> {
    let reader = cx.expander.reader.clone();
    let setting = Setting::option("run_under");
    let Some(declared) = reader.settings.get(&setting) else { return Ok(()) };
    for value in declared.named.iter() {
        let command = value.to_string();
        let first = command.split_whitespace().next();
        let Some(text) = first.filter(|it| it.starts_with("//") || it.starts_with('@')) else {
            continue;
        };
        let label =
            cx.analyzer.loader.label(text, &Default::default()).map_err(|error| cx.error(error))?;
        let when = reader.is(&setting, &command);
        let Some(dep) = cx.dep(&when, &label, &cx.variant(), true)? else { continue };
        let is_spelled =
            dep.program().values().all(|program| program.location.path == label.path());
        if !is_spelled || !text.starts_with("//") || !text.contains(':') {
            let problem = "whose label does not spell the path of its program";
            cx.gap_when(&when, format!("--run_under names {text}, {problem}"))?;
        }
        dep.add_as_data(&when, &mut cx.out.target.runfiles);
    }
    Ok(())
}
