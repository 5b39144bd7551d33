"""What a commit's message says that it undoes."""

import re
from typing import NamedTuple

from trunkwright.notes.history._change import Change, split_number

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
    """The work that a commit is about, and whether it takes that work away."""
    title, takes_away = split_number(title)[0], False
    # Each round makes the title shorter, and real ones nest a few times at most.
    for _ in range(20):
        if not (subject := read_subject(title)) or not subject.title:
            break
        title, takes_away = subject.title, takes_away ^ subject.is_revert
    return title, takes_away


def reverted_commits(change: Change) -> list[str]:
    """Not those that a later commit of the same squash or branch puts back."""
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
