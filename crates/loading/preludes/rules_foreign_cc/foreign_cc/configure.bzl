"""`configure_make`."""

load("//foreign_cc/private:framework.bzl", "attributes", "build", "copy_sources", "line", "source_root")
load(":make.bzl", "MAKE_ATTRS", "make_commands")

def _configure_make_impl(ctx):
    attrs = ctx.attr
    generators = [
        ("autogen", "NOCONFIGURE=1 ./" + attrs.autogen_command),
        ("autoconf", "autoconf"),
        ("autoreconf", "autoreconf"),
    ]
    commands = [copy_sources(ctx)] if attrs.configure_in_place else []
    for name, program in generators:
        if getattr(attrs, name):
            if not attrs.configure_in_place:
                fail("%s needs configure_in_place = True" % name)
            commands.append(line(ctx, program, *getattr(attrs, name + "_options")))
    folder = "." if attrs.configure_in_place else "$EXT_BUILD_ROOT/" + source_root(ctx)
    configure = '"%s/%s" %s"$INSTALLDIR"' % (folder, attrs.configure_command, attrs.prefix_flag)
    commands.append(line(ctx, attrs.configure_prefix, configure, *attrs.configure_options))
    return build(ctx, commands + make_commands(ctx))

configure_make = rule(
    implementation = _configure_make_impl,
    attrs = MAKE_ATTRS | attributes(
        bool = "autoconf autogen autoreconf configure_in_place configure_xcompile",
        string = "configure_prefix install_prefix",
        string_list = "autoconf_options autogen_options autoreconf_options configure_options unstubbed_regen_tools",
    ) | {
        "autogen_command": attr.string(default = "autogen.sh"),
        "configure_command": attr.string(default = "configure"),
        "prefix_flag": attr.string(default = "--prefix="),
    },
)
