//! Finds the settings in which the configuration of tools differs from that of their users.

use std::sync::Arc;

use unbazel_config::{Definition, Settings, actual};
use unbazel_ir::{Configuration, Setting, Value};
use unbazel_loading::{Loader, Package, Rule};

use crate::cc::features;
use crate::engine::ListExt;

/// The settings that the edge to a tool pins. There are none in most workspaces.
pub(crate) fn pins(
    loader: &Loader,
    settings: &Settings,
    packages: &[Arc<Package>],
) -> Configuration {
    let mut pins = scoped_flags(loader, settings, packages);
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

/// Since Bazel 9, a tool has the default of each flag that does not reach the exec configuration.
/// The flags are those of the converted packages, and those that the workspace gives a value.
fn scoped_flags(loader: &Loader, settings: &Settings, packages: &[Arc<Package>]) -> Configuration {
    let option = "incompatible_exclude_starlark_flags_from_exec_config";
    let by_default = loader.bazelrc.switch(option) == Some(true);
    let is_scoped = |rule: &Rule| match rule.given("scope").and_then(|it| it.plain()?.as_str()) {
        _ if loader.bazel_version < 9 => false,
        Some("target" | "project") => true,
        Some("universal") => false,
        _ => by_default,
    };
    let own = packages.iter().flat_map(|package| package.rules.values()).cloned();
    let given = settings.mentioned_flags().into_iter().filter_map(|it| actual(loader, it).ok());
    let scoped = own.chain(given).filter(|rule| is_scoped(rule));
    let definitions = scoped.filter_map(|rule| Definition::of_rule(&rule));
    definitions.filter_map(|flag| Some((flag.setting, flag.default?))).collect()
}
