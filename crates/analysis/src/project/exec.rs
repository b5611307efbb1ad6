//! Finds the settings in which the configuration of tools differs from that of their users.

use unbazel_config::Settings;
use unbazel_ir::{Configuration, List, Setting, Value};

use crate::cc::features;

/// What every tool has pinned. It is empty in most workspaces.
pub(crate) fn pins(settings: &Settings) -> Configuration {
    let mut pins = Configuration::new();
    let configs = || settings.cc_toolchains().values();
    let is_defined = |name: &str| configs().flat_map(|it| &it.features).any(|it| it.name == name);
    let mut pin_to_host = |name: &str, matters: &dyn Fn(&str) -> bool| {
        let of = |name: &str| -> List<String> {
            let mut values = settings.baseline(name);
            values.retain(|it| matters(&it.value));
            values
        };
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
    // Every command has the first two anyway, and the others only set up the toolchain.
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
