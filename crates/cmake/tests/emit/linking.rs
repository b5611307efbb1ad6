//! Which objects end up in a program.

use unbazel_ir::{Cc, Condition, Kind, Linkage, List, Prebuilt, Setting, Target};

use crate::support::*;

fn always_linked(mut target: Target) -> Target {
    if let Kind::CcLibrary(library) = &mut target.kind {
        library.alwayslink = Condition::ALWAYS;
    }
    target
}

#[test]
fn a_library_comes_once_and_before_all_that_it_depends_on() {
    let project = project([
        library("//:base", cc(&["//:fallback.c"], &[])),
        always_linked(library("//:side", cc(&["//:start.c"], &["//:better"]))),
        library("//:better", cc(&["//:better.c"], &["//:base"])),
        library("//:middle", cc(&["//:other.c"], &["//:side"])),
        cc_test("//:test", cc(&["//:main.c"], &["//:base", "//:side", "//:middle"])),
    ]);
    let files = [
        ("fallback.c", "int pick(void) { return 1; }"),
        ("better.c", "int pick(void) { return 2; }"),
        ("other.c", "int other;"),
        (
            "start.c",
            "int starts; __attribute__((constructor)) static void start(void) { ++starts; }",
        ),
        (
            "main.c",
            "extern int starts; int pick(void); int main(void) { return pick() != 2 || starts != 1; }",
        ),
    ];
    assert_eq!(Build::new(&project, &files).check("Ninja", &[]), 1);
}

#[test]
fn a_dynamic_test_keeps_unreferenced_objects_and_allows_duplicates() {
    let main = |want: &str| Cc {
        local_defines: strings(&[want]),
        ..cc(&["//:main.c"], &["//:outer", "//:plugin"])
    };
    let project = project([
        library("//:plugin", cc(&["//:start.c", "//:rival.c"], &[])),
        library("//:outer", cc(&[], &["//:plugin"])),
        test(binary("//:dynamic", main("WANT=1"), false), List::new()),
        cc_test("//:static", main("WANT=0")),
    ]);
    let files = [
        (
            "start.c",
            "extern int starts; __attribute__((constructor)) static void start(void) { ++starts; }",
        ),
        ("rival.c", "int main(void) { return 9; }"),
        ("main.c", "int starts; int main(void) { return starts != WANT; }"),
    ];
    assert_eq!(Build::new(&project, &files).check("Ninja", &[]), 2);
}

#[test]
fn a_generated_shared_library_is_found_when_the_program_runs() {
    let script = "cc -shared -fPIC lib/answer.c -o bazel-out/default/bin/lib/libanswer.so.1";
    let (maker, file) =
        rule("//lib:make", "libanswer.so.1", &[source("//lib:answer.c")], shell(script));
    let prebuilt = List::always([Prebuilt { file, linkage: Linkage::Shared }]);
    let mut windows_only = cc(&[], &["//lib:answer"]);
    windows_only.srcs.push(Condition::is(Setting::Os, "windows"), source("//lib:absent.c"));
    let project = project([
        Target { by_default: false, ..maker },
        library("//lib:answer", Cc { prebuilt, ..Cc::default() }),
        library("//lib:port", windows_only),
        library("//app:main", cc(&["//app:main.c"], &["//lib:port"])),
        cc_test("//app:test", cc(&[], &["//app:main"])),
    ]);
    let files = [
        ("lib/answer.c", "int answer(void) { return 42; }"),
        ("app/main.c", "int answer(void); int main(void) { return answer() != 42; }"),
    ];
    for generator in GENERATORS {
        assert_eq!(Build::at("mirror", &project, &files).check(generator, &[]), 1);
    }
}
