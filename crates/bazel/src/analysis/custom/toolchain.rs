//! Toolchain resolution. The machine that builds is taken to be the one that is built for.

use std::sync::Arc;

use anyhow::Context as _;
use starlark::any::ProvidesStaticType;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_ir::{Condition, Gap, Guarded, Label, List, RelPath, Repo, Setting, Subject};

use super::target::TargetValue;
use crate::analysis::config::actual;
use crate::analysis::context::Context;
use crate::analysis::node::{Analysis, Dep, Failure};
use crate::analysis::oracle;
use crate::dialect::Provider;
use crate::loading::{Rule, Toolchain};
use crate::values::{LabelValue, Unknown, simple_value};
use crate::{Pattern, Problem, Workspace};

/// The `toolchain` rules that the workspace registers, in order of preference.
pub(super) struct Registered {
    rules: Vec<Arc<Rule>>,
    /// Why some could not be read.
    gap: Option<Arc<Gap>>,
}

impl Registered {
    fn read(cx: &Context) -> Self {
        let workspace = cx.analyzer.workspace;
        let extra = cx.analyzer.settings.baseline("extra_toolchains");
        let extra = extra
            .values()
            .flat_map(|patterns| patterns.split(','))
            .map(|pattern| (Repo::MAIN, pattern.to_owned()));
        let gap = workspace.loader.unknown_toolchain.get().cloned();
        let mut registered = Self { rules: Vec::new(), gap };
        for (from, text) in extra.chain(workspace.repositories.toolchains(workspace)) {
            match toolchain_rules(workspace, &from, &text) {
                Ok(rules) => registered.rules.extend(rules),
                Err(problem) => {
                    _ = registered.gap.get_or_insert(problem.into_gap(|| Subject::Repository(from)))
                }
            }
        }
        registered
    }

    /// The toolchains that a prelude has for a type of its own, in the package of that type.
    fn beside(workspace: &Workspace, kind: &Label) -> Option<Self> {
        let package = workspace.load_package(&kind.package).ok()?;
        let toolchains = package.rules.values().filter(|rule| rule.is("toolchain"));
        let is_of_kind = |rule: &&Arc<Rule>| rule.plain("toolchain_type").as_label() == Some(kind);
        let rules: Vec<_> = toolchains.filter(is_of_kind).cloned().collect();
        (!rules.is_empty()).then_some(Self { rules, gap: None })
    }
}

/// The `toolchain` rules that a registered pattern covers, as the repository `from` writes it.
pub(crate) fn toolchain_rules(
    workspace: &Workspace,
    from: &Repo,
    text: &str,
) -> Result<Vec<Arc<Rule>>, Problem> {
    let pattern = Pattern::parse(text, &RelPath::default())?;
    let mut rules = Vec::new();
    for id in workspace.packages_from(&pattern, from)? {
        let package = workspace.load_package(&id)?;
        let mut covered: Vec<_> = package
            .rules
            .values()
            .filter(|rule| pattern.covers(&id.path, &rule.label.name))
            .collect();
        covered.sort_by_key(|rule| &rule.label.name);
        for rule in covered.into_iter().filter(|rule| rule.is("toolchain") || rule.is("alias")) {
            match actual(workspace, &rule.label) {
                Ok(rule) => rules.extend(rule.is("toolchain").then_some(rule)),
                Err(problem) if rule.is("toolchain") => return Err(problem),
                Err(_) => {}
            }
        }
    }
    Ok(rules)
}

/// Where the constraints and settings of a `toolchain` rule hold.
pub(crate) fn suitability(cx: &mut Context, rule: &Rule) -> Analysis<Condition> {
    let mut suits = Condition::ALWAYS;
    for attr in ["target_compatible_with", "target_settings", "exec_compatible_with"] {
        for label in rule.plain(attr).labels() {
            let matcher = cx.matcher(label)?;
            // The host has none of the constraints that only a target platform can be given.
            let is_custom = matcher
                .entries
                .values()
                .flatten()
                .any(|(setting, _)| matches!(setting, Setting::Constraint(_)));
            suits = suits.and(&if attr == "exec_compatible_with" && is_custom {
                Condition::never()
            } else {
                matcher.when
            });
        }
    }
    Ok(suits)
}

/// The alternatives for one type, or why we cannot know them.
type Found = Result<List<TargetValue>, Arc<Gap>>;

/// `ctx.toolchains`.
#[derive(Clone, Default, ProvidesStaticType)]
pub(super) struct Toolchains(Vec<(Label, Found)>);

simple_value!(Toolchains, |_this, f| f.write_str("<toolchain context>"));

pub(super) fn resolve(cx: &mut Context, wanted: &[Toolchain]) -> Analysis<Toolchains> {
    let workspace = cx.analyzer.workspace;
    let mut toolchains = Toolchains::default();
    for Toolchain { kind, mandatory } in wanted {
        // The toolchains of C++ and Python are the generated build's business, and no rule can read them.
        let found = if workspace.repo_files(kind.repo()).is_ok_and(|files| !files.is_prelude()) {
            let registered = registered(cx);
            Ok(resolve_one(cx, &registered, kind, *mandatory)?)
        } else if let Some(own) = Registered::beside(workspace, kind) {
            Ok(resolve_one(cx, &own, kind, *mandatory)?)
        } else {
            Err(Gap::new(
                Subject::Target(kind.clone()),
                "a rule reads this type of toolchain, which unbazel cannot give it",
            ))
        };
        toolchains.0.push((kind.clone(), found));
    }
    Ok(toolchains)
}

/// The toolchains of a type that the workspace registers, each where it is the one chosen.
pub(crate) fn registered_toolchains(cx: &mut Context, kind: &Label) -> Analysis<List<Dep>> {
    let registered = registered(cx);
    Ok(resolve_one(cx, &registered, kind, false)?.map(|found| found.dep.clone()))
}

fn registered(cx: &mut Context) -> Arc<Registered> {
    let known = cx.analyzer.custom.toolchains.clone();
    let registered = known.unwrap_or_else(|| Arc::new(Registered::read(cx)));
    cx.analyzer.custom.toolchains = Some(registered.clone());
    registered
}

fn resolve_one(
    cx: &mut Context,
    registered: &Registered,
    kind: &Label,
    mandatory: bool,
) -> Analysis<List<TargetValue>> {
    let workspace = cx.analyzer.workspace;
    let real = |label: &Label| actual(workspace, label).map(|rule| rule.label.clone()).ok();
    let mut found = List::new();
    let mut open = Condition::ALWAYS;
    for rule in registered
        .rules
        .iter()
        .filter(|rule| rule.plain("toolchain_type").as_label().and_then(real) == real(kind))
    {
        let suits = open.and(&suitability(cx, rule)?).simplified();
        open = open.and(&!&suits).simplified();
        let Some(label) = rule.plain("toolchain").as_label().filter(|_| !suits.is_never()) else {
            continue;
        };
        for Guarded { when, value: dep } in
            cx.dep(&suits, label, &cx.variant(), true)?.iter().flat_map(|dep| dep.actuals())
        {
            found.push(
                suits.and(&when),
                TargetValue {
                    dep,
                    aspects: Vec::new(),
                    bzlmod: workspace.repositories.is_bzlmod(),
                },
            );
        }
    }
    match &registered.gap {
        _ if !mandatory => {}
        Some(gap) if open.is_always() => return Err(Failure::Blocked(vec![gap.clone()])),
        None if open.is_always() => {
            return Err(cx.error(format!("no toolchain of the type {kind} is registered")).into());
        }
        _ => cx.require(&!open),
    }
    Ok(found)
}

impl Toolchains {
    /// A string is matched by its text, since we no longer know which file it was written in.
    fn find(&self, key: Value) -> Option<&Found> {
        let matches = |kind: &Label| match (
            LabelValue::from_value(key),
            key.unpack_str().map(unbazel_ir::UnresolvedLabel::parse),
        ) {
            (Some(label), _) => label.label == *kind,
            (_, Some(Ok(label))) => {
                label.name == &*kind.name
                    && label.package.is_none_or(|path| path == kind.package.path.as_str())
            }
            _ => false,
        };
        self.0.iter().find(|(kind, _)| matches(kind)).map(|(_, found)| found)
    }
}

#[starlark_value(type = "ToolchainContext")]
impl<'v> StarlarkValue<'v> for Toolchains {
    fn at(&self, key: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        if Unknown::from_value(key).is_some() {
            return Ok(key);
        }
        Ok(
            match self.find(key).with_context(|| {
                format!("the rule does not ask for a toolchain of the type {key}")
            })? {
                Err(gap) => heap.alloc(Unknown { name: "toolchain".to_owned(), gap: gap.clone() }),
                Ok(found) => oracle::choose(found)
                    .and_then(|target| target.provider(&Provider::builtin("ToolchainInfo"), heap))
                    .unwrap_or_else(Value::new_none),
            },
        )
    }

    fn is_in(&self, key: Value<'v>) -> starlark::Result<bool> {
        Ok(self.find(key).is_some())
    }
}
