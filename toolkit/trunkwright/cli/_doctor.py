"""`trunkwright doctor`."""

import os
from argparse import Namespace

from trunkwright.cli._command import Command


def _run(arguments: Namespace) -> int:
    from trunkwright.doctor import doctor

    return doctor(os.environ)


COMMAND = Command(
    name="doctor",
    summary="try the token and the settings on GitHub",
    description="Check that the bot can work in the real repository: its settings,"
    " what the token may do, the branch rules, the names of the checks, and"
    " the teams. It changes nothing. It needs GITHUB_TOKEN, and finds the"
    " repository in GITHUB_REPOSITORY or else in the `origin` remote.",
    next_step="Each problem comes with a remedy. To try the token that the bot"
    " itself gets, start the trunkwright workflow from the Actions tab with"
    " the task `doctor`.",
    run=_run,
)
