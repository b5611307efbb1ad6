//! Symbolic macros: `macro()`.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail};
use indexmap::IndexMap;
use starlark::environment::GlobalsBuilder;
use starlark::eval::{Arguments, Evaluator};
use starlark::starlark_module;
use starlark::values::dict::DictRef;
use starlark::values::{ProvidesStaticType, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{Exposure, Problem, Unknown, simple_value};
use unbazel_ir::{Code, Diagnostic, did_you_mean};

use super::attr::attrs_of;
use super::rule::RuleValue;
use super::{configurable_to_value, keywords};
use crate::eval::builder::Keywords;
use crate::eval::coerce::Coercer;
use crate::eval::session::Session;
use crate::eval::unknown_call::unknown;
use crate::package::{
    Attr, AttrDefault, AttrType, Configurable, Data, Handle, Implementation, Part, RuleClass,
};

struct Macro {
    name: OnceLock<String>,
    function: Handle,
    attrs: IndexMap<String, Attr>,
    is_finalizer: bool,
}

#[derive(ProvidesStaticType)]
struct MacroValue(Arc<Macro>);

simple_value!(MacroValue, |this, f| write!(f, "<macro {}>", this.0.name()));

type Checked = Vec<(String, Configurable)>;

/// A symbolic macro's call with checked arguments, which can wait for the end of the package.
pub struct Finalizer {
    function: Handle,
    arguments: Checked,
}

impl Finalizer {
    pub fn run(&self, eval: &mut Evaluator) -> starlark::Result<()> {
        let (heap, loader) = (eval.heap(), Session::of(eval)?.loader);
        let arguments = self.arguments.iter();
        let arguments =
            arguments.map(|(name, it)| (&**name, configurable_to_value(it, loader, heap)));
        eval.eval_function(self.function.get(heap)?, &[], &arguments.collect::<Vec<_>>()).map(drop)
    }
}

impl Macro {
    fn name(&self) -> &str {
        self.name.get().map_or("unexported macro", String::as_str)
    }

    fn arguments(&self, given: &Keywords, session: &Session) -> Result<Checked> {
        let kind = self.name();
        let is_unknown = |name: &&str| name.starts_with('_') || !self.attrs.contains_key(*name);
        if let Some(unknown) = given.keys().copied().find(is_unknown) {
            let message = format!("{kind} has no attribute '{unknown}'");
            let help = did_you_mean(unknown, self.attrs.keys().map(String::as_str));
            return Err(Diagnostic::error(Code::UnknownAttribute, message).with_help(help).into());
        }
        let builder = session.builder(kind)?.borrow();
        let coercer = Coercer::new(session, &session.package);
        let mut arguments = Vec::new();
        for (name, attr) in &self.attrs {
            let given = given.get(name.as_str()).filter(|value| !value.is_none());
            let wrong = |error| anyhow!("attribute '{name}' of {kind}: {error}");
            let mut value = match (given, &attr.default) {
                (Some(value), _) => coercer.configurable(attr, *value).map_err(wrong)?,
                (None, _) if attr.mandatory => bail!("{kind} needs the attribute '{name}'"),
                (None, _) if name == "visibility" => Configurable::of(Data::List(
                    builder.package.default_visibility.iter().cloned().map(Data::Label).collect(),
                )),
                (None, AttrDefault::Value(data)) => Configurable::of(data.clone()),
                (None, _) => Configurable::of(Data::None),
            };
            // Bazel hands over a configurable attribute as a select, whatever was given.
            if let Some(data) = value.plain().filter(|it| attr.configurable && **it != Data::None) {
                value = Configurable([Part::Select(vec![(None, data.clone())])].into());
            }
            arguments.push((name.clone(), value));
        }
        coercer.gap().map_or(Ok(arguments), |gap| Err(Problem::Gap(gap).raise()))
    }
}

#[starlark_value(type = "macro")]
impl<'v> StarlarkValue<'v> for MacroValue {
    fn name_for_call_stack(&self, _me: Value<'v>) -> String {
        self.0.name().to_owned()
    }

    fn export_as(&self, name: &str, _eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<()> {
        self.0.name.get_or_init(|| name.to_owned());
        Ok(())
    }

    fn invoke(
        &self,
        me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let session = Session::of(eval)?;
        let arguments = self.0.arguments(&keywords(args, eval.heap())?, session);
        let mut call_unknown = |gap| unknown(self.0.name(), gap).invoke(me, args, eval);
        let arguments = match arguments.map_err(anyhow::Error::downcast::<Problem>) {
            Ok(arguments) => arguments,
            Err(Ok(Problem::Gap(gap))) => return call_unknown(gap),
            Err(Ok(problem)) => return Err(problem.raise().into()),
            Err(Err(error)) => return Err(error.into()),
        };
        let call = Finalizer { function: self.0.function.clone(), arguments };
        if let Some(gap) = Exposure::so_far().tested.filter(|_| self.0.is_finalizer) {
            // Bazel might not make this call, and a queued finalizer would not remember that.
            return call_unknown(gap);
        } else if self.0.is_finalizer {
            session.builder(self.0.name())?.borrow_mut().finalizers.push(call);
        } else {
            call.run(eval)?;
        }
        Ok(Value::new_none())
    }
}

/// The public attributes of a rule or macro. Unless they are mandatory, they default to `None`.
fn inherited(source: Value) -> anyhow::Result<IndexMap<String, Attr>> {
    let attrs = if let Some(rule) = RuleValue::from_value(source) {
        rule.0.attrs.clone()
    } else if let Some(other) = MacroValue::from_value(source) {
        other.0.attrs.clone().into_iter().collect()
    } else if source.unpack_str() == Some("common") {
        RuleClass::new(Implementation::Metadata, [], false, false).attrs
    } else {
        bail!("inherit_attrs must be a rule, a macro or \"common\", but is {}", source.get_type())
    };
    let is_public = |name: &str| !name.starts_with('_') && !name.starts_with("generator_");
    let public = attrs.into_iter().filter(|(name, _)| is_public(name));
    Ok(public.map(|(name, attr)| (name, attr.default(Data::None))).collect())
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    fn r#macro<'v>(
        implementation: Value<'v>,
        #[starlark(require = named)] attrs: Option<Value<'v>>,
        #[starlark(require = named)] inherit_attrs: Option<Value<'v>>,
        #[starlark(require = named, default = false)] finalizer: bool,
        #[starlark(require = named)] doc: Option<Value<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let _ = doc;
        if let Some(other) = inherit_attrs.filter(|source| Unknown::from_value(*source).is_some()) {
            return Ok(other);
        }
        let source = inherit_attrs.filter(|source| !source.is_none());
        let mut all = source.map(inherited).transpose()?.unwrap_or_default();
        for (name, _) in attrs.and_then(DictRef::from_value).iter().flat_map(|attrs| attrs.iter()) {
            all.shift_remove(&name.to_str());
        }
        all.extend(attrs_of(attrs)?);
        all.insert("name".to_owned(), Attr::new(AttrType::String).fixed().mandatory());
        all.insert("visibility".to_owned(), Attr::new(AttrType::NodepLabelList));
        let function = Session::of(eval)?.keep(eval, implementation)?;
        let made = Macro { name: OnceLock::new(), function, attrs: all, is_finalizer: finalizer };
        Ok(eval.heap().alloc(MacroValue(Arc::new(made))))
    }
}
