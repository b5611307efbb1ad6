"""The configuration of a toolchain like Bazel's default one, from lists of options."""

load("//cc:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")

_COMPILE = ["assemble", "preprocess-assemble", "c-compile", "c++-compile"]
_LINK = ["c++-link-executable", "c++-link-dynamic-library"]

def _flags(actions, flags, mode = None):
    return flag_set(
        actions = actions,
        flag_groups = [flag_group(flags = flags)],
        with_features = [with_feature_set(features = [mode])] if mode else [],
    )

def _sanitizer(name, kind, more = []):
    option = "-fsanitize=" + kind
    compile = [option, "-fno-omit-frame-pointer", "-fno-sanitize-recover=all"] + more
    return feature(name, flag_sets = [_flags(_COMPILE, compile), _flags(_LINK, [option])])

def _impl(ctx):
    given = ctx.attr
    for name in ["extra_enabled_features", "extra_known_features", "extra_flags_per_feature"]:
        if getattr(given, name):
            return unbazel.unavailable(name + " of cc_toolchain_config")
    user_flags = flag_group(flags = ["%{user_compile_flags}"], iterate_over = "user_compile_flags")
    features = [
        _sanitizer("asan", "address", ["-fno-common"]),
        _sanitizer("lsan", "leak"),
        _sanitizer("tsan", "thread"),
        _sanitizer("ubsan", "undefined"),
        feature("default_compile_flags", True, [
            _flags(_COMPILE, ["-U_FORTIFY_SOURCE"] + given.compile_flags),
            _flags(_COMPILE, given.fastbuild_compile_flags, "fastbuild"),
            _flags(_COMPILE, given.dbg_compile_flags, "dbg"),
            _flags(_COMPILE, given.opt_compile_flags, "opt"),
            _flags(_COMPILE, given.all_compile_flags),
            _flags(["c-compile"], given.conly_flags),
            _flags(["c++-compile"], given.cxx_flags),
        ]),
        feature("default_link_flags", True, [_flags(_LINK, given.link_flags), _flags(_LINK, given.opt_link_flags, "opt")]),
        feature("default_link_libs", True, [_flags(_LINK, given.link_libs)]),
        feature("fastbuild"),
        feature("dbg"),
        feature("opt"),
        feature("user_compile_flags", True, [flag_set(_COMPILE, flag_groups = [user_flags])]),
        feature("unfiltered_compile_flags", True, [_flags(_COMPILE, given.unfiltered_compile_flags)]),
        feature("treat_warnings_as_errors", False, [_flags(_COMPILE[2:], ["-Werror"]), _flags(_LINK, ["-Wl,-fatal-warnings"])]),
    ]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        builtin_sysroot = given.builtin_sysroot,
        compiler = given.compiler,
        features = features,
        tool_paths = [tool_path(name, path) for name, path in given.tool_paths.items()],
    )

_TEXTS = "abi_libc_version abi_version builtin_sysroot compiler cpu host_system_name target_libc target_system_name toolchain_identifier"

_LISTS = """all_compile_flags archive_flags compile_flags conly_flags coverage_compile_flags coverage_link_flags
cxx_builtin_include_directories cxx_flags dbg_compile_flags fastbuild_compile_flags link_flags link_libs
opt_compile_flags opt_link_flags unfiltered_compile_flags"""

cc_toolchain_config = rule(
    implementation = _impl,
    attrs = {name: attr.string() for name in _TEXTS.split(" ")} |
            {name: attr.string_list() for name in _LISTS.replace("\n", " ").split(" ")} | {
        "extra_enabled_features": attr.label_list(),
        "extra_flags_per_feature": attr.string_list_dict(),
        "extra_known_features": attr.label_list(),
        "supports_start_end_lib": attr.bool(),
        "tool_paths": attr.string_dict(),
    },
)
