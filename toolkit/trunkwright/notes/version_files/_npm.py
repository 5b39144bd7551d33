"""A JavaScript project: `package.json`, npm's lock, and the workspace's other members."""

import posixpath
import re
from collections.abc import Sequence

from trunkwright.notes.version_files._pins import NPM, repinned
from trunkwright.notes.version_files._project import Project, Source
from trunkwright.notes.version_files._tree import ANY, joined, upwards
from trunkwright.notes.versions import Version

_SECTIONS = (
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
)
_NPM_LOCKS = ("npm-shrinkwrap.json", "package-lock.json")
_OTHER_LOCKS = ("pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
_RANGE = re.compile(r"(workspace:)?([\s^~<>=v]*[0-9].*)")


def _entry(lock: str, folder: str) -> tuple[str, str]:
    """Give the keys under which a lock holds the project of that folder."""
    way = posixpath.relpath(f"/{folder}", f"/{posixpath.dirname(lock)}")
    return "packages", joined("", way)


class NpmProject(Project):
    MANIFESTS = ("package.json",)

    def sources(self) -> list[Source]:
        return [Source(self.manifest, ("version",))]

    def _siblings(self, packages: Sequence[str]) -> list[str]:
        tree, folders = self.tree, {*upwards(self.folder), *packages}
        for root in upwards(self.folder):
            manifest = joined(root, self.MANIFESTS[0])
            found = tree.find(manifest, "workspaces", ANY)
            found += tree.find(manifest, "workspaces", "packages", ANY)
            pnpm = tree.text(joined(root, "pnpm-workspace.yaml"))
            listed = re.findall(r"""(?m)^\s*- *["']?([^"'\s]+)""", pnpm)
            folders.update(self.members(root, [*(glob for _, glob in found), *listed]))
        return sorted(folders)

    def _repin(self, folder: str, old: Version, new: Version) -> None:
        tree, manifest = self.tree, joined(folder, self.MANIFESTS[0])
        name = tree.string(self.manifest, "name")
        for keys in ((section, name) for section in _SECTIONS):
            pin = _RANGE.fullmatch(tree.string(manifest, *keys))
            if not pin or (wanted := repinned(pin[2], old, new, NPM)) == pin[2]:
                continue
            tree.set(manifest, keys, (pin[1] or "") + wanted)
            for lock in tree.above(folder, *_NPM_LOCKS, *_OTHER_LOCKS)[:1]:
                if lock.endswith(_NPM_LOCKS) and tree.get(
                    lock, *_entry(lock, self.folder)
                ):
                    tree.set(lock, (*_entry(lock, folder), *keys), wanted)
                else:
                    self.leave_lock(lock, manifest)

    def follow(self, old: Version, new: Version, packages: Sequence[str]) -> None:
        for folder in self._siblings(packages):
            self._repin(folder, old, new)
            for lock in (joined(folder, name) for name in _NPM_LOCKS):
                self.tree.set(lock, (*_entry(lock, self.folder), "version"), str(new))
                if folder == self.folder:
                    self.tree.set(lock, ("version",), str(new))
