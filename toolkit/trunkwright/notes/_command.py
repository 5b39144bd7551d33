"""Runs `trunkwright notes`: prints the notes, or writes them to a changelog or a draft."""

import gc
import re
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from trunkwright import _checkout
from trunkwright._atomic_write import write_atomically
from trunkwright._errors import UsageError
from trunkwright.notes._output import as_json, markdown
from trunkwright.notes._reader import Reader
from trunkwright.notes._settings import Settings, warn
from trunkwright.notes._upcoming import Upcoming, undeclared_breaks
from trunkwright.notes.history import date_of, require_whole_history, resolve
from trunkwright.notes.sections import step_of
from trunkwright.notes.versions import (
    ReleasedPackage,
    Tag,
    Version,
    last_release,
    tag_names,
)

_REMOTE = re.compile(
    r"(?:(https?)://(?:[^@/]*@)?([\w.:-]+)/|(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/]))"
    r"([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


class Options(NamedTuple):
    """The arguments of `trunkwright notes`."""

    range: str | None
    format: str
    draft: bool
    package: str | None
    next_version: bool
    prerelease: str | None
    changelog: Path | None

    @property
    def needs_version(self) -> bool:
        return self.next_version or self.changelog is not None


def _ends(typed: str | None) -> tuple[str | None, str]:
    start, _, end = (typed or "").partition("..")
    if end.startswith("."):
        raise UsageError(f"a range is FROM..TO, with two dots, not {typed!r}")
    return start or None, end or "HEAD"


def _site(environ: Mapping[str, str]) -> str | None:
    """Return the repository's web address, without the credentials that a remote may hold."""
    if match := _REMOTE.fullmatch(_checkout.origin_url() or ""):
        return f"{match[1] or 'https'}://{match[2] or match[3]}/{match[4]}"
    parts = [environ.get(name) for name in ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY")]
    return "/".join(part.rstrip("/") for part in parts if part) if all(parts) else None


def _package(settings: Settings, options: Options) -> ReleasedPackage:
    if options.package is not None:
        return settings.package(options.package)
    return (
        settings.only_package()
        if options.needs_version
        else settings.whole_repository()
    )


def _tag_named(ref: str | None, tags: list[Tag]) -> Tag | None:
    return next((tag for tag in tags if ref in (tag.name, tag.ref)), None)


def _default_start(
    package: ReleasedPackage, end: str, prerelease: str | None
) -> str | None:
    last = last_release(package.tags(), end)
    # A tag such as `v1` may follow the releases, and be none itself.
    is_doubtful = "." not in last.version.text if last else bool(tag_names())
    if (is_doubtful or package.forms.doubtful) and not package.name:
        raise UsageError(
            "no tag such as v1.2.3 says where the notes start; name a range, such as"
            " v1.0..main, or a --package"
        )
    start = package.notes_start(last, end, prerelease)
    return start and resolve(start.ref)


def _print_notes(reader: Reader, options: Options, package: ReleasedPackage) -> int:
    first, last = _ends(options.range)
    end, start = resolve(last), first and resolve(first)
    if options.draft and reader.online:
        from trunkwright.notes._online import keep_draft, last_published

        github = reader.online.github
        releases = github.releases()
        if options.range is None:
            start = last_published(releases, package, end)
        text = markdown(reader.entries(start, end, package), reader.site)
        print(keep_draft(github, releases, package.name, text))
        return 0
    if options.range is None:
        start = _default_start(package, end, reader.settings.prerelease)
    render = as_json if options.format == "json" else markdown
    print(render(reader.entries(start, end, package), reader.site), end="")
    return 0


def _write_changelog(
    file: Path, upcoming: Upcoming, version: Version, site: str | None
) -> None:
    from trunkwright.notes.versions import Changelog

    content = file.read_bytes() if file.exists() else None
    changelog = Changelog(str(file), content, upcoming.package.name)
    if version in changelog.versions:
        print(f"{file} has a section for {version} already.", file=sys.stderr)
        return
    last = upcoming.last and upcoming.last.version
    for other in changelog.versions:
        if last and last < other < version:
            warn(f"{file} has a section for {other}, which has no tag")
    # The commit's date, so that the same commit always gives the same file.
    changelog = changelog.with_heading(version, date_of(upcoming.end))
    notes = markdown(upcoming.entries, site, changelog.level_of(version) + 1)
    write_atomically(file.resolve(), changelog.completed(version, notes).content)
    print(f"Added {version} to {file}.", file=sys.stderr)


def _versioned(reader: Reader, options: Options, package: ReleasedPackage) -> int:
    first, last = _ends(options.range)
    end, tags = resolve(last), package.tags()
    # The section of a release that has its tag already.
    tagged = None if options.next_version else _tag_named(last, tags)
    earlier = [tag for tag in tags if not tagged or tag < tagged]
    previous = _tag_named(first, tags) or last_release(earlier, end)
    if not tags and tag_names() and not package.forms.doubtful:
        warn(f"no tag has the form {package.tag_form}, so this is the first release")
    prerelease = options.prerelease or reader.settings.prerelease
    if tagged:
        prerelease = "pre" if tagged.version.is_prerelease else None
    if first:
        entries = reader.entries(resolve(first), end, package)
        upcoming = Upcoming(
            package, previous, end, prerelease, entries, step_of(entries)
        )
    else:
        upcoming = reader.since(package, previous, end, prerelease)
    version = tagged.version if tagged else upcoming.version()
    if version is None:
        print(upcoming.nothing_to_release, file=sys.stderr)
        return int(options.next_version)
    if options.changelog:
        _write_changelog(options.changelog, upcoming, version, reader.site)
    if options.next_version:
        if warning := undeclared_breaks(upcoming):
            warn(warning)
        print(version)
    return 0


def _run(reader: Reader, options: Options) -> int:
    act = _versioned if options.needs_version else _print_notes
    # A long history makes many objects and no cycle; looking for one doubles the time.
    gc.disable()
    try:
        return act(reader, options, _package(reader.settings, options))
    finally:
        gc.enable()


def notes(environ: Mapping[str, str], options: Options) -> int:
    """Run `trunkwright notes`, and return its exit status."""
    require_whole_history()
    if not (options.draft or environ.get("GITHUB_TOKEN")):
        return _run(Reader(Settings(), _site(environ)), options)
    # Imported late: without a token, nothing should pay for PyGithub.
    from trunkwright.forge import connect, repository_here
    from trunkwright.notes._online import Online

    with closing(connect(environ, repository_here(environ))) as github:
        online = Online(github)
        return _run(Reader(Settings(), online.site, online), options)
