"""Writes the config's `packages` for the packages that a repository's manifests declare."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

import yaml

from trunkwright.manifests import (
    LOCK_FILES,
    Files,
    Found,
    find_packages,
    is_within,
    reachable,
)
from trunkwright.settings import MAX_BYTES

# The rest of the config needs room too.
_MAX_BYTES = MAX_BYTES * 3 // 4
_WIDTH = 88
_MOST_NAMED = 5


def _names(packages: Mapping[str, Found]) -> dict[str, str]:
    """Return a name for each folder, which the config accepts and no other folder has."""

    def valid(text: str) -> str:
        return re.sub(r"[^\w@./+-]+", "-", text, flags=re.ASCII)[-90:].strip("./+-")

    uses = Counter(valid(found.name).lower() for found in packages.values())
    names, taken = {}, set()
    for folder, found in packages.items():
        name = valid(found.name)
        if not name or uses[name.lower()] > 1:
            name = valid(folder) or name or "package"
        choices = (f"{name}-{n}" if n > 1 else name for n in count(1))
        names[folder] = next(c for c in choices if c.lower() not in taken)
        taken.add(names[folder].lower())
    return names


def _pattern(path: str) -> str:
    """Return a pattern for the path.

    Patterns have no escapes, so `?` stands for a special character.
    """
    path = "".join(char if char.isprintable() else "?" for char in path)
    return re.sub(r"^[-! “‘„]|[*{}\[\]()\\]| $", "?", path) or "*"


def _outermost(paths: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(paths, key=lambda path: path.split("/") if path else []):
        if not (kept and is_within(path, kept[-1])):
            kept.append(path)
    return kept


def _paths(members: Iterable[Found], all_folders: Iterable[str]) -> list[str]:
    own = {
        path
        for found in members
        for path in (*found.folders, *(f for f in found.shared_files if "/" in f))
    }
    if "" not in own:
        return list(map(_pattern, _outermost(own)))
    # The root's package leaves out the others' folders, or every change would touch it.
    others = (f for f in all_folders if not any(is_within(path, f) for path in own))
    # An exclusion with a `?` in it might take out more than its own folder.
    return ["*", *(f"-{f}" for f in _outermost(others) if "?" not in _pattern(f))]


def _cycles(packages: Mapping[str, Found]) -> Iterator[list[str]]:
    """Yield each group of packages that all need each other, with the most needed first."""
    edges = {folder: found.needs for folder, found in packages.items()}
    reach = {folder: reachable(folder, edges) for folder in packages}
    done: set[str] = set()
    for folder in packages:
        if folder not in done:
            group = {other for other in reach[folder] if folder in reach[other]}
            done |= group
            uses = Counter(needed for member in group for needed in edges[member])
            if len(group) > 1:
                yield sorted(group, key=lambda member: (-uses[member], member))


def _inline(value: object) -> str:
    return yaml.safe_dump(
        value,
        default_flow_style=True,
        allow_unicode=True,
        sort_keys=False,
        width=_MAX_BYTES,
    ).strip()


def _entry(name: str, paths: list[str], depends_on: list[str]) -> str:
    keys = {"paths": paths} | ({"depends_on": depends_on} if depends_on else {})
    start = f"  {_inline([name])[1:-1]}:"
    if len(line := f"{start} {_inline(keys)}") <= _WIDTH:
        return line
    return "\n".join((start, *(f"    {key}: {_inline(v)}" for key, v in keys.items())))


def _comment(text: str) -> list[str]:
    lines = textwrap.wrap(text, _WIDTH - 4, break_on_hyphens=False)
    return [f"  # {line}" for line in lines]


def _entries(packages: Mapping[str, Found]) -> Iterator[str]:
    names = _names(packages)
    cycles = {member: group for group in _cycles(packages) for member in group}
    for folder in packages:
        # The config allows no cycle. So its first package stands for all of it, and the
        # others depend on that one: a change then affects just what it really does.
        first, *others = group = cycles.get(folder, [folder])
        members = [packages[f] for f in (group if folder == first else [folder])]
        needs = {f for found in members for f in found.needs} - set(group)
        if folder != first:
            needs.add(first)
        elif others:
            yield from _comment(
                f"{names[first]} is in a cycle of dependencies, so it also has the paths"
                f" of {', '.join(names[other] for other in others)}."
            )
        depends_on = sorted(names[needed] for needed in needs)
        yield _entry(names[folder], _paths(members, packages), depends_on)


def proposed_packages(root: Path) -> str:
    """Return yAML for the config, or "" if the repository has fewer than two packages."""
    files = Files(root)
    packages, passed_over = find_packages(files)
    if len(packages) < 2:
        return ""
    lines = ["packages:", *_entries(packages)]
    if folders := [_pattern(folder) for folder in _outermost(passed_over)]:
        folders[_MOST_NAMED:] = ["others"] if folders[_MOST_NAMED:] else []
        lines += _comment(
            f"Left out as tests, examples or copies: what is in {', '.join(folders)}."
        )
    for fault in files.glob_faults.values():
        lines += _comment(f"Check this list: {ascii(fault)[1:-1]}.")
    shared = (f for found in packages.values() for f in found.shared_files)
    if common := {
        *files.present("", *LOCK_FILES),
        *(f for f in shared if "/" not in f),
    }:
        lines.append(f"affects_all_packages: {_inline(sorted(common))}")
    text = "\n".join(lines) + "\n"
    if len(text.encode()) > _MAX_BYTES:
        return (
            f"# This file has no room for all {len(packages)} packages. List groups of"
            " them under `packages`.\n"
        )
    return text
