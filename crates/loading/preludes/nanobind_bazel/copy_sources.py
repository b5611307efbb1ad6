"""Copies the C++ of the installed nanobind package to FOLDER, and writes SOURCE to compile it."""

import importlib.util
import shutil
import sys
from pathlib import Path


def main(folder: Path, source: Path) -> None:
    spec = importlib.util.find_spec("nanobind")
    if spec is None or spec.origin is None:
        sys.exit(f"nanobind is not installed: run {sys.executable} -m pip install nanobind")
    package = Path(spec.origin).parent
    for part in ("ext", "include", "src"):
        if (package / part).is_dir():
            shutil.copytree(package / part, folder / part)
    source.write_text(f'#include "{folder.name}/src/nb_combined.cpp"\n')


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
