//! One target's view of the configuration: pinned settings have their values, the rest are symbolic.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use unbazel_ir::{Atom, Condition, File, List, Setting, StatusFile, Target, Test, Value, Variant};

use crate::flags::Syntax;
use crate::settings::Settings;

/// The values of the old `--cpu` option, with the operating system and processor that each means.
const LEGACY_CPUS: [(&str, &str, &str); 31] = [
    ("k8", "linux", "x86_64"),
    ("aarch64", "linux", "aarch64"),
    ("piii", "linux", "x86_32"),
    ("arm", "linux", "aarch32"),
    ("armhf", "linux", "armv7"),
    ("ppc", "linux", "ppc"),
    ("ppc64le", "linux", "ppc64le"),
    ("s390x", "linux", "s390x"),
    ("mips64", "linux", "mips64"),
    ("riscv64", "linux", "riscv64"),
    ("darwin_x86_64", "osx", "x86_64"),
    ("darwin_arm64", "osx", "aarch64"),
    ("darwin_arm64e", "osx", "arm64e"),
    ("x64_windows", "windows", "x86_64"),
    ("arm64_windows", "windows", "aarch64"),
    ("freebsd", "freebsd", "x86_64"),
    ("openbsd", "openbsd", "x86_64"),
    ("armeabi-v7a", "android", "armv7"),
    ("arm64-v8a", "android", "aarch64"),
    ("x86", "android", "x86_32"),
    ("x86_64", "android", "x86_64"),
    ("ios_arm64", "ios", "aarch64"),
    ("ios_arm64e", "ios", "arm64e"),
    ("ios_armv7", "ios", "armv7"),
    ("ios_x86_64", "ios", "x86_64"),
    ("tvos_arm64", "tvos", "aarch64"),
    ("tvos_x86_64", "tvos", "x86_64"),
    ("watchos_arm64_32", "watchos", "arm64_32"),
    ("watchos_armv7k", "watchos", "armv7k"),
    ("watchos_x86_64", "watchos", "x86_64"),
    ("wasm", "emscripten", "wasm32"),
];

/// The operating systems, processors and compilers that a cross build is likely to run on.
const HOSTS: [[&str; 3]; 4] = [
    ["linux", "x86_64", "gcc"],
    ["linux", "aarch64", "gcc"],
    ["osx", "aarch64", "clang"],
    ["windows", "x86_64", "msvc-cl"],
];

#[derive(Clone)]
pub struct Reader {
    pub settings: Arc<Settings>,
    pub variant: Variant,
    reads: Arc<Mutex<BTreeSet<Setting>>>,
}

impl Reader {
    pub fn new(settings: Arc<Settings>, variant: Variant) -> Self {
        Self { settings, variant, reads: Arc::default() }
    }

    pub fn reads(&self) -> Vec<Setting> {
        self.reads.lock().iter().cloned().collect()
    }

    /// The value that a transition has given the setting.
    pub fn pinned(&self, setting: &Setting) -> Option<&Value> {
        let mut reads = self.reads.lock();
        if !reads.contains(setting) {
            reads.insert(setting.clone());
        }
        self.variant.get(setting)
    }

    /// The condition under which a setting passes `test`. The setting must have been declared.
    pub fn test(&self, setting: &Setting, test: Test) -> Condition {
        let declared = self.settings.get(setting);
        let definition = declared.as_ref().map(|declared| &declared.definition);
        // Writing `false` as `!true` lets formulas cancel structurally.
        if definition.is_some_and(|definition| definition.syntax == Syntax::Bool)
            && test == Test::Is("false".into())
        {
            return !self.test(setting, Test::Is("true".into()));
        }
        let domain = definition.and_then(|definition| definition.values.as_deref()).map(Arc::from);
        let atom = Atom { setting: setting.clone(), test, domain };
        match self.pinned(setting) {
            Some(value) => Condition::constant(atom.holds_for(value)),
            None => {
                self.settings.mark(setting, false);
                Condition::atom(atom)
            }
        }
    }

    pub fn is(&self, setting: &Setting, value: &str) -> Condition {
        self.test(setting, Test::Is(value.into()))
    }

    /// Every value of a setting, for code that needs the value itself. This closes the set: the
    /// converted build then refuses any other. Where no condition holds, the setting is unset.
    pub fn values(&self, setting: &Setting) -> List<Value> {
        if let Some(value) = self.pinned(setting) {
            return List::always([value.clone()]);
        }
        let Some(declared) = self.settings.get(setting) else { return List::new() };
        self.settings.mark(setting, true);
        let domain = declared.is_always_set().then(|| declared.named.clone());
        let when = |value: &Value| match declared.definition.syntax {
            Syntax::Bool => self.test(setting, Test::Is(value.clone())),
            _ => {
                let test = Test::Is(value.clone());
                Condition::atom(Atom { setting: setting.clone(), test, domain: domain.clone() })
            }
        };
        declared.named.iter().map(|value| (when(value), value.clone())).collect()
    }

    /// The values of one of Bazel's options that analysis follows, each where it holds. It becomes an
    /// option of the converted build only if a named configuration sets it.
    pub fn option(&self, name: &str) -> List<Value> {
        let setting = Setting::option(name);
        if let Some(pinned) = self.variant.get(&setting) {
            return List::always([pinned.clone()]);
        }
        if self.settings.is_configured(&setting) {
            return self.values(&setting);
        }
        let declared = self.settings.is_mentioned(&setting).then(|| self.settings.get(&setting));
        let (mut values, mut open) = (List::new(), Condition::ALWAYS);
        for default in declared.flatten().iter().flat_map(|declared| declared.default.iter().rev())
        {
            values.push(open.and(&default.when).simplified(), default.value.clone());
            open = open.and(&!&default.when);
        }
        values
    }

    /// A workspace status file. Using one adds the options that it is made from to the build.
    pub fn status(&self, status: StatusFile) -> File {
        for name in ["embed_label", "workspace_status_command"] {
            self.settings.mark(&Setting::option(name), false);
        }
        status.file()
    }

    pub fn status_files(&self, when: &Condition, files: [StatusFile; 2]) -> List<File> {
        let files = files.into_iter().filter(|_| !when.is_never());
        files.map(|status| (when.clone(), self.status(status))).collect()
    }

    /// In a cross build, a tool has to suit the host and not the target platform. If `user` only
    /// runs `program`, this returns `program`'s condition `when`, widened to allow for that.
    pub fn hosted(&self, user: &Target, program: &Target, when: &Condition) -> Option<Condition> {
        let tools: Vec<_> =
            user.actions.values().flat_map(|action| action.tools.values()).collect();
        let is_tool = |file: &File| {
            file.owner.as_ref().is_some_and(|owner| tools.contains(&owner))
                && !user.runfiles.files.values().chain(user.files.values()).any(|own| own == file)
        };
        // A large condition would be copied for each host, without its names.
        if is_large(when)
            || !program.executable.values().all(is_tool)
            || user.runfiles.deps.values().any(|id| *id == program.id)
        {
            return None;
        }
        let on_host = |[os, cpu, compiler]: [&str; 3]| {
            when.substitute(&|atom| {
                let value = match atom.setting {
                    Setting::Os => os,
                    Setting::Cpu => cpu,
                    Setting::Compiler => compiler,
                    _ => return None,
                };
                Some(Condition::constant(atom.holds_for(&value.into())))
            })
        };
        let on_a_host = Condition::any(HOSTS.map(on_host));
        if on_a_host.implies(when) {
            return None;
        }
        Some(when.or(&self.is(&Setting::cross_compiling(), "true").and(&on_a_host)))
    }

    /// The condition under which `--cpu` is `name`, or `None` if that names no known platform.
    pub fn legacy_cpu(&self, name: &str) -> Option<Condition> {
        if let Some(pinned) = self.pinned(&Setting::option("cpu")) {
            return Some(Condition::constant(*pinned == name.into()));
        }
        let name = match name {
            "darwin" => "darwin_x86_64",
            "x64_windows_msvc" => "x64_windows",
            "x64_arm64_windows" => "arm64_windows",
            name => name,
        };
        let (_, os, cpu) = LEGACY_CPUS.iter().find(|(legacy, ..)| *legacy == name)?;
        Some(self.is(&Setting::Os, os).and(&self.is(&Setting::Cpu, cpu)))
    }

    /// The values of `$(TARGET_CPU)` on the platforms that Bazel itself runs on.
    pub fn legacy_cpus(&self) -> List<String> {
        if let Some(pinned) = self.pinned(&Setting::option("cpu")) {
            return List::always([pinned.to_string()]);
        }
        let names = ["k8", "aarch64", "darwin_x86_64", "darwin_arm64", "x64_windows"];
        names.into_iter().filter_map(|it| Some((self.legacy_cpu(it)?, it.to_owned()))).collect()
    }
}

/// Up to this size, the solver shortens a condition.
const MAX_SMALL_SIZE: u32 = 200;

pub fn is_large(condition: &Condition) -> bool {
    condition.unfolded_size() > MAX_SMALL_SIZE
}
