"""From a range of commits to the entries of its notes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from trunkwright.notes._settings import Settings
from trunkwright.notes.history._change import Change
from trunkwright.notes.history._commits import files_of
from trunkwright.notes.history._line import Trust
from trunkwright.notes.history._selection import new_changes
from trunkwright.notes.sections._entries import Entry, entries_of
from trunkwright.settings._patterns import uncovered

if TYPE_CHECKING:
    from trunkwright.notes._online import Online


def _touching(paths: tuple[str, ...], changes: list[Change]) -> list[Change]:
    files = files_of([change.commit for change in changes])
    others = set(uncovered(paths, {path for each in files.values() for path in each}))
    return [c for c in changes if not others.issuperset(files[c.commit.sha])]


@dataclass(frozen=True)
class Reader:
    settings: Settings
    # The repository's web address.
    site: str | None
    online: "Online | None" = None

    def entries(
        self, start: str | None, end: str, paths: tuple[str, ...] | None
    ) -> list[Entry]:
        """The ends are commit ids. With `paths`, only the changes to those files."""
        owner = self.site and self.site.split("/")[-2].lower()
        trust = Trust(owner, self.settings.long_lived_branches)
        changes = new_changes(
            start, end, trust, self.online.confirm if self.online else None
        )
        if paths is not None:
            changes = _touching(paths, changes)
        if self.online:
            self.online.bring_up_to_date(changes)
            if start:
                self.online.mark_first_contributions(changes, start)
        return entries_of(changes, self.settings.categories)
