"""`cmake`."""

load("//foreign_cc/private:framework.bzl", "ATTRS", "attributes", "build", "line", "quoted", "source_root")

def _cmake_impl(ctx):
    attrs = ctx.attr
    entries = dict(attrs.cache_entries)
    if "CMAKE_BUILD_TYPE" not in entries:
        entries["CMAKE_BUILD_TYPE"] = attrs.configuration or ("Debug" if ctx.var["COMPILATION_MODE"] == "dbg" else "Release")
    config = "--config " + (attrs.configuration or entries["CMAKE_BUILD_TYPE"] or "Release")

    # CMake reads no CPPFLAGS, and a cache entry would replace the flags of the environment.
    for entry, flags in [("CMAKE_C_FLAGS", "$CPPFLAGS $CFLAGS"), ("CMAKE_CXX_FLAGS", "$CPPFLAGS $CXXFLAGS")]:
        entries[entry] = (flags + " " + entries.get(entry, "")).strip()
    entries["CMAKE_INSTALL_PREFIX"] = "$INSTALLDIR"
    root = "/".join([part for part in [source_root(ctx), attrs.working_directory] if part])
    configure = [line(ctx, attrs.tool_prefix, 'cmake -S "$EXT_BUILD_ROOT/%s" -B .' % root, *attrs.generate_args)]
    configure += ["-D%s=%s" % (name, quoted(ctx, value)) for name, value in entries.items() if value]
    commands = [" \\\n  ".join(configure)]
    for target in attrs.targets or [""]:
        commands.append(line(ctx, "cmake --build .", config, target and "--target '%s'" % target, *attrs.build_args))
    if attrs.install:
        commands.append(line(ctx, "cmake --install .", config, *attrs.install_args))
    return build(ctx, commands)

cmake = rule(
    implementation = _cmake_impl,
    attrs = ATTRS | attributes(
        bool = "generate_crosstool_file",
        string = "configuration working_directory",
        string_dict = "cache_entries",
        string_list = "build_args generate_args install_args targets",
    ) | {"install": attr.bool(default = True)},
)
