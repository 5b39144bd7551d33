"""What a module would hold after import, as far as reading it can tell."""

import enum
import functools
import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from trunkwright.api.analysis._listing import ANY_STRING, ComputedEntry, Listing
from trunkwright.api.analysis._source import Source

# Ways to make, and to unmake, a name that no statement shows. Each starts with a
# literal, which lets the search skip ahead.
CREATES_HIDDEN_NAMES = (
    *(
        rf"{space}\(\)(?!\s*\.\s*(?:get|items|keys|values|copy)\b)"
        for space in ("globals", "locals", "vars")
    ),
    r"exec\((?<![\w.]exec\()",
    r"modules(?<!\wmodules)(?:\[|\.get\()",
    r"import_module\(__name__",
    *("global_enum", r"\._convert_\(", "f_globals", "__globals__"),
)
_DELETES_HIDDEN_NAMES = (
    r"del\s+(?:globals|locals|vars)\(\)",
    r"globals\(\)\.(?:pop|clear)",
    r"modules\[__name__\]\s*=[^=]",
    r"delattr\(\s*[\w.]*modules\b",
)


class Kind(enum.Enum):
    """What a name is bound to."""

    FUNCTION = "function"
    CLASS = "class"
    IMPORT = "import"
    VALUE = "value"


class Origin(NamedTuple):
    """A module of the project, as a path with no suffix, or a name in it."""

    stem: Path | None
    name: str | None = None


# This is never changed, but freezing it would triple the cost of making one.
@dataclass(slots=True)
class Binding:
    """One name of a module: what it is, and where it is bound."""

    kind: Kind
    line: int
    # It exists whichever way the module's branches go.
    is_certain: bool = True
    # It belongs in an `__all__` made for this module, if its name is public.
    is_exported: bool = True
    origin: Origin | None = None
    # The lines on which a comment can silence it.
    header: tuple[int, ...] = ()
    # The value, where it is a list of names.
    names: Listing | None = None
    # The value, where it is one name.
    possible_strings: frozenset[ComputedEntry] = ANY_STRING
    # It is just what its `def` or `class` made, with no decorator.
    is_plain: bool = False
    # Calling it may add to the caller's `__all__`.
    registers: bool = False

    @property
    def is_definition(self) -> bool:
        return self.kind in (Kind.FUNCTION, Kind.CLASS)


@dataclass(frozen=True)
class Module:
    """What a module would hold after import: its names and its `__all__`."""

    source: Source
    bindings: Mapping[str, Binding]
    listing: Listing | None
    submodules: frozenset[str]
    # (line, what is wrong) for each way that `__all__` is malformed.
    faults: tuple[tuple[int, str], ...]
    # It takes names from somewhere that cannot be read.
    has_unknown_names: bool
    # Code at import goes through `__all__`, so an entry is more than a declaration.
    acts_on_listing: bool
    import_lines: tuple[int, ...]
    # What it decorates with, or calls with a definition, at the top level.
    helpers: tuple[Origin, ...]
    imported: tuple[Path, ...]

    @functools.cached_property
    def _code(self) -> str:
        return re.sub(r"\n[ \t]*#[^\r\n]*", "", "\n" + self.source.text)

    def _has_any(self, patterns: tuple[str, ...]) -> bool:
        return any(re.search(pattern, self._code) for pattern in patterns)

    @functools.cached_property
    def may_have_hidden_names(self) -> bool:
        """Whether it may hold names that reading it does not show."""
        return self.has_unknown_names or self._has_any(CREATES_HIDDEN_NAMES)

    @functools.cached_property
    def _bound_by_global_or_walrus(self) -> frozenset[str]:
        declared = re.findall(r"global\s+((?:\w+[ \t]*,[\s\\]*)*\w+)", self._code)
        assigned = re.findall(r"\b(\w+)\s*:=", self._code) if ":=" in self._code else []
        return frozenset(re.findall(r"\w+", " ".join(declared + assigned)))

    @functools.cached_property
    def _deletes_hidden_names(self) -> bool:
        return self._has_any(_DELETES_HIDDEN_NAMES)

    def may_have(self, name: str) -> bool:
        return (
            name in self.bindings
            or name in self.submodules
            or name in ("__doc__", "__name__", "__file__", "__path__", "__all__")
            or "__getattr__" in self.bindings
            or self.may_have_hidden_names
            or name in self._bound_by_global_or_walrus
        )

    @property
    def unsure_names(self) -> list[str]:
        """Its own public names that may or may not exist after the import."""
        unbound = self._bound_by_global_or_walrus - self.bindings.keys()
        at_top = (name for name in sorted(unbound) if self._may_reach_top(name))
        unsure = (name for name in self.exported if not self.surely_has(name))
        return [*unsure, *(name for name in at_top if not name.startswith("_"))]

    def _may_reach_top(self, name: str) -> bool:
        declared = rf"\n\s*global\s[\w\s,]*\b{name}\b"
        return bool(re.search(rf"{declared}|\n(?:\S.*)?\b{name}\s*:=", self._code))

    def surely_has(self, name: str) -> bool:
        if not (binding := self.bindings.get(name)) or not binding.is_certain:
            return False
        deletion = rf"\bdel\b.*\b{name}\b"
        is_deleted = name in self._bound_by_global_or_walrus and re.search(
            deletion, self._code
        )
        return not (is_deleted or self._deletes_hidden_names)

    @property
    def public_definitions(self) -> dict[str, Binding]:
        return {
            name: binding
            for name, binding in self.bindings.items()
            if binding.is_definition and not name.startswith("_")
        }

    @property
    def exported(self) -> list[str]:
        """Its public names, for a module that does not list them."""
        return [
            name
            for name, binding in self.bindings.items()
            if binding.is_exported and not name.startswith("_")
        ]


def _either(options: Sequence[Binding | None]) -> Binding | None:
    present = [binding for binding in options if binding]
    if not present:
        return None
    # A definition that stands in for a failed import is no API of this module's.
    rank = {Kind.IMPORT: 0, Kind.FUNCTION: 1, Kind.CLASS: 1, Kind.VALUE: 2}
    first = min(present, key=lambda binding: (rank[binding.kind], binding.line))
    return replace(
        first,
        is_certain=all(binding and binding.is_certain for binding in options),
        origin=(
            first.origin
            if all(b.origin in (first.origin, None) for b in present)
            else None
        ),
        header=tuple(dict.fromkeys(line for b in present for line in b.header)),
        names=first.names if all(b.names is first.names for b in present) else None,
        possible_strings=frozenset().union(
            *(binding.possible_strings for binding in present)
        ),
        is_plain=all(binding.is_plain for binding in present),
        registers=any(binding.registers for binding in present),
    )


@dataclass
class Scope:
    # None marks a deleted name. A branch keeps only its own changes in the first map.
    names: ChainMap[str, Binding | None] = field(default_factory=ChainMap)
    listing: Listing | None = None
    # The import has failed on this path, so nothing that it binds matters.
    has_raised: bool = False

    def branch(self) -> "Scope":
        return Scope(self.names.new_child(), self.listing)

    def join(self, branches: Sequence["Scope"]) -> None:
        """Take on what holds once any one of this scope's branches has run."""
        alive = [branch for branch in branches if not branch.has_raised]
        self.has_raised |= not alive
        changed = dict.fromkeys(
            name for branch in alive for name in branch.names.maps[0]
        )
        for name in changed:
            self.names[name] = _either([branch.names.get(name) for branch in alive])
        listings = [branch.listing for branch in alive if branch.listing]
        if listings and any(branch.listing is not self.listing for branch in alive):
            self.listing = listings[0]
            for other in listings[1:]:
                self.listing = self.listing.either(other)
            if len(listings) < len(alive):
                self.listing = replace(self.listing, is_everywhere=False)
