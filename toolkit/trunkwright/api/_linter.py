"""Runs one linter for lintrunner. A linter that cannot start is a finding, with its cause.

Users have committed a `.lintrunner.toml` that runs this module by name, so it cannot move.
"""

import argparse
import configparser
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from trunkwright.api.analysis import WorkTree, pyproject_table
from trunkwright.api.output import wait_for_other_linters

# Files are passed in batches, to stay within the limit on a command's length.
_BATCH = 2000
_MOST_QUOTED = 4000
_PLACE = r"(?P<path>.+?):(?P<line>\d+):(?:(?P<char>\d+):)?(?:\d+:\d+:)?"


def _mypy_settings() -> Mapping[str, object]:
    """Return mypy's settings from the first file that has any, in mypy's own order."""
    for name in ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"):
        if name == "pyproject.toml":
            if isinstance(table := pyproject_table(Path.cwd(), "tool", "mypy"), dict):
                return table
            continue
        parser = configparser.RawConfigParser()
        parser.read(name, encoding="utf-8-sig")
        if parser.has_section("mypy"):
            return parser["mypy"]
    return {}


def _in_batches(paths: Sequence[str]) -> list[Sequence[str]]:
    return [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]


def _for_mypy(paths: Sequence[str]) -> list[Sequence[str]]:
    """Return the batches of files to name to mypy, which checks a named file even if
    its settings exclude it.
    """
    settings = _mypy_settings()
    if any(key in settings for key in ("files", "packages", "modules")):
        return [[]]
    exclude = settings.get("exclude") or []
    patterns = exclude if isinstance(exclude, list) else [str(exclude).strip()]
    return _in_batches(
        [
            path
            for path in paths
            if not any(
                re.search(p, Path(os.path.relpath(path)).as_posix()) for p in patterns
            )
        ]
    )


class _Linter(NamedTuple):
    arguments: tuple[str, ...]
    finding: str
    # The exit statuses with which it has done its work.
    statuses: Sequence[int] = (0, 1)
    runs: Callable[[Sequence[str]], list[Sequence[str]]] = _in_batches
    # It is run on the whole project, since only then does it skip its excluded folders.
    sees_all: bool = False


_LINTERS = {
    "ruff": _Linter(
        ("check", "--no-fix", "--force-exclude", "--quiet", "--output-format=concise"),
        rf"{_PLACE} (?P<name>[\w-]+):? (?:\[\*\] )?(?P<description>.*)",
    ),
    "mypy": _Linter(
        ("--no-pretty", "--no-color-output", "--show-error-codes"),
        rf"{_PLACE} error: (?P<description>.*?)(?:  \[(?P<name>[\w-]+)\])?",
        runs=_for_mypy,
    ),
    "flake8": _Linter(
        ("--format=default", "--color=never"),
        rf"{_PLACE} (?P<name>[A-Z]+\d+) (?P<description>.*)",
        runs=lambda paths: [["."]],
        sees_all=True,
    ),
    "pylint": _Linter(
        ("--output-format=text", "--msg-template={path}:{line}: {symbol} {msg}"),
        rf"{_PLACE} (?P<name>[\w-]+) (?P<description>.*)",
        statuses=range(0, 32, 2),
    ),
    "isort": _Linter(
        ("--check-only", "--filter-files"),
        r"ERROR: (?P<path>.+?) (?P<description>Imports are incorrectly sorted.*)",
    ),
}


def _failure(tool: str, cause: str) -> dict[str, object]:
    return {
        "name": "command-failed",
        "description": f"{tool} could not do its work:\n{cause}",
    }


def _run(tool: str, paths: Sequence[str]) -> Iterator[dict[str, object]]:
    linter = _LINTERS[tool]
    result = subprocess.run(
        [sys.executable, "-P", "-m", tool, *linter.arguments, *paths],
        env=os.environ
        | {"NO_COLOR": "1", "FORCE_COLOR": "", "PYTHONIOENCODING": "utf-8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    matches = (
        re.fullmatch(linter.finding, line) for line in result.stdout.splitlines()
    )
    findings = [match.groupdict() for match in matches if match]
    if result.returncode not in linter.statuses or (result.returncode and not findings):
        said = result.stdout.strip()[-_MOST_QUOTED:]
        yield _failure(tool, said or f"It exited with {result.returncode}.")
    # Its own settings say which findings it lets pass.
    for found in findings if result.returncode else ():
        places = {key: int(found[key]) for key in ("line", "char") if found.get(key)}
        name, path = found.get("name") or tool, os.path.realpath(found["path"])
        yield {
            "name": name,
            "path": path,
            "description": found["description"],
            **places,
        }


def _messages(tool: str, paths: Sequence[str]) -> Iterator[dict[str, object]]:
    linter, named = _LINTERS[tool], {None, *map(os.path.realpath, paths)}
    try:
        for batch in linter.runs(
            [os.path.join(os.curdir, os.path.relpath(p)) for p in paths]
        ):
            yield from (
                m
                for m in _run(tool, batch)
                if not linter.sees_all or m.get("path") in named
            )
    except (OSError, ValueError, configparser.Error, re.error) as error:
        yield _failure(tool, str(error))


def _after_the_patches(tool: str, paths: Sequence[str]) -> list[dict[str, object]]:
    """Return the linter's findings, checked again if `lintrunner -a` has patched the
    files meanwhile.
    """
    before = WorkTree().read_all(paths)
    if messages := list(_messages(tool, paths)):
        wait_for_other_linters(only_with="--format=lintrunner")
        if WorkTree().read_all(paths) != before:
            return list(_messages(tool, paths))
    return messages


if __name__ == "__main__":
    parser = argparse.ArgumentParser(fromfile_prefix_chars="@")
    parser.add_argument("tool", choices=_LINTERS)
    parser.add_argument("paths", nargs="*")
    given = parser.parse_args()
    for message in _after_the_patches(given.tool, given.paths):
        print(json.dumps({"code": given.tool.upper(), "severity": "error", **message}))
