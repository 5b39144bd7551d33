"""What a token adds: today's labels and descriptions, and who is new."""

from collections.abc import Iterable, Sequence

from trunkwright.forge import GitHub, Summary
from trunkwright.notes.history import (
    Change,
    authors_up_to,
    has_backport_title,
    original_number,
)
from trunkwright.notes.sections import release_note


class Online:
    def __init__(self, github: GitHub) -> None:
        self.github = github
        self.site = f"{github.access.server_url}/{github.access.repository}"
        self._summaries: dict[int, Summary | None] = {}

    def _ours(self, changes: Iterable[Change]) -> list[Change]:
        # A fork's history names the pull requests of the repository that it came from.
        here = f"/{self.github.access.repository}/pull/".lower()
        return [c for c in changes if c.number and (not c.url or here in c.url.lower())]

    def _fetch(self, numbers: Iterable[int | None]) -> None:
        wanted = sorted({n for n in numbers if n and n not in self._summaries})
        self._summaries |= dict.fromkeys(wanted) | dict(self.github.summaries(wanted))

    def _summary(self, number: int | None) -> Summary | None:
        return self._summaries.get(number or 0)

    def confirm(self, changes: Sequence[Change]) -> set[str]:
        ours = self._ours(changes)
        self._fetch(change.number for change in ours)
        return {
            change.commit.sha
            for change in ours
            if (summary := self._summary(change.number))
            and summary.merge_commit == change.commit.sha
        }

    def bring_up_to_date(self, changes: Sequence[Change]) -> None:
        ours = self._ours([*changes, *(c.original for c in changes if c.original)])
        # These name their original, whose commit the checkout does not have.
        named = {
            change: original_number(change)
            for change in ours
            if not change.original and has_backport_title(change.title)
        }
        self._fetch([*(change.number for change in ours), *named.values()])
        for change in ours:
            if summary := self._summary(change.number):
                change.labels, change.login = summary.labels, summary.author
                change.description = summary.body
            if original := self._summary(named.get(change)):
                change.labels = (*original.labels, *(change.labels or ()))
                change.login = original.author
                if not release_note(change.description):
                    change.description = original.body

    def mark_first_contributions(self, changes: Sequence[Change], start: str) -> None:
        """Git rules most people out by name. GitHub knows those who changed theirs."""
        firsts = {c.login: c for c in reversed(changes) if c.login}
        people = {name: c for name, c in firsts.items() if not name.endswith("[bot]")}
        known = authors_up_to(start) if people else set()
        for login, change in people.items():
            if not (change.authors[0] in known or change.original):
                change.is_first_contribution = self.github.is_new_author(login, start)
