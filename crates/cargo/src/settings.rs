//! The variables through which a user configures the build.

use std::collections::BTreeMap;

use proc_macro2::{Ident, Span};
use unbazel_ir::{
    Code, Configuration, Diagnostic, List, Project, Repo, Setting, SettingInfo, SettingType, Value,
};

use crate::names::{self, Names, kebab, shouted};

/// The options that the support crate reads, whether or not a condition does.
const OPTIONS: [&str; 11] = [
    "action_env",
    "copt",
    "conlyopt",
    "cxxopt",
    "linkopt",
    "test_arg",
    "test_env",
    "test_size_filters",
    "test_tag_filters",
    "test_timeout",
    "test_timeout_filters",
];

/// More such options, whose value is one text and not a list.
const TEXT_OPTIONS: [&str; 2] = ["run_under", "test_filter"];

pub const ADVICE: &str =
    "To allow another, add it under [flags] in unbazel.toml and convert again.";

pub struct Settings<'a> {
    pub project: &'a Project,
    pub all: BTreeMap<Setting, Variable>,
    folders: BTreeMap<&'a Repo, String>,
}

pub struct Variable {
    /// Without the project's prefix, and with hyphens.
    pub name: String,
    pub info: SettingInfo,
}

impl<'a> Settings<'a> {
    pub fn new(project: &'a Project) -> Self {
        let open = |setting, kind| SettingInfo {
            setting,
            kind,
            default: List::new(),
            allowed: None,
            extensible: false,
            doc: Vec::new(),
        };
        let options = OPTIONS.map(|name| open(Setting::option(name), SettingType::List));
        let texts = TEXT_OPTIONS.map(Setting::option).into_iter().chain([Setting::CompilationMode]);
        let standard = options.into_iter().chain(texts.map(|it| open(it, SettingType::Text)));
        let infos = standard.chain(project.settings.iter().cloned());
        let mut infos: Vec<SettingInfo> =
            BTreeMap::from_iter(infos.map(|info| (info.setting.clone(), info)))
                .into_values()
                .collect();
        // Bazel's own options keep their names, whatever the project calls its flags.
        infos.sort_by_key(|info| {
            !matches!(info.setting, Setting::Option(_) | Setting::CompilationMode)
        });

        let mut taken = Names::reserving(["manual", "distdir", "project"]);
        let mut all = BTreeMap::new();
        for mut info in infos {
            let wanted = match &info.setting {
                Setting::Os | Setting::Cpu | Setting::Compiler => continue,
                Setting::CompilationMode => {
                    info.allowed = Some(["fastbuild", "dbg", "opt"].map(Value::from).into());
                    "compilation-mode".to_owned()
                }
                Setting::Constraint(label) | Setting::Flag(label) => names::of_label(label),
                Setting::Define(name) => kebab(&format!("define-{name}")),
                Setting::Option(name) => kebab(name),
            };
            if info.kind == SettingType::Bool {
                info.allowed.get_or_insert_with(|| ["false", "true"].map(Value::from).into());
            }
            let name = taken.claim(&wanted, &info.setting.to_string());
            all.insert(info.setting.clone(), Variable { name, info });
        }
        let repos = project.repositories.iter().map(|repository| &repository.repo);
        let folder = |repo: &'a Repo| {
            (repo, taken.claim(&kebab(&format!("{}-source-dir", repo.name())), repo.canonical()))
        };
        Self { project, all, folders: repos.filter(|repo| !repo.is_main()).map(folder).collect() }
    }

    /// The environment variable with this name in the project.
    pub fn variable(&self, name: &str) -> String {
        shouted(&format!("{}-{name}", kebab(&self.project.name)))
    }

    /// The variable that names a folder to use for the repository.
    pub fn folder_variable(&self, repo: &Repo) -> String {
        self.variable(self.folders.get(repo).map_or(repo.name(), String::as_str))
    }

    /// The setting's static in the project's crate.
    pub fn constant(&self, setting: &Setting) -> Ident {
        let name = self
            .all
            .get(setting)
            .map_or_else(|| kebab(&setting.to_string()), |found| found.name.clone());
        Ident::new(&shouted(&name), Span::call_site())
    }

    pub fn arguments(&self, configuration: &Configuration) -> Result<Vec<String>, Diagnostic> {
        let mut arguments = Vec::from_iter(target_argument(configuration)?);
        for (setting, value) in configuration {
            if setting.acts_by_itself() && !self.all.contains_key(setting) {
                return Err(Diagnostic::error(
                    Code::Flag,
                    format!("the Cargo build has no option for {setting}"),
                ));
            }
            // A setting without a variable is one that nothing in the build reads.
            let Some(Variable { name, info }) = self.all.get(setting) else { continue };
            let is_it = |allowed: &Value| allowed.items() == value.items();
            if let Some(allowed) = info.allowed.as_ref().filter(|all| !all.iter().any(is_it)) {
                let allowed: Vec<String> =
                    allowed.iter().map(|value| format!("'{value}'")).collect();
                let message =
                    format!("{setting} is '{value}', and must be one of {}", allowed.join(", "));
                let help = info.extensible.then(|| ADVICE.to_owned());
                return Err(Diagnostic::error(Code::FlagValue, message).with_help(help));
            }
            if *setting == Setting::CompilationMode && *value == Value::from("opt") {
                arguments.push("--release".to_owned());
                continue;
            }
            let items = value.items().iter().map(String::as_str);
            let text = match info.kind {
                SettingType::List => shlex::try_join(items).ok(),
                _ => Some(items.collect::<Vec<_>>().join(",")),
            };
            let Some(text) = text.filter(|text| !text.contains(['\n', '\0'])) else {
                let message = format!("the value of {setting} does not fit on one line");
                return Err(Diagnostic::error(Code::FlagValue, message));
            };
            let text = toml_edit::Value::from(text);
            arguments.push(format!("--config=env.{}={text}", self.variable(name)));
        }
        Ok(arguments)
    }
}

fn target_argument(configuration: &Configuration) -> Result<Option<String>, Diagnostic> {
    if let Some(compiler) = configuration.get(&Setting::Compiler) {
        let message = format!("Cargo has no argument that chooses the compiler '{compiler}'");
        return Err(
            Diagnostic::error(Code::FlagValue, message).with_help("set CC and CXX".to_owned())
        );
    }
    let value = |setting| configuration.get(&setting).map(Value::to_string);
    let (os, cpu) = (value(Setting::Os), value(Setting::Cpu));
    let triple = match (os.as_deref(), cpu.as_deref()) {
        (None, None) => return Ok(None),
        (Some("linux"), Some(cpu @ ("x86_64" | "aarch64" | "s390x"))) => {
            format!("{cpu}-unknown-linux-gnu")
        }
        (Some("osx"), Some(cpu @ ("x86_64" | "aarch64"))) => format!("{cpu}-apple-darwin"),
        (Some("windows"), Some("x86_64")) => "x86_64-pc-windows-gnu".to_owned(),
        (Some("wasi"), Some("wasm32")) => "wasm32-wasip1".to_owned(),
        (Some("none") | None, Some("wasm32")) => "wasm32-unknown-unknown".to_owned(),
        (os, cpu) => {
            let (os, cpu) = (os.unwrap_or("any system"), cpu.unwrap_or("any processor"));
            let error = Diagnostic::error(
                Code::FlagValue,
                format!("no Rust target is known for {os} on {cpu}"),
            );
            return Err(
                error.with_help("leave the platform out, and give Cargo --target".to_owned())
            );
        }
    };
    Ok(Some(format!("--target={triple}")))
}
