//! What a native function can learn about the evaluation that called it.

use std::any::Any;
use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, bail};
use starlark::any::ProvidesStaticType;
use starlark::environment::{FrozenModule, Module};
use starlark::eval::Evaluator;
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, OwnedFrozenValue, Value};
use unbazel_ir::{Gap, Label, PackageId};

use super::Builder;
use crate::values::{LabelValue, Unknown};
use crate::{Workspace, dialect};

#[derive(ProvidesStaticType)]
pub(crate) struct Session<'a> {
    pub workspace: &'a Workspace,
    /// The package of the file being evaluated, or of the target being analysed.
    pub package: PackageId,
    pub phase: Phase<'a>,
}

pub(crate) enum Phase<'a> {
    /// The top level of a .bzl file.
    Bzl(Arc<OnceLock<OwnedFrozenValue>>),
    /// A BUILD file and the macros that it calls.
    Build(&'a RefCell<Builder>),
    /// The implementation of a rule, an aspect or a transition.
    Analysis,
    /// MODULE.bazel, WORKSPACE, a module extension or a repository rule, with its own state.
    Repository(&'a dyn Any),
}

impl<'e> Session<'e> {
    /// An evaluator with our limits, whose native functions can find this session.
    pub fn evaluator<'v, 'a>(&'a self, module: &'a Module<'v>) -> Evaluator<'v, 'a, 'e> {
        let mut eval = Evaluator::new(module);
        dialect::configure(&mut eval);
        eval.extra = Some(self);
        eval
    }

    pub fn of<'a>(eval: &Evaluator<'_, 'a, 'e>) -> anyhow::Result<&'a Self> {
        eval.extra
            .and_then(|extra| extra.downcast_ref::<Self>())
            .context("this cannot be called here")
    }

    pub fn builder(&self, function: &str) -> anyhow::Result<&'e RefCell<Builder>> {
        match self.phase {
            Phase::Build(builder) => Ok(builder),
            _ => bail!(
                "{function}() can only be called from a BUILD file, or from a macro that one calls"
            ),
        }
    }

    /// The package of the file whose code is calling a native function.
    pub fn calling_package(&self, eval: &Evaluator) -> PackageId {
        let packages = self.workspace.loader.file_packages.read();
        let site = eval.call_stack_top_location();
        site.and_then(|site| packages.get(site.filename())).unwrap_or(&self.package).clone()
    }

    /// A `Label`, or a string that is one in `package`.
    pub fn label(&self, value: Value, package: &PackageId) -> anyhow::Result<Label> {
        if let Some(label) = LabelValue::from_value(value) {
            return Ok(label.label.clone());
        }
        let text = value
            .unpack_str()
            .with_context(|| format!("expected a label, but got {}", value.get_type()))?;
        Ok(self.workspace.label(&dialect::from_starlark(text), package)?)
    }

    /// Keeps a function of the .bzl file being evaluated, for use once that is frozen. So rules,
    /// aspects and the like are plain Rust data that any thread can hold.
    pub fn keep<'v>(
        &self,
        eval: &Evaluator<'v, '_, '_>,
        value: Value<'v>,
    ) -> anyhow::Result<Handle> {
        let Phase::Bzl(kept) = &self.phase else {
            bail!("this can only be defined while a .bzl file is being loaded")
        };
        let before = eval
            .module()
            .extra_value()
            .and_then(TupleRef::from_value)
            .map_or(&[][..], TupleRef::content);
        let all = before.iter().copied().chain([value]);
        eval.module().set_extra_value(eval.heap().alloc(starlark::values::tuple::AllocTuple(all)));
        Ok(Handle { kept: kept.clone(), index: before.len() })
    }

    /// Keeps the function of a rule, an aspect or their like, or says why it is out of reach.
    pub fn implementation<'v>(
        function: Value<'v>,
        eval: &Evaluator<'v, '_, 'e>,
    ) -> anyhow::Result<Result<Handle, Arc<Gap>>> {
        Ok(match Unknown::from_value(function) {
            Some(stand_in) => Err(stand_in.gap.clone()),
            None => Ok(Self::of(eval)?.keep(eval, function)?),
        })
    }

    /// Makes the handles of a .bzl file usable.
    pub(super) fn release(&self, module: &FrozenModule) {
        if let (Phase::Bzl(kept), Some(values)) = (&self.phase, module.owned_extra_value()) {
            kept.get_or_init(|| values);
        }
    }
}

/// A value that [`Session::keep`] kept.
#[derive(Clone)]
pub(crate) struct Handle {
    kept: Arc<OnceLock<OwnedFrozenValue>>,
    index: usize,
}

impl Handle {
    pub fn get<'v>(&self, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        let all = self
            .kept
            .get()
            .and_then(|all| TupleRef::from_value(heap.access_owned_frozen_value(all)));
        let value = all.and_then(|all| all.content().get(self.index).copied());
        value.context("this cannot be used before the .bzl file that defines it is loaded")
    }

    /// The names of the function's parameters.
    pub fn parameters(&self, heap: Heap) -> anyhow::Result<Vec<String>> {
        let spec = self.get(heap)?.parameters_spec().context("expected a function")?;
        Ok(spec
            .parameters_str()
            .split(", ")
            .filter_map(|p| p.split([' ', '=']).next())
            .filter(|p| !p.is_empty())
            .map(str::to_owned)
            .collect())
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<function>")
    }
}
