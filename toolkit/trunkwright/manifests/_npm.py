"""The packages of npm, Yarn and pnpm workspaces."""

import json
import re
from collections.abc import Iterator

import yaml

from trunkwright.manifests._manifest import (
    Files,
    Manifest,
    Table,
    joined,
    table,
    text,
    texts,
)

LOCK_FILES = (
    *("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"),
    *("bun.lock", "bun.lockb"),
)
_PNPM = "pnpm-workspace.yaml"
_LISTS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_ALIAS = re.compile(r"(?:npm|workspace):(@?[^@]+)")
_PATH = re.compile(r"(?:file:|link:|portal:|(?:workspace:)?(?=\.))(.+)")


def _workspaces(files: Files, contents: dict[str, Table]) -> dict[str, list[str]]:
    """Return the globs of each workspace, by its folder."""
    listed = {
        folder: texts(c.get("workspaces"))
        or texts(table(c, "workspaces").get("packages"))
        for folder, c in contents.items()
    }
    for folder, content in files.read(_PNPM, yaml.safe_load).items():
        listed[folder] = texts(content.get("packages")) or listed.get(folder, [])
    return {folder: globs for folder, globs in listed.items() if globs}


def npm_manifests(files: Files) -> Iterator[Manifest]:
    contents = files.read("package.json", json.loads)
    shared: dict[str, tuple[str, ...]] = {}
    for top, globs in _workspaces(files, contents).items():
        included = (glob for glob in globs if not glob.startswith("!"))
        excluded = (glob[1:] for glob in globs if glob.startswith("!"))
        members = files.matching(top, included, contents, in_doubt=True) - {top}
        members -= files.matching(top, excluded, members, in_doubt=False)
        # The top is a package itself if it is published, or is an application.
        own = contents.get(top, {})
        if ("version" in own and not own.get("private")) or (
            table(own, "dependencies") and any(files.own_code(top, contents))
        ):
            members.add(top)
        common = files.present(top, "package.json", _PNPM, *LOCK_FILES)
        shared |= {folder: shared.get(folder, ()) + common for folder in members}
    for folder, content in contents.items():
        needed = [pair for key in _LISTS for pair in table(content, key).items()]
        names = {name for name, _ in needed}
        versions = [text(version) for _, version in needed]
        names |= {alias[1] for alias in map(_ALIAS.match, versions) if alias}
        paths = (path[1] for path in map(_PATH.match, versions) if path)
        yield Manifest(
            folder,
            text(content.get("name")),
            folder in shared,
            frozenset(names),
            frozenset(joined(folder, path) for path in paths),
            shared.get(folder, ()),
        )
