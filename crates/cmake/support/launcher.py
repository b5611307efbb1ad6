"""Starts a Python program among its runfiles. CMake appends the call of launch()."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator


def candidate_trees() -> Iterator[str]:
    """The tree beside this file or around it, then the same for each link on the way to it."""
    path = os.path.abspath(sys.argv[0])
    while True:
        yield path + ".runfiles"
        before, found, _ = path.rpartition(".runfiles" + os.sep)
        if found:
            yield before + ".runfiles"
        if not os.path.islink(path):
            break
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    if "RUNFILES_DIR" in os.environ:
        yield os.path.abspath(os.environ["RUNFILES_DIR"])


def launch(interpreter: str, main: str, *imports: str) -> None:
    tree = next((t for t in candidate_trees() if os.path.exists(os.path.join(t, main))), None)
    if tree is None:
        sys.exit(f"{sys.argv[0]}: cannot find the runfiles that hold {main}")
    folders = [tree] + [os.path.join(tree, name) for name in (*imports, *sorted(os.listdir(tree)))]
    folders = [folder for folder in folders if os.path.isdir(folder)]
    folders += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(folders))
    os.environ["PYTHONSAFEPATH"] = "1"
    os.environ["RUNFILES_DIR"] = tree
    os.environ.pop("RUNFILES_MANIFEST_FILE", None)
    command = [interpreter, os.path.join(tree, main), *sys.argv[1:]]
    if os.name == "nt":
        # There exec starts a new process and ends this one at once, which loses the exit status.
        import subprocess

        sys.exit(subprocess.call(command))
    os.execvp(interpreter, command)
