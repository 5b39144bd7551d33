"""Tags a merged release pull request and publishes it. Each step can be run again."""

import shlex
from dataclasses import replace

from trunkwright._errors import TrunkwrightError
from trunkwright.forge._errors import Rejected
from trunkwright.forge._model import BranchPull
from trunkwright.notes._draft import MAX_RELEASE_BODY
from trunkwright.notes.history import _commits
from trunkwright.notes.output._markdown import cut_to, markdown, reference
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._record import PUBLISHED, SUPERSEDED, read_record
from trunkwright.notes.sections._entries import Entry
from trunkwright.notes.versions._tags import Tag, last_release
from trunkwright.notes.versions._upcoming import declared_version
from trunkwright.notes.versions._version import Step, Version, next_release

_SLIPPED = (
    "These changes were merged after the changelog was written, and are included."
)


class _Unfit(Exception):
    """What was merged must not be published."""


def _landed_version(job: Job, commit: str) -> Version:
    """A maintainer may have chosen another than was proposed, so the files decide."""
    version = next(iter(job.changelog_at(commit).versions), None)
    declared = declared_version(commit, job.package)
    if version and declared in (None, version):
        return version
    found = f"starts with {version}" if version else "has no version"
    other = f", and the package says {declared}" if declared else ""
    raise _Unfit(f"{job.package.changelog} {found}{other}")


def _slipped(
    job: Job, last: Tag | None, through: str, commit: str, version: Version
) -> list[Entry]:
    """The changes that the tag would ship, and the changelog does not know of."""
    if not (known := _commits.find(through) if through else None):
        return []
    before, after = job.upcoming(last, known), job.upcoming(last, commit)
    if last and after.step > before.step:
        needed = next_release(last.version, after.step)
        if needed.numbers > version.numbers:
            raise _Unfit(f"changes that were merged just before it call for {needed}")
    seen = {entry.change.commit.sha for entry in before.entries}
    if seen - {entry.change.commit.sha for entry in after.entries}:
        raise _Unfit("a change that it lists was reverted just before it")
    return [
        entry
        for entry in after.entries
        if entry.change.commit.sha not in seen
        and entry.is_listed
        and entry.step > Step.NONE
    ]


def _notes(job: Job, pull: BranchPull, commit: str, version: Version) -> str:
    tags = job.package.tags()
    others = [tag for tag in tags if tag.version != version]
    last = last_release(others, commit)
    is_tagged = len(others) < len(tags)
    if last and last.version > version and not is_tagged:
        raise _Unfit(f"{version} is lower than {last.version}, which is out")
    notes = job.changelog_at(commit).section(version)
    through = read_record(pull.body).through
    try:
        slipped = _slipped(job, last, through, commit, version)
    except _Unfit:
        # Whoever set the tag has decided.
        if not is_tagged:
            raise
        slipped = []
    if slipped := [e for e in slipped if f"[{reference(e.change)}]" not in notes]:
        notes += f"\n\n{_SLIPPED}\n\n{markdown(slipped, job.reader.site, 3)}"
    return cut_to(MAX_RELEASE_BODY, notes)


def _create_tag(job: Job, tag: str, commit: str) -> None:
    try:
        job.github.create_tag(tag, commit)
    except Rejected as error:
        if error.status != 403:
            raise
        raise TrunkwrightError(
            f"{error}. The job needs `contents: write`, and GITHUB_TOKEN may be refused a"
            " tag on a commit whose workflows have changed since. Make the tag yourself with"
            f" `{shlex.join(['git', 'push', 'origin', f'{commit}:refs/tags/{tag}'])}`, and"
            " run this again."
        ) from None


def _release(job: Job, pull: BranchPull, commit: str) -> str:
    version = _landed_version(job, commit)
    tag = job.package.tag(version)
    tagged = job.workspace.remote_tags().get(tag)
    if tagged and not _commits.contains(tagged, commit):
        raise _Unfit(f"the tag {tag} is on a commit that does not have it")
    notes = _notes(job, pull, commit, version)
    if not tagged:
        if _commits.find(f"refs/tags/{tag}") not in (None, commit):
            raise TrunkwrightError(f"only this checkout has the tag {tag}; delete it")
        _create_tag(job, tag, commit)
        _commits.ask("update-ref", f"refs/tags/{tag}", commit)
    if not any(r.tag == tag and not r.is_draft for r in job.github.releases()):
        job.github.publish_release(tag, notes, version.is_prerelease)
    return tag


def publish(job: Job, pull: BranchPull, commit: str) -> None:
    record = read_record(pull.body)
    try:
        tag = _release(job, pull, commit)
    except _Unfit as reason:
        said = f"#{pull.number} is not published, because {reason}."
        job.say(said)
        body = f"**{said} A new release pull request takes its place.**\n\n{pull.body}"
        job.remember(replace(pull, body=body), replace(record, state=SUPERSEDED))
        return
    job.remember(pull, replace(record, state=PUBLISHED))
    job.say(f"Published {tag}.")
