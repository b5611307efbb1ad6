//! How far a symbol that is out of reach spreads.

use super::{beside_far, convert, status};

#[test]
fn a_global_that_took_a_guess_is_out_of_reach_itself() {
    let fixture = beside_far(
        r#"
-- BUILD --
load(":defs.bzl", "CHOSEN", "PLAIN", "in_use", "library")
library("tested")
cc_library(name = "chosen", copts = CHOSEN)
cc_library(name = "called", copts = in_use())
cc_library(name = "plain", copts = PLAIN)
"#,
    );
    let definitions = r#"load("@far//:defs.bzl", "IS_NEW")
def _pick():
    return ["-new"] if IS_NEW else ["-old"]
CHOSEN = (["-DÉ=é"] +  # One = two.
    _pick() + ["-é%s" % 1])  # The end.
PLAIN = ["-plain"]; _USED = not IS_NEW
def in_use():
    return ["-used"] if _USED else []
def library(name):
    if IS_NEW:
        native.cc_library(name = name, copts = PLAIN)
"#;
    fixture.write("defs.bzl", &definitions.replace('\n', "\r\n"));
    assert!(!convert(&fixture).stderr.contains("guess"));
    for label in ["//:chosen", "//:called", "//:tested"] {
        assert_eq!(status(&fixture, label), "blocked: needs @far: its download is out of reach");
    }
    assert_eq!(status(&fixture, "//:plain"), "converted");
}

#[test]
fn only_attributes_that_change_the_build_need_their_values() {
    let fixture = beside_far(
        r#"
-- BUILD --
load("@far//:defs.bzl", "FRIENDS", "TAGS", "properties")
cc_library(name = "placed", visibility = FRIENDS, exec_properties = properties("gpu"))
cc_library(name = "tagged", tags = TAGS)
"#,
    );
    convert(&fixture);
    assert_eq!(status(&fixture, "//:placed"), "converted");
    assert!(status(&fixture, "//:tagged").starts_with("blocked: needs @far"));
}

#[test]
fn a_repository_names_the_call_that_would_have_declared_it() {
    let fixture = beside_far(
        r#"
load("@far//:defs.bzl", "first_deps", "sonar_configure")
first_deps()
sonar_configure(name = "local_config_sonar")
-- BUILD --
cc_library(name = "a", deps = ["@local_config_sonar//:ping"])
"#,
    );
    convert(&fixture).says("sonar_configure declares it, and @far is out of reach");
}

#[test]
fn a_missing_package_is_one_cause_for_all_that_need_it() {
    let fixture = beside_far(
        r#"
-- BUILD --
cc_library(name = "a", deps = ["@far//:lib", "//gone:lib"])
cc_library(name = "b", deps = ["//gone:lib"])
cc_library(name = "c", deps = [":b"])
"#,
    );
    let run = fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--keep-going"]);
    run.success().says("//gone blocks 3 targets");
}

#[test]
fn a_target_that_is_blocked_in_every_branch_names_the_cause_of_a_plain_build() {
    let fixture = beside_far(
        r#"
-- BUILD --
config_setting(name = "rare", define_values = {"rare": "1"})
cc_library(name = "a", deps = select({":rare": ["@far//:rare"], "//conditions:default": ["@far//:usual"]}))
"#,
    );
    convert(&fixture);
    assert_eq!(
        status(&fixture, "//:a"),
        "blocked: needs @far//:usual: its download is out of reach"
    );
}

#[test]
fn the_remedy_for_a_rule_that_probes_is_to_let_it() {
    let fixture = beside_far(
        r#"
load(":sonar.bzl", "configure")
configure(name = "sonar")
-- sonar.bzl --
configure = repository_rule(lambda ctx: ctx.which("sonar"))
-- BUILD --
cc_library(name = "a", deps = ["@sonar//:ping"])
"#,
    );
    convert(&fixture).says(r#""@sonar" = "probe""#);
}

/// The statuses of `//:a` and `//:other` when the BUILD file holds `statements` before them.
fn after(statements: &str) -> [String; 2] {
    let fixture = beside_far(&format!(
        "-- BUILD --\nload('@far//:defs.bzl', 'X', 'far_macro')\nOPTS = ['-DA']\n{statements}\n\
         cc_library(name = 'a', copts = OPTS)\ncc_library(name = 'other')\n"
    ));
    fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).exits(3);
    ["//:a", "//:other"].map(|label| status(&fixture, label).split(':').next().unwrap().to_owned())
}

#[test]
fn a_list_is_unknown_once_unknown_code_could_have_changed_it() {
    for statements in [
        "far_macro(name = 'm', copts = OPTS)",
        "[OPTS.append(x) for x in X]",
        "ALIAS = OPTS\nALIAS += X",
        "OPTS.append(','.join(X))",
        "OPTS = OPTS if existing_rule('b') or far_macro(name = 'm') == 1 else []",
    ] {
        assert_eq!(after(statements), ["blocked", "converted"], "{statements}");
    }
    for statements in [
        "far_macro(name = 'm', copts = OPTS + ['-DB'], deps = [':other'])",
        "cc_library(name = 'm', copts = OPTS, linkstatic = not X)",
        "cc_library(name = 'm', srcs = glob(X))",
    ] {
        assert_eq!(after(statements), ["converted", "converted"], "{statements}");
    }
}

#[test]
fn targets_that_an_unknown_may_have_declared_are_listed() {
    for statements in [
        "[cc_library(name = name) for name in X]",
        "None if X else cc_library(name = 'hidden')",
        "cc_library(name = 'lib' + X)",
    ] {
        assert_eq!(after(statements), ["converted", "converted"], "{statements}");
    }
    assert_eq!(after("package(features = X)"), ["blocked", "blocked"]);
}

#[test]
fn an_error_beside_an_unknown_is_still_an_error() {
    for (statement, message) in [
        ("fail('the codec is unavailable or unknown')", "the codec is unavailable or unknown"),
        ("Y = 1 + 'unknown'", "BUILD:3"),
        ("cc_library(name = 'b', visibility = X, src = [])", "has no attribute 'src'"),
    ] {
        let fixture = beside_far(&format!(
            "-- BUILD --\nload('@far//:defs.bzl', 'X')\ncc_library(name = 'a', copts = X)\n{statement}\n"
        ));
        fixture.unbazel(&["convert", "--to", "cmake", "--offline"]).exits(2).says(message);
    }
}

#[test]
fn a_rule_that_reads_an_unknown_is_blocked() {
    let fixture = beside_far(
        r#"
-- defs.bzl --
load("@far//:defs.bzl", "MODE")
_ALL = struct(mode = MODE)
def _write(ctx, text):
    out = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.write(out, text)
    return DefaultInfo(files = depset([out]))
reads = rule(lambda ctx: _write(ctx, "fast" if "fast" == _ALL.mode else "slow"))
plain = rule(lambda ctx: _write(ctx, "plain"))
-- BUILD --
load(":defs.bzl", "plain", "reads")
reads(name = "reads")
plain(name = "plain")
"#,
    );
    convert(&fixture);
    assert!(status(&fixture, "//:reads").starts_with("blocked: needs @far"));
    assert_eq!(status(&fixture, "//:plain"), "converted");
}

#[test]
fn a_macro_that_is_out_of_reach_is_not_known_by_its_name() {
    let fixture = beside_far(
        "-- BUILD --\nload('@far//:defs.bzl', 'proto_library')\nproto_library(name = 'p')\n",
    );
    convert(&fixture);
    assert!(status(&fixture, "//:p").starts_with("unsupported: @far"));
}

#[test]
fn a_repository_that_an_unknown_call_may_have_declared_first_is_a_gap_of_the_project() {
    let fixture = beside_far(
        r#"
load("@far//:defs.bzl", "far_deps")
far_deps()
local_repository(name = "codec", path = "codec")
local_repository(name = "unused", path = "codec")
-- codec/WORKSPACE --
-- codec/BUILD --
cc_library(name = "codec", visibility = ["//visibility:public"])
-- BUILD --
cc_library(name = "a", deps = ["@codec"])
"#,
    );
    let run = fixture.unbazel(&["convert", "--to", "cmake", "--offline", "--strict"]).exits(3);
    assert!(run.stdout.contains("may define @codec first"), "{run}");
    assert_eq!(status(&fixture, "//:a"), "converted");
}

#[test]
fn the_hosts_constraints_hold_on_one_platform_only() {
    let fixture = beside_far(
        r#"
-- BUILD --
load("@platforms//host:constraints.bzl", "HOST_CONSTRAINTS")
platform(name = "here", constraint_values = HOST_CONSTRAINTS)
cc_library(name = "a", defines = ["EPOLL"] if "@platforms//os:linux" in HOST_CONSTRAINTS else [])
cc_library(name = "b")
"#,
    );
    convert(&fixture);
    assert!(
        status(&fixture, "//:a").contains("except under conditions that need HOST_CONSTRAINTS")
    );
    assert!(fixture.read("CMakeLists.txt").contains("EPOLL"));
    assert_eq!([status(&fixture, "//:b"), status(&fixture, "//:here")], ["converted"; 2]);
}
