//! A target whose gap lies in the branch that the default options take.

use super::strictly;
use crate::support::Fixture;

fn with_codec_under(key: &str, other: &str) -> Fixture {
    Fixture::new(&format!(
        r#"
-- MODULE.bazel --
module(name = "acme")
bazel_dep(name = "codec", version = "1.0")
-- BUILD --
config_setting(name = "special", define_values = {{"codec": "special"}})
cc_library(name = "image", srcs = ["image.c"], deps = select({{"{key}": ["@codec"], "{other}": []}}))
cc_library(name = "viewer", srcs = ["image.c"], deps = [":image"])
-- image.c --
int image;
"#
    ))
}

#[test]
fn it_is_not_converted_and_the_build_says_so() {
    let fixture = with_codec_under("//conditions:default", ":special");
    strictly(&fixture, "cmake").exits(3).says("2 blocked");
    let (_, run) = fixture.try_cmake(".", &[]);
    run.success().says("//:image is left out: it needs @codec").says("//:viewer is left out");

    let (tree, run) = fixture.try_cmake(".", &["-DACME_DEFINE_CODEC=special"]);
    assert!(!run.success().stdout.contains("left out"));
    tree.build(&["--target", "acme.viewer"]).success();
}

#[test]
fn cargo_says_so_too() {
    let fixture = with_codec_under("//conditions:default", ":special");
    strictly(&fixture, "cargo").exits(3).says("2 blocked");
    fixture.cargo(&["build", "--workspace"]).success().says("//:image is left out");
}

#[test]
fn a_gap_in_another_branch_leaves_it_converted() {
    let fixture = with_codec_under(":special", "//conditions:default");
    strictly(&fixture, "cmake").exits(3).says("Converted 3 of 3");
    assert!(!fixture.try_cmake(".", &[]).1.success().stdout.contains("left out"));
    fixture.try_cmake(".", &["-DACME_DEFINE_CODEC=special"]).1.says("//:image is left out");
}
