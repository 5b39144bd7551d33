"""What is released under one version: a package, or else the whole repository."""

import itertools
import posixpath
import re
from dataclasses import dataclass

from trunkwright.notes.versions._tags import Tag, tag_names, version_tags
from trunkwright.notes.versions._version import Version
from trunkwright.settings._packages import VERSION_MARK, Package

_CHANGELOG = "CHANGELOG.md"


@dataclass(frozen=True)
class ReleasedPackage:
    name: str | None
    # None: every file.
    paths: tuple[str, ...] | None
    tag_form: str
    own_changelog: str | None = None

    def tag(self, version: Version) -> str:
        return self.tag_form.replace(VERSION_MARK, str(version))

    def tags(self) -> list[Tag]:
        return version_tags(self.tag_form, tag_names())

    @property
    def roots(self) -> list[str]:
        """Each of its paths, up to the first wildcard."""
        paths = (p for p in self.paths or ("",) if not p.startswith("-"))
        parts = (p.strip().removeprefix("./").strip("/").split("/") for p in paths)
        return [
            "/".join(
                itertools.takewhile(lambda name: not re.search("[*?]", name), each)
            )
            for each in parts
        ]

    def file(self, name: str) -> str:
        """In its first folder."""
        return posixpath.join(next(iter(self.roots), ""), name)

    @property
    def changelog(self) -> str:
        return self.own_changelog or self.file(_CHANGELOG)


def _own_form() -> str:
    """A project whose newest release is tagged `1.2.3` goes on in that way."""
    names, usual = tag_names(), f"v{VERSION_MARK}"
    # A date or a build's number is no version of that kind.
    plain = [name for name in names if re.match(r"[0-9]{1,3}\.[0-9]+\.[0-9]", name)]
    with_v, bare = version_tags(usual, names), version_tags(VERSION_MARK, plain)
    is_bare = bare and (not with_v or with_v[-1].version < bare[-1].version)
    return VERSION_MARK if is_bare else usual


def released_package(package: Package | None) -> ReleasedPackage:
    if package is None:
        return ReleasedPackage(None, None, _own_form())
    form = package.tag or f"{package.name}-v{VERSION_MARK}"
    return ReleasedPackage(package.name, package.paths, form, package.changelog)
