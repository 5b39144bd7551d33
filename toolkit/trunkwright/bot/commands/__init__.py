"""From a comment to typed commands. Each feature brings the syntax of its own."""

from trunkwright.bot.commands._comment_reader import (
    MAX_COMMANDS_PER_COMMENT,
    CommentReader,
    ReceivedCommand,
)
from trunkwright.bot.commands._grammar import Grammar
from trunkwright.bot.commands._labels import (
    LABEL_SYNTAX,
    UNLABEL_SYNTAX,
    Label,
    Unlabel,
)
from trunkwright.bot.commands._messages import mistake
from trunkwright.bot.commands._syntax import (
    BareWord,
    CheckedValue,
    Command,
    Mistake,
    Option,
    Syntax,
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
