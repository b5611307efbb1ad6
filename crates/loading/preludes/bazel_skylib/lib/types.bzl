"""Tests of a value's type."""

def _has_type(name):
    return lambda v: type(v) == name

def _is_set(v):
    """Whether `v` is a set of new_sets.bzl."""
    return type(v) == "struct" and type(getattr(v, "_values", None)) == "dict"

types = struct(
    is_bool = _has_type("bool"),
    is_depset = _has_type("depset"),
    is_dict = _has_type("dict"),
    is_function = _has_type("function"),
    is_int = _has_type("int"),
    is_list = _has_type("list"),
    is_none = _has_type("NoneType"),
    is_set = _is_set,
    is_string = _has_type("string"),
    is_tuple = _has_type("tuple"),
)
