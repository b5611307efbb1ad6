"""Repositories that are downloaded."""

load(":overlay.bzl", "OVERLAY_ATTRS")
load(":utils.bzl", "download_remote_files", "get_auth", "patch", "symlink_files", "workspace_and_buildfile")

_DOWNLOAD_ATTRS = {
    "auth_patterns": attr.string_dict(),
    # This only says when Bazel's own cache may answer.
    "canonical_id": attr.string(),
    "integrity": attr.string(),
    "netrc": attr.string(),
    "sha256": attr.string(),
    "url": attr.string(),
    "urls": attr.string_list(),
}

def _source(ctx):
    """The arguments that say what to download."""
    urls = ([ctx.attr.url] if ctx.attr.url else []) + ctx.attr.urls
    if not urls:
        fail("one of url and urls must be given")
    return dict(url = urls, sha256 = ctx.attr.sha256, integrity = ctx.attr.integrity, auth = get_auth(ctx, urls))

def _http_archive(ctx):
    ctx.download_and_extract(
        output = ctx.attr.add_prefix,
        type = ctx.attr.type,
        strip_prefix = ctx.attr.strip_prefix,
        **_source(ctx)
    )
    workspace_and_buildfile(ctx)
    download_remote_files(ctx)
    patch(ctx)
    symlink_files(ctx)

http_archive = repository_rule(
    implementation = _http_archive,
    attrs = _DOWNLOAD_ATTRS | OVERLAY_ATTRS | {
        "add_prefix": attr.string(),
        "files": attr.string_keyed_label_dict(),
        "remote_file_integrity": attr.string_dict(),
        "remote_file_urls": attr.string_list_dict(),
        "type": attr.string(),
    },
)

_FILE_BUILD = """\
filegroup(
    name = "file",
    srcs = [{file}],
    visibility = ["//visibility:public"],
)
"""

def _http_file(ctx):
    path = ctx.attr.downloaded_file_path
    if path in ("BUILD", "BUILD.bazel") or path.startswith("/") or ".." in path.split("/"):
        fail("'%s' cannot be the downloaded_file_path" % path)
    ctx.download(output = "file/" + path, executable = ctx.attr.executable, **_source(ctx))
    ctx.file("file/BUILD", _FILE_BUILD.format(file = repr(path)))

http_file = repository_rule(
    implementation = _http_file,
    attrs = _DOWNLOAD_ATTRS | {
        "downloaded_file_path": attr.string(default = "downloaded"),
        "executable": attr.bool(),
    },
)

_JAR_BUILD = _FILE_BUILD + """
java_import(
    name = "jar",
    jars = [{file}],
    visibility = ["//visibility:public"],
)
"""

def _http_jar(ctx):
    ctx.download(output = "jar/" + ctx.attr.downloaded_file_name, **_source(ctx))
    ctx.file("jar/BUILD", _JAR_BUILD.format(file = repr(ctx.attr.downloaded_file_name)))

http_jar = repository_rule(
    implementation = _http_jar,
    attrs = _DOWNLOAD_ATTRS | {"downloaded_file_name": attr.string(default = "downloaded.jar")},
)
