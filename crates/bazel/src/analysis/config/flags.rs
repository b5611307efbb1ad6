//! What Bazel's flags mean: which setting each one sets, and to what.

use std::sync::Arc;

use unbazel_ir::{
    Configuration, Diagnostic, Label, PackageId, Setting, SettingType, Subject, Value,
};

use super::platforms::{defaults, platform, platform_flags};
use super::variables;
use crate::bazelrc::{BazelOption, Flag, FlagName};
use crate::loading::{AttrType, Data, Implementation, Rule};
use crate::{Problem, Workspace};

/// Bazel's own options that add up. `.bazelrc` gives their baseline, and the user adds to it.
pub(crate) const REPEATED_OPTIONS: [&str; 11] = [
    "action_env",
    "copt",
    "conlyopt",
    "cxxopt",
    "linkopt",
    "test_arg",
    "test_env",
    "host_copt",
    "host_conlyopt",
    "host_cxxopt",
    "host_linkopt",
];
/// Bazel's defaults for those of its other options that `config_setting`s test and that have one.
const OPTION_DEFAULTS: [(&str, &str); 12] = [
    ("apple_platform_type", "macos"),
    ("crosstool_top", "@bazel_tools//tools/cpp:toolchain"),
    ("dynamic_mode", "default"),
    ("strip", "sometimes"),
    ("collect_code_coverage", "false"),
    ("force_pic", "false"),
    ("stamp", "false"),
    ("embed_label", ""),
    ("workspace_status_command", ""),
    ("cross_compiling", "false"),
    ("enable_runfiles", "true"),
    ("build_runfile_links", "true"),
];
/// Bazel's other options that can be repeated, which transitions see as lists.
const LIST_OPTIONS: [&str; 8] = [
    "features",
    "host_features",
    "host_action_env",
    "extra_toolchains",
    "extra_execution_platforms",
    "modify_execution_info",
    "per_file_copt",
    "protocopt",
];
pub(super) const MAX_ALIASES: usize = 32;

pub(super) fn has_baseline(setting: &Setting) -> bool {
    matches!(setting, Setting::Option(name) if REPEATED_OPTIONS.contains(&name.as_str()))
}

pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "t" | "y" => Some(true),
        "false" | "0" | "no" | "f" | "n" => Some(false),
        _ => None,
    }
}

/// How the uses of a flag make its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Bool,
    Int,
    Text,
    Label,
    /// The last use counts, split at commas.
    Commas,
    /// Each use adds an item.
    Repeated,
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub setting: Setting,
    pub syntax: Syntax,
    pub default: Option<Value>,
    /// The values that it declares as the only ones.
    pub values: Option<Vec<Value>>,
    pub doc: Vec<String>,
}

impl Definition {
    pub fn new(setting: Setting, syntax: Syntax) -> Self {
        Self { setting, syntax, default: None, values: None, doc: Vec::new() }
    }

    pub fn define(name: &str) -> Self {
        Self::new(Setting::Define(name.to_owned()), Syntax::Text)
    }

    /// One of Bazel's own options.
    pub fn option(name: &str) -> Self {
        if name == "compilation_mode" {
            let values = Some(["fastbuild", "dbg", "opt"].map(Value::from).into());
            return Self {
                default: Some("fastbuild".into()),
                values,
                ..Self::new(Setting::CompilationMode, Syntax::Text)
            };
        }
        let default =
            OPTION_DEFAULTS.iter().find(|(option, _)| *option == name).map(|(_, default)| *default);
        let syntax = match name {
            _ if REPEATED_OPTIONS.contains(&name) || LIST_OPTIONS.contains(&name) => {
                Syntax::Repeated
            }
            _ if name.ends_with("_filters") || name.ends_with("_cpus") || name == "fat_apk_cpu" => {
                Syntax::Commas
            }
            _ if matches!(default, Some("true" | "false")) => Syntax::Bool,

            _ => Syntax::Text,
        };
        let none =
            matches!(syntax, Syntax::Repeated | Syntax::Commas).then(|| Value::Many(Vec::new()));
        let setting = if name == "compiler" { Setting::Compiler } else { Setting::option(name) };
        Self { default: default.map(Value::from).or(none), ..Self::new(setting, syntax) }
    }

    /// One of Bazel's own options, with the default that a `config_setting` finds in that Bazel.
    pub fn tested_option(name: &str, bazel_version: u32) -> Self {
        let plain = Self::option(name);
        // These follow from the platform.
        let is_platform = plain.setting.is_platform() || matches!(name, "cpu" | "host_cpu");
        let option = BazelOption::find(name).filter(|_| plain.default.is_none() && !is_platform);
        let (syntax, default) = match option.and_then(|it| it.default(bazel_version)) {
            None => return plain,
            Some("*") => (Syntax::Repeated, Value::Many(Vec::new())),
            Some(text @ ("true" | "false")) => (Syntax::Bool, text.into()),
            Some(text) => (Syntax::Text, text.into()),
        };
        Self { syntax, default: Some(default), ..plain }
    }

    /// The build setting that `label` names, through any aliases.
    pub fn of_label(workspace: &Workspace, label: &Label) -> Result<Self, Problem> {
        let rule = actual(workspace, label)?;
        let not_one = || match &rule.class.implementation {
            Implementation::Unsupported(gap) => Problem::Gap(gap.clone()),
            Implementation::Metadata => Problem::gap(
                Subject::Rule(rule.kind().to_owned()),
                "unbazel cannot use it as a setting",
            ),
            _ => Diagnostic::error(
                "flag",
                format!("{label} is a {}, not a build setting", rule.kind()),
            )
            .into(),
        };
        Self::of_rule(&rule).ok_or_else(not_one)
    }

    pub fn of_rule(rule: &Rule) -> Option<Self> {
        let syntax = match (rule.class.starlark(), rule.kind()) {
            _ if rule.class.is_open() => return None,
            (None, "compiler_flag") => return Some(Self::option("compiler")),
            (None, "label_flag" | "label_setting" | "cuda_runtime_flag") => Syntax::Label,
            (definition, _) => match definition?.build_setting? {
                setting if setting.repeated => Syntax::Repeated,
                setting if setting.kind == AttrType::StringList => Syntax::Commas,
                setting if setting.kind == AttrType::Bool => Syntax::Bool,
                setting if setting.kind == AttrType::Int => Syntax::Int,
                _ => Syntax::Text,
            },
        };
        let mut definition = Self {
            doc: rule.comment.clone(),
            ..Self::new(Setting::Flag(rule.label.clone()), syntax)
        };
        definition.default = Some(definition.of_data(rule.plain("build_setting_default")));
        // Only for skylib's own flags do we know that the attribute limits the value.
        if syntax == Syntax::Text
            && rule
                .class
                .starlark()
                .is_some_and(|class| class.package.repo.name() == "bazel_skylib")
        {
            let values: Vec<Value> = rule
                .plain("values")
                .items()
                .iter()
                .map(|value| definition.of_data(value))
                .collect();
            definition.values = Some(values).filter(|values| !values.is_empty());
        }
        Some(definition)
    }

    pub fn of_data(&self, data: &Data) -> Value {
        let text = |data: &Data| match data {
            Data::Bool(truth) => truth.to_string(),
            Data::Int(number) => number.to_string(),
            Data::Label(label) => label.to_string(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        match self.kind() {
            SettingType::List => Value::Many(data.items().iter().map(text).collect()),
            _ => Value::One(text(data)),
        }
    }

    pub fn kind(&self) -> SettingType {
        match self.syntax {
            Syntax::Bool => SettingType::Bool,
            Syntax::Int | Syntax::Text | Syntax::Label => SettingType::Text,
            Syntax::Commas | Syntax::Repeated => SettingType::List,
        }
    }

    /// One use's text as the setting holds it. A label is read in `package`.
    pub fn parse(
        &self,
        workspace: &Workspace,
        text: &str,
        package: &PackageId,
    ) -> Result<String, String> {
        let setting = &self.setting;
        let parsed = match self.syntax {
            Syntax::Bool => parse_bool(text)
                .ok_or_else(|| format!("{setting} is true or false, not '{text}'"))?
                .to_string(),
            Syntax::Int => text
                .parse::<i64>()
                .map_err(|_| format!("{setting} is a number, not '{text}'"))?
                .to_string(),
            Syntax::Label => {
                workspace.label(text, package).map_err(|error| error.to_string())?.to_string()
            }
            // Bazel reads the values of these in any case.
            Syntax::Text if matches!(setting, Setting::Option(name) if matches!(&**name, "dynamic_mode" | "strip")) => {
                text.to_lowercase()
            }
            Syntax::Text | Syntax::Commas | Syntax::Repeated => text.to_owned(),
        };
        Ok(parsed)
    }

    /// The value after some uses. `None` if there are none.
    pub fn fold(&self, workspace: &Workspace, uses: &[&Use]) -> Result<Option<Value>, Diagnostic> {
        let Some(last) = uses.last() else { return Ok(None) };
        let text = self
            .parse(workspace, &last.text, &PackageId::default())
            .map_err(|problem| last.flag.error(problem))?;
        let value = match self.syntax {
            Syntax::Repeated => Value::Many(uses.iter().map(|one| one.text.clone()).collect()),
            Syntax::Commas => Value::Many(
                text.split(',').filter(|item| !item.is_empty()).map(str::to_owned).collect(),
            ),
            _ => Value::One(text),
        };
        if let Some(values) = self.values.as_ref().filter(|values| !values.contains(&value)) {
            let values: Vec<String> = values.iter().map(ToString::to_string).collect();
            return Err(last.flag.error(format!(
                "{} is one of {}, not '{value}'",
                self.setting,
                values.join(", ")
            )));
        }
        Ok(Some(value))
    }
}

/// The rule that `label` names, through aliases that have no `select()`.
pub(crate) fn actual(workspace: &Workspace, label: &Label) -> Result<Arc<Rule>, Problem> {
    let mut current = label.clone();
    for _ in 0..MAX_ALIASES {
        let package = workspace.load_package(&current.package)?;
        let missing = || match &package.incomplete {
            Some(gap) => Problem::Gap(gap.clone()),
            None if workspace.repo_files(current.repo()).is_ok_and(|files| files.is_prelude()) => {
                Problem::gap(
                    Subject::Target(current.clone()),
                    "unbazel has no translation of this target",
                )
            }
            None => {
                Diagnostic::error("missing-target", format!("there is no target {current}")).into()
            }
        };
        let rule = package.rules.get(&current.name).ok_or_else(missing)?;
        if let Some(gap) = &rule.gap {
            return Err(gap.clone().into());
        }
        match rule.plain("actual").as_label().filter(|_| rule.is("alias")) {
            Some(next) => current = next.clone(),
            None => return Ok(rule.clone()),
        }
    }
    Err(Diagnostic::error("dependency-cycle", format!("{label} is an alias of itself")).into())
}

/// One use of a flag. `--platforms` makes one for each constraint of the platform.
#[derive(Clone)]
pub(crate) struct Use {
    pub setting: Setting,
    pub text: String,
    pub flag: Flag,
}

pub(super) fn uses_of(workspace: &Workspace, flag: &Flag) -> Result<Vec<Use>, Problem> {
    let text = flag.value.as_deref().unwrap_or("true");
    let label = |text: &str| {
        workspace.label(text, &PackageId::default()).map_err(|error| flag.error(error.to_string()))
    };
    let settings = match &flag.name {
        FlagName::Setting(name) => {
            // Another repository is not fetched just because a configuration names one of its flags.
            let name = label(name)?;
            let is_at_hand =
                name.repo().is_main() || crate::preludes::find(name.repo().name()).is_some();
            let actual = is_at_hand.then(|| actual(workspace, &name).ok()).flatten();
            let is_python = crate::preludes::find(name.repo().name()) == Some("rules_python")
                && &*name.name == "python_version";
            let text =
                if is_python { crate::analysis::rules::python::minor_version(text) } else { text };
            vec![(Setting::Flag(actual.map_or(name, |rule| rule.label.clone())), text.to_owned())]
        }
        FlagName::Option(name) if name == "define" => {
            let (name, value) = text
                .split_once('=')
                .ok_or_else(|| flag.error(format!("--define takes NAME=VALUE, not '{text}'")))?;
            vec![(Setting::Define(name.to_owned()), value.to_owned())]
        }
        FlagName::Option(name) if name == "platforms" && !text.is_empty() => {
            platform(workspace, &label(text)?, 0)?.constraints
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
pub(super) fn added_uses(workspace: &Workspace, flags: &[Flag]) -> Result<Vec<Use>, Diagnostic> {
    let mut uses = Vec::new();
    let mut add = |flag: &Flag| {
        uses.extend(uses_of(workspace, flag).map_err(|problem| flag.error(problem.to_string()))?);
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
        .flat_map(|flag| platform_flags(workspace, flag))
        .try_for_each(|flag| add(&flag))?;
    Ok(uses)
}

/// The setting that a `constraint_value` belongs to, and the value as that setting holds it.
pub(super) fn constraint(
    workspace: &Workspace,
    value: &Rule,
) -> Result<(Definition, String), Problem> {
    let not_one = || {
        value.error(
            "analysis",
            format!("{} is a {}, not a constraint_value", value.label, value.kind()),
        )
    };
    let setting =
        actual(workspace, value.plain("constraint_setting").as_label().ok_or_else(not_one)?)?;
    let builtin = match (setting.label.repo().name(), setting.label.package.path.as_str()) {
        ("platforms", "os") => Some(Setting::Os),
        ("platforms", "cpu") => Some(Setting::Cpu),
        _ => None,
    };
    if let Some(builtin) = builtin {
        let is_standard = value.label.repo() == setting.label.repo();
        let name = if is_standard { value.label.name.to_string() } else { value.label.to_string() };
        return Ok((Definition::new(builtin, Syntax::Text), name));
    }
    let default = setting
        .plain("default_constraint_value")
        .as_label()
        .map(|label| Value::One(label.to_string()));
    let definition = Definition::new(Setting::Constraint(setting.label.clone()), Syntax::Text);
    Ok((
        Definition { default, doc: setting.comment.clone(), ..definition },
        value.label.to_string(),
    ))
}

/// What a command line sets on this machine, on top of `.bazelrc`.
pub(crate) fn configuration(
    workspace: &Workspace,
    words: &[String],
) -> Result<Configuration, Diagnostic> {
    let host = Value::from(if cfg!(target_os = "macos") { "osx" } else { std::env::consts::OS });
    let defaults = defaults(workspace)?;
    let defaults = defaults.iter().filter(|flag| flag.when.holds(&|atom| atom.holds_for(&host)));
    let defaults: Vec<Use> =
        defaults.flat_map(|flag| uses_of(workspace, &flag.value).unwrap_or_default()).collect();
    let given = added_uses(workspace, &workspace.bazelrc.expand(words)?)?;
    let mut configuration = Configuration::new();
    for one in &given {
        let definition = match &one.setting {
            Setting::Flag(label) => Definition::of_label(workspace, label)
                .map_err(|problem| one.flag.error(problem.to_string()))?,
            Setting::Option(name) => Definition::tested_option(name, workspace.bazel_version),
            Setting::CompilationMode => Definition::option("compilation_mode"),
            other => Definition::new(other.clone(), Syntax::Text),
        };
        let before = if has_baseline(&one.setting) { &[] } else { defaults.as_slice() };
        let uses: Vec<&Use> =
            before.iter().chain(&given).filter(|other| other.setting == one.setting).collect();
        configuration
            .extend(definition.fold(workspace, &uses)?.map(|value| (definition.setting, value)));
    }
    Ok(configuration)
}
