"""Prints the packages that a change affects."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.affected._changes import committed_changes, uncommitted_changes
from trunkwright.settings._config import Config, read_packages_config
from trunkwright.settings._packages import affected_packages


def _config(root: Path) -> Config:
    config, problems = read_packages_config(_checkout.read(root, _paths.CONFIG))
    if problems:
        listed = "\n".join(map(str, problems))
        raise TrunkwrightError(f"correct the config first:\n{listed}")
    if not config.packages:
        raise TrunkwrightError(
            f"{_paths.CONFIG} lists no `packages`; add them, as in"
            " `packages: {core: {paths: [core]}}`"
        )
    return config


def affected_names(since: str | None) -> list[str]:
    """With nothing to compare with, every package may be affected."""
    root = _checkout.find_root()
    if since is None:
        return sorted(package.name for package in _config(root).packages)
    with ThreadPoolExecutor() as pool:
        uncommitted = pool.submit(uncommitted_changes, root)
        committed = pool.submit(committed_changes, root, since)
        config = _config(root)
        paths = uncommitted.result() + committed.result()
    return affected_packages(config.packages, config.affects_all_packages, paths)


def affected(since: str, output_format: str) -> int:
    names = affected_names(since)
    if output_format == "json":
        print(json.dumps(names, separators=(",", ":")))
    elif names:
        print("\n".join(names))
    return 0
