"""What the check reports."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from trunkwright.api.analysis import Fact


class Finding(NamedTuple):
    """One thing that the check reports, with its place and its rule."""

    path: Path
    line: int
    module: str
    name: str
    rule: str
    message: str
    # The signature in each revision, for what `--signatures` finds.
    before: str = ""
    after: str = ""

    @property
    def fails(self) -> bool:
        return self.rule not in ("added", "not-compared")


class Result(NamedTuple):
    """The findings of one file, and the facts that they rest on."""

    # Each finding without its path. Rows cross processes, and go into JSON, much faster.
    rows: list[Any]
    facts: Collection[Fact]


class Checked:
    def __init__(self) -> None:
        self.results: dict[str, Result] = {}
        # The value that each fact had, as in `Reads`.
        self.values: dict[Fact, str | None] = {}
        self.grounds: dict[Fact, Collection[Fact]] = {}

    def add(self, other: "Checked") -> None:
        self.results |= other.results
        self.grounds |= other.grounds
        for fact, value in other.values.items():
            if self.values.setdefault(fact, value) != value:
                self.values[fact] = None

    def findings(self, paths: Iterable[str]) -> list[Finding]:
        """Return those in these files, sorted."""
        found = []
        for name in sorted(paths, key=lambda path: path.split(os.sep)):
            if rows := self.results[name].rows:
                path = Path(name)
                found += [Finding(path, *row) for row in rows]
        return found
