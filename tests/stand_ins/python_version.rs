//! `@python_version_repo`, whose rule asks the machine's Python unless a variable names a version.

use super::{beside_far, convert, status};

const USER: &str = r#"
-- BUILD --
load("@python_version_repo//:py_version.bzl", "HERMETIC_PYTHON_VERSION", "USE_PYWRAP_RULES")
cc_library(name = "a", defines = ["PYTHON=%s_%s" % (HERMETIC_PYTHON_VERSION, USE_PYWRAP_RULES)])
"#;

#[test]
fn a_rule_that_would_probe_runs_again_with_a_version() {
    let rule = r#"
load(":python.bzl", "choose")
choose(name = "python_version_repo")
-- python.bzl --
def _choose(ctx):
    version = ctx.getenv("HERMETIC_PYTHON_VERSION") or ctx.execute(["python3", "-V"]).stdout
    ctx.file("BUILD", "")
    ctx.file("py_version.bzl", "HERMETIC_PYTHON_VERSION = %r\nUSE_PYWRAP_RULES = 'own'" % version)
choose = repository_rule(_choose)
"#;
    let fixture = beside_far(&format!("{rule}{USER}"));
    assert!(convert(&fixture).stderr.contains("taken to describe Python 3.12"));
    assert!(fixture.read("CMakeLists.txt").contains("PYTHON=3.12_own"));

    fixture.write(".bazelrc", "build --repo_env=HERMETIC_PYTHON_VERSION=3.10");
    assert_eq!(convert(&fixture).stderr, "");
    assert!(fixture.read("CMakeLists.txt").contains("PYTHON=3.10_own"));
}

#[test]
fn without_its_rule_the_stand_in_follows_the_same_variables() {
    let fixture = beside_far(&format!("load('@far//:python.bzl', 'init')\ninit(){USER}"));
    convert(&fixture);
    assert!(fixture.read("CMakeLists.txt").contains("PYTHON=3.12_False"));

    let flags = "build --repo_env=HERMETIC_PYTHON_VERSION=3.14-ft --repo_env=USE_PYWRAP_RULES=1";
    fixture.write(".bazelrc", flags);
    convert(&fixture);
    assert!(fixture.read("CMakeLists.txt").contains("PYTHON=3.14_True"));
}

#[test]
fn the_stand_in_names_the_requirements_that_the_real_rule_was_given() {
    let fixture = beside_far(
        r#"
load(":python.bzl", "choose")
choose(name = "python_version_repo", requirements_versions = ["3.11", "3.12"], requirements_locks = ["//:old.txt", "//:new.txt"])
-- python.bzl --
choose = repository_rule(
    lambda ctx: ctx.os.name,
    attrs = {"requirements_versions": attr.string_list(), "requirements_locks": attr.label_list()},
)
-- new.txt --
-- BUILD --
load("@python_version_repo//:py_version.bzl", "REQUIREMENTS")
filegroup(name = "locked", srcs = [REQUIREMENTS])
"#,
    );
    convert(&fixture);
    assert_eq!(status(&fixture, "//:locked"), "converted");
}
