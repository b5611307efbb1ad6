//! Keeps text building that people added to, or ejected from, the output of version 1.
//!
//! That output called functions which are now gone. The text gets short definitions of those that it
//! uses, once, and owns them from then on.

use unbazel_ir::Spare;

use crate::context::Context;
use crate::names::upper;
pub use crate::output::{commands_in, support_of_actions};
pub use crate::parts::lacking_test_argument;
use crate::settings::{COMPILER_OPTIONS, TEST_OPTIONS};

const FUNCTIONS: &str = include_str!("../templates/version_1.cmake");

/// The paths that version 1 spelled otherwise, each with its spelling now.
pub const RESPELLINGS: &[(&str, &str)] = &[
    ("${UNBAZEL_EXECROOT}/bazel-out/default/bin", "${UNBAZEL_BIN}"),
    ("${UNBAZEL_EXECROOT}/bazel-out", "${UNBAZEL_OUT}/bazel-out"),
];

/// Whether this text of `support/project.cmake` is that of version 1.
pub fn is_version_1(project: &str) -> bool {
    commands_in(project).any(|name| name == "unbazel_link_sources")
}

pub(crate) fn add_spares(cx: &Context, has_folders: bool, spares: &mut Vec<Spare>) {
    let mut add = |name: &str, text: &str| {
        spares.push(Spare {
            name: name.to_owned(),
            text: cx.names.fill(text).trim_end().to_owned() + "\n",
        });
    };
    if !has_folders && cx.layout.is_in_place() {
        add("UNBAZEL_WORKSPACE", "set(UNBAZEL_WORKSPACE ${PROJECT_SOURCE_DIR})");
    }
    for option in COMPILER_OPTIONS.iter().chain(&TEST_OPTIONS).map(|it| upper(it)) {
        let whole = cx.names.variable(&format!("all {option}"));
        add(&whole, &format!("set(ACME_ALL_{option} \"${{ACME_{option}}}\")"));
    }
    // Each function may call those that follow it in the file.
    for text in FUNCTIONS.rsplit("\n\n") {
        // A support file may define the function later on, and generated text must then get that one.
        let lines = String::from_iter(text.lines().map(|line| format!("  {line}\n")));
        commands_in(text)
            .for_each(|name| add(name, &format!("if(NOT COMMAND {name})\n{lines}endif()")));
    }
}

/// What cannot be made to work in a package's `own` text of version 1, if anything.
pub fn obstacle(own: &str) -> Option<&'static str> {
    let calls = own
        .match_indices("unbazel_c")
        .map(|(at, _)| own[at..].split(')').next().unwrap_or_default());
    if calls.flat_map(str::split_whitespace).any(|word| word == "VARIANT") {
        return Some("a target that is built under a transition");
    }
    if own.contains("unbazel_cuda_library(") {
        return Some("a CUDA library");
    }
    own.contains("set(UNBAZEL_REPOSITORY ").then_some("the targets of another repository")
}

/// Version 1 installed all packages from one file, and now each installs itself. These commands do that
/// for an ejected package, given the text that would be `generated` for it.
pub fn installation(generated: &str) -> String {
    let mut lines = String::new();
    let words = |start: &'static str| {
        let calls =
            generated.match_indices(start).map(move |(at, _)| &generated[at + start.len()..]);
        calls.map(|rest| {
            Vec::from_iter(rest.split(')').next().unwrap_or_default().split_whitespace())
        })
    };
    for target in words("install(TARGETS ").filter_map(|words| words.first().copied()) {
        let name = words("set_target_properties(").find_map(|words| match words[..] {
            [own, "PROPERTIES", "EXPORT_NAME", name, ..] if own == target => Some(name),
            _ => None,
        });
        lines += &format!(
            "cmake_language(DEFER CALL unbazel_install {target} \"{}\")\n",
            name.unwrap_or_default()
        );
    }
    // These are the generated headers, and the files that are linked as they are.
    let folders =
        generated.lines().filter(|it| it.starts_with("set(src ") || it.starts_with("set(bin "));
    let files = words("install(FILES")
        .map(|words| format!("  install(FILES {} OPTIONAL)\n", words.join(" ")));
    let option = words("if(").flatten().find(|word| word.ends_with("_INSTALL"));
    if let Some((option, files)) =
        option.zip(Some(files.collect::<String>()).filter(|it| !it.is_empty()))
    {
        lines.extend(folders.map(|line| format!("{line}\n")));
        lines += &format!("if({option})\n{files}endif()\n");
    }
    lines
}
