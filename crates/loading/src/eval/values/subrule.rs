//! `subrule()`: a function that brings implicit dependencies and toolchains to the rules that list it.

use std::sync::{Arc, OnceLock};

use anyhow::Context;
use starlark::eval::{Arguments, Evaluator};
use starlark::values::{Heap, ProvidesStaticType, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{partial_struct, simple_value};
use unbazel_ir::PackageId;

use crate::package::{Attr, Handle, Toolchain};

/// The variable of the evaluator's module that holds the `ctx` of the running implementation.
pub const RUNNING_CTX: &str = "$ctx";

pub(super) struct Subrule {
    pub name: OnceLock<String>,
    pub package: PackageId,
    pub function: Handle,
    pub attrs: Vec<(String, Attr)>,
    pub toolchains: Vec<Toolchain>,
    /// The subrules that it may call.
    pub below: Vec<Arc<Subrule>>,
}

impl Subrule {
    /// The name that a rule has for one of its attributes. No attribute of the rule's own has it.
    fn lifted(&self, attr: &str) -> String {
        format!("{attr} of {}%{}", self.package, self.name.get().map_or("", String::as_str))
    }

    /// Gives a rule or an aspect what this needs.
    pub fn lift(&self, attrs: &mut Vec<(String, Attr)>, toolchains: &mut Vec<Toolchain>) {
        attrs.extend(self.attrs.iter().map(|(name, attr)| (self.lifted(name), attr.clone())));
        toolchains.extend(self.toolchains.iter().cloned());
        self.below.iter().for_each(|other| other.lift(attrs, toolchains));
    }

    /// An implicit dependency, as the implementation gets it.
    fn argument<'v>(
        &self,
        (name, attr): &(String, Attr),
        ctx: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        let view = if attr.single_file && !attr.executable { "file" } else { "attr" };
        let value = ctx.get_attr_error(view, heap)?.get_attr(&self.lifted(name), heap)?;
        let value = value.context("the rule calls a subrule that is not among its subrules")?;
        match attr.executable && !value.is_none() {
            true => value.get_attr_error("files_to_run", heap),
            false => Ok(value),
        }
    }
}

#[derive(ProvidesStaticType)]
pub(super) struct SubruleValue(pub Arc<Subrule>);

simple_value!(SubruleValue, |this, f| {
    write!(f, "<subrule {}>", this.0.name.get().map_or("", String::as_str))
});

#[starlark_value(type = "Subrule")]
impl<'v> StarlarkValue<'v> for SubruleValue {
    fn export_as(&self, name: &str, _eval: &mut Evaluator<'v, '_, '_>) -> starlark::Result<()> {
        self.0.name.get_or_init(|| name.to_owned());
        Ok(())
    }

    fn invoke(
        &self,
        _me: Value<'v>,
        args: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let (subrule, heap) = (&self.0, eval.heap());
        let ctx = eval.module().get(RUNNING_CTX);
        let ctx =
            ctx.context("only the implementation of a rule or an aspect can call a subrule")?;
        let mut fields = Vec::new();
        for name in ["actions", "fragments", "label", "toolchains"] {
            fields.push((name, ctx.get_attr_error(name, heap)?));
        }
        let first = [partial_struct(fields, heap)];
        let positional = Vec::from_iter(first.into_iter().chain(args.positions(heap)?));
        let mut named: Vec<(&str, Value<'v>)> = super::named(args)?.into_iter().collect();
        for attr in &subrule.attrs {
            named.push((&attr.0, subrule.argument(attr, ctx, heap)?));
        }
        eval.eval_function(subrule.function.get(heap)?, &positional, &named)
    }
}
