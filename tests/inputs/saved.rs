//! Files and trees that are not clean convert like clean ones.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Fixture, files_below};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
module(
    name = "saved",
)
-- .bazelversion --
7.4.1
-- .bazelignore --
ignored
-- .bazelrc --
build --copt=-DRC \
    --copt=-DCONTINUED
build:fast -c opt
-- unbazel.toml --
version = 1

[map]
"//app:gone" = "drop"
-- ignored/BUILD --
fail("ignored")
-- BUILD --
-- defs.bzl --
def header(name):
    for suffix in ["h"]:
        native.genrule(
            name = name,
            outs = [name + "." + suffix],
            cmd = """
echo one > $@
echo two \
>> $@
""",
        )
-- app/a.c --
-- app/BUILD --
load("//:defs.bzl", "header")

header(name = "made")

# About the library.
cc_library(
    name = "a",
    srcs = glob(["*.c"]) + ["made.h"],
    deps = [":gone"],
)
"#;

const SAVED: [&str; 7] = [
    "MODULE.bazel",
    ".bazelversion",
    ".bazelignore",
    ".bazelrc",
    "unbazel.toml",
    "defs.bzl",
    "app/BUILD",
];

fn output(fixture: &Fixture, from: &str) -> BTreeMap<String, Vec<u8>> {
    let out = fixture.scratch().join("out");
    let convert = [
        "-C",
        from,
        "convert",
        "--to",
        "cmake",
        "--to",
        "cargo",
        "--strict",
        "--out",
        out.as_str(),
    ];
    assert_eq!(fixture.unbazel(&convert).success().stderr, "");
    let read = |file: camino::Utf8PathBuf| (file.to_string(), fs::read(out.join(file)).unwrap());
    files_below(&out).into_iter().map(read).collect()
}

#[test]
fn each_way_of_saving_a_file_gives_the_same_output() {
    type Save = fn(&str, String) -> Vec<u8>;
    let ways: [(&str, Save); 5] = [
        ("CRLF", |_, text| text.replace('\n', "\r\n").into()),
        ("tabs", |_, text| text.replace("    ", "\t").into()),
        ("a byte-order mark", |_, text| format!("\u{feff}{text}").into()),
        ("no final newline", |_, text| text.trim_end().into()),
        ("a Latin-1 comment", |name, text| match name {
            ".bazelversion" => text.into(),
            _ => [text.as_bytes(), b"\n# Caf\xe9\n"].concat(),
        }),
    ];
    let clean = output(&Fixture::new(WORKSPACE), ".");
    for (way, save) in ways {
        let fixture = Fixture::new(WORKSPACE);
        for name in SAVED {
            fs::write(fixture.path(name), save(name, fixture.read(name))).unwrap();
        }
        assert!(output(&fixture, ".") == clean, "with {way}");
        fixture.unbazel(&["sync", "--check"]).success();
    }
}

#[test]
fn a_file_whose_lines_end_in_cr_is_not_taken_for_one_comment() {
    for name in ["app/BUILD", "defs.bzl", "MODULE.bazel", ".bazelrc"] {
        let fixture = Fixture::new(WORKSPACE);
        fixture.write(name, &format!("# A comment.\n{}", fixture.read(name)).replace('\n', "\r"));
        fixture.unbazel(&["status"]).exits(2).says(name).says("LF or CRLF");
    }
}

#[test]
fn a_tree_of_links_gives_the_same_output() {
    let fixture = Fixture::new(WORKSPACE);
    for name in ["app", "defs.bzl", "MODULE.bazel", ".bazelrc"] {
        fs::rename(fixture.path(name), fixture.scratch().join(name)).unwrap();
        symlink(format!("../{name}"), fixture.path(name)).unwrap();
    }
    symlink("ws", fixture.scratch().join("link")).unwrap();
    assert!(output(&fixture, "../link") == output(&Fixture::new(WORKSPACE), "."));
}

#[test]
fn read_only_sources_give_the_same_output() {
    let fixture = Fixture::new(WORKSPACE);
    let set =
        |name, mode| fs::set_permissions(fixture.path(name), fs::Permissions::from_mode(mode));
    SAVED.into_iter().try_for_each(|name| set(name, 0o444)).unwrap();
    set("app", 0o555).unwrap();
    let converted = output(&fixture, ".");
    set("app", 0o755).unwrap();
    assert!(converted == output(&Fixture::new(WORKSPACE), "."));
}
