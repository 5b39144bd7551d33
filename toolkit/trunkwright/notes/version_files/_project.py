"""What the build tools have in common: a folder with a manifest, and a version's source."""

import abc
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import ClassVar

from trunkwright.notes.version_files._tree import CannotEdit, Keys, Tree, joined
from trunkwright.notes.versions import Version


@dataclass(frozen=True)
class Source:
    """A place that holds the version: a key of a document, or a pattern's group `version`."""

    path: str
    keys: Keys = ()
    pattern: str = ""

    def _match(self, tree: Tree) -> re.Match[str] | None:
        # The same length, with nothing that a pattern for one line would trip over.
        text = tree.text(self.path).replace("\r", "\n").replace("\ufeff", "\n")
        try:
            match = re.search(self.pattern, text, re.MULTILINE)
        except re.error:
            return None
        return match if match and match.groupdict().get("version") else None

    def read(self, tree: Tree) -> str:
        if self.keys:
            return tree.string(self.path, *self.keys)
        return match["version"] if (match := self._match(tree)) else ""

    def write(self, tree: Tree, version: str) -> None:
        if self.keys:
            tree.set(self.path, self.keys, version)
        elif match := self._match(tree):
            text, (start, end) = tree.text(self.path), match.span("version")
            tree.write(self.path, text[:start] + version + text[end:])


class Project(abc.ABC):
    """One build tool's view of a folder."""

    MANIFESTS: ClassVar[tuple[str, ...]]

    def __init__(self, tree: Tree, folder: str) -> None:
        self.tree, self.folder = tree, folder
        self.manifest = joined(folder, self.MANIFESTS[0])

    @property
    def is_from_tags(self) -> bool:
        return False

    @abc.abstractmethod
    def sources(self) -> list[Source]:
        """List where the build may read the version. Some may hold none."""

    @abc.abstractmethod
    def follow(self, old: Version, new: Version, packages: Sequence[str]) -> None:
        """Bring its lock entries and its siblings' pins along.

        `packages` are the folders of the config's packages.
        """

    def spelled(self, version: Version) -> str:
        """Spell the version as SemVer does: three numbers, no leading zeros, and a
        hyphen before a suffix.
        """
        if version.numbers[3] or version.stage > 0:
            raise CannotEdit(
                self.manifest, f"takes only SemVer, which {version} is not"
            )
        suffix = version.suffix
        hyphen = "-" if suffix and suffix[0] not in "-+" else ""
        return ".".join(map(str, version.numbers[:3])) + hyphen + suffix.lstrip("._")

    def members(self, root: str, patterns: Iterable[object]) -> list[str]:
        """List the folders of a workspace's members."""
        globs = [joined(root, glob) for glob in patterns if isinstance(glob, str)]
        folders = map(posixpath.dirname, self.tree.named(self.MANIFESTS[0]))
        return [
            folder
            for folder in folders
            if "node_modules" not in folder
            for glob in globs
            if fnmatchcase(folder, glob)
            and ("**" in glob or folder.count("/") == glob.count("/"))
        ]

    def leave_lock(self, lock: str, pinned_in: str) -> None:
        self.tree.left[lock] = f"has to be locked again for the new pin in {pinned_in}"
