//! The `attr` module.

use anyhow::{Context, anyhow, bail};
use starlark::environment::GlobalsBuilder;
use starlark::eval::{Arguments, Evaluator};
use starlark::values::dict::DictRef;
use starlark::values::{ProvidesStaticType, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{Unknown, is_misspelling, simple_value};

use super::rule::{aspects_of, cfg_of, items, provider_sets};
use crate::eval::coerce::Coercer;
use crate::eval::session::Session;
use crate::eval::unknown_call::unknown_api;
use crate::package::{Attr, AttrDefault, AttrType};

#[derive(ProvidesStaticType)]
pub struct AttrValue(pub Attr);

simple_value!(AttrValue, |this, f| write!(f, "<attr {:?}>", this.0.kind));

#[starlark_value(type = "Attribute")]
impl<'v> StarlarkValue<'v> for AttrValue {}

/// Reads the `attrs` parameter of `rule()` and its like. An entry that is `None` is left out.
pub fn attrs_of(attrs: Option<Value>) -> anyhow::Result<Vec<(String, Attr)>> {
    let Some(attrs) = attrs.filter(|attrs| !attrs.is_none()) else { return Ok(Vec::new()) };
    let attrs = DictRef::from_value(attrs)
        .with_context(|| format!("attrs must be a dict, but is {}", attrs.get_type()))?;
    let attr = |(name, value): (Value, Value)| {
        if let Some(gap) = Unknown::gap_of(value) {
            let default = AttrDefault::Unavailable(gap);
            return Ok((name.to_str(), Attr { default, ..Attr::new(AttrType::Any) }));
        }
        let Some(AttrValue(attr)) = AttrValue::from_value(value) else {
            let kind = value.get_type();
            bail!("the attribute {name} must come from the attr module, but is {kind}")
        };
        Ok((name.to_str(), attr.clone()))
    };
    attrs.iter().filter(|(_, value)| !value.is_none()).map(attr).collect()
}

/// What the module's functions take. Another parameter may be one of a later Bazel, and is a gap.
const PARAMETERS: &str = "allow_empty allow_files allow_rules allow_single_file aspects cfg \
    configurable default doc executable flags for_dependency_resolution mandatory providers \
    skip_validations values";

/// One of the module's functions. They differ only in the type that they describe.
#[derive(ProvidesStaticType)]
struct Constructor(&'static str, AttrType);

simple_value!(Constructor, |this, f| write!(f, "attr.{}", this.0));

#[starlark_value(type = "builtin_function_or_method")]
impl<'v> StarlarkValue<'v> for Constructor {
    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        // Only lists and dicts take anything by position.
        let order = match self.1 {
            AttrType::StringList | AttrType::IntList => ["mandatory", "allow_empty"],
            _ => ["allow_empty", "a second positional argument"],
        };
        let named = super::named(args)?;
        let allow_rules = named.get("allow_rules").copied();
        let given = order.into_iter().zip(args.positions(eval.heap())?).chain(named);
        let mut attr = Attr::new(self.1);
        for (name, value) in given.filter(|(_, value)| !value.is_none()) {
            let known = || PARAMETERS.split(' ');
            if known().all(|it| it != name) && !name.contains(' ') && !is_misspelling(name, known())
            {
                return Ok(eval.heap().alloc(unknown_api(&format!("{self}({name})"))));
            }
            set(&mut attr, name, value, eval).map_err(|error| anyhow!("{self}: {error}"))?;
        }
        // Bazel accepts a dependency by its rule name or by its providers, and we check no names.
        if allow_rules.is_some_and(Value::to_bool) {
            attr.providers.clear();
        }
        Ok(eval.heap().alloc(AttrValue(attr)))
    }
}

fn set<'v>(
    attr: &mut Attr,
    name: &str,
    value: Value<'v>,
    eval: &Evaluator<'v, '_, '_>,
) -> anyhow::Result<()> {
    let session = Session::of(eval)?;
    let package = session.calling_package(eval);
    let coercer = Coercer::new(session, &package);
    let endings = || match value.unpack_bool() {
        Some(any) => Ok(any.then(Vec::new)),
        None => items(value).map(|all| Some(all.iter().map(|ending| ending.to_str()).collect())),
    };
    match name {
        "default" if value.get_type() == "function" => {
            attr.default = AttrDefault::Computed(session.keep(eval, value)?)
        }
        "default" => {
            let data = coercer.data(attr.kind, value)?;
            attr.default = coercer.gap().map_or(AttrDefault::Value(data), AttrDefault::Unavailable);
        }
        "mandatory" => attr.mandatory = value.to_bool(),
        "allow_empty" => attr.allow_empty = value.to_bool(),
        "configurable" => attr.configurable = value.to_bool(),
        "executable" => attr.executable = value.to_bool(),
        "values" => {
            let values = items(value)?.into_iter().map(|item| coercer.data(attr.kind, item));
            attr.values = values.collect::<Result<_, _>>()?;
        }
        "allow_files" => attr.files = endings()?,
        "allow_single_file" => (attr.files, attr.single_file) = (endings()?, true),
        "providers" => attr.providers = provider_sets(value)?,
        "cfg" => attr.cfg = cfg_of(value)?,
        "aspects" => attr.aspects = aspects_of(value)?,
        "doc" | "flags" | "allow_rules" | "skip_validations" | "for_dependency_resolution" => {}
        _ => bail!("it has no parameter '{name}'"),
    }
    Ok(())
}

pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    use AttrType::*;
    let types = [
        ("bool", Bool),
        ("int", Int),
        ("int_list", IntList),
        ("string", String),
        ("string_list", StringList),
        ("string_dict", StringDict),
        ("string_list_dict", StringListDict),
        ("label", Label),
        ("label_list", LabelList),
        ("label_keyed_string_dict", LabelKeyedStringDict),
        ("string_keyed_label_dict", StringKeyedLabelDict),
        ("label_list_dict", LabelListDict),
        ("output", Output),
        ("output_list", OutputList),
        ("license", Any),
    ];
    for (name, kind) in types {
        builder.set(name, Constructor(name, kind));
    }
}
