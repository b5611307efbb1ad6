"""Functions on dictionaries. Each returns a new one."""

def _add(*dictionaries, **kwargs):
    return {key: value for one in dictionaries + (kwargs,) for key, value in dict(one).items()}

def _omit(dictionary, keys):
    return {key: value for key, value in dictionary.items() if key not in list(keys)}

def _pick(dictionary, keys):
    return {key: dictionary[key] for key in keys if key in dictionary}

dicts = struct(
    add = _add,
    omit = _omit,
    pick = _pick,
)
