//! An ordinary crate gets an ordinary manifest, and Rust's own tools work on it.

use std::process::Command;

use super::converted;
use super::rust::workspace;
use crate::support::Fixture;

/// The generated files that hold Rust.
fn generated_rust(fixture: &Fixture) -> Vec<String> {
    let is_it = |path: &String| path.starts_with("unbazel-crates/") && path.ends_with(".rs");
    fixture.tree().into_keys().filter(is_it).collect()
}

fn run_app(fixture: &Fixture, bazel_flags: &[&str]) -> String {
    let flags = fixture.flags("cargo", bazel_flags);
    let arguments = ["run", "--bin", "app"].into_iter().chain(flags.iter().map(String::as_str));
    fixture.cargo(&Vec::from_iter(arguments)).success().stdout
}

#[test]
fn features_tags_and_platforms_need_no_generated_rust() {
    let fixture = converted(&workspace(
        r#"bazel_dep(name = "platforms", version = "1.0.0")
-- net/BUILD --
LOAD
config_setting(name = "tls", define_values = {"tls": "on"})
rust_library(
    name = "net",
    srcs = ["lib.rs"],
    crate_features = ["std"] + select({":tls": ["tls"], "//conditions:default": []}),
    deps = select({"@platforms//os:windows": ["//iocp"], "//conditions:default": ["//epoll"]}),
)
rust_test(name = "quick", srcs = ["quick.rs"], tags = ["unit"], deps = [":net"])
rust_test(name = "slow", srcs = ["broken.rs"], tags = ["manual"], deps = [":net"])
-- net/lib.rs --
pub const STATE: (bool, bool, u8) = (cfg!(feature = "std"), cfg!(feature = "tls"), epoll::N);
-- net/quick.rs --
#[test]
fn is_quick() {}
-- net/broken.rs --
#[test]
fn is_slow() { panic!() }
-- epoll/BUILD --
LOAD
rust_library(name = "epoll", srcs = ["lib.rs"], target_compatible_with = select({"@platforms//os:windows": ["@platforms//:incompatible"], "//conditions:default": []}))
-- epoll/lib.rs --
pub const N: u8 = 7;
-- iocp/BUILD --
LOAD
rust_library(name = "iocp", srcs = ["lib.rs"], target_compatible_with = ["@platforms//os:windows"])
-- iocp/lib.rs --
compile_error!("only for Windows");
-- app/BUILD --
LOAD
rust_binary(name = "app", srcs = ["main.rs"], deps = ["//net"])
rust_binary(name = "other", srcs = ["main.rs"], deps = ["//net"])
-- app/main.rs --
fn main() { print!("{:?}", net::STATE); }
"#,
    ));
    assert_eq!(generated_rust(&fixture), [""; 0]);
    assert_eq!(fixture.read("app/Cargo.toml").matches("[[bin]]").count(), 2);
    fixture.cargo(&["test", "--workspace"]).success().says("is_quick ... ok");
    assert_eq!(run_app(&fixture, &["--define=tls=off"]), "(true, false, 7)");
    assert_eq!(run_app(&fixture, &["--define=tls=on"]), "(true, true, 7)");
    fixture.cargo(&["test", "--test", "slow"]).exits(101).says("is_slow ... FAILED");
}

const LINUX_ONLY: &str = r#"bazel_dep(name = "platforms", version = "1.0.0")
-- a/BUILD --
LOAD
rust_library(name = "a", srcs = ["lib.rs", "inner.rs"], target_compatible_with = ["@platforms//os:linux"])
-- a/lib.rs --
mod inner;
pub fn outer() {
    inner::sought()
}
-- a/inner.rs --
pub fn   sought( ){}
"#;

#[test]
fn cargo_fmt_reaches_a_crate_that_is_only_for_linux() {
    let fixture = converted(&workspace(LINUX_ONLY));
    fixture.cargo(&["fmt", "-p", "a"]).success();
    assert_eq!(fixture.read("a/inner.rs").trim(), "pub fn sought() {}");
}

#[test]
#[ignore = "needs rust-analyzer"]
fn rust_analyzer_finds_a_definition_in_a_crate_that_is_only_for_linux() {
    let fixture = converted(&workspace(LINUX_ONLY));
    let mut analyzer = Command::new("rust-analyzer");
    analyzer.args(["lsif", "--exclude-vendored-libraries", "."]).current_dir(fixture.root());
    let index = fixture.run(&mut analyzer).success().stdout;
    let entries: Vec<serde_json::Value> =
        index.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let with_id = |id: &serde_json::Value| entries.iter().find(|it| it["id"] == *id).unwrap();
    let edges = |label, from: &serde_json::Value| {
        Vec::from_iter(entries.iter().filter(|it| it["label"] == label && it["outV"] == *from))
    };
    let is_root = |uri: &str| uri.ends_with("/a/lib.rs");
    let root = entries.iter().find(|it| it["uri"].as_str().is_some_and(is_root)).unwrap();
    let ranges = edges("contains", &root["id"])[0]["inVs"].as_array().unwrap();
    let call = serde_json::json!({"line": 2, "character": 11});
    let call = ranges.iter().find(|id| with_id(id)["start"] == call).unwrap();
    let results = &edges("next", call)[0]["inV"];
    let definition = edges("item", &edges("textDocument/definition", results)[0]["inV"])[0];
    assert_eq!(with_id(&definition["document"])["uri"], "file://[SCRATCH]/ws/a/inner.rs");
}

#[test]
fn generated_rust_passes_cargo_fmt_and_clippy() {
    let fixture = converted(&workspace(
        r#"
-- rustfmt.toml --
max_width = 60
-- BUILD --
-- a/BUILD --
LOAD
config_setting(name = "big", define_values = {"size": "big"})
genrule(name = "make", outs = ["made.rs"], cmd = "echo 'pub const N: u8 = 3;' > $@")
cc_library(name = "c", srcs = ["c.c"], defines = select({":big": ["BIG"], "//conditions:default": []}))
cc_test(name = "c_test", srcs = ["c.c"])
cc_binary(name = "c_tool", srcs = ["c.c"])
rust_library(name = "a", srcs = ["lib.rs"], rustc_flags = ["--cfg=quick"])
rust_library(name = "mixed", srcs = ["mixed.rs", "made.rs"], deps = [":c"])
-- a/c.c --
int main(void) { return 0; }
-- a/lib.rs --
pub fn f() {}
-- a/mixed.rs --
pub mod made;
"#,
    ));
    fixture.cargo(&["fmt", "--all", "--check"]).success();
    fixture.cargo(&["clippy", "--workspace", "--all-targets", "--", "-Dwarnings"]).success();
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn the_toolchains_version_the_lints_and_the_tools_settings_are_carried_over() {
    let files = workspace(
        r#"
-- .bazelrc --
build --@rules_rust//rust/settings:clippy_flag=-Dclippy::todo
build --@rules_rust//rust/settings:rustfmt.toml=//tools:style.toml
-- tools/BUILD --
load("@rules_rust//rust:defs.bzl", "rust_lint_config")
exports_files(["style.toml"])
rust_lint_config(name = "lints", rustc = {"unsafe_code": "deny"})
-- tools/style.toml --
hard_tabs = true
-- a/BUILD --
LOAD
rust_library(name = "a", srcs = ["lib.rs"], lint_config = "//tools:lints")
-- a/lib.rs --
pub fn f() {
	todo!()
}
"#,
    );
    let fixture = converted(&files.replace("\"2018\")", "\"2018\", versions = [\"1.80.1\"])"));
    let metadata = fixture.cargo(&["metadata", "--no-deps", "--format-version=1"]).success();
    metadata.says(r#""rust_version":"1.80.1""#);
    assert!(fixture.read("a/Cargo.toml").contains("[lints]\nworkspace = true"));
    fixture.cargo(&["fmt", "--check"]).success();
    fixture.cargo(&["clippy"]).exits(101).says("clippy::todo");
    fixture.edit("a/lib.rs", "todo!()", "unsafe { std::hint::unreachable_unchecked() }");
    fixture.cargo(&["check"]).exits(101).says("unsafe-code");
}

#[test]
fn names_and_versions_are_chosen_in_the_configuration() {
    let long = "n".repeat(200);
    let fixture = Fixture::new(&workspace(&format!(
        r#"
-- unbazel.toml --
version = 1
[cargo]
version = "2.0.0"
names = {{ "//libs/wire" = "acme-wire" }}
versions = {{ "//libs/wire" = "0.3.1" }}
-- libs/wire/BUILD --
LOAD
rust_library(name = "wire", srcs = ["lib.rs"])
-- libs/wire/lib.rs --
-- app/BUILD --
LOAD
rust_library(name = "app", srcs = ["lib.rs"], deps = ["//libs/wire"])
rust_library(name = "{long}", srcs = ["lib.rs"], crate_name = "long", deps = ["//libs/wire"])
-- app/lib.rs --
pub use wire;
"#
    )));
    fixture.unbazel(&["convert", "--to", "cargo", "--strict"]).success();
    fixture.cargo(&["check"]).success().says("acme-wire v0.3.1").says("app v2.0.0");
    fixture.edit("unbazel.toml", "0.3.1", "3.1");
    fixture.unbazel(&["sync"]).exits(2).says("unbazel.toml:").says("expected a version");
}

#[test]
fn a_file_that_only_a_macro_reads_rebuilds_its_crate() {
    let fixture = converted(&workspace(
        r#"
-- macros/BUILD --
load("@rules_rust//rust:defs.bzl", "rust_proc_macro")
rust_proc_macro(name = "macros", srcs = ["lib.rs"])
-- macros/lib.rs --
#[proc_macro]
pub fn page(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let file = std::env::var("CARGO_MANIFEST_DIR").unwrap() + "/page.txt";
    format!("{:?}", std::fs::read_to_string(file).unwrap().trim()).parse().unwrap()
}
-- app/BUILD --
LOAD
rust_binary(name = "app", srcs = ["main.rs"], compile_data = ["page.txt"], proc_macro_deps = ["//macros"])
-- app/main.rs --
fn main() { print!("{}", macros::page!()); }
-- app/page.txt --
old
"#,
    ));
    assert_eq!(fixture.cargo(&["run"]).success().stdout, "old");
    fixture.write("app/page.txt", "new");
    assert_eq!(fixture.cargo(&["run"]).success().stdout, "new");
}

#[test]
fn an_included_readme_is_tested_though_the_crate_has_a_generated_source() {
    let fixture = converted(&workspace(
        r#"
-- lib/BUILD --
LOAD
genrule(name = "gen", outs = ["made.rs"], cmd = "echo 'pub const N: u32 = 3;' > $@")
rust_library(name = "shapes", srcs = ["lib.rs", "made.rs"], compile_data = ["README.md"])
rust_doc_test(name = "doc_test", crate = ":shapes")
-- lib/lib.rs --
#![doc = include_str!("README.md")]
pub mod made;
-- lib/README.md --
```
assert_eq!(shapes::made::N, 3);
```
"#,
    ));
    fixture.cargo(&["test", "--workspace", "--doc"]).success().says("1 passed");
}

#[test]
fn a_flag_chooses_between_two_crates_of_one_name() {
    let fixture = Fixture::new(&workspace(
        r#"
-- engine/BUILD --
LOAD
config_setting(name = "is_safe", define_values = {"engine": "safe"})
rust_library(name = "safe", srcs = ["safe.rs"], crate_name = "engine")
rust_library(name = "fast", srcs = ["fast.rs"], crate_name = "engine")
rust_library(name = "car", srcs = ["car.rs"], deps = select({":is_safe": [":safe"], "//conditions:default": [":fast"]}))
-- engine/safe.rs --
pub const NAME: &str = "safe";
-- engine/fast.rs --
pub const NAME: &str = "fast";
-- engine/car.rs --
pub use engine::NAME;
-- app/BUILD --
LOAD
rust_binary(name = "app", srcs = ["main.rs"], deps = ["//engine:car"])
-- app/main.rs --
fn main() { print!("{}", car::NAME); }
"#,
    ));
    fixture.unbazel(&["convert", "--to", "cargo", "--strict"]).success();
    assert_eq!(fixture.cargo(&["run"]).success().stdout, "fast");
    assert_eq!(run_app(&fixture, &["--define=engine=safe"]), "safe");
}

#[test]
fn only_the_crate_that_names_a_c_library_gets_a_script() {
    let fixture = converted(&workspace(
        r#"
-- sys/BUILD --
LOAD
config_setting(name = "big", define_values = {"size": "big"})
config_setting(name = "std", define_values = {"std": "on"})
cc_library(name = "c", srcs = ["c.c"], defines = select({":big": ["N=9"], "//conditions:default": ["N=2"]}), linkopts = ["-lm"])
rust_library(
    name = "sys",
    srcs = ["lib.rs"],
    crate_features = select({":big": ["big"], "//conditions:default": []}) + select({":std": ["std"], "//conditions:default": []}),
    deps = [":c"],
)
-- sys/c.c --
int number(void) { return N; }
-- sys/lib.rs --
extern "C" { fn number() -> i32; }
pub fn state() -> (i32, bool, bool) { (unsafe { number() }, cfg!(feature = "big"), cfg!(feature = "std")) }
-- safe/BUILD --
LOAD
rust_library(name = "safe", srcs = ["lib.rs"], crate_features = select({"//sys:std": ["std"], "//conditions:default": []}), deps = ["//sys"])
-- safe/lib.rs --
pub use sys::state;
-- app/BUILD --
LOAD
rust_binary(name = "app", srcs = ["main.rs"], deps = ["//safe"])
-- app/main.rs --
fn main() { print!("{:?}", safe::state()); }
"#,
    ));
    for package in ["safe", "app"] {
        assert!(fixture.read(&format!("{package}/Cargo.toml")).contains("build = false"));
    }
    assert_eq!(run_app(&fixture, &["--define=std=on"]), "(2, false, true)");
    assert_eq!(run_app(&fixture, &["--define=size=big"]), "(9, true, false)");
}

#[test]
fn a_test_that_reaches_a_library_through_its_helpers_joins_its_package() {
    let fixture = converted(&workspace(
        r#"
-- a/BUILD --
LOAD
config_setting(name = "tls", define_values = {"tls": "on"})
FEATURES = select({":tls": ["tls"], "//conditions:default": []})
rust_library(name = "a", srcs = ["lib.rs"], crate_features = FEATURES)
rust_test(name = "t", srcs = ["t.rs"], crate_features = FEATURES, deps = ["//a/helpers"])
-- a/lib.rs --
pub const TLS: bool = cfg!(feature = "tls");
-- a/t.rs --
#[test]
fn has_tls() { assert!(helpers::TLS); }
-- a/helpers/BUILD --
LOAD
rust_library(name = "helpers", srcs = ["lib.rs"], deps = ["//a"])
-- a/helpers/lib.rs --
pub use a::TLS;
"#,
    ));
    assert!(fixture.read("a/Cargo.toml").contains("[[test]]"));
    fixture.cargo(&["test", "--features=if-a-tls"]).success().says("has_tls ... ok");
    fixture.cargo(&["test"]).exits(101).says("has_tls ... FAILED");
}

#[test]
fn run_under_reaches_a_rust_test_and_costs_it_no_package() {
    let fixture = converted(&workspace(
        r#"
-- .bazelrc --
test:traced --run_under=//a:trace.sh
test:covered --run_under=@absent//:wrapper
-- a/trace.sh --
-- a/BUILD --
LOAD
exports_files(["trace.sh"])
rust_library(name = "a", srcs = ["lib.rs"])
rust_test(name = "unit", crate = ":a")
-- a/lib.rs --
pub const CODE: &str = "TEST_COMMAND_UNKNOWN";
#[test]
fn is_wrapped() { assert_eq!(std::env::var("WRAPPED").as_deref(), Ok("it's so")); }
"#,
    ));
    assert_eq!(generated_rust(&fixture), [""; 0]);
    assert!(!fixture.path("unbazel-crates/targets").exists());
    let flags = fixture.flags("cargo", &["--run_under=env WRAPPED=\"it's so\""]);
    let arguments = ["test"].into_iter().chain(flags.iter().map(String::as_str));
    fixture.cargo(&Vec::from_iter(arguments)).success().says("is_wrapped ... ok");
    let by_label = fixture.unbazel(&["flags", "--to", "cargo", "--", "--config=traced"]);
    by_label.exits(2).says("under the target //a:trace.sh");
}

#[test]
fn a_feature_that_is_off_is_no_unexpected_cfg() {
    let fixture = converted(&workspace(
        r#"
-- .bazelrc --
build --@rules_rust//:extra_rustc_flag=-Dunexpected_cfgs
-- a/BUILD --
LOAD
rust_library(name = "a", srcs = ["lib.rs"])
-- a/lib.rs --
#[cfg(feature = "off")]
pub mod absent;
"#,
    ));
    fixture.cargo(&["check"]).success();
}
