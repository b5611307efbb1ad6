# For `cquery --output=starlark`: what a target provides, as one line of JSON.
# SUPPLIERS, which is appended, has the "package:name" of each library that is not converted.

def _provider(target, name):
    # A provider that a rule set defines has its file before its name.
    for key, value in (providers(target) or {}).items():
        if key == name or key.endswith("%" + name):
            return value
    return None

def _paths(files):
    return [file.path for file in files]

def _supplies(cc):
    compiling = cc.compilation_context
    inputs = cc.linking_context.linker_inputs.to_list()
    folders = [compiling.quote_includes, compiling.includes, compiling.system_includes]
    folders.append(getattr(compiling, "external_includes", depset()))
    return {
        "defines": compiling.defines.to_list(),
        "folders": [folder for some in folders for folder in some.to_list()],
        "libraries": [str(one.owner) for one in inputs],
        "linkopts": [word for one in inputs for word in one.user_link_flags],
    }

def format(target):
    label = target.label
    facts = {"label": str(label)}
    if _provider(target, "IncompatiblePlatformProvider") != None:
        return json.encode(facts | {"incompatible": True})
    facts["files"] = _paths(target.files.to_list()) if getattr(target, "files", None) else []

    program = getattr(getattr(target, "files_to_run", None), "executable", None)
    runfiles = getattr(target, "default_runfiles", None)
    if program and runfiles:
        facts["program"] = program.short_path
        facts["runfiles"] = _paths(runfiles.files.to_list())

    run = _provider(target, "RunEnvironmentInfo")
    if run != None:
        facts["env"] = run.environment

    cc = _provider(target, "CcInfo")
    if cc != None:
        compiling = cc.compilation_context
        facts["headers"] = _paths(compiling.direct_headers) + _paths(compiling.direct_textual_headers)
        if label.package + ":" + label.name in SUPPLIERS:
            facts["supplies"] = _supplies(cc)

    if label.package == PROBES:
        options = build_options(target)
        names = ["copt", "conlyopt", "cxxopt", "linkopt"]
        facts["options"] = {name: options["//command_line_option:" + name] for name in names}
    return json.encode(facts)
