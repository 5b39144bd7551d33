"""Chooses what is new in a range: each piece of work once, and none that was undone."""

from collections.abc import Callable, Iterable, Sequence

from trunkwright.notes.history import _backports, _commits
from trunkwright.notes.history._change import Change, Line, Trust, line_of, read_change
from trunkwright.notes.history._commits import Commit, look_up
from trunkwright.notes.history._reverts import Standing, reverted_commits, standing

_FULL_ID = 40

# Of these changes, the commits that did land the pull request that they name.
Confirm = Callable[[Sequence[Change]], set[str]]


def _identity(commit: Commit) -> tuple[str, str, str]:
    """Return what a plain cherry-pick keeps."""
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


def _confirmed_line(
    commits: list[Commit], trust: Trust, confirm: Confirm | None
) -> Line:
    line = line_of(commits, trust)
    if confirm and (more := confirm(line.doubtful)):
        trust.confirmed |= more
        return line_of(commits, trust)
    return line


def _once(changes: Iterable[Change]) -> list[Change]:
    """Keep only the newest landing of a pull request that landed twice."""
    seen: dict[object, Change] = {}
    for change in changes:
        seen.setdefault(change.url or (change.number or change, change.title), change)
    return list(seen.values())


def _without_copies(changes: list[Change]) -> list[Change]:
    """Keep one of each piece of work, where two merged lines both brought it."""
    ids = {
        commit.sha for change in changes for commit in (change.commit, *change.inner)
    }
    kept: dict[object, Change] = {}
    for change in reversed(changes):
        commit, copied = change.commit, _backports.copied_commits(change)
        if not (copied and ids.issuperset(copied)):
            kept.setdefault(
                (commit.author, commit.time, change.title, change.number), change
            )
    return list(reversed(kept.values()))


def _after_release(new: Standing, released: Standing, end: str) -> list[Change]:
    """Return what is new after a release. `released` is what only that release has."""
    shipped = Shipped(released.changes)
    relanded = {change.number for change in new.changes} - {None}
    # Users have what was picked, so that it is gone again is news.
    news = [
        revert
        for revert, gone in new.cancelled
        if shipped.has(gone) and gone.number not in relanded
    ]
    # What the release took out for itself is new to its users, unless it went here too.
    taken_out, gone_here = (
        {
            commit.sha: commit
            for commit in _commits.look_up(
                {id for revert in side.outward for id in reverted_commits(revert)}
            ).values()
        }
        for side in (released, new)
    )
    repeats = {r for r in new.outward if taken_out.keys() & reverted_commits(r)}
    reverts_shipped = Shipped(new.outward)
    returning = [
        read_change(commit)
        for revert in released.outward
        if not reverts_shipped.has(revert)
        for id in reverted_commits(revert)
        if (commit := taken_out.get(id))
        and id not in gone_here
        and _commits.contains(end, id)
    ]
    candidates = (c for c in (*news, *new.changes, *returning) if c not in repeats)
    return [change for change in candidates if not shipped.has(change)]


def _not_on_both_lines(
    changes: list[Change], commits: list[Commit], start: str, trust: Trust
) -> list[Change]:
    """Drop what a branch from before the release brings, and the release had got by a pick."""
    later = {start}
    for commit in reversed(commits):
        if not later.isdisjoint(commit.parents):
            later.add(commit.sha)
    aside = [change for change in changes if change.commit.sha not in later]
    if not aside or len(later) == 1:
        return changes
    parents = {
        p for commit in commits if commit.sha not in later for p in commit.parents
    }
    forks = parents - {commit.sha for commit in commits}
    if not (base := _commits.common_ancestor(forks)):
        return changes
    meanwhile = line_of(_commits.log(f"{base}..{start}"), trust)
    shipped = Shipped(standing(meanwhile).changes)
    repeats = {change for change in aside if shipped.has(change)}
    return [change for change in changes if change not in repeats]


def new_changes(
    start: str | None, end: str, trust: Trust, confirm: Confirm | None = None
) -> list[Change]:
    """Return the changes that the commit `end` ships and the commit `start` does not,
    oldest first.
    """
    commits = _commits.log(f"{start}..{end}" if start else end)
    new = standing(_confirmed_line(commits, trust, confirm))
    changes = new.changes
    _backports.attach_originals(changes)
    # Git would walk the whole range again to find that the start has nothing of its own.
    is_behind = any(start in commit.parents for commit in commits)
    if start and not is_behind and (released := _commits.log(f"{end}..{start}")):
        changes = _after_release(new, standing(line_of(released, trust)), end)
    if any(len(commit.parents) > 1 for commit in commits):
        changes = _without_copies(changes)
        if start:
            changes = _not_on_both_lines(changes, commits, start, trust)
    return _once(changes)[::-1]
