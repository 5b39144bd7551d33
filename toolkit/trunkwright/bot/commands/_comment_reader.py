"""Finds the commands in comments, at a cost that no outsider can raise at will."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from trunkwright.bot.commands._grammar import Grammar
from trunkwright.bot.commands._syntax import Command, Mistake
from trunkwright.bot.text import (
    MOST_STEPS,
    command_lines,
    find_commands,
    without_quoted_email,
)
from trunkwright.forge import Comment

# A comment with more commands than this is refused.
MAX_COMMANDS_PER_COMMENT = 10
# What a run spends on the comments of one person who is no member.
_ALLOWANCE = 2 * MOST_STEPS
_CHARACTERS_A_STEP = 20
# Enough for a short comment, which is read even after that.
_FEW_STEPS = 100
_TOO_INTRICATE = (
    "This comment has more markup than I read. Put the command in a comment of its own."
)


@dataclass(frozen=True)
class ReceivedCommand:
    """One command, as somebody wrote it in one comment."""

    key: str
    comment: Comment
    requester: str
    # What follows the handle, or what is wrong with the whole comment.
    text: str | Mistake
    grammar: Grammar = field(compare=False, repr=False)
    # Its place in the comment.
    place: int = 0

    @property
    def command(self) -> Command | Mistake:
        return (
            self.grammar.parse(self.text) if isinstance(self.text, str) else self.text
        )

    def is_before(self, other: "ReceivedCommand") -> bool:
        """Return whether it was written first.

        Within one second, a comment and a review are each before the other.
        """
        ours, theirs = self.comment, other.comment
        if ours.url == theirs.url:
            return self.place < other.place
        (kind, number), (other_kind, other_number) = (
            comment.key.rpartition("-")[::2] for comment in (ours, theirs)
        )
        if ours.created_at == theirs.created_at and kind == other_kind:
            return int(number) < int(other_number)
        return ours.created_at <= theirs.created_at

    @property
    def url(self) -> str:
        return f"{self.comment.url.partition('#')[0]}#{self.key}"


class CommentReader:
    """Finds and parses the commands in comments, reading each comment once."""

    def __init__(self, grammar: Grammar, handles: tuple[str, ...]) -> None:
        self._grammar = grammar
        self._handles = handles
        self._spent: Counter[str | None] = Counter()
        self._found: dict[tuple[str, str], tuple[str, ...] | None] = {}

    def commands(self, comment: Comment) -> Iterator[ReceivedCommand]:
        if (author := comment.author) is None:
            return
        lines = self._lines(comment)
        if lines is None or len(lines) > MAX_COMMANDS_PER_COMMENT:
            too_many = _too_many_commands(MAX_COMMANDS_PER_COMMENT)
            mistake = Mistake(too_many if lines else _TOO_INTRICATE, "help")
            yield ReceivedCommand(comment.key, comment, author, mistake, self._grammar)
            return
        # Repeats are numbered last, so that the others keep the keys of version 1.
        places = sorted(range(len(lines)), key=lambda i: lines[i] in lines[:i])
        for place, line in enumerate(lines):
            position = places.index(place) + 1
            key = comment.key if position == 1 else f"{comment.key}/{position}"
            yield ReceivedCommand(key, comment, author, line, self._grammar, place)

    def _lines(self, comment: Comment) -> tuple[str, ...] | None:
        """Return the comment's command lines, or None if it has more markup than the bot reads."""
        key = (comment.url, comment.body)
        if key not in self._found:
            self._found[key] = self._read(comment)
        return self._found[key]

    def _read(self, comment: Comment) -> tuple[str, ...] | None:
        body = without_quoted_email(comment.body) if comment.is_email else comment.body
        length = len(body) // _CHARACTERS_A_STEP
        if comment.is_by_member:
            return command_lines(body, self._handles)
        if self._spent[comment.author] < _ALLOWANCE:
            lines, steps = find_commands(body, self._handles)
            self._spent[comment.author] += steps and steps + length
            return lines
        if length > _FEW_STEPS:
            return ()
        return find_commands(body, self._handles, _FEW_STEPS)[0] or ()


def _too_many_commands(limit: int) -> str:
    return f"A comment can hold {limit} commands at most. Split it up."
