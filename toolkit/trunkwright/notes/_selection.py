"""Chooses what is new in a range: each piece of work once, and none that was undone."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from trunkwright.notes._change import (
    LAST_NUMBER,
    Change,
    read_change,
)
from trunkwright.notes._history import Commit

_REVERTED_COMMIT = re.compile(r"^This reverts commit ([0-9a-f]{7,64})\b", re.MULTILINE)
# GitHub's button, and PyTorch's bot.
_REVERTED_PULL = re.compile(
    r"^(?:Reverts [\w./-]*#|Reverted https?://\S+/pull/)([0-9]{1,9})\b", re.MULTILINE
)
_REVERT_TITLE = re.compile(
    r"\b(revert|reapply|back ?out|undo|roll ?back)", re.IGNORECASE
)
_IN_PART = re.compile(
    r"\b(partial(ly)?|partly)[ -]revert|\brevert (a )?(parts?|some) of\b", re.IGNORECASE
)
_PICKED = re.compile(r"\(cherry picked from commit ([0-9a-f]{7,64})\)")
_LEADING_TAG = re.compile(r"^\[[^\]]*\] *")
_SHA = attrgetter("sha")


@dataclass
class _Line:
    """The changes of a range, newest first, and which one each commit belongs to."""

    commits: list[Commit]
    changes: list[Change]
    owners: dict[str, Change]
    # For a merge commit: what the commits of its branch say.
    inner_messages: dict[Change, str]


def _line_of(commits: list[Commit]) -> _Line:
    """A pull request's merge commit stands for its branch. Any other merge for nothing."""
    line = _Line(commits, [], {}, {})
    shown = {commit.sha for commit in commits[:1]}
    merged_by: dict[str, Change] = {}
    for commit in commits:
        change, sha, parents = read_change(commit), commit.sha, commit.parents
        if len(parents) > 1 and change.number is not None:
            merged_by[parents[1]] = change
            parents = parents[:1]
        if sha in shown:
            shown.update(parents)
        elif merge := merged_by.get(sha):
            if parents:
                merged_by.setdefault(parents[0], merge)
            if change.number is None:
                _absorb(line, merge, change)
                continue
        elif change.number is None:
            continue
        if len(parents) < 2:
            line.changes.append(change)
            line.owners[sha] = change
    return line


def _absorb(line: _Line, merge: Change, inner: Change) -> None:
    commit, is_first = inner.commit, merge not in line.inner_messages
    # Whoever pressed the button is the merge commit's author.
    authors = [] if is_first else merge.authors
    merge.authors = list(dict.fromkeys([*authors, *inner.authors]))
    line.inner_messages[merge] = (
        f"{line.inner_messages.get(merge, '')}\n{commit.message}"
    )
    # To revert a pull request's only commit is to revert the pull request.
    if is_first:
        line.owners[commit.sha] = merge
    else:
        line.owners.pop(merge.commit.parents[1], None)


def _brought_by(line: _Line, merge: Commit) -> list[Change]:
    """The changes that a merge commit is or brings."""
    had, brought = {merge.parents[0]}, {merge.sha}
    for commit in line.commits:
        if commit.sha in had:
            had.update(commit.parents)
        elif commit.sha in brought:
            brought.update(commit.parents)
    brought -= had
    return [change for change in line.changes if change.commit.sha in brought]


def _undone_with(line: _Line, commit: Commit | None) -> Sequence[Change | None]:
    if commit is None:
        return [None]
    is_merge = len(commit.parents) > 1
    return _brought_by(line, commit) if is_merge else [line.owners.get(commit.sha)]


def _targets(line: _Line) -> dict[Change, list[Change | None]]:
    """What each revert undoes. None is something from outside the range."""
    commits = sorted(line.commits, key=_SHA)
    landed: dict[int | None, Commit] = {}
    targets: dict[Change, list[Change | None]] = {}
    for change in reversed(line.changes):
        message = change.commit.message + line.inner_messages.get(change, "")
        # A title that it only quotes says nothing of this commit.
        if "evert" in message and not _IN_PART.search(change.title.partition('"')[0]):
            found: list[Change | None] = []
            for typed in _REVERTED_COMMIT.findall(message):
                at = bisect_left(commits, typed, key=_SHA)
                named = next(
                    (c for c in commits[at : at + 1] if c.sha.startswith(typed)), None
                )
                found += _undone_with(line, named)
            if not any(found) and _REVERT_TITLE.search(change.title):
                pulls = (landed.get(int(n)) for n in _REVERTED_PULL.findall(message))
                found = [gone for pull in pulls for gone in _undone_with(line, pull)]
            if found := [target for target in found if target is not change]:
                targets[change] = found
        landed[change.number] = change.commit
    return targets


def _standing(line: _Line) -> tuple[list[Change], list[tuple[Change, Change]]]:
    """What is left, newest first; and each revert that went, with what it took along."""
    targets, standing, pairs, undone = _targets(line), [], [], set()
    for change in line.changes:
        if change in undone:
            continue
        found = targets.get(change)
        is_revert = found and _REVERT_TITLE.search(change.title)
        for target in filter(None, found or ()):
            # A reland that reverts the revert takes the first landing's place.
            if is_revert or target not in targets:
                undone.add(target)
                pairs.append((change, target))
        if not (found and is_revert and all(found)):
            standing.append(change)
    return standing, pairs


class _Released:
    """What the last release has by cherry-pick."""

    def __init__(self, commits: list[Commit]) -> None:
        line = _line_of(commits)
        self._marks: set[object] = set()
        for change in _standing(line)[0]:
            message = change.commit.message + line.inner_messages.get(change, "")
            self._marks.update(_PICKED.findall(message), [_identity(change)])
            self._marks.update([change.url] if change.url else [])
            # A backport is titled `Fix it (#12) (#200)`, and 200 is off by now.
            if original := LAST_NUMBER.search(change.title):
                self._marks.add(int(original[1]))
            elif change.number:
                untagged = _LEADING_TAG.sub("", change.title)
                self._marks.update((change.number, t) for t in (change.title, untagged))

    def has(self, change: Change) -> bool:
        marks = (change.commit.sha, change.url, _identity(change))
        numbered = (change.number, (change.number, change.title))
        return not self._marks.isdisjoint((*marks, *numbered))


def _identity(change: Change) -> tuple[str, str, str]:
    return change.commit.author, change.commit.time, change.title


def _once(changes: Iterable[Change]) -> list[Change]:
    """A pull request that landed twice, by its newest landing."""
    seen: dict[object, Change] = {}
    for change in changes:
        seen.setdefault(change.url or (change.number or change, change.title), change)
    return list(seen.values())


def new_changes(commits: list[Commit], released: list[Commit]) -> list[Change]:
    """Oldest first. `released` are the commits that only the last release has."""
    standing, pairs = _standing(_line_of(commits))
    if released:
        release = _Released(released)
        relanded = {change.number for change in standing} - {None}
        # Users have what was picked, so that it is gone again is news.
        news = [
            r for r, gone in pairs if release.has(gone) and gone.number not in relanded
        ]
        standing = [change for change in (*news, *standing) if not release.has(change)]
    return _once(standing)[::-1]
