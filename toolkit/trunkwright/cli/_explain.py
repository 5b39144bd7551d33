"""`trunkwright explain`."""

import os
from argparse import ArgumentParser, Namespace

from trunkwright.cli._command import Command


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "pull_request", metavar="PR", help="the pull request's number or URL"
    )
    parser.add_argument(
        "--format",
        default="text",
        choices=("text", "json"),
        help="json gives each reason's kind and who has to act (default: text)",
    )


def _run(arguments: Namespace) -> int:
    from trunkwright.bot.runtime import explain

    return explain(os.environ, arguments.pull_request, arguments.format == "json")


COMMAND = Command(
    name="explain",
    summary="say whether a pull request can merge, and why",
    description="Print what the bot would decide now about the pull request's waiting"
    " merge, or else about a `merge` from someone with write access. It"
    " changes nothing. It needs GITHUB_TOKEN, and finds the repository in"
    " GITHUB_REPOSITORY or else in the `origin` remote.",
    next_step="Deal with each reason that it gives, then comment `@bot merge` on the"
    " pull request.",
    run=_run,
    add_arguments=_add_arguments,
)
