//! Transitions: they pin settings for a target and all that it needs.

use std::sync::Arc;

use anyhow::{bail, ensure};
use starlark::environment::Module;
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::{Heap, Value};
use unbazel_config::{Definition, REPEATED_OPTIONS, Syntax, platform, review, variant_of};
use unbazel_dialect::{Activity, Problem, oracle};
use unbazel_ir::Value::{Many, One};
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{
    Code, Condition, Configuration, FastMap, FastSet, Guarded, List, PackageId, Setting, Subject,
    Variant,
};
use unbazel_loading::{AttrType, Coercer, Data, LabelValue, Phase, Session, Transition};

use super::attrs::{Attrs, AttrsValue, View};
use super::ctx::setting_value;
use crate::engine::{Analysis, Context, Failure, narrowing};

const OPTION: &str = "//command_line_option:";

/// A target that depends on itself through a transition can get a new configuration each time.
const MAX_VARIANTS: usize = 10_000;

/// Each configuration is a copy of all that lies behind the transition. One whose flags lead to more
/// is converted for their default values.
const MAX_COPIES: usize = 16;

/// A configuration that a transition leads to, with its key if the transition splits.
type Keyed = (Option<String>, Variant);

/// The values of a transition's inputs in one run.
type Before<'a> = FastMap<&'a Setting, &'a unbazel_ir::Value>;

/// Applies a transition on the rule itself to the rest of its analysis.
pub(crate) fn apply_rule_transition(cx: &mut Context) -> Analysis<()> {
    let Some(transition) = cx.rule.class.starlark().and_then(|rule| rule.transition.clone()) else {
        return Ok(());
    };
    let variants = apply(cx, &transition, true)?.map(|(_, variant)| variant.clone());
    if let Some(variant) = cx.usual("the result of its own transition", variants)? {
        cx.expander.reader.variant = variant;
    }
    Ok(())
}

fn definition(cx: &mut Context, name: &str, package: &PackageId) -> Analysis<Definition> {
    let loader = cx.analyzer.loader;
    let definition = match name.strip_prefix(OPTION) {
        Some("define") => {
            return Err(cx.gap("unbazel has no translation of a transition on --define"));
        }
        Some("platforms") => Definition::new(Setting::option("platforms"), Syntax::Commas),
        Some(option) => Definition::tested_option(option, loader.bazel_version),
        None => {
            let label = loader.label(name, package).map_err(|error| cx.error(error))?;
            Definition::of_label(loader, &label)?
        }
    };
    cx.analyzer.settings.declare(loader, definition.clone())?;
    Ok(definition)
}

/// The configurations that a transition leads to.
pub(super) fn apply(
    cx: &mut Context,
    transition: &Transition,
    is_of_rule: bool,
) -> Analysis<List<Keyed>> {
    let function =
        transition.function.as_ref().map_err(|gap| Failure::Blocked(vec![gap.clone()]))?;
    let mut definitions = |names: &[String]| {
        let named = |name: &String| Ok((name.clone(), definition(cx, name, &transition.package)?));
        names.iter().map(named).collect::<Analysis<Vec<_>>>()
    };
    let (inputs, outputs) = (definitions(&transition.inputs)?, definitions(&transition.outputs)?);
    let mut changed = Vec::from_iter(outputs.iter().map(|(_, output)| output.setting.clone()));
    if changed.contains(&Setting::option("platforms")) {
        changed.extend([Setting::Os, Setting::Cpu, Setting::Compiler]);
    }
    let attrs = Arc::new(Attrs::of_labels(cx, if is_of_rule { &changed } else { &[] })?);
    let (loader, reader) = (cx.analyzer.loader, cx.expander.reader.clone());
    let session = Session { loader, package: transition.package.clone(), phase: Phase::Analysis };
    let rule = cx.rule.clone();
    // Every target gets the user's own options anyway, so a transition starts without them.
    let alternatives = |(_, Definition { setting, .. }): &(String, Definition)| match setting {
        Setting::Option(name)
            if name == "platforms" || REPEATED_OPTIONS.contains(&name.as_str()) =>
        {
            List::always([reader.pinned(setting).cloned().unwrap_or(Many(Vec::new()))])
        }
        Setting::Option(name) if name == "cpu" => reader.legacy_cpus().map(|it| it.as_str().into()),
        _ => reader.values(setting),
    };
    let alternatives = Vec::from_iter(inputs.iter().map(alternatives));
    let by_name = FastMap::from_iter(outputs.iter().map(|(name, it)| (name.as_str(), it)));
    let once = |is_narrowed: bool| {
        let current = inputs.iter().zip(&alternatives);
        let before: Before = current
            .filter_map(|((_, it), all)| Some((&it.setting, oracle::choose(all)?)))
            .collect();
        let _activity = Activity::brief(rule.clone());
        unbazel_dialect::all_known(|| {
            Module::with_temp_heap(|module| {
                let heap = module.heap();
                let value = |input: &Definition| match (
                    before.get(&input.setting).copied(),
                    input.syntax,
                ) {
                    (Some(text), Syntax::Label) => {
                        let label = loader.label(&text.to_string(), &PackageId::default());
                        label
                            .map_or(Value::new_none(), |it| heap.alloc(LabelValue::new(it, loader)))
                    }
                    (value, syntax) => setting_value(value, syntax, heap),
                };
                let settings =
                    AllocDict(inputs.iter().map(|(name, it)| (name.as_str(), value(it))));
                let args =
                    [heap.alloc(settings), heap.alloc(AttrsValue(attrs.clone(), View::Attr))];
                let result =
                    session.evaluator(&module).eval_function(function.get(heap)?, &args, &[])?;
                let mut variants = Vec::new();
                for (key, changes) in branches(result, heap)? {
                    let mut pins = pin(&session, &reader.variant, &before, &by_name, changes)?;
                    // The flags have no other values here, so nothing behind the transition needs branches for them.
                    if is_narrowed && pins.iter().ne(reader.variant.pins()) {
                        let flags = before.iter().filter(|it| matches!(it.0, Setting::Flag(_)));
                        for (&flag, &value) in flags {
                            pins.entry(flag.clone()).or_insert_with(|| value.clone());
                        }
                    }
                    variants.push((key, variant_of(pins)));
                }
                Ok(variants)
            })
        })
    };
    // A transition reads all its inputs, so their values tell beforehand if it has too many worlds.
    let flags = inputs.iter().zip(&alternatives);
    let flags = flags.filter(|((_, input), _)| !matches!(input.setting, Setting::Option(_)));
    let count = flags.map(|(_, all)| all.len().max(1)).fold(1, usize::saturating_mul);
    let worlds =
        (count <= oracle::MAX_WORLDS).then(|| oracle::explore(&Condition::ALWAYS, || once(false)));
    let are_few = |worlds: &List<Result<Vec<Keyed>, Problem>>| {
        let variants = worlds.values().flatten().flatten().map(|(_, variant)| variant);
        count == 1 || FastSet::from_iter(variants).len() <= MAX_COPIES
    };
    let worlds = match worlds.flatten().filter(are_few) {
        Some(worlds) => worlds,
        None => narrowing::explore_narrowed(cx, || once(true))?,
    };
    let mut variants = List::new();
    for Guarded { when, value } in worlds {
        match value {
            Ok(branches) => variants.extend(branches.into_iter().map(|it| (when.clone(), it))),
            Err(problem) => cx.fail(&when, problem.into())?,
        }
    }
    variants.values().for_each(|(_, it)| _ = trace::note(Key::effect("variant", it.name())));
    let known = &mut cx.analyzer.starlark.variants;
    let inherited = cx.analyzer.fork.map(|fork| &fork.starlark.variants);
    let is_new = |variant: &&Variant| inherited.is_none_or(|it| !it.contains(*variant));
    known.extend(variants.values().map(|(_, variant)| variant).filter(is_new).cloned());
    if known.len() + inherited.map_or(0, |it| it.len()) > MAX_VARIANTS {
        let excess = format!("transitions lead to more than {MAX_VARIANTS} configurations");
        let error = cx.rule.error(Code::Limit, format!("{excess}, which is the limit"));
        loader.note_limit(&error);
        return Err(error.into());
    }
    Ok(variants.merged())
}

/// A dict of changes, with its key if the transition splits.
type Branch<'v> = (Option<String>, Value<'v>);

/// Reads a transition's result: one dict of changes, or several in a list or a dict.
fn branches<'v>(result: Value<'v>, heap: Heap<'v>) -> starlark::Result<Vec<Branch<'v>>> {
    let is_dict = |value| DictRef::from_value(value).is_some();
    let branches: Vec<_> = match DictRef::from_value(result) {
        Some(dict) if !dict.is_empty() && dict.values().all(is_dict) => {
            dict.iter().map(|(key, changes)| (Some(key.to_str()), changes)).collect()
        }
        None if !result.is_none() => {
            (0..).map(|index: usize| Some(index.to_string())).zip(result.iterate(heap)?).collect()
        }
        _ => vec![(None, result)],
    };
    Ok(if branches.is_empty() { vec![(None, Value::new_none())] } else { branches })
}

/// The pins of `current`, with those that one dict of changes adds.
fn pin(
    session: &Session,
    current: &Variant,
    before: &Before,
    outputs: &FastMap<&str, &Definition>,
    changes: Value,
) -> anyhow::Result<Configuration> {
    let mut pins: Configuration =
        current.pins().map(|(setting, value)| (setting.clone(), value.clone())).collect();
    let coercer = Coercer::new(session, &session.package);
    for (name, value) in DictRef::from_value(changes).iter().flat_map(|changes| changes.iter()) {
        let Some(output) = name.unpack_str().and_then(|name| outputs.get(name)) else {
            bail!("{name} is not among the transition's outputs");
        };
        let Definition { setting, syntax, values, .. } = output;
        if *setting == Setting::option("platforms") {
            let kind =
                if value.get_type() == "list" { AttrType::LabelList } else { AttrType::Label };
            for label in coercer.data(kind, value)?.labels() {
                let platform = platform(session.loader, label, 0).map_err(Problem::raise)?;
                if !platform.flags.is_empty() {
                    let reason = "a transition chooses this platform, and unbazel cannot apply its flags there";
                    return Err(Problem::gap(Subject::Target(label.clone()), reason).raise());
                }
                pins.extend(platform.constraints.into_iter().map(|(it, value)| (it, One(value))));
            }
            continue;
        }
        let kind = if *syntax == Syntax::Label { AttrType::Label } else { AttrType::Any };
        let data = coercer.data(kind, value)?;
        let is_truth = *syntax == Syntax::Bool && data.as_str().is_none();
        let value = output.of_data(&if is_truth { Data::Bool(data.is_true()) } else { data });
        let is_allowed = values.as_ref().is_none_or(|values| values.contains(&value));
        ensure!(is_allowed, "{setting} cannot be '{value}'");
        // A setting that the transition returns unchanged is not pinned.
        if before.get(setting) != Some(&&value) {
            if let Setting::Option(name) = setting
                && let Some(gap) = review::unpinnable(name, &value.to_string())
            {
                return Err(Problem::Gap(gap).raise());
            }
            pins.insert(setting.clone(), value);
        }
    }
    Ok(pins)
}
