"""Runs another build system in one action, and makes a library of what that installs."""

load("@bazel_skylib//lib:shell.bzl", "shell")
load("//foreign_cc:providers.bzl", "ForeignCcArtifactInfo", "ForeignCcDepsInfo")

_TOOLS = ["build_data", "additional_inputs", "additional_tools", "tools_deps"]

def attributes(**kinds):
    """Some attributes. Each keyword is a function of `attr`, with the names of such attributes."""
    return {name: getattr(attr, kind)() for kind, names in kinds.items() for name in names.split(" ")}

ATTRS = attributes(
    bool = "alwayslink experimental_validate_outputs_in_action out_headers_only set_file_prefix_map",
    string = "lib_name postfix_script resource_size static_suffix tool_prefix",
    string_dict = "env",
    string_list = "copts defines includes linkopts out_binaries out_data_dirs out_data_files " +
                  "out_interface_libs out_shared_libs out_static_libs",
) | {name: attr.label_list(allow_files = True, cfg = "exec") for name in _TOOLS} | {
    "data": attr.label_list(allow_files = True),
    "deps": attr.label_list(providers = [CcInfo]),
    "dynamic_deps": attr.label_list(),
    "lib_source": attr.label(allow_files = True, mandatory = True),
    "out_bin_dir": attr.string(default = "bin"),
    "out_dll_dir": attr.string(default = "bin"),
    "out_include_dir": attr.string(default = "include"),
    "out_lib_dir": attr.string(default = "lib"),
    "_framework": attr.label(default = ":framework.sh", allow_single_file = True),
}

def _join(*parts):
    return "/".join([part.strip("/") for part in parts if part.strip("/")])

def _tools(ctx):
    return [target for name in _TOOLS for target in getattr(ctx.attr, name)]

def _word(text):
    return text if text and not text.strip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-./_") else shell.quote(text)

def _call(*words):
    return " ".join([_word(word) for word in words])

def expand(ctx, text):
    """Turns an attribute's text into Bash. `$$NAME$$`, `$$NAME` and `$NAME` are all variables."""
    root = "" if "EXT_BUILD_ROOT" in text else "$EXT_BUILD_ROOT/"
    parts, script, closes = text.split("$$"), "", False
    for index, part in enumerate(parts):
        if index > 0 and not closes and index + 1 < len(parts) and part.replace("_", "").isalnum():
            script, closes = script + "${" + part + "}", True
            continue
        for function in ["$(execpath ", "$(execpaths "]:
            part = part.replace(function, root + function)
        part = ctx.expand_location(part, ctx.attr.data + _tools(ctx))
        part = ctx.expand_make_variables("an attribute", part.replace("$", "$$").replace("$$(", "$("), {})
        script, closes = script + ("$" if index > 0 and not closes else "") + part, False
    return script

def line(ctx, *texts):
    """A command of attributes' texts, which the shell splits into words."""
    return " ".join([expand(ctx, text) for text in texts if text])

def quoted(ctx, text):
    """An attribute's text as one word, with its variables."""
    return '"%s"' % expand(ctx, text).replace('\\"', '"').replace('"', '\\"')

def source_root(ctx):
    """The folder of the outermost files of `lib_source`."""
    folders = [file.path if file.is_directory else file.dirname for file in ctx.files.lib_source]
    if not folders:
        fail("lib_source has no files")
    return min(folders, key = lambda folder: 0 if folder == "." else len(folder.split("/")))

def copy_sources(ctx):
    return _call("copy_sources", source_root(ctx))

def _provide(ctx, foreign):
    """The commands that lay out the dependencies, and the files that they need."""
    info = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    context = info.compilation_context
    built = {artifact.gen_dir.owner: None for artifact in foreign}
    headers = [file for file in context.headers.to_list() if file.owner not in built]
    libraries = [
        library.static_library or library.dynamic_library
        for linker_input in info.linking_context.linker_inputs.to_list()
        for library in linker_input.libraries
    ]
    libraries = [file for file in libraries if file and file.owner not in built]
    commands = [_call("add_foreign", it.gen_dir.path, it.include_dir_name, it.lib_dir_name) for it in foreign]
    folders = context.system_includes.to_list() + context.includes.to_list()
    for header in headers:
        names = [header.path[len(folder) + 1:] for folder in folders if header.path.startswith(folder + "/")]
        commands += [_call("add_header", name, header.path) for name in names or [header.basename]]
    if headers:
        commands.append('CPPFLAGS+="%s"' % "".join([" -iquote $EXT_BUILD_ROOT/" + it for it in context.quote_includes.to_list()]))
    programs = [target.files_to_run.executable for target in _tools(ctx) if target.files_to_run.executable]
    commands += [_call("add", kind, *[file.path for file in files]) for kind, files in [("lib", libraries), ("bin", programs)] if files]
    flags = ["-D" + define for define in context.defines.to_list()] + [expand(ctx, flag) for flag in ctx.attr.copts]
    if flags:
        commands += ['%s+=" %s"' % (name, " ".join(flags).replace('"', '\\"')) for name in ["CFLAGS", "CXXFLAGS"]]
    for name, value in ctx.attr.env.items():
        # These add to what the toolchain has.
        before = '"$%s "' % name if name in ["CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS"] else ""
        commands.append("export %s=%s%s%s" % (name, before, quoted(ctx, value), ':"$PATH"' if name == "PATH" else ""))
    return info, commands, headers + libraries + [artifact.gen_dir for artifact in foreign]

def build(ctx, commands):
    """The providers of a rule whose `commands` build in the current folder, and fill $INSTALLDIR."""
    attrs = ctx.attr
    name = attrs.lib_name or ctx.label.name
    static = attrs.out_static_libs
    if attrs.out_headers_only:
        static = []
    elif not (static or attrs.out_shared_libs or attrs.out_binaries or attrs.out_interface_libs or attrs.out_data_files):
        static = [name + ".a"]
    declare = lambda folder, names: [ctx.actions.declare_file(_join(name, folder, it)) for it in names]
    static, shared, interface = [declare(attrs.out_lib_dir, it) for it in [static, attrs.out_shared_libs, attrs.out_interface_libs]]
    include = [ctx.actions.declare_directory(_join(name, attrs.out_include_dir))] if attrs.out_include_dir else []
    outputs = include + [ctx.actions.declare_directory(_join(name, folder)) for folder in attrs.out_data_dirs]
    outputs += declare(attrs.out_bin_dir, attrs.out_binaries) + declare("", attrs.out_data_files) + static + shared + interface
    installed = ctx.actions.declare_directory(_join("copy_" + name, name))
    folder = _join(ctx.bin_dir.path, ctx.label.workspace_root, ctx.label.package, name)

    if attrs.dynamic_deps:
        unbazel.unavailable("dynamic_deps of rules_foreign_cc")()
    foreign = depset(transitive = [dep[ForeignCcDepsInfo].artifacts for dep in attrs.deps if ForeignCcDepsInfo in dep])
    deps, preparation, inputs = _provide(ctx, foreign.to_list())
    script = [_call("source", "./" + ctx.file._framework.path), _call("begin", installed.path)] + preparation + commands
    script += [expand(ctx, attrs.postfix_script)] if attrs.postfix_script else []
    script.append(_call("finish", folder, *[file.path[len(folder) + 1:] for file in outputs]))
    ctx.actions.run_shell(
        command = "\n".join(script) + "\n",
        inputs = [ctx.file._framework] + ctx.files.lib_source + ctx.files.data + inputs,
        tools = [target.files for target in _tools(ctx) + attrs.toolchains],
        outputs = outputs + [installed],
        mnemonic = "UnbazelCompiling",
        progress_message = "Building " + name,
        use_default_shell_env = True,
    )

    libraries = [cc_common.create_library_to_link(static_library = file, alwayslink = attrs.alwayslink) for file in static]
    libraries += [cc_common.create_library_to_link(dynamic_library = file) for file in interface or shared]
    linker_input = cc_common.create_linker_input(libraries = depset(libraries), user_link_flags = attrs.linkopts)
    own = CcInfo(
        compilation_context = cc_common.create_compilation_context(
            defines = depset(attrs.defines),
            headers = depset(include),
            system_includes = depset([_join(it.path, below) for it in include for below in [""] + attrs.includes]),
        ),
        linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input])),
    )
    artifact = ForeignCcArtifactInfo(
        bin_dir_name = attrs.out_bin_dir,
        dll_dir_name = attrs.out_dll_dir,
        gen_dir = installed,
        include_dir_name = attrs.out_include_dir,
        lib_dir_name = attrs.out_lib_dir,
    )
    runfiles = ctx.runfiles(ctx.files.data + shared).merge_all([it.default_runfiles for it in attrs.deps + attrs.data])
    return [
        DefaultInfo(files = depset(outputs), runfiles = runfiles),
        ForeignCcDepsInfo(artifacts = depset([artifact], transitive = [foreign])),
        OutputGroupInfo(**({file.basename: [file] for file in outputs} | {"gen_dir": [installed]})),
        cc_common.merge_cc_infos(cc_infos = [own, deps]),
    ]
