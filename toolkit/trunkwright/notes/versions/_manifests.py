"""The version in a `pyproject.toml` or a `package.json`. No other byte changes."""

import json
import re
import tomllib
from typing import Any

from trunkwright._errors import TrunkwrightError

_PLACES = {
    "pyproject.toml": (("project", "version"), ("tool", "poetry", "version")),
    "package.json": (("version",),),
    "package-lock.json": (("version",), ("packages", "", "version")),
}
NAMES = tuple(_PLACES)


def _parse(path: str, content: bytes) -> Any:
    try:
        text = content.decode("utf-8-sig")
        return json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise TrunkwrightError(f"cannot read the version in {path}: {error}") from None


def _versions(path: str, content: bytes) -> dict[tuple[str, ...], str]:
    document = _parse(path, content)
    found: dict[tuple[str, ...], str] = {}
    for keys in _PLACES[path.rpartition("/")[2]]:
        value = document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str):
            found[keys] = value
    return found


def version_in(path: str, content: bytes) -> str | None:
    """None where the build works it out, from a tag for example."""
    return next(iter(_versions(path, content).values()), None)


def with_version(path: str, content: bytes, version: str) -> bytes:
    """A dependency may have the same version, so each edit is read back."""
    for keys, old in _versions(path, content).items():
        quoted = rb"""version["']?\s*[:=]\s*["'](%s)["']""" % re.escape(old.encode())
        edits = (
            content[: match.start(1)] + version.encode() + content[match.end(1) :]
            for match in re.finditer(quoted, content)
        )
        content = next((e for e in edits if _versions(path, e)[keys] == version), b"")
        if not content:
            raise TrunkwrightError(f"cannot find where {path} writes its version {old}")
    return content
