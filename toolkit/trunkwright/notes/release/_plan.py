"""Works a release out once: its record, the files that it edits, and what to tell of it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trunkwright.bot.text import bullets, code, one_line
from trunkwright.forge import BranchPull
from trunkwright.notes._output import is_mentioned, markdown
from trunkwright.notes._upcoming import Upcoming
from trunkwright.notes.history import contains, date_of, file_at
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._record import (
    PUBLISHED,
    Marker,
    Record,
    change_id,
    digest,
    files_digest,
    read_marker,
)
from trunkwright.notes.version_files import VersionFiles
from trunkwright.notes.versions import (
    Changelog,
    Version,
    changelogs_of,
    lines_of,
)

_MOST_NAMED = 20


@dataclass(frozen=True)
class Plan:
    record: Record
    files: dict[str, bytes]
    # What a person has to see to, a sentence each.
    cautions: list[str]
    paragraphs: list[str]
    marker: Marker


def _unpublished_lines(
    job: Job, pulls: Sequence[BranchPull], path: str
) -> Counter[str]:
    """Count the lines that the bot wrote for releases that were merged and never published."""
    written = Counter[str]()
    for pull in pulls:
        if read_marker(pull.body).state == PUBLISHED:
            break
        landed = pull.is_merged and pull.merge_commit
        if landed and contains(job.head, landed):
            found = job.recorded(pull.head, f"{landed}^")
            if found and job.is_intact(found):
                after, before = (
                    Counter(lines_of(job.workspace.file(commit, path)))
                    for commit in (found.commit.sha, found.commit.parents[0])
                )
                written += after - before
    return written


def _untagged(job: Job, upcoming: Upcoming, changelog: Changelog) -> list[Version]:
    tagged, last = {tag.version for tag in job.package.tags()}, upcoming.last
    versions = dict.fromkeys(changelog.versions)
    return [v for v in versions if v not in tagged and not (last and v < last.version)]


def _with_notes(
    job: Job, upcoming: Upcoming, version: Version, path: str, written: Counter[str]
) -> Changelog:
    changelog, carried = job.changelog_at(job.head, path), ""
    for other in _untagged(job, upcoming, changelog) if written else ():
        changelog, left = changelog.taken_back(other, written)
        carried += left
    entries = upcoming.entries
    if version in changelog.versions:
        entries = [entry for entry in entries if entry.is_listed]
    else:
        is_shared = job.reader.settings.shares_changelog(job.package, path)
        takes_over = not (is_shared or version.is_prerelease)
        changelog = changelog.with_heading(version, date_of(job.head), takes_over)
    changelog = changelog.completed(version, carried)
    there = changelog.section(version)
    missing = [entry for entry in entries if not is_mentioned(entry.change, there)]
    if there and not missing:
        return changelog
    level = changelog.level_of(version) + 1
    return changelog.completed(version, markdown(missing, job.reader.site, level))


def _about_the_changelog(
    job: Job, upcoming: Upcoming, version: Version, changelog: Changelog
) -> Iterator[str]:
    name, heading = code(changelog.name), changelog.heading_of(version)
    if re.search(r"(?i)unreleased|progress|upcoming|\btb[ad]\b|develop|next", heading):
        yield f"{name} keeps the heading {code(heading)}, which may need the date."
    for other in _untagged(job, upcoming, changelog) if upcoming.last else ():
        if other != version:
            yield f"{name} keeps its section for {code(str(other))}, which has no tag."


def plan(
    job: Job, upcoming: Upcoming, version: Version, pulls: Sequence[BranchPull]
) -> Plan:
    """Work out a release's files and description.

    `pulls` are the package's release pull requests, newest first.
    """
    package, last = job.package, upcoming.last
    path, others = changelogs_of(job.head, package)
    changelog = _with_notes(
        job, upcoming, version, path, _unpublished_lines(job, pulls, path)
    )
    files, left = VersionFiles(job.head, package).set_version(
        version, last and last.version, job.reader.settings.folders
    )
    left |= dict.fromkeys(others, f"is not Markdown, so the notes are in {path}")
    cautions = [
        *(
            f"{code(file)} is not updated. It {one_line(left[file])}."
            for file in sorted(left)
        ),
        *_about_the_changelog(job, upcoming, version, changelog),
    ]
    if len(cautions) > _MOST_NAMED:
        cautions[_MOST_NAMED:] = [f"There are {len(cautions) - _MOST_NAMED} more."]
    files[path] = changelog.content
    before = {file: file_at(job.head, file) or b"" for file in sorted(files)}
    files = {file: files[file] for file in before if files[file] != before[file]}
    changes = tuple(dict.fromkeys(map(change_id, upcoming.entries)))
    record = Record(
        package.name,
        version,
        job.head,
        changes,
        path,
        tuple(files),
        files_digest(files),
    )
    paragraphs = [
        f"Merging this tags {code(package.tag(version))} and publishes the release, with"
        f" that version's section of {code(path)} as its notes.",
        f"It follows {code(job.base)} until someone pushes to it or asks for its merge. To"
        " choose another version or other words, push that change.",
        *(["**Before you merge:**", bullets(cautions)] if cautions else []),
    ]
    # The digest is of what it says, and not of its files, whose date moves with each
    # commit.
    said = (
        record.title,
        markdown(upcoming.entries, job.reader.site),
        *changes,
        *cautions,
    )
    proposed = digest(
        [*(text.encode(errors="replace") for text in said), *before.values()]
    )
    return Plan(
        record, files, cautions, paragraphs, Marker(through=job.head, digest=proposed)
    )
