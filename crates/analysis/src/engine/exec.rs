//! The configuration of tools, which Bazel calls `exec`.
//!
//! A tool is built in its dependent's configuration, so that it need not be built twice. If
//! `.bazelrc` or the toolchain gives `exec` other settings, the edge to the tool pins those.

use unbazel_config::variant_of;
use unbazel_ir::{Environment, Setting, Variant};

use super::context::Context;

impl Context<'_, '_> {
    /// The configuration of this target's tools.
    pub fn exec_variant(&self) -> Variant {
        let variant = self.variant();
        let Some(pins) = self.analyzer.settings.exec_pins.get().filter(|it| !it.is_empty()) else {
            return variant;
        };
        let all = variant.pins().chain(pins);
        variant_of(all.map(|(setting, value)| (setting.clone(), value.clone())).collect())
    }

    /// In the exec configuration, actions get `--host_action_env` instead of `--action_env`.
    pub(crate) fn settle_environments(&mut self) {
        let actions = self.out.target.actions.iter_mut().map(|action| &mut action.value);
        for action in actions.filter(|it| it.environment == Environment::DefaultShell) {
            if let Some(entries) = self.expander.reader.pinned(&Setting::option("action_env")) {
                action.environment = Environment::Minimal;
                action.more_env.splice(..0, entries.items().iter().cloned());
            }
        }
    }
}
