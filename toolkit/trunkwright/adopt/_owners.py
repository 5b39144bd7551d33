"""`trunkwright owners`: who can approve a change to these paths."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import Approvers, by_code_owners, fewest_approvals
from trunkwright.settings import (
    LOCATIONS,
    Rule,
    by_covering_rules,
    covering_rules,
    read_code_owners,
    read_rules,
)

_MOST_PATHS = 5
# Some files, and the ways to get them approved.
_Need = tuple[Sequence[str], Sequence[Approvers]]


def _files(root: Path, typed: str) -> list[str]:
    """Return the path from the repository's top; for a folder, the files in it."""
    path = Path(os.path.abspath(typed))
    path = path.parent.resolve() / path.name
    if not path.is_relative_to(root):
        raise UsageError(f"{typed} is outside the repository")
    relative = path.relative_to(root).as_posix()
    return (path.is_dir() and _checkout.tracked_files(root, relative)) or [relative]


def _who(names: Sequence[str], needed: int = 1) -> str:
    people = ", ".join(names) or "no approval needed"
    return people if needed == 1 else f"{needed} of {people}"


def _heading(paths: Sequence[str]) -> str:
    more = len(paths) - _MOST_PATHS
    return ", ".join(paths[:_MOST_PATHS]) + (f" and {more} more" if more > 0 else "")


def _choices(rules: Sequence[Rule]) -> list[Approvers]:
    return [Approvers(rule.name, rule.approved_by, rule.approvals) for rule in rules]


def _owned(root: Path, files: Sequence[str]) -> Iterator[_Need]:
    code_owners = read_code_owners(_checkout.read(root, path) for path in LOCATIONS)
    if code_owners and code_owners.fault:
        raise TrunkwrightError(f"{code_owners.path}: {code_owners.fault}")
    if code_owners:
        for names, paths in by_code_owners(code_owners, files).items():
            yield paths, [Approvers(code_owners.path, names)]


def _show(need: _Need, has_heading: bool) -> None:
    paths, choices = need
    if has_heading:
        print(_heading(paths))
    for source, names, needed in choices:
        print(f"{'  ' * has_heading}{source}: {_who(names, needed)}")
    if has_heading and not choices:
        print("  no rule covers this")


def owners(paths: Sequence[str]) -> int:
    """Run `trunkwright owners`, and return its exit status."""
    root = _checkout.find_root()
    config = FEATURES.read_config(_checkout.read(root, _paths.CONFIG))[0]
    rules, problems = read_rules(_checkout.read(root, _paths.RULES))
    if problems:
        raise TrunkwrightError("\n".join(map(str, problems)))
    files = list(dict.fromkeys(file for path in paths for file in _files(root, path)))
    groups = {tuple(covering_rules(rules, files)): files}
    if config.combine_rules:
        groups = by_covering_rules(rules, files)
    needs: list[_Need] = [(group, _choices(rules)) for rules, group in groups.items()]
    needs += _owned(root, files) if config.code_owners else ()
    for need in needs:
        _show(need, has_heading=config.combine_rules or config.code_owners)
    if () in groups:
        which = (
            "a rule is missing for some of"
            if config.combine_rules
            else "no one rule covers all"
        )
        print(f"{which} these paths", file=sys.stderr)
        return 1
    unmet = [choices for _, choices in needs if all(c.names for c in choices)]
    if len(unmet) > 1:
        print(f"Fewest approvals: {', '.join(fewest_approvals(unmet, {}))}")
    return 0
