"""The files that an installed protoc finds by itself, and whose code is in each runtime."""

load(":common.bzl", "PROTOC")
load(":library.bzl", "LIBRARY_ATTRS", "declare_descriptor_set", "join", "proto_info")

# Only protoc knows where its files are, and it tells that in a list of dependencies for make.
_COPY = """\
set -eu
"$1" --dependency_out="$3.d" --descriptor_set_out="$3.set" "$2"
cp "$(sed -n -e 's/\\\\$//' -e 's/^.*\\.set: *//' -e 's/^ *//' -e "\\\\|/$2\\$|p" "$3.d")" "$3"
"""

def _installed_proto_impl(ctx):
    source = ctx.actions.declare_file(join(ctx.attr.root, ctx.attr.path))
    ctx.actions.run_shell(
        command = _COPY,
        arguments = [ctx.executable._protoc.path, ctx.attr.path, source.path],
        tools = [ctx.executable._protoc],
        outputs = [source],
    )
    return [DefaultInfo(files = depset([source]))]

installed_proto = rule(
    implementation = _installed_proto_impl,
    attrs = {"path": attr.string(), "root": attr.string()} | PROTOC,
)

def _proto_library_impl(ctx):
    root = join(ctx.bin_dir.path, ctx.label.workspace_root, "_virtual_imports", ctx.label.name)
    descriptor_set = declare_descriptor_set(ctx)
    ctx.actions.run(
        executable = ctx.executable._protoc,
        arguments = ["--descriptor_set_out=" + descriptor_set.path, ctx.files.srcs[0].path[len(root) + 1:]],
        outputs = [descriptor_set],
    )
    deps = [dep[ProtoInfo] for dep in ctx.attr.deps]
    info = proto_info(ctx.files.srcs, root, [root], deps, descriptor_set, is_installed = True)
    return [info, DefaultInfo(files = depset([descriptor_set]))]

# An aspect must see the kind and the attributes of any other proto_library.
proto_library = rule(implementation = _proto_library_impl, attrs = LIBRARY_ATTRS)

def installed_proto_library(name, path, deps):
    installed_proto(name = name + "_source", path = path, root = join("_virtual_imports", name))
    proto_library(name = name, srcs = [name + "_source"], deps = deps)
