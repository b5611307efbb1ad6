//! What Bazel's flags mean: which setting each one sets, and to what.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use unbazel_dialect::Problem;
use unbazel_ir::trace::Key;
use unbazel_ir::{
    Code, Configuration, Diagnostic, FastSet, Label, PackageId, Setting, SettingType, Subject,
    Value, Variant,
};
use unbazel_loading::{AttrType, Data, Implementation, Loader, Purpose, Rule};
use unbazel_options::{BazelOption, Flag, parse_bool};

/// Bazel's own options that accumulate. `.bazelrc` gives their baseline, and the user adds to it.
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
const LIST_OPTIONS: [&str; 9] = [
    "distdir",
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

/// How the occurrences of a flag on a command line combine into its value.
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
    /// The allowed values, if the setting restricts them.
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
            let plain = Self::new(Setting::CompilationMode, Syntax::Text);
            return Self { default: Some("fastbuild".into()), values, ..plain };
        }
        let default =
            OPTION_DEFAULTS.iter().find(|(option, _)| *option == name).map(|(_, default)| *default);
        let is_repeated = REPEATED_OPTIONS.contains(&name) || LIST_OPTIONS.contains(&name);
        let is_list =
            name.ends_with("_filters") || name.ends_with("_cpus") || name == "fat_apk_cpu";
        let syntax = match default {
            _ if is_repeated => Syntax::Repeated,
            _ if is_list => Syntax::Commas,
            Some("true" | "false") => Syntax::Bool,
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
        let kind = rule.kind();
        Self::of_rule(&rule).ok_or_else(|| match &rule.class.implementation {
            Implementation::Unsupported(gap) => Problem::Gap(gap.clone()),
            Implementation::Metadata => {
                Problem::gap(Subject::Rule(kind.to_owned()), "unbazel cannot use it as a setting")
            }
            _ => error(Code::Flag, format!("{label} is a {kind}, not a build setting")),
        })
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
        let mut definition = Self::new(Setting::Flag(rule.label.clone()), syntax);
        definition.doc = rule.comment.clone();
        definition.default = Some(definition.of_data(rule.plain("build_setting_default")));
        // Only for skylib's own flags do we know that the attribute limits the value.
        let is_skylib =
            rule.class.starlark().is_some_and(|it| it.package.repo.name() == "bazel_skylib");
        let values = rule.plain("values").items();
        if syntax == Syntax::Text && is_skylib && !values.is_empty() {
            definition.values = Some(values.iter().map(|it| definition.of_data(it)).collect());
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

    /// Normalises the text of one occurrence. A label is resolved relative to `package`.
    pub fn parse(
        &self,
        loader: &Loader,
        text: &str,
        package: &PackageId,
    ) -> Result<String, String> {
        let setting = &self.setting;
        let is_not = |wanted| format!("{setting} is {wanted}, not '{text}'");
        // Bazel reads the values of these options case-insensitively.
        let ignores_case =
            matches!(setting, Setting::Option(it) if it == "dynamic_mode" || it == "strip");
        Ok(match self.syntax {
            Syntax::Bool => parse_bool(text).ok_or_else(|| is_not("true or false"))?.to_string(),
            Syntax::Int => text.parse::<i64>().map_err(|_| is_not("a number"))?.to_string(),
            Syntax::Label => loader.label(text, package).map_err(|it| it.to_string())?.to_string(),
            Syntax::Text if ignores_case => text.to_lowercase(),
            Syntax::Text | Syntax::Commas | Syntax::Repeated => text.to_owned(),
        })
    }

    /// The value after some uses. `None` if there are none.
    pub fn fold(&self, loader: &Loader, uses: &[&Use]) -> Result<Option<Value>, Diagnostic> {
        let Some(last) = uses.last() else { return Ok(None) };
        let text = self.parse(loader, &last.text, &PackageId::default());
        let text = text.map_err(|problem| last.flag.error(problem))?;
        let value = match self.syntax {
            Syntax::Repeated => Value::Many(uses.iter().map(|one| one.text.clone()).collect()),
            Syntax::Commas => Value::Many(
                text.split(',').filter(|item| !item.is_empty()).map(str::to_owned).collect(),
            ),
            _ => Value::One(text),
        };
        if let Some(values) = self.values.as_ref().filter(|values| !values.contains(&value)) {
            let values = Vec::from_iter(values.iter().map(ToString::to_string)).join(", ");
            let problem = format!("{} is one of {values}, not '{value}'", self.setting);
            return Err(last.flag.error(problem));
        }
        Ok(Some(value))
    }
}

pub(crate) fn error(code: Code, message: String) -> Problem {
    Diagnostic::error(code, message).into()
}

/// The rule that `label` names, through aliases that have no `select()`.
pub fn actual(loader: &Loader, label: &Label) -> Result<Arc<Rule>, Problem> {
    let mut current = label.clone();
    for _ in 0..MAX_ALIASES {
        current = loader.supplemented_target(&current).unwrap_or(current);
        loader.files.note(Key::name(&current));
        let package = loader.load_package(&current.package)?;
        let missing = || match &package.incomplete {
            Some(gap) => Problem::Gap(gap.clone()),
            None if loader.repo_files(current.repo()).is_ok_and(|files| files.is_prelude()) => {
                let reason = "unbazel has no translation of this target";
                Problem::gap(Subject::Target(current.clone()), reason)
            }
            None if loader.has_chosen_source(current.repo()) => Problem::gap(
                Subject::Target(current.clone()),
                "the pinned source has no such target",
            ),
            None => error(Code::MissingTarget, format!("there is no target {current}")),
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
    Err(error(Code::DependencyCycle, format!("{label} is an alias of itself")))
}

/// One use of a flag. `--platforms` makes one for each constraint of the platform.
#[derive(Clone)]
pub struct Use {
    pub setting: Setting,
    pub text: String,
    pub flag: Flag,
}

/// `3.12` for `3.12.1`. The patch level is dropped, since the user supplies the interpreter.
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
    const OPTIONS: [&str; 6] = ["copt", "conlyopt", "cxxopt", "linkopt", "cpu", "crosstool_top"];
    match setting {
        Setting::Option(name) => OPTIONS.contains(&name.as_str()),
        Setting::CompilationMode | Setting::Os | Setting::Cpu | Setting::Compiler => true,
        _ => false,
    }
}

/// The configuration that has these pins, under a name that follows from them.
pub fn variant_of(pins: Configuration) -> Variant {
    // Equal variants are one allocation, so that comparing them reads no pin.
    static KNOWN: LazyLock<Mutex<FastSet<Variant>>> = LazyLock::new(Mutex::default);
    let described: String =
        pins.iter().map(|(setting, value)| format!("{setting}={value}\n")).collect();
    let variant =
        Variant::new(format!("st-{}", &blake3::hash(described.as_bytes()).to_hex()[..8]), pins);
    let mut known = KNOWN.lock();
    known.insert(variant.clone());
    known.get(&variant).cloned().unwrap_or(variant)
}
