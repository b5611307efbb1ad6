"""Tag classes, most of whose attributes only say how Bazel downloads."""

def tag(**kinds):
    """A tag class. Each keyword is a function of `attr`, with the names of such attributes."""
    return tag_class(attrs = {name: getattr(attr, kind)() for kind, names in kinds.items() for name in names.split(" ")})
