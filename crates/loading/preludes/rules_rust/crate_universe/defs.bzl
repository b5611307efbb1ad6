"""crate_universe for WORKSPACE files, and for crates that `crates_vendor` has pinned."""

load(":annotations.bzl", "annotation")
load(":hub.bzl", "crates_hub")

crates_vendor = unbazel.metadata_rule("crates_vendor")

def _as_json(**kwargs):
    return json.encode({name: value for name, value in kwargs.items() if type(value) in ("bool", "list", "string")})

def _annotation(**kwargs):
    return json.encode(annotation("", kwargs.get))

def _nothing(**_kwargs):
    return None

crate = struct(annotation = _annotation, select = lambda common, selects: common, spec = _as_json, workspace_member = _as_json)
render_config = _nothing
splicing_config = _nothing

def crates_repository(name, annotations = {}, cargo_config = None, cargo_lockfile = None, generate_binaries = False, manifests = [], packages = {}, **_kwargs):
    crates_hub(
        name = name,
        annotations = json.encode([
            json.decode(note) | {"crate": crate}
            for crate, notes in annotations.items()
            for note in notes
        ]),
        cargo_config = cargo_config,
        cargo_lockfile = cargo_lockfile,
        generate_binaries = generate_binaries,
        manifests = manifests,
        specs = json.encode({key: json.decode(spec) for key, spec in packages.items()}),
    )

def _vendored_impl(ctx):
    if ctx.attr.crates_module:
        folder = ctx.path(ctx.attr.crates_module).dirname
        for entry in folder.readdir():
            if not entry.basename.startswith("BUILD.") or entry.basename == "BUILD.bazel":
                ctx.symlink(entry, entry.basename)
    else:
        ctx.file("BUILD.bazel", ctx.read(ctx.attr.build_file))
        ctx.file("defs.bzl", ctx.read(ctx.attr.defs_module))

crates_vendor_remote_repository = repository_rule(
    implementation = _vendored_impl,
    attrs = {"build_file": attr.label(), "crates_module": attr.label(), "defs_module": attr.label()},
)
