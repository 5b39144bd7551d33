"""The arguments of `trunkwright affected`."""

from argparse import ArgumentParser, Namespace

from trunkwright.cli._command import Command


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--since",
        metavar="REF",
        required=True,
        help="the branch, tag or commit to compare with, such as origin/main; as in a"
        " pull request, the change starts at its merge base with HEAD",
    )
    parser.add_argument(
        "--format",
        default="text",
        choices=("text", "json"),
        help="one name a line, or one line with a JSON array (default: text)",
    )


def _run(arguments: Namespace) -> int:
    from trunkwright.affected import affected

    return affected(arguments.since, arguments.format)


AFFECTED = Command(
    name="affected",
    summary="list the packages that a change affects",
    description="Print the packages of .github/trunkwright.yml that a change touches,"
    " and all that depend on them, sorted by name. Uncommitted and untracked"
    " files count too. It needs no token and no network.",
    next_step="For example: `trunkwright affected --since origin/main`. Run the tests"
    " of the packages that it prints, or hand its JSON to a workflow's matrix.",
    run=_run,
    add_arguments=_add_arguments,
)
