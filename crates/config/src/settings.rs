//! The settings that a conversion has met: their defaults, and the values that the workspace names.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use indexmap::IndexSet;
use parking_lot::Mutex;
use unbazel_dialect::{Problem, oracle};
use unbazel_ir::trace::{self, Key};
use unbazel_ir::{
    Atom, Condition, Configuration, Diagnostic, Expr, FastMap, Label, List, PackageId, Setting,
    SettingInfo, SettingType, Truths, Value,
};
use unbazel_loading::{Data, Loader, Package, Purpose};

use crate::cc_toolchains::{CcToolchains, ToolchainConfig};
use crate::flags::{Definition, Syntax, Use, has_baseline};
use crate::platforms::defaults;
use crate::uses::{by_setting, uses_of};

const TEST_OPTIONS: [&str; 5] =
    ["run_under", "test_filter", "test_lang_filters", "test_timeout", "test_timeout_filters"];
const ANALYSIS_OPTIONS: [&str; 4] =
    ["build_tag_filters", "custom_malloc", "dynamic_mode", "per_file_copt"];

#[derive(Default)]
pub struct Settings {
    /// What `.bazelrc` gives every build.
    pub defaults: HashMap<Setting, List<Use>>,
    /// For each setting, its uses in each named configuration.
    configs: HashMap<Setting, Vec<Vec<Use>>>,
    /// The values that `config_setting`s test, each with its package.
    tested: HashMap<Setting, Vec<(String, PackageId)>>,
    declared: Mutex<FastMap<Setting, Arc<Declared>>>,
    /// The settings that the output depends on, each with whether its set of values is closed.
    used: Mutex<BTreeMap<Setting, bool>>,
    /// The answers of [`Settings::holds_by_default`].
    by_default: Mutex<Truths>,
    /// Whether the default build has only tests, and what they need.
    pub builds_tests_only: bool,
    /// Whether a `--define` has turned up since the start.
    has_late_defines: AtomicBool,
    /// Set before any target is analysed, other than those of the toolchains themselves.
    pub toolchains: OnceLock<CcToolchains>,
    /// The settings that the edge to a tool pins. This is set together with `toolchains`.
    pub exec_pins: OnceLock<Configuration>,
}

/// A value that a `config_setting` tests, with its setting and the package that it is written in.
pub type Tested = (Setting, String, PackageId);

pub struct Declared {
    pub definition: Definition,
    pub default: List<Value>,
    /// The setting's default, and each value that the workspace mentions for it.
    pub named: Arc<[Value]>,
}

impl Declared {
    /// Whether it has a value even if the user gives none.
    pub fn is_always_set(&self) -> bool {
        self.default.iter().any(|value| value.when.is_always())
    }
}

impl Settings {
    /// `tested` has the values that the `config_setting`s of the requested packages test.
    pub fn new(loader: &Loader, tested: Vec<Tested>) -> Result<Self, Diagnostic> {
        let builds_tests_only = loader.bazelrc.switch("build_tests_only") == Some(true);
        let mut settings = Self { builds_tests_only, ..Self::default() };
        for flag in defaults(loader)? {
            let uses = match uses_of(loader, &flag.value) {
                Ok(uses) => uses,
                // Only a platform can be unavailable, and `review` reports that.
                Err(Problem::Gap(_)) => continue,
                Err(Problem::Error(error)) if error.span.is_some() => return Err(error),
                Err(Problem::Error(error)) => return Err(flag.value.error(error.message)),
            };
            for one in uses {
                let uses = settings.defaults.entry(one.setting.clone()).or_default();
                uses.push(flag.when.clone(), one);
            }
        }
        let mut configs: Vec<_> =
            loader.bazelrc.configs().iter().map(|(_, flags)| flags.clone()).collect();
        for words in &loader.options.flag_values {
            configs.push(loader.bazelrc.expand(words)?);
        }
        for flags in configs {
            // A platform may lie in a repository that nothing else needs, and names no free-form value.
            let flags = flags.iter().filter(|flag| !flag.is("platforms"));
            let uses = flags.flat_map(|flag| uses_of(loader, flag).unwrap_or_default());
            for (setting, uses) in by_setting(uses) {
                settings.configs.entry(setting).or_default().push(uses);
            }
        }
        for (setting, text, package) in tested {
            settings.tested.entry(setting).or_default().push((text, package));
        }
        let defines =
            settings.defaults.keys().chain(settings.configs.keys()).chain(settings.tested.keys());
        for name in BTreeSet::from_iter(defines.filter_map(define_name)) {
            settings.declare(loader, Definition::define(name))?;
        }
        for name in ["compilation_mode", "test_size_filters", "test_tag_filters"] {
            let declared = settings.declare(loader, Definition::option(name))?;
            settings.mark(&declared.definition.setting, false);
        }
        for name in ["stamp", "embed_label", "workspace_status_command", "cross_compiling"] {
            settings.declare(loader, Definition::option(name))?;
        }
        // The generated build reads the first of these itself, and analysis reads the others.
        for name in TEST_OPTIONS.into_iter().chain(ANALYSIS_OPTIONS) {
            if settings.is_mentioned(&Setting::option(name)) {
                let declared = settings.declare(loader, Definition::option(name))?;
                if TEST_OPTIONS.contains(&name) {
                    settings.mark(&declared.definition.setting, false);
                }
            }
        }
        let features = Setting::option("features");
        if settings.configs.contains_key(&features) {
            settings.declare(loader, Definition::option("features"))?;
            settings.mark(&features, true);
        }
        *settings.has_late_defines.get_mut() = false;
        Ok(settings)
    }

    /// Whether the `--define`s that a rule sees may depend on the order in which targets are analysed.
    pub fn has_late_defines(&self) -> bool {
        self.has_late_defines.load(Ordering::Relaxed)
    }

    /// Notes that a rule acts on whether a `--define` is known.
    pub fn note_listing(&self) {
        trace::note(Key::LISTS_DEFINES);
    }

    /// Whether `.bazelrc` or `unbazel.toml` gives it any value.
    pub fn is_mentioned(&self, setting: &Setting) -> bool {
        self.defaults.contains_key(setting) || self.is_configured(setting)
    }

    /// The Starlark flags that `.bazelrc` or `unbazel.toml` gives a value, sorted.
    pub fn mentioned_flags(&self) -> BTreeSet<&Label> {
        let mentioned = self.defaults.keys().chain(self.configs.keys());
        mentioned
            .filter_map(|it| if let Setting::Flag(flag) = it { Some(flag) } else { None })
            .collect()
    }

    /// The workspace's own C++ toolchains, each where it is the one that Bazel chooses.
    pub fn cc_toolchains(&self) -> &List<Arc<ToolchainConfig>> {
        static NONE: LazyLock<CcToolchains> = LazyLock::new(CcToolchains::default);
        &self.toolchains.get().unwrap_or(&NONE).own
    }

    /// Whether a named configuration sets it.
    pub fn is_configured(&self, setting: &Setting) -> bool {
        self.configs.contains_key(setting)
    }

    /// What `.bazelrc` gives a repeated option.
    pub fn baseline(&self, option: &str) -> List<String> {
        let uses = self.defaults.get(&Setting::option(option));
        uses.map(|uses| uses.map(|one| one.text.clone())).unwrap_or_default()
    }

    pub fn get(&self, setting: &Setting) -> Option<Arc<Declared>> {
        self.declared.lock().get(setting).cloned()
    }

    /// The names that `--define` is given for anywhere in the workspace.
    pub fn defines(&self) -> Vec<String> {
        self.note_listing();
        let declared = self.declared.lock();
        let names = BTreeSet::from_iter(declared.keys().filter_map(define_name));
        names.into_iter().map(str::to_owned).collect()
    }

    pub fn declare(
        &self,
        loader: &Loader,
        definition: Definition,
    ) -> Result<Arc<Declared>, Diagnostic> {
        let setting = &definition.setting;
        // Rules can list the `--define`s, and a named configuration sets only what is declared.
        let is_shown = match setting {
            Setting::Define(_) => !self.is_mentioned(setting) && !self.tested.contains_key(setting),
            _ => self.is_configured(setting),
        };
        if is_shown {
            trace::note(Key::effect("declared", setting));
        }
        if let Some(known) = self.get(setting) {
            return Ok(known);
        }
        self.has_late_defines.fetch_or(matches!(setting, Setting::Define(_)), Ordering::Relaxed);
        let none = List::new();
        let from_rc =
            self.defaults.get(setting).filter(|_| !has_baseline(setting)).unwrap_or(&none);
        let bases =
            oracle::explore(&Condition::ALWAYS, || oracle::pick(from_rc)).unwrap_or_default();
        let mut given = List::new();
        for base in &bases {
            let value = definition.fold(loader, &base.value)?;
            given.extend(value.map(|value| (base.when.clone(), value)));
        }
        let given = given.merged();
        let is_given = given.iter().any(|value| value.when.is_always());
        let mut default = List::always(definition.default.clone().filter(|_| !is_given));
        default.extend(given);

        let mut named: IndexSet<Value> =
            default.values().cloned().chain(definition.default.clone()).collect();
        for base in bases.values() {
            for config in self.configs.get(setting).into_iter().flatten() {
                let uses: Vec<_> = base.iter().copied().chain(config).collect();
                // Ignore errors, since an unused configuration may well be invalid.
                named.extend(definition.fold(loader, &uses).ok().flatten());
            }
        }
        let mut tested = self.tested.get(setting).cloned().unwrap_or_default();
        if let Setting::Flag(label) = setting
            && definition.syntax != Syntax::Bool
            && let Ok(package) = loader.load_package(&label.package)
        {
            let beside = tested_in(&package).into_iter().filter(|(other, ..)| other == setting);
            tested.extend(beside.map(|(_, text, package)| (text, package)));
        }
        let is_list = definition.kind() == SettingType::List;
        for (text, package) in tested {
            let Ok(text) = definition.parse(loader, &text, &package) else { continue };
            named.insert(if is_list { Value::Many(vec![text]) } else { Value::One(text) });
        }
        let named = match (&definition.values, definition.syntax) {
            (Some(values), _) => values.as_slice().into(),
            (None, Syntax::Bool) => ["true", "false"].map(Value::from).into(),
            (None, _) => named.into_iter().collect(),
        };
        let declared = Arc::new(Declared { definition, default, named });
        self.declared.lock().insert(declared.definition.setting.clone(), declared.clone());
        Ok(declared)
    }

    /// Whether a plain `bazel build` on Linux satisfies `condition`. The platform is fixed, so that
    /// the answer is the same on every machine.
    pub fn holds_by_default(&self, condition: &Condition) -> bool {
        let truth = |atom: &Atom| self.is_default(atom);
        match condition.expr() {
            Expr::Always | Expr::Never | Expr::Atom(_) => condition.holds(&truth),
            _ => condition.holds_knowing(&truth, &mut self.by_default.lock()),
        }
    }

    fn is_default(&self, atom: &Atom) -> bool {
        let default = || {
            let declared = self.get(&atom.setting)?;
            let holds = |when: &Condition| when.holds(&|atom| self.is_default(atom));
            declared.default.iter().rfind(|it| holds(&it.when)).map(|it| it.value.clone())
        };
        let value = atom.setting.usual_value().map(Value::from).or_else(default);
        value.is_some_and(|value| atom.holds_for(&value))
    }

    /// Makes a setting an option of the converted build. A closed one takes only its named values.
    pub fn mark(&self, setting: &Setting, closed: bool) {
        if !setting.is_platform() {
            trace::note(Key::effect("option", (setting, closed)));
            *self.used.lock().entry(setting.clone()).or_default() |= closed;
        }
    }

    pub fn infos(&self) -> Vec<SettingInfo> {
        let info = |(setting, closed): (&Setting, &bool)| {
            let declared = self.get(setting)?;
            let definition = &declared.definition;
            let extensible =
                *closed && definition.values.is_none() && definition.syntax != Syntax::Bool;
            Some(SettingInfo {
                setting: setting.clone(),
                kind: definition.kind(),
                default: declared.default.clone(),
                allowed: (extensible || definition.values.is_some())
                    .then(|| declared.named.to_vec()),
                extensible,
                doc: definition.doc.clone(),
            })
        };
        self.used.lock().iter().filter_map(info).collect()
    }
}

fn define_name(setting: &Setting) -> Option<&str> {
    if let Setting::Define(name) = setting { Some(name) } else { None }
}

/// The flags and defines that a package's `config_setting`s test, with the values that they want.
pub fn tested_in(package: &Package) -> Vec<Tested> {
    let mut tested = Vec::new();
    for rule in package.rules.values().filter(|rule| rule.is(Purpose::ConfigSetting)) {
        for attr in ["values", "define_values", "flag_values"] {
            for (key, value) in rule.plain(attr).entries() {
                let value = value.as_str().unwrap_or_default();
                let (setting, value) = match (attr, key) {
                    (_, Data::Label(label)) => (Setting::Flag(label.clone()), value),
                    ("define_values", Data::Str(name)) => (Setting::Define(name.clone()), value),
                    (_, Data::Str(name)) if name == "define" => {
                        let Some((name, value)) = value.split_once('=') else { continue };
                        (Setting::Define(name.to_owned()), value)
                    }
                    (_, Data::Str(name)) => (Setting::option(name), value),
                    _ => continue,
                };
                tested.push((setting, value.to_owned(), package.id.clone()));
            }
        }
    }
    tested
}

/// The condition under which the compiler is called `wanted`. `detected` is that condition for the
/// user's compiler, and gives way where a workspace toolchain declares a name of its own.
pub fn has_compiler(settings: &Settings, wanted: &str, detected: Condition) -> Condition {
    const FAMILIES: [&str; 6] = ["clang", "clang-cl", "emscripten", "gcc", "mingw-gcc", "msvc-cl"];
    let custom = |name: &String| !FAMILIES.contains(&name.as_str());
    let names = settings.cc_toolchains().filter_map(|config| config.name.clone().filter(custom));
    let is_named = names.filter_map(|name| (name == wanted).then_some(())).when_any();
    is_named.or(&detected.and(&!names.when_any()))
}
