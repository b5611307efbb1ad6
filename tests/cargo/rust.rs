//! rules_rust, beyond the conformance cases.

use super::converted;
use crate::support::{Fixture, names};

const MODULE: &str = r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "rules_rust", version = "0.73.0")
rust = use_extension("@rules_rust//rust:extensions.bzl", "rust")
rust.toolchain(edition = "2018")
"#;

const LOAD: &str = r#"load("@rules_rust//rust:defs.bzl", "rust_binary", "rust_doc_test", "rust_library", "rust_test")"#;

pub fn workspace(files: &str) -> String {
    MODULE.to_owned() + &files.replace("LOAD", LOAD)
}

#[test]
fn a_plain_crate_gets_a_plain_manifest_beside_its_sources() {
    let fixture = converted(&workspace(
        r#"
-- words/BUILD --
LOAD
rust_library(name = "words", srcs = ["src/lib.rs"])
rust_test(name = "unit", crate = ":words")
rust_test(name = "usage", srcs = ["tests/usage.rs"], deps = [":words"])
-- words/src/lib.rs --
-- words/tests/usage.rs --
"#,
    ));
    assert!(!fixture.path("unbazel-crates/support").exists());
    insta::assert_snapshot!(fixture.read("words/Cargo.toml"));
    fixture.cargo(&["test", "--workspace"]).success();
}

#[test]
fn a_build_script_sees_the_name_and_version_that_its_rule_gives() {
    let fixture = converted(&workspace(
        r#"
-- sys/BUILD --
LOAD
load("@rules_rust//cargo:defs.bzl", "cargo_build_script")
cargo_build_script(name = "script", srcs = ["build.rs"], pkg_name = "z-sys", version = "1.2.3-rc+z4")
rust_binary(name = "sys", srcs = ["main.rs"], deps = [":script"])
-- sys/build.rs --
fn main() {
    let seen = ["NAME", "VERSION", "VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH", "VERSION_PRE"]
        .map(|name| std::env::var(format!("CARGO_PKG_{}", name)).unwrap());
    println!("cargo:rustc-env=SEEN={}", seen.join(" "));
}
-- sys/main.rs --
fn main() {
    print!(env!("SEEN"));
}
"#,
    ));
    let run = fixture.cargo(&["run", "--bin", "sys"]).success();
    assert_eq!(run.stdout, "z-sys 1.2.3-rc+z4 1 2 3 rc");
}

#[test]
fn the_manifests_of_a_crate_universe_become_workspace_dependencies() {
    let fixture = converted(&workspace(
        r#"crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.from_cargo(name = "crates", cargo_lockfile = "//third:Cargo.lock", manifests = ["//third:Cargo.toml"])
crate.annotation(crate = "hex", crate_features = ["serde"])
use_repo(crate, "crates")
-- third/BUILD --
-- third/Cargo.toml --
[workspace]
members = ["lib/*"]
dependencies.hex = { version = "0.4", default-features = false }
-- third/lib/one/Cargo.toml --
package.name = "one"
dependencies.hex = { workspace = true, features = ["alloc"] }
dependencies.digits = { package = "itoa", version = "1" }
dev-dependencies.either = "1"
target.'cfg(all(windows, not(miri)))'.dependencies.winapi = "0.3"
-- third/Cargo.lock --
[[package]]
name = "hex"
version = "0.4.3"
source = "registry+https://github.com/rust-lang/crates.io-index"
-- app/BUILD --
LOAD
load("@crates//:defs.bzl", "aliases", "all_crate_deps")
rust_library(
    name = "app",
    srcs = ["lib.rs"],
    aliases = aliases(package_name = "third/lib/one"),
    deps = all_crate_deps(normal = True, package_name = "third/lib/one"),
)
-- app/lib.rs --
"#,
    ));
    insta::assert_snapshot!(fixture.read("Cargo.toml") + &fixture.read("app/Cargo.toml"));
}

#[test]
fn a_crate_that_is_pinned_as_an_archive_becomes_a_dependency() {
    let fixture = Fixture::new(&workspace(
        r#"http_archive = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(
    name = "vendor__hex",
    build_file = "//:hex.BUILD",
    sha256 = "7f24254aa9a54b5c858eaee2f5bccdb46aaf0e486a595ed5fd8f86ba55232a70",
    strip_prefix = "hex-0.4.3",
    type = "tar.gz",
    urls = ["https://static.crates.io/crates/hex/0.4.3/download"],
)
-- hex.BUILD --
LOAD
rust_library(name = "hex", srcs = glob(["**/*.rs"]), crate_features = ["alloc"], visibility = ["//visibility:public"])
-- BUILD --
LOAD
alias(name = "hex", actual = "@vendor__hex//:hex")
rust_library(name = "app", srcs = ["lib.rs"], deps = [":hex"])
-- lib.rs --
"#,
    ));
    fixture.unbazel(&["convert", "--to", "cargo", "--offline", "--strict"]).success();
    let line = r#"hex = { version = "=0.4.3", default-features = false, features = ["alloc"] }"#;
    assert!(fixture.read("Cargo.toml").contains(line), "{}", fixture.read("Cargo.toml"));
}

#[test]
fn crates_come_from_git_by_a_spec_or_by_a_mapping() {
    let fixture = Fixture::new("");
    let url = format!("file://{}", fixture.path("../far"));
    fixture.write("../far/Cargo.toml", "workspace.members = ['one', 'two']");
    for (name, number) in [("one", 1), ("two", 2)] {
        let manifest = format!("package = {{ name = '{name}', edition = '2021' }}");
        fixture.write(&format!("../far/{name}/Cargo.toml"), &manifest);
        fixture
            .write(&format!("../far/{name}/src/lib.rs"), &format!("pub const N: u8 = {number};"));
    }
    let commit = "git add . && git -c user.name=t -c user.email=t@example.org commit -m change";
    let script = format!("git init && {commit} && git tag v1 && git rm -r one two && {commit}");
    let mut shell = std::process::Command::new("sh");
    fixture.run(shell.args(["-c", &script]).current_dir(fixture.path("../far"))).success();
    let module = format!(
        r#"crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.spec(package = "one", git = "{url}", tag = "v1")
crate.annotation(crate = "one", gen_binaries = ["tool"])
crate.from_specs()
use_repo(crate, "crates")
bazel_dep(name = "far", version = "1")
"#
    );
    fixture.write("MODULE.bazel", &workspace(&module).replace("-- MODULE.bazel --", ""));
    let mapping = format!("'@far//:two' = {{ cargo = 'two', git = '{url}', tag = 'v1' }}");
    fixture.write("unbazel.toml", &format!("version = 1\n[map]\n{mapping}\n"));
    let targets =
        "rust_binary(name = 'sum', srcs = ['main.rs'], deps = ['@crates//:one', '@far//:two'])
alias(name = 'tool', actual = '@crates//:one__tool')";
    fixture.write("BUILD", &format!("{LOAD}\n{targets}\n"));
    fixture.write("main.rs", "fn main() { println!(\"{}\", one::N + two::N); }");
    fixture.unbazel(&["convert", "--to", "cargo", "--offline", "--strict"]).success();
    let mut cargo = std::process::Command::new("cargo");
    cargo.arg("run").current_dir(fixture.root()).env("CARGO_HOME", fixture.scratch().join("home"));
    assert_eq!(fixture.run(&mut cargo).success().stdout, "3\n");
}

#[test]
fn a_crate_that_only_a_flag_needs_can_be_left_out() {
    let fixture = converted(&workspace(
        r#"crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.spec(package = "itoa", version = "1")
crate.spec(package = "cfg-if", version = "1")
crate.from_specs()
use_repo(crate, "crates")
-- digits/BUILD --
LOAD
config_setting(name = "fast", define_values = {"digits": "fast"})
rust_library(
    name = "digits",
    srcs = ["lib.rs"],
    crate_features = select({":fast": ["fast"], "//conditions:default": []}),
    deps = select({":fast": ["@crates//:itoa"], "//conditions:default": ["@crates//:cfg-if"]}),
)
-- digits/lib.rs --
#[cfg(feature = "fast")]
pub fn show() -> String { format!("fast {}", itoa::Buffer::new().format(7)) }
#[cfg(not(feature = "fast"))]
cfg_if::cfg_if! { if #[cfg(all())] { pub fn show() -> String { "plain 7".into() } } }
-- app/BUILD --
LOAD
rust_binary(name = "app", srcs = ["main.rs"], deps = ["//digits"])
-- app/main.rs --
fn main() { println!("{}", digits::show()); }
"#,
    ));
    let run = |arguments: &[String]| {
        let arguments =
            ["run", "-p", "app"].into_iter().chain(arguments.iter().map(String::as_str));
        fixture.cargo(&Vec::from_iter(arguments)).success()
    };
    let plain = run(&fixture.flags("cargo", &["--define=digits=plain"])).says("plain 7");
    assert!(!plain.stderr.contains("Compiling itoa"), "{plain}");
    let fast = fixture.flags("cargo", &["--define=digits=fast"]);
    let features = ["--features=if-digits-fast", "--features=with-itoa"];
    assert_eq!(fast, [&["--no-default-features"], &features[..]].concat());
    run(&fast).says("fast 7");
    // The flag's feature alone is enough, since every crate is there by default.
    run(&fast[1..2]).says("fast 7");
}

#[test]
fn the_documentation_of_a_program_is_tested() {
    let fixture = converted(&workspace(
        r#"
-- BUILD --
LOAD
rust_library(name = "base", srcs = ["lib.rs"])
rust_binary(name = "tool", srcs = ["main.rs"], deps = [":base"])
rust_doc_test(name = "doc_test", crate = ":tool", tags = ["docs"])
-- lib.rs --
pub const ONE: i32 = 1;
-- main.rs --
/// ```
/// assert_eq!(base::ONE, 1);
/// ```
fn main() { println!("{}", base::ONE); }
"#,
    ));
    let built = fixture.cargo(&["build", "--workspace"]).success();
    assert!(!built.stderr.contains("warning"), "{built}");
    fixture.cargo(&["test", "--workspace"]).success().says("main (line 1) ... ok");
}

#[test]
fn what_cargo_cannot_express_is_a_gap() {
    let fixture = Fixture::new(&workspace(
        r#"
-- BUILD --
LOAD
rust_library(name = "a", srcs = ["lib.rs"], crate_name = "engine")
rust_library(name = "b", srcs = ["lib.rs"], crate_name = "engine")
config_setting(name = "opt", values = {"compilation_mode": "opt"})
rust_library(name = "either", srcs = ["lib.rs"], deps = select({":opt": [":a"], "//conditions:default": [":b"]}))
rust_library(name = "tuned", srcs = ["lib.rs"], rustc_flags = ["-Ctarget-cpu=native"])
rust_library(name = "user", srcs = ["lib.rs"], deps = [":tuned"])
rust_library(name = "lines", srcs = ["lib.rs"], rustc_env = {"A": "a\ncargo::rustc-cfg=b"})
rust_library(name = "stamped", srcs = ["lib.rs"], rustc_env = {"A": "{BUILD_USER}"}, stamp = 1)
-- lib.rs --
"#,
    ));
    fixture
        .unbazel(&["convert", "--to", "cargo", "--strict"])
        .exits(3)
        .says("Cargo cannot let a flag choose between //:a and //:b")
        .says("Cargo cannot give rustc a text with a line break")
        .says("unbazel cannot stamp")
        .says("Cargo cannot give one crate the option -Ctarget-cpu=native");
}

#[test]
fn a_crate_without_a_root_is_an_error() {
    let files = "-- BUILD --\nLOAD\nrust_library(name = 'x', srcs = ['a.rs', 'b.rs'])\n-- a.rs --\n-- b.rs --\n";
    let run = Fixture::new(&workspace(files)).unbazel(&["convert", "--to", "cargo"]);
    run.exits(2).says("BUILD:2").says("neither lib.rs nor x.rs").says("crate_root");
}

const MIXED: &str = r##"
-- mix/BUILD --
LOAD
config_setting(name = "loud", define_values = {"voice": "loud"})
cc_library(name = "base", srcs = ["base.c"])
rust_library(
    name = "twice",
    srcs = ["twice.rs"],
    crate_features = select({":loud": ["loud"], "//conditions:default": []}),
    deps = [":base"],
)
alias(name = "shortcut", actual = ":twice")
rust_binary(name = "writer", srcs = ["writer.rs"], deps = [":shortcut"])
genrule(name = "record", outs = ["recorded.h"], tools = [":writer"], cmd = "$(location :writer) > $@")
cc_test(name = "c_test", srcs = ["c_test.c", "recorded.h"], deps = [":twice"])
rust_test(name = "unit_test", crate = ":twice", data = ["note.txt"])
rust_library(name = "plain", srcs = ["plain.rs"])
rust_test(name = "plain_test", crate = ":plain")
rust_doc_test(name = "doc_test", crate = ":plain")
-- mix/base.c --
int base(void) { return 21; }
-- mix/twice.rs --
extern "C" {
    fn base() -> i32;
}

#[no_mangle]
pub extern "C" fn twice() -> i32 {
    unsafe { base() * if cfg!(feature = "loud") { 20 } else { 2 } }
}

#[test]
fn reads_its_data() {
    assert_eq!(std::fs::read_to_string("mix/note.txt").unwrap().trim(), twice().to_string());
}
-- mix/note.txt --
42
-- mix/writer.rs --
fn main() {
    println!("#define RECORDED {}", twice::twice());
}
-- mix/c_test.c --
#include "mix/recorded.h"
int twice(void);
int main(void) { return twice() != RECORDED || RECORDED != 42; }
-- mix/plain.rs --
/// ```
/// assert_eq!(plain::ONE, 1);
/// ```
pub const ONE: i32 = 1;

#[test]
fn is_one() {
    assert_eq!(ONE, 1);
}
"##;

#[test]
fn a_mixed_workspace_builds_in_the_mirror_folder_and_follows_edits() {
    let fixture = Fixture::new(&workspace(MIXED));
    fixture.write("Cargo.toml", "[workspace]\n");
    fixture.unbazel(&["convert", "--to", "cargo", "--strict"]).success();
    let test =
        ["test", "--workspace", "--no-fail-fast", "--manifest-path=unbazel-out/cargo/Cargo.toml"];
    let run = fixture.cargo(&test).success();
    assert_eq!(run.stdout.matches("... ok").count(), 4, "{}", run.stdout);
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    assert!(!fixture.cargo(&test).success().stderr.contains("Compiling"));

    fixture.edit("mix/base.c", "21", "22");
    let run = fixture.cargo(&test).exits(101);
    assert!(run.stdout.contains("test c_test ... FAILED"), "{}", run.stdout);
    assert!(run.stdout.contains("test reads_its_data ... FAILED"), "{}", run.stdout);
}

#[test]
fn cmake_builds_a_mixed_workspace_by_calling_cargo() {
    let mut fixture = Fixture::new(&workspace(MIXED));
    fixture.unbazel(&["convert", "--to", "cmake", "--strict"]).success();
    let loud = fixture.flags("cmake", &["--define=voice=loud"]);
    fixture.leave_bazel();
    let tree = fixture.cmake(&[]);
    tree.build(&[]).success();
    let all = ["//mix:c_test", "//mix:doc_test", "//mix:plain_test", "//mix:unit_test"];
    assert_eq!(tree.passing_tests(), names(all));
    assert!(tree.build(&[]).success().stdout.contains("no work to do"));

    fixture.edit("mix/plain.rs", "plain::ONE, 1", "plain::ONE, 2");
    let tree = fixture.cmake(&loud.iter().map(String::as_str).collect::<Vec<_>>());
    tree.build(&[]).success();
    let run = tree.ctest(&[]);
    assert!(run.stdout.contains("2 tests failed out of 4"), "{}", run.stdout);
}
