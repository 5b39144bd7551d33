"""What the repository's own files say about its notes."""

import functools
import sys
from dataclasses import replace
from pathlib import Path

from trunkwright import _checkout, _git, _paths
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.notes.history import file_at
from trunkwright.notes.versions import ReleasedPackage, released_package
from trunkwright.settings import (
    PATHS,
    Categories,
    Config,
    Problem,
    read_categories,
    read_packages_config,
    roots_of,
)

_KEYS = ("long_lived_branches", "release", "require_release_labels")


def warn(text: str) -> None:
    print(f"trunkwright: warning: {text}", file=sys.stderr)


def _refuse(problems: list[Problem]) -> None:
    if problems:
        listed = "\n".join(map(str, problems))
        raise TrunkwrightError(f"correct the settings first:\n{listed}")


class Settings:
    """The settings for the notes, from the work tree or else from a commit."""

    def __init__(self, commit: str | None = None) -> None:
        top = _git.run("rev-parse", "--show-toplevel")
        self._root = None if commit or top.returncode else Path(top.names)
        self._commit = commit or "HEAD"
        self._config, self._problems = read_packages_config(
            self._read(_paths.CONFIG), *_KEYS
        )

    def _read(self, path: str) -> bytes | None:
        if self._root:
            return _checkout.read(self._root, path)
        return file_at(self._commit, path)

    @property
    def long_lived_branches(self) -> tuple[str, ...]:
        """The config's long-lived branches.

        Notes for a range need no more, so a faulty config does not stop them.
        """
        return self._config.long_lived_branches

    @property
    def prerelease(self) -> str | None:
        return self._config.release.prerelease if self._config.release else None

    @property
    def folders(self) -> list[str]:
        """The folders of all the packages."""
        return [
            root
            for package in self._config.packages
            for root in roots_of(package.paths)
        ]

    def paths_of(self, name: str | None) -> tuple[str, ...] | None:
        return next((p.paths for p in self._config.packages if p.name == name), None)

    def shares_changelog(self, package: ReleasedPackage, path: str) -> bool:
        others = (p for p in self._config.packages if p.name != package.name)
        return any(other.changelog == path for other in others)

    def whole_repository(self) -> ReleasedPackage:
        """Return the repository as one package.

        It has the tags of the only package, if that covers all of it.
        """
        packages = self._config.packages
        is_whole = len(packages) == 1 and packages[0].paths == ("*",)
        return replace(
            released_package(packages[0] if is_whole else None), name=None, paths=None
        )

    @property
    def config(self) -> Config:
        _refuse(self._problems)
        return self._config

    @functools.cached_property
    def categories(self) -> Categories | None:
        for path in PATHS:
            if (content := self._read(path)) is not None:
                categories, problems = read_categories(path, content)
                _refuse(problems)
                return categories
        return None

    def package(self, name: str) -> ReleasedPackage:
        packages = self.config.packages
        for package in packages:
            if package.name.lower() == name.lower():
                return released_package(package)
        names = ", ".join(package.name for package in packages[:20]) or "none"
        raise UsageError(f"{_paths.CONFIG} has no package {name!r}; it lists {names}")

    def only_package(self) -> ReleasedPackage:
        packages = self.config.packages
        if len(packages) > 1:
            raise UsageError(
                "each package has its own version; name one with --package"
            )
        return released_package(packages[0] if packages else None)
