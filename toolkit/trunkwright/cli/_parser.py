"""The list of commands, and the parser that is made from it."""

from argparse import ArgumentParser

from trunkwright import __version__
from trunkwright.cli._affected import AFFECTED
from trunkwright.cli._api import API
from trunkwright.cli._bot import EXPLAIN, QUEUE, RELEASE, RUN
from trunkwright.cli._health import HEALTH
from trunkwright.cli._init import INIT
from trunkwright.cli._notes import NOTES
from trunkwright.cli._setup import CHECK, DOCTOR, LABELS, OWNERS

# In the order that `--help` shows them.
COMMANDS = (
    INIT,
    CHECK,
    LABELS,
    DOCTOR,
    OWNERS,
    AFFECTED,
    EXPLAIN,
    QUEUE,
    HEALTH,
    NOTES,
    RELEASE,
    API,
    RUN,
)


def build_parser() -> ArgumentParser:
    """Return the parser of all commands.

    What it parses has `run`, the chosen command's function.
    """
    parser = ArgumentParser(
        prog="trunkwright",
        description="A merge bot that runs in GitHub Actions, with release notes and a"
        " check that a Python package's __all__ lists what is public.",
        epilog="To adopt the bot, run `trunkwright init` in your repository."
        " `trunkwright COMMAND --help` explains a command. The exit status is 0 for"
        " success, 1 for a failure or a finding, and 2 for wrong usage.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(
        title="commands", required=True, metavar="COMMAND"
    )
    for command in COMMANDS:
        subparser = subparsers.add_parser(
            command.name,
            help=command.summary,
            description=command.description,
            epilog=command.next_step,
            allow_abbrev=False,
        )
        subparser.set_defaults(run=command.run)
        if command.add_arguments:
            command.add_arguments(subparser)
    return parser
