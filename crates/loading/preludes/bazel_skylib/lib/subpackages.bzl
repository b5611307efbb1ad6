"""The packages directly below the current one."""

def _all(exclude = [], allow_empty = False, fully_qualified = True):
    found = native.subpackages(include = ["**"], exclude = exclude, allow_empty = allow_empty)
    if not fully_qualified:
        return found
    here = native.package_name()
    return ["//" + (here + "/" if here else "") + path for path in found]

def _exists(relative_path):
    return relative_path in native.subpackages(include = [relative_path], allow_empty = True)

def _supported():
    return True

subpackages = struct(
    all = _all,
    exists = _exists,
    supported = _supported,
)
