"""What rules_m4, rules_bison and rules_flex share. All three run installed programs."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")

def _installed_toolchain_impl(ctx):
    name = ctx.attr.program.label.name
    files = depset([ctx.executable.program])
    fields = {
        "all_files": files,
        name + "_env": {},
        name + "_tool": ctx.attr.program[DefaultInfo].files_to_run,
    }
    if name == "flex":
        fields["flex_lexer_h"] = ctx.actions.declare_file("include/FlexLexer.h")
        ctx.actions.run_shell(
            command = 'cp "$(dirname "$(command -v flex)")/../include/FlexLexer.h" "$1" || cp /usr/include/FlexLexer.h "$1"',
            arguments = [fields["flex_lexer_h"].path],
            outputs = [fields["flex_lexer_h"]],
        )
    return [
        DefaultInfo(files = files),
        platform_common.TemplateVariableInfo({name.upper(): ctx.executable.program.path}),
        platform_common.ToolchainInfo(**{name + "_toolchain": unbazel.partial(**fields)}),
        # Libraries depend on flex's toolchain for FlexLexer.h, which is installed with flex.
        CcInfo(),
    ]

installed_toolchain = rule(
    implementation = _installed_toolchain_impl,
    attrs = {"program": attr.label(cfg = "exec", executable = True)},
)

def version_extension():
    """An extension whose tags are accepted and have no effect."""
    attrs = {
        "extra_copts": attr.string_list(),
        "extra_http_mirrors": attr.string_list(),
        "extra_linkopts": attr.string_list(),
        "http_mirrors": attr.string_list(),
        "name": attr.string(),
        "version": attr.string(),
    }
    return module_extension(implementation = lambda _: None, tag_classes = {"repository": tag_class(attrs = attrs)})

LIBRARY_ATTRS = {
    "deps": attr.label_list(providers = [CcInfo]),
    "include_prefix": attr.string(),
    "strip_include_prefix": attr.string(),
}

def library(ctx, source, headers):
    """The CcInfo of a rule with LIBRARY_ATTRS that compiles a generated source."""
    toolchain = find_cc_toolchain(ctx)
    common = {
        "actions": ctx.actions,
        "cc_toolchain": toolchain,
        "feature_configuration": cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain),
        "name": ctx.label.name,
    }
    deps = [dep[CcInfo] for dep in ctx.attr.deps]
    compilation, objects = cc_common.compile(
        srcs = [source],
        public_hdrs = headers,
        compilation_contexts = [dep.compilation_context for dep in deps],
        include_prefix = ctx.attr.include_prefix,
        strip_include_prefix = ctx.attr.strip_include_prefix,
        **common
    )
    linking, _ = cc_common.create_linking_context_from_compilation_outputs(
        compilation_outputs = objects,
        linking_contexts = [dep.linking_context for dep in deps],
        **common
    )
    return CcInfo(compilation_context = compilation, linking_context = linking)
