"""Describes the package's folder, with some of its files."""

load(":providers.bzl", "DirectoryInfo", "create_directory_info")

def _join(*parts):
    return "/".join([part for part in parts if part])

def _directory_impl(ctx):
    roots = {file.root.path: None for file in ctx.files.srcs}.keys() or [""]
    if len(roots) > 1:
        fail("a directory cannot have both source files and generated files")
    top = _join(roots[0], ctx.label.workspace_root, ctx.label.package)
    entries = {"": {}}
    for file in ctx.files.srcs:
        if top and not file.path.startswith(top + "/"):
            fail("%s is not below %s" % (file.path, top))
        names = file.path[len(top):].lstrip("/").split("/")
        for depth in range(len(names)):
            entries.setdefault(_join(*names[:depth]), {})
        entries[_join(*names[:-1])][names[-1]] = file

    # A folder comes after all those inside it, and the package's own is the last.
    for path in sorted(entries, reverse = True):
        own = dict(sorted(entries[path].items(), key = lambda item: item[0]))
        info = create_directory_info(
            entries = own,
            human_readable = _join(str(ctx.label), path),
            path = _join(top, path),
            transitive_files = depset(
                [entry for entry in own.values() if type(entry) == "File"],
                transitive = [entry.transitive_files for entry in own.values() if type(entry) != "File"],
                order = "preorder",
            ),
        )
        if path:
            parent, _, name = path.rpartition("/")
            entries[parent][name] = info
    return [info, DefaultInfo(files = info.transitive_files)]

directory = rule(
    implementation = _directory_impl,
    attrs = {"srcs": attr.label_list(allow_files = True)},
    provides = [DirectoryInfo],
)
