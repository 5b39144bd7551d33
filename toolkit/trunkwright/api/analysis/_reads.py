"""The facts that each result rests on, so that a cache knows when to drop it."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from trunkwright.api.analysis._layout import Layout

# A fact is its kind, and what it is about. Beside the kinds of `look_up`, there are
# "text" for a file's content, and "registers" and "sets", which the index works out
# from other facts.
Fact = tuple[str, ...]
# Modules in a cycle give results that depend on which of them is read first.
CYCLE: Fact = ("cycle",)


def digest(content: bytes) -> str:
    """Return a short hash of the content."""
    return hashlib.sha256(content).hexdigest()[:24]


def stamp(path: str) -> tuple[int, ...]:
    """Return what changes whenever the file is written, with the time of the write first."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def look_up(layout: Layout, fact: Fact) -> str:
    """Return the present value of a fact about where files are."""
    match fact:
        case "root", folder:
            return layout.root_of(folder)
        case "package", root, name:
            return layout.root_with(root, name)
        case "module" | "stub" as kind, stem:
            return layout.source_file(stem, for_stub=kind == "stub")
        case "exists", path:
            return "yes" * layout.files.is_file(path)
        case "submodules", folder:
            return digest(ascii(sorted(layout.submodules(folder))).encode())
        case "folder", folder:
            paths = layout.files.python_files(folder, own_only=False)
            return digest(ascii([(path, stamp(path)) for path in paths]).encode())
    raise LookupError(fact)


class Reads:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        # The value that each fact had when it was used. None: it had two.
        self.values: dict[Fact, str | None] = {}
        # For a fact that is worked out from others, those others.
        self.grounds: dict[Fact, set[Fact]] = {}
        self._looked_up: dict[Fact, str] = {}
        self._recordings: list[set[Fact]] = [set()]

    @contextmanager
    def recording(self) -> Iterator[set[Fact]]:
        """Collect the facts that are used meanwhile, apart from any outer recording."""
        self._recordings.append(facts := set[Fact]())
        try:
            yield facts
        finally:
            self._recordings.pop()

    def use(self, facts: Iterable[Fact]) -> None:
        self._recordings[-1].update(facts)

    def note(self, fact: Fact, value: str | None) -> None:
        self._recordings[-1].add(fact)
        if self.values.setdefault(fact, value) != value:
            self.values[fact] = None

    def ask(
        self,
        kind: Literal[
            "root", "package", "module", "stub", "exists", "submodules", "folder"
        ],
        *subject: str,
    ) -> str:
        if (fact := (kind, *subject)) not in self._looked_up:
            self._looked_up[fact] = look_up(self._layout, fact)
        self.note(fact, self._looked_up[fact])
        return self._looked_up[fact]
