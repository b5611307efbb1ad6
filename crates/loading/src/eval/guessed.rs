//! The values that a preview guesses for symbols whose .bzl file is missing.

use std::sync::Arc;

use starlark::environment::{FrozenModule, Module};
use starlark::eval::{Arguments, Evaluator};
use starlark::values::{Heap, ProvidesStaticType, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{Provider, from_starlark, simple_value};
use unbazel_ir::{Code, Diagnostic, Label};

use super::builder::{Builder, Keywords};
use super::session::{Phase, Session};
use crate::loader::{Guess, Loader};
use crate::package::RuleClass;

/// A missing symbol, or any value derived from one. It adds nothing to a sum or to an attribute.
#[derive(Clone, ProvidesStaticType)]
pub struct Guessed {
    name: String,
}

simple_value!(Guessed, |this, f| write!(f, "<{}>", this.name));

impl Loader {
    /// A module with a guess for each of the `names` that are loaded from the missing `file`.
    pub fn guess_symbols(&self, file: &Label, names: &[&str]) -> Result<FrozenModule, Diagnostic> {
        Module::with_temp_heap(|module| {
            for name in names {
                let unknown = || module.heap().alloc(Guessed { name: (*name).to_owned() });
                let (guess, value) = match rule_in(self, name) {
                    Some(rule) => (Guess::Rule(rule.name().to_owned()), unknown()),
                    // A preview is one short run, so the few names that it leaks do not add up.
                    None if name.ends_with("Info") => {
                        let provider = Provider::builtin(String::leak((*name).to_owned()));
                        (Guess::Provider, module.heap().alloc(provider))
                    }
                    None => (Guess::Empty, unknown()),
                };
                self.guess(guess, format_args!("{name}, from {file}"));
                module.set(name, value);
            }
            module.freeze().map_err(|error| Diagnostic::error(Code::Starlark, error.err_msg))
        })
    }
}

/// The rule that `unbazel.toml` maps `name` to, else the one whose name it ends in.
fn rule_in(loader: &Loader, name: &str) -> Option<Arc<RuleClass>> {
    if let Some(unbazel_options::RuleMapping::Native(rule)) = loader.options.mappings.rule(name) {
        return loader.environment.native_rule(&rule);
    }
    let endings = std::iter::successors(Some(name), |rest| Some(rest.split_once(['_', '.'])?.1));
    // Too many names end in `platform` or `toolchain` for those to mean anything.
    let mut telling = endings.filter(|ending| !matches!(*ending, "platform" | "toolchain"));
    telling.find_map(|ending| loader.environment.native_rule(ending))
}

impl Guessed {
    /// Declares what a call with a `name` most likely declares.
    fn declare<'v>(
        &self,
        name: &str,
        mut given: Keywords<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<()> {
        let loader = Session::of(eval)?.loader;
        let call = format!("{}(name = {:?})", self.name, from_starlark(name));
        loader.retract(Guess::Empty, &self.name);
        let alias = || {
            loader.environment.native_rule("alias").inspect(|_| loader.guess(Guess::Alias, &call))
        };
        let class = rule_in(loader, &self.name);
        let Some(class) = class.or_else(|| given.get("actual").and_then(|_| alias())) else {
            loader.guess(Guess::LeftOut, call);
            return Ok(());
        };
        given.retain(|attr, _| {
            let is_known = class.attrs.contains_key(*attr);
            if !is_known {
                loader.guess(Guess::Ignored, format_args!("{attr} of {call}"));
            }
            is_known
        });
        Builder::declare(&class, given, eval)
    }
}

#[starlark_value(type = "unknown")]
impl<'v> StarlarkValue<'v> for Guessed {
    fn name_for_call_stack(&self, _me: Value<'v>) -> String {
        self.name.clone()
    }

    fn invoke(
        &self,
        me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let given = super::values::named(args)?;
        let name = given.get("name").and_then(|name| name.unpack_str());
        if let (Some(name), Phase::Build(_)) = (name, &Session::of(eval)?.phase) {
            self.declare(name, given, eval)?;
        }
        Ok(me)
    }

    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(heap.alloc(Self { name: format!("{}.{attribute}", self.name) }))
    }

    fn at(&self, _index: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        Ok(heap.alloc(self.clone()))
    }

    fn add(&self, other: Value<'v>, _heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(Ok(other))
    }

    fn radd(&self, other: Value<'v>, _heap: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(Ok(other))
    }

    fn bit_or(&self, other: Value<'v>, _heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        Ok(other)
    }

    fn iterate_collect(&self, _heap: Heap<'v>) -> starlark::Result<Vec<Value<'v>>> {
        Ok(Vec::new())
    }

    fn to_bool(&self) -> bool {
        false
    }

    fn length(&self) -> starlark::Result<i32> {
        Ok(0)
    }

    fn is_in(&self, _item: Value<'v>) -> starlark::Result<bool> {
        Ok(false)
    }
}
