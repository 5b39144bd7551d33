"""Finds the workflows of a checkout."""

import functools
import re
from pathlib import Path

from trunkwright import _paths
from trunkwright.settings import Problem, Workflow, read_workflow

# One command asks for the workflows several times, and YAML is slow to read.
_read_once = functools.lru_cache(maxsize=1024)(read_workflow)


def name_pattern(name: str) -> str:
    """Escape a name for `workflow_run`, which reads patterns and fails on a bare `C++`."""
    return re.sub(r"([\\*?+\[\]!])", r"\\\1", name)


def find_workflows(root: Path) -> tuple[list[Workflow], list[Problem]]:
    workflows = [
        _read_once(file.name, file.read_bytes())
        for file in sorted((root / _paths.WORKFLOWS).glob("*"))
        if file.suffix in (".yml", ".yaml") and file.is_file()
    ]
    return workflows, [problem for w in workflows for problem in w.problems]


def find_ci(root: Path) -> list[Workflow]:
    """Return the workflows that are not the bot's own."""
    return [w for w in find_workflows(root)[0] if w.file not in _paths.OWN_WORKFLOWS]
