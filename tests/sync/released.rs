//! A workspace that version 1 converted, with people's additions and an ejected package.

use std::process::Command;

use crate::support::{Fixture, Run, names, repository};

fn stored() -> Fixture {
    let fixture = Fixture::new("-- MODULE.bazel --\n");
    let archive = repository().join("fixtures/released/version_1.tar.gz");
    let mut tar = Command::new("tar");
    Run::of(tar.arg("xzf").arg(archive).arg("--strip-components=1").current_dir(fixture.root()))
        .success();
    fixture
}

#[test]
fn its_own_text_still_builds_and_installs() {
    let fixture = stored();
    let ejected = fixture.read("disk/CMakeLists.txt");
    let line = "add_custom_target(mine_too ALL DEPENDS ${UNBAZEL_EXECROOT}/bazel-out/default/bin/app/number.h)\n";
    fixture.append("app/CMakeLists.txt", line);
    let reads_options =
        "if(NOT -DMINE IN_LIST ACME_ALL_COPT)\n  message(FATAL_ERROR lost)\nendif()\n";
    fixture.append("app/CMakeLists.txt", reads_options);
    fixture.unbazel(&["sync"]).success();
    fixture.unbazel(&["sync", "--check"]).success();
    let migrated = fixture.read("disk/CMakeLists.txt");
    assert!(ejected.lines().all(|line| migrated.contains(line)), "{migrated}");

    let prefix = fixture.scratch().join("prefix");
    let tree = fixture.cmake(&[
        "-DACME_FLAG_APP_LOUD=ON",
        "-DACME_COPT=-DMINE",
        &format!("-DCMAKE_INSTALL_PREFIX={prefix}"),
    ]);
    assert_eq!(tree.passing_tests(), names(["//app:net_test"]));
    Run::of(&mut Command::new(tree.folder.join("bazel-bin/app/server"))).success().says("loud");
    tree.build(&["--target", "mine", "install"]).success();

    fixture.write(
        "../user/main.c",
        "#include \"disk/core.h\"\n#include \"net/core.h\"\nint main(void) { return 0; }\n",
    );
    fixture.write(
        "../user/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)\nproject(user C)\nfind_package(acme REQUIRED)\n\
         add_executable(user main.c)\ntarget_link_libraries(user PRIVATE acme::disk.core acme::net.core)\n",
    );
    let (user, configured) =
        fixture.try_cmake("../user", &[&format!("-DCMAKE_PREFIX_PATH={prefix}")]);
    configured.success();
    user.build(&[]).success();
}

#[test]
fn its_runfiles_and_the_generated_ones_include_each_other() {
    for has_other_sets in [false, true] {
        let fixture = stored();
        for package in ["disk", "net"] {
            fixture.write(&format!("{package}/table.txt"), "");
            fixture.edit(&format!("{package}/BUILD"), "copts =", "data = ['table.txt'], copts =");
        }
        fixture.append("net/BUILD", "cc_library(name = 'outer', deps = [':core'])\n");
        if has_other_sets {
            fixture.write("net/run.sh", "");
            fixture.append(
                "net/BUILD",
                "sh_binary(name = 'run', srcs = ['run.sh'], data = ['core.h'])\n",
            );
        }
        fixture.write("disk/main.c", "int main(void) { return 0; }\n");
        let text = "unbazel_runfiles(acme.disk.core FILES disk/table.txt)\nadd_executable(acme.disk.main main.c)\n\
                    target_link_libraries(acme.disk.main PRIVATE acme::net.outer)\n\
                    unbazel_cc_binary(acme.disk.main disk/main)\nunbazel_runfiles(acme.disk.main INCLUDE acme.net.outer)\n";
        fixture.append("disk/CMakeLists.txt", text);
        fixture.unbazel(&["sync"]).success();
        let tree = fixture.cmake(&[]);
        tree.build(&[]).success();
        for path in
            ["app/server.runfiles/_main/disk/table.txt", "disk/main.runfiles/_main/net/table.txt"]
        {
            assert!(tree.folder.join("bazel-bin").join(path).exists(), "{path} {has_other_sets}");
        }
    }
}

#[test]
fn its_bookkeeping_is_migrated() {
    let fixture = stored();
    let before = fixture.read(".unbazel/manifest.toml");
    fixture.unbazel(&["sync"]).success();
    let after = fixture.read(".unbazel/manifest.toml");
    assert!(before.contains("[package]") && !after.contains("[package]"), "{after}");
    assert!(after.contains("version = 2\nejected = [\"//disk\"]\n"), "{after}");
    assert!(fixture.tree().values().all(|text| !text.contains("unbazel's text (v1")));

    // An edit that was made before the migration is noticed by the digests of version 1.
    let fixture = stored();
    fixture.edit("app/CMakeLists.txt", "# End of", "message(mine)\n# End of");
    fixture.unbazel(&["sync"]).exits(2).says("its generated text was edited");
}

#[test]
fn a_branch_from_before_the_migration_merges() {
    let fixture = stored();
    fixture.git(&["init", "--initial-branch=old"]).success();
    fixture.commit();
    fixture.git(&["checkout", "-b", "new"]).success();
    fixture.unbazel(&["sync"]).success();
    fixture.commit();
    let migrated = fixture.tree();
    fixture.git(&["checkout", "old"]).success();
    let entry = "\"gone/CMakeLists.txt\" = { package = \"//gone\", proof = \"marks\" }\n";
    fixture.append(".unbazel/manifest.toml", entry);
    fixture.commit();
    for (ours, theirs) in [("new", "old"), ("old", "new")] {
        fixture.git(&["checkout", "--force", "--detach", ours]).success();
        fixture.git(&["merge", theirs]);
        assert!(fixture.read(".unbazel/manifest.toml").contains(entry));
        fixture.unbazel(&["sync"]).success();
        assert_eq!(fixture.tree(), migrated);
    }
}

#[test]
fn text_that_cannot_be_kept_working_stops_the_sync() {
    for (line, cause) in [
        ("unbazel_install_library(acme::disk.core)\n", "calls unbazel_install_library"),
        ("include(unbazel-cmake/support/cc.cmake)\n", "includes unbazel-cmake/support/cc.cmake"),
        ("unbazel_action(mine OUTPUTS x BATCH y)\n", "needs unbazel-cmake/support/windows_scripts"),
        ("unbazel_cc_library(other VARIANT x)\n", "built under a transition"),
    ] {
        let fixture = stored();
        fixture.append("disk/CMakeLists.txt", line);
        let before = fixture.tree();
        fixture.unbazel(&["sync"]).exits(2).says(cause).says("eject the package again");
        assert_eq!(fixture.tree(), before);
    }
}
