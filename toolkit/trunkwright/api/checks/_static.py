"""The rules that need only read the code. `_RULES` lists their functions."""

from collections.abc import Iterator
from pathlib import Path

from trunkwright.api.analysis import Binding, Index, Listing, Module, Unreadable
from trunkwright.api.checks._finding import Finding

# line, name, rule, message
_Violation = tuple[int, str, str, str]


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
