//! What people write in and around the output.

use std::fs;

use super::{WORKSPACE, converted};
use crate::support::Fixture;

#[test]
fn untouched_files_keep_their_timestamps() {
    let fixture = converted();
    let stamps = || -> Vec<_> {
        let stamp =
            |path: String| (fixture.path(&path).metadata().unwrap().modified().unwrap(), path);
        fixture.tree().into_keys().map(stamp).collect()
    };
    fixture.write("base/more.cc", "");
    let before = stamps();
    fixture.unbazel(&["sync"]).success();
    let touched: Vec<_> =
        stamps().into_iter().filter(|it| !before.contains(it)).map(|it| it.1).collect();
    assert_eq!(touched, [".unbazel/manifest.toml", "base/CMakeLists.txt"]);
}

#[test]
fn an_edit_to_generated_text_stops_everything_until_forced() {
    let fixture = converted();
    fixture.edit("base/CMakeLists.txt", "base.cc", "mine.cc");
    fixture.append("base/CMakeLists.txt", "message(tail)\n");
    fixture.edit("macros.bzl", "LEVEL=1", "LEVEL=2");
    let before = fixture.tree();
    for arguments in [&["sync"][..], &["sync", "--check"], &["convert"]] {
        fixture
            .unbazel(arguments)
            .exits(2)
            .says("base/CMakeLists.txt:")
            .says("mine.cc")
            .says("--force");
        assert_eq!(fixture.tree(), before);
    }
    fixture.unbazel(&["sync", "--force"]).success();
    let text = fixture.read("base/CMakeLists.txt");
    assert!(text.contains("base.cc") && text.ends_with("message(tail)\n"), "{text}");
}

#[test]
fn the_output_of_a_removed_package_goes_only_if_unedited() {
    let fixture = converted();
    fixture.append("base/CMakeLists.txt", "message(tail)\n");
    for path in ["app/BUILD", "base/BUILD"] {
        fs::remove_file(fixture.path(path)).unwrap();
    }
    fixture.write("BUILD", "cc_library(name = 'rest')\n");
    fixture
        .unbazel(&["sync"])
        .success()
        .says("base/CMakeLists.txt is no longer generated, but stays");
    assert!(
        fixture.path("base/CMakeLists.txt").exists()
            && !fixture.path("app/CMakeLists.txt").exists()
    );
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn a_new_package_does_not_overwrite_a_foreign_file() {
    let fixture = converted();
    fixture.write("new/BUILD", "cc_library(name = 'new')\n");
    fixture.write("new/CMakeLists.txt", "theirs\n");
    fixture.unbazel(&["sync", "--force"]).exits(2).says("new/CMakeLists.txt");
    assert_eq!(fixture.read("new/CMakeLists.txt"), "theirs\n");
}

#[test]
fn additions_to_a_cargo_manifest_survive() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.unbazel(&["convert", "--to", "cargo"]).success();
    fixture.write("mine/Cargo.toml", "[package]\nname = \"mine\"\nedition = \"2021\"\n");
    fixture.write("mine/src/lib.rs", "");
    let additions = ["# Ours.\n", "\"mine\", # keep\n", "\n[workspace.metadata.mine]\nkey = 1\n"];
    fixture.edit(
        "Cargo.toml",
        "members = [",
        &format!("{}members = [{}", additions[0], additions[1]),
    );
    fixture.append("Cargo.toml", additions[2]);
    fixture.unbazel(&["sync", "--check"]).success();

    fixture.write("extra/BUILD", "cc_library(name = 'extra', srcs = ['extra.cc'])\n");
    fixture.write("extra/extra.cc", "");
    fixture.unbazel(&["sync"]).success().says("Updated Cargo.toml");
    let manifest = fixture.read("Cargo.toml");
    assert!(additions.iter().all(|text| manifest.contains(text)), "{manifest}");
    let metadata = fixture.cargo(&["metadata", "--no-deps", "--format-version=1"]).success();
    metadata.says("//extra:extra").says("\"name\":\"mine\"");

    fixture.edit("Cargo.toml", "\"mine\", # keep", "\"mine\",");
    fixture.unbazel(&["sync"]).exits(2).says("`workspace.members` was changed");
}

#[test]
fn a_vendored_conversion_sends_the_output_to_the_mirror_folder() {
    let fixture = Fixture::new(WORKSPACE);
    fixture.write("base/MODULE.bazel", "module(name = 'base')\n");
    fixture.unbazel(&["-C", "base", "convert", "--to", "cmake"]).success();
    let theirs = fixture.read("base/CMakeLists.txt");
    fixture
        .unbazel(&["convert", "--to", "cmake", "--out", "."])
        .exits(2)
        .says("base/CMakeLists.txt");
    fixture.unbazel(&["convert", "--to", "cmake"]).success().says("unbazel-out/cmake");
    assert_eq!(fixture.read("base/CMakeLists.txt"), theirs);
}

#[test]
fn additions_follow_an_output_that_is_moved_in_the_configuration() {
    let fixture = converted();
    fixture.append("base/CMakeLists.txt", "message(\"my tail\")\n");
    fixture.edit("unbazel.toml", "cmake = \".\"", "cmake = \"out\"");
    fixture.unbazel(&["sync"]).success().says("Deleted base/CMakeLists.txt");
    fixture.try_cmake("out", &[]).1.success().says("my tail");
    fixture.unbazel(&["sync", "--check"]).success();
}

#[test]
fn no_command_takes_a_damaged_manifest_for_an_empty_one() {
    let fixture = converted();
    fixture.edit(".unbazel/manifest.toml", "version = 2", "<<<<<<< ours");
    for command in [&["status"][..], &["query", "//..."], &["snapshot", "--check"]] {
        fixture.unbazel(command).exits(2).says(".unbazel/manifest.toml is damaged");
    }
}

#[test]
fn a_vendored_conversion_is_foreign_although_the_manifest_is_lost() {
    let vendored = Fixture::new("-- MODULE.bazel --\n-- BUILD --\ncc_library(name = 'v')\n");
    vendored.unbazel(&["convert", "--to", "cmake"]).success();
    let fixture = converted();
    for name in ["BUILD", "CMakeLists.txt"] {
        fixture.write(&format!("vendored/{name}"), &vendored.read(name));
    }
    std::fs::remove_dir_all(fixture.path(".unbazel")).unwrap();
    fixture.unbazel(&["sync"]).exits(2).says("vendored/CMakeLists.txt");
    assert_eq!(fixture.read("vendored/CMakeLists.txt"), vendored.read("CMakeLists.txt"));
}
