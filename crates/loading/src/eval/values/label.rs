//! The Starlark type `Label`, and the function that makes one.

use std::cmp::Ordering;
use std::hash::Hash;

use starlark::collections::StarlarkHasher;
use starlark::environment::{GlobalsBuilder, Methods, MethodsBuilder};
use starlark::eval::Evaluator;
use starlark::values::{ProvidesStaticType, StarlarkValue, Value, ValueError, starlark_value};
use starlark::{methods_static, starlark_module};
use unbazel_dialect::{Unknown, from_starlark, simple_value, to_starlark};
use unbazel_ir::{Label, UnresolvedLabel};

use crate::eval::session::Session;
use crate::loader::Loader;

#[derive(Clone, ProvidesStaticType)]
pub struct LabelValue {
    pub label: Label,
    /// Bzlmod writes `@@` where WORKSPACE writes `@`.
    pub bzlmod: bool,
}

// The crate formats with `repr` where Bazel uses `str`, so both give the `str` form.
simple_value!(LabelValue, |this, f| {
    let label = &this.label;
    let at = if this.bzlmod { "@@" } else { "@" };
    let (path, name) = (to_starlark(&label.package.path), to_starlark(&label.name));
    write!(f, "{at}{}//{path}:{name}", label.repo().canonical())
});

impl LabelValue {
    pub fn new(label: Label, loader: &Loader) -> Self {
        Self { label, bzlmod: loader.repositories.is_bzlmod() }
    }
}

methods_static!(METHODS = methods);

#[starlark_value(type = "Label")]
impl<'v> StarlarkValue<'v> for LabelValue {
    fn get_methods() -> Option<&'static Methods> {
        Some(METHODS.methods())
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.label.hash(hasher);
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        Ok(Self::from_value(other).is_some_and(|other| other.label == self.label))
    }

    fn compare(&self, other: Value<'v>) -> starlark::Result<Ordering> {
        match Self::from_value(other) {
            Some(other) => Ok(self.label.cmp(&other.label)),
            None => ValueError::unsupported_with(self, "<", other),
        }
    }
}

#[starlark_module]
fn methods(builder: &mut MethodsBuilder) {
    #[starlark(attribute)]
    fn name(this: &LabelValue) -> starlark::Result<String> {
        Ok(to_starlark(&this.label.name).into_owned())
    }

    #[starlark(attribute)]
    fn package(this: &LabelValue) -> starlark::Result<String> {
        Ok(to_starlark(&this.label.package.path).into_owned())
    }

    #[starlark(attribute)]
    fn repo_name(this: &LabelValue) -> starlark::Result<String> {
        Ok(this.label.repo().canonical().to_owned())
    }

    #[starlark(attribute)]
    fn workspace_name(this: &LabelValue) -> starlark::Result<String> {
        Ok(this.label.repo().canonical().to_owned())
    }

    #[starlark(attribute)]
    fn workspace_root(this: &LabelValue) -> starlark::Result<String> {
        let repo = this.label.repo();
        Ok(if repo.is_main() { String::new() } else { format!("external/{}", repo.canonical()) })
    }

    fn relative<'v>(
        this: &LabelValue,
        name: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<LabelValue> {
        Ok(LabelValue { label: Session::of(eval)?.label(name, &this.label.package)?, ..*this })
    }

    fn same_package_label(this: &LabelValue, target_name: &str) -> anyhow::Result<LabelValue> {
        UnresolvedLabel::check_name(target_name).map_err(anyhow::Error::msg)?;
        Ok(LabelValue { label: this.label.package.label(&from_starlark(target_name)), ..*this })
    }
}

#[starlark_module]
pub(crate) fn functions(builder: &mut GlobalsBuilder) {
    fn Label<'v>(input: Value<'v>, eval: &mut Evaluator<'v, '_, '_>) -> anyhow::Result<Value<'v>> {
        let session = Session::of(eval)?;
        if Unknown::gap_of(input).is_some() {
            return Ok(input);
        }
        let label = session.label(input, &session.calling_package(eval))?;
        Ok(eval.heap().alloc(LabelValue::new(label, session.loader)))
    }
}
