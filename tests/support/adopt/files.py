"""The files that `init` writes, and a set-up that an upgrade has work to do on."""

import re
from unittest import mock

import yaml

from tests.support.programs import write
from trunkwright._cli import main
from trunkwright.adopt._templates import template

CONFIG, RULES = ".github/trunkwright.yml", ".github/merge_rules.yaml"
SCHEMA = ".github/trunkwright.schema.json"
BOT = ".github/workflows/trunkwright.yml"
LINT = ".github/workflows/trunkwright-lint.yml"
FOLDER = ".github/actions/trunkwright"
ACTION_FILE, ARCHIVE = f"{FOLDER}/action.yml", f"{FOLDER}/trunkwright.ustar"
PINNED = "example/tools/.github/actions/bot@v1"
VARIANTS = {
    "plain": [],
    "lint-notes": ["--lint", "--notes"],
    "action": ["--lint", "--notes", "--action", PINNED],
}
JOBS = "jobs: {test: {runs-on: ubuntu-latest, steps: [{run: 'true'}]}}\n"
CI = {
    ".github/workflows/ci.yml": "name: CI\non: [pull_request, push, workflow_dispatch]\n"
    + JOBS
}


def contents(directory):
    files = (p for p in (directory / ".github").rglob("*") if p.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}


def bot_workflow(directory):
    return yaml.load((directory / BOT).read_text(), yaml.BaseLoader)


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new, 1))


def _older(name):
    """Today's template, with an older heading and without the bot's later jobs."""
    text = re.sub("Keep the names.*", "Keep its name.", template(name))
    text = re.sub(r"(?m)^<<if_freeze>>.*\n", "", text)
    return text.partition("\n  # The schedule can be hours late.")[0]


def write_older(directory, variant="plain"):
    """Run `init` in the current folder, as a release with other templates would."""
    write(directory, CI)
    with mock.patch("trunkwright.adopt._init.template", _older):
        assert main(["init", *VARIANTS[variant]]) == 0
