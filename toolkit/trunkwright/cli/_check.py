"""`trunkwright check`."""

from argparse import Namespace

from trunkwright.cli._command import Command


def _run(arguments: Namespace) -> int:
    from trunkwright.adopt import check

    return check()


COMMAND = Command(
    name="check",
    summary="find mistakes in the config and the merge rules",
    description="Validate .github/trunkwright.yml and .github/merge_rules.yaml, with"
    " CODEOWNERS and labeler.yml if the config uses them, and"
    " warn where the workflows do not suit them. It needs no token and no"
    " network.",
    next_step="Each problem is printed with its file and line. Correct it and run"
    " this again, because the bot merges nothing while the config or the rules are"
    " faulty. A warning does not make the command fail.",
    run=_run,
)
