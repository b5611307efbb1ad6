//! `rule()`, `aspect()`, `transition()` and the `config` module. Analysis runs what they define.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use starlark::collections::{SmallMap, StarlarkHasher};
use starlark::environment::GlobalsBuilder;
use starlark::eval::{Arguments, Evaluator};
use starlark::starlark_module;
use starlark::values::dict::DictRef;
use starlark::values::list_or_tuple::UnpackListOrTuple;
use starlark::values::{ProvidesStaticType, StarlarkValue, UnpackValue, Value, starlark_value};
use unbazel_dialect::{Provider, Struct, Unknown, from_starlark, simple_value};
use unbazel_ir::{Gap, PackageId};

use super::attr::attrs_of;
use super::keywords;
use super::signature::Signature;
use super::subrule::{Subrule, SubruleValue};
use crate::eval::builder::Builder;
use crate::eval::session::Session;
use crate::eval::unknown_call::{unknown, unknown_api};
use crate::package::{
    Aspect, Attr, AttrDefault, AttrType, BuildSetting, Cfg, Implementation, Outputs, RuleClass,
    StarlarkRule, Toolchain, Transition,
};

#[derive(ProvidesStaticType)]
pub struct RuleValue(pub Arc<RuleClass>);

simple_value!(RuleValue, |this, f| write!(f, "<rule {}>", this.0.name()));

#[starlark_value(type = "rule")]
impl<'v> StarlarkValue<'v> for RuleValue {
    fn name_for_call_stack(&self, _me: Value<'v>) -> String {
        self.0.name().to_owned()
    }

    fn export_as(&self, name: &str, _eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<()> {
        self.0.name.get_or_init(|| name.to_owned());
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other).is_some_and(|other| Arc::ptr_eq(&self.0, &other.0)))
    }

    fn write_hash(&self, _hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        Ok(())
    }

    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        Builder::declare(&self.0, keywords(args, eval.heap())?, eval)?;
        Ok(Value::new_none())
    }
}

const RULE: Signature = Signature {
    function: "rule",
    translated: "attrs build_setting cfg executable initializer outputs parent provides subrules \
        test toolchains",
    // Reading an execution group is a gap of its own. There is one
    // execution platform, and one folder of generated files.
    harmless: "_skylark_testable doc exec_compatible_with exec_groups extendable fragments \
        host_fragments incompatible_use_toolchain_transition output_to_genfiles",
};

const ASPECT: Signature = Signature {
    function: "aspect",
    translated: "apply_to_generating_rules attr_aspects attrs provides required_aspect_providers \
        required_providers requires subrules toolchains",
    harmless: "doc exec_compatible_with exec_groups fragments host_fragments \
        incompatible_use_toolchain_transition",
};

#[derive(ProvidesStaticType)]
struct AspectValue(Arc<Aspect>);

simple_value!(AspectValue, |this, f| {
    write!(f, "<aspect {}>", this.0.name.get().map_or("", String::as_str))
});

#[starlark_value(type = "Aspect")]
impl<'v> StarlarkValue<'v> for AspectValue {
    fn export_as(&self, name: &str, _eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<()> {
        self.0.name.get_or_init(|| name.to_owned());
        Ok(())
    }
}

#[derive(ProvidesStaticType)]
struct TransitionValue(Cfg);

simple_value!(TransitionValue, |_this, f| f.write_str("<transition>"));

#[starlark_value(type = "transition")]
impl<'v> StarlarkValue<'v> for TransitionValue {}

#[derive(ProvidesStaticType)]
struct BuildSettingValue(BuildSetting);

simple_value!(BuildSettingValue, |this, f| write!(f, "<build_setting {:?}>", this.0.kind));

#[starlark_value(type = "BuildSetting")]
impl<'v> StarlarkValue<'v> for BuildSettingValue {}

/// The items of a list or tuple. An [`Unknown`] is its own only item.
pub(crate) fn items(value: Value) -> anyhow::Result<Vec<Value>> {
    if Unknown::from_value(value).is_some() {
        return Ok(vec![value]);
    }
    let list = UnpackListOrTuple::<Value>::unpack_value(value).ok().flatten();
    Ok(list.with_context(|| format!("expected a list, but got {}", value.get_type()))?.items)
}

fn strings(items: Vec<Value>) -> Vec<String> {
    items.iter().map(|item| from_starlark(&item.to_str()).into_owned()).collect()
}

/// Reads a dict of implicit outputs. Returns `None` if `value` is not a dict.
pub(crate) fn templates(value: Value) -> Option<Vec<(String, String)>> {
    let dict = DictRef::from_value(value)?;
    Some(dict.iter().map(|(k, v)| (k.to_str(), from_starlark(&v.to_str()).into_owned())).collect())
}

/// Reads `[A, B]` or `[[A], [B]]`. If any provider is unknown, no provider is required.
pub(crate) fn provider_sets(value: Value) -> anyhow::Result<Vec<Vec<Provider>>> {
    let outer = items(value)?;
    let sets = match outer.first().map(|first| first.get_type()) {
        None => Vec::new(),
        Some("list" | "tuple") => outer.into_iter().map(items).collect::<Result<_, _>>()?,
        Some(_) => vec![outer],
    };
    let set =
        |set: &Vec<Value>| set.iter().map(|value| Provider::from_value(*value).cloned()).collect();
    Ok(sets.iter().map(set).collect::<Option<_>>().unwrap_or_default())
}

pub(crate) fn cfg_of(value: Value) -> anyhow::Result<Cfg> {
    if let Some(gap) = Unknown::gap_of(value) {
        let (package, inputs, outputs) = Default::default();
        let transition = Transition { function: Err(gap), package, inputs, outputs };
        return Ok(Cfg::Transition(Arc::new(transition)));
    }
    match (value.unpack_str(), TransitionValue::from_value(value)) {
        (Some("exec" | "host"), _) => Ok(Cfg::Exec),
        (Some("target"), _) => Ok(Cfg::Target),
        (_, Some(transition)) => Ok(transition.0.clone()),
        _ => bail!("cfg must be \"exec\", \"target\" or a transition, but is {}", value.to_repr()),
    }
}

pub(crate) fn aspects_of(value: Value) -> anyhow::Result<Vec<Arc<Aspect>>> {
    let aspect = |value: Value| match (AspectValue::from_value(value), Unknown::from_value(value)) {
        (Some(aspect), _) => Ok(aspect.0.clone()),
        (_, Some(Unknown { name, gap, .. })) => {
            Ok(Arc::new(Aspect { name: name.clone().into(), ..Aspect::lacking(gap.clone()) }))
        }
        _ => bail!("expected an aspect, but got {}", value.get_type()),
    };
    items(value)?.into_iter().map(aspect).collect()
}

type Needs = (Vec<(String, Attr)>, Vec<Toolchain>);

/// The rule `own` with what it inherits from `parent`, or the gap that keeps us from extending that.
fn extend(
    parent: &Arc<RuleClass>,
    mut own: StarlarkRule,
    own_attrs: Vec<(String, Attr)>,
) -> Result<RuleClass, Arc<Gap>> {
    let lacking = |what: &str| unknown_api(&format!("rule(parent) {what}")).gap;
    let above = match &parent.implementation {
        Implementation::Starlark(above) => above,
        Implementation::Unsupported(gap) => return Err(gap.clone()),
        _ => return Err(lacking("of a built-in rule")),
    };
    if (own.transition.is_some() && above.transition.is_some())
        || (own.initializer.is_some() && above.initializer.is_some())
    {
        return Err(lacking("with two transitions or two initializers"));
    }
    let mut attrs = parent.attrs.clone();
    for (name, attr) in own_attrs {
        match attrs.get_mut(&name) {
            None => _ = attrs.insert(name, attr),
            Some(_) if name.starts_with('_') => {
                return Err(lacking("with a repeated private name"));
            }
            // An attribute of the parent's can get another default, and more aspects.
            Some(inherited) => {
                inherited.aspects.extend(attr.aspects);
                if !matches!(&attr.default, AttrDefault::Value(it) if it.labels().is_empty()) {
                    inherited.default = attr.default;
                }
            }
        }
    }
    own.transition = own.transition.or_else(|| above.transition.clone());
    own.initializer = own.initializer.or_else(|| above.initializer.clone());
    own.outputs = above.outputs.clone();
    own.toolchains.extend(above.toolchains.iter().cloned());
    own.provides.extend(above.provides.iter().cloned());
    own.parent = Some(parent.clone());
    let implementation = Implementation::Starlark(Box::new(own));
    Ok(RuleClass::new(implementation, attrs, parent.executable, parent.test))
}

/// The keyword arguments of a definition. A [`Signature`] says which are read.
struct Given<'v>(SmallMap<&'v str, Value<'v>>);

impl<'v> Given<'v> {
    fn get(&self, name: &str) -> Option<Value<'v>> {
        self.0.get(name).copied().filter(|value| !value.is_none())
    }

    fn is_set(&self, name: &str) -> bool {
        self.get(name).is_some_and(Value::to_bool)
    }

    fn list(&self, name: &str) -> anyhow::Result<Vec<Value<'v>>> {
        self.get(name).map_or(Ok(Vec::new()), items)
    }

    fn providers(&self, name: &str) -> anyhow::Result<Vec<Vec<Provider>>> {
        Ok(self.get(name).map(provider_sets).transpose()?.unwrap_or_default())
    }

    /// The advertised providers. Unknown ones are dropped, as no runnable aspect requires one.
    fn provides(&self) -> anyhow::Result<Vec<Provider>> {
        Ok(self.list("provides")?.into_iter().filter_map(Provider::from_value).cloned().collect())
    }

    /// The gap of an unknown in one of the keywords `names`, or in a list or a list of lists there.
    fn unknown_in(&self, names: &[&str]) -> Option<Arc<Gap>> {
        let flat = |value| items(value).unwrap_or_else(|_| vec![value]);
        let values = names.iter().filter_map(|name| self.get(name));
        values.flat_map(flat).flat_map(flat).find_map(Unknown::gap_of)
    }

    fn subrules(&self) -> anyhow::Result<Vec<Arc<Subrule>>> {
        let subrule = |value: Value| {
            let problem = || format!("expected a subrule, but got {}", value.get_type());
            Ok(SubruleValue::from_value(value).with_context(problem)?.0.clone())
        };
        self.list("subrules")?.into_iter().map(subrule).collect()
    }

    /// Its own attributes and toolchains, and those of its subrules.
    fn needs(&self, session: &Session, package: &PackageId) -> anyhow::Result<Needs> {
        let mut attrs = attrs_of(self.get("attrs"))?;
        let mut toolchains = self.toolchains(session, package)?;
        self.subrules()?.iter().for_each(|subrule| subrule.lift(&mut attrs, &mut toolchains));
        Ok((attrs, toolchains))
    }

    /// An unknown toolchain type is left out, so that it is a gap only if `ctx` is asked for it.
    fn toolchains(&self, session: &Session, package: &PackageId) -> anyhow::Result<Vec<Toolchain>> {
        let known = self.list("toolchains")?.into_iter();
        let toolchain = |value: Value<'v>| {
            let field = |name| Struct::from_value(value)?.get(name);
            let kind = session.label(field("toolchain_type").unwrap_or(value), package)?;
            Ok(Toolchain { kind, mandatory: field("mandatory").is_none_or(Value::to_bool) })
        };
        known.filter(|value| Unknown::gap_of(*value).is_none()).map(toolchain).collect()
    }
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    fn rule<'v>(
        implementation: Value<'v>,
        #[starlark(kwargs)] given: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<RuleValue> {
        let (session, given) = (Session::of(eval)?, Given(given));
        let package = session.calling_package(eval);
        let executable = given.is_set("executable");
        let test = given.is_set("test") || given.is_set("analysis_test");
        let define = |implementation, attrs| {
            Ok(RuleValue(Arc::new(RuleClass::new(implementation, attrs, executable, test))))
        };
        let lacking = RULE.gap(&given.0)?;
        let shaping = ["attrs", "build_setting", "initializer", "outputs", "parent", "subrules"];
        let lacking = lacking.or_else(|| given.unknown_in(&shaping));
        let function = match lacking.map_or(Session::implementation(implementation, eval)?, Err) {
            Ok(function) => function,
            Err(gap) => return define(Implementation::Unsupported(gap), Vec::new()),
        };
        let (mut attrs, toolchains) = given.needs(session, &package)?;
        let setting = given.get("build_setting").map(BuildSettingValue::from_value);
        let setting =
            setting.map(|it| it.context("build_setting must come from the config module"));
        let build_setting = setting.transpose()?.map(|setting| setting.0);
        if let Some(setting) = build_setting {
            let default = Attr::new(setting.kind).fixed().mandatory();
            attrs.push(("build_setting_default".to_owned(), default));
            attrs.push(("help".to_owned(), Attr::new(AttrType::String).fixed()));
        }
        let keep = |function| session.keep(eval, function);
        let outputs = match given.get("outputs").map(|value| (value, templates(value))) {
            Some((function, None)) => Outputs::Computed(keep(function)?),
            Some((_, Some(templates))) => Outputs::Templates(templates),
            None => Outputs::Templates(Vec::new()),
        };
        let definition = StarlarkRule {
            function,
            outputs,
            build_setting,
            transition: match given.get("cfg").map(cfg_of).transpose()? {
                Some(Cfg::Transition(transition)) => Some(transition),
                _ => None,
            },
            toolchains,
            initializer: given.get("initializer").map(keep).transpose()?,
            provides: given.provides()?,
            parent: None,
            package,
            origin: unbazel_ir::fingerprint(eval.call_stack().to_string()),
        };
        let Some(parent) = given.get("parent") else {
            return define(Implementation::Starlark(Box::new(definition)), attrs);
        };
        let parent = RuleValue::from_value(parent).context("the parent must be a rule")?;
        match extend(&parent.0, definition, attrs) {
            Ok(class) => Ok(RuleValue(Arc::new(class))),
            Err(gap) => define(Implementation::Unsupported(gap), Vec::new()),
        }
    }

    fn subrule<'v>(
        implementation: Value<'v>,
        #[starlark(kwargs)] given: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let (session, given) = (Session::of(eval)?, Given(given));
        let package = session.calling_package(eval);
        let translated = "attrs subrules toolchains";
        let signature = Signature { function: "subrule", translated, harmless: "fragments" };
        let lacking = signature.gap(&given.0)?.or_else(|| given.unknown_in(&["attrs", "subrules"]));
        let function = match lacking.map_or(Session::implementation(implementation, eval)?, Err) {
            Ok(function) => function,
            Err(gap) => return Ok(eval.heap().alloc(unknown("subrule", gap))),
        };
        Ok(eval.heap().alloc(SubruleValue(Arc::new(Subrule {
            name: OnceLock::new(),
            function,
            attrs: attrs_of(given.get("attrs"))?,
            toolchains: given.toolchains(session, &package)?,
            below: given.subrules()?,
            package,
        }))))
    }

    fn aspect<'v>(
        implementation: Value<'v>,
        #[starlark(kwargs)] given: SmallMap<&'v str, Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<AspectValue> {
        let (session, given) = (Session::of(eval)?, Given(given));
        let package = session.calling_package(eval);
        let computed = given.get("attr_aspects").filter(|it| it.get_type() == "function");
        let selectors = [
            "attr_aspects",
            "attrs",
            "required_aspect_providers",
            "required_providers",
            "subrules",
        ];
        let lacking = ASPECT.gap(&given.0)?.or_else(|| given.unknown_in(&selectors));
        let computed = computed.map(|_| unknown_api("aspect(attr_aspects = function)").gap);
        if let Some(gap) = lacking.or(computed) {
            return Ok(AspectValue(Arc::new(Aspect::lacking(gap))));
        }
        let (attrs, toolchains) = given.needs(session, &package)?;
        Ok(AspectValue(Arc::new(Aspect {
            name: OnceLock::new(),
            function: Session::implementation(implementation, eval)?,
            attr_aspects: strings(given.list("attr_aspects")?),
            attrs,
            required_providers: given.providers("required_providers")?,
            required_aspect_providers: given.providers("required_aspect_providers")?,
            provides: given.provides()?,
            applies_to_generating_rules: given.is_set("apply_to_generating_rules"),
            requires: given.get("requires").map(aspects_of).transpose()?.unwrap_or_default(),
            toolchains,
            package,
        })))
    }

    fn transition<'v>(
        implementation: Value<'v>,
        inputs: Value<'v>,
        outputs: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<TransitionValue> {
        Ok(TransitionValue(Cfg::Transition(Arc::new(Transition {
            function: Session::implementation(implementation, eval)?,
            package: Session::of(eval)?.calling_package(eval),
            inputs: strings(items(inputs)?),
            outputs: strings(items(outputs)?),
        }))))
    }
}

fn setting(kind: AttrType, repeated: bool, _flag: Option<bool>) -> Result<BuildSettingValue> {
    Ok(BuildSettingValue(BuildSetting { kind, repeated }))
}

#[starlark_module]
pub(crate) fn config(builder: &mut GlobalsBuilder) {
    fn bool(flag: Option<bool>) -> anyhow::Result<BuildSettingValue> {
        setting(AttrType::Bool, false, flag)
    }

    fn int(flag: Option<bool>) -> anyhow::Result<BuildSettingValue> {
        setting(AttrType::Int, false, flag)
    }

    fn string(
        flag: Option<bool>,
        #[starlark(default = false)] allow_multiple: bool,
    ) -> anyhow::Result<BuildSettingValue> {
        setting(AttrType::String, allow_multiple, flag)
    }

    fn string_list(
        flag: Option<bool>,
        #[starlark(default = false)] repeatable: bool,
    ) -> anyhow::Result<BuildSettingValue> {
        setting(AttrType::StringList, repeatable, flag)
    }

    fn exec(exec_group: Option<Value>) -> anyhow::Result<TransitionValue> {
        let _ = exec_group;
        Ok(TransitionValue(Cfg::Exec))
    }

    fn target() -> anyhow::Result<TransitionValue> {
        Ok(TransitionValue(Cfg::Target))
    }

    fn none() -> anyhow::Result<TransitionValue> {
        Ok(TransitionValue(Cfg::Target))
    }
}
