"""Joins the manifests of all kinds into packages, each known by its folder."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from trunkwright.manifests import _cargo, _npm, _python
from trunkwright.manifests._manifest import SAMPLES, Files, Manifest

# The names of the lock files of every tool that is known.
LOCK_FILES = (*_python.LOCK_FILES, *_npm.LOCK_FILES, *_cargo.LOCK_FILES)
_KINDS = {
    "pyproject.toml": _python.python_manifests,
    "package.json": _npm.npm_manifests,
    "Cargo.toml": _cargo.cargo_manifests,
}


@dataclass(frozen=True)
class Found:
    """A package that the manifests declare, with what it needs."""

    name: str
    # The name of its manifest's file.
    manifest: str
    # Its own folder, and those that it needs and that are no package themselves.
    folders: frozenset[str]
    shared_files: frozenset[str]
    # The folders of the packages that it needs.
    needs: frozenset[str]


def reachable(start: str, edges: Mapping[str, Iterable[str]]) -> set[str]:
    """Return `start` and all that can be reached from it."""
    reached, waiting = {start}, [start]
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached


def _is_package(manifest: Manifest) -> bool:
    return manifest.is_member and not SAMPLES.search(manifest.folder)


def find_packages(files: Files) -> tuple[dict[str, Found], set[str]]:
    """Return the packages, and the folders under which others were passed over."""
    passed_over = set()
    names: dict[str, str] = {}
    needs: dict[str, set[str]] = defaultdict(set)
    shared: dict[str, set[str]] = defaultdict(set)
    kinds: dict[str, str] = {}
    for kind, read in _KINDS.items():
        manifests = list(read(files))
        folders = {manifest.folder for manifest in manifests}
        packages: dict[str, list[str]] = defaultdict(list)
        samples: dict[str, list[str]] = defaultdict(list)
        for manifest in (m for m in manifests if m.is_member and m.name):
            by_name = packages if _is_package(manifest) else samples
            by_name[manifest.name].append(manifest.folder)
        for manifest in manifests:
            folder = manifest.folder
            needs[folder] |= manifest.needed_folders & folders
            for name in manifest.needed_names:
                needs[folder].update(packages.get(name) or samples.get(name, ()))
            if _is_package(manifest):
                names[folder] = names.get(folder) or manifest.name
                kinds.setdefault(folder, kind)
                shared[folder].update(manifest.shared_files)
            elif manifest.is_member and (sample := SAMPLES.search(folder)):
                passed_over.add(folder[: sample.end()].removesuffix("/"))
    needed_others = {folder: needed - names.keys() for folder, needed in needs.items()}
    found = {}
    for folder, name in sorted(names.items()):
        own = reachable(folder, needed_others)
        needed = {f for part in own for f in needs[part] if f in names} - {folder}
        found[folder] = Found(
            name,
            kinds[folder],
            frozenset(own),
            frozenset(shared[folder]),
            frozenset(needed),
        )
    return found, passed_over
