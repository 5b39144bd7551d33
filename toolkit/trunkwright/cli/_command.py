"""Describes one command of the command line."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import NamedTuple


class Command(NamedTuple):
    name: str
    # One line, for the list of commands.
    summary: str
    # Above the arguments in the command's own help: what it does.
    description: str
    # Below them: what to do next.
    next_step: str
    run: Callable[[Namespace], int]
    add_arguments: Callable[[ArgumentParser], None] | None = None
