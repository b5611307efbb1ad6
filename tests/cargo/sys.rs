//! `[cargo.sys]` makes one self-contained crate of a C or C++ library.

use super::converted;
use crate::support::Fixture;

const PACKER: &str = r##"
-- MODULE.bazel --
module(name = "packer", version = "1.2.0")
-- unbazel.toml --
version = 1
cargo.sys."//lib:pack" = "pack-sys"
-- LICENSE --
Anyone may use this.
-- lib/BUILD --
genrule(name = "config", outs = ["config.h"], cmd = "echo '#define RATIO 4' > $@")
cc_library(name = "bits", srcs = ["bits.c"], hdrs = ["bits.h", "config.h"])
cc_library(name = "pack", srcs = ["pack.cc"], hdrs = ["pack.h"], deps = [":bits"])
cc_binary(name = "tool", srcs = ["tool.c"])
-- lib/bits.h --
int bits(int);
-- lib/bits.c --
#include "lib/config.h"
int bits(int n) { return n * RATIO; }
-- lib/pack.h --
extern "C" int pack(int);
-- lib/pack.cc --
#include <string>
extern "C" {
#include "lib/bits.h"
int pack(int n) { return bits(std::to_string(n).size()); }
}
-- lib/tool.c --
int main(void) {}
"##;

const USER: &str = r#"
-- Cargo.toml --
package = { name = "user", edition = "2024" }
dependencies.pack-sys.path = "pack-sys-1.2.0"
-- build.rs --
fn main() {
    let folders = std::env::var("DEP_PACK_INCLUDE").unwrap();
    for header in ["lib/pack.h", "lib/config.h"] {
        assert!(std::env::split_paths(&folders).any(|it| it.join(header).is_file()));
    }
}
-- src/main.rs --
use pack_sys as _;
unsafe extern "C" {
    safe fn pack(n: i32) -> i32;
}
fn main() { print!("{}", pack(100)); }
"#;

#[test]
fn the_crate_is_packaged_and_used_from_its_package() {
    let fixture = converted(PACKER);
    let manifest = "--manifest-path=unbazel-crates/sys/pack-sys/Cargo.toml";
    fixture.cargo(&["package", manifest]).success();
    fixture.unbazel(&["sync", "--check"]).success();
    assert!(!fixture.path("unbazel-crates/sys/pack-sys/vendor/lib/tool.c").exists());

    let user = Fixture::new(USER);
    let mut tar = std::process::Command::new("tar");
    tar.arg("xf").arg(fixture.scratch().join("target/package/pack-sys-1.2.0.crate"));
    user.run(tar.current_dir(user.root())).success();
    assert_eq!(user.cargo(&["run"]).success().stdout, "12");

    fixture.edit("lib/bits.c", "n *", "n +");
    fixture.unbazel(&["sync", "--check"]).exits(1).says("vendor/lib/bits.c");
}

#[test]
fn a_label_that_is_no_library_is_an_error() {
    let fixture = Fixture::new(&PACKER.replace("//lib:pack\" =", "//lib:tool\" ="));
    let run = fixture.unbazel(&["convert", "--to", "cargo"]).exits(2);
    run.says("//lib:tool").says("not a C or C++ library");
}
