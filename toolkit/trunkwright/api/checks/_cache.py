"""Keeps each file's findings until a fact that they rest on has changed.

It is in the user's cache folder and never in a checkout, so that a pull request cannot
bring results of its own. A cache that cannot be read or written is done without.
The code that checks is imported late, since most runs need none of it.
"""

import contextlib
import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trunkwright.api.analysis import (
    CYCLE,
    Fact,
    Layout,
    Project,
    Unreadable,
    WorkTree,
    digest,
    look_up,
    stamp,
)
from trunkwright.api.checks._findings import Checked, Result

# With fewer files, a check is as quick as a look at the cache.
_LEAST_FILES = 20
_MOST_PROJECTS = 50
_SECOND = 10**9


def _key(project: Project) -> str:
    """Return a hash of the settings and of the code that checks."""
    files = WorkTree()
    code = files.read_all(files.python_files(Path(__file__).parents[1], own_only=False))
    return digest(b"".join([ascii((project, sys.version)).encode(), *code.values()]))


def _location(project: Project) -> Path | None:
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    above = (project.root, *project.root.parents)
    checkout = next(
        (folder for folder in above if (folder / ".git").exists()), project.root
    )
    folder = (home / "trunkwright/api").resolve()
    if not home.is_absolute() or any(
        p.is_relative_to(checkout) for p in (home, folder)
    ):
        return None
    return folder / f"{digest(os.fsencode(project.root))}.json"


class _Cache:
    def __init__(self, layout: Layout, file: Path) -> None:
        self._layout, self._file, self._key = layout, file, _key(layout.project)
        self._opened_at = time.time_ns()
        # While a file has the same stamp, its content need not be read.
        self._stamps: dict[str, Sequence[int]] = {}
        self.checked, self.needs_saving = Checked(), False
        with contextlib.suppress(
            OSError, ValueError, LookupError, TypeError, AttributeError
        ):
            stored = json.loads(file.read_bytes())
            if stored["key"] == self._key:
                self.checked = self._still_true(stored)

    def _settled_stamp(self, path: str) -> Sequence[int]:
        """Return the file's stamp, or none if it is so new that a second write could
        get the same one.
        """
        found = stamp(path)
        # Some file systems keep only every other second.
        margin = _SECOND // 20 if found and found[0] % _SECOND else 2 * _SECOND
        return found if found and max(found[:2]) < self._opened_at - margin else ()

    def _value(
        self, fact: Fact, old: str | None, stamps: dict[str, list[int]]
    ) -> str | None:
        if fact[0] != "text":
            return look_up(self._layout, fact)
        path = fact[1]
        now = self._stamps[path] = self._settled_stamp(path)
        if now and list(now) == stamps.get(path):
            return old
        self.needs_saving |= bool(now)
        try:
            return digest(self._layout.files.read(path))
        except Unreadable:
            return None

    def _worked_out_again(self, facts: list[Fact]) -> Checked:
        from trunkwright.api.analysis import Index

        index, checked = Index(self._layout), Checked()
        for fact in facts:
            index.work_out(fact)
        grounds = index.reads.grounds
        checked.grounds |= {fact: on for fact, on in grounds.items() if CYCLE not in on}
        checked.values = {
            fact: value
            for fact, value in index.reads.values.items()
            if CYCLE not in grounds.get(fact, ())
        }
        return checked

    def _still_true(self, stored: Any) -> Checked:
        facts: list[Fact] = list(map(tuple, stored["facts"]))
        old = dict(zip(facts, stored["values"], strict=True))
        grounds = {facts[n]: [facts[g] for g in on] for n, on in stored["grounds"]}
        now, stamps = Checked(), stored["stamps"]
        now.values = {
            f: self._value(f, old[f], stamps) for f in facts if f not in grounds
        }
        changed = {
            f for f, value in now.values.items() if value is None or value != old[f]
        }
        now.grounds = {f: on for f, on in grounds.items() if changed.isdisjoint(on)}
        now.values |= {fact: old[fact] for fact in now.grounds}
        if doubtful := [fact for fact in grounds if fact not in now.grounds]:
            now.add(self._worked_out_again(doubtful))
            changed.update(f for f in doubtful if now.values.get(f) != old[f])
        self.needs_saving |= bool(changed)
        for path, (rows, numbers) in stored["results"].items():
            if changed.isdisjoint(rests_on := [facts[number] for number in numbers]):
                now.results[path] = Result(rows, rests_on)
        return now

    def save(self) -> None:
        from trunkwright._atomic_write import write_atomically

        checked, numbers = self.checked, dict[Fact, int]()

        def numbered(facts: Any) -> list[int]:
            return [numbers.setdefault(fact, len(numbers)) for fact in facts]

        results = {
            path: (rows, numbered(facts))
            for path, (rows, facts) in checked.results.items()
            if CYCLE not in facts
        }
        grounds = [
            (numbers[f], numbered(on))
            for f, on in checked.grounds.items()
            if f in numbers
        ]
        paths = (fact[1] for fact in numbers if fact[0] == "text")
        stored = {
            "key": self._key,
            "facts": list(numbers),
            "values": [checked.values[fact] for fact in numbers],
            "grounds": grounds,
            "stamps": {p: self._stamps.get(p) or self._settled_stamp(p) for p in paths},
            "results": results,
        }
        folder = self._file.parent
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._file, json.dumps(stored, separators=(",", ":")).encode())
        for old in sorted(folder.glob("*.json"), key=os.path.getmtime)[
            :-_MOST_PROJECTS
        ]:
            old.unlink()


def check(layout: Layout, paths: Sequence[str], with_cache: bool = False) -> Checked:
    """Apply the static rules to the files. The result may hold other files too."""
    file = with_cache and len(paths) >= _LEAST_FILES and _location(layout.project)
    cache = _Cache(layout, file) if file else None
    checked = cache.checked if cache else Checked()
    if unknown := [path for path in paths if path not in checked.results]:
        from trunkwright.api.checks._static import check_all

        checked.add(check_all(layout, unknown))
    is_news = any(CYCLE not in checked.results[path].facts for path in unknown)
    if cache and (is_news or cache.needs_saving):
        with contextlib.suppress(OSError):
            cache.save()
    return checked
