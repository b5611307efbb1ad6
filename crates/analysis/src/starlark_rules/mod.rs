//! Rules that a workspace defines in Starlark. An implementation runs once for each "world": each
//! combination of values of the settings that it reads. The results are then merged into one
//! target.

mod actions;
mod alternatives;
mod args;
mod aspect;
mod attrs;
mod cc_command_line;
mod cc_common;
mod cc_compile;
mod cc_features;
mod cc_info;
mod cc_link;
mod cc_program;
mod cc_toolchain;
mod cc_toolchain_config;
mod ctx;
mod file;
mod modules;
mod providers;
mod result;
mod runfiles;
mod target;
mod toolchain;
mod transition;
mod unpack;
mod variables;

use std::cell::Cell;
use std::sync::Arc;

use starlark::environment::Module;
use starlark::values::{Heap, Value};
use unbazel_config::Definition;
use unbazel_dialect::{Activity, Problem, Provider, Struct};
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{Condition, File, Guarded, Kind, List, Target};
use unbazel_loading::{Handle, Phase, RUNNING_CTX, Session, StarlarkRule};

use self::ctx::{Ctx, Inputs};
use self::result::Returned;
use crate::engine::{Analysis, Analyzed, Context, Dep, Failure, Role, narrowing};

pub(crate) use self::cc_info::headers_of;
pub use self::modules::bzl_globals;
pub(crate) use self::modules::prelude_functions;
pub(crate) use self::toolchain::registered_toolchains;
pub(crate) use self::transition::apply_rule_transition;

pub(crate) fn analyze(cx: &mut Context) -> Analysis<()> {
    let rule = cx.rule.clone();
    match (rule.class.starlark(), Definition::of_rule(&rule)) {
        // Running a build setting fixes its set of values, so wait until a rule reads it.
        (_, Some(definition)) => {
            let declared = cx.analyzer.settings.declare(cx.analyzer.loader, definition)?;
            cx.analyzer.settings.mark(&declared.definition.setting, false);
            cx.expander.reader.pinned(&declared.definition.setting);
            cx.out.role = Role::Configuration;
            Ok(())
        }
        (Some(definition), None) => run_rule(cx, definition),
        (None, None) => Ok(()),
    }
}

fn run_rule(cx: &mut Context, definition: &StarlarkRule) -> Analysis<()> {
    let inputs = Inputs::of_rule(cx, definition)?;
    if cx.is_never_buildable() {
        return Ok(());
    }
    run(cx, &definition.function, inputs, &|_| None)
}

/// `node` with its providers, which a build setting does not have until something asks for them.
pub(crate) fn with_providers(
    cx: &mut Context,
    when: &Condition,
    node: &Arc<Analyzed>,
) -> Analysis<Arc<Analyzed>> {
    let Some(rule) = &node.rule else { return Ok(node.clone()) };
    let Some(definition) = rule.class.starlark().filter(|it| it.build_setting.is_some()) else {
        return Ok(node.clone());
    };
    let id = &node.target.id;
    // No target can have this name.
    let label = id.label.package.label(&format!("{}:providers", id.label.name));
    let run = unbazel_ir::TargetId { label, variant: id.variant.clone() };
    trace::note(Key::target(&run));
    let result = if let Some(known) = cx.analyzer.recall(|it| it.settings.get(id).cloned()) {
        known
    } else {
        let package = cx.analyzer.loader.load_package(&id.label.package)?;
        let result = cx.analyzer.add(&run, |analyzer| {
            Context::new(analyzer, &package, rule, id.clone())
                .run(|cx| run_rule(cx, definition))
                .map(Arc::new)
        });
        cx.analyzer.starlark.settings.insert(id.clone(), result.clone());
        result
    };
    match result {
        Ok(ran) => {
            cx.need(when, &ran);
            Ok(ran)
        }
        Err(failure) => cx.fail(when, failure).map(|()| node.clone()),
    }
}

/// The files that some targets have in an output group.
pub fn output_group(cx: &mut Context, deps: &List<Dep>, group: &str) -> Analysis<List<File>> {
    let mut files = List::new();
    for dep in deps {
        for actual in dep.value.actuals() {
            let (when, Some(node)) = (dep.when.and(&actual.when), actual.value.rule()) else {
                continue;
            };
            let Target { kind, rule, .. } = &node.target;
            if node.providers.is_empty() && node.role == Role::Build && *kind != Kind::Files {
                let reason = format!("unbazel does not know the output group '{group}' of {rule}");
                cx.gap_when(&when, reason)?;
            }
            for world in &node.providers {
                let listed = Module::with_temp_heap(|module| {
                    let groups =
                        world.value.get(&Provider::builtin("OutputGroupInfo"), module.heap());
                    file::files_of(groups.and_then(Struct::from_value).and_then(|it| it.get(group)))
                });
                let problem = |error| {
                    cx.error(format!(
                        "in the output group '{group}' of {}: {error}",
                        node.target.id
                    ))
                };
                files.extend_when(&when.and(&world.when), &listed.map_err(problem)?);
            }
        }
    }
    Ok(files)
}

/// Runs an implementation in every configuration that it tells apart. `first` gives the argument
/// before `ctx`, if there is one.
fn run(
    cx: &mut Context,
    function: &Handle,
    inputs: Inputs,
    first: &dyn for<'v> Fn(Heap<'v>) -> Option<Value<'v>>,
) -> Analysis<()> {
    cx.analyzer.stay_in(Some(&cx.package.id))?;
    let inputs = Arc::new(inputs);
    let loader = cx.analyzer.loader;
    let session = Session { loader, package: cx.package.id.clone(), phase: Phase::Analysis };
    let rule = cx.rule.clone();
    let once = || -> Result<Returned, Problem> {
        let _activity = Activity::brief(rule.clone());
        let ctx = Ctx::new(inputs.clone());
        unbazel_dialect::all_known(|| {
            Module::with_temp_heap(|module| {
                let heap = module.heap();
                let running = heap.alloc(ctx.clone());
                let args: Vec<Value> = first(heap).into_iter().chain([running]).collect();
                module.set(RUNNING_CTX, running);
                let value =
                    session.evaluator(&module).eval_function(function.get(heap)?, &args, &[])?;
                let (mut returned, kept) = Returned::read(value, &ctx, heap)?;
                module.set(RUNNING_CTX, Value::new_none());
                module.set_extra_value(kept);
                let frozen = module.freeze().map_err(|error| anyhow::anyhow!(error.err_msg))?;
                returned.providers.keep(frozen.owned_extra_value());
                Ok(returned)
            })
        })
    };
    let is_void = Cell::new(false);
    let attempt = || {
        let result = (!is_void.get()).then(|| unbazel_dialect::attempt(once)).flatten();
        is_void.set(result.is_none());
        result
    };
    let attempts = narrowing::explore(cx, attempt, || is_void.get())?;
    let worlds = match is_void.get() {
        true => narrowing::explore(cx, once, || false)?,
        false => attempts.into_iter().filter_map(|it| Some((it.when, it.value?))).collect(),
    };
    let everywhere = worlds.values().all(Result::is_err);
    let mut results = List::new();
    for Guarded { when, value } in worlds {
        let when = if everywhere { Condition::ALWAYS } else { when };
        match value {
            Ok(returned) => results.push(when, returned),
            Err(Problem::Error(error)) if error.span.is_some() => {
                let error = cx.rule.note(error, format!("in the analysis of {}", cx.rule.label));
                cx.fail(&when, Failure::Error(error))?;
            }
            Err(problem) => cx.fail(&when, problem.into())?,
        }
    }
    result::merge(cx, results)?;
    crate::engine::programs::need(cx)
}
