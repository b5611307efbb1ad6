//! The variables of a configuration: everything that `select()` or a rule can read.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{Label, PackageId, RelPath, Repo};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Setting {
    /// Its values are names in `@platforms//os`, aliases resolved: `linux`, `osx`, `windows`.
    Os,
    /// Its values are names in `@platforms//cpu`, aliases resolved: `x86_64`, `aarch64`.
    Cpu,
    /// `gcc`, `clang`, `msvc-cl`, `clang-cl`, `mingw-gcc` or `emscripten`.
    Compiler,
    /// `fastbuild`, `dbg` or `opt`.
    CompilationMode,
    /// Any other `constraint_setting`. Its values are the labels of its `constraint_value`s.
    Constraint(Label),
    /// `--define=NAME=…`. Unset differs from every value.
    Define(String),
    /// A build setting. A Boolean one is `true` or `false`; a `label_flag` holds a label.
    Flag(Label),
    /// One of Bazel's own options, by its long name: `copt`, `test_tag_filters`, `stamp`.
    Option(String),
}

impl Setting {
    pub fn option(name: &str) -> Self {
        Self::Option(name.to_owned())
    }

    /// A flag of `@rules_cuda//cuda`. `valid_toolchain_found` is for the build to detect.
    pub fn cuda(name: &str) -> Self {
        let path = RelPath::default().child("cuda");
        Self::Flag(PackageId { repo: Repo::named("rules_cuda"), path }.label(name))
    }

    /// A Boolean for the build to detect, and no option of Bazel's. Where it is true, a target may
    /// run a tool that does not exist for the target platform, but does for the usual hosts. A back
    /// end that builds tools in the target's configuration must keep it false.
    pub fn cross_compiling() -> Self {
        Self::option("cross_compiling")
    }

    /// Whether it describes the platform that code is built for.
    pub fn is_platform(&self) -> bool {
        matches!(self, Self::Os | Self::Cpu | Self::Compiler)
    }

    /// The setting's value on the reference platform, for which converted targets are counted.
    pub fn usual_value(&self) -> Option<&'static str> {
        match self {
            Self::Os => Some("linux"),
            Self::Cpu => Some("x86_64"),
            Self::Compiler => Some("gcc"),
            _ => None,
        }
    }

    /// Whether it changes what Bazel builds or runs even if nothing in the workspace reads it. A
    /// back
    /// end that has no option for it must refuse it, not drop it.
    pub fn acts_by_itself(&self) -> bool {
        const OPTIONS: [&str; 7] = [
            "build_tag_filters",
            "custom_malloc",
            "dynamic_mode",
            "features",
            "macos_minimum_os",
            "per_file_copt",
            "test_lang_filters",
        ];
        matches!(self, Self::Option(name) if OPTIONS.contains(&name.as_str()))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Os => f.write_str("os"),
            Self::Cpu => f.write_str("cpu"),
            Self::Compiler => f.write_str("compiler"),
            Self::CompilationMode => f.write_str("--compilation_mode"),
            Self::Constraint(label) => label.fmt(f),
            Self::Define(name) => write!(f, "--define={name}"),
            Self::Flag(label) => write!(f, "--{label}"),
            Self::Option(name) => write!(f, "--{name}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    One(String),
    /// The whole sequence of a list or of a repeated flag.
    Many(Vec<String>),
}

impl Value {
    pub fn items(&self) -> &[String] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::One(text.to_owned())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(item) => f.write_str(item),
            Self::Many(items) => write!(f, "{items:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingType {
    Bool,
    Text,
    /// Holds a [`Value::Many`]. Its items may be empty or contain any character.
    List,
}

/// What some Bazel flags set, `--config` expanded. For Bazel's own repeated options (`copt`,
/// `cxxopt`, `conlyopt`, `linkopt`, `action_env`, `test_arg`, `test_env`) it has only what they add
/// to the
/// [`Baseline`](crate::Baseline); for any other setting it has the whole value.
pub type Configuration = BTreeMap<Setting, Value>;

/// The settings that a transition has pinned. The default variant pins none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant(Option<Arc<(String, Configuration)>>);

/// Every generated file has a variant, which may pin thousands of flags. Its name follows from those.
impl Hash for Variant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ref().map(|variant| &variant.0).hash(state);
    }
}

impl Ord for Variant {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Some(ours), Some(theirs)) if Arc::ptr_eq(ours, theirs) => Ordering::Equal,
            (ours, theirs) => ours.cmp(theirs),
        }
    }
}

impl PartialOrd for Variant {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Variant {
    /// `name` must follow from `pins` alone, and have only letters, digits and `-`.
    pub fn new(name: String, pins: Configuration) -> Self {
        Self((!pins.is_empty()).then(|| Arc::new((name, pins))))
    }

    pub fn is_default(&self) -> bool {
        self.0.is_none()
    }

    pub fn name(&self) -> &str {
        self.0.as_ref().map_or("default", |variant| &variant.0)
    }

    pub fn pins(&self) -> impl Iterator<Item = (&Setting, &Value)> {
        self.0.iter().flat_map(|variant| &variant.1)
    }

    pub fn get(&self, setting: &Setting) -> Option<&Value> {
        self.0.as_ref()?.1.get(setting)
    }
}
