"""The arguments of `trunkwright notes`."""

import os
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.cli._command import Command


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "range",
        metavar="FROM..TO",
        nargs="?",
        help="the commits after FROM up to TO, each a tag, a branch or a commit; TO"
        " is HEAD if it is left out (default: since the newest version's tag)",
    )
    parser.add_argument(
        "--package",
        metavar="NAME",
        help="only the changes to this package's files, since its own newest tag",
    )
    parser.add_argument(
        "--next-version",
        action="store_true",
        help="instead, print the version that these changes call for; the exit status"
        " is 1 if there is nothing to release",
    )
    parser.add_argument(
        "--changelog",
        metavar="FILE",
        help="instead, add the next version's section to this Markdown file",
    )
    parser.add_argument(
        "--pre",
        metavar="WORD",
        help="with --next-version or --changelog: make it a pre-release, such as rc",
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
    from trunkwright.notes import Options, notes
    from trunkwright.settings import PRERELEASE

    options = Options(
        range=arguments.range,
        format=arguments.format,
        draft=arguments.draft,
        package=arguments.package,
        next_version=arguments.next_version,
        prerelease=None if arguments.pre is None else arguments.pre.lower(),
        changelog=None if arguments.changelog is None else Path(arguments.changelog),
    )
    if options.draft and options.format != "markdown":
        raise UsageError("a draft release is Markdown; leave --format out")
    if options.needs_version and (options.draft or options.format != "markdown"):
        raise UsageError("--next-version and --changelog take no --draft or --format")
    if options.prerelease is not None:
        if not options.needs_version:
            raise UsageError("--pre goes with --next-version or --changelog")
        if not re.fullmatch(PRERELEASE[0], options.prerelease):
            raise UsageError(f"--pre takes {PRERELEASE[1]}")
    return notes(os.environ, options)


NOTES = Command(
    name="notes",
    summary="write release notes from the git history",
    description="Print release notes for a range of commits, in sections that"
    " come from release labels, .github/release.yml, Conventional Commits or title"
    " tags. Only git is needed. If GITHUB_TOKEN is set, the labels and descriptions"
    " that the pull requests have now are used too.",
    next_step="For example: `trunkwright notes v1.0..main`. To move an entry to"
    " another heading, change its pull request's labels and run this again"
    " with GITHUB_TOKEN set.",
    run=_run,
    add_arguments=_add_arguments,
)
