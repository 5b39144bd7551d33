"""`trunkwright notes`."""

import os
from argparse import ArgumentParser, Namespace

from trunkwright.cli._command import Command


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "range",
        metavar="FROM..TO",
        nargs="?",
        help="the commits after FROM up to TO, each a tag, a branch or a commit; TO"
        " is HEAD if it is left out",
    )
    parser.add_argument(
        "--format",
        default="markdown",
        choices=("markdown", "json"),
        help="how to print the notes (default: markdown)",
    )
    parser.add_argument(
        "--draft",
        action="store_true",
        help="put the notes in a draft release on GitHub; this needs GITHUB_TOKEN,"
        " and with no range it starts at the last release",
    )


def _run(arguments: Namespace) -> int:
    from trunkwright.notes._command import notes

    return notes(os.environ, arguments.range, arguments.format, arguments.draft)


COMMAND = Command(
    name="notes",
    summary="write release notes from the git history",
    description="Print release notes for a range of commits, grouped by the pull"
    " requests' `release notes:` and `topic:` labels. The labels come from"
    " the commits. If GITHUB_TOKEN is set, the labels and descriptions that"
    " the pull requests have now are used instead.",
    next_step="For example: `trunkwright notes v1.0..main`. To move an entry to"
    " another heading, change its pull request's labels and run this again"
    " with GITHUB_TOKEN set.",
    run=_run,
    add_arguments=_add_arguments,
)
