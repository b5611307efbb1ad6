//! The parts of support files and templates that only some projects need.
//!
//! A part lies between the lines `#if NAME...` and `#endif`, and may have an `#else`. A name is that of a
//! support file or of a variable of the platform, or one of the [`FACTS`]. A project that has none of them gets the text without that
//! part, so its maintainer reads no machinery that nothing uses.

use unbazel_ir::{Cc, Kind, Language, Linkage, Piece, Target, TestRun, Word};

use crate::context::Context;
use crate::external;
use crate::installed::is_published;
use crate::missing::Users;
use crate::plan::runfiles::test_run;
use crate::programs::is_dynamic;
use crate::words::{is_library_option, is_simple_define};

/// Finds out whether a fact holds for a project.
type Check = fn(&Context) -> bool;

const FACTS: [(&str, Check); 13] = [
    ("assembly", |cx| cx.survey.compilers.contains(&Language::Assembly)),
    ("data_lists", |cx| cx.plan.has_data_lists()),
    ("defines_as_options", |cx| {
        any_installed(cx, |it| !it.defines.values().all(|it| is_simple_define(it)))
    }),
    ("direct_users", |cx| cx.survey.users == Users::Direct),
    ("installed_dynamic", |cx| any(cx, |it| is_published(it) && is_dynamic_program(it))),
    ("link_dollars", has_link_dollars),
    ("link_items", |cx| any(cx, links_more_than_targets)),
    ("link_phrases", |cx| any_installed(cx, |it| !it.linkopts.values().all(is_library))),
    ("placed_archives", |cx| any(cx, has_placed_archive)),
    ("prebuilt_inputs", |cx| any(cx, |it| it.kind.cc().is_some_and(has_linked_files))),
    ("skipped_tests", |cx| any(cx, |it| it.test.is_some() && !it.skipped.is_never())),
    ("unusual_tests", |cx| any(cx, is_unusual_test)),
    ("whole_archives", |cx| any(cx, is_linked_whole)),
];

/// The facts that hold for the project.
pub fn facts<'a>(cx: &'a Context) -> impl Iterator<Item = &'static str> + 'a {
    FACTS.iter().filter(|(_, holds)| holds(cx)).map(|(name, _)| *name)
}

#[cfg(test)]
pub fn all_facts() -> impl Iterator<Item = &'static str> {
    FACTS.iter().map(|(name, _)| *name)
}

/// `text` with only the parts that have a name which is used.
pub fn keep(text: &str, is_used: impl Fn(&str) -> bool) -> String {
    let (mut kept, mut is_on) = (String::with_capacity(text.len()), true);
    for line in text.split_inclusive('\n') {
        match line.trim_end().split_once(' ').unwrap_or((line.trim_end(), "")) {
            ("#if", names) => is_on = names.split(' ').any(&is_used),
            ("#else", "") => is_on = !is_on,
            ("#endif", "") => is_on = true,
            _ => kept.extend(is_on.then_some(line)),
        }
    }
    kept
}

/// The names of the parts of `text`.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_prefix("#if ")).flat_map(|names| names.split(' '))
}

fn any(cx: &Context, holds: fn(&Target) -> bool) -> bool {
    cx.plan.targets.all.iter().any(|target| holds(target))
}

fn any_installed(cx: &Context, holds: fn(&Cc) -> bool) -> bool {
    let libraries = cx.survey.installed.libraries.iter();
    libraries.filter_map(|index| cx.plan.targets.all[*index].kind.cc()).any(holds)
}

/// Whether an installed library has a linker option with a dollar sign, as in `-Wl,-rpath,$ORIGIN`.
fn has_link_dollars(cx: &Context) -> bool {
    any_installed(cx, |cc| {
        let mut pieces = cc.linkopts.values().flat_map(|word| &word.0);
        pieces.any(|it| matches!(it, Piece::Text(text) if text.contains('$')))
    })
}

fn is_library(word: &Word) -> bool {
    word.as_text().is_some_and(is_library_option)
}

fn is_dynamic_program(target: &Target) -> bool {
    matches!(&target.kind, Kind::CcBinary(it) if !is_dynamic(it).is_never())
}

/// Whether a library's archive is used as a file, and so lies at Bazel's path.
fn has_placed_archive(target: &Target) -> bool {
    matches!(&target.kind, Kind::CcLibrary(it) if it.archive.is_some())
}

fn is_linked_whole(target: &Target) -> bool {
    let has_archive = |cc: &Cc| cc.prebuilt.values().any(|it| it.linkage == Linkage::WholeArchive);
    matches!(&target.kind, Kind::CcLibrary(it) if !it.alwayslink.is_never())
        || target.kind.cc().is_some_and(has_archive)
}

fn has_linked_files(cc: &Cc) -> bool {
    !cc.prebuilt.is_empty() || !cc.linker_inputs.is_empty()
}

fn links_more_than_targets(target: &Target) -> bool {
    let has_items = |cc: &Cc| has_linked_files(cc) || !cc.linkopts.is_empty() || cc.cuda.is_some();
    is_linked_whole(target)
        || target.kind.cc().is_some_and(has_items)
        || external::library(target).is_some_and(|it| external::source(it).is_none())
}

fn is_unusual_test(target: &Target) -> bool {
    let is_scheduled = target.tags.iter().any(|tag| is_for_scheduling(tag));
    let is_sharded = |test: &TestRun| test.shards.values().any(|count| *count > 1);
    test_run(target)
        .is_some_and(|test| !target.by_default || test.flaky || is_sharded(test) || is_scheduled)
}

/// Whether a tag says how much of the machine a test needs.
fn is_for_scheduling(tag: &str) -> bool {
    matches!(tag, "exclusive" | "exclusive-if-local") || tag.starts_with("cpu:")
}

/// The first argument of an `unbazel_test()` in people's `text` that the generated `tests.cmake` cannot take.
pub fn lacking_test_argument<'a>(text: &'a str, tests: &str) -> Option<&'a str> {
    let calls = text.split("unbazel_test(").skip(1).filter_map(|rest| rest.split(')').next());
    let unusual = |call: &'a str| {
        let words = call.split_whitespace();
        let tags = words.clone().skip_while(|it| *it != "TAGS").skip(1);
        let mut tags = tags.take_while(|it| !it.bytes().all(|byte| byte.is_ascii_uppercase()));
        let keyword = words.into_iter().find(|it| matches!(*it, "FLAKY" | "MANUAL" | "SHARDS"));
        keyword.or_else(|| tags.find(|tag| is_for_scheduling(tag)))
    };
    calls.filter(|_| !tests.contains("[SHARDS")).find_map(unusual)
}

#[cfg(test)]
mod tests {
    use unbazel_ir::FastSet;

    use super::*;

    #[test]
    fn a_part_stays_if_one_of_its_names_is_used() {
        let text = "a\n#if x y\nb\n#else\nc\n#endif\n#if z\nd\n#endif\n# if\n";
        assert_eq!(keep(text, |name| name == "y"), "a\nb\n# if\n");
        assert_eq!(keep(text, |name| name == "z"), "a\nc\nd\n# if\n");
    }

    #[test]
    fn each_part_is_named_for_a_fact_or_a_support_file() {
        let folder = |name: &str| format!("{}/{name}", env!("CARGO_MANIFEST_DIR"));
        let files = ["support", "templates"].map(|name| std::fs::read_dir(folder(name)).unwrap());
        let texts = files.into_iter().flatten().map(|it| std::fs::read_to_string(it?.path()));
        let text = String::from_iter(texts.map(Result::unwrap));
        let (files, facts): (Vec<_>, Vec<_>) = names(&text)
            .filter(|name| !name.starts_with("ACME_"))
            .partition(|name| name.ends_with(".cmake"));
        assert_eq!(FastSet::from_iter(facts), all_facts().collect());
        for name in files {
            assert!(std::fs::exists(folder(&format!("support/{name}"))).unwrap(), "{name}");
        }
    }
}
