//! `FeatureConfiguration`: which features of Bazel's default C++ toolchains are on.

use starlark::any::ProvidesStaticType;
use starlark::environment::MethodsBuilder;
use starlark::starlark_module;
use starlark::values::{StarlarkValue, Value, starlark_value};
use unbazel_dialect::{oracle, simple_value};
use unbazel_ir::Setting;
use unbazel_loading::Keywords;

use super::ctx::with_running;
use super::file::texts_of;
use super::unpack::unsupported;

/// Features that are on if they are requested. A toolchain ignores those that it does not know.
const ON_REQUEST: &str = "asan fully_static_link layering_check parse_headers per_object_debug_info \
    static_link_cpp_runtimes thin_lto treat_warnings_as_errors tsan ubsan";

#[derive(ProvidesStaticType)]
struct Features {
    requested: Vec<String>,
    unsupported: Vec<String>,
}

simple_value!(Features, |_this, f| f.write_str("<feature configuration>"));

#[starlark_value(type = "FeatureConfiguration")]
impl<'v> StarlarkValue<'v> for Features {}

fn is(setting: &Setting, value: &str) -> bool {
    let condition = with_running(|inputs| Some(inputs?.expander.reader.is(setting, value)));
    condition.is_some_and(|condition| oracle::decide(&condition))
}

#[starlark_module]
pub(super) fn methods(builder: &mut MethodsBuilder) {
    fn configure_features<'v>(
        #[starlark(this)] _this: Value<'v>,
        #[starlark(kwargs)] given: Keywords<'v>,
    ) -> anyhow::Result<Features> {
        let names =
            |key| anyhow::Ok(texts_of(given.get(key).copied())?.values().cloned().collect());
        let requested = names("requested_features")?;
        Ok(Features { requested, unsupported: names("unsupported_features")? })
    }

    fn is_enabled<'v>(
        #[starlark(this)] _this: Value<'v>,
        feature_configuration: &Features,
        feature_name: &str,
    ) -> anyhow::Result<bool> {
        let own = with_running(|it| Some(it?.expander.reader.settings.cc_toolchains().when_any()));
        if own.is_some_and(|own| oracle::decide(&own)) {
            let api = "cc_common.is_enabled, with a toolchain of the workspace's own";
            return Err(unsupported(api));
        }
        let has = |names: &[String]| names.iter().any(|name| name == feature_name);
        let is_known = ON_REQUEST.split_whitespace().any(|known| known == feature_name);
        Ok(match feature_name {
            _ if has(&feature_configuration.unsupported) => false,
            "supports_dynamic_linker" => true,
            "targets_windows" | "copy_dynamic_libraries_to_binary" => is(&Setting::Os, "windows"),
            "pic" | "supports_pic" => !is(&Setting::Os, "windows"),
            "dbg" | "fastbuild" | "opt" => is(&Setting::CompilationMode, feature_name),
            _ => is_known && has(&feature_configuration.requested),
        })
    }
}
