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
