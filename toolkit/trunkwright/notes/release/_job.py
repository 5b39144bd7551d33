"""What the work on one package's release has at hand."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from trunkwright import _paths
from trunkwright.forge import BranchPull, Commit, GitHub, Workspace
from trunkwright.notes._reader import Reader
from trunkwright.notes.history import file_at
from trunkwright.notes.release._record import (
    TRAILER,
    Marker,
    Record,
    files_digest,
    read_record,
)
from trunkwright.notes.versions import Changelog, ReleasedPackage


class Recorded(NamedTuple):
    """The commit that the bot made for a release pull request."""

    commit: Commit
    record: Record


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
        """The branch of a new release pull request."""
        # Both `a` and `a/b` may be packages, and a branch cannot be a folder too.
        name = self.package.name or self.base
        return _paths.RELEASE_PREFIX + re.sub(
            r"[^\w-]", lambda m: f"%{ord(m[0]):02x}", name
        )

    def say(self, text: str) -> None:
        print(f"{self.package.name}: {text}" if self.package.name else text)

    def changelog_at(self, commit: str, path: str) -> Changelog:
        return Changelog(path, file_at(commit, path), self.package.name)

    def remember(self, pull: BranchPull, marker: Marker) -> None:
        self.github.edit_pull(pull.number, body=marker.written_in(pull.body))

    def recorded(self, head: str, trunk: str) -> Recorded | None:
        """Find the bot's commit among those that `head` has and `trunk` lacks."""
        if self.workspace.fetch(head):
            for commit in self.workspace.search([f"{TRAILER}: "], f"{trunk}..{head}"):
                if record := read_record(commit):
                    return Recorded(commit, record)
        return None

    def is_intact(self, found: Recorded) -> bool:
        """Return whether the commit still holds just what the bot put in it."""
        sha, workspace = found.commit.sha, self.workspace
        paths = workspace.changed_paths(found.commit.parents[0], sha)
        files = {path: workspace.file(sha, path) or b"" for path in paths}
        return files_digest(files) == found.record.digest
