"""Keeps a run under pre-commit to the files that the hook is meant for."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trunkwright._errors import UsageError

CONFIG = ".pre-commit-config.yaml"
HOOK = "trunkwright-api"


def is_running() -> bool:
    return os.environ.get("PRE_COMMIT") == "1"


def _filters() -> list[Any]:
    """Return the config and our hooks in it. Each may have `files` and `exclude`."""
    import yaml

    if not Path(CONFIG).is_file():
        return []
    try:
        config = yaml.safe_load(Path(CONFIG).read_bytes())
        hooks = (hook for repository in config["repos"] for hook in repository["hooks"])
        return [config, *[hook for hook in hooks if hook["id"] == HOOK][:1]]
    except (yaml.YAMLError, LookupError, TypeError) as error:
        raise UsageError(f"{CONFIG} cannot be read: {error!r}") from None


def admitted(paths: Iterable[str]) -> set[str]:
    """Return those that the config's `files` and `exclude` let the hook see."""
    relative = {path: Path(os.path.relpath(path)).as_posix() for path in paths}
    filters = _filters() if relative else []
    return {
        path
        for path, name in relative.items()
        if all(
            re.search(each.get("files", ""), name)
            and not re.search(each.get("exclude", "^$"), name)
            for each in filters
        )
    }
