"""The arguments of `trunkwright init`."""

from argparse import ArgumentParser, Namespace

from trunkwright.cli._command import Command


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--action",
        metavar="OWNER/REPO/PATH@REF",
        help="run the bot from the action that is published there; without this, it"
        " is the commit on GitHub that Trunkwright was installed from, or else an"
        " archive of Trunkwright in .github/actions/",
    )
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="bring the generated files up to date with this release, the config and"
        " the CI workflows; it shows the diff and keeps your own changes",
    )
    parser.add_argument(
        "--lint",
        action="store_true",
        help="also set up lintrunner with the __all__ check and the formatter and linters"
        " that the project uses, a baseline, and a workflow that runs it on pull requests",
    )
    parser.add_argument(
        "--pre-commit",
        action="store_true",
        help="also add the __all__ check to .pre-commit-config.yaml",
    )
    parser.add_argument(
        "--notes",
        action="store_true",
        help="also add a workflow that keeps the release notes in a draft release, or with"
        " the config's `release` key in release pull requests",
    )
    parser.add_argument(
        "--health",
        action="store_true",
        help="also add a workflow that keeps the repository's health in one issue each day,"
        " and uploads it as a page",
    )
    parser.add_argument(
        "--queue",
        action="store_true",
        help="also turn the merge queue on, and make or print the change that each CI"
        " workflow needs for it",
    )


def _run(arguments: Namespace) -> int:
    from trunkwright.adopt import add_pre_commit_hook, init, init_queue, upgrade

    run = upgrade if arguments.upgrade else init
    status = run(arguments.action, arguments.lint, arguments.notes, arguments.health)
    if arguments.pre_commit:
        status = max(status, add_pre_commit_hook())
    return max(status, init_queue()) if arguments.queue else status


INIT = Command(
    name="init",
    summary="set the bot up in this repository",
    description="Write the bot's workflows, its config and its merge rules into"
    " .github/. Without --upgrade, a workflow or a settings file that already exists"
    " is kept as it is, so it is safe to run this again. Only the first run adds a last"
    " job, which wakes the bot, to the CI workflows that it lists for trunk.",
    next_step="Next, read .github/merge_rules.yaml, commit the new files to the"
    " default branch and push. Then run `trunkwright doctor` to try the"
    " set-up on GitHub.",
    run=_run,
    add_arguments=_add_arguments,
)
