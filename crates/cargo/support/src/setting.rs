//! The configuration that `select()` reads.

use std::sync::OnceLock;

use crate::system::{cargo_variable, user_variable};

/// A Bazel flag. Its value comes from its variable, else from a feature, else from its default.
pub struct Setting {
    pub variable: &'static str,
    /// Whether it holds a list, which its variable spells as shell words.
    pub is_list: bool,
    /// Whether each of its features is on, and the value that it stands for.
    pub features: &'static [(bool, &'static str)],
    pub default: fn() -> Option<&'static [&'static str]>,
    /// The only values that the build can take. Empty if it can take any.
    pub allowed: &'static [&'static [&'static str]],
    /// What to do about a value that is not allowed.
    pub advice: &'static str,
}

impl Setting {
    /// Fills in the fields that a setting leaves out.
    pub const OPEN: Self = Self {
        variable: "",
        is_list: false,
        features: &[],
        default: || None,
        allowed: &[],
        advice: "",
    };

    pub fn is(&self, value: &str) -> bool {
        self.is_list_of(&[value])
    }

    pub fn is_list_of(&self, items: &[&str]) -> bool {
        self.value().is_some_and(|value| value == items)
    }

    pub fn has(&self, item: &str) -> bool {
        self.items().iter().any(|found| found == item)
    }

    pub(crate) fn items(&self) -> Vec<String> {
        self.value().unwrap_or_default()
    }

    /// What the user has chosen, as the variable would spell it.
    pub(crate) fn choice(&self) -> Option<String> {
        user_variable(self.variable).or_else(|| {
            let mut chosen = self.features.iter().filter(|(on, _)| *on).map(|(_, value)| *value);
            let first = chosen.next()?;
            if let Some(second) = chosen.next() {
                panic!("features set {} to both '{first}' and '{second}'", self.variable);
            }
            Some(first.to_owned())
        })
    }

    fn value(&self) -> Option<Vec<String>> {
        let Self { variable, allowed, advice, .. } = self;
        let Some(choice) = self.choice() else {
            return (self.default)().map(|items| items.iter().map(|&item| item.into()).collect());
        };
        let value = if self.is_list { shlex::split(&choice) } else { Some(vec![choice.clone()]) };
        let value = value.unwrap_or_else(|| panic!("{variable} has an unclosed quote: {choice}"));
        let is_allowed = allowed.is_empty() || allowed.iter().any(|items| value == *items);
        let allowed: Vec<String> = allowed.iter().map(|items| items.join(" ")).collect();
        assert!(is_allowed, "{variable} is '{choice}', and must be one of {allowed:?}. {advice}");
        Some(value)
    }
}

/// The operating system being built for, by its name in `@platforms//os`.
pub fn os() -> String {
    match cargo_variable("CARGO_CFG_TARGET_OS").as_str() {
        "macos" => "osx",
        "nto" => "qnx",
        "unknown" => "none",
        other => other,
    }
    .to_owned()
}

/// The processor being built for, by its name in `@platforms//cpu`.
pub fn cpu() -> String {
    let target = cargo_variable("TARGET");
    let is_little_endian = cargo_variable("CARGO_CFG_TARGET_ENDIAN") == "little";
    match cargo_variable("CARGO_CFG_TARGET_ARCH").as_str() {
        "x86" => "x86_32",
        // Bazel takes any 32-bit ARM host for `arm`. A target that is named says more.
        "arm" if target.starts_with("armv7") && target != cargo_variable("HOST") => "armv7",
        "arm" => "aarch32",
        "powerpc64" if is_little_endian => "ppc64le",
        "powerpc" | "powerpc64" => "ppc",
        other => other,
    }
    .to_owned()
}

/// The C compiler, by Bazel's name for its family.
pub fn compiler() -> &'static str {
    static FAMILY: OnceLock<&str> = OnceLock::new();
    FAMILY.get_or_init(|| {
        let tool = crate::toolchain::build(false).get_compiler();
        match os().as_str() {
            "emscripten" => "emscripten",
            _ if tool.path().file_stem().is_some_and(|name| name == "clang-cl") => "clang-cl",
            _ if tool.is_like_msvc() => "msvc-cl",
            _ if tool.is_like_clang() => "clang",
            "windows" => "mingw-gcc",
            _ => "gcc",
        }
    })
}
