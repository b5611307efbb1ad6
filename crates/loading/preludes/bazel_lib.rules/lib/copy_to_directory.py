#!/usr/bin/env python3
"""copy_to_directory PLAN [REPOSITORY]: gathers the files that a JSON plan lists into one folder."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

PLAN = json.loads(Path(sys.argv[1]).read_bytes())
OWN_REPOSITORIES = ["", *sys.argv[2:]]

# Each wildcard of a pattern, with its regular expression.
WILDCARDS = {"**/": "(?:.*/)?", "/**": "(?:/.*)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
TOKEN = r"(?<![^/])\*\*(?:/|$)|/\*\*$|\[[^]]+\]|\{[^}]*\}|\\?."


def expression(pattern: str) -> str:
    def translate(found: re.Match[str]) -> str:
        token = found.group()
        if len(token) > 1 and token[0] == "[":
            return token.replace("[!", "[^", 1)
        if len(token) > 1 and token[0] == "{":
            return "(?:" + "|".join(map(expression, token[1:-1].split(","))) + ")"
        return WILDCARDS.get(token, re.escape(token[-1]))

    return re.sub(TOKEN, translate, pattern)


def matches(key: str, text: str) -> bool:
    return any(re.fullmatch(expression(pattern), text) for pattern in PLAN[key])


def longest_start(patterns: Iterable[str], text: str) -> tuple[int, str]:
    """The length of the longest start of the text that a pattern matches, and that pattern."""
    for length in range(len(text), 0, -1):
        for pattern in patterns:
            if re.fullmatch(expression(pattern), text[:length]):
                return length, pattern
    return 0, ""


def place(path: str) -> str | None:
    """Where the file with this path in its repository goes, if it is wanted."""
    length, _ = longest_start(PLAN["root_paths"], os.path.dirname(path) or ".")
    if os.path.dirname(path):
        path = path[length:].lstrip("/")
    if matches("exclude_srcs_patterns", path) or not matches("include_srcs_patterns", path):
        return None
    length, pattern = longest_start(PLAN["replace_prefixes"], path)
    return str(PLAN["replace_prefixes"][pattern]) + path[length:] if length else path


def files() -> Iterator[tuple[str, str]]:
    """Each file of the wanted packages, with its path in its repository."""
    for entry in PLAN["files"]:
        repository, package, top = entry["workspace"], entry["package"], entry["path"]
        if repository not in OWN_REPOSITORIES and not matches(
            "include_external_repositories", repository
        ):
            continue
        if matches("exclude_srcs_packages", package):
            continue
        if not matches("include_srcs_packages", package):
            continue
        if not os.path.isdir(top):
            yield top, entry["workspace_path"]
        for folder, _, names in sorted(os.walk(top, followlinks=True)):
            for file in (os.path.join(folder, name) for name in sorted(names)):
                yield file, entry["workspace_path"] + file[len(top) :]


def main() -> None:
    origins: dict[Path, str] = {}
    for file, path in files():
        wanted = place(path)
        if wanted is None:
            continue
        copy = Path(PLAN["dst"], wanted.lstrip("/"))
        if origins.setdefault(copy, path) != path and not PLAN["allow_overwrites"]:
            sys.exit(f"{origins[copy]} and {path} both go to {copy}; set allow_overwrites")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        (shutil.copy2 if PLAN.get("preserve_mtime") else shutil.copy)(file, copy)


main()
