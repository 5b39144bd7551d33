"""What the bot's commit messages share. docs/formats.md defines their trailers."""

import re
from collections.abc import Iterable

from trunkwright.bot.text import one_line
from trunkwright.forge import Person

# The trailer that gives the version of the others.
FORMAT_TRAILER = ("Trunkwright-Format", "1")
EXCUSED_FAILURE = "Excused-Failure"
RETRIED_CHECK = "Retried-Check"
MERGE_COMMAND = "Merge-Command"
# The branches of the pull requests that the bot opens. Each has the number of its original.
REVERT_BRANCH = re.compile(r"revert-([0-9]{1,9})-([0-9a-f]{12})")
BACKPORT_BRANCH = re.compile(r"cherry-pick-([0-9]{1,9})-onto-")
REVERT_COMMAND = "Revert-Command"
# The trailers that say who reverted what, and why.
REVERT_FACTS = (
    "Reverted-Pull-Request",
    "Reverted-by",
    "Revert-Reason",
    "Revert-Class",
    REVERT_COMMAND,
)
_SKIP_MARK = re.compile(
    r"\[\s*((?:skip|no)[\s-]+ci|(?:ci|actions)[\s-]+skip|skip[\s-]+actions)\s*\]",
    re.IGNORECASE,
)


def without_skip_marks(text: str) -> str:
    """Defuse `[skip ci]` and its like, for which GitHub starts no CI even in a quotation."""
    return _SKIP_MARK.sub(r"(\1)", text)


def credit(person: Person) -> str:
    """Return a person as a trailer names them: `Name <email>`."""
    name, email = (re.sub("[<>]", "", text) for text in (person.name, person.email))
    return f"{name or person.login or email} <{email}>"


def trailer_block(trailers: Iterable[tuple[str, str]]) -> str:
    """Return the trailers as lines, with each value kept on its own."""
    return "\n".join(f"{key}: {one_line(value)}" for key, value in trailers)


def last_block(message: str) -> str:
    return message.strip().rpartition("\n\n")[2]


def command_key(message: str, trailer: str = MERGE_COMMAND) -> str | None:
    """Return the key of the command that a commit with this message was landed on."""
    match = re.search(rf"^{trailer}: \S+#(\S+)$", last_block(message), re.MULTILINE)
    return match[1] if match else None


def revert_facts(message: str) -> tuple[tuple[str, str], ...]:
    """Return the trailers of a revert that are in this message."""
    pairs = (line.partition(": ") for line in last_block(message).split("\n"))
    return tuple((key, value) for key, _, value in pairs if key in REVERT_FACTS)
