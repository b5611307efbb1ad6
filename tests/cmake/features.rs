//! `features`, and configurations for sanitizers.

use super::{built, configure, converted, run};
use crate::support::{Fixture, names};

const SANITIZED: &str = r#"
-- MODULE.bazel --
module(name = "acme")
-- .bazelrc --
build:asan --features=asan
build:ubsan --copt=-fsanitize=undefined --copt=-fno-sanitize-recover=all --linkopt=-fsanitize=undefined
build:lax --features=-treat_warnings_as_errors
-- BUILD --
cc_library(name = "peek", srcs = ["peek.c"])
cc_library(name = "unchecked", srcs = ["peek.c"], features = ["-asan"])
cc_test(name = "overrun", srcs = ["overrun.c"], deps = [":peek"])
cc_test(name = "unchecked_overrun", srcs = ["overrun.c"], deps = [":unchecked"])
cc_test(name = "overflow", srcs = ["overflow.c"])

# It leaks, so it fails if it is built with the sanitizer.
cc_binary(name = "tool", srcs = ["tool.c"])
genrule(name = "uses_tool", outs = ["out"], cmd = "$(location :tool) > $@", tools = [":tool"])
-- peek.c --
int peek(const char* text) { return text[9]; }
-- overrun.c --
int peek(const char*);
char text[9];
int main(void) { peek(text); }
-- overflow.c --
int main(int argc, char** argv) { volatile int sum = 2147483647 + argc; return 0; }
-- tool.c --
#include <stdlib.h>
int main(void) { for (int i = 0; i < 9; i++) { void* volatile lost = malloc(9); } }
-- strict/BUILD --
package(features = ["treat_warnings_as_errors"])

cc_library(name = "strict", srcs = ["warns.c"], tags = ["manual"])
cc_library(name = "exempt", srcs = ["warns.c"], features = ["-treat_warnings_as_errors"])
cc_binary(name = "static", srcs = ["main.c"], features = ["fully_static_link", "-asan"])
-- strict/warns.c --
#warning "mind this"
-- strict/main.c --
int main(void) {}
"#;

#[test]
fn a_sanitizer_finds_faults_except_where_it_is_switched_off() {
    let fixture = converted(SANITIZED);
    let tree = configure(&fixture, &["--config=asan"], &[]);
    tree.build(&[]).success();
    tree.ctest(&["-R", ":overrun"]).exits(8).says("AddressSanitizer: global-buffer-overflow");
    tree.ctest(&["-E", ":overrun"]).success().says("out of 2");

    let tree = configure(&fixture, &["--config=ubsan", "--config=lax"], &[]);
    tree.build(&["--target", "acme.overflow", "acme.strict.strict"]).success();
    tree.ctest(&["-R", ":overflow"]).exits(8).says("signed integer overflow");
}

#[test]
fn a_rule_overrides_the_features_of_its_package() {
    let fixture = converted(SANITIZED);
    let tree = fixture.cmake(&[]);
    assert_eq!(tree.passing_tests(), names(["//:overflow", "//:overrun", "//:unchecked_overrun"]));
    tree.build(&["--target", "acme.strict.strict"]).exits(1).says("-Werror");
    run("readelf", &["-d", &built(&tree, "strict/static")]).says("no dynamic section");

    fixture.unbazel(&["flags", "--to", "cmake", "--", "--features=tsan"]).exits(2).says("[flags]");
    fixture.try_cmake(".", &["-DACME_FEATURES=asan;tsan"]).1.exits(1).says("[flags]");
}

#[test]
fn a_feature_without_a_translation_is_a_gap() {
    // Bazel passes over a feature that its toolchain does not define, such as `hardened`.
    let fixture = Fixture::new(
        "-- MODULE.bazel --\n-- BUILD --\n\
         cc_library(name = 'a', features = ['hardened', 'layering_check', '-parse_headers'])\n",
    );
    let convert = || fixture.unbazel(&["convert", "--to", "cmake", "--strict"]);
    assert_eq!(convert().success().stderr, "");
    fixture.edit("BUILD", "hardened", "static_link_cpp_runtimes");
    convert().exits(3).says("\"--features=static_link_cpp_runtimes\" = \"ignore\"");
}
