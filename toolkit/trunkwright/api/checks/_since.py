"""`--since REF`: the public names that went, and those that came."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.api.analysis._index import Index
from trunkwright.api.analysis._module import Module
from trunkwright.api.analysis._revision import repository_root, unpack
from trunkwright.api.analysis._selection import select
from trunkwright.api.analysis._source import Unreadable
from trunkwright.api.checks._finding import Finding
from trunkwright.api.checks._static import unreadable

_Modules = dict[str, tuple[Path, Module | Unreadable]]


def _modules(named: Sequence[Path], top: Path) -> _Modules:
    modules: _Modules = {}
    for project, files in select(named, top).items():
        index = Index(project)
        # A .py file comes last, to win over its stub.
        for path in sorted(files, key=lambda path: path.suffix == ".py"):
            modules[index.layout.module_name(path)] = path, index.module(path)
    return modules


def _public_names(module: Module | Unreadable | None) -> dict[str, int]:
    if not isinstance(module, Module):
        return {}
    if module.listing is None:
        return {name: module.bindings[name].line for name in module.exported}
    entries = module.listing.entries.items()
    return {name: entry.line for name, entry in entries if module.may_have(name)}


def _may_be_public(module: Module | Unreadable | None, name: str) -> bool:
    if not isinstance(module, Module):
        return module is not None
    listing = module.listing
    if listing is None:
        return not name.startswith("_") and module.may_have(name)
    return module.may_have(name) and listing.may_list(name)


def _compare(old: _Modules, new: _Modules, ref: str) -> Iterator[Finding]:
    for dotted, (path, _) in (old | new).items():
        before, after = (
            side[dotted][1] if dotted in side else None for side in (old, new)
        )
        if isinstance(after, Unreadable):
            yield unreadable(path, dotted, after)
        known = _public_names(before)
        for name in known:
            if not _may_be_public(after, name):
                message = f"`{dotted}.{name}` was public at {ref} and is not now."
                yield Finding(path, 1, dotted, name, "removed", message)
        had_computed_entries = (
            isinstance(before, Module) and before.listing and before.listing.computed
        )
        for name, line in _public_names(after).items():
            if name not in known and not (
                had_computed_entries and _may_be_public(before, name)
            ):
                message = f"`{dotted}.{name}` is newly public since {ref}."
                yield Finding(path, line, dotted, name, "added", message)


def compare(named: Sequence[Path], ref: str) -> list[Finding]:
    folder = named[0] if named[0].is_dir() else named[0].parent
    top = repository_root(folder)
    if not all(path.is_relative_to(top) for path in named):
        raise UsageError("with --since, all the paths must be in one repository")
    with tempfile.TemporaryDirectory() as directory:
        then = Path(directory).resolve()
        unpack(top, ref, then)
        old = {
            name: (top / path.relative_to(then), module)
            for name, (path, module) in _modules(
                [then / p.relative_to(top) for p in named], then
            ).items()
        }
        return sorted(_compare(old, _modules(named, top), ref))
