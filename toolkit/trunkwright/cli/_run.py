"""`trunkwright run`."""

import gc
import os
from argparse import Namespace

from trunkwright.cli._command import Command


def _run(arguments: Namespace) -> int:
    # Every event pays for these imports. What they make is never garbage, so the
    # collector need not walk it, now or at exit.
    gc.disable()
    from trunkwright.bot.runtime import run

    gc.freeze()
    gc.enable()
    return run(os.environ)


COMMAND = Command(
    name="run",
    summary="run the bot once; its workflow does this for you",
    description="Handle the GitHub Actions event that the GITHUB_* variables describe:"
    " answer the commands in comments, and merge the pull requests that are"
    " ready. It needs GITHUB_TOKEN, GITHUB_REPOSITORY and"
    " GITHUB_EVENT_NAME.",
    next_step="The workflow that `trunkwright init` writes runs this. To see what"
    " the bot would do without letting it act, use `trunkwright explain`.",
    run=_run,
)
