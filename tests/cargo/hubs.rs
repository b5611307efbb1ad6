//! The crates of crates.io: Bazel's manifests, lock files and annotations.

use super::converted;
use super::rust::workspace;
use crate::support::Fixture;

const REGISTRY: &str = "source = \"registry+https://github.com/rust-lang/crates.io-index\"";

/// `quote` needs `proc-macro2`, which needs `unicode-ident`. None of these versions is the newest.
const LOCKED: &str = r#"crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.from_cargo(name = "crates", cargo_lockfile = "//third:Cargo.lock", manifests = ["//third:Cargo.toml"])
use_repo(crate, "crates")
-- third/BUILD --
-- third/x.rs --
-- third/Cargo.toml --
package = { name = "deps", version = "0.1.0", edition = "2021" }
lib.path = "x.rs"
dependencies.quote = "1"
-- third/Cargo.lock --
version = 4
[[package]]
name = "deps"
version = "0.1.0"
dependencies = ["quote"]
[[package]]
name = "proc-macro2"
version = "1.0.86"
REGISTRY
checksum = "5e719e8df665df0d1c8fbfd238015744736151d4445ec0836b8e628aae103b77"
dependencies = ["unicode-ident"]
[[package]]
name = "quote"
version = "1.0.36"
REGISTRY
checksum = "0fa76aaf39101c457836aec0ce2316dbdc3ab723cdda1c6bd4e6ad4208acaca7"
dependencies = ["proc-macro2"]
[[package]]
name = "unicode-ident"
version = "1.0.12"
REGISTRY
checksum = "3354b9ac3fae1ff6755cb6db53683adb661634f67557942dea4facebec0fee4b"
-- a/BUILD --
LOAD
rust_library(name = "a", srcs = ["lib.rs"], deps = ["@crates//:quote"])
-- a/lib.rs --
"#;

fn locked() -> String {
    workspace(&LOCKED.replace("REGISTRY", REGISTRY))
}

#[test]
fn indirect_dependencies_have_bazels_versions_and_a_stale_lock_is_drift() {
    let fixture = converted(&locked());
    fixture.cargo(&["tree"]).success().says("proc-macro2 v1.0.86").says("unicode-ident v1.0.12");
    fixture.unbazel(&["sync", "--check"]).success();

    fixture.cargo(&["update", "unicode-ident"]).success();
    fixture.unbazel(&["sync", "--check"]).exits(1).says("Cargo.lock");
    fixture.unbazel(&["sync"]).success();
    fixture.cargo(&["tree"]).success().says("unicode-ident v1.0.12");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn the_manifest_that_bazel_reads_still_loads_below_the_workspace() {
    let fixture = converted(&locked());
    let arguments = ["metadata", "--no-deps", "--format-version=1", "--manifest-path"];
    fixture.cargo(&[&arguments[..], &["third/Cargo.toml"]].concat()).success();
}

#[test]
fn a_path_dependency_is_a_member_of_the_hubs_workspace() {
    let fixture = Fixture::new(&workspace(
        r#"crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.from_cargo(name = "crates", manifests = ["//:Cargo.toml"])
use_repo(crate, "crates")
-- BUILD --
-- Cargo.toml --
package.name = "top"
dependencies.a.path = "a"
[workspace]
-- a/Cargo.toml --
package.name = "a"
dependencies.itoa = "1"
-- a/BUILD --
LOAD
rust_library(name = "a", srcs = ["lib.rs"], deps = ["@crates//:itoa"])
-- a/lib.rs --
"#,
    ));
    fixture.unbazel(&["convert", "--to", "cargo", "--strict"]).success().says("--adopt");
    assert!(fixture.read("unbazel-out/cargo/Cargo.toml").contains("itoa = \"1\""));
}

#[test]
fn a_cfg_of_an_annotation_reaches_its_crate() {
    let annotation = "crate.annotation(crate = 'proc-macro2', rustc_flags = ['--cfg', 'span_locations'])\nuse_repo(crate";
    let fixture = Fixture::new(&locked().replace("use_repo(crate", annotation));
    fixture.edit(
        "third/Cargo.toml",
        "dependencies.",
        "dependencies.proc-macro2 = '1'\ndependencies.",
    );
    fixture.edit("a/BUILD", ":quote", ":proc-macro2");
    fixture.write("a/lib.rs", "pub use proc_macro2::LineColumn;");
    fixture.unbazel(&["convert", "--to", "cargo", "--strict"]).success();
    fixture.cargo(&["check"]).success();
}

#[test]
fn the_rules_and_hubs_of_rules_rs_convert() {
    let (_, files) = LOCKED.split_once("use_repo(crate, \"crates\")\n").unwrap();
    let module = r#"-- MODULE.bazel --
bazel_dep(name = "rules_rs", version = "0.0.40")
toolchains = use_extension("@rules_rs//rs/toolchains:module_extension.bzl", "toolchains")
toolchains.toolchain(edition = "2024", version = "1.89.0")
crate = use_extension("@rules_rs//rs:extensions.bzl", "crate")
crate.from_cargo(name = "crates", cargo_lock = "//third:Cargo.lock", cargo_toml = "//third:Cargo.toml")
use_repo(crate, "crates")
"#;
    let load = "load('@rules_rs//rs:rust_library.bzl', 'rust_library')";
    let files = files.replace("REGISTRY", REGISTRY).replace("LOAD", load);
    let fixture = Fixture::new(&(module.to_owned() + &files));
    fixture.unbazel(&["convert", "--to", "cargo", "--offline", "--strict"]).success();
    assert!(fixture.read("a/Cargo.toml").contains("edition = \"2024\""));
    fixture.cargo(&["tree"]).success().says("quote v1.0.36");
}

#[test]
fn an_extension_declares_a_toolchain_for_each_host() {
    let fixture = Fixture::new(&workspace(
        r#"hosts = use_extension("//:hosts.bzl", "hosts")
use_repo(hosts, "one", "hub")
register_toolchains("@one//:all")
-- hosts.bzl --
load("@rules_rust//rust:repositories.bzl", "rust_repository_set")
hub = repository_rule(lambda ctx: ctx.file("BUILD", "filegroup(name = 'files')"))
def _impl(_):
    hub(name = "hub")
    for name in ["one", "two"]:
        rust_repository_set(name = name, edition = "2021", versions = ["1.85.0"], register_toolchain = False)
hosts = module_extension(_impl)
-- BUILD --
LOAD
rust_library(name = "a", srcs = ["lib.rs"], data = ["@hub//:files"])
-- lib.rs --
"#,
    ));
    fixture.unbazel(&["convert", "--to", "cargo", "--offline", "--strict"]).success();
}

#[test]
fn the_lock_is_seeded_in_an_output_folder_that_is_new() {
    let fixture = Fixture::new(&locked());
    fixture.unbazel(&["convert", "--to", "cargo", "--out", "out/rust"]).success();
    assert!(fixture.read("out/rust/Cargo.lock").contains("1.0.12"));
}

#[test]
fn a_tool_named_by_an_extensions_canonical_name_blocks_only_its_user() {
    let fixture = Fixture::new(&locked());
    let rule =
        "genrule(name = 'g', outs = ['o'], cmd = 'true', tools = ['@@tools++ext+hub//:tool'])";
    fixture.write("gen/BUILD", rule);
    fixture.unbazel(&["convert", "--to", "cargo"]).success().says("canonical name");
    assert!(fixture.path("a/Cargo.toml").exists());
}

#[test]
fn a_command_runs_the_program_of_a_published_crate() {
    let mut fixture = Fixture::new(&workspace(
        r#"crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.spec(package = "pulldown-cmark", version = "=0.9.6")
crate.annotation(crate = "pulldown-cmark", gen_binaries = ["pulldown-cmark"])
crate.from_specs()
use_repo(crate, "crates")
-- BUILD --
LOAD
TOOL = "@crates//:pulldown-cmark__pulldown-cmark"
genrule(name = "page", srcs = ["page.md"], outs = ["page.html"], tools = [TOOL], cmd = "$(location %s) < $< > $@" % TOOL)
sh_test(name = "check", srcs = ["check.sh"], data = ["page.html"])
-- page.md --
*stressed*
-- check.sh --
#!/bin/sh
grep -q '<em>stressed</em>' page.html
"#,
    ));
    fixture.unbazel(&["convert", "--to", "cargo", "--to", "cmake", "--strict"]).success();
    fixture.leave_bazel();
    fixture
        .cargo(&["test", "--workspace", "--", "--show-output"])
        .success()
        .says("PASSED //:check");
    assert!(fixture.cmake(&[]).passing_tests().iter().any(|name| name == "//:check"));
}

#[test]
fn a_flag_chooses_the_hub_of_a_crate() {
    let fixture = Fixture::new(&workspace(
        r#"crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.spec(package = "either", version = "=1.15.0", repositories = ["hosted"])
crate.spec(package = "either", version = "=1.15.0", default_features = False, repositories = ["bare"])
crate.from_specs(name = "hosted")
crate.from_specs(name = "bare")
use_repo(crate, "bare", "hosted")
-- BUILD --
LOAD
config_setting(name = "small", define_values = {"size": "small"})
rust_binary(
    name = "app",
    srcs = ["main.rs"],
    rustc_flags = ["--print", "link-args"],
    deps = select({":small": ["@bare//:either"], "//conditions:default": ["@hosted//:either"]}),
)
-- main.rs --
fn main() {
    let mut both: either::Either<_, std::io::Sink> = either::Left(std::io::stdout());
    std::io::Write::write_all(&mut both, b"written").unwrap();
}
"#,
    ));
    let run = fixture.unbazel(&["convert", "--to", "cargo"]).success();
    assert!(!run.says("features of another hub: either").stdout.contains("blocks"));
    assert!(!fixture.tree().keys().any(|path| path.ends_with("build.rs")));
    assert_eq!(fixture.cargo(&["run"]).success().stdout, "written");
}
