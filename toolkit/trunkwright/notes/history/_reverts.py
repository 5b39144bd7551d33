"""Leaves out what was undone within a range, and the reverts that undid it."""

import functools
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trunkwright.notes.history._backports import copied_commits
from trunkwright.notes.history._change import Change, Line, split_number
from trunkwright.notes.history._commits import Commit, files_of

_COMMIT = re.compile(r"This reverts commit ([0-9a-f]{7,64})\b")
# GitHub's button, and PyTorch's bot.
_PULL = re.compile(
    r"^(?:Reverts [\w./-]*#|Reverted https?://\S+/pull/)([0-9]{1,9})\b", re.MULTILINE
)
_SAYS_SO = re.compile(r"\b(revert|reapply|back ?out|undo|roll ?back)", re.IGNORECASE)
_IN_PART = re.compile(
    r"\b(partial(ly)?|partly)[ -]revert|\brevert (a )?(parts?|some) of\b", re.IGNORECASE
)
_SUBJECT = re.compile(
    r"(?:\[[^\]]*\]:? *|[^\w\s]+ |\w+(?:\([^)]*\))?: (?=re)){0,5}"
    r"(?:(revert|back ?out)|re-?apply|re-?land)(?:\([^)]*\))?[: ]+(.+)",
    re.IGNORECASE,
)
# Other words after the quotation, such as "on Windows", may limit the revert.
_QUOTATION = re.compile(
    r"""["“'‘](.+)["”'’](?:[ ,]*(?:because|due to|since|as it|\(#).*|\.)?""",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?:PR |pull request )?#([0-9]{1,9})", re.IGNORECASE)

_HINT = re.compile(r"re(?:vert|-?apply|-?land)|back ?out")
# None is something from outside the range.
_Targets = Sequence[Change | None]


class Subject(NamedTuple):
    """A title such as `Revert "Fix it (#12)"` or `Reapply "Fix it"`."""

    is_revert: bool
    title: str
    number: int | None


def read_subject(title: str) -> Subject | None:
    if not (match := _SUBJECT.fullmatch(title)):
        return None
    if number := _NUMBER.fullmatch(match[2]):
        return Subject(bool(match[1]), "", int(number[1]))
    quotation = _QUOTATION.fullmatch(match[2])
    return Subject(
        bool(match[1]), *split_number(quotation[1] if quotation else match[2])
    )


def is_titled_as_revert(change: Change) -> bool:
    return bool(_SAYS_SO.search(change.title))


def is_partial(change: Change) -> bool:
    # A title that it only quotes says nothing of this commit.
    return bool(_IN_PART.search(change.title.partition('"')[0]))


def _effect(title: str) -> tuple[str, bool]:
    """Return the work that a commit is about, and whether it takes that work away."""
    title, takes_away = split_number(title)[0], False
    # Each round makes the title shorter, and real ones nest a few times at most.
    for _ in range(20):
        if not (subject := read_subject(title)) or not subject.title:
            break
        title, takes_away = subject.title, takes_away ^ subject.is_revert
    return title, takes_away


def reverted_commits(change: Change) -> list[str]:
    """Return the commits that it reverts, but none that a later commit of its squash or
    branch puts back.
    """
    inner = (f"* {commit.message}" for commit in reversed(change.inner))
    claims: dict[str, tuple[bool, list[str]]] = {}
    undone: dict[str, list[str]] = {}
    work, takes_away = "", True
    for line in "\n".join([change.commit.message, *inner]).split("\n"):
        if line.startswith("* "):
            work, takes_away = _effect(line[2:].strip())
            if work in claims:
                first_effect, commits = claims[work]
                undone[work] = commits if takes_away == first_effect else []
        elif claim := _COMMIT.match(line):
            first_effect, commits = claims.setdefault(work, (takes_away, []))
            if takes_away == first_effect:
                commits.append(claim[1])
                undone[work] = commits
    return [commit for commits in undone.values() for commit in commits]


def reverted_pulls(change: Change) -> list[int]:
    messages = (commit.message for commit in (change.commit, *change.inner))
    return [int(number) for text in messages for number in _PULL.findall(text)]


@dataclass
class Standing:
    # Newest first.
    changes: list[Change] = field(default_factory=list)
    # Each revert that went, with a change that it took along.
    cancelled: list[tuple[Change, Change]] = field(default_factory=list)
    # Those of the changes that revert something from outside the range.
    outward: list[Change] = field(default_factory=list)


class _Finder:
    def __init__(self, line: Line) -> None:
        self._line = line
        # The newest so far, by number and by title.
        self.landed: dict[object, Change] = {}
        self.reverts: dict[object, Change] = {}

    @functools.cached_property
    def _commits(self) -> dict[str, Commit]:
        return {commit.sha: commit for commit in self._line.commits}

    @functools.cached_property
    def _ids(self) -> list[str]:
        return sorted(self._commits)

    @functools.cached_property
    def _owners(self) -> dict[str, Change]:
        # To revert a pull request's only commit is to revert the pull request.
        changes = self._line.changes
        only = {c.inner[0].sha: c for c in changes if len(c.inner) == 1}
        return only | {change.commit.sha: change for change in changes}

    @functools.cached_property
    def _copies(self) -> dict[str, Change]:
        copies = ((copied_commits(c), c) for c in reversed(self._line.changes))
        return {ids[0]: change for ids, change in copies if len(ids) == 1}

    def _undone_with(self, commit: Commit) -> _Targets:
        if len(commit.parents) < 2:
            return [self._owners.get(commit.sha)]
        had, brought = {commit.parents[0]}, {commit.sha}
        for other in self._line.commits:
            if other.sha in had:
                had.update(other.parents)
            elif other.sha in brought:
                brought.update(other.parents)
        brought -= had
        return [change for change in self._line.changes if change.commit.sha in brought]

    def _by_id(self, typed: str) -> _Targets:
        if typed not in self._commits:
            at = bisect_left(self._ids, typed)
            typed = next(
                (i for i in self._ids[at : at + 1] if i.startswith(typed)), typed
            )
        if commit := self._commits.get(typed):
            return self._undone_with(commit)
        # A revert that is backported still names the commit on trunk.
        return [self._copies.get(typed)]

    def _by_name(self, name: object) -> _Targets:
        change = self.landed.get(name)
        if change and change.is_batched:
            return [change]
        return self._undone_with(change.commit) if change else [None]

    def targets(self, change: Change, subject: Subject | None) -> _Targets:
        found = [t for id in reverted_commits(change) for t in self._by_id(id)]
        if not is_titled_as_revert(change):
            return _borne_out(change, found) if change.inner else found
        if not any(found):
            pulls = reverted_pulls(change)
            found = [t for number in pulls for t in self._by_name(number)] or found
        if subject and not any(found):
            name = subject.number or subject.title
            found = (
                [*self._by_name(name)]
                if subject.is_revert
                else [self.reverts.get(name)]
            )
        return found


def _borne_out(change: Change, targets: _Targets) -> _Targets:
    """Keep the targets that the files bear out, since nobody reads the commits inside a branch."""
    known = [target for target in targets if target]
    files = files_of([c.commit for c in (change, *known)]) if known else {}
    return [t for t in known if {*files[t.commit.sha]} <= {*files[change.commit.sha]}]


def _targets(line: Line) -> tuple[dict[Change, _Targets], list[set[Change]]]:
    """Return what each revert undoes; and the pairs that take older work out and put it back."""
    finder, targets, idle = _Finder(line), dict[Change, _Targets](), []
    landed = finder.landed
    away: dict[object, Change] = {}
    for change in reversed(line.changes):
        subject, found = None, None
        if (
            "evert" in change.commit.message
            or change.inner
            or _HINT.search(change.title.lower())
        ) and not is_partial(change):
            subject = read_subject(change.title)
            found = [t for t in finder.targets(change, subject) if t is not change]
        if found:
            targets[change] = found
        if subject and subject.is_revert:
            names = {subject.number, subject.title} - {None, ""}
            finder.reverts.update(dict.fromkeys(names, change))
            if not any(found or ()):
                away[subject.number or subject.title] = change
        elif away:
            name = (subject.number or subject.title) if subject else change.number
            if revert := away.pop(name or change.title, None):
                idle.append({revert, change})
        landed[change.number] = landed[change.title] = change
    return targets, idle


def standing(line: Line) -> Standing:
    """Return the changes that still stand at the end of the range."""
    targets, idle = _targets(line)
    result, undone = Standing(), set()
    for change in line.changes:
        if change in undone:
            continue
        found = targets.get(change)
        if found is None:
            result.changes.append(change)
            continue
        is_revert = is_titled_as_revert(change)
        for target in filter(None, found):
            # A reland that reverts the revert takes the first landing's place.
            if is_revert or target not in targets:
                undone.add(target)
                result.cancelled.append((change, target))
        if not (is_revert and all(found)):
            result.changes.append(change)
            result.outward += [change] if is_revert else []
    if gone := {change for pair in idle if not pair & undone for change in pair}:
        result.changes = [change for change in result.changes if change not in gone]
        result.outward = [change for change in result.outward if change not in gone]
    return result
