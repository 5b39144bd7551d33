"""Plans a project's last releases again, each from the commit before it, and compares."""

import argparse
import contextlib
import re
import sys
import tempfile
import time
from pathlib import Path

from tests.support.programs import git
from trunkwright._errors import TrunkwrightError
from trunkwright.notes._reader import Reader
from trunkwright.notes._settings import Settings
from trunkwright.notes.history import file_at
from trunkwright.notes.release._job import Job
from trunkwright.notes.release._plan import plan
from trunkwright.notes.version_files import VersionFiles
from trunkwright.notes.versions import lines_of

COUNT = 5
_NOTES = re.compile(r"(?i)(change|history|news|release)[^/]*$")


def set_by_the_project(start, end, old, new):
    """The files in which a line with an old version gave way to one with the new."""
    diff = git(
        ".", "diff", "--unified=0", "--no-renames", "--diff-filter=M", start, end
    )
    olds = "|".join(map(re.escape, old))
    return {
        path
        for part in f"\n{diff}".split("\ndiff --git a/")[1:]
        if not _NOTES.search(path := part.partition(" b/")[0])
        and re.search(rf"\n-.*(?<![\d.])({olds})", part)
        and re.search(rf"\n\+.*(?<![\d.]){re.escape(new)}(?![\d])", part)
    }


def commit_before(last, tag, folder):
    """The parent of the first commit that wrote the new version into the package."""
    number = re.escape(str(tag.version))
    pattern = f"-G(version|VERSION).*[\"' ]{number}([\"']|$)"
    files = [f"{folder or '.'}/*.{kind}" for kind in ("py", "toml", "cfg")]
    files += [f"{folder or '.'}/package.json", ":!*/fuzz/*"]
    options = ("--first-parent", "--diff-merges=first-parent", "-s", "--format=%H")
    found = git(".", "log", *options, pattern, f"{last.ref}..{tag.ref}", "--", *files)
    return git(".", "rev-parse", f"{found.split()[-1] if found else tag.ref}^")


def replay(last, tag):
    """Print one row, and return whether every line of the changelog is still there."""
    settings = Settings()
    head = commit_before(last, tag, settings.only_package().roots[0])
    end, known = (
        git(".", "rev-parse", f"{tag.ref}^{{commit}}"),
        settings.only_package().tags(),
    )
    git(".", "tag", "--delete", *(other.name for other in known if other >= tag))
    began, package = time.perf_counter(), settings.only_package()
    job = Job(None, None, Reader(settings, None), package, "main", head)
    upcoming = job.reader.upcoming(package, head)
    try:
        proposed = upcoming.version()
    except TrunkwrightError as error:
        proposed = f"refused: {error}"
    wanted = plan(job, upcoming, tag.version, [])
    spent, path = time.perf_counter() - began, wanted.record.changelog
    after = iter(lines_of(wanted.files.get(path) or file_at(head, path)))
    is_whole = all(line in after for line in lines_of(file_at(head, path)))
    ours = set(wanted.files) - {path}
    declared = VersionFiles(head, package).declared
    olds = [str(version) for version in (last.version, declared) if version]
    theirs = {
        file
        for start in (head, last.ref)
        for file in set_by_the_project(start, end, olds, str(tag.version))
    }
    named = {file for file in theirs - ours if any(file in c for c in wanted.cautions)}
    differences = {
        "only ours": ours - theirs,
        "theirs, named": named,
        "theirs, missed": theirs - ours - named,
    }
    print(
        f"{tag.name}: proposed {proposed} in {spent:.1f} s; {path}",
        "is whole;" if is_whole else "LOST LINES;",
        f"both set {sorted(ours & theirs)};",
        *(f"{kind} {sorted(files)};" for kind, files in differences.items() if files),
        f"{len(wanted.cautions)} cautions",
        flush=True,
    )
    return is_whole


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", metavar="CLONE[=PACKAGE-SETTINGS]")
    results = []
    for project in parser.parse_args().projects:
        clone, _, package = project.partition("=")
        print(f"## {project}")
        with tempfile.TemporaryDirectory() as folder:
            git(
                folder,
                "clone",
                "--quiet",
                "--shared",
                "--no-checkout",
                Path(clone).resolve(),
                ".",
            )
            config = Path(folder, ".github/trunkwright.yml")
            config.parent.mkdir()
            config.write_text(f"packages: {{{package}}}\n")
            with contextlib.chdir(folder):
                tags = Settings().only_package().tags()
                finals = [tag for tag in tags if not tag.version.is_prerelease][::-1]
                results += map(replay, finals[1 : COUNT + 1], finals)
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
