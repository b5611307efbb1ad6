//! `ctx.var`.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use starlark::any::ProvidesStaticType;
use starlark::environment::{Methods, MethodsBuilder};
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::{oracle, simple_value, to_starlark};

use super::ctx::Inputs;

/// The Make variables. Only those that a rule looks up count as settings that it reads.
#[derive(ProvidesStaticType)]
pub(crate) struct Variables(pub Arc<Inputs>);

simple_value!(Variables, |_this, f| f.write_str("<Make variables>"));

impl Variables {
    /// A Make variable's value in this run.
    fn variable(&self, name: &str) -> Option<String> {
        match self.0.expander.variables.get(name) {
            Some(own) => oracle::choose(own.as_ref().ok()?).cloned(),
            None => oracle::choose(&self.0.expander.builtin(name)?).cloned(),
        }
    }

    fn lookup(&self, name: Value) -> Option<String> {
        Some(to_starlark(&self.variable(&name.to_str())?).into_owned())
    }

    fn all(&self) -> Vec<(String, String)> {
        let expander = &self.0.expander;
        let builtin = ["BINDIR", "COMPILATION_MODE", "GENDIR", "TARGET_CPU"].map(str::to_owned);
        let own = expander.variables.keys().cloned();
        let names =
            BTreeSet::from_iter(own.chain(builtin).chain(expander.reader.settings.defines()));
        let value = |name: &str| Some(to_starlark(&self.variable(name)?).into_owned());
        names.into_iter().filter_map(|name| Some((name.clone(), value(&name)?))).collect()
    }
}

methods_static!(METHODS = methods);

#[starlark_value(type = "dict")]
impl<'v> StarlarkValue<'v> for Variables {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    fn at(&self, name: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        let problem = || format!("the Make variable {name} has no value that unbazel knows");
        Ok(heap.alloc(self.lookup(name).with_context(problem)?))
    }

    fn is_in(&self, name: Value<'v>) -> starlark::Result<bool> {
        Ok(self.lookup(name).is_some())
    }

    fn iterate_collect(&self, heap: Heap<'v>) -> starlark::Result<Vec<Value<'v>>> {
        Ok(self.all().into_iter().map(|(name, _)| heap.alloc(name)).collect())
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    fn get<'v>(
        this: &Variables,
        key: Value<'v>,
        default: Option<Value<'v>>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        Ok(this.lookup(key).map(|it| heap.alloc(it)).or(default).unwrap_or_else(Value::new_none))
    }

    fn items(this: &Variables) -> anyhow::Result<Vec<(String, String)>> {
        Ok(this.all())
    }

    fn keys(this: &Variables) -> anyhow::Result<Vec<String>> {
        Ok(this.all().into_iter().map(|(name, _)| name).collect())
    }

    fn values(this: &Variables) -> anyhow::Result<Vec<String>> {
        Ok(this.all().into_iter().map(|(_, value)| value).collect())
    }
}
