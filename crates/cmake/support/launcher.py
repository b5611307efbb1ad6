#!@shebang@
"""Starts a Python program among its runfiles. CMake fills in the text between the at signs."""

import os
import sys

WORDS = ["@words@"]
INTERPRETER, MAIN, *IMPORTS = WORDS


def find_tree() -> str:
    """The tree beside this file or around it, else the same for each link on the way to it."""
    paths = [os.path.abspath(sys.argv[0])]
    while os.path.islink(paths[-1]):
        paths.append(os.path.join(os.path.dirname(paths[-1]), os.readlink(paths[-1])))
    inside = ".runfiles" + os.sep
    trees = [stem + ".runfiles" for it in paths for stem in (it, it.rsplit(inside, 1)[0])]
    for tree in filter(None, [*trees, os.environ.get("RUNFILES_DIR")]):
        if os.path.exists(os.path.join(tree, MAIN)):
            return os.path.abspath(tree)
    sys.exit(f"{sys.argv[0]}: cannot find the runfiles that hold {MAIN}")


tree = find_tree()
folders = [tree] + [os.path.join(tree, name) for name in (*IMPORTS, *sorted(os.listdir(tree)))]
folders = [*filter(os.path.isdir, folders), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
os.environ.update(PYTHONSAFEPATH="1", RUNFILES_DIR=tree)
os.environ.pop("RUNFILES_MANIFEST_FILE", None)
command = [INTERPRETER, os.path.join(tree, MAIN), *sys.argv[1:]]
if os.name == "nt":
    # There exec starts a new process and ends this one at once, which loses the exit status.
    import subprocess

    sys.exit(subprocess.call(command))
os.execvp(INTERPRETER, command)
