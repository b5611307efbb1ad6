"""The rules that belong to no language."""

load(":common.bzl", "PROTOC", "ProtoLangToolchainInfo", "proto_common")

def join(*parts):
    return "/".join([part for part in parts if part])

def proto_info(sources, source_root, roots, deps, descriptor_set, option_deps = [], is_installed = False):
    imported = deps + option_deps
    all_sources = depset(sources, transitive = [dep.transitive_sources for dep in imported], order = "preorder")
    return ProtoInfo(
        # A library without sources stands for its deps.
        check_deps_sources = depset(sources, transitive = [] if sources else [dep.check_deps_sources for dep in deps]),
        direct_descriptor_set = descriptor_set,
        direct_sources = sources,
        proto_source_root = source_root,
        transitive_descriptor_sets = depset([descriptor_set], transitive = [dep.transitive_descriptor_sets for dep in deps]),
        transitive_imports = all_sources,
        transitive_proto_path = depset(roots, transitive = [dep.transitive_proto_path for dep in imported]),
        transitive_sources = all_sources,
        # protoc finds the installed files by itself, so our own commands leave their copies out.
        unbazel_roots = depset([] if is_installed else roots, transitive = [dep.unbazel_roots for dep in imported]),
        unbazel_sources = depset(
            [] if is_installed else sources,
            transitive = [dep.unbazel_sources for dep in imported],
            order = "preorder",
        ),
    )

def declare_descriptor_set(ctx):
    return ctx.actions.declare_file(ctx.label.name + "-descriptor-set.proto.bin")

def _virtual_sources(ctx, strip):
    """The sources again, in a folder where their paths are what imports call them."""
    for name in ["import_prefix", "strip_import_prefix"]:
        if [part for part in getattr(ctx.attr, name).split("/") if part in [".", ".."]]:
            fail("%s must not have . or .. in it" % name)
    if ctx.attr.import_prefix.startswith("/"):
        fail("import_prefix must be a relative path")
    sources = []
    for source in ctx.files.srcs:
        path = proto_common.get_import_path(source)
        if strip and not path.startswith(strip + "/"):
            fail("%s is not below '%s', the prefix to strip" % (path, strip))
        path = join("_virtual_imports", ctx.label.name, ctx.attr.import_prefix, path[len(strip):].lstrip("/"))
        sources.append(ctx.actions.declare_file(path))
        ctx.actions.symlink(output = sources[-1], target_file = source)
    return sources

def _proto_library_impl(ctx):
    for source in ctx.attr.srcs:
        if source.label.package != ctx.label.package:
            fail("%s must be in the package of the proto_library that has it in srcs" % source.label)
    strip = ctx.attr.strip_import_prefix
    strip = join(*(strip if strip.startswith("/") else ctx.label.package + "/" + strip).split("/"))
    repository = ctx.label.workspace_root
    if strip or ctx.attr.import_prefix:
        sources = _virtual_sources(ctx, strip)
        source_root = join(ctx.bin_dir.path, repository, ctx.label.package, "_virtual_imports", ctx.label.name)
        roots = [source_root] if sources else []
    else:
        sources = ctx.files.srcs
        source_root = repository or "."
        roots = [join(source.root.path, repository) or "." for source in sources]

    descriptor_set = declare_descriptor_set(ctx)
    deps, option_deps = [[dep[ProtoInfo] for dep in targets] for targets in [ctx.attr.deps, ctx.attr.option_deps]]
    info = proto_info(sources, source_root, roots, deps, descriptor_set, option_deps)
    if sources:
        toolchain = struct(proto_compiler = ctx.executable._protoc, out_replacement_format_flag = "--descriptor_set_out=%s")
        proto_common.compile(ctx.actions, info, toolchain, [descriptor_set], plugin_output = descriptor_set)
    else:
        ctx.actions.write(descriptor_set, "")
    return [info, DefaultInfo(
        files = depset([descriptor_set]),
        data_runfiles = ctx.runfiles([descriptor_set], transitive_files = info.unbazel_sources),
    )]

LIBRARY_ATTRS = {
    "allow_exports": attr.label(),
    "data": attr.label_list(allow_files = True),
    "deps": attr.label_list(providers = [ProtoInfo]),
    "exports": attr.label_list(providers = [ProtoInfo]),
    "import_prefix": attr.string(),
    "option_deps": attr.label_list(providers = [ProtoInfo]),
    "srcs": attr.label_list(allow_files = [".proto", ".protodevel"]),
    "strip_import_prefix": attr.string(default = "/"),
} | PROTOC

proto_library = rule(
    implementation = _proto_library_impl,
    attrs = LIBRARY_ATTRS,
)

def _proto_descriptor_set_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".pb")
    sets = depset(transitive = [dep[ProtoInfo].transitive_descriptor_sets for dep in ctx.attr.deps])

    # Joined messages parse as one, with all the items of their repeated fields.
    ctx.actions.run_shell(
        command = 'output="$1"; shift; cat "$@" </dev/null >"$output"',
        arguments = [ctx.actions.args().add(output).add_all(sets)],
        inputs = sets,
        outputs = [output],
    )
    return [DefaultInfo(files = depset([output]), runfiles = ctx.runfiles([output]))]

proto_descriptor_set = rule(
    implementation = _proto_descriptor_set_impl,
    attrs = {"deps": attr.label_list(providers = [ProtoInfo])},
)

def _proto_lang_toolchain_impl(ctx):
    denied = ctx.attr.denylisted_protos + ctx.attr.blacklisted_protos
    denied = [dep[ProtoInfo].transitive_sources if ProtoInfo in dep else dep.files for dep in denied]
    info = ProtoLangToolchainInfo(
        allowlist_different_package = None,
        mnemonic = ctx.attr.mnemonic,
        out_replacement_format_flag = ctx.attr.command_line.replace("$(OUT)", "%s"),
        output_files = ctx.attr.output_files,
        plugin = ctx.attr.plugin.files_to_run if ctx.attr.plugin else None,
        plugin_format_flag = ctx.attr.plugin_format_flag,
        progress_message = ctx.attr.progress_message or None,
        proto_compiler = (ctx.attr.protoc_minimal_do_not_use or ctx.attr._protoc).files_to_run,
        protoc_opts = [],
        provided_proto_sources = depset(transitive = denied).to_list(),
        runtime = ctx.attr.runtime,
        toolchain_type = None,
    )
    return [info, platform_common.ToolchainInfo(proto = info)]

proto_lang_toolchain = rule(
    implementation = _proto_lang_toolchain_impl,
    attrs = {
        "allowlist_different_package": attr.label(),
        "blacklisted_protos": attr.label_list(allow_files = True),
        "command_line": attr.string(mandatory = True),
        "denylisted_protos": attr.label_list(allow_files = True),
        "mnemonic": attr.string(default = "GenProto"),
        "output_files": attr.string(default = "legacy", values = ["legacy", "multiple", "single"]),
        "plugin": attr.label(allow_files = True, cfg = "exec", executable = True),
        "plugin_format_flag": attr.string(),
        "progress_message": attr.string(),
        "protoc_minimal_do_not_use": attr.label(cfg = "exec", executable = True),
        "runtime": attr.label(),
        "toolchain_type": attr.label(),
    } | PROTOC,
)
