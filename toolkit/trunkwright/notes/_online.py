"""What a token adds: today's labels and descriptions, and the draft release."""

from collections.abc import Sequence

from trunkwright.forge._github import GitHub
from trunkwright.forge._model import Release
from trunkwright.notes._change import Change

MARKER = "<!-- trunkwright:notes:v1 The text below this line is rewritten. -->"
_DRAFT_TAG = "unreleased"
_MAX_RELEASE_BODY = 125_000
_CUT = (
    "\n\nThe rest is more than a release can hold. `trunkwright notes` prints it all.\n"
)


def bring_up_to_date(github: GitHub, changes: Sequence[Change]) -> None:
    # A fork's history names the pull requests of the repository that it came from.
    here = f"/{github.access.repository}/pull/".lower()
    ours = [c for c in changes if c.number and (not c.url or here in c.url.lower())]
    summaries = dict(github.summaries(sorted({c.number for c in ours if c.number})))
    for change in ours:
        if summary := summaries.get(change.number or 0):
            change.labels, change.login = summary.labels, summary.author
            change.description = summary.body.replace("\r\n", "\n")


def last_tag(releases: Sequence[Release]) -> str | None:
    published = (r for r in releases if not (r.is_draft or r.is_prerelease))
    last = max(published, key=lambda r: r.published_at or "", default=None)
    return last.tag if last else None


def keep_draft(github: GitHub, releases: Sequence[Release], notes: str) -> str:
    """What a maintainer wrote above the marker stays, and so do the tag and the name."""
    draft = next((r for r in releases if r.is_draft and MARKER in r.body), None)
    body = f"{draft.body.partition(MARKER)[0] if draft else ''}{MARKER}\n\n{notes}"
    if len(body) > _MAX_RELEASE_BODY:
        body = body[: _MAX_RELEASE_BODY - len(_CUT)].rpartition("\n")[0] + _CUT
    if draft is None:
        github.draft_release(_DRAFT_TAG, body)
        return "Made a draft release."
    if draft.body.split() == body.split():
        return "The draft release is up to date."
    github.edit_release(draft, body)
    return "Updated the draft release."
