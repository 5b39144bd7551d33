"""`trunkwright owners`."""

from argparse import ArgumentParser, Namespace

from trunkwright.cli._command import Command


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        help="a file, or a folder, which stands for the tracked files in it",
    )


def _run(arguments: Namespace) -> int:
    from trunkwright.adopt import owners

    return owners(arguments.paths)


COMMAND = Command(
    name="owners",
    summary="show who can approve a change to some files",
    description="Print each merge rule that covers all the paths, with its approvers."
    " With `combine_rules` or `code_owners`, it groups the paths by who can"
    " approve them, and names the fewest approvals that cover them all."
    " It needs no token and no network.",
    next_step="Ask those people for a review. If the rules do not cover the paths,"
    " the exit status is 1: split the change, set `combine_rules`, or"
    " widen a rule in .github/merge_rules.yaml.",
    run=_run,
    add_arguments=_add_arguments,
)
