"""Functions with some of their arguments already given."""

load(":types.bzl", "types")

def _make(func, *args, **kwargs):
    return struct(function = func, args = args, kwargs = kwargs)

def _call(partial, *args, **kwargs):
    return partial.function(*(partial.args + args), **dict(partial.kwargs, **kwargs))

def _is_instance(v):
    return (
        type(v) == "struct" and
        (types.is_function(getattr(v, "function", None)) or type(getattr(v, "function", None)) == "rule") and
        types.is_tuple(getattr(v, "args", None)) and
        types.is_dict(getattr(v, "kwargs", None))
    )

partial = struct(
    call = _call,
    is_instance = _is_instance,
    make = _make,
)
