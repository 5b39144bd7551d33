"""Turns commits into changes. A pull request's merge commit stands for its branch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from trunkwright.notes.history._change import (
    MERGE_TITLE,
    Change,
    read_batch,
    read_change,
)
from trunkwright.notes.history._commits import Commit

_BRANCH_IN_TITLE = re.compile(r"(?:merge (?:branch )?'?(\S+?)'? (?:in)?to \S+)|(\S+)")
_ROLLUP = re.compile(r"Rollup of [0-9]+ pull requests?")


@dataclass
class Trust:
    """Whose word it is when a commit inside a pull request names another one."""

    # The repository's owner, where that is known.
    owner: str | None
    long_lived_branches: Sequence[str]
    # The commits of which GitHub says that they landed the pull request that they name.
    confirmed: set[str] = field(default_factory=set)

    def is_own_branch(self, merge: Change) -> bool:
        """Whether it merges a branch such as `develop`, where pull requests land."""
        if _ROLLUP.fullmatch(merge.title) and merge.commit.message.startswith(
            "Auto merge"
        ):
            return True
        if source := MERGE_TITLE.match(merge.commit.message):
            owner, _, branch = source[2].lower().partition("/")
            # Anybody's fork has a `main`.
            is_fork = (
                owner != self.owner if self.owner else branch in ("main", "master")
            )
            if is_fork:
                return False
        elif named := _BRANCH_IN_TITLE.fullmatch(merge.title.lower()):
            branch = named[1] or named[2]
        else:
            return False
        return any(fnmatchcase(branch, p.lower()) for p in self.long_lived_branches)


@dataclass
class Line:
    """The changes of a range, newest first."""

    commits: list[Commit]
    changes: list[Change]
    # Inside a branch, these name a pull request, and were not believed.
    doubtful: list[Change] = field(default_factory=list)


class _Branch(NamedTuple):
    """A commit that is in several belongs to the least: the outermost, then the oldest."""

    depth: int
    newness: int
    merge: Change | None
    is_trusted: bool


def _absorb(merge: Change, inner: Change) -> None:
    if not isinstance(merge.inner, list):
        # Whoever pressed the button is the merge commit's author.
        merge.inner, merge.authors = [], [] if merge.number else merge.authors
    merge.inner.append(inner.commit)
    if merge.number:
        merge.authors += (name for name in inner.authors if name not in merge.authors)


def line_of(commits: list[Commit], trust: Trust) -> Line:
    if all(len(commit.parents) < 2 for commit in commits):
        return Line(commits, list(map(read_change, commits)))
    line, top = Line(commits, []), _Branch(0, 0, None, True)
    branches: dict[str, _Branch] = {}
    for index, commit in enumerate(commits):
        change, branch = read_change(commit), branches.pop(commit.sha, top)
        is_merge, side = len(commit.parents) > 1, branch
        batch = read_batch(commit) if is_merge and branch.is_trusted else []
        if batch:
            line.changes += reversed(batch)
        elif change.number and (branch.is_trusted or commit.sha in trust.confirmed):
            line.changes.append(change)
            if is_merge:
                is_own = trust.is_own_branch(change)
                side = _Branch(branch.depth + 1, -index, change, is_own)
        elif is_merge and not branch.merge and "\ngit-subtree-dir: " in commit.message:
            # Another repository's history, whose numbers are not this one's.
            line.changes.append(change)
            side = _Branch(branch.depth + 1, -index, change, False)
        else:
            if change.number:
                line.doubtful.append(change)
            if not is_merge and branch.merge:
                _absorb(branch.merge, change)
            elif not is_merge:
                line.changes.append(change)
        for place, parent in enumerate(commit.parents):
            if batch and place:
                side = _Branch(
                    branch.depth + 1, -index, batch[min(place, len(batch)) - 1], False
                )
            heir, rival = side if place else branch, branches.get(parent)
            if rival is None or heir[:2] < rival[:2]:
                branches[parent] = heir
    # A merge with no commit of its own brings what is listed, or released, elsewhere.
    line.changes = [
        c for c in line.changes if len(c.commit.parents) < 2 or c.inner or c.is_batched
    ]
    return line
