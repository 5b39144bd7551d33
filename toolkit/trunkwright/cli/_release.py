"""`trunkwright release`."""

import os
from argparse import Namespace

from trunkwright.cli._command import Command


def _run(arguments: Namespace) -> int:
    from trunkwright.notes.release import release

    return release(os.environ)


COMMAND = Command(
    name="release",
    summary="keep release pull requests, and publish those that were merged",
    description="For each package, tag and publish a release pull request that was"
    " merged, and open or update the next one. It needs GITHUB_TOKEN, the config's"
    " `release` key, and a checkout of the default branch with its history and tags.",
    next_step="The notes workflow runs this for you: add `release: true` to the config,"
    " and run `trunkwright init --upgrade --notes`.",
    run=_run,
)
