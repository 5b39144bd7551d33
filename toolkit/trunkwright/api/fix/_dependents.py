"""Who else is affected when a module's `__all__` changes.

A new `__all__` narrows what `import *` gives, and a new entry widens it. Either can
break another module, so the fixer asks here first.
"""

import builtins
import functools
import re
from pathlib import Path

from trunkwright.api.analysis import Importers, Index, Module, Origin, stem_of

_OWN_IMPORT = r"(?:import|from\s+\S+\s+import)\s[^#]*(?<![\w.]){name}\s*(?:,|#|$)"


class Dependents:
    def __init__(self, index: Index) -> None:
        self._index = index
        # The fixer asks about each name of a module in turn.
        self._taken_from = functools.cache(self._names_taken_from)
        self._first_uses = functools.cache(self._first_line_with_each_word)

    @functools.cached_property
    def _importers(self) -> Importers:
        layout = self._index.layout
        return Importers(layout, self._index.contents(str(layout.project.root)))

    def star_importers(self, path: Path) -> dict[Path, int]:
        return self._importers.star_importers(path)

    def _names_taken_from(self, path: Path) -> set[str]:
        takers = self._importers.takers(stem_of(path), None)
        return set[str]().union(*(names for _, names in takers))

    def _first_line_with_each_word(self, path: Path) -> dict[str, str]:
        lines = self._importers.contents[str(path)].decode(errors="replace").split("\n")
        return {word: line for line in lines[::-1] for word in re.findall(r"\w+", line)}

    def needs(self, path: Path, name: str) -> bool:
        """Whether some module relies on getting `name` by a star import of this one."""
        for importer in self.star_importers(path):
            if (first_use := self._first_uses(importer).get(name)) is None:
                if name in self._taken_from(importer):
                    return True
            elif not re.match(_OWN_IMPORT.format(name=name), first_use):
                return True
        return False

    def would_shadow(self, path: Path, name: str) -> Path | None:
        """A star importer in which `name` already means something else."""
        for importer, star_line in self.star_importers(path).items():
            module = self._index.module(importer)
            if not isinstance(module, Module):
                return importer
            binding = module.bindings.get(name)
            if binding is None:
                is_builtin = hasattr(builtins, name) or module.has_unknown_names
                if name in module.submodules or (
                    is_builtin and name in module.source.words
                ):
                    return importer
                continue
            # What it defines for itself further down wins anyway.
            wins = (
                binding.is_definition
                and binding.is_certain
                and binding.line > star_line
            )
            if not wins and binding.origin != Origin(stem_of(path), name):
                return importer
        return None

    def reuser_of_all(self, path: Path) -> Path | None:
        """A module that uses this one's `__all__` but does not star-import its names."""
        users = map(Path, self._importers.users_of_all(stem_of(path)))
        starring = self.star_importers(path)
        return next(
            (user for user in users if user != path and user not in starring), None
        )
