"""The repository that stands for a crate universe: a target for each crate that is asked for."""

load(":cfg.bzl", "SYSTEMS", "systems_of")

cargo_dependency = unbazel.cargo_dependency

_TABLES = {"build-dependencies": "build", "dependencies": "normal", "dev-dependencies": "dev"}

_CHANGES = """build_script_env build_script_rustc_env deps link_deps override_target_build_script override_target_lib
override_target_proc_macro override_targets patches proc_macro_deps rustc_env rustc_env_files rustc_flags"""

def changes_crate(get):
    """Whether an annotation makes a crate differ from the published one. `get` gives its attributes."""
    return get("gen_build_script") in (False, "off") or any([get(name) for name in _CHANGES.replace("\n", " ").split(" ")])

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

def _manifests(ctx):
    """The manifests and their workspace members, by Bazel package."""
    found = {}
    for label in ctx.attr.manifests:
        package = "/".join(([label.package] if label.package else []) + label.name.split("/")[:-1])
        found[package] = unbazel.toml_decode(ctx.read(label))
        for member in found[package].get("workspace", {}).get("members", []):
            folders = [([package] if package else [], ctx.path(label).dirname)]
            for segment in [part for part in member.split("/") if part not in ("", ".")]:
                head, star, tail = segment.partition("*")
                folders = [
                    (parts + [child.basename], child)
                    for parts, folder in folders
                    if folder.is_dir
                    for child in (folder.readdir() if star else [folder.get_child(segment)])
                    if child.basename.startswith(head) and child.basename.endswith(tail)
                ]
            for parts, folder in folders:
                if folder.get_child("Cargo.toml").exists:
                    found.setdefault("/".join(parts), unbazel.toml_decode(ctx.read(folder.get_child("Cargo.toml"))))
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

def _hub_impl(ctx):
    lock = unbazel.toml_decode(ctx.read(ctx.attr.cargo_lockfile)).get("package", []) if ctx.attr.cargo_lockfile else []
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
    programs = {}
    for note in json.decode(ctx.attr.annotations):
        own = [crate for crate in crates.values() if crate["package"] == note["crate"]]
        if note["changed"] or (note.get("crate_features") and not own):
            users = _dependents(lock, note["crate"])

            # Without a lock, any crate may need one that is no direct dependency.
            for crate in [crate for crate in crates.values() if (not own if users == None else crate["package"] in users)]:
                crate["unsupported"] = "it may need %s, which an annotation changes" % note["crate"]
        for crate in own:
            crate["crate_features"] += [name for name in note.get("crate_features", []) if name not in crate["crate_features"]]
            for program in note.get("gen_binaries", []):
                programs["%s__%s" % (crate["package"], program)] = {
                    "unsupported": "it is a program of a published crate, and Cargo provides only its library",
                }
            if note["changed"]:
                crate["unsupported"] = "an annotation changes the crate, and Cargo would take it as it is published"
    crates.update(programs)

    alias = "alias(name = %r, actual = %r, visibility = ['//visibility:public'])\n"
    build = ["load('@rules_rust//crate_universe:hub.bzl', 'cargo_dependency')\n"]
    build += ["cargo_dependency(name = %r, visibility = ['//visibility:public'], **%r)\n" % entry for entry in crates.items()]
    build += [alias % (name, ":" + target) for name, target in names.items() if name not in crates]
    ctx.file("BUILD.bazel", "".join(build))
    for name, target in (names | {name: name for name in crates}).items():
        ctx.file(name + "/BUILD.bazel", alias % (name, "//:" + target))
    editions = {package: manifest.get("package", {}).get("edition") for package, manifest in manifests.items()}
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
