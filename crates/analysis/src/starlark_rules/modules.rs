//! Bazel's small global modules.

use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::{Heap, Value};
use unbazel_dialect::{Provider, Struct, Unknown};
use unbazel_ir::{PackageId, Repo};
use unbazel_loading::{LabelValue, Session, unknown_api};

use super::cc_common::CcCommon;

pub fn bzl_globals(builder: &mut GlobalsBuilder) {
    builder.set("cc_common", CcCommon);
    functions(builder);
    builder.namespace("platform_common", |module| {
        for name in [
            "ToolchainInfo",
            "TemplateVariableInfo",
            "ConstraintValueInfo",
            "ConstraintSettingInfo",
            "PlatformInfo",
        ] {
            module.set(name, Provider::builtin(name));
        }
    });
    builder.namespace("config_common", |module| {
        config_common(module);
        module.set("FeatureFlagInfo", Provider::builtin("FeatureFlagInfo"));
        module.set(
            "config_feature_flag_transition",
            unknown_api("config_common.config_feature_flag_transition"),
        );
    });
    builder.namespace("testing", |module| {
        module.set("TestEnvironment", Provider::builtin("RunEnvironmentInfo"));
        module.set("ExecutionInfo", Provider::builtin("ExecutionInfo"));
        module.set("analysis_test", unknown_api("testing.analysis_test"));
    });
    builder.namespace("coverage_common", coverage_common);
}

#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    /// Of the labels that Bazel's flags choose, we know only those of protobuf.
    fn configuration_field<'v>(
        fragment: &str,
        name: &str,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> anyhow::Result<Value<'v>> {
        let target = match (fragment, name) {
            ("proto", "proto_compiler") => "@protobuf//:protoc",
            ("proto", "proto_toolchain_for_cc") => "@protobuf//:cc_toolchain",
            _ => return Ok(eval.heap().alloc(unknown_api("configuration_field"))),
        };
        let loader = Session::of(eval)?.loader;
        let label = loader.label(target, &PackageId::root(Repo::named("rules_proto")))?;
        Ok(eval.heap().alloc(LabelValue { label, bzlmod: loader.repositories.is_bzlmod() }))
    }
}

#[starlark_module]
fn config_common(builder: &mut GlobalsBuilder) {
    fn toolchain_type<'v>(
        name: Value<'v>,
        #[starlark(default = true)] mandatory: bool,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        if Unknown::from_value(name).is_some() {
            return Ok(name);
        }
        Ok(heap.alloc(Struct::new(
            None,
            [("toolchain_type", name), ("mandatory", Value::new_bool(mandatory))],
        )))
    }
}

#[starlark_module]
fn coverage_common(builder: &mut GlobalsBuilder) {
    /// Coverage is never on, so nothing is instrumented.
    fn instrumented_files_info<'v>(
        args: &starlark::eval::Arguments<'v, '_>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        let _ = args;
        Ok(heap.alloc(Struct::new(
            Some(Provider::builtin("InstrumentedFilesInfo")),
            Vec::<(&str, Value)>::new(),
        )))
    }
}
