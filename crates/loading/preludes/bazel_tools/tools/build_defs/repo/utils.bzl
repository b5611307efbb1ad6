"""Helpers for repository rules."""

# Options of the `patch` program that do not change what a patch that applies does.
_HARMLESS_PATCH_OPTIONS = [
    "--forward",
    "--no-backup-if-mismatch",
    "--quiet",
    "--silent",
    "--verbose",
    "-N",
    "-f",
    "-s",
    "-t",
    "-u",
]

def maybe(repo_rule, name, **kwargs):
    """Declares a repository, unless there is one of that name."""
    if not native.existing_rule(name):
        repo_rule(name = name, **kwargs)

def workspace_and_buildfile(ctx):
    """Lays `build_file` or `build_file_content` over the repository.

    Args:
      ctx: the repository's context.
    """
    if ctx.attr.build_file and ctx.attr.build_file_content:
        fail("only one of build_file and build_file_content can be given")
    if ctx.attr.build_file:
        ctx.file("BUILD.bazel", ctx.read(ctx.attr.build_file))
    elif ctx.attr.build_file_content:
        ctx.file("BUILD.bazel", ctx.attr.build_file_content)

def _strip_count(tool, arguments):
    """How many folders `arguments` strip, or None if only the real tool understands them."""
    if tool not in ("", "patch"):
        return None
    count = 0
    for word in " ".join(arguments).replace("-p ", "-p").replace("--strip=", "-p").split(" "):
        if word.startswith("-p") and word[2:].isdigit():
            count = int(word[2:])
        elif word and word not in _HARMLESS_PATCH_OPTIONS:
            return None
    return count

def _run(ctx, command):
    result = ctx.execute(["bash", "-c", command])
    if result.return_code:
        fail("'%s' failed:\n%s%s" % (command, result.stderr, result.stdout))

def _quote(word):
    return "'" + str(word).replace("'", "'\\''") + "'"

def download_remote_files(ctx, auth = None):
    """Downloads `remote_file_urls` over the repository.

    Args:
      ctx: the repository's context.
      auth: logins by address.
    """
    for path, urls in ctx.attr.remote_file_urls.items():
        integrity = ctx.attr.remote_file_integrity.get(path, "")
        ctx.download(urls, path, integrity = integrity, auth = auth or get_auth(ctx, urls), executable = True)

def symlink_files(ctx):
    """Lays `files` over the repository.

    Args:
      ctx: the repository's context.
    """
    for path, file in ctx.attr.files.items():
        if not ctx.path(file).exists:
            fail("the file %s does not exist" % file)
        ctx.delete(path)
        ctx.symlink(file, path)

def patch(ctx, patches = None, patch_cmds = None, patch_cmds_win = None, patch_tool = None, patch_args = None, auth = None):
    """Applies patches and then runs commands. Each argument defaults to the rule's attribute.

    Args:
      ctx: the repository's context.
      patches: the labels of patches, which are applied before those of the attribute.
      patch_cmds: Bash commands.
      patch_cmds_win: PowerShell commands, which are a gap: the result is the same on every machine.
      patch_tool: the program that applies a patch.
      patch_args: its arguments.
      auth: logins by address, for `remote_patches`.
    """

    def given(value, name, default):
        return getattr(ctx.attr, name, default) if value == None else value

    for url, integrity in getattr(ctx.attr, "remote_patches", {}).items():
        file = ".remote.patch"
        ctx.download(url, file, integrity = integrity, auth = auth or get_auth(ctx, [url]))
        ctx.patch(file, getattr(ctx.attr, "remote_patch_strip", 0))
        ctx.delete(file)

    module_urls = getattr(ctx.attr, "remote_module_file_urls", [])
    if module_urls:
        integrity = ctx.attr.remote_module_file_integrity
        ctx.download(module_urls, "MODULE.bazel", integrity = integrity, auth = auth or get_auth(ctx, module_urls))

    tool = given(patch_tool, "patch_tool", "")
    arguments = ["-p%d" % getattr(ctx.attr, "patch_strip", 0)] + given(patch_args, "patch_args", [])
    strip = _strip_count(tool, arguments)
    for file in (patches or []) + getattr(ctx.attr, "patches", []):
        if strip == None:
            words = [_quote(word) for word in [tool or "patch"] + arguments]
            _run(ctx, "%s < %s" % (" ".join(words), _quote(ctx.path(file))))
        else:
            ctx.patch(file, strip)
    for command in given(patch_cmds, "patch_cmds", []):
        _run(ctx, command)
    if given(patch_cmds_win, "patch_cmds_win", []):
        ctx._lack_attribute("patch_cmds_win", "a build on Windows gets the files that Bazel makes on Linux")

def update_attrs(orig, keys, override):
    """The attributes `keys` of a rule as a dict, with `override` laid over them."""
    present = {key: getattr(orig, key) for key in keys if getattr(orig, key) != None}
    return present | {"name": orig.name} | override

def parse_netrc(contents, filename = None):
    """The entries of a .netrc file by host. The default entry has the host "".

    Args:
      contents: the text of the file.
      filename: unused.

    Returns:
      A dict of dicts, each with keys such as `login` and `password`.
    """
    entries, entry, keyword, in_macro = {}, {}, None, False
    for line in contents.splitlines():
        line = line.replace("\t", " ").strip()
        in_macro = line.startswith("macdef") or (in_macro and line != "")
        if in_macro or line.startswith("#"):
            continue
        for word in [word for word in line.split(" ") if word]:
            if keyword == "machine":
                entry = entries.setdefault(word, {})
            elif keyword:
                entry[keyword] = word
            elif word == "default":
                entry = entries.setdefault("", {})
            keyword = None if keyword or word == "default" else word
    return entries

def read_netrc(ctx, filename):
    """Reads and parses a .netrc file."""
    return parse_netrc(ctx.read(filename))

def read_user_netrc(_ctx):
    """Nothing: a download reads the user's own .netrc, so that no rule sees its secrets."""
    return {}

def _host(url):
    return url.partition("://")[2].split("/")[0].split("@")[-1].split(":")[0]

def use_netrc(netrc, urls, patterns):
    """The `auth` argument of a download.

    Args:
      netrc: the result of `read_netrc`.
      urls: the addresses.
      patterns: by host, the text of an Authorization header with `<login>` and `<password>`.

    Returns:
      A dict by address.
    """
    auth = {}
    for url in urls:
        entry = netrc.get(_host(url), netrc.get("", {}))
        if _host(url) in patterns:
            auth[url] = entry | {"pattern": patterns[_host(url)], "type": "pattern"}
        elif "login" in entry and "password" in entry:
            auth[url] = entry | {"type": "basic"}
        elif "password" in entry:
            auth[url] = entry | {"pattern": "Bearer <password>", "type": "pattern"}
    return auth

def get_auth(ctx, urls):
    """The `auth` argument that the rule's `netrc` and `auth_patterns` ask for."""
    auth = use_netrc({}, urls, getattr(ctx.attr, "auth_patterns", {}))
    file = getattr(ctx.attr, "netrc", "")
    return {url: auth.get(url, {"type": "basic"}) | {"netrc": file} for url in urls} if file else auth
