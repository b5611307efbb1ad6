//! What Bazel's flags mean: which setting each one sets, and to what.

use std::sync::Arc;
use unbazel_ir::Value;

use unbazel_dialect::Problem;
use unbazel_ir::{
    Code, Configuration, Diagnostic, Label, PackageId, Setting, SettingType, Subject, Variant,
};
use unbazel_loading::{AttrType, Data, Implementation, Loader, Purpose, Rule};
use unbazel_options::{BazelOption, Flag, parse_bool};

/// Bazel's own options that add up. `.bazelrc` gives their baseline, and the user adds to it.
pub const REPEATED_OPTIONS: [&str; 11] = [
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
pub const MAX_ALIASES: usize = 32;

pub fn has_baseline(setting: &Setting) -> bool {
    matches!(setting, Setting::Option(name) if REPEATED_OPTIONS.contains(&name.as_str()))
}

/// How the uses of a flag make its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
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
pub struct Definition {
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
    pub fn of_label(loader: &Loader, label: &Label) -> Result<Self, Problem> {
        let rule = actual(loader, label)?;
        let not_one = || match &rule.class.implementation {
            Implementation::Unsupported(gap) => Problem::Gap(gap.clone()),
            Implementation::Metadata => Problem::gap(
                Subject::Rule(rule.kind().to_owned()),
                "unbazel cannot use it as a setting",
            ),
            _ => Diagnostic::error(
                Code::Flag,
                format!("{label} is a {}, not a build setting", rule.kind()),
            )
            .into(),
        };
        Self::of_rule(&rule).ok_or_else(not_one)
    }

    pub fn of_rule(rule: &Rule) -> Option<Self> {
        let syntax = match (rule.class.starlark(), rule.class.purpose) {
            _ if rule.class.is_open() => return None,
            (_, Purpose::CompilerFlag) => return Some(Self::option("compiler")),
            (_, Purpose::LabelSetting) => Syntax::Label,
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
        loader: &Loader,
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
                loader.label(text, package).map_err(|error| error.to_string())?.to_string()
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
    pub fn fold(&self, loader: &Loader, uses: &[&Use]) -> Result<Option<Value>, Diagnostic> {
        let Some(last) = uses.last() else { return Ok(None) };
        let text = self
            .parse(loader, &last.text, &PackageId::default())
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
pub fn actual(loader: &Loader, label: &Label) -> Result<Arc<Rule>, Problem> {
    let mut current = label.clone();
    for _ in 0..MAX_ALIASES {
        let package = loader.load_package(&current.package)?;
        let missing = || match &package.incomplete {
            Some(gap) => Problem::Gap(gap.clone()),
            None if loader.repo_files(current.repo()).is_ok_and(|files| files.is_prelude()) => {
                Problem::gap(
                    Subject::Target(current.clone()),
                    "unbazel has no translation of this target",
                )
            }
            None => Diagnostic::error(Code::MissingTarget, format!("there is no target {current}"))
                .into(),
        };
        let rule = package.rules.get(&current.name).ok_or_else(missing)?;
        if let Some(gap) = &rule.gap {
            return Err(gap.clone().into());
        }
        match rule.plain("actual").as_label().filter(|_| rule.is(Purpose::Alias)) {
            Some(next) => current = next.clone(),
            None => return Ok(rule.clone()),
        }
    }
    Err(Diagnostic::error(Code::DependencyCycle, format!("{label} is an alias of itself")).into())
}

/// One use of a flag. `--platforms` makes one for each constraint of the platform.
#[derive(Clone)]
pub struct Use {
    pub setting: Setting,
    pub text: String,
    pub flag: Flag,
}

/// `3.12` for `3.12.1`. Our flag has no more of a version, since the builder supplies the interpreter.
pub fn minor_version(version: &str) -> &str {
    version.match_indices('.').nth(1).map_or(version, |(end, _)| &version[..end])
}

/// Whether a transition that pins this setting changes how C and C++ are compiled.
pub fn affects_compiler(setting: &Setting) -> bool {
    const READ_ELSEWHERE: [&str; 4] =
        ["custom_malloc", "dynamic_mode", "features", "per_file_copt"];
    gives_options(setting)
        || matches!(setting, Setting::Option(name) if READ_ELSEWHERE.contains(&name.as_str()))
}

pub fn gives_options(setting: &Setting) -> bool {
    match setting {
        Setting::Option(name) => matches!(
            name.as_str(),
            "copt" | "conlyopt" | "cxxopt" | "linkopt" | "cpu" | "crosstool_top"
        ),
        other => matches!(
            other,
            Setting::CompilationMode | Setting::Os | Setting::Cpu | Setting::Compiler
        ),
    }
}

/// The configuration that has these pins, under a name that follows from them.
pub fn variant_of(pins: Configuration) -> Variant {
    let described: String =
        pins.iter().map(|(setting, value)| format!("{setting}={value}\n")).collect();
    Variant::new(format!("st-{}", &blake3::hash(described.as_bytes()).to_hex()[..8]), pins)
}
