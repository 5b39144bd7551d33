"""The breaks between two commits, for the release notes and for the bot."""

import os
from collections.abc import Sequence
from pathlib import Path

from trunkwright.api.analysis import Commit, Files, Projects, RunGit

# Where both commits seem to be checked out. Nothing on disk is read there.
_TOP = Path(os.path.abspath("/repository"))


def _checked_within(files: Files, folders: Sequence[str]) -> list[Path]:
    """Return what `trunkwright api` would check, of the files in those folders."""
    paths = Projects(files, _TOP).of(_TOP).paths
    configured = [Path(os.path.normpath(path)) for path in paths or ["."]]
    inside = [
        path for path in configured if not path.is_absolute() and ".." not in path.parts
    ]
    pairs = ((path, Path(folder)) for path in inside for folder in folders)
    return [
        _TOP / max(one, other, key=lambda path: len(path.parts))
        for one, other in pairs
        if one.is_relative_to(other) or other.is_relative_to(one)
    ]


def broken_names(
    git: RunGit, old: str, new: str, folders: Sequence[str] = ("",)
) -> list[str]:
    """Return the public names that break between two commits, by the old one's settings.

    A module that can no longer be read counts too.
    """
    then, now = Commit(git, old, _TOP), Commit(git, new, _TOP)
    if not (paths := {path for path, _ in then.blobs.items() ^ now.blobs.items()}):
        return []
    from trunkwright.api.checks._since import Change, compare_revisions

    then.share(now, paths)
    change = Change(then, now, _TOP, paths)
    findings = compare_revisions(change, _checked_within(then, folders), old, True)
    return sorted(
        {".".join(filter(None, (f.module, f.name))) for f in findings if f.fails}
    )
