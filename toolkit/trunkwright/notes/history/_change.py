"""Reads what one commit's message says, in the bot's form and in those of other tools."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from trunkwright.notes.history._commits import Commit

MERGE_TITLE = re.compile(r"Merge pull request #([0-9]{1,9}) from (\S+)")
# As homu and Rust's bors write it. The title is the description's first line.
_HOMU_TITLE = re.compile(r"(?:Auto|Rollup) merge of #([0-9]{1,9}) - ")
_BORS_TITLE = re.compile(r"Merge(?: #[0-9]{1,9})+")
_BORS_PART = re.compile(r"^([0-9]{1,9}): (.+) r=\S* a=\S+$", re.MULTILINE)
_TRAILER = re.compile(
    r"\n(?:Label: (.+)"
    r"|Pull[- ]Request(?:[- ]resolved)?: (https?://[\w:/.-]+/pull/([0-9]{1,9}))\b"
    r"|(?i:co-authored-by): *([^<\n]*[^<\s]))"
)

_BRANCH_IN_TITLE = re.compile(r"(?:merge (?:branch )?'?(\S+?)'? (?:in)?to \S+)|(\S+)")
_ROLLUP = re.compile(r"Rollup of [0-9]+ pull requests?")


@dataclass(slots=True, eq=False)
class Change:
    """One landed change: its commit, and what is known of its pull request."""

    commit: Commit
    title: str
    # Its pull request's. A number from a subject may be an issue's; a URL is sure.
    number: int | None
    url: str | None
    description: str
    # None: neither the commit nor GitHub has told.
    labels: tuple[str, ...] | None
    authors: list[str]
    login: str | None = None
    # For a merge commit: the commits of its branch that it stands for, newest first.
    inner: Sequence[Commit] = ()
    # For a backport: the change that it copies.
    original: "Change | None" = None
    is_first_contribution: bool = False
    # Its commit has merged other pull requests too.
    is_batched: bool = False


def split_number(title: str) -> tuple[str, int | None]:
    """Split `Fix it (#12)` into `Fix it` and 12."""
    rest, found, digits = title.rpartition("(#")
    number = digits[:-1]
    if found and digits[-1:] == ")" and number.isdecimal() and len(number) < 10:
        return rest.rstrip() or title, int(number)
    return title, None


def read_change(commit: Commit) -> Change:
    subject, _, description = commit.message.partition("\n")
    title, number = split_number(subject.strip().lstrip("\ufeff"))
    trailers = description
    if (mark := description.rfind("\nTrunkwright-Format: ")) >= 0:
        start = max(description.rfind("\n\n", 0, mark), 0)
        description, trailers = description[:start], description[start:]
    is_merge = not number and len(commit.parents) > 1
    if is_merge and (merge := MERGE_TITLE.match(title) or _HOMU_TITLE.match(title)):
        first, _, description = description.strip().partition("\n")
        title, number = first or title, int(merge[1])
    url, labels, authors, is_forged = None, [], [commit.author], False
    named = number
    for label, address, digits, name in _TRAILER.findall(trailers):
        if label:
            labels.append(label)
        elif address:
            # A squash repeats its commits' messages, in which anyone can write trailers.
            is_forged = named not in (None, int(digits)) and f"(#{digits})" not in title
            if not is_forged:
                url, number = address, int(digits)
        elif name not in authors:
            authors.append(name)
    known = tuple(labels) if mark >= 0 and not is_forged else None
    return Change(commit, title, number, url, description, known, authors)


def read_batch(commit: Commit) -> list[Change]:
    """List the pull requests of a merge by bors, in the order of their branches."""
    subject, _, body = commit.message.partition("\n")
    if not _BORS_TITLE.fullmatch(subject):
        return []
    # A description may quote such a line for another pull request.
    parts = {m[1]: m for m in reversed(list(_BORS_PART.finditer(body)))}
    found = [parts[n] for n in re.findall("[0-9]+", subject) if n in parts]
    found.sort(key=lambda match: match.start())
    ends = [*(match.start() for match in found[1:]), len(body)]
    return [
        Change(
            commit,
            m[2],
            int(m[1]),
            None,
            body[m.end() : end],
            None,
            [commit.author],
            is_batched=len(found) > 1,
        )
        for m, end in zip(found, ends, strict=False)
    ]


@dataclass
class Trust:
    """Whose word it is when a commit inside a pull request names another one."""

    # The repository's owner, where that is known.
    owner: str | None
    long_lived_branches: Sequence[str]
    # The commits of which GitHub says that they landed the pull request that they name.
    confirmed: set[str] = field(default_factory=set)

    def is_own_branch(self, merge: Change) -> bool:
        """Return whether it merges a branch such as `develop`, where pull requests land."""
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
    """A merged branch.

    A commit that is in several belongs to the outermost, and then to the oldest.
    """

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
    """Turn a range's commits into changes, with one for each merged pull request."""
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
