"""Conditions joined by "or" and "and"."""

def _with_or_dict(input_dict):
    branches = {}
    for keys, value in input_dict.items():
        for key in keys if type(keys) == "tuple" else (keys,):
            if key in branches:
                fail("the condition %s is given more than once" % key)
            branches[key] = value
    return branches

def _with_or(input_dict, no_match_error = ""):
    return select(_with_or_dict(input_dict), no_match_error = no_match_error)

selects = struct(
    config_setting_group = unbazel.config_setting_group,
    with_or = _with_or,
    with_or_dict = _with_or_dict,
)
