"""The public modules of one revision, and their public names."""

import ast
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from trunkwright.api.analysis import (
    Files,
    Index,
    Module,
    Source,
    Unreadable,
    is_within,
    select,
)


class PublicModule:
    """A public module, which is read only when it is needed."""

    def __init__(self, file: str, index: Index) -> None:
        self.file, self.index = file, index

    @functools.cached_property
    def path(self) -> Path:
        return Path(self.file)

    @functools.cached_property
    def module(self) -> Module | Unreadable:
        return self.index.module(self.path)

    @functools.cached_property
    def names(self) -> dict[str, int]:
        """Its public names, with the line of each."""
        module = self.module
        if not isinstance(module, Module):
            return {}
        if module.listing is None:
            return {name: module.bindings[name].line for name in module.exported}
        entries = module.listing.entries.items()
        return {name: entry.line for name, entry in entries if module.may_have(name)}

    @property
    def has_computed_entries(self) -> bool:
        listing = self.module.listing if isinstance(self.module, Module) else None
        return bool(listing and listing.computed)

    def may_be_public(self, name: str) -> bool:
        module = self.module
        if not isinstance(module, Module):
            return True
        if module.listing is None:
            return not name.startswith("_") and module.may_have(name)
        return module.may_have(name) and module.listing.may_list(name)


PublicModules = dict[str, PublicModule]


class PublicApi:
    """The public modules of one revision, by their dotted names."""

    def __init__(
        self,
        files: Files,
        named: Sequence[Path],
        top: Path,
        outline: Callable[[Source], ast.Module],
    ) -> None:
        self.files = files
        self.modules: PublicModules = {}
        self.indexes: list[Index] = []
        for layout, paths in select(files, named, top).items():
            self.indexes.append(index := Index(layout, outline))
            # A .py file comes last, to win over its stub.
            for path in sorted(paths, key=lambda path: path.endswith(".py")):
                self.modules[layout.module_name(path)] = PublicModule(path, index)

    def index_for(self, path: Path) -> Index:
        """Return the index of the innermost project around the path, or else the first index."""

        def depth(index: Index) -> int:
            root = index.layout.project.root
            return len(root.parts) * is_within(path, root)

        return max(self.indexes, key=depth)
