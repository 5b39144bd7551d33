"""Finds the calls that one signature accepted, and that another refuses or misreads."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from trunkwright.api.signatures._names import Namespace
from trunkwright.api.signatures._signature import Callee, Parameter, Passing, Signature

# A change is its rule, its parameter, and what happened.
_Change = tuple[str, Parameter, str]
_KEPT_BY_A_DECORATOR = ("parameter-kind", "parameter-moved")


class Break(NamedTuple):
    rule: str
    # Dotted, below its module: `Client.send`.
    name: str
    # The rest of a sentence that starts with the name.
    what: str
    before: str
    after: str
    namespace: Namespace
    line: int


def _successors(old: Signature, new: Signature) -> dict[str, Parameter]:
    """Return the parameter that takes each old one's place, by name or else by position."""
    named = {p.name: p for p in new.parameters if not p.is_variadic}
    found = {
        p.name: named[p.name]
        for p in old.parameters
        if p.by_keyword and p.name in named
    }
    for one, other in zip(old.positional, new.positional, strict=False):
        if one.name not in found and (other.name not in found or not one.by_keyword):
            found[one.name] = other
    return found


def _is_swallowed(parameter: Parameter, old: Signature, new: Signature) -> bool:
    if parameter.is_variadic:
        return new.takes(parameter.passing)
    if parameter.by_keyword and not new.takes(Passing.MORE_KEYWORDS):
        return False
    return not parameter.by_position or (
        new.takes(Passing.MORE_POSITIONS)
        and old.positional.index(parameter) >= len(new.positional)
    )


def _changes_to(
    was: Parameter, now: Parameter, old: Signature, new: Signature
) -> Iterator[_Change]:
    label = f"the parameter `{was.name}`"
    if was.by_keyword and was.name != now.name:
        yield "parameter-renamed", now, f"has renamed {label} to `{now.name}`"
        return
    if was.by_position > now.by_position or was.by_keyword > now.by_keyword:
        yield "parameter-kind", now, f"has made {label} {now.passing.value}"
    elif was.by_position:
        before, after = old.positional.index(was) + 1, new.positional.index(now) + 1
        if before != after:
            yield "parameter-moved", now, f"has moved {label} from position {before} to {after}"
    if was.default and not now.default:
        yield "parameter-required", now, f"now requires {label}"
    elif was.default and now.default and was.default.differs_from(now.default):
        values = f"from `{was.default.shown}` to `{now.default.shown}`"
        yield "default-changed", now, f"has changed the default of `{was.name}` {values}"


def _changes(old: Signature, new: Signature) -> Iterator[tuple[Parameter, _Change]]:
    successors = _successors(old, new)
    for was in old.parameters:
        if was.name.startswith("_") and was.by_keyword and was.default:
            continue
        if now := successors.get(was.name):
            # A required `_unused` is only ever given by position.
            is_nameless = was.name.startswith("_") and was.name != now.name
            if not is_nameless:
                yield from ((was, change) for change in _changes_to(was, now, old, new))
        elif not _is_swallowed(was, old, new):
            yield was, (
                "parameter-removed",
                was,
                f"no longer has the parameter `{was.label}`",
            )
    taken = {parameter.name for parameter in successors.values()}
    for now in new.parameters:
        if now.is_required and now.name not in taken:
            yield now, (
                "parameter-required",
                now,
                f"has a new required parameter `{now.name}`",
            )


def _breaks(name: str, old: Signature, new: Signature) -> list[Break]:
    """Return the breaks between two signatures, but none of a parameter that a new
    decorator names.
    """
    if not (changes := list(_changes(old, new))):
        return []
    before, after = ({ast.unparse(d) for d in s.decorators} for s in (old, new))
    words = set(re.findall(r"\w+", " ".join(after - before).replace("-", "_")))
    words |= {word.lstrip("_") for word in words}
    keeps_positions = any("positional" in text.lower() for text in after - before)
    breaks = []
    for subject, (rule, where, what) in changes:
        is_excused = rule != "default-changed" and subject.name in words
        if not (is_excused or keeps_positions and rule in _KEPT_BY_A_DECORATOR):
            place = new if rule == "parameter-removed" else where
            texts = old.text(name), new.text(name)
            breaks.append(Break(rule, name, what, *texts, place.namespace, place.line))
    return breaks


def broken_calls(name: str, old: Callee, new: Callee) -> Iterator[Break]:
    """Yield the calls that break, holding each old signature against the nearest new one."""
    offered = list(new.promised)
    if new.implementation and not old.overloads:
        offered.append(new.implementation)
    for signature in old.promised:
        yield from min((_breaks(name, signature, other) for other in offered), key=len)
