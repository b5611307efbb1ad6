//! `unbazel.lock`: `sync` repeats what `convert` chose.

use std::fs;

use super::server::{Registry, app};
use crate::support::Fixture;

fn unconverted() -> (Fixture, Registry) {
    let fixture = app("bazel_dep(name = 'lib', version = '1')", "lib", "");
    let registry = Registry::new(&fixture, "registry");
    registry.publish("lib@1", ")\nbazel_dep(name = 'zlib', version = '1.3')");
    registry.publish("lib@2", ")");
    (fixture, registry)
}

fn converted() -> (Fixture, Registry) {
    let (fixture, registry) = unconverted();
    registry.convert(&fixture, &[]).success();
    registry.requests();
    (fixture, registry)
}

#[test]
fn sync_asks_no_registry() {
    let (fixture, registry) = converted();
    fs::remove_dir_all(fixture.path(".unbazel/cache")).unwrap();
    fixture.write("unbazel.lock", &fixture.read("unbazel.lock").replace('\n', "\r\n"));
    registry.write("modules/lib/metadata.json", r#"{"yanked_versions": {"1": "since"}}"#);
    fixture.unbazel(&["sync", "--check"]).success();
    fixture.unbazel(&["status"]).success().says("@lib");
    assert_eq!(registry.requests(), [""; 0]);
    registry.convert(&fixture, &[]).exits(2).says("since");
}

#[test]
fn the_lock_keeps_its_format() {
    let (fixture, registry) = converted();
    let source = fixture.read("../registry/modules/lib/1/source.json");
    let lock =
        fixture.read("unbazel.lock").replace(&source, "SOURCE").replace(&registry.url, "URL");
    insta::assert_snapshot!(lock, @r#"
    # What unbazel read from module registries. Commit this file, and do not edit it.
    # `unbazel sync` repeats it; `unbazel convert` asks the registries again.
    version = 1
    registries = ["URL"]

    [settings]
    "URL" = ""

    [modules."lib@1"]
    registry = "URL"
    selected = true
    dependencies = ["zlib@1.3"]

    [modules."lib@1".files]
    "MODULE.bazel" = """
    module(name = 'lib', version = '1')
    bazel_dep(name = 'zlib', version = '1.3')
    """
    "source.json" = 'SOURCE'

    [modules."zlib@1.3"]
    absent = "missing"
    "#);
}

#[test]
fn convert_falls_back_on_the_lock() {
    let (fixture, registry) = converted();
    let before = fixture.tree();
    registry.close();
    registry.convert(&fixture, &[]).success();
    assert_eq!(fixture.tree(), before);
}

#[test]
fn a_new_version_is_drift_and_needs_the_registry() {
    let (fixture, registry) = converted();
    fixture.edit("MODULE.bazel", "'1'", "'2'");
    fixture.unbazel(&["sync", "--check"]).exits(1).says("unbazel.lock");
    fixture.unbazel(&["sync"]).success();
    assert!(!fixture.read("unbazel.lock").contains("lib@1"));
    fixture.unbazel(&["sync", "--check"]).success();

    registry.close();
    fixture.edit("MODULE.bazel", "'2'", "'1'");
    let before = fixture.tree();
    fixture.unbazel(&["sync"]).exits(2).says("lacks what is needed of lib@1").says("403");
    assert_eq!(fixture.tree(), before);
}

/// This is also what a release that read no registry has left behind.
#[test]
fn a_conversion_without_a_lock_keeps_its_gap() {
    let (fixture, registry) = unconverted();
    let folder = format!("--registry=file://{}", fixture.scratch().join("later"));
    let run = fixture.unbazel(&["convert", "--to", "cmake", &folder]).success();
    run.says("later is out of reach").says("it is a registry module");
    assert!(!fixture.path("unbazel.lock").exists());
    fs::rename(&registry.folder, fixture.scratch().join("later")).unwrap();
    fixture.unbazel(&["sync", "--check"]).success();
    fixture.unbazel(&["convert", "--strict"]).success();
}

#[test]
fn offline_asks_no_server() {
    let (fixture, registry) = unconverted();
    registry.convert(&fixture, &["--offline"]).exits(3);
    assert_eq!(registry.requests(), [""; 0]);
}

#[test]
fn a_lock_that_cannot_be_read_is_kept() {
    let (fixture, registry) = converted();
    let lock = fixture.read("unbazel.lock");
    for (text, message) in [
        (lock.replace("version = 1\n", "version = 2\nnew = 1\n"), "reads version 1, not 2"),
        (lock.replace("version = 1\n", "<<<<<<< ours\n"), "restore it"),
    ] {
        fixture.write("unbazel.lock", &text);
        fixture.unbazel(&["sync"]).exits(2).says("unbazel.lock:3").says(message);
        registry.convert(&fixture, &[]).exits(2);
        assert_eq!(fixture.read("unbazel.lock"), text);
    }
}

#[test]
fn glob_does_not_see_the_lock_and_eject_removes_it() {
    let (fixture, registry) = unconverted();
    fixture.edit("BUILD", "deps", "data = glob(['*']), deps");
    registry.convert(&fixture, &[]).success();
    fixture.unbazel(&["sync", "--check"]).success();
    fixture.unbazel(&["eject"]).success();
    assert!(!fixture.path("unbazel.lock").exists());
}
