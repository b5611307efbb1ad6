"""The operating systems that a `[target]` table of a Cargo.toml may apply to."""

# Rust's name for each, and its name in @platforms//os.
SYSTEMS = {"android": "android", "freebsd": "freebsd", "ios": "ios", "linux": "linux", "macos": "osx", "windows": "windows"}

def _fact(text, os):
    """True, False, or None if the system alone does not decide."""
    name, _, value = text.partition("=")
    family = "windows" if os == "windows" else "unix"
    if name in ("unix", "windows"):
        return name == family
    vendor = "apple" if os in ("ios", "macos") else None
    known = {"target_family": family, "target_os": os, "target_vendor": vendor}.get(name)
    if name == "target_arch" and "wasm" in value:
        return False
    return known == value.strip('"') if known else None

def _combine(operator, parts):
    if operator == "not":
        return None if None in parts else not parts[0]
    decisive = operator == "any"
    return decisive if decisive in parts else None if None in parts else not decisive

def _holds(key, os):
    if not key.startswith("cfg("):
        return ("darwin" if os == "macos" else os) in key
    open_calls = [("all", [])]
    word = ""
    for character in key.replace(" ", "").elems():
        if character == "(":
            open_calls.append((word, []))
        elif character in ",)":
            if word:
                open_calls[-1][1].append(_fact(word, os))
            if character == ")":
                operator, parts = open_calls.pop()
                open_calls[-1][1].append(_combine(operator, parts))
        word = "" if character in "(,)" else word + character
    return open_calls[0][1] != [False]

def systems_of(key):
    return [name for os, name in SYSTEMS.items() if _holds(key, os)]
