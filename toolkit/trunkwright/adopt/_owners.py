"""`trunkwright owners`: who can approve a change to these paths."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.settings._rules import covering_rules, read_rules


def _files(root: Path, typed: str) -> list[str]:
    """The path from the repository's top; for a folder, the files in it."""
    path = Path(os.path.abspath(typed))
    path = path.parent.resolve() / path.name
    if not path.is_relative_to(root):
        raise UsageError(f"{typed} is outside the repository")
    relative = path.relative_to(root).as_posix()
    return (path.is_dir() and _checkout.tracked_files(root, relative)) or [relative]


def owners(paths: Sequence[str]) -> int:
    root = _checkout.find_root()
    rules, problems = read_rules(_checkout.read(root, _paths.RULES))
    if problems:
        raise TrunkwrightError("\n".join(map(str, problems)))
    covering = covering_rules(rules, (f for path in paths for f in _files(root, path)))
    for rule in covering:
        print(f"{rule.name}: {', '.join(rule.approved_by) or 'no approval needed'}")
    if not covering:
        print("no one rule covers all these paths", file=sys.stderr)
    return 0 if covering else 1
