//! The JNI headers of `@bazel_tools//tools/jdk` come from the builder's JDK.

use std::process::Command;

use super::converted;
use crate::support::{Run, names};

const WORKSPACE: &str = r#"
-- MODULE.bazel --
bazel_dep(name = "rules_java", version = "8.0.0")
-- BUILD --
cc_test(name = "library", srcs = ["a.c"], deps = ["@bazel_tools//tools/jdk:jni"])
cc_test(name = "newer_name", srcs = ["a.c"], deps = ["@rules_java//toolchains:jni"])
genrule(
    name = "copies",
    srcs = ["@bazel_tools//tools/jdk:jni_header", "@bazel_tools//tools/jdk:jni_md_header-linux"],
    outs = ["own/jni.h", "own/jni_md.h"],
    cmd = "cp $(SRCS) $(RULEDIR)/own",
)
cc_test(name = "files", srcs = ["a.c", ":copies"], includes = ["own"])
-- a.c --
#include <jni.h>
int main(void) { return FROM_THIS_JDK; }
-- jdk/include/jni.h --
#include "jni_md.h"
-- jdk/include/linux/jni_md.h --
#define FROM_THIS_JDK 0
"#;

#[test]
fn the_headers_are_those_of_java_home() {
    let mut fixture = converted(WORKSPACE, "cmake");
    fixture.leave_bazel();
    let tree = fixture.cmake(&[]);
    let build = |home: &str| {
        Run::of(
            Command::new("cmake").args(["--build", tree.folder.as_str()]).env("JAVA_HOME", home),
        )
    };
    build("/nowhere").exits(1).says("set JAVA_HOME");
    build(fixture.path("jdk").as_str()).success();
    assert_eq!(tree.passing_tests(), names(["//:files", "//:library", "//:newer_name"]));
}
