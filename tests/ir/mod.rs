//! The IR itself: what analysis hands to the back ends.

mod print;

use std::collections::BTreeSet;

use unbazel_bazel::{Options, Workspace};
use unbazel_ir::{Command, Project, Target};

use crate::support::Fixture;

fn analyze(fixture: &Fixture) -> Project {
    let mut options = Options::new(fixture.path(""));
    options.offline = true;
    let project = Workspace::open(options).and_then(|it| it.analyze()).unwrap();
    // Analysis keeps the targets that others name, and the planner follows edges. Both must agree.
    for target in project.targets() {
        let planned = unbazel_plan::edges::targets_of(target, |_| true).into_iter();
        let planned = BTreeSet::from_iter(planned.filter(|id| **id != target.id));
        assert_eq!(planned, BTreeSet::from_iter(target.dependencies()), "{}", target.id);
    }
    project
}

fn target<'a>(project: &'a Project, name: &str) -> &'a Target {
    project.targets().find(|target| target.id.label.name == *name).unwrap()
}

#[test]
fn the_example_and_the_twins_are_recorded() {
    let twins = ["cuda_flags", "mori", "mosaic", "profiler_client", "tfr"];
    for folder in twins.map(|name| format!("twins/{name}")).into_iter().chain(["example".into()]) {
        let text = print::project(&analyze(&Fixture::copy_of(&folder)));
        insta::assert_snapshot!(folder.replace("twins/", "twin_"), text);
    }
}

#[test]
fn only_compatibility_passes_to_a_dependent() {
    let project = analyze(&Fixture::new(
        r#"-- MODULE.bazel --
-- BUILD --
config_setting(name = "a", define_values = {"a": "1"})
config_setting(name = "b", define_values = {"b": "1"})
config_setting(name = "odd", define_values = {"odd": "1"})
cc_library(
    name = "cause",
    target_compatible_with = ["@platforms//os:linux"],
    defines = select({":a": ["A"], ":b": ["B"], "//conditions:default": []}),
    nocopts = select({":odd": "-O2", "//conditions:default": ""}),
)
cc_library(name = "user", deps = [":cause"])
"#,
    ));
    let parts = |name| {
        let when = &target(&project, name).when;
        [&when.compatible, &when.analysable, &when.translated].map(ToString::to_string)
    };
    assert_eq!(parts("cause"), ["os=linux", "not //:a or not //:b", "not //:odd"]);
    assert_eq!(parts("user"), ["os=linux", "always", "always"]);
    let (cause, user) = (&target(&project, "cause").when, &target(&project, "user").when);
    let all = cause.compatible.and(&cause.analysable).and(&cause.translated);
    assert!(all.implies(&user.buildable) && user.buildable.implies(&all));
}

#[test]
fn the_paths_of_a_command_are_typed() {
    let project = analyze(&Fixture::new(
        r#"-- MODULE.bazel --
-- a/BUILD --
sh_binary(name = "tool", srcs = ["tool.sh"])
genrule(
    name = "made",
    srcs = ["in.txt"],
    outs = ["out.txt"],
    tools = [":tool"],
    cmd = "$(location :tool) --in=$< -I$(RULEDIR) a/other.txt >$@",
)
-- a/tool.sh --
-- a/in.txt --
"#,
    ));
    let action = target(&project, "made").actions.values().next().unwrap();
    let Command::Shell { script } = &action.command else { panic!("{action:?}") };
    assert_eq!(
        String::from_iter(script.values().map(print::text)).replace("bazel-out/default/", ""),
        "set -euo pipefail\\n<Tool bin/a/tool> --in=<Input a/in.txt> -I<Folder bin/a> a/other.txt \
         ><Output bin/a/out.txt>"
    );
}

#[test]
fn values_remember_their_constant_their_call_and_their_comment() {
    let text = r#"-- MODULE.bazel --
-- copts.bzl --
WARNINGS = ["-Wall", "-Wextra"]
DEFAULT = WARNINGS + select({"@platforms//os:linux": ["-pthread"], "//conditions:default": []})
-- defs.bzl --
load(":copts.bzl", "WARNINGS")
_DEFINES = ["A", "B"]
def pair(name):
    for suffix in ["_1", "_2"]:
        native.cc_library(name = name + suffix, copts = ["-g"] + WARNINGS, defines = _DEFINES)
-- BUILD --
load(":copts.bzl", "WARNINGS", ALL = "DEFAULT")
load(":defs.bzl", "pair")
_LIBS = ["-lm"]
pair(name = "two")
pair(name = "more")
cc_library(
    name = "named",
    copts = ALL + ["-O1"],
    linkopts = _LIBS,
    deps = [
        ":two_1",  # Beside.
        # Above,
        # in two lines.
        ":two_2",
        ":more_1",  # buildifier: leave-alone
    ],
)
cc_library(name = "spelled", copts = ["-Wall", "-Wextra"])
"#;
    // A comprehension makes the file one that Starlark itself has to run.
    for text in [text.to_owned(), format!("{text}[x for x in []]\n")] {
        let project = analyze(&Fixture::new(&text));
        let of = |name| &target(&project, name).provenance;
        let lists = |name| {
            let lists = of(name).lists.iter();
            Vec::from_iter(lists.map(|it| format!("{} {} {}", it.attribute, it.name, it.file)))
        };
        assert_eq!(lists("named"), ["copts DEFAULT //:copts.bzl", "linkopts _LIBS //:BUILD"]);
        assert_eq!(
            Vec::from_iter(of("named").lists[0].items.values()),
            ["-Wall", "-Wextra", "-pthread"]
        );
        assert_eq!(lists("two_2"), ["defines _DEFINES //:defs.bzl", "copts WARNINGS //:copts.bzl"]);
        assert_eq!(lists("spelled"), [""; 0]);

        assert_eq!(of("two_1").generator().unwrap(), "pair");
        assert!(of("two_1").call == of("two_2").call && of("two_1").call != of("more_1").call);
        let comments = of("named").call.iter().flat_map(|call| &call.item_comments);
        let comments = comments.map(|it| format!("{:?} {:?}", it.label, it.comment));
        assert_eq!(
            Vec::from_iter(comments),
            [r#"Some(//:two_1) ["Beside."]"#, r#"Some(//:two_2) ["Above,", "in two lines."]"#]
        );
    }
}
