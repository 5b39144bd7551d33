"""Finds the files that a change touches, and prints the packages that it affects."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from trunkwright import _checkout, _git, _paths
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.api.output import escape_for_log
from trunkwright.manifests import Files, find_drift
from trunkwright.settings import Config, affected_packages, read_packages_config

# Without renames git lists both ends of one. No setting may hide a submodule.
_LISTING = ("-z", "--no-renames", "--ignore-submodules=none")
_DEEPEN = (
    "run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0` in a"
    " workflow"
)


def _output(root: Path, *arguments: str) -> str:
    result = _git.run(*arguments, folder=root)
    if result.returncode:
        raise TrunkwrightError(
            f"git could not list the changes: {result.stderr.strip()}"
        )
    return result.names


def _commit(root: Path, ref: str) -> str | None:
    options = ("--verify", "--quiet", "--end-of-options")
    result = _git.run("rev-parse", *options, f"{ref}^{{commit}}", folder=root)
    # For `^main`, git answers with `^` and a commit.
    return result.names if not result.returncode and result.names.isalnum() else None


def _is_shallow(root: Path) -> bool:
    return _output(root, "rev-parse", "--is-shallow-repository") == "true"


def _unknown(root: Path, ref: str) -> UsageError:
    remedy = "check its spelling, or fetch it"
    if re.fullmatch("0{40}|0{64}", ref):
        remedy = (
            "GitHub gives it as `before` when a push creates a branch, so compare that"
            " push with the default branch, as in `--since origin/main`"
        )
    elif _commit(root, f"origin/{ref}"):
        remedy = f"did you mean `origin/{ref}`?"
    elif _is_shallow(root):
        remedy = f"this clone is shallow, so fetch that branch too and {_DEEPEN}"
    elif re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", ref):
        remedy = f"a force push may have replaced it, so try `git fetch origin {ref}`"
    return UsageError(f"`{ref}` is not a branch, a tag or a commit here; {remedy}")


def _merge_bases(root: Path, ref: str) -> list[str]:
    if not ref.strip():
        raise UsageError("--since is empty; give it a branch, a tag or a commit")
    if not _commit(root, "HEAD"):
        raise UsageError("this branch has no commit yet; make one first")
    if not (commit := _commit(root, ref)):
        raise _unknown(root, ref)
    result = _git.run("merge-base", "--all", commit, "HEAD", folder=root)
    if not result.returncode:
        return result.stdout.split()
    if _is_shallow(root):
        raise TrunkwrightError(
            f"this clone is too shallow to have the merge base of `{ref}` and HEAD;"
            f" {_DEEPEN}"
        )
    raise TrunkwrightError(
        result.stderr.strip()
        or f"`{ref}` and HEAD have no merge base; name the branch that HEAD started from"
    )


def committed_changes(root: Path, ref: str) -> list[str]:
    """Return the files that differ from the merge base, or from any of several."""
    diff = ("diff-tree", "-r", "--name-only", *_LISTING)
    listings = (
        _output(root, *diff, base, "HEAD", "--") for base in _merge_bases(root, ref)
    )
    return "".join(listings).split("\0")[:-1]


def uncommitted_changes(root: Path) -> list[str]:
    """Return the staged, unstaged and untracked files, without touching the index."""
    status = ("status", "--porcelain", "--untracked-files=all", *_LISTING)
    entries = _output(root, "--no-optional-locks", *status).split("\0")[:-1]
    return [entry[len("XY ") :].removesuffix("/") for entry in entries]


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
    """Run `trunkwright affected`, and return its exit status."""
    names, warnings = affected_names(since)
    for warning in warnings:
        print(escape_for_log(f"warning: {warning}"), file=sys.stderr)
    if output_format == "json":
        print(json.dumps(names, separators=(",", ":")))
    elif names:
        print("\n".join(names))
    return 0
