//! `rustc_flags`, sorted by where Cargo takes each: a build script, `[lints]` or a profile.

use toml_edit::Value;
use unbazel_ir::{Condition, List, Piece, RustCrate, Setting, Word};

use crate::code;

/// Cargo's profiles, and the compilation mode that each stands for.
pub const PROFILES: [(&str, &str); 2] = [("dev", "fastbuild"), ("release", "opt")];

#[derive(Default)]
pub struct Flags {
    pub cfgs: List<Word>,
    pub link_libs: List<Word>,
    pub link_search: List<Word>,
    pub link_args: List<Word>,
    /// A lint and its level, in order.
    pub lints: Vec<(String, &'static str)>,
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
        flags
    }

    fn add(&mut self, option: &str, value: Word, when: &Condition) -> bool {
        let level = match option {
            "--cfg" => return push(&mut self.cfgs, when, value),
            "-l" => return push(&mut self.link_libs, when, value),
            "-L" => return push(&mut self.link_search, when, value),
            "-C" | "--codegen" => return self.add_codegen(&value, when),
            // They change only what is reported.
            "--cap-lints" | "--check-cfg" | "--color" => return true,
            "-A" | "--allow" => "allow",
            "-W" | "--warn" => "warn",
            "-D" | "--deny" => "deny",
            _ => "forbid",
        };
        // `[lints]` has no conditions, and must not fail a build that Bazel accepts.
        if when.is_always() || level == "allow" {
            self.lints.push((code::word(&value).replace('-', "_"), level));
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

    pub fn needs_script(&self) -> bool {
        [&self.cfgs, &self.link_libs, &self.link_search, &self.link_args]
            .iter()
            .any(|list| !list.is_empty())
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
    const LONG: [&str; 9] = [
        "--cfg",
        "--codegen",
        "--cap-lints",
        "--check-cfg",
        "--color",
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
