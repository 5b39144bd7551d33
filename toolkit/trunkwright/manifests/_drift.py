"""Finds where the config's `packages` have fallen behind the manifests."""

import functools
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from trunkwright.manifests._graph import Found, find_packages, reachable
from trunkwright.manifests._manifest import Files, is_within
from trunkwright.settings import (
    Config,
    Package,
    PathIndex,
    roots_of,
    touched_packages,
    uncovered,
)

_MOST_SHOWN = 20


@dataclass(frozen=True)
class Drift:
    """What the manifests declare, and the config does not."""

    # The config's packages with their missing dependencies. A folder that is in none of
    # them is added under a name that starts with `/`, since a change may pass through it.
    packages: tuple[Package, ...]
    warnings: tuple[str, ...]


class _Owners:
    """Tells which of the config's packages stand for the package in a folder."""

    def __init__(
        self, files: Files, config: Config, found: Mapping[str, Found]
    ) -> None:
        self._files, self._config, self._found = files, config, found
        self.manifests = {
            folder: posixpath.join(folder, found.get(folder, member).manifest)
            for member in found.values()
            for folder in member.folders
        }
        index = PathIndex(self.manifests.values())
        self._by_manifest: dict[str, list[Package]] = defaultdict(list)
        for package in config.packages:
            for path in index.covered(package.paths):
                self._by_manifest[posixpath.dirname(path)].append(package)
        self.covering = functools.cache(self._covering)
        self.of = functools.cache(self._of)

    def _covering(self, folder: str) -> list[Package]:
        # Any package may list the top's manifest, and one may leave out its own.
        by_manifest = self._by_manifest.get(folder, [])
        if folder and by_manifest:
            return by_manifest
        code = list(self._files.own_code(folder, self._found))
        return touched_packages(self._config.packages, code) if code else by_manifest

    def _of(self, folder: str) -> list[str]:
        """Return the packages that stand for a member, and not merely have it inside
        their folder.
        """
        above = ("" if p.name == "" else str(p) for p in PurePosixPath(folder).parents)
        outer = next((each for each in above if each in self._found), None)
        return [
            package.name
            for package in self.covering(folder)
            if outer is None
            or package not in self.covering(outer)
            or any(
                not is_within(outer, root)
                and (is_within(folder, root) or is_within(root, folder))
                for root in roots_of(package.paths)
            )
        ]


def _limited(warnings: list[str]) -> tuple[str, ...]:
    if (more := len(warnings) - _MOST_SHOWN) > 0:
        return (*warnings[:_MOST_SHOWN], f"`packages` has {more} more such gaps")
    return tuple(warnings)


def find_drift(files: Files, config: Config) -> Drift:
    """Compare the config's packages and their dependencies with the manifests'."""
    found = find_packages(files)[0]
    owners = _Owners(files, config, found)
    declared = {package.name: package.depends_on for package in config.packages}
    reached = functools.cache(lambda name: reachable(name, declared))
    kept = set(uncovered(config.ignored_packages, owners.manifests.values()))

    def gaps(folder: str) -> Iterator[str]:
        member, names = found[folder], owners.of(folder)
        for needed in sorted((member.needs | member.folders) - {folder}):
            theirs = {package.name for package in owners.covering(needed)}
            if not any(
                not theirs.isdisjoint(declared[name]) or theirs & reached(name)
                for name in names
            ):
                yield needed

    added: dict[str, list[str]] = defaultdict(list)
    unowned, warnings = set(), list(files.glob_faults.values())
    for folder, member in found.items():
        names, manifest = owners.of(folder), owners.manifests[folder]
        if not names:
            unowned.add(folder)
        if not names and manifest in kept:
            called = f"the package `{member.name}`" if member.name else "a package"
            warnings.append(
                f"{manifest} declares {called}, which `packages` lacks, so `affected`"
                " never lists it; add it there, or add its manifest to `ignored_packages`"
            )
        for needed in gaps(folder):
            unowned.add(needed)
            for name in names or [f"/{folder}"]:
                added[name] += (f"/{needed}", *owners.of(needed))
            if not names or manifest not in kept:
                continue
            others = [o for o in owners.of(needed) if names[0] not in reached(o)]
            remedy = (
                f"add `{others[0]}` to its `depends_on`"
                if others
                else f"add `{needed or '.'}` to its `paths`"
            )
            if owners.of(needed) or needed not in found:
                warnings.append(
                    f"by {manifest}, `{names[0]}` depends on {needed or 'the top folder'},"
                    f" which the config does not say; {remedy}"
                )
    # The top's own files cannot be told from the others' by one pattern.
    below = tuple(f"-{folder}" for folder in found if folder)
    stand_ins = (Package(f"/{f}", (f"./{f}",) if f else ("*", *below)) for f in unowned)
    packages = (
        replace(each, depends_on=(*each.depends_on, *added.get(each.name, ())))
        for each in (*config.packages, *stand_ins)
    )
    return Drift(tuple(packages), _limited(warnings))
