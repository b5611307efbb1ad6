"""`proto_common`: what the rules of every language need to run protoc."""

ProtoLangToolchainInfo = provider(doc = "How protoc generates the code of one language.")

def _import_path(proto_file):
    """What an `import` statement calls this file."""
    path = proto_file.short_path
    if path.startswith("../"):
        path = path.split("/", 2)[2]
    _, virtual, rest = path.partition("_virtual_imports/")
    return rest.partition("/")[2] if virtual else path

def _output_directory(proto_info, root):
    """The folder that protoc must write to, so that its files land beside their sources."""
    folder = proto_info.proto_source_root
    if folder == ".":
        return root.path
    return folder if folder.startswith(root.path) else root.path + "/" + folder

def _declare_generated_files(actions, proto_info, extension, name_mapper = None):
    files = []
    for source in proto_info.direct_sources:
        stem = source.basename.rpartition(".")[0]
        stem = name_mapper(stem) if name_mapper else stem
        files.append(actions.declare_file(stem + extension, sibling = source))
    return files

def is_installed(proto_info):
    """Whether its sources are copies of those that come with the installed protoc."""
    return "external/protobuf.rules/" in proto_info.proto_source_root

def _include_flags(proto_info):
    """The `-I` flags. protoc names a file after the first root above it, so the deepest lead."""
    roots = (proto_info.transitive_proto_path if is_installed(proto_info) else proto_info.unbazel_roots).to_list()
    roots = sorted([root for root in roots if root != "."], key = lambda root: -root.count("/"))
    return ["-I" + root for root in roots + ["."]]

def _compile(
        actions,
        proto_info,
        proto_lang_toolchain_info,
        generated_files,
        plugin_output = None,
        additional_args = None,
        additional_tools = [],
        additional_inputs = depset(),
        experimental_progress_message = None,
        experimental_output_files = "legacy",
        **_resources):
    if not generated_files:
        return
    toolchain = proto_lang_toolchain_info
    shape = experimental_output_files
    if shape == "legacy":
        shape = getattr(toolchain, "output_files", shape)
    if shape == "single":
        plugin_output = generated_files[0]
    elif shape == "multiple":
        plugin_output = _output_directory(proto_info, generated_files[0].root)

    args = actions.args()
    if plugin_output and toolchain.out_replacement_format_flag:
        args.add(plugin_output, format = toolchain.out_replacement_format_flag)
    plugins = [toolchain.plugin] if getattr(toolchain, "plugin", None) else []
    for plugin in plugins:
        args.add(plugin.executable, format = toolchain.plugin_format_flag)
    args.add_all(_include_flags(proto_info))
    args.add_all(unbazel.option_values("protocopt"))
    args.add_all(getattr(toolchain, "protoc_opts", []))
    args.add_all(proto_info.direct_sources)
    sources = proto_info.transitive_sources if is_installed(proto_info) else proto_info.unbazel_sources
    actions.run(
        executable = toolchain.proto_compiler,
        arguments = [args, additional_args] if additional_args else [args],
        inputs = depset(transitive = [sources, additional_inputs]),
        tools = list(additional_tools) + plugins,
        outputs = generated_files,
        progress_message = experimental_progress_message or getattr(toolchain, "progress_message", None),
        use_default_shell_env = True,
    )

def _filter_sources(proto_info, proto_lang_toolchain_info):
    """The sources that need code, and those whose code is in the language's runtime."""
    provided = proto_lang_toolchain_info.provided_proto_sources
    sources = proto_info.direct_sources
    return [file for file in sources if file not in provided], [file for file in sources if file in provided]

def _should_generate_code(proto_info, proto_lang_toolchain_info, rule_name, target_label):
    needed, provided = _filter_sources(proto_info, proto_lang_toolchain_info)
    if needed and provided:
        fail("%s must generate code for %s, but not for %s: split %s in two" % (
            rule_name,
            needed[0].short_path,
            provided[0].short_path,
            target_label,
        ))
    return bool(needed)

def _check_collocated(*_args, **_kwargs):
    """Does nothing: like visibility, this is Bazel's to check."""
    pass

proto_common = struct(
    INCOMPATIBLE_ENABLE_PROTO_TOOLCHAIN_RESOLUTION = False,
    INCOMPATIBLE_PASS_TOOLCHAIN_TYPE = True,
    ProtoLangToolchainInfo = ProtoLangToolchainInfo,
    check_collocated = _check_collocated,
    compile = _compile,
    declare_generated_files = _declare_generated_files,
    experimental_filter_sources = _filter_sources,
    experimental_should_generate_code = _should_generate_code,
    get_import_path = _import_path,
    output_directory = _output_directory,
)

def program(label):
    """An attribute for protoc or a plugin."""
    return attr.label(default = label, allow_files = True, cfg = "exec", executable = True)

PROTOC = {"_protoc": program("@protobuf//:protoc")}
