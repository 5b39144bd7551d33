"""Turns a comment into typed commands. Each feature brings the syntax of its own."""

from trunkwright.bot.commands._comment_reader import (
    MAX_COMMANDS_PER_COMMENT,
    CommentReader,
    ReceivedCommand,
)
from trunkwright.bot.commands._grammar import Grammar, mistake
from trunkwright.bot.commands._syntax import (
    LABEL_SYNTAX,
    UNLABEL_SYNTAX,
    BareWord,
    CheckedValue,
    Command,
    Label,
    Mistake,
    Option,
    Syntax,
    Unlabel,
    classification_option,
)

__all__ = [
    "BareWord",
    "CheckedValue",
    "Command",
    "CommentReader",
    "Grammar",
    "LABEL_SYNTAX",
    "Label",
    "MAX_COMMANDS_PER_COMMENT",
    "Mistake",
    "Option",
    "ReceivedCommand",
    "Syntax",
    "UNLABEL_SYNTAX",
    "Unlabel",
    "classification_option",
    "mistake",
]
