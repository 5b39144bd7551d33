"""A backport's title and commit message. docs/formats.md defines its trailers."""

import re
from collections.abc import Iterable

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.state import credit, trailer_block, without_skip_marks
from trunkwright.forge import Commit, Person

_TRAILER_LINE = re.compile(r"[\w-]+: |\(cherry picked from commit ")
_SKIP_TRAILER = re.compile(r"^\s*skip-checks\s*:.*\n?", re.IGNORECASE | re.MULTILINE)


def without_branch_tags(text: str, *branches: str) -> str:
    """A backport's title starts with `[BRANCH]`, which a further one must not inherit."""
    names = "|".join(map(re.escape, branches))
    return re.sub(rf"^(?:\s*\[(?:{names})\]:?)+ *(?=\S)", "", text, flags=re.IGNORECASE)


def backport_message(
    commit: Commit, base: str, others: Iterable[Person], received: ReceivedCommand
) -> str:
    """As `git cherry-pick -x` writes it: whatever is added joins the last block."""
    text = _SKIP_TRAILER.sub("", without_branch_tags(commit.message, base)).rstrip()
    last = text.partition("\n\n")[2].rpartition("\n\n")[2]
    has_block = all(map(_TRAILER_LINE.match, last.split("\n")))
    names = {p.email: credit(p) for p in others if f"<{p.email}>" not in last}
    added = [
        *(("Co-authored-by", name) for name in names.values()),
        ("Cherry-Pick-Command", received.url),
    ]
    gap = "\n" if has_block else "\n\n"
    return without_skip_marks(
        f"{text}{gap}{trailer_block(added)}\n{picked_from(commit)}\n"
    )


def picked_from(commit: Commit) -> str:
    return f"(cherry picked from commit {commit.sha})"
