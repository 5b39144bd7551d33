"""Prints the packages that a change affects."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.affected._changes import committed_changes, uncommitted_changes
from trunkwright.api.output import escape_for_log
from trunkwright.manifests import Files, find_drift
from trunkwright.settings import Config, affected_packages, read_packages_config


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


def affected_names(since: str | None) -> tuple[list[str], tuple[str, ...]]:
    """Return the affected packages, and warnings of where the config is behind.

    With nothing to compare with, every package may be affected.
    """
    root = _checkout.find_root()
    if since is None:
        config = _config(root)
        names = sorted(package.name for package in config.packages)
        return names, find_drift(Files(root), config).warnings
    with ThreadPoolExecutor() as pool:
        uncommitted = pool.submit(uncommitted_changes, root)
        committed = pool.submit(committed_changes, root, since)
        config = _config(root)
        # The manifests are read while git looks for untracked files.
        drift = find_drift(files := Files(root, with_untracked=False), config)
        paths = uncommitted.result() + committed.result()
    if files.add(uncommitted.result()):
        drift = find_drift(files, config)
    names = affected_packages(drift.packages, config.affects_all_packages, paths)
    return [name for name in names if not name.startswith("/")], drift.warnings


def affected(since: str, output_format: str) -> int:
    names, warnings = affected_names(since)
    for warning in warnings:
        print(escape_for_log(f"warning: {warning}"), file=sys.stderr)
    if output_format == "json":
        print(json.dumps(names, separators=(",", ":")))
    elif names:
        print("\n".join(names))
    return 0
