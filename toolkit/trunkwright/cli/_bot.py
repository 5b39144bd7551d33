"""The commands that show or run the bot: `explain`, `queue`, `release` and `run`."""

import gc
import os
from argparse import ArgumentParser, Namespace

from trunkwright.cli._command import Command


def _explain_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "pull_request", metavar="PR", help="the pull request's number or URL"
    )
    parser.add_argument(
        "--format",
        default="text",
        choices=("text", "json"),
        help="json gives each reason's kind and who has to act (default: text)",
    )


def _explain(arguments: Namespace) -> int:
    from trunkwright.bot.runtime import explain

    return explain(os.environ, arguments.pull_request, arguments.format == "json")


EXPLAIN = Command(
    name="explain",
    summary="say whether a pull request can merge, and why",
    description="Print what the bot would decide now about the pull request's waiting"
    " merge, or else about a `merge` from someone with write access. It"
    " changes nothing. It needs GITHUB_TOKEN, and finds the repository in"
    " GITHUB_REPOSITORY or else in the `origin` remote.",
    next_step="Deal with each reason that it gives, then comment `@bot merge` on the"
    " pull request.",
    run=_explain,
    add_arguments=_explain_arguments,
)


def _queue(arguments: Namespace) -> int:
    from trunkwright.bot.runtime import show_queue

    return show_queue(os.environ)


QUEUE = Command(
    name="queue",
    summary="show the merge queue",
    description="Print each base branch's line, as the bot's last run left it. It"
    " changes nothing. It needs GITHUB_TOKEN, and finds the repository in"
    " GITHUB_REPOSITORY or else in the `origin` remote.",
    next_step="To set a queue up, run `trunkwright init --queue`.",
    run=_queue,
)


def _release(arguments: Namespace) -> int:
    from trunkwright.notes.release import release

    return release(os.environ)


RELEASE = Command(
    name="release",
    summary="keep release pull requests, and publish those that were merged",
    description="For each package, tag and publish a release pull request that was"
    " merged, and open or update the next one. It needs GITHUB_TOKEN, the config's"
    " `release` key, and a checkout of the default branch with its history and tags.",
    next_step="The notes workflow runs this for you: add `release: true` to the config,"
    " and run `trunkwright init --upgrade --notes`.",
    run=_release,
)


def _run(arguments: Namespace) -> int:
    # Every event pays for these imports. What they make is never garbage, so the
    # collector need not walk it, now or at exit.
    gc.disable()
    from trunkwright.bot.runtime import run

    gc.freeze()
    gc.enable()
    return run(os.environ)


RUN = Command(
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
