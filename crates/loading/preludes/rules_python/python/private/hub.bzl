"""The repositories of pip packages. Nothing is downloaded: each package is a requirement."""

load(":requirements.bzl", "normalize_name", "parse", "with_marker")

_MAX_FILES = 100

_SYSTEMS = {"darwin": "darwin", "linux": "linux", "macos": "darwin", "osx": "darwin", "windows": "win32"}

_wheel_contents = unbazel.unavailable("pip wheel")

def pip_package(name, requirements):
    """The targets of one package. Any other would be made of the wheel's files."""
    unbazel.pip_package(name = "pkg", requirements = requirements, visibility = ["//visibility:public"])
    if name != "pkg":
        native.alias(name = name, actual = ":pkg", visibility = ["//visibility:public"])
    if name != "whl":
        _wheel_contents(name = "whl")

def lock_files(requirements_lock = None, requirements_by_platform = {}, **systems):
    """Each lock file of some attributes, with the environment marker of the platforms that use it."""
    files = {file: [] for file in requirements_by_platform.keys() + systems.values() if file}
    for file, platforms in requirements_by_platform.items():
        files[file] += [_SYSTEMS.get(platform.strip().partition("_")[0]) for platform in platforms.split(",")]
    for system, file in systems.items():
        if file:
            files[file].append(_SYSTEMS[system])
    files = {file: sorted({name: None for name in names if name}) for file, names in files.items()}
    taken = sorted({name: None for names in files.values() for name in names})
    locks = [(file, " or ".join(['sys_platform == "%s"' % name for name in names])) for file, names in files.items()]
    if requirements_lock:
        locks.append((requirements_lock, " and ".join(['sys_platform != "%s"' % name for name in taken])))
    return locks

def _read(ctx, label):
    """The entries and options of a file and of those that it includes."""
    paths, entries, options = [ctx.path(label)], [], []
    for index in range(_MAX_FILES):
        if index < len(paths):
            found = parse(ctx.read(paths[index]))
            entries += found.entries
            options += found.options
            paths += [paths[index].dirname.get_child(name) for name in found.includes]
    return entries, options

def _requirements(ctx):
    """For each package, its own lines and then those of all that it needs."""
    locks = [(label, marker) for label, markers in ctx.attr.locks.items() for marker in markers.split("\n")]
    markers, needs, options = {}, {}, []
    for label, marker in locks:
        entries, more = _read(ctx, label)
        options += more
        for entry in entries:
            markers.setdefault(entry.name, {}).setdefault(entry.line, []).append(marker)
            for user in entry.via:
                needs.setdefault(user, []).append(entry.name)

    # A line that every lock file has needs no marker.
    lines = {
        name: [with_marker(line, marker) for line, its in found.items() for marker in ([""] if len(its) >= len(locks) else its)]
        for name, found in markers.items()
    }
    requirements = {}
    for name in lines:
        needed = [name]
        for index in range(len(lines)):
            for other in needs.get(needed[index], []) if index < len(needed) else []:
                if other not in needed:
                    needed.append(other)
        requirements[name] = [line for other in needed for line in lines[other]] + options
    return requirements

_BUILD = """\
load("@rules_python//python/private:hub.bzl", "pip_package")

pip_package(%r, %r)
"""

_FUNCTIONS = """\
load("@rules_python//python/private:hub.bzl", "hub_functions")

_functions = hub_functions(lambda label: str(Label(label)), %r, %r)
%s
"""

_EXPORTS = "all_data_requirements all_requirements all_whl_requirements all_whl_requirements_by_package " + \
           "data_requirement dist_info_requirement install_deps requirement whl_requirement"

def _pip_hub_impl(ctx):
    requirements = _requirements(ctx)
    for name, lines in requirements.items():
        ctx.file(name + "/BUILD.bazel", _BUILD % (name, lines))
    exports = "\n".join(["%s = _functions.%s" % (name, name) for name in _EXPORTS.split(" ")])
    ctx.file("requirements.bzl", _FUNCTIONS % (ctx.attr.repo_prefix, requirements, exports))
    ctx.file("BUILD.bazel", "")

pip_hub = repository_rule(
    implementation = _pip_hub_impl,
    attrs = {
        "locks": attr.label_keyed_string_dict(doc = "Each file with its markers, a line each."),
        "repo_prefix": attr.string(),
    },
)

def _pip_spoke_impl(ctx):
    ctx.file("BUILD.bazel", _BUILD % ("pkg", ctx.attr.requirements))

_pip_spoke = repository_rule(implementation = _pip_spoke_impl, attrs = {"requirements": attr.string_list()})

def declare_hub(name, locks, repo_prefix = ""):
    """Declares the hub of some pairs of a lock file and its marker."""
    markers = {}
    for file, marker in locks:
        markers.setdefault(file, []).append(marker)
    pip_hub(name = name, locks = {file: "\n".join(its) for file, its in markers.items()}, repo_prefix = repo_prefix)

def hub_functions(label, repo_prefix, requirements):
    """What a hub's requirements.bzl exports."""

    def target(kind):
        return lambda name: label("//%s:%s" % (normalize_name(name), kind))

    def install_deps(**_kwargs):
        for name, lines in requirements.items():
            _pip_spoke(name = repo_prefix + name, requirements = lines)

    return struct(
        all_data_requirements = [target("data")(name) for name in requirements],
        all_requirements = [target("pkg")(name) for name in requirements],
        all_whl_requirements = [target("whl")(name) for name in requirements],
        all_whl_requirements_by_package = {name: target("whl")(name) for name in requirements},
        data_requirement = target("data"),
        dist_info_requirement = target("dist_info"),
        install_deps = install_deps,
        requirement = target("pkg"),
        whl_requirement = target("whl"),
    )
