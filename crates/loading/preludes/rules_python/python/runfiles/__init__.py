"""Finds a program's data files."""

from .runfiles import Create, CreateDirectoryBased, CreateManifestBased, Runfiles

__all__ = ["Create", "CreateDirectoryBased", "CreateManifestBased", "Runfiles"]
