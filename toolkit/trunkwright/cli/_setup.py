"""The commands that look after the set-up: `check`, `labels`, `doctor` and `owners`."""

import os
from argparse import ArgumentParser, Namespace

from trunkwright.cli._command import Command


def _check(arguments: Namespace) -> int:
    from trunkwright.adopt import check

    return check()


CHECK = Command(
    name="check",
    summary="find mistakes in the config and the merge rules",
    description="Validate .github/trunkwright.yml and .github/merge_rules.yaml, with"
    " CODEOWNERS and labeler.yml if the config uses them, and"
    " warn where the workflows do not suit them. It needs no token and no"
    " network.",
    next_step="Each problem is printed with its file and line. Correct it and run"
    " this again, because the bot merges nothing while the config or the rules are"
    " faulty. A warning does not make the command fail.",
    run=_check,
)


def _labels_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("sync",), help="create the missing labels")


def _labels(arguments: Namespace) -> int:
    from trunkwright.adopt import sync

    return sync(os.environ)


LABELS = Command(
    name="labels",
    summary="create the config's labels on GitHub",
    description="Create each label that .github/trunkwright.yml names and the"
    " repository lacks. No label is changed or deleted. It needs"
    " GITHUB_TOKEN, and finds the repository in GITHUB_REPOSITORY or else"
    " in the `origin` remote.",
    next_step="Run `trunkwright labels sync` again whenever you add a label to the"
    " config.",
    run=_labels,
    add_arguments=_labels_arguments,
)


def _doctor(arguments: Namespace) -> int:
    from trunkwright.doctor import doctor

    return doctor(os.environ)


DOCTOR = Command(
    name="doctor",
    summary="try the token and the settings on GitHub",
    description="Check that the bot can work in the real repository: its settings,"
    " what the token may do, the branch rules, the names of the checks, and"
    " the teams. It changes nothing. It needs GITHUB_TOKEN, and finds the"
    " repository in GITHUB_REPOSITORY or else in the `origin` remote.",
    next_step="Each problem comes with a remedy. To try the token that the bot"
    " itself gets, start the trunkwright workflow from the Actions tab with"
    " the task `doctor`.",
    run=_doctor,
)


def _owners_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="+",
        help="a file, or a folder, which stands for the tracked files in it",
    )


def _owners(arguments: Namespace) -> int:
    from trunkwright.adopt import owners

    return owners(arguments.paths)


OWNERS = Command(
    name="owners",
    summary="show who can approve a change to some files",
    description="Print each merge rule that covers all the paths, with its approvers."
    " With `combine_rules` or `code_owners`, it groups the paths by who can"
    " approve them, and names the fewest approvals that cover them all."
    " It needs no token and no network.",
    next_step="Ask those people for a review. If the rules do not cover the paths,"
    " the exit status is 1: split the change, set `combine_rules`, or"
    " widen a rule in .github/merge_rules.yaml.",
    run=_owners,
    add_arguments=_owners_arguments,
)
