"""Finds the files that take names from a module.

The search is on text, so it parses nothing, and errs towards finding too many.
"""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from trunkwright.api.analysis._layout import Layout, stem_of

# Each pattern starts with a literal, which lets the search skip ahead.
_STAR_END = re.compile(rb"import[\s\\]*\*")
_STAR = re.compile(
    rb"from(?<!\wfrom)[ \t]*(\.*)[ \t]*([\w.]*?)[ \t]*\b" + _STAR_END.pattern
)
_IMPORTED = rb"[\s\\]*import\b[\s\\]*(\((?:#[^\n]*|[^)])*+|(?:\\\r?\n|.)*+)"
_FROM_DOTS = re.compile(rb"from[ \t]*(\.+)" + _IMPORTED)
_ANOTHER_LIST = re.compile(rb"\.__all__|dir\(|__all__\s*(?:[,)#\r\n]|as\b|\Z)")
_WORD = re.compile(rb"[\w\x80-\xff]+")
# With more names than this, it is quicker to search for the module's own.
_FEW_NAMES = 4


def _after(word: bytes, rest: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"%s(?<!\w%s)%s" % (re.escape(word), re.escape(word), rest))


class Importers:
    """Searches a project's files for those that import from a module."""

    def __init__(self, layout: Layout, contents: Mapping[str, bytes]) -> None:
        self._layout, self.contents = layout, contents
        self.star_importers = functools.cache(self._star_importers)
        self._holding = functools.cache(self._files_holding)
        self._names_of = functools.cache(self._names_for)
        self._taken = functools.cache(self._taken_by)

    def _files_holding(self, word: bytes) -> set[str]:
        return {path for path, content in self.contents.items() if word in content}

    @functools.cached_property
    def _star_imports(self) -> dict[Path, dict[Path, int]]:
        """For each module's stem, the files that star-import it, and on which line."""
        found: dict[Path, dict[Path, int]] = defaultdict(dict)
        by_name = defaultdict(list)
        for path, content in self.contents.items():
            for match in _STAR.finditer(content) if _STAR_END.search(content) else ():
                line = content.count(b"\n", 0, match.start()) + 1
                folder, dotted = os.path.dirname(path), match[2].decode()
                if stem := self._layout.locate(folder, len(match[1]), dotted):
                    found[stem][Path(path)] = line
                else:
                    by_name[dotted].append((Path(path), line))
        # A test or a sister package imports from a root that is not its own.
        for path in self.contents if by_name else ():
            if importers := by_name.get(self._layout.module_name(path)):
                found[stem_of(Path(path))].update(importers)
        return found

    def direct_star_importers(self, stem: Path) -> Mapping[Path, int]:
        return self._star_imports.get(stem, {})

    def _star_importers(self, path: Path) -> dict[Path, int]:
        """Return the files that star-import the module, directly or through others."""
        importers: dict[Path, int] = {}
        queue = [path]
        while queue:
            for importer, line in self.direct_star_importers(
                stem_of(queue.pop())
            ).items():
                if importer not in importers and importer != path:
                    importers[importer] = line
                    queue.append(importer)
        return importers

    def _names_for(self, module: bytes, among: frozenset[str] | None) -> set[bytes]:
        """Return the module's name, and those that an import gives it."""
        renamed = _after(module, rb"\s+as\s+(\w+)")
        paths = self._holding(module) if among is None else among
        return {module}.union(*(renamed.findall(self.contents[path]) for path in paths))

    def _taken_by(self, path: str, stem: str, spellings: frozenset[bytes]) -> set[str]:
        content, pieces = self.contents[path], []
        for word in (word for word in spellings if word in content):
            pieces += _after(word, rb"\.(\w+)").findall(content)
            pieces += _after(word, _IMPORTED).findall(content)
            if re.search(rb"dir\((?:[\w.]*\.)?%s\)" % re.escape(word), content):
                pieces.append(b"__dir__")
        if path.startswith(stem + os.sep):
            depth = path.count(os.sep, len(stem))
            pieces += (
                n for dots, n in _FROM_DOTS.findall(content) if len(dots) == depth
            )
        return {
            word.decode(errors="replace") for word in _WORD.findall(b" ".join(pieces))
        }

    @functools.cached_property
    def _users_of_lists(self) -> frozenset[str]:
        """The files that may read another module's `__all__`."""

        def reads_one(content: bytes) -> bool:
            starts = (match.start() for match in re.finditer(b"__all__", content))
            is_named = any(
                _ANOTHER_LIST.search(content, max(n - 1, 0), n + 12) for n in starts
            )
            return is_named or (b"__all__" in content and b" dir(" in content)

        return frozenset(
            path for path, text in self.contents.items() if reads_one(text)
        )

    def users_of_all(self, stem: Path, or_dir: bool = False) -> Iterator[str]:
        """Yield the files that read the module's `__all__`, or call `dir` on it."""
        wanted = {"__all__", "__dir__"} if or_dir else {"__all__"}
        paths = self._users_of_lists
        spellings = frozenset(self._names_of(os.fsencode(stem.name), paths))
        return (
            p for p in sorted(paths) if wanted & self._taken(p, str(stem), spellings)
        )

    def takers(
        self, stem: Path, names: Collection[str] | None
    ) -> Iterator[tuple[str, set[str]]]:
        """Yield each file that imports any of the names from the module, with those.

        `module.name` counts too. None stands for any name.
        """
        start, module = os.path.join(stem, ""), os.fsencode(stem.name)
        if names is not None and len(names) <= _FEW_NAMES:
            paths = set[str]().union(*(self._holding(name.encode()) for name in names))
            # Nearly always, no other file mentions a new name.
            paths.discard(f"{stem}.py")
        else:
            inside = {path for path in self.contents if path.startswith(start)}
            paths = inside.union(*map(self._holding, self._names_of(module, None)))
        spellings = frozenset(self._names_of(module, None) if paths else ())
        for path in sorted(paths):
            taken = self._taken(path, str(stem), spellings)
            if taken := (taken if names is None else taken.intersection(names)):
                yield path, taken

    def mentions(self, word: str) -> set[str]:
        """Return the files that hold the word."""
        whole = _after(word.encode(), rb"\b")
        return {
            p for p in self._holding(word.encode()) if whole.search(self.contents[p])
        }
