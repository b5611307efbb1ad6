"""What the rules that describe a folder know of it."""

DirectoryInfo = provider(
    fields = ["entries", "get_file", "get_path", "get_subdirectory", "glob", "human_readable", "path", "transitive_files"],
)

def _find(folder, path, wants_file):
    entry = folder
    for name in path.split("/"):
        if type(entry) == "File" or name not in entry.entries:
            fail("%s has no entry %r" % (folder.human_readable, path))
        entry = entry.entries[name]
    if wants_file not in [None, type(entry) == "File"]:
        fail("%s/%s is not a %s" % (folder.human_readable, path, "file" if wants_file else "directory"))
    return entry

def _name_matches(pattern, name):
    first, star, rest = pattern.partition("*")
    if not star or not name.startswith(first):
        return name == pattern
    pieces, name = rest.split("*"), name[len(first):]
    for piece in pieces[:-1]:
        if piece not in name:
            return False
        name = name[name.find(piece) + len(piece):]
    return name.endswith(pieces[-1])

def _path_matches(pattern, path):
    names, taken = path.split("/"), [0]
    for segment in pattern.split("/"):
        if segment == "**":
            taken = list(range(taken[0], len(names) + 1)) if taken else []
        else:
            taken = [count + 1 for count in taken if count < len(names) and _name_matches(segment, names[count])]
    return len(names) in taken

def _glob(folder, include, exclude, allow_empty):
    start, found = len(folder.path) + 1 if folder.path else 0, {}
    for pattern, is_kept in [(it, True) for it in include] + [(it, False) for it in exclude]:
        files = [file for file in folder.transitive_files.to_list() if _path_matches(pattern, file.path[start:])]
        if not files and not allow_empty:
            fail("%r matches no file in %s" % (pattern, folder.human_readable))
        found.update({file: is_kept for file in files})
    return depset([file for file, is_kept in found.items() if is_kept])

def create_directory_info(**fields):
    folder = struct(**fields)
    return DirectoryInfo(
        get_file = lambda path: _find(folder, path, True),
        get_path = lambda path: _find(folder, path, None),
        get_subdirectory = lambda path: _find(folder, path, False),
        glob = lambda include, exclude = [], allow_empty = False: _glob(folder, include, exclude, allow_empty),
        **fields
    )
