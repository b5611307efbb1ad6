"""Reads pip's requirements files."""

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789._-"

# Options that say where packages come from. The others only matter with hashes, which are dropped.
_SOURCES = ["--extra-index-url", "--find-links", "--index-url", "-f", "-i"]

def normalize_name(name):
    """A package's name as labels spell it."""
    return "_".join([part for part in name.lower().replace("-", "_").replace(".", "_").split("_") if part])

def _name_of(requirement):
    rest = requirement.lower().lstrip(_NAME_CHARACTERS)
    return normalize_name(requirement[:len(requirement) - len(rest)])

def parse(text):
    """The entries of a file, its options and the files that it includes.

    An entry has the package's `name`, its `line` without hashes, and the packages that need it
    according to the `# via` comments of pip-compile and uv.
    """
    entries, options, includes, in_via = [], [], [], False
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        code, _, comment = (" " + line.replace("\t", " ")).partition(" #")
        words = [word for word in code.split(" ") if word and not word.startswith("--hash")]
        first = words[0].partition("=")[0] if words else ""
        if first in ["-r", "--requirement"]:
            includes.append(words[-1].rpartition("=")[2])
        elif first in _SOURCES:
            options.append(" ".join(words))
        elif words and not first.startswith("-") and _name_of(words[0]):
            entries.append(struct(name = _name_of(words[0]), line = " ".join(words), via = []))
        remark = comment.strip()
        starts_via = remark == "via" or remark.startswith("via ")
        in_via = starts_via or (in_via and not words and comment.startswith("  "))
        if in_via and entries:
            users = remark.removeprefix("via") if starts_via else remark
            entries[-1].via.extend([_name_of(user.strip()) for user in users.split(",") if user.strip()[:1] not in ["", "-"]])
    return struct(entries = entries, includes = includes, options = options)

def with_marker(line, marker):
    """A requirement that applies only where an environment marker holds too."""
    if not marker:
        return line
    requirement, _, own = line.partition(";")
    return "%s ; %s" % (requirement.strip(), "(%s) and (%s)" % (own.strip(), marker) if own else marker)
