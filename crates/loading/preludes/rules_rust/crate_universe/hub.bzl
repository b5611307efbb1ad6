"""The repository that stands for a crate universe: a target for each crate that is asked for."""

load(":cfg.bzl", "SYSTEMS", "systems_of")

cargo_dependency = unbazel.cargo_dependency
cargo_program = unbazel.cargo_program

_TABLES = {"build-dependencies": "build", "dependencies": "normal", "dev-dependencies": "dev"}

def _dependents(lock, package):
    """The names of the packages that need `package`, however far below. `None` if there is no lock."""
    if not lock:
        return None
    found = {package: None}
    for _ in lock:
        count = len(found)
        for entry in lock:
            if any([words.split(" ")[0] in found for words in entry.get("dependencies", [])]):
                found[entry["name"]] = None
        if len(found) == count:
            break
    return found

def _normalized(parts):
    kept = []
    for part in parts:
        if part == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif part not in ("", "."):
            kept.append(part)
    return "/".join(kept)

def _matching(package, folder, pattern):
    """The folders that an entry of `members` or a `path` names, each with its Bazel package."""
    folders = [(package.split("/"), folder)]
    for segment in [part for part in pattern.split("/") if part not in ("", ".")]:
        head, star, tail = segment.partition("*")
        if segment == "..":
            folders = [(parts + [segment], above.dirname) for parts, above in folders]
        elif star:
            folders = [
                (parts + [child.basename], child)
                for parts, above in folders
                if above.is_dir
                for child in above.readdir()
                if child.basename.startswith(head) and child.basename.endswith(tail)
            ]
        else:
            folders = [(parts + [segment], above.get_child(segment)) for parts, above in folders]
    return [(_normalized(parts), found) for parts, found in folders]

def _dependency_specs(manifest):
    tables = [manifest] + manifest.get("target", {}).values()
    return [(key, _as_table(spec)) for owner in tables for table in _TABLES for key, spec in owner.get(table, {}).items()]

def _is_within(package, folder):
    return not package.startswith("..") and (package + "/").startswith(folder + "/" if folder else "")

def _manifests(ctx):
    """The manifests and their workspace members, by Bazel package.

    As for Cargo, a path dependency in the folder of a workspace is a member unless it is excluded.
    """
    found = {}
    for label in ctx.attr.manifests:
        root, root_folder = _normalized([label.package] + label.name.split("/")[:-1]), ctx.path(label).dirname
        top = unbazel.toml_decode(ctx.read(label))
        found[root] = top
        workspace = top.get("workspace")
        if workspace == None:
            continue
        listed = workspace.get("members", [])
        below_root = lambda paths: [_normalized(root.split("/") + path.split("/")) for path in paths]
        pending = [(root, root_folder)] + [member for pattern in listed for member in _matching(root, root_folder, pattern)]
        seen = {}

        # Starlark has no `while`, and no workspace has this many members and paths.
        for _ in range(1000000):
            if not pending:
                break
            package, folder = pending.pop(0)
            is_in = lambda paths: any([_is_within(package, path) for path in below_root(paths)])
            if package in seen or (package != root and is_in(workspace.get("exclude", [])) and not is_in(listed)):
                continue
            seen[package] = True
            if package not in found and folder.get_child("Cargo.toml").exists:
                found[package] = unbazel.toml_decode(ctx.read(folder.get_child("Cargo.toml")))
            for key, spec in _dependency_specs(found.get(package, {})):
                start = (root, root_folder) if spec.get("workspace") else (package, folder)
                source = _as_table(workspace.get("dependencies", {}).get(key, {})) if spec.get("workspace") else spec
                named = _matching(start[0], start[1], source["path"]) if "path" in source else []
                pending += [member for member in named if _is_within(member[0], root)]
    return found

def _as_table(spec):
    return {"version": spec} if type(spec) == "string" else spec

def _locked(lock, member, package):
    """The version of `package` that the lock file gives `member`, if it says."""
    versions = [entry["version"] for entry in lock if entry["name"] == package and "source" in entry]
    if len(versions) == 1:
        return versions[0]
    for entry in lock:
        for words in [name.split(" ") for name in entry.get("dependencies", []) if entry["name"] == member]:
            if words[0] == package and len(words) > 1:
                return words[1]
    return None

def _add(crates, lock, member, key, spec):
    """Adds one request for a crate, and returns the name of its target."""
    package = spec.get("package", key)
    locked = _locked(lock, member, package)
    version = "=" + locked.partition("+")[0] if locked else spec.get("version", "*")
    name = "%s-%s" % (package, locked) if locked else key
    crate = crates.setdefault(name, {"default_features": False, "crate_features": [], "package": package, "version": version})
    crate["default_features"] = crate["default_features"] or spec.get("default-features", spec.get("default_features", True))
    crate["crate_features"] = sorted({feature: None for feature in crate["crate_features"] + spec.get("features", [])})
    if "git" in spec:
        crate.update({key: spec[key] for key in ("branch", "git", "rev", "tag") if key in spec})
        if version == "*":
            crate["version"] = ""

        # A branch moves, and Bazel would stay at the commit in the lock file.
        for entry in lock if "rev" not in spec and "tag" not in spec else []:
            if (entry["name"], entry["version"]) == (package, locked) and "#" in entry.get("source", ""):
                crate["rev"] = entry["source"].rpartition("#")[2]
    for source in ("path", "registry"):
        if source in spec:
            crate["unsupported"] = "the crate comes from a %s, not from crates.io" % source
    return name

def _forks(manifests, lock):
    """What `[patch]` and `[replace]` ask for: the forks that Cargo can be given, and why it lacks others."""
    forks, lost = {}, None
    for manifest in manifests:
        if manifest.get("replace"):
            lost = "[replace] changes the crates of its Cargo.toml"
        for source, entries in manifest.get("patch", {}).items():
            for key, spec in entries.items():
                spec = _as_table(spec)
                package = spec.get("package", key)
                locked = [entry.get("source", "") for entry in lock if entry["name"] == package]
                if lock and not locked:
                    continue  # No crate needs it.
                if source != "crates-io" or "git" not in spec or package != key:
                    lost = "[patch] replaces %s, and not with a Git repository of the same name" % package
                    continue

                # A branch moves, and Bazel would stay at the commit in the lock file.
                pins = [(kind, spec[kind]) for kind in ("rev", "tag") if kind in spec]
                pins += [("rev", text.rpartition("#")[2]) for text in locked if "#" in text]
                pins += [("branch", spec["branch"])] if "branch" in spec else [("", "")]
                forks[key] = [spec["git"]] + list(pins[0])
    return forks, lost

def _programs(crates, annotations, generates_all):
    """The attributes of a target for each program of a published crate that is asked for.

    Only its download lists all the programs of a crate, so "all" means the one of the crate's name.
    """
    programs = {}
    for target, crate in crates.items():
        package = crate["package"]
        notes = [note for note in annotations if note["crate"] == package]
        wanted = [package] if generates_all or any([note["gen_all_binaries"] for note in notes]) else []
        for program in wanted + [name for note in notes for name in note["gen_binaries"]]:
            attrs = {"binary_name": program, "crate_name": "program", "deps": [":" + target], "edition": "2021", "srcs": ["program.rs"]}
            programs["%s__%s" % (package, program)] = attrs
    return programs

def _hub_impl(ctx):
    lock = []
    if ctx.attr.cargo_lockfile:
        text = ctx.read(ctx.attr.cargo_lockfile)
        lock = unbazel.toml_decode(text).get("package", [])
        ctx.file("Cargo.lock", text)
    inputs = [label for label in ctx.attr.manifests + [ctx.attr.cargo_lockfile] if label and not label.repo_name]
    ctx.file("inputs", "\n".join([_normalized([label.package, label.name]) for label in inputs]))
    manifests = _manifests(ctx)
    shared = {}
    for manifest in manifests.values():
        shared.update(manifest.get("workspace", {}).get("dependencies", {}))

    crates, names, uses = {}, {}, {}
    requests = [("", "direct-cargo-bazel-deps", "normal", None, key, spec) for key, spec in json.decode(ctx.attr.specs).items()]
    for package, manifest in manifests.items():
        member = manifest.get("package", {}).get("name")
        uses[package] = []
        for platform, tables in [(None, manifest)] + manifest.get("target", {}).items():
            for table, kind in _TABLES.items():
                for key, spec in tables.get(table, {}).items():
                    spec = _as_table(spec)
                    if spec.get("workspace"):
                        if key not in shared:
                            fail("%s/Cargo.toml inherits '%s', which its workspace lacks" % (package, key))
                        base = _as_table(shared[key])
                        spec = base | {"features": base.get("features", []) + spec.get("features", [])}
                    if "path" not in spec:
                        requests.append((package, member, kind, platform, key, spec))
    for package, member, kind, platform, key, spec in requests:
        target = _add(crates, lock, member, key, spec)
        names.setdefault(key, target)
        renamed = key.replace("-", "_") if spec.get("package", key) != key else None
        systems = systems_of(platform) if platform else SYSTEMS.values()
        uses.setdefault(package, []).append((kind, key, target, renamed, None if len(systems) == len(SYSTEMS) else systems))
    forks, lost = _forks(manifests.values() + ([unbazel.toml_decode(ctx.read(ctx.attr.cargo_config))] if ctx.attr.cargo_config else []), lock)
    for crate in crates.values():
        # Any crate may need the replaced one through others.
        crate.update({"unsupported": lost} if lost else {"patches": forks} if forks else {})
    unknown = {}
    for note in json.decode(ctx.attr.annotations):
        own = [crate for crate in crates.values() if crate["package"] == note["crate"]]
        if note["changed"] or (note.get("crate_features") and not own):
            users = _dependents(lock, note["crate"])

            for crate in crates.values():
                if users != None and crate["package"] in users:
                    crate["unsupported"] = "it needs %s, which an annotation changes" % note["crate"]
                elif users == None:
                    # Without a lock, nothing says which crates need it, or whether any does.
                    unknown[note["crate"]] = None
        for crate in crates.values():
            crate["cfgs"] = crate.get("cfgs", []) + note["cfgs"]
            crate["script_env"] = crate.get("script_env", {}) | note["script_env"]
        for crate in own:
            crate["crate_features"] += [name for name in note.get("crate_features", []) if name not in crate["crate_features"]]
            if note["changed"]:
                crate["unsupported"] = "an annotation changes the crate, and Cargo would take it as it is published"
    for crate in crates.values() if unknown else []:
        crate["caveat"] = "its crates may need %s, which an annotation changes, and no lock file says" % " or ".join(unknown.keys())
    programs = _programs(crates, json.decode(ctx.attr.annotations), ctx.attr.generate_binaries)

    alias = "alias(name = %r, actual = %r, visibility = ['//visibility:public'])\n"
    build = ["load('@rules_rust//crate_universe:hub.bzl', 'cargo_dependency', 'cargo_program')\n"]
    build += ["cargo_dependency(name = %r, visibility = ['//visibility:public'], **%r)\n" % entry for entry in crates.items()]
    build += ["cargo_program(name = %r, visibility = ['//visibility:public'], **%r)\n" % entry for entry in programs.items()]
    if programs:
        ctx.file("program.rs", "//! This package only has Cargo fetch a published crate, whose program other targets run.\n")
    build += [alias % (name, ":" + target) for name, target in names.items() if name not in crates]
    ctx.file("BUILD.bazel", "".join(build))
    for name, target in (names | {name: name for name in crates}).items():
        ctx.file(name + "/BUILD.bazel", alias % (name, "//:" + target))
    inherited = [manifest.get("workspace", {}).get("package", {}).get("edition") for manifest in manifests.values()]
    inherited = ([edition for edition in inherited if edition] + [None])[0]
    editions = {package: manifest.get("package", {}).get("edition") for package, manifest in manifests.items()}
    editions = {package: inherited if type(edition) == "dict" else edition for package, edition in editions.items()}
    for file in ("crates.bzl", "defs.bzl"):
        ctx.file(file, _DEFS % (uses, editions))

_DEFS = """\
load("@rules_rust//crate_universe:hub.bzl", "hub_functions")

_functions = hub_functions(lambda name: Label("//:" + name), %r, %r)
aliases = _functions.aliases
all_crate_deps = _functions.all_crate_deps
crate_deps = _functions.crate_deps
crate_edition = _functions.crate_edition
crate_repositories = _functions.crate_repositories
"""

crates_hub = repository_rule(
    implementation = _hub_impl,
    attrs = {
        "annotations": attr.string(),
        "cargo_config": attr.label(),
        "cargo_lockfile": attr.label(),
        "generate_binaries": attr.bool(),
        "manifests": attr.label_list(),
        "specs": attr.string(),
    },
)

def hub_functions(label, uses, editions):
    """What a hub's defs.bzl exports.

    Only its download says whether a crate is a procedural macro, so `normal` and `proc_macro` ask
    for the same crates. Cargo makes no difference between them.
    """

    def uses_of(package_name):
        package = native.package_name() if package_name == None else package_name
        if package not in uses:
            fail("the crate universe has no Cargo.toml for the package '%s'" % package)
        return uses[package]

    def chosen(normal = False, normal_dev = False, proc_macro = False, proc_macro_dev = False, build = False, build_proc_macro = False, package_name = None):
        kinds = {"build": build or build_proc_macro, "dev": normal_dev or proc_macro_dev}
        kinds["normal"] = normal or proc_macro or not any(kinds.values())
        return [use for use in uses_of(package_name) if kinds[use[0]]]

    def all_crate_deps(**kwargs):
        common = {target: None for _, _, target, _, systems in chosen(**kwargs) if systems == None}
        branches = {}
        for _, _, target, _, systems in chosen(**kwargs):
            for system in systems if target not in common else []:
                branches.setdefault(Label("@platforms//os:" + system), {})[label(target)] = None
        deps = [label(target) for target in common]
        if not branches:
            return deps
        return deps + select({key: targets.keys() for key, targets in branches.items()} | {"//conditions:default": []})

    def aliases(**kwargs):
        return {label(target): renamed for _, _, target, renamed, _ in chosen(**kwargs) if renamed}

    def crate_deps(deps, package_name = None):
        targets = {key: target for _, key, target, _, _ in uses_of(package_name)}
        return [label(targets[name]) for name in deps]

    def crate_edition(package_name = None):
        edition = editions.get(native.package_name() if package_name == None else package_name)
        return edition if type(edition) == "string" else None

    return struct(
        aliases = aliases,
        all_crate_deps = all_crate_deps,
        crate_deps = crate_deps,
        crate_edition = crate_edition,
        crate_repositories = lambda: [],
    )
