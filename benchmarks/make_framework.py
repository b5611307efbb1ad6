#!/usr/bin/env python3
"""Write a synthetic workspace that is shaped like TensorFlow: make_framework.py PACKAGES FOLDER

The same arguments give the same tree. Its targets come from nested macros and from rules in
Starlark. It has aspects, a transition, 400 settings, protos and some Rust. It is meant to be
converted and queried, and its sources are empty.

Bazel can query it without a network if it is given
--override_module=rules_rust=%workspace%/tools/rules_rust_for_query.
"""

import random
import sys
from pathlib import Path

SWITCHES = 150
BOARDS = 100

MODULE = """\
module(name = "framework")

bazel_dep(name = "bazel_skylib", version = "1.7.1")
bazel_dep(name = "platforms", version = "0.0.9")
bazel_dep(name = "protobuf", version = "29.0", repo_name = "com_google_protobuf")
bazel_dep(name = "rules_cc", version = "0.1.1")
bazel_dep(name = "rules_proto", version = "7.0.2")
bazel_dep(name = "rules_python", version = "1.0.0")
bazel_dep(name = "rules_rust", version = "0.56.0")
"""

SETTINGS = f"""\
load("@bazel_skylib//lib:selects.bzl", "selects")
load("@bazel_skylib//rules:common_settings.bzl", "bool_flag", "string_flag")

package(default_visibility = ["//visibility:public"])

[config_setting(
    name = os,
    constraint_values = ["@platforms//os:" + os],
) for os in ["android", "linux", "macos", "windows"]]

[config_setting(
    name = "with_%d" % n,
    define_values = {{"with_%d" % n: "true"}},
) for n in range({SWITCHES})]

[bool_flag(
    name = "use_%d" % n,
    build_setting_default = n % 3 == 0,
) for n in range({SWITCHES})]

[config_setting(
    name = "uses_%d" % n,
    flag_values = {{":use_%d" % n: "True"}},
) for n in range({SWITCHES})]

string_flag(
    name = "board",
    build_setting_default = "board0",
)

[config_setting(
    name = "board%d" % n,
    flag_values = {{":board": "board%d" % n}},
) for n in range({BOARDS})]

string_flag(
    name = "precision",
    build_setting_default = "full",
    values = ["full", "half"],
)

config_setting(
    name = "half",
    flag_values = {{":precision": "half"}},
)

selects.config_setting_group(
    name = "mobile",
    match_any = [":android", ":with_0"],
)
"""

RULES = """\
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

def _op_wrappers(ctx):
    args = ctx.actions.args().add_all(ctx.files.specs).add_all(ctx.outputs.outs)
    args.add("--precision", ctx.attr._precision[BuildSettingInfo].value)
    ctx.actions.run(
        executable = ctx.executable._generator,
        arguments = [args],
        inputs = ctx.files.specs,
        outputs = ctx.outputs.outs,
    )

op_wrappers = rule(_op_wrappers, attrs = {
    "outs": attr.output_list(),
    "specs": attr.label_list(allow_files = True),
    "_generator": attr.label(default = "//build:generator", executable = True, cfg = "exec"),
    "_precision": attr.label(default = "//config:precision"),
})

def _headers_only(ctx):
    merged = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    return [CcInfo(compilation_context = merged.compilation_context)]

headers_only = rule(_headers_only, attrs = {"deps": attr.label_list(providers = [CcInfo])})

Owners = provider(fields = ["names"])

def _owners(target, ctx):
    below = [dep[Owners].names for dep in getattr(ctx.rule.attr, "deps", []) if Owners in dep]
    return [Owners(names = depset([target.label.package], transitive = below))]

_owners_aspect = aspect(_owners, attr_aspects = ["deps"])

def _notice(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    names = depset(transitive = [dep[Owners].names for dep in ctx.attr.deps])
    ctx.actions.write(out, "\\n".join(sorted(names.to_list())))
    return [DefaultInfo(files = depset([out]))]

notice = rule(_notice, attrs = {"deps": attr.label_list(aspects = [_owners_aspect])})

_to_half = transition(
    implementation = lambda settings, attr: {"//config:precision": "half"},
    inputs = [],
    outputs = ["//config:precision"],
)

def _in_half(ctx):
    return [DefaultInfo(files = depset(ctx.files.programs))]

in_half = rule(_in_half, attrs = {"programs": attr.label_list(cfg = _to_half)})
"""

MACROS = f"""\
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("@rules_proto//proto:defs.bzl", "proto_library")
load("@rules_python//python:defs.bzl", "py_library", "py_test")
load(":rules.bzl", "headers_only", "in_half", "op_wrappers")

def when(setting, items, otherwise = []):
    return select({{str(Label("//config:" + setting)): items, "//conditions:default": otherwise}})

def fw_copts(switch):
    return (
        when("windows", ["/W3"], ["-Wall", "-fno-exceptions"]) +
        when("mobile", ["-DMOBILE"]) +
        when("with_%d" % (switch % {SWITCHES}), ["-DWITH_%d" % (switch % {SWITCHES})])
    )

def board_defines():
    return select({{"//config:board%d" % n: ["BOARD=%d" % n] for n in range({BOARDS})}})

def fw_library(name, switch, copts = [], **kwargs):
    cc_library(name = name, copts = fw_copts(switch) + copts, **kwargs)

def fw_device_library(name, switch, device_srcs = [], srcs = [], **kwargs):
    fw_library(name, switch, srcs = srcs + when("uses_%d" % (switch % {SWITCHES}), device_srcs), **kwargs)

def fw_kernel_library(name, switch, prefix, deps = []):
    fw_device_library(
        name,
        switch,
        srcs = native.glob([prefix + "*.cc"], exclude = ["*_test.cc", "*_device.cc"]),
        device_srcs = native.glob([prefix + "*_device.cc"]),
        hdrs = native.glob([prefix + "*.h"]),
        deps = deps,
        alwayslink = True,
    )
    headers_only(name = name + "_headers", deps = [name])

def fw_ops(name, switch, deps = []):
    op_wrappers(name = name + "_gen", specs = [name + ".spec"], outs = [name + ".h", name + ".py"])
    fw_library(name, switch, hdrs = [name + ".h"], deps = deps)
    py_library(name = name + "_py", srcs = [name + ".py"])

def fw_proto_library(name, deps = []):
    proto_library(name = name, srcs = [name + ".proto"], deps = deps)
    native.cc_proto_library(name = name + "_cc", deps = [name])

def fw_cc_tests(srcs, switch, deps = []):
    for src in srcs:
        cc_test(name = src[:-3], srcs = [src], copts = fw_copts(switch), deps = deps, linkstatic = True)

def fw_py_test(name, devices = ["cpu", "gpu"], **kwargs):
    for device in devices:
        py_test(name = name + "_" + device, srcs = [name + ".py"], main = name + ".py", tags = [device], **kwargs)
    native.test_suite(name = name, tests = [name + "_" + device for device in devices])

def fw_tool(name, deps = []):
    cc_binary(name = name, srcs = [name + ".cc"], local_defines = when("half", ["HALF"]), deps = deps)
    in_half(name = name + "_half", programs = [name])
"""

# Bazel needs only the names of these rules for a query. unbazel has its own.
RULES_RUST = """\
_ATTRS = {"crate": attr.label(), "deps": attr.label_list(), "edition": attr.string(), "srcs": attr.label_list(allow_files = True)}

rust_library = rule(lambda ctx: [], attrs = _ATTRS)
rust_test = rule(lambda ctx: [], attrs = _ATTRS, test = True)
"""

BUILD = """\
load("@rules_python//python:defs.bzl", "py_library")
load("//build:macros.bzl", "board_defines", "fw_cc_tests", "fw_kernel_library", "fw_library", "fw_ops", "fw_proto_library", "fw_py_test", "fw_tool")
{loads}
package(default_visibility = ["//visibility:public"])

# What the kernels of this package share.
fw_library(
    name = "lib",
    srcs = glob(["lib*.cc"]),
    hdrs = ["lib.h"],
    switch = {n},
    deps = {libraries},
)

fw_ops(
    name = "ops",
    switch = {n},
    deps = [":lib"],
)

fw_kernel_library(
    name = "kernels",
    prefix = "kernel",
    switch = {n},
    deps = [":ops"],
)

fw_cc_tests(
    srcs = glob(["*_test.cc"]),
    switch = {n},
    deps = [":kernels"],
)

py_library(
    name = "api",
    srcs = ["api.py"],
    deps = [":ops_py"] + {modules},
)

fw_py_test(
    name = "api_test",
    deps = [":api"],
)
"""

SOURCES = (
    "api.py api_test.py kernel.cc kernel.h kernel_device.cc kernel_test.cc lib.cc lib.h ops.spec"
)


def package(n: int) -> str:
    return f"layer{n // 250}/group{n // 25}/p{n}"


def labels(numbers: list[int], name: str) -> str:
    return "[" + ", ".join(f'"//{package(n)}:{name}"' for n in numbers) + "]"


def files_of(n: int, deps: list[int]) -> dict[str, str]:
    files = dict.fromkeys(SOURCES.split(), "")
    loads, calls = [], []
    if n % 4 == 0:
        files["types.proto"] = 'syntax = "proto3";\n'
        below = labels(sorted({dep - dep % 4 for dep in deps}), "types")
        calls.append(f'fw_proto_library(name = "types", deps = {below})')
    if n % 20 == 0:
        files["lib.rs"] = ""
        loads.append('load("@rules_rust//rust:defs.bzl", "rust_library", "rust_test")')
        below = labels([n - 20] if n % 100 else [], f"crate{n - 20}")
        calls.append(
            f'rust_library(name = "crate{n}", srcs = ["lib.rs"], edition = "2021", deps = {below})'
        )
        calls.append(f'rust_test(name = "crate_test", crate = ":crate{n}")')
    if n % 25 == 24:
        files[f"tool{n}.cc"] = ""
        loads.append('load("//build:rules.bzl", "notice")')
        calls.append(f'fw_tool(name = "tool{n}", deps = [":kernels"])')
        calls.append('notice(name = "notice", deps = [":kernels"])')
    if n % 50 == 10:
        files["board.cc"] = ""
        calls.append(
            f'fw_library(name = "board", srcs = ["board.cc"], local_defines = board_defines(), switch = {n})'
        )
    build = BUILD.format(
        n=n,
        loads="".join(f"{load}\n" for load in loads),
        libraries=labels(deps, "lib"),
        modules=labels(deps, "api"),
    )
    return files | {"BUILD.bazel": build + "".join(f"\n{call}\n" for call in calls)}


def main(count: int, root: Path) -> None:
    if root.exists() and any(root.iterdir()):
        sys.exit(f"{root} is not empty")
    stub = "tools/rules_rust_for_query"
    files = {
        ".bazelignore": f"{stub}\n",
        ".bazelversion": "7.7.1\n",
        "MODULE.bazel": MODULE,
        "build/BUILD.bazel": 'cc_binary(name = "generator", srcs = ["generator.cc"], visibility = ["//visibility:public"])\n',
        "build/generator.cc": "",
        "build/macros.bzl": MACROS,
        "build/rules.bzl": RULES,
        "config/BUILD.bazel": SETTINGS,
        f"{stub}/MODULE.bazel": 'module(name = "rules_rust")\n',
        f"{stub}/rust/BUILD.bazel": "",
        f"{stub}/rust/defs.bzl": RULES_RUST,
    }
    pick = random.Random(0)
    for n in range(count):
        # Most edges go to the foundations that everything uses; one goes to a neighbour.
        deps = {int(n * pick.random() ** 4) for _ in range(3)} | {max(n - pick.randint(1, 25), 0)}
        own = files_of(n, sorted(deps - {n}))
        files |= {f"{package(n)}/{name}": text for name, text in own.items()}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


if __name__ == "__main__":
    if len(sys.argv) != 3 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    main(int(sys.argv[1]), Path(sys.argv[2]))
