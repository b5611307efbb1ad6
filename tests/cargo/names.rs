//! The names of Rust packages, and the variables that tell a crate where it is.

use super::converted;
use super::rust::workspace;
use crate::support::Fixture;

fn run(fixture: &Fixture, program: &str) -> String {
    fixture.cargo(&["run", "--bin", program]).success().stdout
}

fn scripts(fixture: &Fixture) -> Vec<String> {
    fixture.tree().into_keys().filter(|path| path.ends_with("build.rs")).collect()
}

#[test]
fn a_name_that_repeats_its_folder_stands_alone_and_needs_no_script() {
    let fixture = converted(&workspace(
        r#"
-- acme/net/BUILD --
LOAD
rust_binary(name = "acme-net", srcs = ["main.rs"])
-- acme/net/main.rs --
fn main() { print!("{}/{}", env!("CARGO_PKG_NAME"), env!("CARGO_PKG_DESCRIPTION")); }
-- libs/wire/BUILD --
LOAD
rust_library(name = "wire-format", srcs = ["lib.rs"])
-- libs/wire/lib.rs --
-- libs/disk/BUILD --
LOAD
rust_library(name = "disk-format", srcs = ["lib.rs"])
-- libs/disk/lib.rs --
-- wire/BUILD --
LOAD
rust_library(name = "format", srcs = ["lib.rs"])
-- wire/lib.rs --
"#,
    ));
    assert_eq!(run(&fixture, "acme-net"), "acme-net/");
    assert_eq!(scripts(&fixture), [""; 0]);
    for (folder, name) in [
        ("libs/disk", "disk-format"),
        ("wire", "wire-format"),
        ("libs/wire", "libs-wire-wire-format"),
    ] {
        let manifest = fixture.read(&format!("{folder}/Cargo.toml"));
        assert!(manifest.contains(&format!("[package]\nname = \"{name}\"")), "{manifest}");
    }

    // The label is not in the description, and a person's key still follows the crate.
    fixture.edit("acme/net/Cargo.toml", "publish =", "license = \"MIT\"\npublish =");
    fixture.edit("acme/net/BUILD", "acme-net", "acme-net-tool");
    fixture.unbazel(&["sync"]).success();
    assert!(fixture.read("acme/net/Cargo.toml").contains("MIT"));
    assert_eq!(run(&fixture, "acme-net-tool"), "acme-net-tool/");
}

#[test]
fn a_program_whose_command_line_shows_its_name_has_that_name() {
    let fixture = converted(&workspace(
        r#"crate = use_extension("@rules_rust//crate_universe:extensions.bzl", "crate")
crate.spec(package = "clap", version = "4")
crate.from_specs()
use_repo(crate, "crates")
-- one/BUILD --
LOAD
rust_binary(name = "tool", srcs = ["main.rs"], deps = ["@crates//:clap"])
-- one/main.rs --
-- two/BUILD --
LOAD
rust_binary(name = "tool", srcs = ["main.rs"], deps = ["@crates//:clap"])
-- two/main.rs --
fn main() {}
"#,
    ));
    assert!(fixture.read("one/Cargo.toml").contains("[package]\nname = \"tool\"\nversion"));
    assert_eq!(scripts(&fixture), ["unbazel-crates/targets/two-tool/build.rs"]);
    assert!(fixture.read(&scripts(&fixture)[0]).contains("CARGO_PKG_NAME=tool"));
}

#[test]
fn the_name_is_bazels_however_a_crate_comes_to_read_it() {
    let fixture = converted(&workspace(
        r#"
-- a/BUILD --
LOAD
rust_library(name = "base", srcs = ["base.rs"])
rust_library(name = "middle", srcs = ["middle.rs"], deps = [":base"])
rust_binary(name = "passed_on", srcs = ["passed_on.rs"], deps = [":middle"])
rust_binary(name = "included", srcs = ["included.rs"], compile_data = ["name.in"])
rust_binary(name = "joined", srcs = ["joined.rs"])
rust_library(name = "scratch", srcs = ["scratch.rs"])
rust_test(name = "helped", srcs = ["helped.rs"], deps = [":scratch"])
-- a/base.rs --
#[macro_export]
macro_rules! name { () => { env!("CARGO_PKG_NAME") } }
-- a/middle.rs --
pub use base::name;
-- a/passed_on.rs --
fn main() { print!("{}", middle::name!()); }
-- a/name.in --
env!("CARGO_PKG_NAME")
-- a/included.rs --
fn main() { print!("{}", include!("name.in")); }
-- a/joined.rs --
fn main() { print!("{}", env!(concat!("CARGO_", "PKG_NAME"))); }
-- a/scratch.rs --
pub fn folder() -> String { std::env::var("TEST_TMPDIR").unwrap() }
-- a/helped.rs --
#[test]
fn has_a_folder() { assert!(std::path::Path::new(&scratch::folder()).is_dir()); }
"#,
    ));
    fixture.cargo_with_head_start(&["test", "--workspace"]).success().says("has_a_folder ... ok");
    for program in ["passed_on", "included", "joined"] {
        assert_eq!(run(&fixture, program), program);
    }
}

#[test]
fn the_programs_below_an_examples_folder_share_a_package() {
    let fixture = converted(&workspace(
        r#"
-- examples/echo/BUILD --
LOAD
rust_binary(name = "server", srcs = ["server.rs"])
-- examples/echo/server.rs --
fn main() { print!("echo"); }
-- examples/time/BUILD --
LOAD
rust_binary(name = "server", srcs = ["server.rs"])
rust_binary(name = "client", srcs = ["client.rs"], crate_features = ["tls"])
-- examples/time/server.rs --
fn main() { print!("time"); }
-- examples/time/client.rs --
fn main() { print!("{}", cfg!(feature = "tls")); }
-- examples/where/BUILD --
LOAD
rust_binary(name = "folder", srcs = ["folder.rs"])
-- examples/where/folder.rs --
fn main() { print!("{}", env!("CARGO_MANIFEST_DIR").ends_with("where")); }
"#,
    ));
    assert_eq!(fixture.read("examples/Cargo.toml").matches("[[bin]]").count(), 2);
    assert_eq!(scripts(&fixture), [""; 0]);
    for (program, output) in [
        ("server", "echo"),
        ("examples-time-server", "time"),
        ("client", "true"),
        ("folder", "true"),
    ] {
        assert_eq!(run(&fixture, program), output);
    }
}
