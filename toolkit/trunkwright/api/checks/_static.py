"""The rules that need only read the code. `_RULES` lists their functions."""

import functools
import gc
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from trunkwright.api.analysis import (
    CYCLE,
    Binding,
    Index,
    Layout,
    Listing,
    Module,
    Project,
    Unreadable,
    WorkTree,
)
from trunkwright.api.checks._findings import Checked, Finding, Result

# A violation is its line, its name, its rule and its message.
_Violation = tuple[int, str, str, str]

# Below this many files for each, another process costs more than it saves.
_FILES_PER_PROCESS = 150
_BATCH = 20


def _malformed(index: Index, module: Module) -> Iterator[_Violation]:
    for line, what in dict.fromkeys(module.faults):
        yield line, "__all__", "malformed", (
            f"`__all__` must be a list or tuple of strings, but {what}."
        )


def _wrong_entries(index: Index, module: Module) -> Iterator[_Violation]:
    for name, entry in (module.listing or Listing()).entries.items():
        if not module.may_have(name) and not index.may_be_set_from_outside(
            module, name
        ):
            yield entry.line, name, "undefined", (
                f"`{name}` is in `__all__` but does not exist at import, so `import *`"
                " from this module raises. Define or import it, or take it off the list."
            )
        is_dunder = name.startswith("__") and name.endswith("__")
        if entry.is_own and name.startswith("_") and not is_dunder:
            yield entry.line, name, "private-listed", (
                f"`{name}` is in `__all__` but starts with `_`. Take it off the list, or"
                " give it a public name."
            )
        if entry.repeated_at:
            yield entry.repeated_at, name, "duplicate", (
                f"`{name}` is already in `__all__`, from line {entry.line}. Remove one."
            )


def _left_out(index: Index, module: Module) -> dict[str, Binding]:
    listings, path = [module.listing], module.source.path
    # A stub describes its module, whose own `__all__` is the one that runs.
    if path.suffix == ".pyi" and index.reads.ask(
        "exists", str(path.with_suffix(".py"))
    ):
        real = index.module(path.with_suffix(".py"))
        if module.listing is None or not isinstance(real, Module):
            return {}
        listings.append(real.listing)
    if module.faults or (module.listing and module.listing.is_generated):
        return {}
    names = {
        name: binding
        for name, binding in module.public_definitions.items()
        if not any(
            listing and listing.may_list(name, binding.is_plain) for listing in listings
        )
        and not module.source.is_ignored("unlisted", binding.header)
    }
    return {} if names and any(map(index.may_register, module.helpers)) else names


def _not_listed(index: Index, module: Module) -> Iterator[_Violation]:
    names = _left_out(index, module)
    if module.listing:
        for name, binding in names.items():
            yield binding.line, name, "unlisted", (
                f"The {binding.kind.value} `{name}` looks public, since it is defined in"
                " a public module and has no leading `_`, but it is not in `__all__`."
                f" List it there, or rename it `_{name}`."
            )
    elif names and not any("missing-all" in r for r in module.source.ignores.values()):
        shown = ", ".join(f"`{name}`" for name in list(names)[:5])
        shown += f" and {len(names) - 5} more" if len(names) > 5 else ""
        yield min(b.line for b in names.values()), "__all__", "missing-all", (
            f"This module defines {shown} but has no `__all__`, so all that it imports"
            " is public too. Add an `__all__`, or start those names with `_`."
        )


_RULES = (_not_listed, _malformed, _wrong_entries)


def unreadable(path: Path, module_name: str, error: Unreadable) -> Finding:
    message = f"This file cannot be read as Python: {error}."
    return Finding(path, error.line, module_name, "", "syntax-error", message)


def check_module(index: Index, module: Module) -> list[Finding]:
    source = module.source
    name = index.layout.module_name(source.path)
    return [
        Finding(source.path, line, name, subject, rule, message)
        for check in _RULES
        for line, subject, rule, message in check(index, module)
        if not source.is_ignored(rule, (line,))
    ]


def check_file(index: Index, path: Path) -> list[Finding]:
    # Unlike `index.module`, this keeps no module: few are ever imported by another.
    index.reads.ask("root", str(path.parent))
    try:
        module = index.read(index.source(path))
    except Unreadable as error:
        return [unreadable(path, index.layout.module_name(path), error)]
    return sorted(check_module(index, module))


def check_files(index: Index, paths: Sequence[str]) -> Checked:
    checked, reads = Checked(), index.reads
    for path in paths:
        with reads.recording() as facts:
            rows = [found[1:6] for found in check_file(index, Path(path))]
        checked.results[path] = Result(rows, facts)
        for fact in facts - {CYCLE}:
            checked.values[fact] = reads.values[fact]
            if fact in reads.grounds and fact not in checked.grounds:
                checked.grounds[fact] = grounds = reads.grounds[fact] - {CYCLE}
                checked.values |= {ground: reads.values[ground] for ground in grounds}
    return checked


# Filled in worker processes only, which end with the check.
@functools.cache
def _workers_index(project: Project) -> Index:
    return Index(Layout(project, WorkTree()))


def _check_in_worker(project: Project, paths: Sequence[str]) -> Checked:
    return check_files(_workers_index(project), paths)


def check_all(layout: Layout, paths: Sequence[str]) -> Checked:
    count = min(os.cpu_count() or 1, len(paths) // _FILES_PER_PROCESS)
    if count < 2:
        return check_files(Index(layout), paths)
    from concurrent.futures import ProcessPoolExecutor

    # Neighbours import each other, so they go to the same worker.
    batches = [paths[i : i + _BATCH] for i in range(0, len(paths), _BATCH)]
    whole = Checked()
    # Syntax trees hold no cycles, so looking for some is time lost.
    with ProcessPoolExecutor(count, initializer=gc.disable) as pool:
        for part in pool.map(
            functools.partial(_check_in_worker, layout.project), batches
        ):
            whole.add(part)
    # Files in an import cycle are checked again here, so that no worker's order decides
    # the result.
    cyclic = [path for path in paths if CYCLE in whole.results[path].facts]
    whole.add(check_files(Index(layout), cyclic))
    return whole
