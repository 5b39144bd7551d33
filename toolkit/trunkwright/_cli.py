"""The `trunkwright` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from trunkwright import __version__
from trunkwright._errors import TrunkwrightError, UsageError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="trunkwright",
        description="A merge bot for GitHub Actions, and a check of the public API.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=text, description=text, allow_abbrev=False
        )

    init = add("init", "write the bot's workflows and settings; overwrites nothing")
    init.add_argument(
        "--action",
        metavar="OWNER/REPO/PATH@REF",
        help="use the action published there, instead of a copy in this repository",
    )
    init.add_argument(
        "--lint", action="store_true", help="also set up lintrunner and its workflow"
    )
    init.add_argument(
        "--notes", action="store_true", help="also keep a draft release up to date"
    )
    add("labels", "create the labels that the config names; deletes none").add_argument(
        "action", choices=("sync",)
    )
    notes = add("notes", "write release notes; a GITHUB_TOKEN adds today's labels")
    notes.add_argument("range", metavar="FROM..TO", nargs="?")
    notes.add_argument("--format", default="markdown", choices=("markdown", "json"))
    notes.add_argument(
        "--draft",
        action="store_true",
        help="put them in a draft release; the range starts at the last release",
    )
    add("check", "validate the config and the merge rules, offline")
    add("owners", "print the rules that cover all these paths").add_argument(
        "paths", metavar="PATH", nargs="+"
    )
    add(
        "explain", "print the decision on a pull request; changes nothing"
    ).add_argument("pull_request", metavar="PR", help="its number or URL")
    add(
        "doctor",
        "try the token and the settings on the real repository; changes nothing",
    )
    add("run", "handle the Actions event that the GITHUB_* variables describe")
    _add_api_arguments(add("api", "check that __all__ lists what is public"))
    return parser


def _add_api_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="*", help="a file, a folder, or @FILE of paths")
    add("--fix", action="store_true", help="add missing names, or create __all__")
    add(
        "--format",
        default="text",
        choices=("text", "json", "github", "sarif", "lintrunner"),
    )
    add(
        "--black",
        action="store_true",
        help="for lintrunner: run black on the result too",
    )
    add(
        "--baseline",
        action="store_true",
        help="record today's findings, so only new ones fail",
    )
    add("--since", metavar="REF", help="report public names removed or added since REF")
    add(
        "--runtime",
        action="store_true",
        help="import the code and apply PyTorch's rule",
    )
    add("--allowlist", metavar="FILE", help="for --runtime: PyTorch's allowlist JSON")


def _execute(arguments: argparse.Namespace) -> int:
    # Imported late: the offline commands should not pay for PyGithub.
    if arguments.command == "run":
        from trunkwright.bot.runtime._run import run

        return run(os.environ)
    if arguments.command == "explain":
        from trunkwright.bot.runtime._explain import explain

        return explain(os.environ, arguments.pull_request)
    if arguments.command == "doctor":
        from trunkwright.doctor._command import doctor

        return doctor(os.environ)
    if arguments.command == "api":
        from trunkwright.api._command import api

        return api(arguments)
    if arguments.command == "init":
        from trunkwright.adopt._init import init

        return init(arguments.action, arguments.lint, arguments.notes)
    if arguments.command == "notes":
        from trunkwright.notes._command import notes

        return notes(os.environ, arguments.range, arguments.format, arguments.draft)
    if arguments.command == "labels":
        from trunkwright.adopt._labels import sync

        return sync(os.environ)
    if arguments.command == "owners":
        from trunkwright.adopt._owners import owners

        return owners(arguments.paths)
    from trunkwright.adopt._check import check

    return check()


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _execute(_parser().parse_args(argv))
    except (TrunkwrightError, OSError) as error:
        print(f"trunkwright: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
