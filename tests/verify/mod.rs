//! `unbazel verify`, against real Bazel, and the commands that describe the command line.

mod bench;
mod built;
mod cases;
mod crates;
mod faults;
mod generator;
mod manuals;
mod random;

use crate::support::Fixture;

const WORKSPACE: &str = "-- MODULE.bazel --\n-- BUILD --\nfilegroup(name = 'a')\n";

#[test]
fn a_bazel_that_cannot_run_is_an_error() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write("broken", "#!/bin/sh\necho 'no JDK here' >&2\nexit 36\n");
    fixture.write("mute", "#!/bin/sh\n");
    fixture.write("talkative", "#!/bin/sh\necho hello\n");
    let before = fixture.tree();
    for (program, words) in [
        ("./absent", "--bazel PATH"),
        ("./broken", "no JDK here"),
        ("./mute", "gave no answer"),
        ("./talkative", "cannot be read"),
    ] {
        let run = fixture.unbazel(&["verify", "--bazel", program]).exits(2).says(words);
        assert_eq!(run.stdout, "");
    }
    assert_eq!(fixture.tree(), before);
}

#[test]
fn bazel_is_told_to_write_nothing_and_gets_the_flags() {
    let rc = "-- .bazelrc --\ntest:ci --test_arg=x\n";
    for (boundary, flag) in
        [("MODULE.bazel", "--lockfile_mode=off"), ("WORKSPACE", "--noenable_bzlmod")]
    {
        let fixture = Fixture::new(&format!("{}{rc}", WORKSPACE.replace("MODULE.bazel", boundary)));
        fixture
            .write("echoing", "#!/bin/sh\n[ \"$1\" = version ] && exit\necho \"$@\" >&2\nexit 2\n");
        let arguments = ["verify", "--bazel=./echoing", "--", "--config", "ci", "-//:a"];
        let run = fixture.unbazel(&arguments).exits(2).says(flag).says("--config ci");
        run.says("convenience_symlinks=ignore").says(r#"+ "//..." - "//:a""#);
    }
}
