"""The packages that `pyproject.toml` files declare."""

import re
import tomllib
from collections.abc import Iterator

from trunkwright.manifests._manifest import (
    Files,
    Manifest,
    Table,
    is_within,
    table,
    text,
    texts,
)

LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")


def _normalized(requirement: str) -> str:
    """Return the name that it starts with, spelled as PyPI compares names."""
    name = re.split(r"[^\w.-]", requirement.strip().removeprefix("-e "))[0]
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirements(content: Table) -> Iterator[str]:
    for listed in (
        table(content, "project").get("dependencies"),
        table(content, "build-system").get("requires"),
        table(content, "tool", "uv").get("dev-dependencies"),
        *table(content, "project", "optional-dependencies").values(),
        *table(content, "dependency-groups").values(),
        *table(content, "tool", "pdm", "dev-dependencies").values(),
    ):
        yield from texts(listed)
    poetry = table(content, "tool", "poetry")
    yield from table(poetry, "dev-dependencies")
    for group in (poetry, *table(poetry, "group").values()):
        yield from table(group, "dependencies")


def _is_never_built(content: Table) -> bool:
    uv = table(content, "tool", "uv")
    return (
        uv.get("package") is False
        or table(content, "tool", "poetry").get("package-mode") is False
        or ("workspace" in uv and "build-system" not in content)
    )


def python_manifests(files: Files) -> Iterator[Manifest]:
    contents = files.read("pyproject.toml", tomllib.loads)
    tops = [f for f, c in contents.items() if "workspace" in table(c, "tool", "uv")]
    for folder, content in contents.items():
        name = text(table(content, "project").get("name"))
        name = name or text(table(content, "tool", "poetry").get("name"))
        is_top = not folder or folder in tops
        may_only_gather = is_top and _is_never_built(content)
        # An application is never built either, but it has code of its own.
        if may_only_gather and not any(
            path.endswith(".py") for path in files.own_code(folder, contents)
        ):
            continue
        if not (name or may_only_gather):
            continue
        shared = (
            path
            for top in tops
            if is_within(folder, top)
            for path in files.present(top, "pyproject.toml", *LOCK_FILES)
        )
        needed = frozenset(map(_normalized, _requirements(content)))
        yield Manifest(folder, _normalized(name), True, needed, shared_files=(*shared,))
