"""Sets that remember the order of insertion."""

def _make(elements = None):
    # Callers reach into `_values`, so its name and shape are part of the interface.
    return struct(_values = {element: None for element in elements or []})

def _to_list(s):
    return list(s._values)

def _copy(s):
    return _make(s._values)

def _insert(s, e):
    s._values[e] = None
    return s

def _remove(s, e):
    s._values.pop(e)
    return s

def _contains(a, e):
    return e in a._values

def _length(s):
    return len(s._values)

def _difference(a, b):
    return _make([e for e in a._values if e not in b._values])

def _intersection(a, b):
    # The result is in the order of the smaller set, and of `b` if they are the same size.
    smaller, larger = (a, b) if _length(a) < _length(b) else (b, a)
    return _make([e for e in smaller._values if e in larger._values])

def _union(*args):
    return _make([e for s in args for e in s._values])

def _is_equal(a, b):
    return a._values == b._values

def _is_subset(a, b):
    return _length(_difference(a, b)) == 0

def _disjoint(a, b):
    return _length(_intersection(a, b)) == 0

def _mutable_union(a, b):
    a._values.update(_copy(b)._values)
    return a

def _mutable_difference(a, b):
    for e in _to_list(b):
        a._values.pop(e, None)
    return a

def _repr(s):
    return repr(_to_list(s))

sets = struct(
    contains = _contains,
    copy = _copy,
    difference = _difference,
    disjoint = _disjoint,
    insert = _insert,
    intersection = _intersection,
    is_equal = _is_equal,
    is_subset = _is_subset,
    length = _length,
    make = _make,
    mutable_difference = _mutable_difference,
    mutable_union = _mutable_union,
    remove = _remove,
    repr = _repr,
    str = _repr,
    to_list = _to_list,
    union = _union,
)
