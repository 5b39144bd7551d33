"""The crates of Cargo workspaces."""

import tomllib
from collections.abc import Iterator
from dataclasses import replace

from trunkwright.manifests._manifest import (
    Files,
    Manifest,
    Table,
    is_within,
    joined,
    table,
    text,
    texts,
)

LOCK_FILES = ("Cargo.lock",)
_SHARED = ("Cargo.toml", "rust-toolchain.toml", "rust-toolchain")
_LISTS = (
    *("dependencies", "dev-dependencies", "build-dependencies"),
    *("dev_dependencies", "build_dependencies"),
)


def _crate(folder: str, content: Table, top: str, workspace: Table) -> Manifest:
    """Read one crate's manifest.

    A dependency may be inherited from the workspace's, which is at `top`.
    """
    names, folders = set(), set()
    platforms = (content, *table(content, "target").values())
    for listed in (table(platform, key) for platform in platforms for key in _LISTS):
        for name in listed:
            start, details = folder, table(listed, name)
            if details.get("workspace"):
                start, details = top, table(
                    workspace, "workspace", "dependencies", name
                )
            name = text(details.get("package")) or name
            if path := text(details.get("path")):
                folders.add(joined(start, path))
                continue
            names.add(name)
            for patches in table(workspace, "patch").values():
                if path := text(table(patches, name).get("path")):
                    folders.add(joined(top, path))
    name = text(table(content, "package").get("name"))
    return Manifest(folder, name, False, frozenset(names), frozenset(folders))


def _members(files: Files, top: str, contents: dict[str, Table]) -> dict[str, Manifest]:
    workspace = table(contents[top], "workspace")
    globs = texts(workspace.get("members"))
    spelled_out = {top, *(joined(top, glob) for glob in globs)}
    excluded = [joined(top, path) for path in texts(workspace.get("exclude"))]
    members: dict[str, Manifest] = {}
    waiting = [top, *files.matching(top, globs, contents, in_doubt=True)]
    while waiting:
        folder = waiting.pop()
        is_excluded = any(is_within(folder, other) for other in excluded)
        if folder in members or (is_excluded and folder not in spelled_out):
            continue
        if "package" in contents.get(folder, {}):
            members[folder] = _crate(folder, contents[folder], top, contents[top])
            # To Cargo, a dependency inside the workspace's folder is a member too.
            waiting += (f for f in members[folder].needed_folders if is_within(f, top))
    return members


def cargo_manifests(files: Files) -> Iterator[Manifest]:
    contents = files.read("Cargo.toml", tomllib.loads)
    crates = {f: _crate(f, c, f, c) for f, c in contents.items() if "package" in c}
    for top in (f for f, content in contents.items() if "workspace" in content):
        shared = files.present(top, *_SHARED, *LOCK_FILES)
        for folder, crate in _members(files, top, contents).items():
            crates[folder] = replace(crate, is_member=True, shared_files=shared)
    yield from crates.values()
