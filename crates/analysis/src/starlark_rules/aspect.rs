//! Aspects. What one adds to a target is analysed as a target of its own, which owns its outputs.

use std::sync::Arc;

use unbazel_ir::trace::{self, Key};
use unbazel_ir::{Condition, RuleSort, TargetId};
use unbazel_loading::{Aspect, Data, Package, Rule, preludes};

use super::attrs::Attrs;
use super::ctx::Inputs;
use super::target::TargetValue;
use super::toolchain;
use crate::engine::{Analysis, Analyzed, Context, Dep, Failure};

/// An aspect with the parameters that the rule which asked for it gives.
#[derive(Clone)]
pub(crate) struct Application {
    pub aspect: Arc<Aspect>,
    parameters: Vec<(String, Data)>,
    /// The aspects before it in the attribute, whose providers it may read on each target.
    earlier: Vec<Application>,
}

impl Application {
    /// The aspects of an attribute of `rule`, in order.
    pub fn of_attr(aspects: &[Arc<Aspect>], rule: &Rule) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for aspect in aspects {
            let is_seen = |other: &&Self| {
                let is_advertised = |provider| other.aspect.provides.contains(provider);
                aspect.required_aspect_providers.iter().any(|set| set.iter().all(is_advertised))
            };
            let earlier = all.iter().filter(is_seen).cloned().collect();
            all.push(Self { earlier, ..Self::new(aspect, rule) });
        }
        all
    }

    /// The aspects that propagate along an attribute that this one follows, with this one last.
    pub fn along(&self, attr: &str) -> Vec<Self> {
        let mut own = self.clone();
        own.earlier.retain(|other| other.follows(attr));
        own.earlier.iter().chain([&own]).cloned().collect()
    }

    fn new(aspect: &Arc<Aspect>, rule: &Rule) -> Self {
        let is_parameter =
            |name: &&String| !name.starts_with('_') && rule.class.attrs.contains_key(*name);
        let names = aspect.attrs.iter().map(|(name, _)| name).filter(is_parameter);
        let parameters = names.map(|name| (name.clone(), rule.plain(name).clone())).collect();
        Self { aspect: aspect.clone(), parameters, earlier: Vec::new() }
    }

    pub fn parameter(&self, name: &str) -> Option<&Data> {
        self.parameters.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn follows(&self, attr: &str) -> bool {
        self.aspect.attr_aspects.iter().any(|name| name == attr || name == "*")
    }

    /// The name of the synthetic target for this aspect on `target`. A digest tells apart aspects
    /// of the same name, except for simple prelude aspects, which need none.
    fn name(&self, package: &Package, target: &str) -> String {
        let aspect = &self.aspect;
        let name = aspect.name.get().map_or("aspect", |name| name.trim_start_matches('_'));
        let plain = format!("{target}_{name}");
        trace::note(Key::name(&package.id.label(&plain)));
        if self.parameters.is_empty()
            && self.earlier.is_empty()
            && preludes::find(aspect.package.repo.canonical()).is_some()
            && !package.rules.contains_key(plain.as_str())
        {
            return plain;
        }
        let mut identity = format!("{}{:?}", aspect.package, self.parameters);
        identity.extend(self.earlier.iter().map(|other| other.name(package, "")));
        let digest = blake3::hash(identity.as_bytes()).to_hex();
        format!("{target}.{name}.{}", &digest[..6])
    }
}

/// Adds an aspect, after those that it requires, to a target that is needed where `when` holds.
pub(super) fn apply(
    cx: &mut Context,
    when: &Condition,
    application: &Application,
    target: &mut TargetValue,
) -> Analysis<()> {
    let aspect = &application.aspect;
    let node =
        if aspect.applies_to_generating_rules { target.dep.owner() } else { target.dep.rule() };
    let Some((node, rule)) = node.and_then(|node| Some((node.clone(), node.rule.clone()?))) else {
        return Ok(());
    };
    // The aspect sees only the aspects that it asks for.
    let mut seen = TargetValue { dep: Dep::Rule(node.clone()), aspects: Vec::new(), ..*target };
    for required in &aspect.requires {
        let required =
            Application { aspect: required.clone(), earlier: Vec::new(), ..application.clone() };
        apply(cx, when, &required, &mut seen)?;
    }
    let required = seen.aspects.clone();
    required.into_iter().for_each(|added| attach(target, added));
    for earlier in &application.earlier {
        apply(cx, when, earlier, &mut seen)?;
    }
    // Bazel checks the providers that a rule advertises. For built-in and prelude rules, the
    // providers that they return match what Bazel's own versions advertise.
    let is_prelude = |repo| cx.analyzer.loader.repo_files(repo).is_ok_and(|it| it.is_prelude());
    let advertised = rule.class.starlark().filter(|class| !is_prelude(&class.package.repo));
    let has = |provider| match advertised {
        Some(class) => class.provides.contains(provider),
        None => !seen.provides(provider).is_never(),
    };
    let required = &aspect.required_providers;
    if !required.is_empty() && !required.iter().any(|set| set.iter().all(has)) {
        return Ok(());
    }
    let aspects = application.earlier.iter().chain([application]);
    let aspects = aspects.map(|it| Arc::as_ptr(&it.aspect) as usize).collect();
    let key = (node.target.id.clone(), aspects, application.parameters.clone());
    let (id, result) = if let Some(known) = cx.analyzer.recall(|it| it.aspects.get(&key).cloned()) {
        known
    } else {
        let package = cx.analyzer.loader.load_package(&rule.label.package)?;
        let (name, naming) = trace::of(|| application.name(&package, &rule.label.name));
        let id =
            TargetId { label: package.id.label(&name), variant: node.target.id.variant.clone() };
        let result = cx.analyzer.add(&id, |analyzer| {
            naming.keys().for_each(|key| _ = trace::note(key));
            analyze(Context::new(analyzer, &package, &rule, id.clone()), application, &seen)
        });
        cx.analyzer.done.extend(result.iter().map(|added| (id.clone(), Ok(added.clone()))));
        cx.analyzer.starlark.aspects.insert(key, (id.clone(), result.clone()));
        (id, result)
    };
    trace::note(Key::target(&id));
    match result {
        Ok(added) => {
            cx.need(when, &added);
            attach(target, added);
            Ok(())
        }
        Err(failure) => cx.fail(when, failure),
    }
}

fn attach(target: &mut TargetValue, added: Arc<Analyzed>) {
    if !target.aspects.iter().any(|other| Arc::ptr_eq(other, &added)) {
        target.aspects.push(added);
    }
}

fn analyze(
    cx: Context,
    application: &Application,
    target: &TargetValue,
) -> Analysis<Arc<Analyzed>> {
    let function =
        application.aspect.function.as_ref().map_err(|gap| Failure::Blocked(vec![gap.clone()]))?;
    let added = cx.run(|cx| {
        cx.out.rule = None;
        cx.out.target.rule = "aspect".into();
        cx.out.target.rule_sort = RuleSort::Aspect;
        cx.out.target.comment.clear();
        super::transition::apply_rule_transition(cx)?;
        if let Some(node) = target.dep.owner() {
            cx.need(&Condition::ALWAYS, node);
        }
        let rule_attrs = Attrs::of_rule(cx, Some(application))?;
        let attrs = Attrs::of_aspect(cx, application)?;
        let toolchains = toolchain::resolve(cx, &application.aspect.toolchains)?;
        let inputs = Inputs::new(cx, attrs, Some(rule_attrs), toolchains);
        super::run(cx, function, inputs, &|heap| Some(heap.alloc(target.clone())))
    });
    added.map(Arc::new)
}
