//! Finds the settings in which the configuration of tools differs from that of their users.

use unbazel_config::Settings;
use unbazel_ir::{Configuration, Setting, Value};

use crate::cc::features;
use crate::engine::ListExt;

/// The settings that the edge to a tool pins. There are none in most workspaces.
pub(crate) fn pins(settings: &Settings) -> Configuration {
    let mut pins = Configuration::new();
    let configs = || settings.cc_toolchains().values();
    let is_defined = |name: &str| configs().flat_map(|it| &it.features).any(|it| it.name == name);
    let mut pin_to_host = |name: &str, matters: &dyn Fn(&str) -> bool| {
        let of = |name: &str| settings.baseline(name).filtered(|value| matters(value));
        let (setting, host) = (Setting::option(name), format!("host_{name}"));
        // The second build that CMake makes for tools drops only the default toolchain's features.
        let is_varied = settings.is_configured(&setting)
            && (name == "per_file_copt" || (name == "features" && configs().next().is_some()));
        if is_varied || of(name) != of(&host) {
            pins.insert(setting, Value::Many(settings.baseline(&host).values().cloned().collect()));
        }
    };
    pin_to_host("per_file_copt", &|_| true);
    pin_to_host("features", &|word| {
        let name = word.trim_start_matches('-');
        features::has_effect(name) || is_defined(name)
    });
    // Every command gets both search paths anyway, and `BAZEL_*` only configures the toolchain.
    pin_to_host("action_env", &|entry| {
        !matches!(entry, "PATH" | "LD_LIBRARY_PATH") && !entry.starts_with("BAZEL_")
    });
    if settings.is_mentioned(&Setting::option("custom_malloc")) {
        pins.insert(Setting::option("custom_malloc"), "".into());
    }
    if ["dbg", "fastbuild", "opt"].into_iter().any(is_defined) {
        pins.insert(Setting::CompilationMode, "opt".into());
    }
    pins
}
