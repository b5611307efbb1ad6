"""Finds a program's data files: `Create().Rlocation("my_module/data/words.txt")`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path


class Runfiles:
    """A runfiles tree, given as a folder or as a manifest of its links."""

    def __init__(self, *, directory: str = "", manifest: str = "") -> None:
        self._directory = directory
        self._manifest = manifest
        self._links = dict(line.partition(" ")[::2] for line in _lines(manifest))
        # From "SOURCE,APPARENT" to the folder of the repository that SOURCE calls APPARENT.
        self._repo_mapping = dict(
            line.rpartition(",")[::2] for line in _lines(self._locate("_repo_mapping"))
        )

    @staticmethod
    def Create(env: Mapping[str, str] | None = None) -> Runfiles | None:
        """The runfiles that the environment names, if it names any."""
        env = os.environ if env is None else env
        if env.get("RUNFILES_MANIFEST_FILE"):
            return CreateManifestBased(env["RUNFILES_MANIFEST_FILE"])
        if env.get("RUNFILES_DIR"):
            return CreateDirectoryBased(env["RUNFILES_DIR"])
        return None

    @staticmethod
    def CreateDirectoryBased(runfiles_dir_path: str) -> Runfiles:
        return Runfiles(directory=runfiles_dir_path)

    @staticmethod
    def CreateManifestBased(manifest_path: str) -> Runfiles:
        return Runfiles(manifest=manifest_path)

    def Rlocation(self, path: str, source_repo: str | None = None) -> str | None:
        """The place of "REPOSITORY/PATH", which need not exist.

        REPOSITORY is a name that `source_repo` uses, by default the caller's repository.
        """
        if not path or "//" in path or {".", ".."} & set(path.split("/")):
            raise ValueError(f"the path is not normalized: {path!r}")
        if os.path.isabs(path):
            return path
        if source_repo is None:
            source_repo = self.CurrentRepository(frame=2)
        apparent, slash, rest = path.partition("/")
        folder = self._repo_mapping.get(f"{source_repo},{apparent}")
        return self._locate(f"{folder}/{rest}" if folder and slash else path)

    def EnvVars(self) -> dict[str, str]:
        """The variables by which a child process finds the same runfiles."""
        directory = self._directory
        for suffix in ("/MANIFEST", "_manifest"):
            if self._manifest.endswith(suffix):
                directory = self._manifest[: -len(suffix)]
        variables = {"RUNFILES_DIR": directory, "JAVA_RUNFILES": directory}
        if self._manifest:
            variables["RUNFILES_MANIFEST_FILE"] = self._manifest
        return variables

    def CurrentRepository(self, frame: int = 1) -> str:
        """The canonical name of the repository of the code that is `frame` calls up.

        The main repository's name is empty.
        """
        caller = Path(os.path.abspath(sys._getframe(frame).f_code.co_filename))
        # This file is bazel_tools/tools/python/runfiles/runfiles.py in the same tree.
        root = Path(os.path.abspath(__file__)).parents[4]
        if root not in caller.parents:
            return ""
        folder = caller.relative_to(root).parts[0]
        is_external = any(key.startswith(f"{folder},") for key in self._repo_mapping)
        return folder if is_external else ""

    def _locate(self, path: str) -> str | None:
        """The place of a path whose first segment is a canonical name."""
        if self._directory:
            return f"{self._directory}/{path}"
        # An entry of the manifest may be a folder above the file.
        link = path
        while link and not self._links.get(link):
            link = link.rpartition("/")[0]
        return self._links[link] + path[len(link) :] if link else None


def _lines(path: str | None) -> list[str]:
    if not path or not os.path.isfile(path):
        return []
    return Path(path).read_text(encoding="utf-8").splitlines()


Create = Runfiles.Create
CreateDirectoryBased = Runfiles.CreateDirectoryBased
CreateManifestBased = Runfiles.CreateManifestBased
