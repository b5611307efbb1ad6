//! Finds the settings that a list of flags sets.

use unbazel_dialect::Problem;
use unbazel_ir::{Configuration, Diagnostic, PackageId, Setting, Value};
use unbazel_loading::Loader;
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
            let is_at_hand = name.repo().is_main()
                || unbazel_loading::preludes::find(name.repo().name()).is_some();
            let actual = is_at_hand.then(|| actual(loader, &name).ok()).flatten();
            let is_python = unbazel_loading::preludes::find(name.repo().name())
                == Some("rules_python")
                && &*name.name == "python_version";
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
    Ok(settings
        .into_iter()
        .map(|(setting, text)| Use { setting, text, flag: flag.clone() })
        .collect())
}

/// What one of Bazel's options takes, if that is not `text`.
fn check_value(name: &str, text: &str) -> Result<(), &'static str> {
    let items = || text.split(',').filter(|item| !item.is_empty());
    let are_among = |words: &str| {
        items().all(|item| {
            words.split(' ').any(|it| it.eq_ignore_ascii_case(item.trim_start_matches('-')))
        })
    };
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

/// What a command line or a named configuration sets. There, the variables of the default toolchain
/// are the options that are nearest in meaning.
pub fn added_uses(loader: &Loader, flags: &[Flag]) -> Result<Vec<Use>, Diagnostic> {
    let mut uses = Vec::new();
    let mut add = |flag: &Flag| {
        uses.extend(uses_of(loader, flag).map_err(|problem| flag.error(problem.to_string()))?);
        Ok(())
    };
    for (variable, option) in variables::OPTIONS {
        let last =
            flags.iter().rev().find_map(|flag| Some((flag, variables::assigned(flag, variable)?)));
        for (flag, word) in last
            .iter()
            .flat_map(|(flag, text)| variables::split(text).into_iter().map(move |it| (flag, it)))
        {
            add(&Flag {
                name: FlagName::Option(option.to_owned()),
                value: Some(word),
                span: flag.span.clone(),
            })?;
        }
    }
    let is_of_toolchain = |flag: &&Flag| {
        let variable = flag.value.as_deref().and_then(|entry| entry.split_once('='));
        flag.is("action_env") && variable.is_some_and(|(name, _)| name.starts_with("BAZEL_"))
    };
    flags.iter().filter(|flag| !is_of_toolchain(flag)).try_for_each(&mut add)?;
    let chosen = flags.iter().rfind(|flag| flag.is("platforms"));
    chosen
        .into_iter()
        .flat_map(|flag| platform_flags(loader, flag))
        .try_for_each(|flag| add(&flag))?;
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
