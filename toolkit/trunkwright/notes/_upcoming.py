"""A package's next release: its changes and its version."""

from collections.abc import Sequence
from dataclasses import dataclass

from trunkwright import _git
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.notes.history import resolve
from trunkwright.notes.sections import Entry
from trunkwright.notes.versions import (
    FIRST_VERSION,
    USUAL_FORM,
    ReleasedPackage,
    Step,
    Tag,
    Version,
    form_of,
    likely_scheme,
    next_by_calendar,
    next_prerelease,
    next_release,
    spelled_like,
    tag_names,
)
from trunkwright.settings import SEMVER

_MOST_NAMED = 5


@dataclass(frozen=True)
class Upcoming:
    package: ReleasedPackage
    last: Tag | None
    end: str
    # The kind of pre-release that it is, such as `rc`.
    prerelease: str | None
    # What its notes list. For a final release, that includes its pre-releases' changes.
    entries: Sequence[Entry]
    # How far the changes since `last` move the version.
    step: Step

    @property
    def nothing_to_release(self) -> str:
        since = f" since {self.last.name}" if self.last else ""
        what = self.package.name or "the repository"
        return f"There is nothing to release: {what} has no change{since}."

    @property
    def least(self) -> Version | None:
        """The lowest version that SemVer allows for these changes."""
        is_semver = self.package.versioning in (None, SEMVER)
        return (
            next_release(self.last.version, self.step)
            if self.last and is_semver
            else None
        )

    def _require_known_tags(self, declared: Version | None) -> None:
        package, name = self.package, self.package.forms.doubtful
        if declared and not self.last and not name:
            names = (
                form.format(version=declared) for form in (USUAL_FORM, "{version}")
            )
            name = next(iter(set(names) & set(tag_names())), None)
        if name:
            setting = package.setting("tag", form_of(name) or USUAL_FORM)
            raise TrunkwrightError(
                f"it is not clear whether the tag {name} is the last release. Say what form"
                f" the tags have, with {setting}, or tag the last release in the form"
                f" {package.tag_form}"
            )

    def _final(self, tags: list[Tag], declared: Version | None) -> Version:
        package, last = self.package, self.last and self.last.version
        earlier = [tag for tag in tags if last and tag.version <= last]
        if package.versioning not in (None, SEMVER):
            version = next_by_calendar(str(package.versioning), last, self.end)
        elif earlier and not package.versioning and (scheme := likely_scheme(earlier)):
            raise TrunkwrightError(
                f"{earlier[-1].name} looks like a date. Say how versions are made, with"
                f" {package.setting('versioning', scheme)}, or with `versioning: {SEMVER}`"
            )
        elif self.least:
            version = spelled_like(
                [tag.version for tag in earlier], self.least, self.step
            )
        else:
            version = declared.final if declared else FIRST_VERSION
        return max(version, declared.final) if declared else version

    def version(self) -> Version | None:
        """Return the next version, or None if there is nothing to release.

        A pre-release can become final as it is.
        """
        # Imported late, since plain notes need no version.
        from trunkwright.notes.version_files import VersionFiles

        last = self.last and self.last.version
        if not self.step and (self.prerelease or not (last and last.is_prerelease)):
            return None
        tags, declared = (
            self.package.tags(),
            VersionFiles(self.end, self.package).declared,
        )
        self._require_known_tags(declared)
        version = self._final(tags, declared)
        if self.prerelease:
            version = next_prerelease(version, last, self.prerelease)
        if declared and version < declared:
            if self.prerelease and not declared.is_prerelease:
                raise TrunkwrightError(
                    f"{version} would come before {declared}, which the package declares;"
                    f" declare {version} instead, or make a final release"
                )
            version = declared
        if last and version <= last:
            raise TrunkwrightError(f"{version} would come before {last}, which is out")
        if taken := [tag for tag in tags if tag.version == version]:
            raise TrunkwrightError(
                f"these changes call for {version}, but another line has that release,"
                f" as {taken[0].name}; declare the version by hand"
            )
        return version


def undeclared_breaks(upcoming: Upcoming) -> str | None:
    """Return a warning if the API has breaks that no change declares."""
    last = upcoming.last
    if last is None or upcoming.step is Step.MAJOR:
        return None
    # Imported late, since plain notes need no API check.
    from trunkwright.api.checks import broken_names

    try:
        names = broken_names(
            _git.run, resolve(last.ref), upcoming.end, upcoming.package.roots
        )
    except (UsageError, OSError) as error:
        return f"the public API could not be compared with {last.name}: {error}"
    if not names:
        return None
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return (
        f"the code breaks {', '.join(names[:_MOST_NAMED])}{more}, but no entry declares a"
        f" breaking change; `trunkwright api --since {last.name} --signatures` shows how"
    )
