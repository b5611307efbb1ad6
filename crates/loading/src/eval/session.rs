//! What a native function can learn about the evaluation that called it.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use starlark::environment::{FrozenModule, Globals, Module};
use starlark::eval::Evaluator;
use starlark::values::tuple::{AllocTuple, TupleRef};
use starlark::values::{Heap, OwnedFrozenValue, ProvidesStaticType, Value};
use unbazel_dialect::{self as dialect, Activity, FileKind, Unknown};
use unbazel_ir::{Diagnostic, Gap, Label, PackageId};

use super::builder::Builder;
use super::values::LabelValue;
use crate::loader::Loader;
use crate::package::Handle;

#[derive(ProvidesStaticType)]
pub struct Session<'a> {
    pub loader: &'a Loader,
    /// The package of the file being evaluated, or of the target being analysed.
    pub package: PackageId,
    pub phase: Phase<'a>,
}

pub enum Phase<'a> {
    /// The top level of a .bzl file. The cell receives the values of its handles once it is frozen.
    Bzl(Arc<OnceLock<OwnedFrozenValue>>),
    /// A BUILD file and the macros that it calls.
    Build(&'a RefCell<Builder>),
    /// The implementation of a rule, an aspect or a transition.
    Analysis,
    /// MODULE.bazel, WORKSPACE, a module extension or a repository rule, with its own state.
    Repository {
        state: &'a dyn Any,
        /// Set in WORKSPACE and in a module extension, which may declare repositories.
        declarations: Option<&'a dyn RepositoryDeclarations>,
    },
}

/// The repositories that WORKSPACE or a module extension has declared so far.
pub trait RepositoryDeclarations: Any {
    /// Notes a call of an `Unknown` function, which may have declared any repository.
    fn note_unknown_call(&self, loader: &Loader, function: &Unknown, name: Option<&str>);

    /// What `native.existing_rules` shows, by name: all the repositories, or only the one `wanted`.
    fn existing<'v>(
        &self,
        loader: &Loader,
        wanted: Option<&str>,
        heap: Heap<'v>,
    ) -> Vec<(String, Value<'v>)>;
}

impl<'e> Session<'e> {
    /// A session for a file or a function that describes a repository, and declares none.
    pub fn for_repository(loader: &'e Loader, package: PackageId, state: &'e dyn Any) -> Self {
        Self { loader, package, phase: Phase::Repository { state, declarations: None } }
    }

    /// The state of the [`Phase::Repository`] that is being evaluated, if it is a `T`.
    pub fn state<T: Any>(eval: &Evaluator<'_, '_, 'e>) -> Option<&'e T> {
        let Phase::Repository { state, .. } = Self::of(eval).ok()?.phase else { return None };
        state.downcast_ref()
    }

    /// Evaluates MODULE.bazel or another file that can load nothing.
    pub fn evaluate(&self, name: &str, text: &[u8], globals: &Globals) -> Result<(), Diagnostic> {
        let kind = if name.ends_with("REPO.bazel") { FileKind::Repo } else { FileKind::Module };
        let ast = dialect::parse(name, text, kind)?.ast;
        let _activity = Activity::brief(Arc::new(name.to_owned()));
        Module::with_temp_heap(|module| {
            let result = self.evaluator(&module).eval_module(ast, globals);
            result.map(drop).map_err(|error| dialect::diagnose(&error))
        })
    }

    /// An evaluator with our limits, whose native functions can find this session.
    pub fn evaluator<'v, 'a>(&'a self, module: &'a Module<'v>) -> Evaluator<'v, 'a, 'e> {
        let mut eval = Evaluator::new(module);
        dialect::configure(&mut eval);
        eval.extra = Some(self);
        eval
    }

    pub fn of<'a>(eval: &Evaluator<'_, 'a, 'e>) -> Result<&'a Self> {
        let session = eval.extra.and_then(|extra| extra.downcast_ref::<Self>());
        session.context("this cannot be called here")
    }

    pub fn builder(&self, function: &str) -> Result<&'e RefCell<Builder>> {
        if let Phase::Build(builder) = self.phase {
            return Ok(builder);
        }
        bail!("{function}() can only be called from a BUILD file, or from a macro that one calls")
    }

    /// The package of the file whose code is calling a native function.
    pub fn calling_package(&self, eval: &Evaluator) -> PackageId {
        let packages = self.loader.loaded.file_packages.read();
        let site = eval.call_stack_top_location();
        site.and_then(|site| packages.get(site.filename())).unwrap_or(&self.package).clone()
    }

    /// Converts a `Label` value, or a label string that is relative to `package`.
    pub fn label(&self, value: Value, package: &PackageId) -> Result<Label> {
        if let Some(label) = LabelValue::from_value(value) {
            return Ok(label.label.clone());
        }
        let wrong = || format!("expected a label, but got {}", value.get_type());
        let text = value.unpack_str().with_context(wrong)?;
        Ok(self.loader.label(&dialect::from_starlark(text), package)?)
    }

    /// Keeps a function of the .bzl file being evaluated, for use once that file is frozen. This
    /// lets rules, aspects and the like be plain Rust data that any thread can hold.
    pub fn keep<'v>(&self, eval: &Evaluator<'v, '_, '_>, value: Value<'v>) -> Result<Handle> {
        let Phase::Bzl(kept) = &self.phase else {
            bail!("this can only be defined while a .bzl file is being loaded")
        };
        let before = eval.module().extra_value().and_then(TupleRef::from_value);
        let before = before.map_or(&[][..], TupleRef::content);
        let all = before.iter().copied().chain([value]);
        eval.module().set_extra_value(eval.heap().alloc(AllocTuple(all)));
        Ok(Handle { kept: kept.clone(), index: before.len() })
    }

    /// Keeps the function of a rule, aspect or transition, or returns its gap if it is unknown.
    pub fn implementation<'v>(
        function: Value<'v>,
        eval: &Evaluator<'v, '_, 'e>,
    ) -> Result<Result<Handle, Arc<Gap>>> {
        Ok(match Unknown::from_value(function) {
            Some(unknown) => Err(unknown.gap.clone()),
            None => Ok(Self::of(eval)?.keep(eval, function)?),
        })
    }

    /// Makes the handles of a .bzl file usable.
    pub(crate) fn release(&self, module: &FrozenModule) {
        if let (Phase::Bzl(kept), Some(values)) = (&self.phase, module.owned_extra_value()) {
            kept.get_or_init(|| values);
        }
    }
}
