"""What the annotations of a hub ask for, and how much of it Cargo can do."""

_CHANGES = """build_script_env_files build_script_env_select build_script_rustc_env crate_features_select deps link_deps
override_target_build_script override_target_lib override_target_proc_macro override_targets patches proc_macro_deps
rustc_env rustc_env_files rustc_flags_select"""

def _cfgs(flags):
    """The values of `--cfg`, or `None` if some other flag changes the code."""
    cfgs = []
    for flag in "\n".join(flags).replace("--cfg\n", "--cfg=").split("\n"):
        if flag.startswith("--cfg="):
            cfgs.append(flag.removeprefix("--cfg="))
        elif flag and not flag.startswith(("--cap-lints=", "--check-cfg=", "-A", "--allow=")):
            return None
    return cfgs

def annotation(crate, get):
    """One annotation as a hub takes it. `get` gives its attributes."""
    flags, env = get("rustc_flags") or [], get("build_script_env") or {}
    cfgs = _cfgs(flags) if type(flags) == "list" else None
    is_constant = type(env) == "dict" and not any(["$" in value for value in env.values()])
    changes = [get(name) for name in _CHANGES.replace("\n", " ").split(" ")]

    # Cargo gives every crate these flags and variables, and none of them may turn a feature on.
    is_shared = cfgs != None and not any([cfg.startswith("feature") for cfg in cfgs])
    changed = get("gen_build_script") in (False, "off") or any(changes) or not is_shared or not is_constant
    listed = lambda name: get(name) if type(get(name)) == "list" else []
    return {
        "cfgs": [] if changed else cfgs,
        "changed": changed,
        "crate": crate,
        "crate_features": listed("crate_features"),
        "gen_all_binaries": True in (get("gen_all_binaries"), get("gen_binaries")),
        "gen_binaries": listed("gen_binaries"),
        "script_env": {} if changed else env,
    }
