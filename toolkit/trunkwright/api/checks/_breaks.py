"""The breaks between two commits, for the release notes and for the bot."""

import os
from collections.abc import Sequence
from pathlib import Path

from trunkwright.api.analysis._project import Projects
from trunkwright.api.analysis._revision import RunGit, unpacked
from trunkwright.api.analysis._source import Source, Unreadable
from trunkwright.api.checks._since import compare_folders


def _was_readable(path: Path) -> bool:
    try:
        Source.read(path).parse()
    except Unreadable:
        return False
    return True


def _checked_within(top: Path, folders: Sequence[str]) -> list[Path]:
    """What `trunkwright api` would check, of the files in those folders."""
    configured = [
        Path(os.path.normpath(path)) for path in Projects(top).of(top).paths or ["."]
    ]
    inside = [
        path for path in configured if not path.is_absolute() and ".." not in path.parts
    ]
    pairs = ((path, Path(folder)) for path in inside for folder in folders)
    return [
        max(one, other, key=lambda path: len(path.parts))
        for one, other in pairs
        if one.is_relative_to(other) or other.is_relative_to(one)
    ]


def broken_names(
    git: RunGit, old: str, new: str, folders: Sequence[str] = ("",)
) -> list[str]:
    """A module that can no longer be read counts too. The old commit's settings hold."""
    with unpacked(git, old) as then, unpacked(git, new) as now:
        findings = compare_folders(then, now, _checked_within(then, folders), old, True)
        names = (
            f"{found.module}.{found.name}" if found.name else found.module
            for found in findings
            if found.fails
            and (found.name or _was_readable(then / found.path.relative_to(now)))
        )
        return sorted(set(names))
