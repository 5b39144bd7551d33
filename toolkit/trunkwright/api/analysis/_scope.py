"""A module's names on one path through its branches."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from trunkwright.api.analysis._listing import Listing
from trunkwright.api.analysis._module import Binding, Kind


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
