"""The draft release: where it starts, and keeping it up to date."""

from collections.abc import Sequence

from trunkwright.forge import GitHub, Release
from trunkwright.notes.history import distance, resolve
from trunkwright.notes.output import cut_to
from trunkwright.notes.versions import ReleasedPackage, later_than

MAX_RELEASE_BODY = 125_000
_DRAFT_TAG = "unreleased"
_MOST_COMPARED = 20


def _marker(package: str | None) -> str:
    named = f" package={package}" if package else ""
    return (
        f"<!-- trunkwright:notes:v1{named} The text below this line is rewritten. -->"
    )


def last_published(
    releases: Sequence[Release], package: ReleasedPackage, end: str
) -> str | None:
    """The commit of the release that `end` follows, which need not be the latest."""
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
    """What a maintainer wrote above the marker stays, and so do the tag and the name."""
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
