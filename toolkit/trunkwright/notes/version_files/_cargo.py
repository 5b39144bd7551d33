"""A Rust project: `Cargo.toml`, a workspace's shared version, and `Cargo.lock`."""

import functools
import posixpath
from collections.abc import Sequence
from contextlib import suppress

from trunkwright.notes.version_files._pins import CARGO, repinned
from trunkwright.notes.version_files._project import Project, Source
from trunkwright.notes.version_files._tree import ANY, CannotEdit, joined, upwards
from trunkwright.notes.versions import Version

_OWN, _SHARED = ("package", "version"), ("workspace", "package", "version")
_TABLES = [
    (*above, table)
    for above in ((), ("workspace",), ("target", ANY))
    for table in ("dependencies", "dev-dependencies", "build-dependencies")
]


class CargoProject(Project):
    MANIFESTS = ("Cargo.toml",)

    @functools.cached_property
    def _manifests(self) -> list[str]:
        """The manifests that can be read. A test's input or a template may not be TOML."""
        readable = []
        for path in self.tree.named(self.MANIFESTS[0]):
            with suppress(CannotEdit):
                readable += [path] if self.tree.get(path) else []
        return readable

    def _workspace(self, manifest: str) -> str | None:
        above = self.tree.above(posixpath.dirname(manifest), self.MANIFESTS[0])
        roots = (
            path for path in above if path == self.manifest or path in self._manifests
        )
        return next(
            (r for r in roots if self.tree.get(r, "workspace") is not None), None
        )

    def _crates(self) -> list[str]:
        """List the manifests of the crates that have this project's version."""
        if self.tree.string(self.manifest, *_OWN):
            return [self.manifest]
        root = self._workspace(self.manifest)
        return [
            path
            for path in self._manifests
            if self.tree.get(path, *_OWN, "workspace") and self._workspace(path) == root
        ]

    def sources(self) -> list[Source]:
        crates = self._crates()
        root = (
            None
            if self.tree.string(self.manifest, *_OWN)
            else self._workspace(self.manifest)
        )
        if root is None or (root != self.manifest and self.manifest not in crates):
            return [Source(self.manifest, _OWN)]
        if any(self.folder not in upwards(crate) for crate in crates):
            self.tree.left[root] = "has one version for this crate and for others"
            return []
        return [Source(root, _SHARED)]

    def _follow_in_lock(
        self, lock: str, names: set[str], old: Version, new: Version
    ) -> None:
        for keys, name in self.tree.find(lock, "package", ANY, "name"):
            entry = self.tree.get(lock, *keys[:2])
            if name in names and "source" not in entry:
                self.tree.set(lock, (*keys[:2], "version"), str(new))
        # A dependency has its version beside it where the lock holds several.
        former = {f"{name} {old}": f"{name} {new}" for name in names}
        for keys, said in self.tree.find(lock, "package", ANY, "dependencies", ANY):
            if said in former:
                self.tree.set(lock, keys, former[said])

    def follow(self, old: Version, new: Version, packages: Sequence[str]) -> None:
        tree, crates = self.tree, self._crates()
        for manifest in self._manifests:
            folder = posixpath.dirname(manifest)
            for table in _TABLES:
                for keys, path in tree.find(manifest, *table, ANY, "path"):
                    if joined(folder, f"{path}/{self.MANIFESTS[0]}") in crates:
                        pin = tree.string(manifest, *(place := (*keys[:-1], "version")))
                        tree.set(
                            manifest, place, pin and repinned(pin, old, new, CARGO)
                        )
        names = {tree.string(crate, "package", "name") for crate in crates}
        for lock in tree.named("Cargo.lock"):
            if any(f'name = "{name}"' in tree.text(lock) for name in names):
                self._follow_in_lock(lock, names, old, new)
