//! The environment variables from which Bazel sets up its default C++ toolchain.

use unbazel_ir::{Condition, Guarded, List};
use unbazel_options::Flag;

/// Each variable that holds options separated by colons, with the option of Bazel's that is nearest
/// in meaning.
pub const OPTIONS: [(&str, &str); 5] = [
    ("BAZEL_COPTS", "copt"),
    ("BAZEL_CONLYOPTS", "conlyopt"),
    ("BAZEL_CXXOPTS", "cxxopt"),
    ("BAZEL_LINKOPTS", "linkopt"),
    ("BAZEL_LINKLIBS", "linkopt"),
];

/// Whether the converted build follows the variable, or has no need of it.
pub fn is_translated(name: &str) -> bool {
    // These only help Bazel to find or describe the tools of one machine.
    const HARMLESS: &str = "BAZEL_COMPILER BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN BAZEL_LLVM BAZEL_LLVM_COV \
        BAZEL_LLVM_PROFDATA BAZEL_NO_APPLE_CPP_TOOLCHAIN BAZEL_SH BAZEL_USE_CPP_ONLY_TOOLCHAIN \
        BAZEL_USE_LLVM_NATIVE_COVERAGE BAZEL_VC BAZEL_VS GCOV";
    matches!(name, "CC" | "CXX")
        || OPTIONS.iter().any(|(variable, _)| *variable == name)
        || HARMLESS.split_whitespace().any(|harmless| harmless == name)
}

/// The value that `flag` gives the variable `name` of repository rules.
pub fn assigned<'a>(flag: &'a Flag, name: &str) -> Option<&'a str> {
    let entry = flag.value.as_deref().filter(|_| flag.is("repo_env") || flag.is("action_env"))?;
    entry.strip_prefix(name)?.strip_prefix('=')
}

/// The last of `flags` that assigns the variable `name`, with the value.
pub(crate) fn last_assigned<'a>(flags: &'a [Flag], name: &str) -> Option<(&'a Flag, &'a str)> {
    flags.iter().rev().find_map(|flag| Some((flag, assigned(flag, name)?)))
}

/// The values that `flags` give a variable, each with the condition under which it wins.
pub fn values<'a>(flags: &'a List<Flag>, name: &str) -> List<&'a str> {
    // `--repo_env` takes precedence over `--action_env`, whatever their order.
    let by_option = |option| flags.iter().rev().filter(move |flag| flag.value.is(option));
    let (mut values, mut open) = (List::new(), Condition::ALWAYS);
    for Guarded { when, value: flag } in by_option("repo_env").chain(by_option("action_env")) {
        if let Some(value) = assigned(flag, name) {
            values.push(open.and(when).simplified(), value);
            open = open.and(&!when);
        }
    }
    values
}

/// Splits a variable at its colons. As in Bazel, `%` escapes a colon and itself.
pub fn split(value: &str) -> Vec<String> {
    let (mut words, mut characters) = (vec![String::new()], value.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => words.push(String::new()),
            '%' => words.last_mut().into_iter().for_each(|word| word.extend(characters.next())),
            _ => words.last_mut().into_iter().for_each(|word| word.push(character)),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// `CC` and `CXX` for a C compiler. Bazel compiles C++ with `CC` too, and other build systems need
/// its C++ driver named.
pub fn compilers(cc: &str, cxx: Option<&str>) -> Vec<(String, String)> {
    let driver = [("clang", "clang++"), ("gcc", "g++")].into_iter().find_map(|(c, cxx)| {
        let (before, after) = cc.rsplit_once(c).filter(|(_, after)| !after.contains(['/', '+']))?;
        Some(format!("{before}{cxx}{after}"))
    });
    let cxx = cxx.map(str::to_owned).or(driver).map(|cxx| ("CXX".to_owned(), cxx));
    [("CC".to_owned(), cc.to_owned())].into_iter().chain(cxx).collect()
}
