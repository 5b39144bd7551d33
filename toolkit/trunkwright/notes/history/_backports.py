"""Recognises a change that copies another: a backport, or a hotfix picked onto trunk."""

import re
from collections.abc import Sequence

from trunkwright.notes.history._change import Change, read_change, split_number
from trunkwright.notes.history._commits import landings_of, look_up

_PICKED = re.compile(r"\(cherry[ -]picked from commit ([0-9a-f]{7,64})\)")
_WORD = r"(?:back-?port|cherry[ -]?pick|forward[ -]?port)"
_BRANCH = (
    rf"(?:{_WORD}|(?:releases?|stable|maint\w*|branch)\b|v?[0-9]+\.[0-9x])[^\]]*"
    r"|main|master|trunk|develop"
)
# The marks of our bot, of MeeseeksDev and of people; then Mergify's.
_TITLE_START = re.compile(
    rf"(?:\[(?:{_BRANCH})\]:? *|{_WORD}(?: of)?(?: PR)?(?: #[0-9]+)?(?: (?:on|to) [^:]+)?: *)+",
    re.IGNORECASE,
)
_TITLE_END = re.compile(rf"\({_WORD} #[0-9]+\)$", re.IGNORECASE)
_ORIGINAL = re.compile(
    rf"(?:^|[\[(\] ])(?:A )?{_WORD}(?: of)?(?: PR| pull request)? #([0-9]{{1,9}})\b",
    re.IGNORECASE,
)
_TRAILER = re.compile(
    rf"^{_WORD}(?:[ -]of)?: *(?:#|https?://\S+/pull/)([0-9]{{1,9}})\s*$",
    re.IGNORECASE | re.MULTILINE,
)
_MOST_STEPS = 10


def picked_commits(change: Change) -> list[str]:
    """Return each commit that it, or a commit of its branch, was picked from."""
    found = _PICKED.findall(change.commit.message)
    return found + [
        id for commit in change.inner for id in _PICKED.findall(commit.message)
    ]


def copied_commits(change: Change) -> list[str]:
    """Return the commits that it was picked from, but none if it also holds work of its own."""
    message = change.commit.message
    if "picked from" in message:
        found = _PICKED.findall(message)
        # GitHub lists the commits of a squash like this.
        is_squash = change.labels is None and change.description.startswith("\n* ")
        has_more = is_squash and change.description.count("\n* ") > len(found)
        return [] if has_more else found
    if not change.inner:
        return []
    each = [_PICKED.findall(commit.message) for commit in change.inner]
    return [found[-1] for found in each] if all(each) else []


def has_backport_title(title: str) -> bool:
    """Return whether the title is marked as a backport's."""
    return bool(_TITLE_START.match(title) or _TITLE_END.search(title))


def bare_title(title: str) -> str:
    """Return the title without the branch and the numbers that each backport adds."""
    bare = _TITLE_END.sub("", title).rstrip()
    if start := _TITLE_START.match(bare):
        bare = bare[start.end() :]
    while (shorter := split_number(bare)[0]) != bare:
        bare = shorter
    return bare or title


def _number_in_trailer(change: Change) -> int | None:
    """Return the original that its one backport trailer names.

    With several, it is a copy of none alone.
    """
    text = change.description
    found = _TRAILER.findall(text) if "port" in text or "ick" in text else []
    return int(found[0]) if len(found) == 1 else None


def original_number(change: Change) -> int | None:
    """Return the pull request that it says it is a backport of."""
    opening = change.description.lstrip()[:100]
    if said := _ORIGINAL.search(change.title) or _ORIGINAL.match(opening):
        return int(said[1])
    # A backport is titled `Fix it (#12) (#200)`, and 200 is off by now.
    return _number_in_trailer(change) or split_number(change.title)[1]


def _attach_by_number(changes: Sequence[Change]) -> None:
    """Attach originals by their number, for backports that landed with no pull request
    of their own.
    """
    named = {c: number for c in changes if (number := _number_in_trailer(c))}
    landed = map(read_change, landings_of(set(named.values())))
    originals = {original.number: original for original in landed}
    for change, number in named.items():
        change.number = change.number or number
        original = originals.get(number)
        if (
            original
            and not change.original
            and original.commit.sha != change.commit.sha
        ):
            change.original = original


def attach_originals(changes: Sequence[Change]) -> None:
    """Attach to each copy of one commit its original, and so on back, as far as the
    checkout has them.
    """
    waiting = changes
    for _ in range(_MOST_STEPS):
        copies = [(c, ids[0]) for c in waiting if len(ids := copied_commits(c)) == 1]
        commits = look_up({id for _, id in copies})
        for change, id in copies:
            change.original = read_change(commits[id]) if id in commits else None
        waiting = [change.original for change, _ in copies if change.original]
    _attach_by_number(changes)
