//! Toolchain resolution. The execution platform is assumed to be the target platform.

use std::sync::Arc;

use anyhow::Context as _;
use starlark::any::ProvidesStaticType;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_config::{Registered, actual};
use unbazel_dialect::{Provider, Unknown, oracle, simple_value};
use unbazel_ir::{Condition, Gap, Guarded, Label, List, Subject, UnresolvedLabel};
use unbazel_loading::{LabelValue, Rule, Toolchain, unknown};

use super::cc_toolchain::CcToolchain;
use super::target::TargetValue;
use crate::engine::{Analysis, Context, Dep, Failure, suitability};

/// The alternatives for one type, or why we cannot know them.
type Found = Result<List<TargetValue>, Arc<Gap>>;

/// `ctx.toolchains`.
#[derive(Clone, Default, ProvidesStaticType)]
pub(crate) struct Toolchains(Vec<(Label, Found)>);

simple_value!(Toolchains, |_this, f| f.write_str("<toolchain context>"));

pub(crate) fn resolve(cx: &mut Context, wanted: &[Toolchain]) -> Analysis<Toolchains> {
    let loader = cx.analyzer.loader;
    let mut toolchains = Toolchains::default();
    for Toolchain { kind, mandatory } in wanted {
        // Some rule sets download prebuilt tools, for which a prelude has scripts.
        let scripted = loader.installed_rule(kind);
        let scripted = scripted.and_then(|kind| Some((Registered::beside(loader, &kind)?, kind)));
        let found = if let Some((own, kind)) = scripted {
            Ok(resolve_one(cx, &own, &kind, *mandatory)?)
        } else if loader.repo_files(kind.repo()).is_ok_and(|files| !files.is_prelude()) {
            let registered = registered(cx)?;
            Ok(resolve_one(cx, &registered, kind, *mandatory)?)
        } else if let Some(own) = Registered::beside(loader, kind) {
            Ok(resolve_one(cx, &own, kind, *mandatory)?)
        } else {
            let reason = "a rule reads this type of toolchain, which unbazel cannot give it";
            Err(Gap::new(Subject::Target(kind.clone()), reason))
        };
        toolchains.0.push((kind.clone(), found));
    }
    Ok(toolchains)
}

/// The toolchains of a type that the workspace registers, each where it is the one chosen.
pub(crate) fn registered_toolchains(cx: &mut Context, kind: &Label) -> Analysis<List<Dep>> {
    let registered = registered(cx)?;
    Ok(resolve_one(cx, &registered, kind, false)?.map(|found| found.dep.clone()))
}

fn registered(cx: &mut Context) -> Analysis<Arc<Registered>> {
    if let Some(known) = cx.analyzer.recall(|it| it.toolchains.clone()) {
        return Ok(known);
    }
    cx.analyzer.stay_in(None)?;
    let read = Arc::new(Registered::read(cx.analyzer.loader, &cx.analyzer.settings));
    Ok(cx.analyzer.starlark.toolchains.insert(read).clone())
}

fn resolve_one(
    cx: &mut Context,
    registered: &Registered,
    kind: &Label,
    mandatory: bool,
) -> Analysis<List<TargetValue>> {
    let loader = cx.analyzer.loader;
    let real = |label: &Label| actual(loader, label).map(|rule| rule.label.clone()).ok();
    let mut found = List::new();
    let mut open = Condition::ALWAYS;
    let type_of = |rule: &Rule| rule.plain("toolchain_type").as_label().and_then(real);
    for rule in registered.rules.iter().filter(|rule| type_of(rule) == real(kind)) {
        let suits = open.and(&suitability(cx, rule)?).simplified();
        open = open.and(&!&suits).simplified();
        let Some(label) = rule.plain("toolchain").as_label().filter(|_| !suits.is_never()) else {
            continue;
        };
        let (dep, bzlmod) =
            (cx.dep(&suits, label, &cx.variant(), true)?, loader.repositories.is_bzlmod());
        for Guarded { when, value: dep } in dep.iter().flat_map(Dep::actuals) {
            found.push(suits.and(&when), TargetValue { dep, aspects: Vec::new(), bzlmod });
        }
    }
    match &registered.gap {
        _ if !mandatory => {}
        Some(gap) if open.is_always() => return Err(Failure::Blocked(vec![gap.clone()])),
        None if open.is_always() => {
            return Err(cx.error(format!("no toolchain of the type {kind} is registered")));
        }
        _ => cx.require(&!open),
    }
    Ok(found)
}

/// Whether this is the type of the C++ toolchain, under Bazel's name for it or that of rules_cc.
fn is_cc(kind: &Label) -> bool {
    let place = (kind.repo().name(), kind.package.path.as_str());
    matches!(place, ("bazel_tools", "tools/cpp") | ("rules_cc", "cc"))
        && &*kind.name == "toolchain_type"
}

impl Toolchains {
    /// A string is matched by its text, since we no longer know which file it was written in.
    fn find(&self, key: Value) -> Option<&(Label, Found)> {
        let parsed = || key.unpack_str().map(UnresolvedLabel::parse);
        let matches = |kind: &Label| match (LabelValue::from_value(key), parsed()) {
            (Some(label), _) => label.label == *kind,
            (_, Some(Ok(label))) => {
                label.name == &*kind.name
                    && label.package.is_none_or(|path| path == kind.package.path.as_str())
            }
            _ => false,
        };
        self.0.iter().find(|(kind, _)| matches(kind))
    }
}

#[starlark_value(type = "ToolchainContext")]
impl<'v> StarlarkValue<'v> for Toolchains {
    fn at(&self, key: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        if Unknown::from_value(key).is_some() {
            return Ok(key);
        }
        let problem = || format!("the rule does not ask for a toolchain of the type {key}");
        let (kind, found) = self.find(key).with_context(problem)?;
        Ok(match found {
            _ if is_cc(kind) => heap.alloc(CcToolchain),
            Err(gap) => heap.alloc(unknown("toolchain", gap.clone())),
            Ok(found) => oracle::choose(found)
                .and_then(|target| target.provider(&Provider::builtin("ToolchainInfo"), heap))
                .unwrap_or_else(Value::new_none),
        })
    }

    fn is_in(&self, key: Value<'v>) -> starlark::Result<bool> {
        Ok(self.find(key).is_some())
    }
}
