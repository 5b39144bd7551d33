"""The public modules of one revision, and their public names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trunkwright.api.analysis._index import Index
from trunkwright.api.analysis._module import Module
from trunkwright.api.analysis._selection import select
from trunkwright.api.analysis._source import Parser, Unreadable


@dataclass(frozen=True)
class PublicModule:
    path: Path
    index: Index
    module: Module | Unreadable

    @property
    def names(self) -> dict[str, int]:
        """With the line of each."""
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


def public_modules(named: Sequence[Path], top: Path, parse: Parser) -> PublicModules:
    modules = {}
    for project, files in select(named, top).items():
        index = Index(project, parse)
        # A .py file comes last, to win over its stub.
        for path in sorted(files, key=lambda path: path.suffix == ".py"):
            modules[index.layout.module_name(path)] = PublicModule(
                path, index, index.module(path)
            )
    return modules
