//! Finds the settings that a list of flags sets.

use std::collections::BTreeMap;

use unbazel_dialect::Problem;
use unbazel_ir::{Configuration, Diagnostic, PackageId, Setting, Value};
use unbazel_loading::{Loader, preludes};
use unbazel_options::{Flag, FlagName};

use crate::flags::{Definition, Syntax, Use, actual, has_baseline, minor_version};
use crate::platforms::{defaults, platform, platform_flags};
use crate::variables;

pub fn uses_of(loader: &Loader, flag: &Flag) -> Result<Vec<Use>, Problem> {
    let text = flag.value.as_deref().unwrap_or("true");
    let label = |text: &str| {
        loader.label(text, &PackageId::default()).map_err(|error| flag.error(error.to_string()))
    };
    let settings = match &flag.name {
        FlagName::Setting(name) => {
            // Another repository is not fetched just because a configuration names one of its flags.
            let name = label(name)?;
            let prelude = preludes::find(name.repo().name());
            let is_at_hand = name.repo().is_main() || prelude.is_some();
            let actual = is_at_hand.then(|| actual(loader, &name).ok()).flatten();
            let is_python = prelude == Some("rules_python") && &*name.name == "python_version";
            let text = if is_python { minor_version(text) } else { text };
            vec![(Setting::Flag(actual.map_or(name, |rule| rule.label.clone())), text.to_owned())]
        }
        FlagName::Option(name) if name == "define" => {
            let (name, value) = text
                .split_once('=')
                .ok_or_else(|| flag.error(format!("--define takes NAME=VALUE, not '{text}'")))?;
            vec![(Setting::Define(name.to_owned()), value.to_owned())]
        }
        FlagName::Option(name) if name == "platforms" && !text.is_empty() => {
            platform(loader, &label(text)?, 0)?.constraints
        }
        FlagName::Option(name) => {
            check_value(name, text)
                .map_err(|wanted| flag.error(format!("--{name} takes {wanted}, not '{text}'")))?;
            vec![(Definition::option(name).setting, text.to_owned())]
        }
    };
    let use_of = |(setting, text)| Use { setting, text, flag: flag.clone() };
    Ok(settings.into_iter().map(use_of).collect())
}

pub fn by_setting(uses: impl IntoIterator<Item = Use>) -> BTreeMap<Setting, Vec<Use>> {
    let mut groups: BTreeMap<Setting, Vec<Use>> = BTreeMap::new();
    uses.into_iter().for_each(|one| groups.entry(one.setting.clone()).or_default().push(one));
    groups
}

/// Checks the value of one of Bazel's options. The error describes what the option accepts.
fn check_value(name: &str, text: &str) -> Result<(), &'static str> {
    let items = || text.split(',').filter(|item| !item.is_empty());
    let is_among =
        |words: &str, item: &str| words.split(' ').any(|it| it.eq_ignore_ascii_case(item));
    let are_among = |words| items().all(|item| is_among(words, item.trim_start_matches('-')));
    let (is_valid, wanted) = match name {
        "dynamic_mode" => (are_among("default fully off"), "default, fully or off"),
        "test_size_filters" => (are_among("small medium large enormous"), "sizes of tests"),
        "test_timeout_filters" => (are_among("short moderate long eternal"), "timeouts of tests"),
        "test_timeout" => (
            matches!(items().count(), 1 | 4) && items().all(|item| item.parse::<i32>().is_ok()),
            "one or four whole numbers",
        ),
        _ => return Ok(()),
    };
    is_valid.then_some(()).ok_or(wanted)
}

/// The settings that a command line or a `--config` sets. Variables of the default toolchain, such
/// as `BAZEL_COPTS`, are turned into the options that are closest in meaning.
pub fn added_uses(loader: &Loader, flags: &[Flag]) -> Result<Vec<Use>, Diagnostic> {
    let mut uses = Vec::new();
    let mut add = |flag: &Flag| {
        uses.extend(uses_of(loader, flag).map_err(|problem| flag.error(problem.to_string()))?);
        Ok(())
    };
    for (variable, option) in variables::OPTIONS {
        let Some((flag, text)) = variables::last_assigned(flags, variable) else { continue };
        for word in variables::split(text) {
            let name = FlagName::Option(option.to_owned());
            add(&Flag { name, value: Some(word), span: flag.span.clone() })?;
        }
    }
    let is_of_toolchain = |flag: &&Flag| {
        let variable = flag.value.as_deref().and_then(|entry| entry.split_once('='));
        flag.is("action_env") && variable.is_some_and(|(name, _)| name.starts_with("BAZEL_"))
    };
    flags.iter().filter(|flag| !is_of_toolchain(flag)).try_for_each(&mut add)?;
    if let Some(chosen) = flags.iter().rfind(|flag| flag.is("platforms")) {
        platform_flags(loader, chosen).iter().try_for_each(add)?;
    }
    Ok(uses)
}

/// What a command line sets on this machine, on top of `.bazelrc`.
pub fn configuration(loader: &Loader, words: &[String]) -> Result<Configuration, Diagnostic> {
    let host = Value::from(if cfg!(target_os = "macos") { "osx" } else { std::env::consts::OS });
    let defaults = defaults(loader)?;
    let defaults = defaults.iter().filter(|flag| flag.when.holds(&|atom| atom.holds_for(&host)));
    let defaults: Vec<Use> =
        defaults.flat_map(|flag| uses_of(loader, &flag.value).unwrap_or_default()).collect();
    let given = added_uses(loader, &loader.bazelrc.expand(words)?)?;
    let mut configuration = Configuration::new();
    for one in &given {
        let definition = match &one.setting {
            Setting::Flag(label) => Definition::of_label(loader, label)
                .map_err(|problem| one.flag.error(problem.to_string()))?,
            Setting::Option(name) => Definition::tested_option(name, loader.bazel_version),
            Setting::CompilationMode => Definition::option("compilation_mode"),
            other => Definition::new(other.clone(), Syntax::Text),
        };
        let before = if has_baseline(&one.setting) { &[] } else { defaults.as_slice() };
        let uses: Vec<&Use> =
            before.iter().chain(&given).filter(|other| other.setting == one.setting).collect();
        configuration
            .extend(definition.fold(loader, &uses)?.map(|value| (definition.setting, value)));
    }
    Ok(configuration)
}
