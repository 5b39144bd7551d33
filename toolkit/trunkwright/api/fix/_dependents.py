"""Who else is affected when a module's `__all__` changes.

A new `__all__` narrows what `import *` gives, and a new entry widens it. Either can
break another module, so the fixer asks here first. The search is on text, which errs
on the side of caution.
"""

import builtins
import functools
import re
from collections import defaultdict
from pathlib import Path

from trunkwright.api.analysis._index import Index
from trunkwright.api.analysis._layout import stem_of
from trunkwright.api.analysis._module import Module, Origin

# It starts with a literal, so it rules most files out quickly.
_STAR_END = rb"import[\s\\]*\*"
_STAR = re.compile(rb"\bfrom[ \t]*(\.*)[ \t]*([\w.]*?)[ \t]*\b" + _STAR_END)
_FROM = (
    r"from\s+(?:\.+|[\w.]*\b{module})\s+import\s+(?:\([^)]*|(?:.*\\\r?\n)*.*)\b{name}\b"
)
_OWN_IMPORT = r"(?:import|from\s+\S+\s+import)\s[^#]*(?<![\w.]){name}\s*(?:,|#|$)"


class Dependents:
    def __init__(self, index: Index) -> None:
        self._index = index
        # The fixer asks about each name of a module in turn.
        self.star_importers = functools.cache(self._star_importers)
        self._texts_near = functools.cache(self._read_texts_near)

    @property
    def _contents(self) -> dict[Path, bytes]:
        return self._index.contents(self._index.layout.project.root)

    @functools.cached_property
    def _star_imports(self) -> dict[Path, dict[Path, int]]:
        """For each module's stem, the files that star-import it, and on which line."""
        found: dict[Path, dict[Path, int]] = defaultdict(dict)
        by_name = defaultdict(list)
        for path, content in self._contents.items():
            if not re.search(_STAR_END, content):
                continue
            for match in _STAR.finditer(content):
                line = content.count(b"\n", 0, match.start()) + 1
                dotted = match[2].decode()
                if stem := self._index.layout.locate(
                    path.parent, len(match[1]), dotted
                ):
                    found[stem][path] = line
                else:
                    by_name[dotted].append((path, line))
        # A test or a sister package imports from a root that is not its own.
        tails = {dotted.rpartition(".")[2] for dotted in by_name}
        for path in (p for p in self._contents if stem_of(p).name in tails):
            found[stem_of(path)].update(
                by_name.get(self._index.layout.module_name(path), ())
            )
        return found

    def _star_importers(self, path: Path) -> dict[Path, int]:
        """Directly, or through other star imports."""
        importers: dict[Path, int] = {}
        queue = [path]
        while queue:
            for importer, line in self._star_imports.get(
                stem_of(queue.pop()), {}
            ).items():
                if importer not in importers and importer != path:
                    importers[importer] = line
                    queue.append(importer)
        return importers

    def _read_texts_near(self, module: str) -> list[str]:
        word = module.encode()
        contents = self._contents.items()
        return [
            c.decode(errors="replace")
            for p, c in contents
            if word in c or module in p.parts
        ]

    def _is_taken_from(self, path: Path, name: str) -> bool:
        """Whether any file may say `module.name` or `from module import name`."""
        module = re.escape(stem_of(path).name)
        use = re.compile(
            rf"\b{module}\.{name}\b|" + _FROM.format(module=module, name=name)
        )
        alias = re.compile(rf"\b{module}\s+as\s+(\w+)")
        return any(
            use.search(text) or any(f"{a}.{name}" in text for a in alias.findall(text))
            for text in self._texts_near(stem_of(path).name)
            if name in text
        )

    def needs(self, path: Path, name: str) -> bool:
        """Whether some module relies on getting `name` by a star import of this one."""
        for importer in self.star_importers(path):
            text = self._contents[importer].decode(errors="replace")
            first_use = (
                re.search(rf"(?m)^.*\b{name}\b.*", text) if name in text else None
            )
            if first_use is None:
                if self._is_taken_from(importer, name):
                    return True
            elif not re.match(_OWN_IMPORT.format(name=name), first_use[0]):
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
        stem = stem_of(path)
        word = stem.name.encode()
        for other, content in self._contents.items():
            if other == path or b"__all__" not in content or word not in content:
                continue
            text = content.decode(errors="replace")
            names = [
                re.escape(stem.name),
                *re.findall(rf"\b{re.escape(stem.name)}\s+as\s+(\w+)", text),
            ]
            use = rf"\b(?:{'|'.join(names)})(?:\.|\s+import\s+(?:\([^)]*|.*)\b)__all__"
            if re.search(use, text) and other not in self.star_importers(path):
                return other
        return None
