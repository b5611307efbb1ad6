//! Finds the crates that cannot tell a plain manifest from Bazel's rule.
//!
//! Only a build script can give a crate Bazel's `CARGO_PKG_NAME`, and few crates read it. A doubt
//! counts as a read, because that costs a script and changes no result.

use unbazel_ir::{CargoVariables, CrateKind, Mentions, RustCrate};

use super::options::read;
use crate::engine::Context;

/// Adds what the written files of a crate may read.
pub(super) fn add_own(cx: &Context, rust: &mut RustCrate) {
    let included =
        rust.compile_data.values().filter(|file| is_code(file.location.path.extension()));
    let others = rust.srcs.values().chain(included).filter(|file| **file != rust.root);
    let mut found = rust.mentions;
    for text in others.filter_map(|file| read(cx, file)).chain(rust.root_text.clone()) {
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        let variables = variables(&text);
        found.own = found.own.or(variables);
        if rust.kind == CrateKind::ProcMacro || has(&["macro_export"]) {
            found.lent = found.lent.or(variables);
        }
        found.test_variable |= names_test_variable(&text);
        found.default_feature |= has(&["feature = \"default\"", "feature=\"default\""]);
    }
    rust.mentions = found;
}

/// Adds what reaches a crate from one of its dependencies.
pub(super) fn add_dependency(found: &mut Mentions, dependency: &RustCrate) {
    let theirs = &dependency.mentions;
    found.borrowed = found.borrowed.or(theirs.lent).or(theirs.borrowed);
    if dependency.kind != CrateKind::ProcMacro {
        found.test_variable |= theirs.test_variable;
    }
}

/// Whether `include!` may take a file of `compile_data` with this extension for Rust.
fn is_code(extension: &str) -> bool {
    matches!(extension, "rs" | "in" | "inc" | "")
}

/// The words in capitals that begin with `start`.
fn words<'a>(text: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    text.match_indices(start).map(|(at, _)| {
        let is_in_name = |c: char| c.is_ascii_uppercase() || c == '_';
        let rest = &text[at..];
        &rest[..rest.len() - rest.trim_start_matches(is_in_name).len()]
    })
}

/// Whether a text has the name of a variable that Bazel gives a test, or the start of one.
fn names_test_variable(text: &str) -> bool {
    const NAMES: &str = "TEST_INFRASTRUCTURE_FAILURE_FILE TEST_PREMATURE_EXIT_FILE TEST_SIZE \
        TEST_SRCDIR TEST_TARGET TEST_TIMEOUT TEST_TMPDIR TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR \
        TEST_UNDECLARED_OUTPUTS_DIR TEST_WARNINGS_OUTPUT_FILE TEST_WORKSPACE";
    const OTHERS: [&str; 3] = ["RUNFILES_DIR", "BAZEL_TEST", "XML_OUTPUT_FILE"];
    words(text, "TEST_").any(|word| NAMES.split(' ').any(|name| name.starts_with(word)))
        || OTHERS.iter().any(|name| text.contains(name))
}

/// The variables that a text names. A name that breaks off, as in `concat!("CARGO_", …)`, counts as
/// each that it could become.
fn variables(text: &str) -> CargoVariables {
    // `CARGO` is a variable of its own.
    let words = Vec::from_iter(words(text, "CARGO").filter(|word| *word != "CARGO"));
    let has = |name: &str| words.iter().any(|word| name.starts_with(word));
    CargoVariables {
        package_name: has("CARGO_PKG_NAME") || has("CARGO_PKG_DESCRIPTION"),
        manifest_dir: has("CARGO_MANIFEST_DIR"),
    }
}
