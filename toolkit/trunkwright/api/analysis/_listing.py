"""What is known of the value of an `__all__`."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

# A list or a tuple that is written out in the source.
Literal = ast.List | ast.Tuple


@dataclass(frozen=True)
class Entry:
    line: int
    # It is listed whichever way the module's branches go.
    is_certain: bool = True
    # It is written in this file, not taken from another module's list.
    is_own: bool = True
    repeated_at: int | None = None


@dataclass(frozen=True)
class ComputedEntry:
    """What is known of entries that are computed at import."""

    prefix: str = ""
    among: frozenset[str] | None = None
    # They name instances of some class, which a plain `def` or `class` is not.
    are_instances: bool = False

    def may_hold(self, name: str, is_plain_definition: bool) -> bool:
        is_among = self.among is None or name in self.among
        is_ruled_out = self.are_instances and is_plain_definition
        return name.startswith(self.prefix) and is_among and not is_ruled_out


ANY_STRING = frozenset({ComputedEntry()})


@dataclass(frozen=True)
class Listing:
    """What reading a module tells of its `__all__`."""

    entries: Mapping[str, Entry] = field(default_factory=dict)
    computed: frozenset[ComputedEntry] = frozenset()
    # list or tuple; None where that is not known.
    kind: type | None = None
    # A name added to each of these literals is listed on every path.
    literals: tuple[Literal, ...] = ()
    removed: frozenset[str] = frozenset()
    # The module has an `__all__` whichever way its branches go.
    is_everywhere: bool = True
    # A library makes it, from the names that it imports on demand.
    is_generated: bool = False

    def may_list(self, name: str, is_plain_definition: bool = False) -> bool:
        computed = (
            entry.may_hold(name, is_plain_definition) for entry in self.computed
        )
        return name in self.entries or any(computed)

    def plus(self, *others: "Listing") -> "Listing":
        entries = dict(self.entries)
        for other in others:
            for name, entry in other.entries.items():
                first = entries.get(name)
                if first and first.is_certain:
                    is_repeat = entry.is_certain and (first.is_own or entry.is_own)
                    entry = (
                        replace(first, repeated_at=entry.line) if is_repeat else first
                    )
                entries[name] = entry
        return replace(
            self,
            entries=entries,
            computed=self.computed.union(*(other.computed for other in others)),
            literals=next(
                (part.literals for part in (self, *others) if part.literals), ()
            ),
        )

    def without(self, name: str) -> "Listing":
        entries = dict(self.entries)
        if (entry := entries.pop(name, None)) and entry.repeated_at:
            entries[name] = replace(entry, repeated_at=None)
        return replace(self, entries=entries, removed=self.removed | {name})

    def with_each(self, **changes: bool | int | None) -> "Listing":
        entries = {n: replace(e, **changes) for n, e in self.entries.items()}  # type: ignore[arg-type]
        return replace(self, entries=entries)

    def either(self, other: "Listing") -> "Listing":
        """Return the value after a branch that gave this or the other."""
        entries = {}
        for name, entry in {**other.entries, **self.entries}.items():
            pair = [side.entries.get(name) for side in (self, other)]
            entries[name] = replace(
                entry,
                is_certain=all(e and e.is_certain for e in pair),
                repeated_at=next(
                    (e.repeated_at for e in pair if e and e.repeated_at), None
                ),
            )
        literals = (
            (*self.literals, *other.literals)
            if self.literals and other.literals
            else ()
        )
        return Listing(
            entries,
            self.computed | other.computed,
            self.kind if self.kind is other.kind else None,
            tuple(dict.fromkeys(literals)),
            self.removed | other.removed,
            self.is_everywhere and other.is_everywhere,
        )


UNKNOWN = Listing(computed=ANY_STRING)
