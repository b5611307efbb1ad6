//! Feeds every parser damaged versions of good input. The program must answer, and never crash.
//!
//! The seed is fixed. `UNBAZEL_FUZZ=N` runs N cases of each from a random seed.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::support::{Fixture, Run};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(name = "m", version = "1.2.3-rc.1")
bazel_dep(name = "platforms", version = "0.0.9", repo_name = "p")
bazel_dep(name = "z", version = "1")
new = use_repo_rule("//:defs.bzl", "patched")
new(name = "dep", patch = "//:fix.patch")
-- .bazelrc --
try-import %workspace%/user.rc
build --copt='-DA="b c"' --define=k=v \
  --flag_alias=f=//:flag
build:x --config=y -c opt --f=2 # c
common:y --per_file_copt=a.*,-b@-O1 --features=-x
-- unbazel.toml --
version = 1
patterns = ["//...", "-//x:all"]
[flags]
"//:flag" = ["3"]
[map]
"@z//a/..." = { cmake = "Z", targets = ["Z::Z"] }
"//:gone" = "drop"
-- fix.patch --
diff --git a/a.h b/a.h
--- a/a.h
+++ b/a.h
@@ -1,2 +1,2 @@
 one
-two
+three
\ No newline at end of file
-- defs.bzl --
def _patched(ctx):
    ctx.file("a.h", "one\ntwo\n")
    ctx.file("BUILD", 'cc_library(name = "dep", hdrs = ["a.h"])')
    ctx.patch(ctx.attr.patch, strip = 1)
patched = repository_rule(_patched, attrs = {"patch": attr.label()})
def f(name, n: int = 1, *a, **k):
    d = json.decode('{"a": [1.5e3, "\\u00e9", null]}')
    d |= {(1, 2): r'\'' + "%s %r %d" % ("é", name, n)}
    d[1, 2] += "{0!r}{x}".format([x * 2 for x in range(3) if x].pop(-1), x = Label("@p//os:linux"))
    native.genrule(name = name, srcs = ["a.c"], outs = ["g.h"], cmd = "$(location a.c) $$ $(@D) $< $(k) " + d[1, 2][1:-1])
-- a.c --
-- BUILD --
load(":defs.bzl", g = "f")
load("@bazel_skylib//rules:common_settings.bzl", "int_flag")
int_flag(name = "flag", build_setting_default = 1)
config_setting(name = "s", flag_values = {":flag": "2"})
g(name = "g")  # note
cc_test(
    name = "t", srcs = glob(["**/*.c"], exclude = ["x*y"]) + ["g.h"], includes = ["."],
    copts = select({":s": ["-I a -D'b c'"], "@p//os:windows": [], "//conditions:default": ["-Wl,a=b"]}),
    deps = ["@dep", "@z//a:b", ":gone"], args = ["$(rootpath a.c) \\\""], data = ["a.c"], shard_count = 2,
)
"#;

const FILES: [&str; 6] =
    ["MODULE.bazel", ".bazelrc", "unbazel.toml", "fix.patch", "defs.bzl", "BUILD"];
/// What `convert` and `snapshot` write, and later runs read.
const WRITTEN: [&str; 4] = [
    ".unbazel/manifest.toml",
    "CMakeLists.txt",
    "Cargo.toml",
    "unbazel-snapshots/cmake/package.snap",
];
const QUERY: &str = "let v = deps(//:t, 2) in kind('cc_.*', $v) + attr(srcs, \"a\", set(//:g :t)) - rdeps(//..., @dep//:all)";
#[rustfmt::skip]
const PIECES: [&str; 33] = [
    "\"", "'", "\\", "(", ")", "[", "]", "{", "}", "\n", "\r", "\t", " ", "$", "%", "*", "/", ":",
    "@", "=", ",", ".", "-", "#", "é", "\u{feff}", "..", "//", "$(", "\"\"\"", "-1",
    "18446744073709551615", "99999999999999999999",
];

/// A place, how many characters to take out there, and what to put in.
type Damage = (Index, usize, Option<&'static str>);

fn damage() -> impl Strategy<Value = Vec<Damage>> {
    let piece = prop::option::weighted(0.8, prop::sample::select(&PIECES[..]));
    prop::collection::vec((any::<Index>(), prop_oneof![0..2usize, 0..12usize], piece), 1..3)
}

fn damaged(text: &str, damage: &[Damage]) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for (place, length, piece) in damage {
        let start = place.index(chars.len() + 1);
        chars.splice(start..chars.len().min(start + length), piece.unwrap_or_default().chars());
    }
    chars.into_iter().collect()
}

#[track_caller]
fn assert_answers(run: &Run) {
    let is_explained = run.code == Some(2) && run.stderr.contains("error");
    assert!((run.code == Some(0) || is_explained) && !run.stderr.contains("panicked"), "{run}");
}

fn config() -> ProptestConfig {
    let asked = std::env::var("UNBAZEL_FUZZ").ok().map(|cases| cases.parse().unwrap());
    ProptestConfig {
        cases: asked.unwrap_or(200),
        rng_seed: if asked.is_some() { RngSeed::Random } else { RngSeed::Fixed(1) },
        max_shrink_iters: 50,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[test]
fn the_undamaged_input_is_good() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&["query", QUERY]).success();
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).success();
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn damaged_files_are_answered(name in prop::sample::select(&FILES[..]), damage in damage()) {
        let fixture = Fixture::new(WORKSPACE);
        fixture.write(name, &damaged(&fixture.read(name), &damage));
        assert_answers(&fixture.unbazel(&["convert", "--to", "cmake", "--to", "cargo", "--offline"]));
    }

    #[test]
    fn damaged_output_is_answered(name in prop::sample::select(&WRITTEN[..]), damage in damage()) {
        let fixture = Fixture::new("-- MODULE.bazel --\n-- BUILD --\ncc_library(name = 'a')\n");
        fixture.unbazel(&["convert", "--to", "cmake", "--to", "cargo"]).success();
        let is_snapshot = name.ends_with(".snap");
        if is_snapshot {
            fixture.unbazel(&["snapshot"]).success();
        }
        fixture.write(name, &damaged(&fixture.read(name), &damage));
        assert_answers(&fixture.unbazel(if is_snapshot { &["snapshot"] } else { &["sync"] }));
    }

    #[test]
    fn damaged_queries_are_answered(damage in damage()) {
        let fixture = Fixture::new(WORKSPACE);
        fixture.edit("unbazel.toml", "version = 1", "version = 1\noffline = true");
        assert_answers(&fixture.unbazel(&["query", "--", &damaged(QUERY, &damage)]));
    }
}
