"""`trunkwright labels`."""

import os
from argparse import ArgumentParser, Namespace

from trunkwright.cli._command import Command


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("sync",), help="create the missing labels")


def _run(arguments: Namespace) -> int:
    from trunkwright.adopt import sync

    return sync(os.environ)


COMMAND = Command(
    name="labels",
    summary="create the config's labels on GitHub",
    description="Create each label that .github/trunkwright.yml names and the"
    " repository lacks. No label is changed or deleted. It needs"
    " GITHUB_TOKEN, and finds the repository in GITHUB_REPOSITORY or else"
    " in the `origin` remote.",
    next_step="Run `trunkwright labels sync` again whenever you add a label to the"
    " config.",
    run=_run,
    add_arguments=_add_arguments,
)
