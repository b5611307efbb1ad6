//! Protocol buffers and gRPC.

use super::{converted, passes_under_cargo, passes_under_cmake, requirements};
use crate::support::Fixture;

const SHOP: &str = include_str!("proto.txtar");
const TESTS: [&str; 2] = ["//store:python_test", "//store:till_test"];

#[test]
#[ignore = "needs protobuf and gRPC"]
fn messages_and_a_service_work_under_cmake() {
    passes_under_cmake(SHOP, &TESTS);
}

#[test]
#[ignore = "needs protobuf and gRPC"]
fn messages_and_a_service_work_under_cargo() {
    passes_under_cargo(SHOP, &TESTS);
}

#[test]
fn each_file_is_compiled_once_and_the_python_runtime_is_a_requirement() {
    let fixture = converted(SHOP, "cmake");
    let store = fixture.read("store/CMakeLists.txt");
    assert_eq!(store.matches("${bin}/item.pb.cc").count(), 1, "{store}");
    assert!(store.contains("# //store:item_proto_cc_code"), "{store}");
    assert_eq!(requirements(&fixture, "unbazel-cmake"), ["protobuf"]);
}

/// A protobuf of the workspace's own, whose protoc notes its arguments in each output.
const FROM_SOURCE: &str = r#"
-- WORKSPACE --
local_repository(name = "com_google_protobuf", path = "protobuf")
-- unbazel.toml --
[map]
"@com_google_protobuf" = "substitute"
-- protobuf/WORKSPACE --
-- protobuf/bazel/BUILD --
-- protobuf/bazel/cc_proto_library.bzl --
fail("the rules are the prelude's")
-- protobuf/BUILD --
package(default_visibility = ["//visibility:public"])
sh_binary(name = "protoc", srcs = ["protoc.sh"])
cc_library(name = "runtime", defines = ["OWN_RUNTIME"])
proto_library(name = "any_proto", srcs = ["any.proto"])
proto_lang_toolchain(
    name = "cc_toolchain",
    blacklisted_protos = [":any_proto"],
    command_line = "--cpp_out=lite:$(OUT)",
    runtime = ":runtime",
)
-- protobuf/any.proto --
-- protobuf/protoc.sh --
#!/bin/sh
case "$1" in
  --descriptor_set_out=*) echo "$*" >"${1#*=}" ;;
  --cpp_out=lite:*)
    echo "const char* Arguments();" >"${1#*:}/a.pb.h"
    echo "const char* Arguments() { return \"$2 $3 $4\"; }" >"${1#*:}/a.pb.cc" ;;
esac
-- BUILD --
load("@com_google_protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
proto_library(name = "a_proto", srcs = ["a.proto"], deps = ["@com_google_protobuf//:any_proto"])
cc_proto_library(name = "a_cc_proto", deps = [":a_proto"])
cc_test(name = "a_test", srcs = ["a_test.cc"], deps = [":a_cc_proto"])
-- a.proto --
-- a_test.cc --
#include <string.h>
#include "a.pb.h"
int main() { return OWN_RUNTIME && strcmp(Arguments(), "-Iexternal/com_google_protobuf -I. a.proto"); }
"#;

#[test]
fn the_workspaces_own_protobuf_gives_protoc_and_the_runtime() {
    passes_under_cmake(FROM_SOURCE, &["//:a_test"]);
}

#[test]
fn a_wrong_library_is_an_error_at_its_call() {
    for (call, message) in [
        (
            "proto_library(name = 'p', srcs = ['a.proto'], strip_import_prefix = 'b')",
            "not below 'b'",
        ),
        ("proto_library(name = 'p', srcs = ['a.proto'], import_prefix = '../b')", "must not have"),
        ("proto_library(name = 'p', srcs = ['MODULE.bazel'])", "does not end in .proto"),
        ("cc_proto_library(name = 'p', deps = [':files'])", "mandatory provider ProtoInfo"),
        ("cc_proto_library(name = 'p')", "exactly one proto_library"),
    ] {
        let build = format!("filegroup(name = 'files')\n{call}");
        let fixture =
            Fixture::new(&format!("-- MODULE.bazel --\n-- a.proto --\n-- BUILD --\n{build}\n"));
        fixture.unbazel(&["convert", "--to", "cmake"]).exits(2).says(message).says("BUILD:2");
    }
}

const READS_A_WELL_KNOWN_TYPE: &str = r#"
-- MODULE.bazel --
bazel_dep(name = "protobuf", version = "29.0")
-- source.bzl --
load("@protobuf//bazel/common:proto_info.bzl", "ProtoInfo")

def _check(target, ctx):
    if (ctx.rule.attr.strip_import_prefix, ctx.rule.attr.import_prefix, ctx.rule.attr.exports) != ("/", "", []):
        fail(ctx.label)
    if (ctx.rule.kind, ctx.rule.files.srcs) != ("proto_library", target[ProtoInfo].direct_sources):
        fail(ctx.rule.kind, ctx.rule.attr.srcs)
    return []

check = aspect(_check, attr_aspects = ["deps"])

source = rule(
    lambda ctx: [DefaultInfo(files = depset(ctx.attr.proto[ProtoInfo].direct_sources))],
    attrs = {"proto": attr.label(aspects = [check])},
)
-- BUILD --
load(":source.bzl", "source")

source(name = "api", proto = "@protobuf//:api_proto")

sh_test(name = "t", srcs = ["t.sh"], args = ["$(rootpath :api)"], data = [":api"])
-- t.sh --
#!/bin/sh
grep "^message Api " "$1"
"#;

#[test]
#[ignore = "needs protobuf and gRPC"]
fn a_well_known_type_of_the_installed_protobuf_has_its_source() {
    passes_under_cmake(READS_A_WELL_KNOWN_TYPE, &["//:t"]);
}
