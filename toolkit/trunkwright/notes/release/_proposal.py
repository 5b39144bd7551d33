"""The files that a release pull request changes, and the words that go with them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from trunkwright.notes.history._commits import file_at
from trunkwright.notes.output._markdown import markdown
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._record import Record
from trunkwright.notes.versions import _manifests
from trunkwright.notes.versions._changelog import Changelog
from trunkwright.notes.versions._upcoming import Upcoming, manifests_at
from trunkwright.notes.versions._version import Version

TRAILER = "Trunkwright-Release"


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]


def trailer_for(files: Mapping[str, bytes]) -> str:
    """By it, a later run knows that nobody has changed the commit."""
    parts = (part for path in sorted(files) for part in (path.encode(), files[path]))
    return f"{TRAILER}: 1 {_digest(parts)}"


@dataclass(frozen=True)
class Proposal:
    title: str
    body: str
    files: dict[str, bytes]
    record: Record

    @property
    def message(self) -> str:
        return f"{self.title}\n\n{trailer_for(self.files)}\n"


def _changelog(job: Job, upcoming: Upcoming, version: Version) -> Changelog:
    """Without the sections of release pull requests that were never published."""
    changelog, last = job.changelog_at(job.head), upcoming.last
    tagged = {tag.version for tag in job.package.tags()}
    for other in dict.fromkeys(changelog.versions):
        if other not in tagged and (last.version < other if last else other == version):
            content = changelog.without(other)
            changelog = Changelog(job.package.changelog, content, job.package.name)
    return changelog


def proposal(job: Job, upcoming: Upcoming, version: Version) -> Proposal:
    package, site = job.package, job.reader.site
    changelog = _changelog(job, upcoming, version)
    before = manifests_at(job.head, package)
    files = {
        path: _manifests.with_version(path, content, str(version))
        for path, content in before.items()
    }
    files[package.changelog] = upcoming.added_to(changelog, version, site)
    before[package.changelog] = file_at(job.head, package.changelog) or b""
    title = " ".join(filter(None, ["Release", package.name, str(version)]))
    body = (
        f"Merging this tags `{package.tag(version)}` and publishes the release, with the"
        f" notes that it adds to `{package.changelog}`.\n\nIt follows `{job.base}` until"
        " someone pushes to it. To choose another version or other words, push that change."
    )
    # Not of the result, whose date moves with each commit to any package.
    said = (title, markdown(upcoming.entries, site))
    digest = _digest(
        [*(text.encode(errors="replace") for text in said), *before.values()]
    )
    record = Record(through=job.head, digest=digest)
    changed = {path: files[path] for path in files if files[path] != before[path]}
    return Proposal(title, record.written_in(body), changed, record)
