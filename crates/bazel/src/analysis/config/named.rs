//! The named configurations of `.bazelrc`.

use std::collections::BTreeMap;

use unbazel_ir::{Configuration, NamedConfig, Setting};

use super::Settings;
use super::flags::{Definition, Use, has_baseline, uses_of};
use crate::Workspace;
use crate::bazelrc::Flag;

/// Options that need another toolchain, which only the user of the converted build can supply.
const TOOLCHAIN_OPTIONS: [&str; 5] =
    ["platforms", "cpu", "compiler", "crosstool_top", "extra_toolchains"];

impl Settings {
    /// Call it after analysis: a flag that nothing has read by then is left out.
    pub fn named_configs(&self, workspace: &Workspace) -> Vec<NamedConfig> {
        let needs_toolchain = |flag: &Flag| TOOLCHAIN_OPTIONS.iter().any(|name| flag.is(name));
        let configs = workspace.bazelrc.configs().into_iter();
        let configs = configs.filter(|(_, flags)| !flags.iter().any(needs_toolchain));
        let config = |(name, flags): (String, Vec<Flag>)| {
            let configuration = self.set_by(workspace, &flags)?;
            Some(NamedConfig { name, configuration, environment: compilers(&flags) })
        };
        configs.filter_map(config).collect()
    }

    /// `None` if Bazel would refuse the flags.
    fn set_by(&self, workspace: &Workspace, flags: &[Flag]) -> Option<Configuration> {
        let mut given: BTreeMap<Setting, Vec<Use>> = BTreeMap::new();
        for flag in flags {
            for one in uses_of(workspace, flag).ok()? {
                given.entry(one.setting.clone()).or_default().push(one);
            }
        }
        let mut configuration = Configuration::new();
        for (setting, uses) in given {
            let definition = match (self.get(&setting), &setting) {
                (Some(declared), _) => declared.definition.clone(),
                (None, Setting::Option(name)) => Definition::option(name),
                (None, _) => continue,
            };
            let before = self.defaults.get(&setting).filter(|_| !has_baseline(&setting));
            let before =
                before.into_iter().flatten().filter(|one| self.holds_by_default(&one.when));
            let all: Vec<&Use> = before.map(|one| &one.value).chain(&uses).collect();
            let value = definition.fold(workspace, &all).ok()?;
            configuration.extend(value.map(|value| (setting, value)));
        }
        Some(configuration)
    }
}

/// Bazel compiles C++ with `CC` too; other build systems need its C++ driver named.
fn compilers(flags: &[Flag]) -> Vec<(String, String)> {
    let last = |name: &str| {
        let variables = flags.iter().filter(|flag| flag.is("repo_env") || flag.is("action_env"));
        let mut values = variables.filter_map(|flag| flag.value.as_deref()?.split_once('='));
        values.rfind(|(other, _)| *other == name).map(|(_, value)| value.to_owned())
    };
    let Some(cc) = last("CC") else { return Vec::new() };
    let driver = [("clang", "clang++"), ("gcc", "g++")].into_iter().find_map(|(c, cxx)| {
        let (before, after) = cc.rsplit_once(c).filter(|(_, after)| !after.contains(['/', '+']))?;
        Some(format!("{before}{cxx}{after}"))
    });
    let cxx = last("CXX").or(driver).map(|cxx| ("CXX".to_owned(), cxx));
    [("CC".to_owned(), cc)].into_iter().chain(cxx).collect()
}
