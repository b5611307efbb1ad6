//! The settings that a conversion has met: their defaults, and the values that the workspace names.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};

use indexmap::IndexSet;
use parking_lot::Mutex;
use unbazel_dialect::{Problem, oracle};
use unbazel_ir::{
    Condition, Diagnostic, List, PackageId, Setting, SettingInfo, SettingType, Value,
};
use unbazel_loading::{Data, Loader, Package, Purpose};

use crate::cc_toolchains::{CcToolchains, ToolchainConfig};
use crate::flags::{Definition, Syntax, Use, has_baseline};
use crate::platforms::defaults;
use crate::uses::uses_of;

const TEST_OPTIONS: [&str; 5] =
    ["run_under", "test_filter", "test_lang_filters", "test_timeout", "test_timeout_filters"];
const ANALYSIS_OPTIONS: [&str; 4] =
    ["build_tag_filters", "custom_malloc", "dynamic_mode", "per_file_copt"];

pub struct Settings {
    /// What `.bazelrc` gives every build.
    pub defaults: HashMap<Setting, List<Use>>,
    /// For each setting, its uses in each named configuration.
    configs: HashMap<Setting, Vec<Vec<Use>>>,
    /// The values that `config_setting`s test, each with its package.
    tested: HashMap<Setting, Vec<(String, PackageId)>>,
    declared: Mutex<BTreeMap<Setting, Arc<Declared>>>,
    /// Those that the output depends on, and whether it needs to know all their values.
    used: Mutex<BTreeMap<Setting, bool>>,
    /// Whether a rule has asked which `--define`s there are, and whether one has turned up since the start.
    lists_defines: AtomicBool,
    has_late_defines: AtomicBool,
    /// Set before any target is analysed, other than those of the toolchains themselves.
    pub toolchains: OnceLock<CcToolchains>,
    /// What the edge to a tool pins. It is set together with `toolchains`.
    pub exec_pins: OnceLock<unbazel_ir::Configuration>,
}

pub struct Declared {
    pub definition: Definition,
    pub default: List<Value>,
    /// Its default, and each value that the workspace names.
    pub named: Arc<[Value]>,
}

impl Declared {
    /// Whether it has a value even if the user gives none.
    pub fn is_always_set(&self) -> bool {
        self.default.iter().any(|value| value.when.is_always())
    }
}

impl Settings {
    /// `packages` are searched for the values that their `config_setting`s test.
    pub fn new(loader: &Loader, packages: &[Arc<Package>]) -> Result<Self, Diagnostic> {
        let mut settings = Self {
            defaults: HashMap::new(),
            configs: HashMap::new(),
            tested: HashMap::new(),
            declared: Mutex::default(),
            used: Mutex::default(),
            lists_defines: AtomicBool::new(false),
            has_late_defines: AtomicBool::new(false),
            toolchains: OnceLock::new(),
            exec_pins: OnceLock::new(),
        };
        for flag in defaults(loader)? {
            match uses_of(loader, &flag.value) {
                Ok(uses) => uses.into_iter().for_each(|one| {
                    settings
                        .defaults
                        .entry(one.setting.clone())
                        .or_default()
                        .push(flag.when.clone(), one)
                }),
                // Only a platform can be out of reach, and `review` reports that.
                Err(Problem::Gap(_)) => {}
                Err(Problem::Error(error)) => {
                    return Err(if error.span.is_some() {
                        error
                    } else {
                        flag.value.error(error.message)
                    });
                }
            }
        }
        let mut configs: Vec<_> =
            loader.bazelrc.configs().into_iter().map(|(_, flags)| flags).collect();
        for words in &loader.options.flag_values {
            configs.push(loader.bazelrc.expand(words)?);
        }
        for flags in configs {
            // A platform may lie in a repository that nothing else needs, and names no free-form value.
            let uses = flags
                .iter()
                .filter(|flag| !flag.is("platforms"))
                .flat_map(|flag| uses_of(loader, flag).unwrap_or_default());
            let mut by_setting: BTreeMap<Setting, Vec<Use>> = BTreeMap::new();
            uses.for_each(|one| by_setting.entry(one.setting.clone()).or_default().push(one));
            by_setting.into_iter().for_each(|(setting, uses)| {
                settings.configs.entry(setting).or_default().push(uses)
            });
        }
        for (setting, text, package) in packages.iter().flat_map(|package| tested_in(package)) {
            settings.tested.entry(setting).or_default().push((text, package));
        }
        let defines =
            settings.defaults.keys().chain(settings.configs.keys()).chain(settings.tested.keys());
        let defines: BTreeSet<&String> = defines
            .filter_map(
                |setting| if let Setting::Define(name) = setting { Some(name) } else { None },
            )
            .collect();
        for name in defines {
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

    /// Whether what some target has learnt here may depend on which were analysed before it.
    pub fn depends_on_order(&self) -> bool {
        self.lists_defines.load(Ordering::Relaxed) && self.has_late_defines.load(Ordering::Relaxed)
    }

    /// Notes that a rule acts on whether a `--define` is known.
    pub fn note_listing(&self) {
        self.lists_defines.store(true, Ordering::Relaxed);
    }

    /// Whether `.bazelrc` or `unbazel.toml` gives it any value.
    pub fn is_mentioned(&self, setting: &Setting) -> bool {
        self.defaults.contains_key(setting) || self.is_configured(setting)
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
        self.defaults
            .get(&Setting::option(option))
            .map(|uses| uses.map(|one| one.text.clone()))
            .unwrap_or_default()
    }

    pub fn get(&self, setting: &Setting) -> Option<Arc<Declared>> {
        self.declared.lock().get(setting).cloned()
    }

    /// The names that `--define` is given for anywhere in the workspace.
    pub fn defines(&self) -> Vec<String> {
        self.note_listing();
        let declared = self.declared.lock();
        declared
            .keys()
            .filter_map(
                |setting| {
                    if let Setting::Define(name) = setting { Some(name.clone()) } else { None }
                },
            )
            .collect()
    }

    pub fn declare(
        &self,
        loader: &Loader,
        definition: Definition,
    ) -> Result<Arc<Declared>, Diagnostic> {
        let setting = &definition.setting;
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
            given.extend(
                definition.fold(loader, &base.value)?.map(|value| (base.when.clone(), value)),
            );
        }
        let given = given.merged();
        let mut default = List::always(
            definition
                .default
                .clone()
                .filter(|_| !given.iter().any(|value| value.when.is_always())),
        );
        default.extend(given);

        let mut named: IndexSet<Value> =
            default.values().cloned().chain(definition.default.clone()).collect();
        for (base, config) in bases.values().flat_map(|base| {
            self.configs.get(setting).into_iter().flatten().map(move |config| (base, config))
        }) {
            // A configuration that nobody uses may well be wrong.
            named.extend(
                definition
                    .fold(loader, &base.iter().copied().chain(config).collect::<Vec<_>>())
                    .ok()
                    .flatten(),
            );
        }
        let beside = if let Setting::Flag(label) = setting {
            loader.load_package(&label.package).ok()
        } else {
            None
        };
        let beside = beside
            .iter()
            .flat_map(|package| tested_in(package))
            .filter(|(other, ..)| other == setting);
        for (text, package) in self
            .tested
            .get(setting)
            .into_iter()
            .flatten()
            .cloned()
            .chain(beside.map(|(_, text, package)| (text, package)))
        {
            let parsed = definition.parse(loader, &text, &package).ok();
            named.extend(parsed.map(|text| {
                if definition.kind() == SettingType::List {
                    Value::Many(vec![text])
                } else {
                    Value::One(text)
                }
            }));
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
        condition.holds(&|atom| {
            let default = || {
                let declared = self.get(&atom.setting)?;
                let last =
                    declared.default.iter().rfind(|value| self.holds_by_default(&value.when));
                last.map(|value| value.value.clone())
            };
            let value = atom.setting.usual_value().map(Value::from).or_else(default);
            value.is_some_and(|value| atom.holds_for(&value))
        })
    }

    /// Makes a setting an option of the converted build. A closed one takes only its named values.
    pub fn mark(&self, setting: &Setting, closed: bool) {
        if !setting.is_platform() {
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

/// The flags and defines that a package's `config_setting`s test, with the values that they want.
fn tested_in(package: &Package) -> Vec<(Setting, String, PackageId)> {
    let mut tested = Vec::new();
    for rule in package.rules.values().filter(|rule| rule.is(Purpose::ConfigSetting)) {
        for attr in ["values", "define_values", "flag_values"] {
            for (key, value) in rule.plain(attr).entries() {
                let value = value.as_str().unwrap_or_default();
                let entry = match (attr, key) {
                    (_, Data::Label(label)) => Some((Setting::Flag(label.clone()), value)),
                    ("define_values", Data::Str(name)) => {
                        Some((Setting::Define(name.clone()), value))
                    }
                    (_, Data::Str(name)) if name == "define" => value
                        .split_once('=')
                        .map(|(name, value)| (Setting::Define(name.to_owned()), value)),
                    (_, Data::Str(name)) => Some((Setting::option(name), value)),
                    _ => None,
                };
                tested.extend(
                    entry.map(|(setting, value)| (setting, value.to_owned(), package.id.clone())),
                );
            }
        }
    }
    tested
}

/// Where the compiler has the name `wanted`. A toolchain may give it a name that no builder's has.
pub fn has_compiler(settings: &Settings, wanted: &str, builders: Condition) -> Condition {
    const FAMILIES: [&str; 6] = ["clang", "clang-cl", "emscripten", "gcc", "mingw-gcc", "msvc-cl"];
    let names = settings
        .cc_toolchains()
        .filter_map(|config| config.name.clone().filter(|it| !FAMILIES.contains(&&**it)));
    let is_named = names.filter_map(|name| (name == wanted).then_some(())).when_any();
    is_named.or(&builders.and(&!names.when_any()))
}
