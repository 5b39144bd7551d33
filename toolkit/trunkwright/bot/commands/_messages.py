"""What the bot says of a command that it could not read."""

from collections.abc import Sequence

from trunkwright.bot.commands._syntax import Option
from trunkwright.bot.text import code, series
from trunkwright.settings import Config

UNCLOSED_QUOTE = "A quote is not closed on its line."
UNQUOTED_REASON = "The reason needs quotes around it."
TOO_INTRICATE = (
    "This comment has more markup than I read. Put the command in a comment of its own."
)


def unknown_command(word: str) -> str:
    return f"{code(word)} is not a command."


def pytorchbot_only(word: str) -> str:
    return f"{code(word)} is a command of pytorchbot that this bot does not have."


def unknown_flag(verb: str, flag: str) -> str:
    return f"{code(verb)} has no flag {code(flag)}."


def stray_word(verb: str, word: str) -> str:
    return f"{code(verb)} does not take {code(word)}."


def missing_value(flag: str, value: str) -> str:
    return f"{code(flag)} needs a {value.lower()}."


def missing_option(verb: str, option: Option) -> str:
    choices = f", one of {series(option.choices, 'or')}" if option.choices else ""
    return f"{code(verb)} needs {code(option.usage(option.flag))}{choices}."


def not_a_choice(flag: str, choices: Sequence[str]) -> str:
    return f"{code(flag)} takes {series(choices, 'or')}."


def repeated_flag(flag: str) -> str:
    return f"{code(flag)} is given twice."


def exclusive_flags(flags: Sequence[str]) -> str:
    return f"{series(flags)} cannot be used together."


def command_too_long(limit: int) -> str:
    return f"A command can be {limit:,} characters long at most. Shorten it."


def too_many_commands(limit: int) -> str:
    return f"A comment can hold {limit} commands at most. Split it up."


def mistake(problem: str, suggestion: str, config: Config) -> str:
    typed = code(f"{config.handle} {suggestion}", 2500)
    return f"{problem} Nothing was done. Try {typed}."
