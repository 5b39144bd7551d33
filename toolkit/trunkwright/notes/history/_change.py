"""What one commit's message says, in the bot's form and in those from before it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(slots=True, eq=False)
class Change:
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
    """`Fix it` and 12, for `Fix it (#12)`."""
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
