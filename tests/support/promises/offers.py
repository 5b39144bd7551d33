"""Reads what a command or an action offers today."""

import re

import pytest
import yaml

from tests.support.programs import ROOT


def words(text):
    return set(re.findall(r"[\w-]+", text))


def usage(main, capsys, *command):
    """The flags and the choices in the command's usage line."""
    with pytest.raises(SystemExit) as ending:
        main([*command, "--help"])
    assert ending.value.code == 0
    return words(capsys.readouterr().out.partition("\n\n")[0])


def action(name):
    return yaml.safe_load((ROOT / ".github/actions" / name / "action.yml").read_text())


def assert_takes_inputs(name, defaults):
    """A workflow that gives just these inputs still works. None is a required one."""
    inputs = action(name).get("inputs", {})
    assert {key: inputs[key].get("default") for key in defaults} == defaults
    assert not any(inputs[key].get("required") for key in inputs.keys() - defaults)


def assert_holds(today, stored):
    """Today's JSON has all that was stored. An object may have gained keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(today[key], value)
    elif isinstance(stored, list):
        for pair in zip(today, stored, strict=True):
            assert_holds(*pair)
    else:
        assert today == stored
