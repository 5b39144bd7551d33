"""What the work on one package's release has at hand."""

import re
from dataclasses import dataclass

from trunkwright import _paths
from trunkwright.forge._github import GitHub
from trunkwright.forge._model import BranchPull
from trunkwright.forge._workspace import Workspace
from trunkwright.notes._reader import Reader
from trunkwright.notes.history._commits import file_at, resolve
from trunkwright.notes.release._record import Record
from trunkwright.notes.versions._changelog import Changelog
from trunkwright.notes.versions._package import ReleasedPackage
from trunkwright.notes.versions._tags import Tag
from trunkwright.notes.versions._upcoming import Upcoming


@dataclass(frozen=True)
class Job:
    github: GitHub
    workspace: Workspace
    reader: Reader
    package: ReleasedPackage
    # The default branch, and the commit of it that is checked out.
    base: str
    head: str

    @property
    def branch(self) -> str:
        # Both `a` and `a/b` may be packages, and a branch cannot be a folder too.
        name = self.package.name or self.base
        return _paths.RELEASE_PREFIX + re.sub(
            r"[^\w-]", lambda m: f"%{ord(m[0]):02x}", name
        )

    def say(self, text: str) -> None:
        print(f"{self.package.name}: {text}" if self.package.name else text)

    def upcoming(self, last: Tag | None, end: str) -> Upcoming:
        entries = self.reader.entries(
            last and resolve(last.ref), end, self.package.paths
        )
        return Upcoming(self.package, last, end, entries)

    def changelog_at(self, commit: str) -> Changelog:
        path = self.package.changelog
        return Changelog(path, file_at(commit, path), self.package.name)

    def remember(self, pull: BranchPull, record: Record) -> None:
        self.github.edit_pull(pull.number, body=record.written_in(pull.body))
