//! How a test of any rule is run.

use unbazel_ir::{Guarded, List, TestRun};

use crate::analysis::context::Context;
use crate::analysis::expand::Mode;
use crate::analysis::node::Analysis;

pub(super) fn describe(cx: &mut Context) -> Analysis<()> {
    let rule = cx.rule.clone();
    let size = rule.plain("size").as_str().unwrap_or("medium");
    let timeout = match rule
        .plain("timeout")
        .as_str()
        .filter(|timeout| !timeout.is_empty())
        .unwrap_or(size)
    {
        "short" | "small" => 60,
        "long" | "large" => 900,
        "eternal" | "enormous" => 3600,
        _ => 300,
    };
    // A Starlark rule has no `env` of Bazel's making; its implementation has left what it returned.
    let mut env = cx.out.target.test.take().map(|test| test.env).unwrap_or_default();
    if rule.class.starlark().is_none() {
        for Guarded { when, value: (name, value) } in cx.entries("env")? {
            env.extend(
                cx.expand_whole("env", &when, &value, Mode::RUN)?
                    .map(|value| (name.clone(), value.clone())),
            );
        }
    }
    let mut args = cx.words("args", Mode::RUN)?;
    if let Some(pinned) = cx.expander.reader.pinned(&unbazel_ir::Setting::option("test_arg")) {
        args.extend(List::always(pinned.items().iter().cloned()));
    }
    let shards = cx.items("shard_count")?.map(|count| {
        count.as_int().and_then(|count| u32::try_from(count).ok()).unwrap_or(1).max(1)
    });
    let flaky = rule.plain("flaky").is_true();
    cx.out.target.test =
        Some(TestRun { args, env, shards: shards.merged(), timeout, size: size.to_owned(), flaky });
    Ok(())
}
