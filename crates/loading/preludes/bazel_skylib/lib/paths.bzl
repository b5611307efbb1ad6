"""Functions on slash-separated paths. None looks at the disk."""

def _basename(p):
    return p[p.rfind("/") + 1:]

def _dirname(p):
    folder = p[:p.rfind("/") + 1]
    return "/" if folder == "/" else folder.rstrip("/")

def _is_absolute(path):
    return path.startswith("/") or (len(path) > 2 and path[1] == ":")

def _join(path, *others):
    for other in others:
        if _is_absolute(other):
            path = other
        else:
            path += ("/" if path and not path.endswith("/") else "") + other
    return path

def _normalize(path):
    # POSIX gives exactly two leading slashes a meaning of their own.
    slashes = len(path) - len(path.lstrip("/"))
    root = "//" if slashes == 2 else "/" if slashes else ""
    kept = []
    for segment in path.split("/"):
        if segment == "..":
            if kept and kept[-1] != "..":
                kept.pop()
            elif not root:
                kept.append(segment)
        elif segment not in ("", "."):
            kept.append(segment)
    return root + "/".join(kept) or "."

def _is_normalized(str, look_for_same_level_references = True):
    segments = str.split("/")
    return ".." not in segments and not (look_for_same_level_references and "." in segments)

def _relativize(path, start):
    segments = _normalize(path).split("/")
    above = [] if _normalize(start) == "." else _normalize(start).split("/")
    if path.startswith("/") != start.startswith("/") or segments[:len(above)] != above:
        fail("the path '%s' is not below '%s'" % (path, start))

    # As in skylib, a path relative to itself is the whole path.
    return "/".join(segments[len(above):] or segments)

def _split_extension(p):
    name = _basename(p)
    dot = name.rfind(".")
    if dot <= 0:
        return (p, "")
    at = len(p) - len(name) + dot
    return (p[:at], p[at:])

def _replace_extension(p, new_extension):
    return _split_extension(p)[0] + new_extension

def _starts_with(path_a, path_b):
    if not path_b:
        return True
    return (_normalize(path_a) + "/").startswith(_normalize(path_b).removesuffix("/") + "/")

paths = struct(
    basename = _basename,
    dirname = _dirname,
    is_absolute = _is_absolute,
    is_normalized = _is_normalized,
    join = _join,
    normalize = _normalize,
    relativize = _relativize,
    replace_extension = _replace_extension,
    split_extension = _split_extension,
    starts_with = _starts_with,
)
