"""Tells whether a change is among some others, whichever way it travelled."""

from collections.abc import Iterable

from trunkwright.notes.history import _backports
from trunkwright.notes.history._change import Change
from trunkwright.notes.history._commits import Commit, look_up

_FULL_ID = 40


def _identity(commit: Commit) -> tuple[str, str, str]:
    """What a plain cherry-pick keeps."""
    return commit.author, commit.time, commit.message.partition("\n")[0]


class Shipped:
    """The changes that a release has on a line of its own."""

    def __init__(self, changes: Iterable[Change]) -> None:
        self._marks: set[object] = set()
        short: set[str] = set()
        for change in changes:
            picked = _backports.picked_commits(change)
            short.update(id for id in picked if len(id) < _FULL_ID)
            title = _backports.bare_title(change.title)
            self._marks.update(picked, [change.url, _backports.original_number(change)])
            for commit in (change.commit, *change.inner):
                self._marks.update([commit.sha, _identity(commit)])
            self._marks.add((change.commit.author, change.commit.time, change.title))
            if change.number:
                self._marks.update([(change.number, title), ("any number", title)])
            if _backports.has_backport_title(change.title):
                self._marks.add(("backport", title))
        self._marks.update(commit.sha for commit in look_up(short).values())
        self._marks.discard(None)

    def _has_commit(self, commit: Commit) -> bool:
        return commit.sha in self._marks or _identity(commit) in self._marks

    def has(self, change: Change) -> bool:
        commit, title = change.commit, _backports.bare_title(change.title)
        marks: list[object] = [change.url, change.number]
        marks += [(commit.author, commit.time, change.title)]
        marks += [(change.number, title), ("backport", title)]
        marks += [(_backports.original_number(change), title)]
        if _backports.has_backport_title(change.title):
            marks.append(("any number", title))
        copied = _backports.copied_commits(change)
        return bool(
            not self._marks.isdisjoint(marks)
            or self._has_commit(commit)
            or (change.inner and all(map(self._has_commit, change.inner)))
            or (copied and self._marks.issuperset(copied))
            or (change.original and self.has(change.original))
        )
