"""The files that `init` writes, and those that earlier releases wrote.

`older` holds the output of those releases' own `init`, in a repository with the workflow
`CI`; `first` is commit f14ce4d. Each file there has only what differs from the one
before it in VARIANTS, and two files stand for the copied source. Never change them.
"""

import re
from pathlib import Path

import yaml

from tests.support.programs import write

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


def write_older(directory, release="first", variant="plain"):
    files = dict(CI)
    for layer in list(VARIANTS)[: list(VARIANTS).index(variant) + 1]:
        text = (Path(__file__).parent / f"older/{release}-{layer}.txt").read_text()
        _, *parts = re.split(r"^==> (.+)\n", text, flags=re.MULTILINE)
        files |= dict(zip(parts[::2], parts[1::2], strict=True))
    if variant == "action":
        files = {path: text for path, text in files.items() if FOLDER not in path}
    write(directory, files)
