"""A package's next release: its changes, its version and its changelog."""

from collections.abc import Sequence
from dataclasses import dataclass

from trunkwright._errors import TrunkwrightError
from trunkwright.notes.history._commits import date_of, file_at
from trunkwright.notes.output._markdown import markdown
from trunkwright.notes.sections._entries import Entry
from trunkwright.notes.versions import _manifests
from trunkwright.notes.versions._changelog import Changelog
from trunkwright.notes.versions._package import ReleasedPackage
from trunkwright.notes.versions._tags import Tag
from trunkwright.notes.versions._version import (
    FIRST,
    Step,
    Version,
    next_prerelease,
    next_release,
    read_version,
)


def manifests_at(commit: str, package: ReleasedPackage) -> dict[str, bytes]:
    files = {
        path: file_at(commit, path) for path in map(package.file, _manifests.NAMES)
    }
    return {path: content for path, content in files.items() if content is not None}


def declared_version(commit: str, package: ReleasedPackage) -> Version | None:
    for path, content in manifests_at(commit, package).items():
        if version := read_version(_manifests.version_in(path, content) or ""):
            return version
    return None


@dataclass(frozen=True)
class Upcoming:
    package: ReleasedPackage
    last: Tag | None
    end: str
    entries: Sequence[Entry]

    @property
    def step(self) -> Step:
        return max((entry.step for entry in self.entries), default=Step.NONE)

    @property
    def nothing_to_release(self) -> str:
        since = f" since {self.last.name}" if self.last else ""
        what = self.package.name or "the repository"
        return f"There is nothing to release: {what} has no change{since}."

    def version(self, prerelease: str | None) -> Version | None:
        """None if there is nothing to release. A pre-release can become final as it is."""
        last = self.last and self.last.version
        if not self.step and (prerelease or not (last and last.is_prerelease)):
            return None
        if last:
            version = next_release(last, self.step)
        else:
            declared = declared_version(self.end, self.package)
            version = declared if declared and any(declared.numbers) else FIRST
            if version.is_prerelease:
                version = next_release(version, Step.PATCH)
        if prerelease:
            version = next_prerelease(version, last, prerelease)
        if last and version <= last:
            raise TrunkwrightError(f"{version} would come before {last}, which is out")
        if taken := [tag for tag in self.package.tags() if tag.version == version]:
            raise TrunkwrightError(
                f"these changes call for {version}, but another line has that release,"
                f" as {taken[0].name}; choose the version by hand"
            )
        return version

    def added_to(
        self, changelog: Changelog, version: Version, site: str | None
    ) -> bytes:
        notes = markdown(self.entries, site, changelog.level + 1)
        # The commit's date, so that the same commit always gives the same file.
        return changelog.with_section(version, date_of(self.end), notes)
