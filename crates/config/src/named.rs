//! The named configurations of `.bazelrc`.

use unbazel_ir::{Code, Configuration, Diagnostic, NamedConfig, Project, Setting};
use unbazel_loading::Loader;
use unbazel_options::Flag;

use crate::flags::{Definition, Use, has_baseline};
use crate::settings::Settings;
use crate::uses::{added_uses, by_setting, configuration};
use crate::{review, variables};

/// Options that need another toolchain, which only the user of the converted build can supply.
const TOOLCHAIN_OPTIONS: [&str; 5] =
    ["platforms", "cpu", "compiler", "crosstool_top", "extra_toolchains"];

impl Settings {
    /// The `--config`s that the converted build can offer. Call this after analysis, because a flag
    /// that nothing has read by then is left out.
    pub fn named_configs(&self, loader: &Loader, project: &Project) -> Vec<NamedConfig> {
        let needs_toolchain = |flag: &Flag| TOOLCHAIN_OPTIONS.iter().any(|name| flag.is(name));
        let configs = loader.bazelrc.configs().iter().cloned();
        let configs = configs.filter(|(_, flags)| !flags.iter().any(needs_toolchain));
        let config = |(name, flags): (String, Vec<Flag>)| {
            let configuration = self.set_by(loader, &flags)?;
            let lost = review::lost(loader, project, &flags);
            let lost = lost.iter().map(|gap| gap.subject.to_string()).collect();
            Some(NamedConfig { name, configuration, environment: compilers(&flags), lost })
        };
        configs.filter_map(config).collect()
    }

    /// The settings that `flags` set, or `None` if Bazel would reject the flags.
    fn set_by(&self, loader: &Loader, flags: &[Flag]) -> Option<Configuration> {
        let mut configuration = Configuration::new();
        for (setting, uses) in by_setting(added_uses(loader, flags).ok()?) {
            let definition = match (self.get(&setting), &setting) {
                (Some(declared), _) => declared.definition.clone(),
                (None, Setting::Option(name)) => {
                    Definition::tested_option(name, loader.bazel_version)
                }
                (None, _) => continue,
            };
            let before = self.defaults.get(&setting).filter(|_| !has_baseline(&setting));
            let before =
                before.into_iter().flatten().filter(|one| self.holds_by_default(&one.when));
            let all: Vec<&Use> = before.map(|one| &one.value).chain(&uses).collect();
            let value = definition.fold(loader, &all).ok()?;
            configuration.extend(value.map(|value| (setting, value)));
        }
        Some(configuration)
    }
}

/// The variables with which `flags` choose a compiler.
fn compilers(flags: &[Flag]) -> Vec<(String, String)> {
    let last = |name| flags.iter().rev().find_map(|flag| variables::assigned(flag, name));
    last("CC").map(|cc| variables::compilers(cc, last("CXX"))).unwrap_or_default()
}

/// What a Bazel command line does to `project`. It is an error if the converted build cannot be
/// given one of its flags.
pub fn command_line(
    loader: &Loader,
    project: &Project,
    words: &[String],
) -> Result<NamedConfig, Diagnostic> {
    let (configuration, flags) = (configuration(loader, words)?, loader.bazelrc.expand(words)?);
    if let Some(gap) = review::lost(loader, project, &flags).first() {
        let message = format!("the converted build cannot follow {gap}");
        let entry = format!("\"{}\" = \"ignore\"", gap.subject);
        let help = format!("to go without it, add {entry} under [map] in unbazel.toml");
        return Err(Diagnostic::error(Code::Flag, message).with_help(help));
    }
    Ok(NamedConfig { configuration, environment: compilers(&flags), ..NamedConfig::default() })
}
