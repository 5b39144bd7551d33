"""Tags a merged release pull request and publishes it. Each step can be run again."""

import shlex
from dataclasses import replace

from trunkwright._errors import TrunkwrightError
from trunkwright.forge import BranchPull, Rejected
from trunkwright.notes._online import MAX_RELEASE_BODY
from trunkwright.notes._output import cut_to, is_mentioned, markdown
from trunkwright.notes._upcoming import Upcoming
from trunkwright.notes.history import ask, contains, find
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._record import (
    PUBLISHED,
    SUPERSEDED,
    change_id,
    read_marker,
)
from trunkwright.notes.sections import Entry
from trunkwright.notes.version_files import VersionFiles
from trunkwright.notes.versions import (
    Changelog,
    Step,
    Version,
    changelogs_of,
    last_release,
)

_SLIPPED = (
    "These changes were merged after the changelog was written, and are included."
)
# Those with which GitHub turns a write down for good.
_REFUSALS = (403, 404, 409, 422)


class _Unfit(Exception):
    """What was merged must not be published."""


class _Merged:
    """A release pull request that has landed as `commit`, held against its record."""

    def __init__(self, job: Job, pull: BranchPull, commit: str) -> None:
        self.job, self.pull, self.commit = job, pull, commit
        if not job.workspace.fetch(pull.head):
            raise TrunkwrightError(
                f"GitHub does not give the commits of #{pull.number}"
            )
        found = job.recorded(pull.head, f"{commit}^")
        # None: a maintainer has replaced the bot's commit.
        self.record = found and found.record
        self.start = job.workspace.merge_base(pull.head, f"{commit}^") or commit
        path = self.record and self.record.changelog
        self.changelog = job.changelog_at(
            commit, path or changelogs_of(commit, job.package)[0]
        )

    def _sections_at(self, commit: str) -> list[Version]:
        path = self.changelog.name
        return Changelog(
            path, self.job.workspace.file(commit, path), self.job.package.name
        ).versions

    def version(self) -> Version:
        """Return the record's version, unless the pull request itself was changed to another."""
        job, head = self.job, self.pull.head
        files = VersionFiles(self.commit, job.package)
        sections, before = self._sections_at(head), self._sections_at(self.start)
        added = [version for version in sections if version not in before]
        version = self.record and self.record.version
        if version not in sections:
            version = next(iter(added), version)
        declared = files.declared
        changed = job.workspace.changed_paths(self.start, head)
        if (
            declared
            and declared != version
            and files.source_paths.intersection(changed)
        ):
            version = declared
        if not version or version not in self.changelog.versions:
            raise _Unfit(f"{self.changelog.name} has no section for {version or 'it'}")
        if declared not in (None, version):
            raise _Unfit(f"it was merged as {version}, and the package says {declared}")
        return version

    def upcoming(self, version: Version, end: str) -> Upcoming:
        """Give what a tag of that version on `end` would release."""
        package = self.job.package
        tags = [tag for tag in package.tags() if tag.version != version]
        last = last_release(tags, self.commit)
        kind = "pre" if version.is_prerelease else None
        return self.job.reader.since(package, last, end, kind)

    def planned(self, version: Version) -> tuple[set[str], Version | None]:
        """Return the changes that were known when it was proposed, and their version."""
        record = self.record
        if record and record.changes is not None:
            return set(record.changes), record.version
        through = record.through if record else self.start
        known = find(read_marker(self.pull.body).through or through)
        before = self.upcoming(version, known or self.start)
        return set(map(change_id, before.entries)), before.least

    def require_fit(self, version: Version, landed: Upcoming) -> None:
        job, (listed, proposed) = self.job, self.planned(version)
        if landed.last and landed.last.version > version:
            raise _Unfit(f"{version} is lower than {landed.last.version}, which is out")
        allowed = max(version, proposed or version)
        if landed.least and landed.least.numbers > allowed.numbers:
            raise _Unfit(f"the changes that it would ship call for {landed.least}")
        shipped = set(map(change_id, landed.entries))
        # A maintainer may have made a pre-release of it, whose notes start later.
        whole = (
            self.upcoming(version.final, self.commit)
            if version.is_prerelease
            else landed
        )
        if listed - shipped - set(map(change_id, whole.entries)):
            raise _Unfit("a change that it lists was reverted just before it")
        if job.head == self.commit:
            return
        # Someone may have put the files back by hand.
        declared = VersionFiles(job.head, job.package).declared
        paths = {self.changelog.name, changelogs_of(job.head, job.package)[0]}
        is_gone = all(
            version not in job.changelog_at(job.head, p).versions for p in paths
        )
        if (
            is_gone
            or (declared and declared < version)
            or job.reader.is_undone(self.commit, job.head)
        ):
            raise _Unfit("it was reverted")
        if shipped - set(map(change_id, self.upcoming(version, job.head).entries)):
            raise _Unfit("a change that it would ship has since been reverted")

    def slipped(self, version: Version, landed: Upcoming) -> list[Entry]:
        """List the changes that the tag ships, and that its section does not know of."""
        listed, notes = self.planned(version)[0], self.changelog.section(version)
        return [
            entry
            for entry in landed.entries
            if change_id(entry) not in listed
            and entry.is_listed
            and entry.step > Step.NONE
            and not is_mentioned(entry.change, notes)
        ]


def _create_tag(job: Job, tag: str, commit: str) -> None:
    if find(f"refs/tags/{tag}") not in (None, commit):
        raise TrunkwrightError(f"only this checkout has the tag {tag}; delete it")
    try:
        job.github.create_tag(tag, commit)
    except Rejected as error:
        if error.status not in _REFUSALS:
            raise
        raise TrunkwrightError(
            f"the tag {tag} was refused: {error}. The job needs `contents: write`, a ruleset"
            " for tags has to let the bot pass, and GITHUB_TOKEN may be refused a tag on a"
            " commit whose workflows have changed since. Make the tag yourself with"
            f" `{shlex.join(['git', 'push', 'origin', f'{commit}:refs/tags/{tag}'])}`, and"
            " run this again."
        ) from None
    ask("update-ref", f"refs/tags/{tag}", commit)


def _create_release(job: Job, tag: str, notes: str, is_prerelease: bool) -> None:
    try:
        job.github.publish_release(tag, cut_to(MAX_RELEASE_BODY, notes), is_prerelease)
    except Rejected as error:
        if error.status not in _REFUSALS:
            raise
        raise TrunkwrightError(
            f"the release of {tag} was refused: {error}. The job needs `contents: write`."
            " Or publish a release for that tag yourself, and run this again."
        ) from None


def _release(merged: _Merged) -> str:
    job, version = merged.job, merged.version()
    remote = job.workspace.remote_tags()
    equal = (tag.name for tag in job.package.tags(remote) if tag.version == version)
    tag, landed = next(equal, job.package.tag(version)), merged.upcoming(
        version, merged.commit
    )
    if tag not in remote:
        merged.require_fit(version, landed)
        _create_tag(job, tag, merged.commit)
    # Otherwise whoever set the tag has decided.
    elif not contains(remote[tag], merged.commit):
        raise _Unfit(f"the tag {tag} is on a commit that does not have it")
    if not any(r.tag == tag and not r.is_draft for r in job.github.releases()):
        notes = merged.changelog.section(version)
        if slipped := merged.slipped(version, landed):
            notes += f"\n\n{_SLIPPED}\n\n{markdown(slipped, job.reader.site, 3)}"
        _create_release(job, tag, notes, version.is_prerelease)
    return tag


def publish(job: Job, pull: BranchPull, commit: str) -> None:
    marker, merged = read_marker(pull.body), _Merged(job, pull, commit)
    if merged.record and merged.record.package not in (None, job.package.name):
        return
    try:
        tag = _release(merged)
    except _Unfit as reason:
        said = f"#{pull.number} is not published, because {reason}."
        job.say(said)
        body = f"**{said} A new release pull request takes its place.**\n\n{pull.body}"
        job.remember(replace(pull, body=body), replace(marker, state=SUPERSEDED))
        return
    job.remember(pull, replace(marker, state=PUBLISHED))
    job.say(f"Published {tag}.")
