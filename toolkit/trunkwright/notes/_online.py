"""Reads what a token adds to the notes, and keeps the draft release."""

from collections.abc import Iterable, Sequence

from trunkwright.forge import GitHub, Release, Summary
from trunkwright.notes._output import cut_to
from trunkwright.notes.history import (
    Change,
    authors_up_to,
    distance,
    has_backport_title,
    original_number,
    resolve,
)
from trunkwright.notes.sections import release_note
from trunkwright.notes.versions import ReleasedPackage, later_than

MAX_RELEASE_BODY = 125_000
_DRAFT_TAG = "unreleased"
_MOST_COMPARED = 20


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
        """Mark each author's first change.

        Git rules most people out by name, and GitHub knows those who changed theirs.
        """
        firsts = {c.login: c for c in reversed(changes) if c.login}
        people = {name: c for name, c in firsts.items() if not name.endswith("[bot]")}
        known = authors_up_to(start) if people else set()
        for login, change in people.items():
            if not (change.authors[0] in known or change.original):
                change.is_first_contribution = self.github.is_new_author(login, start)


def _marker(package: str | None) -> str:
    named = f" package={package}" if package else ""
    return (
        f"<!-- trunkwright:notes:v1{named} The text below this line is rewritten. -->"
    )


def last_published(
    releases: Sequence[Release], package: ReleasedPackage, end: str
) -> str | None:
    """Return the commit of the release that `end` follows, which need not be the latest."""
    published = [r for r in releases if not (r.is_draft or r.is_prerelease)]
    later = later_than(end) if published else set()
    published.sort(key=lambda release: release.published_at or "", reverse=True)
    names = [release.tag for release in published if release.tag not in later]
    if tags := package.tags(names):
        return resolve(tags[-1].ref)
    if package.name:
        return None
    commits = (resolve(f"refs/tags/{name}") for name in names[:_MOST_COMPARED])
    return min(commits, key=lambda commit: distance(commit, end), default=None)


def keep_draft(
    github: GitHub, releases: Sequence[Release], package: str | None, notes: str
) -> str:
    """Create or update the draft release.

    What a maintainer wrote above the marker stays, and so do the tag and the name.
    """
    marker = _marker(package)
    draft = next((r for r in releases if r.is_draft and marker in r.body), None)
    body = f"{draft.body.partition(marker)[0] if draft else ''}{marker}\n\n{notes}"
    body = cut_to(MAX_RELEASE_BODY, body)
    if draft is None:
        github.draft_release(f"{package}-{_DRAFT_TAG}" if package else _DRAFT_TAG, body)
        return "Made a draft release."
    if draft.body.split() == body.split():
        return "The draft release is up to date."
    github.edit_release(draft, body)
    return "Updated the draft release."
