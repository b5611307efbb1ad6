//! The configuration of tools, which Bazel calls `exec`.
//!
//! A tool is built in its user's configuration, so that it need not be built twice. Where `.bazelrc`
//! or the toolchain would make it another program there, its edge pins the settings that differ.

use unbazel_ir::{Configuration, Environment, List, Setting, Value, Variant};

use super::config::Settings;
use super::context::Context;
use super::custom;
use super::rules::cc::features;

/// What every tool has pinned. It is empty in most workspaces.
pub(super) fn pins(settings: &Settings) -> Configuration {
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

impl Context<'_, '_> {
    /// The configuration of this target's tools.
    pub fn exec_variant(&self) -> Variant {
        let variant = self.variant();
        let Some(pins) = self.analyzer.settings.exec_pins.get().filter(|it| !it.is_empty()) else {
            return variant;
        };
        // A slice of the workspace would lack the copies that other packages ask for.
        self.analyzer.depends_on_order.set(true);
        let all = variant.pins().chain(pins);
        custom::variant_of(all.map(|(setting, value)| (setting.clone(), value.clone())).collect())
    }

    /// Gives the commands that make a tool `--host_action_env` in place of `--action_env`.
    pub(super) fn settle_environments(&mut self) {
        let actions = self.out.target.actions.iter_mut().map(|action| &mut action.value);
        for action in actions.filter(|it| it.environment == Environment::DefaultShell) {
            if let Some(entries) = self.expander.reader.pinned(&Setting::option("action_env")) {
                action.environment = Environment::Minimal;
                action.more_env.splice(..0, entries.items().iter().cloned());
            }
        }
    }
}
