//! Bazel's small global modules.

use starlark::environment::GlobalsBuilder;
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::values::{Heap, Value};
use unbazel_dialect::{Provider, Struct, Unknown};
use unbazel_ir::{PackageId, Repo};
use unbazel_loading::{LabelValue, Session, unknown_api};

use super::cc_common::CcCommon;

const PLATFORM_PROVIDERS: &str =
    "ToolchainInfo TemplateVariableInfo ConstraintValueInfo ConstraintSettingInfo PlatformInfo";

pub fn bzl_globals(builder: &mut GlobalsBuilder) {
    builder.set("cc_common", CcCommon);
    functions(builder);
    builder.namespace("platform_common", |module| {
        for name in PLATFORM_PROVIDERS.split(' ') {
            module.set(name, Provider::builtin(name));
        }
    });
    builder.namespace("config_common", |module| {
        config_common(module);
        module.set("FeatureFlagInfo", Provider::builtin("FeatureFlagInfo"));
        let transition = unknown_api("config_common.config_feature_flag_transition");
        module.set("config_feature_flag_transition", transition);
    });
    builder.namespace("testing", |module| {
        module.set("TestEnvironment", Provider::builtin("RunEnvironmentInfo"));
        module.set("ExecutionInfo", Provider::builtin("ExecutionInfo"));
        module.set("analysis_test", unknown_api("testing.analysis_test"));
    });
    builder.namespace("coverage_common", coverage_common);
}

/// Adds to the global `unbazel` of preludes.
pub fn prelude_functions(builder: &mut GlobalsBuilder) {
    builder.set("cc_toolchain", super::cc_toolchain::CcToolchain);
}

#[starlark_module]
fn functions(builder: &mut GlobalsBuilder) {
    /// Only protobuf's fields are supported. Any other is a gap when it is used.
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
        let fields = [("toolchain_type", name), ("mandatory", Value::new_bool(mandatory))];
        Ok(heap.alloc(Struct::new(None, fields)))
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
        let provider = Provider::builtin("InstrumentedFilesInfo");
        Ok(heap.alloc(Struct::new(Some(provider), Vec::<(&str, Value)>::new())))
    }
}
