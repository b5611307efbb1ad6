"""Functions on structs."""

def _to_dict(s):
    # Before Bazel 8, every struct had these two methods.
    methods = [name for name in ("to_json", "to_proto") if name in dir(struct())]
    return {name: getattr(s, name) for name in dir(s) if name not in methods}

def _merge(first, *rest):
    return struct(**{name: value for s in (first,) + rest for name, value in _to_dict(s).items()})

structs = struct(
    merge = _merge,
    to_dict = _to_dict,
)
