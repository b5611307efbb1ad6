//! The evaluation of WORKSPACE files.

use super::{Scratch, assert_has};

#[test]
fn the_last_definition_wins_until_the_next_load() {
    let workspace = "local_repository(name = 'a', path = 'one')\n\
        local_repository(name = 'a', path = __workspace_dir__ + '/two')\n\
        load('@a//:defs.bzl', 'PATH')\n\
        local_repository(name = 'a', path = 'one'); local_repository(\n  name = 'b', path = PATH)";
    let files = [("WORKSPACE", workspace), ("one/file", ""), ("two/defs.bzl", "PATH = 'one'")];
    let opened = Scratch::new(&files).open();
    assert_eq!([opened.steps("a"), opened.steps("b")], [["folder two"], ["folder one"]]);
}

#[test]
fn it_goes_on_past_a_load_that_is_out_of_reach() {
    let workspace = "HTTP\nhttp_archive(name = 'far', url = 'file:///absent/far.zip')\n\
        load('@far//:deps.bzl', 'far_deps', 'COUNT')\nfar_deps()\nSOME = range(COUNT)\nprint(SOME)\n\
        local_repository(name = 'near', path = 'near')";
    let opened = Scratch::new(&[("WORKSPACE", workspace), ("near/file", "here")]).open();
    assert_eq!(opened.read("near", "file"), "here");
    assert_has(&opened.read("unknown", "file"), &["gap: @unknown", "@far"]);
}

#[test]
fn an_undeclared_name_is_an_error_unless_bazel_declares_it() {
    let opened = Scratch::new(&[("WORKSPACE.bazel", "workspace(name = 'own')")]).open();
    assert!(opened.repo("own").is_main());
    assert_has(&opened.read("unknown", "file"), &["error:", "@unknown"]);
    assert_has(&opened.read("local_jdk", "file"), &["gap:"]);
}

#[test]
fn bind_gives_a_label_a_second_name() {
    let workspace = "bind(name = 'a', actual = '//external:b')\nbind(name = 'b', actual = '@z//:lib')\n\
        bind(name = 'loop', actual = '//external:loop')";
    let opened = Scratch::new(&[("WORKSPACE", workspace)]).open();
    assert_eq!(opened.label("//external:a"), "@z//:lib");
    assert_eq!(opened.label("//external:loop"), "//external:loop");
}

#[test]
fn a_macro_sees_what_has_been_declared() {
    let check = "def check():\n    rule = native.existing_rule('a')\n    \
        fail(rule['kind'], rule['path'], native.existing_rule('b'), native.existing_rules()['h']['patches'])";
    let workspace = "local_repository(name = 'a', path = 'p')\nHTTP\nhttp_archive(name = 'h', patches = [':p'])\n\
        load('//:check.bzl', 'check')\ncheck()";
    let scratch = Scratch::new(&[("WORKSPACE", workspace), ("check.bzl", check)]);
    assert_has(&scratch.error(), &["check.bzl:3", r#"local_repository p None ("//:p",)"#]);
}

#[test]
fn beside_a_module_it_is_read_as_that_version_of_bazel_would() {
    let declare = |path| format!("local_repository(name = 'a', path = '{path}')");
    let scratch = Scratch::new(&[
        ("MODULE.bazel", "module(name = 'm')"),
        ("WORKSPACE", &declare("old")),
        ("old/file", "old"),
        ("new/file", "new"),
    ]);
    assert_has(&scratch.open().read("a", "file"), &["gap:", "--enable_workspace"]);
    scratch.write(".bazelversion", "7.1.0");
    assert_eq!(scratch.open().read("a", "file"), "old");
    scratch.write("WORKSPACE.bzlmod", declare("new"));
    assert_eq!(scratch.open().read("a", "file"), "new");
    scratch.write(".bazelrc", "common --noenable_bzlmod");
    assert_eq!(scratch.open().read("a", "file"), "old");
}

#[test]
fn an_override_replaces_any_repository() {
    let scratch = Scratch::new(&[
        ("WORKSPACE", "HTTP\nhttp_archive(name = 'a', url = 'file:///absent/a.zip')"),
        (".bazelrc", "build --override_repository=a=%workspace%/copy"),
        ("copy/file", ""),
    ]);
    assert_eq!(scratch.open().steps("a"), ["folder copy"]);
}

#[test]
fn a_misspelt_attribute_names_its_line() {
    let scratch =
        Scratch::new(&[("WORKSPACE", "HTTP\n\nhttp_archive(name = 'a', strip_prefx = 'v1')")]);
    assert_has(&scratch.error(), &["WORKSPACE:3", "http_archive has no attribute 'strip_prefx'"]);
}

#[test]
fn keep_going_skips_a_statement_with_an_error() {
    let workspace = "http_archive(name = 'far')\nlocal_repository(name = 'near', path = 'near')";
    let scratch = Scratch::new(&[("WORKSPACE", workspace), ("near/file", "here")]);
    assert_has(&scratch.error(), &["WORKSPACE:1", "'http_archive' is not defined"]);
    let opened = scratch.try_open(|options| options.keep_going = true).unwrap();
    assert_has(opened.workspace.warnings()[0].help.as_ref().unwrap(), &["http.bzl"]);
    assert_eq!(opened.read("near", "file"), "here");
    assert_has(&opened.read("far", "file"), &["gap: @far"]);
}
