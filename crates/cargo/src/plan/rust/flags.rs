//! `rustc_flags`, sorted by where Cargo takes each: a build script, `[lints]` or a profile.

use toml_edit::Value;
use unbazel_ir::{Condition, Lint, LintLevel, List, Piece, RustCrate, Setting, Word};

use crate::code;

/// Cargo's profiles, and the compilation mode that each stands for.
pub const PROFILES: [(&str, &str); 2] = [("dev", "fastbuild"), ("release", "opt")];

/// Cargo caps the lints of no crate that it takes from a folder. Allowing these groups, and the usual
/// lints outside them, leaves `#![deny(warnings)]` nothing to deny.
const WARNINGS: &str = "warnings unused deprecated deprecated_safe future_incompatible nonstandard_style \
    refining_impl_trait rust_2018_compatibility rust_2018_idioms rust_2021_compatibility \
    rust_2024_compatibility improper_ctypes improper_ctypes_definitions mismatched_lifetime_syntaxes \
    non_local_definitions private_bounds private_interfaces renamed_and_removed_lints stable_features \
    unknown_lints";

#[derive(Default)]
pub struct Flags {
    pub cfgs: List<Word>,
    pub link_libs: List<Word>,
    pub link_search: List<Word>,
    pub link_args: List<Word>,
    /// A later one overrides an earlier.
    pub lints: Vec<Lint>,
    /// The level of `--cap-lints`.
    cap: Option<LintLevel>,
    pub profiles: Vec<ProfileKey>,
    pub unsupported: List<String>,
}

pub struct ProfileKey {
    pub profile: &'static str,
    pub key: &'static str,
    pub value: Value,
    pub when: Condition,
}

impl Flags {
    pub fn of(rust: &RustCrate) -> Self {
        let mut flags = Self::default();
        let mut words = rust.rustc_flags.iter();
        while let Some(word) = words.next() {
            let when = &word.when;
            let is_known = split(&word.value).is_some_and(|(option, value)| {
                let value = value.or_else(|| words.next().map(|next| next.value.clone()));
                value.is_some_and(|value| flags.add(option, value, when))
            });
            if !is_known && !matches!(word.value.as_text(), Some("--verbose" | "-v")) {
                let reason =
                    format!("Cargo cannot give one crate the option {}", code::word(&word.value));
                flags.unsupported.push(when.clone(), reason);
            }
        }
        flags.lints.extend(rust.lints.iter().cloned());
        if let Some(cap) = flags.cap {
            flags.lints.iter_mut().for_each(|lint| lint.level = lint.level.min(cap));
            let allowed = |name: &str| Lint { name: name.to_owned(), level: LintLevel::Allow };
            flags.lints.extend(WARNINGS.split(' ').filter(|_| cap < LintLevel::Deny).map(allowed));
        }
        flags
    }

    fn add(&mut self, option: &str, value: Word, when: &Condition) -> bool {
        let level = match option {
            "--cfg" => return push(&mut self.cfgs, when, value),
            "-l" => return push(&mut self.link_libs, when, value),
            "-L" => return push(&mut self.link_search, when, value),
            "-C" | "--codegen" => return self.add_codegen(&value, when),
            // They change only what is reported.
            "--check-cfg" | "--color" => return true,
            // With any other value, rustc prints and compiles nothing.
            "--print" => {
                return matches!(value.as_text(), Some("link-args" | "native-static-libs"));
            }
            "--cap-lints" => {
                self.cap = self.cap.or(value.as_text().and_then(LintLevel::parse));
                return true;
            }
            level => LintLevel::parse(level).unwrap_or(LintLevel::Forbid),
        };
        // `[lints]` has no conditions, and must not fail a build that Bazel accepts.
        if when.is_always() || level == LintLevel::Allow {
            self.lints.push(Lint { name: code::word(&value), level });
        }
        true
    }

    fn add_codegen(&mut self, option: &Word, when: &Condition) -> bool {
        if let Some(argument) = after(option, "link-arg=") {
            return push(&mut self.link_args, when, argument);
        }
        let Some(text) = option.as_text() else { return false };
        let (name, value) = text.split_once('=').unwrap_or((text, "yes"));
        let switch = || Value::from(matches!(value, "y" | "yes" | "on" | "true"));
        let level = || value.parse::<i64>().map_or_else(|_| value.into(), Value::from);
        let (key, value, changes_behaviour) = match name {
            "link-args" => {
                self.link_args
                    .extend(value.split_whitespace().map(|word| (when.clone(), Word::text(word))));
                return true;
            }
            "opt-level" => ("opt-level", level(), false),
            "debuginfo" => ("debug", level(), false),
            "codegen-units" => ("codegen-units", level(), false),
            "strip" => ("strip", value.into(), false),
            "lto" if matches!(value, "thin" | "fat") => ("lto", value.into(), false),
            "lto" => ("lto", switch(), false),
            "embed-bitcode" => return true,
            "panic" if value == "unwind" => return true,
            "panic" => ("panic", value.into(), true),
            "debug-assertions" => ("debug-assertions", switch(), true),
            "overflow-checks" => ("overflow-checks", switch(), true),
            _ => return false,
        };
        for (profile, mode) in PROFILES {
            let in_mode = Condition::is(Setting::CompilationMode, mode);
            if in_mode.implies(when) {
                self.profiles.push(ProfileKey {
                    profile,
                    key,
                    value: value.clone(),
                    when: in_mode,
                });
            } else if changes_behaviour && !in_mode.excludes(when) {
                return false;
            }
        }
        true
    }
}

/// The profiles in which the crate aborts on a panic, each with its condition.
pub fn aborts(rust: &RustCrate) -> impl Iterator<Item = (&'static str, Condition)> + use<> {
    let keys = Flags::of(rust).profiles.into_iter().filter(|found| found.key == "panic");
    keys.map(|found| (found.profile, found.when))
}

fn push(list: &mut List<Word>, when: &Condition, word: Word) -> bool {
    list.push(when.clone(), word);
    true
}

/// An option that takes a value, and the value if it is in the same word.
fn split(word: &Word) -> Option<(&'static str, Option<Word>)> {
    const LONG: [&str; 10] = [
        "--cfg",
        "--codegen",
        "--cap-lints",
        "--check-cfg",
        "--color",
        "--print",
        "--allow",
        "--warn",
        "--deny",
        "--forbid",
    ];
    const SHORT: [&str; 7] = ["-l", "-L", "-C", "-A", "-W", "-D", "-F"];
    match word.as_text() {
        Some("-O") => return Some(("-C", Some(Word::text("opt-level=3")))),
        Some("-g") => return Some(("-C", Some(Word::text("debuginfo=2")))),
        _ => {}
    }
    LONG.into_iter().chain(SHORT).find_map(|option| {
        if word.as_text() == Some(option) {
            return Some((option, None));
        }
        let separator = if option.starts_with("--") { "=" } else { "" };
        Some((option, Some(after(word, &format!("{option}{separator}"))?)))
    })
}

fn after(word: &Word, prefix: &str) -> Option<Word> {
    let (Piece::Text(first), rest) = word.0.split_first()? else { return None };
    let first = Piece::Text(first.strip_prefix(prefix)?.to_owned());
    Some(Word([first].into_iter().chain(rest.iter().cloned()).collect()))
}
