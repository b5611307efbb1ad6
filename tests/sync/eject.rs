//! A full `eject` ends the migration, so it refuses while the build lacks anything.

use super::converted;

#[test]
fn gaps_are_named_and_stop_a_full_eject() {
    let fixture = converted();
    fixture
        .write("java/BUILD", "java_library(name = 'j')\nfilegroup(name = 'jars', srcs = [':j'])\n");
    // The gap counts whether or not the output lists it yet.
    for is_synced in [false, true] {
        if is_synced {
            fixture.unbazel(&["sync"]).success();
        }
        let before = fixture.tree();
        let run = fixture.unbazel(&["eject"]).exits(2);
        run.says("java_library blocks //java:j, //java:jars").says("eject --force");
        assert_eq!(fixture.tree(), before);
    }
    fixture.unbazel(&["eject", "//base"]).success();
    fixture.unbazel(&["eject", "--force"]).success();
    assert!(!fixture.path("unbazel.toml").exists() && !fixture.path(".unbazel").exists());
}

#[test]
fn a_settled_gap_counts_until_the_output_is_synced() {
    let fixture = converted();
    fixture.write("java/BUILD", "java_library(name = 'j')\n");
    fixture.unbazel(&["sync"]).success();
    fixture.append("unbazel.toml", "java_library = 'ignore'\n");
    fixture.unbazel(&["eject"]).exits(2).says("unbazel-gaps-cmake.txt").says("`unbazel sync`");
    fixture.unbazel(&["sync"]).success();
    fixture.unbazel(&["eject"]).success();
}

#[test]
fn bazel_files_that_do_not_load_may_hide_gaps() {
    let fixture = converted();
    fixture.write("base/BUILD", "cc_library(");
    fixture
        .unbazel(&["eject"])
        .exits(2)
        .says("cannot tell whether gaps remain")
        .says("base/BUILD:1");
    fixture.unbazel(&["eject", "--force"]).success();
}
