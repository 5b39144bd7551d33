"""Turns a range of commits into the entries of its notes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from trunkwright.notes._settings import Settings
from trunkwright.notes._upcoming import Upcoming
from trunkwright.notes.history import (
    Trust,
    line_of,
    log,
    new_changes,
    of_package,
    resolve,
    standing,
)
from trunkwright.notes.sections import Entry, entries_of, step_of
from trunkwright.notes.versions import ReleasedPackage, Tag, last_release

if TYPE_CHECKING:
    from trunkwright.notes._online import Online


@dataclass(frozen=True)
class Reader:
    settings: Settings
    # The repository's web address.
    site: str | None
    online: "Online | None" = None

    @property
    def _trust(self) -> Trust:
        owner = self.site and self.site.split("/")[-2].lower()
        return Trust(owner, self.settings.long_lived_branches)

    def entries(
        self, start: str | None, end: str, package: ReleasedPackage
    ) -> list[Entry]:
        """List the package's changes between two commits, which are named by their ids."""
        changes = new_changes(
            start, end, self._trust, self.online.confirm if self.online else None
        )
        if package.paths is not None:
            changes = of_package(
                changes,
                package.paths,
                lambda commit: Settings(commit).paths_of(package.name),
            )
        if self.online:
            self.online.bring_up_to_date(changes)
            if start:
                self.online.mark_first_contributions(changes, start)
        return entries_of(changes, self.settings.categories)

    def since(
        self,
        package: ReleasedPackage,
        last: Tag | None,
        end: str,
        prerelease: str | None,
    ) -> Upcoming:
        """Work out the release at `end` that follows `last`."""
        entries = self.entries(last and resolve(last.ref), end, package)
        step = step_of(entries)
        if (start := package.notes_start(last, end, prerelease)) != last:
            entries = self.entries(start and resolve(start.ref), end, package)
        return Upcoming(package, last, end, prerelease, entries, step)

    def upcoming(self, package: ReleasedPackage, end: str) -> Upcoming:
        last = last_release(package.tags(), end)
        return self.since(package, last, end, self.settings.prerelease)

    def is_undone(self, commit: str, end: str) -> bool:
        """Return whether the change that landed as `commit` was reverted by `end`."""
        after = standing(line_of(log(f"{commit}^..{end}"), self._trust))
        return any(gone.commit.sha == commit for _, gone in after.cancelled)
