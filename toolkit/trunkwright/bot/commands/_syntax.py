"""Describes how a command is typed. The parser and the help are both made from this."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Command:
    """A command with its arguments.

    A flag that was left out is None, and one with no value is "".
    """


@dataclass(frozen=True)
class Mistake:
    """A command that could not be read, and what was probably meant."""

    problem: str
    suggestion: str


class CheckedValue(NamedTuple):
    """A flag's value after its check.

    With a problem, it is the value to suggest instead.
    """

    value: str
    problem: str | None = None


class BareWord(enum.Enum):
    """Which word without a flag was probably meant as an option's value."""

    LAST = enum.auto()
    ANY = enum.auto()


@dataclass(frozen=True)
class Option:
    """One flag of a command, and the field that it sets."""

    field: str
    spellings: tuple[str, ...]
    help: str
    value: str | None = None
    value_is_optional: bool = False
    is_required: bool = False
    choices: tuple[str, ...] = ()
    check: Callable[[str], CheckedValue] = CheckedValue
    bare_word: BareWord | None = None

    @property
    def flag(self) -> str:
        return self.spellings[0]

    def usage(self, flags: str) -> str:
        value = f"[{self.value}]" if self.value_is_optional else self.value
        return f"{flags} {value}" if self.value else flags


@dataclass(frozen=True)
class Syntax:
    """One command's name, its flags and its help."""

    name: str
    build: type[Command]
    help: str
    options: tuple[Option, ...] = ()
    # At most one of the first so many `options` may be given.
    exclusive: int = 0
    operand: str | None = None
    # Whatever follows the name is passed over, and is no mistake.
    ignores_the_rest: bool = False
    # Other names for it, such as pytorchbot's.
    aliases: tuple[str, ...] = ()

    @property
    def usage(self) -> str:
        required = [o.usage(o.flag) for o in self.options if o.is_required]
        forms = [o.usage(o.flag) for o in self.options if not o.is_required]
        groups = [" | ".join(forms[: self.exclusive]), *forms[self.exclusive :]]
        operands = [f"{self.operand}..."] if self.operand else []
        return " ".join(
            [self.name, *required, *(f"[{g}]" for g in groups if g), *operands]
        )


def classification_option(*choices: str) -> Option:
    """Return the `-c` flag, which takes one of these classes."""
    return Option(
        "classification",
        ("-c", "--classification"),
        f"One of {', '.join(choices)}.",
        "CLASS",
        choices=choices,
    )


@dataclass(frozen=True)
class Label(Command):
    """The `label` command."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Unlabel(Command):
    """The `unlabel` command."""

    names: tuple[str, ...]


LABEL_SYNTAX = Syntax("label", Label, "Add labels that already exist.", operand="LABEL")
UNLABEL_SYNTAX = Syntax("unlabel", Unlabel, "Remove labels.", operand="LABEL")
