"""The files that hold a package's version: where its build reads it, its locks and its pins."""

from trunkwright.notes.version_files._files import VersionFiles

__all__ = ["VersionFiles"]
