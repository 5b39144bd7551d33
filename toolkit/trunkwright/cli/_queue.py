"""`trunkwright queue`."""

import os
from argparse import Namespace

from trunkwright.cli._command import Command


def _run(arguments: Namespace) -> int:
    from trunkwright.bot.runtime import show_queue

    return show_queue(os.environ)


COMMAND = Command(
    name="queue",
    summary="show the merge queue",
    description="Print each base branch's line, as the bot's last run left it. It"
    " changes nothing. It needs GITHUB_TOKEN, and finds the repository in"
    " GITHUB_REPOSITORY or else in the `origin` remote.",
    next_step="To set a queue up, run `trunkwright init --queue`.",
    run=_run,
)
