"""The templates that a repository's files were made from, kept in its schema file.

They let a later release tell the user's changes from ours, with no history of its own.
"""

import json
from collections.abc import Mapping
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.adopt._schema import schema

_KEY = "x-trunkwright-init"
_FORMAT = 1


def read_record(root: Path) -> dict[str, str]:
    """Return each file's template, by the file's path."""
    if (content := _checkout.read(root, _paths.SCHEMA)) is None:
        return {}
    try:
        record = json.loads(content)[_KEY]
        if record["format"] > _FORMAT:
            raise TrunkwrightError(
                f"a later Trunkwright wrote {_paths.SCHEMA}; install that release"
            )
        templates = record["templates"].items()
        return {path: "\n".join(lines) + "\n" for path, lines in templates}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise TrunkwrightError(
            f"{_paths.SCHEMA} is not as `init` wrote it; restore it from git"
        ) from None


def schema_file(record: Mapping[str, str]) -> str:
    templates = {path: record[path].splitlines() for path in sorted(record)}
    content = {**schema(), _KEY: {"format": _FORMAT, "templates": templates}}
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
