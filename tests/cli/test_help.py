import argparse

import pytest

from trunkwright import __version__
from trunkwright._cli import main
from trunkwright.cli._parser import COMMANDS


def run(capsys, *arguments):
    """The exit status and the output, however the terminal's width wraps it."""
    with pytest.raises(SystemExit) as ending:
        main(arguments)
    return ending.value.code, "".join("".join(capsys.readouterr()).split())


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_help_says_what_a_command_does_and_what_to_do_next(capsys, command):
    assert command.name + command.summary.replace(" ", "") in run(capsys, "--help")[1]
    status, output = run(capsys, command.name, "--help")
    assert status == 0
    for text in (command.description, command.next_step):
        assert text.endswith(".") and text.replace(" ", "") in output


def test_every_argument_has_help():
    parser = argparse.ArgumentParser(conflict_handler="resolve")
    for command in COMMANDS:
        if command.add_arguments:
            command.add_arguments(parser)
            assert all(action.help for action in parser._actions), command.name


def test_the_version_is_printed(capsys):
    assert run(capsys, "--version") == (0, __version__)


@pytest.mark.parametrize("arguments", ["", "merge", "labels", "api --fi"])
def test_wrong_usage_exits_with_2(capsys, arguments):
    status, output = run(capsys, *arguments.split())
    assert status == 2 and output.startswith("usage:")
