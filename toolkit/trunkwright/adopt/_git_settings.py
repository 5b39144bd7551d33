"""Finds the git settings that would keep our files from reaching a runner."""

from collections.abc import Iterator
from pathlib import Path

from trunkwright import _git, _paths
from trunkwright.adopt._actions import ARCHIVE
from trunkwright.adopt._generated import TEMPLATES


def _rows(root: Path, width: int, paths: list[str], *command: str) -> list[list[str]]:
    names = "".join(f"{path}\0" for path in paths if (root / path).exists())
    result = _git.run(*command, "-z", "--stdin", folder=root, input=names.encode())
    fields = result.names.split("\0")[:-1]
    return [fields[start : start + width] for start in range(0, len(fields), width)]


def git_obstacles(root: Path) -> Iterator[tuple[str, str]]:
    """Yield each path, with what would happen to it and the remedy."""
    paths = [_paths.CONFIG, _paths.RULES, _paths.SCHEMA, *TEMPLATES, ARCHIVE]
    for source, line, pattern, path in _rows(root, 4, paths, "check-ignore", "-v"):
        if not pattern.startswith("!"):
            remedy = f"add it with `git add --force {path}`"
            yield path, f"git ignores it, by {source}:{line}; {remedy}"
    attributes = ("check-attr", "filter", "working-tree-encoding")
    for path, attribute, value in _rows(root, 3, [ARCHIVE], *attributes):
        if value not in ("unspecified", "unset"):
            remedy = f"add the line `/{path} -{attribute}` to the end of .gitattributes"
            yield path, f"git would change it, by `{attribute}={value}`; {remedy}"
