//! `Target`: a dependency as a rule's implementation sees it.

use std::hash::Hash;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use starlark::any::ProvidesStaticType;
use starlark::collections::StarlarkHasher;
use starlark::values::{Heap, StarlarkValue, Value, starlark_value};
use unbazel_dialect::{Item, Provider, Struct, Unknown, oracle, simple_value};
use unbazel_ir::{Condition, File, Kind, List};
use unbazel_loading::{LabelValue, Purpose, unknown_api};

use super::cc_info;
use super::file::{depset_of_files, file_or_none, leaf};
use super::runfiles::RunfilesValue;
use crate::engine::{Analyzed, Dep, ListExt, reach};

#[derive(Clone, ProvidesStaticType)]
pub(crate) struct TargetValue {
    /// The dependency, with aliases already resolved.
    pub dep: Dep,
    /// The synthetic targets of the aspects that have been applied to the dependency.
    pub aspects: Vec<Arc<Analyzed>>,
    pub bzlmod: bool,
}

simple_value!(TargetValue, |this, f| {
    let kind = if this.dep.rule().is_some() { "" } else { "input file " };
    write!(f, "<{kind}target {}>", this.dep.label())
});

/// `ConstraintValueInfo`, for `ctx.target_platform_has_constraint`.
#[derive(ProvidesStaticType)]
pub(crate) struct ConstraintValue(pub Condition, LabelValue);

simple_value!(ConstraintValue, |this, f| write!(f, "<ConstraintValueInfo {}>", this.1));

#[starlark_value(type = "ConstraintValueInfo")]
impl<'v> StarlarkValue<'v> for ConstraintValue {
    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        (attribute == "label").then(|| heap.alloc(self.1.clone()))
    }
}

const DEFAULT_INFO: [&str; 4] = ["files", "files_to_run", "default_runfiles", "data_runfiles"];

/// A target's `DefaultInfo`. Its fields are read lazily, since reading one may need extra runs.
#[derive(ProvidesStaticType)]
pub(crate) struct DefaultInfo(pub TargetValue);

simple_value!(DefaultInfo, |this, f| write!(f, "<DefaultInfo of {}>", this.0.dep.label()));

#[starlark_value(type = "DefaultInfo")]
impl<'v> StarlarkValue<'v> for DefaultInfo {
    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        self.0.get_attr(attribute, heap).filter(|_| DEFAULT_INFO.contains(&attribute))
    }

    fn dir_attr(&self) -> Vec<String> {
        DEFAULT_INFO.map(str::to_owned).into()
    }
}

impl TargetValue {
    fn label(&self) -> LabelValue {
        LabelValue { label: self.dep.label().clone(), bzlmod: self.bzlmod }
    }

    /// The target's executable in the current run. A target with a single file has that as one.
    pub fn executable(&self) -> Option<File> {
        match oracle::pick(&self.dep.program()).as_slice() {
            [only] => Some((*only).clone()),
            _ => None,
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Arc<Analyzed>> {
        self.aspects.iter().rev().chain(self.dep.rule())
    }

    /// The condition under which the target has a provider.
    pub fn provides(&self, provider: &Provider) -> Condition {
        let node = self.dep.rule();
        let is_program = |node: &Analyzed| matches!(node.target.kind, Kind::CcBinary(_));
        let is_native = provider.is_builtin()
            && match provider.name() {
                "DefaultInfo" => true,
                "CcInfo" => node.is_some_and(|it| it.is_cc_library() || is_program(it)),
                "CcToolchainInfo" => node.is_some_and(|it| it.is(Purpose::CurrentCcToolchain)),
                "PyInfo" => node.is_some_and(|node| node.python.is_some()),
                "ConstraintValueInfo" => node.is_some_and(|node| node.is(Purpose::ConstraintValue)),
                _ => false,
            };
        let returned =
            self.nodes().map(|it| match it.providers.values().all(|it| it.has(provider)) {
                true => Condition::constant(!it.providers.is_empty()),
                false => it.providers.when_has(|world| world.has(provider)),
            });
        Condition::any([Condition::constant(is_native)].into_iter().chain(returned))
    }

    pub fn provider<'v>(&self, provider: &Provider, heap: Heap<'v>) -> Option<Value<'v>> {
        if provider.is_builtin() && provider.name() == "DefaultInfo" {
            return Some(heap.alloc(DefaultInfo(self.clone())));
        }
        let mut returning =
            self.nodes().filter(|node| node.providers.values().any(|world| world.has(provider)));
        let returned = |node: &Arc<Analyzed>| {
            // An aspect that compiles is a library, which its dependents link and do not compile again.
            let compiles = node.target.kind.cc().is_some_and(|cc| !cc.srcs.is_empty());
            let everywhere = || node.providers.values().all(|world| world.has(provider));
            match compiles && *provider == Provider::builtin("CcInfo") && everywhere() {
                true => Some(cc_info::of_target(node, heap)),
                false => oracle::choose(&node.providers)?.get(provider, heap),
            }
        };
        if let Some(value) = returning.find_map(returned) {
            return Some(value);
        }
        let node = self
            .dep
            .rule()
            .filter(|_| provider.is_builtin() && self.provides(provider).is_always())?;
        Some(match provider.name() {
            "CcInfo" => cc_info::of_target(node, heap),
            "CcToolchainInfo" => heap.alloc(super::cc_toolchain::CcToolchain),
            "PyInfo" => py_info(node, heap),
            _ => heap.alloc(ConstraintValue(node.matcher.as_ref()?.when.clone(), self.label())),
        })
    }
}

fn py_info<'v>(node: &Arc<Analyzed>, heap: Heap<'v>) -> Value<'v> {
    let mut sources = List::new();
    let root = List::always([node.clone()]);
    let reached = reach::targets(&root, |node| {
        let deps = node.python.iter().flat_map(|python| &python.deps);
        deps.filter_map(|dep| Some((dep.when.clone(), dep.value.rule()?))).collect()
    });
    for node in &reached {
        if let Some(python) = &node.value.python {
            sources.extend_when(&node.when, &python.srcs);
        }
    }
    let imports = node.python.as_ref().map(|python| &python.imports);
    let imports = imports.map(|it| it.map(|path| Item::Text(path.to_string()))).unwrap_or_default();
    let fields = [
        ("transitive_sources", heap.alloc(depset_of_files(&sources.merged()))),
        ("imports", heap.alloc(leaf(imports).depset())),
        ("uses_shared_libraries", Value::new_bool(false)),
        ("has_py2_only_sources", Value::new_bool(false)),
        ("has_py3_only_sources", Value::new_bool(false)),
    ];
    heap.alloc(Struct::new(Some(Provider::builtin("PyInfo")), fields))
}

fn provider_of(value: Value) -> anyhow::Result<Option<Provider>> {
    if Unknown::from_value(value).is_some() {
        return Ok(None);
    }
    let problem = || format!("a Target is indexed by a provider, not by {}", value.get_type());
    Ok(Some(Provider::from_value(value).with_context(problem)?.clone()))
}

#[starlark_value(type = "Target")]
impl<'v> StarlarkValue<'v> for TargetValue {
    fn get_attr(&self, attribute: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        Some(match attribute {
            "label" => heap.alloc(self.label()),
            "files" => heap.alloc(depset_of_files(&self.dep.files())),
            "default_runfiles" => heap.alloc(RunfilesValue::of_target(&self.dep)),
            "data_runfiles" => heap.alloc(RunfilesValue::of_data(&self.dep)),
            "files_to_run" => {
                let fields = [
                    ("executable", file_or_none(self.executable(), heap)),
                    ("runfiles_manifest", Value::new_none()),
                    ("repo_mapping_manifest", Value::new_none()),
                ];
                heap.alloc(Struct::new(Some(Provider::builtin("FilesToRunProvider")), fields))
            }
            "actions" | "output_groups" => heap.alloc(unknown_api(&format!("Target.{attribute}"))),
            _ => return None,
        })
    }

    fn dir_attr(&self) -> Vec<String> {
        DEFAULT_INFO.iter().chain(&["label"]).map(|name| (*name).to_owned()).collect()
    }

    fn at(&self, index: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        let Some(provider) = provider_of(index)? else { return Ok(index) };
        let is_native = self.dep.rule().is_some_and(|node| node.providers.is_empty());
        let (label, name) = (self.dep.label(), provider.name());
        match self.provider(&provider, heap) {
            Some(value) => Ok(value),
            // Bazel's own rules may well have one of Bazel's own providers that we do not make.
            None if is_native && provider.is_builtin() => Ok(heap.alloc(unknown_api(name))),
            None => Err(anyhow!("{label} does not have the provider {name}").into()),
        }
    }

    fn is_in(&self, provider: Value<'v>) -> starlark::Result<bool> {
        // An analysed target cannot have a provider whose definition could not be loaded.
        Ok(provider_of(provider)?.is_some_and(|provider| oracle::decide(&self.provides(&provider))))
    }

    fn write_hash(&self, hasher: &mut StarlarkHasher) -> starlark::Result<()> {
        self.dep.label().hash(hasher);
        Ok(())
    }

    fn equals(&self, other: Value<'v>) -> starlark::Result<bool> {
        let id = |target: &Self| target.dep.owner().map(|node| node.target.id.clone());
        Ok(Self::from_value(other)
            .is_some_and(|other| other.dep.label() == self.dep.label() && id(other) == id(self)))
    }
}
