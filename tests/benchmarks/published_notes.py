"""Our release notes beside those that projects published, with no config and no token.

Each argument is a full clone and its changelog, such as `../pydantic:HISTORY.md`.
"""

import json
import os
import re
import sys
from collections import Counter

from tests.support.programs import call

RELEASES = 20
HEADING = re.compile(r"#{1,3} \[?v?(\d+\.\d+\.\d+)([\w.-]*)")
# Two projects' words for one section.
SECTIONS = {
    "breaking": "breaking",
    "features": "feat",
    "fixes": "fix",
    "performance": "perf",
    "security": "security",
    "reverts": "revert",
    "translations": "translat",
    "documentation": "doc",
    "dependencies": "depend|upgrade|packaging",
    "internal": "internal|refactor|chore|not user facing",
}


def section_of(words):
    found = (name for name, form in SECTIONS.items() if re.search(form, words, re.I))
    return next(found, words)


def published(text):
    """Each final release's entries, newest first: a section, and what names the change."""
    releases, entries, section = {}, [], ""
    for line in text.splitlines():
        if heading := HEADING.match(line):
            entries, section = (
                [] if heading[2] else releases.setdefault(heading[1], [])
            ), ""
        elif line.startswith("#"):
            section = section_of(line)
        elif line.startswith(("* ", "- ")) and "first contribution" not in line:
            numbers = re.findall(
                r"/(?:pull|issues)/(\d+)", line.partition(", closes")[0]
            )
            if names := {*map(int, numbers), *re.findall(r"/commit/(\w{7})", line)}:
                entries.append((section, names, line))
    return releases


def ours(clone, start, end):
    command = (sys.executable, "-P", "-m", "trunkwright", "notes", f"{start}..{end}")
    environment = {k: v for k, v in os.environ.items() if k != "GITHUB_TOKEN"}
    notes = json.loads(call(*command, "--format=json", cwd=clone, env=environment))
    del notes["version"]
    for part, groups in notes.items():
        for group in groups:
            words = part if part in ("breaking", "not_user_facing") else group["topic"]
            for entry in group["entries"]:
                section = section_of((words or "none").replace("_", " "))
                yield section, {entry["number"], entry["commit"][:7]}


def compare(clone, changelog):
    tags = call("git", "tag", cwd=clone).split()
    releases = published(call("git", "show", f"HEAD:{changelog}", cwd=clone))
    tagged = [(tag, v) for v in releases for tag in (f"v{v}", v) if tag in tags]
    counts = Counter()
    for (end, version), (start, _) in zip(tagged[:RELEASES], tagged[1:], strict=False):
        mine = list(ours(clone, start, end))
        counts.update(
            releases=1, listed=sum(section != "internal" for section, _ in mine)
        )
        for section, names, line in releases[version]:
            found = [each for each, own in mine if own & names]
            counts.update(entries=1, found=bool(found), placed=section in found)
            if os.environ.get("VERBOSE") and section not in found:
                print(" ", end, section, found, line[:110], sorted(map(str, names)))
    entries, found, placed = (counts[key] for key in ("entries", "found", "placed"))
    print(
        f"{clone}: {counts['releases']} releases up to {tagged[0][0]}, {entries} entries."
        f" We have {found} ({found / entries:.1%}), {placed} in the same section"
        f" ({placed / entries:.1%}). We list {counts['listed']}, beside internal ones."
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        compare(*argument.rsplit(":", 1))
