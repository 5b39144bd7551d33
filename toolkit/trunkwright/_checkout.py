"""The repository that a command is run in."""

import os
import subprocess
from pathlib import Path

from trunkwright._errors import UsageError


def _git(*arguments: str) -> str | None:
    result = subprocess.run(["git", *arguments], capture_output=True)
    return None if result.returncode else os.fsdecode(result.stdout).removesuffix("\n")


def find_root() -> Path:
    """The top of the checkout; outside git, a folder that has `.github`."""
    if top := _git("rev-parse", "--show-toplevel"):
        return Path(top)
    if Path(".github").is_dir():
        return Path.cwd()
    raise UsageError("this is not a git repository; run the command inside one")


def default_branch() -> str:
    remote = _git("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    if remote:
        return remote.removeprefix("origin/")
    local = _git("for-each-ref", "--format=%(refname:short)", "refs/heads") or ""
    usual = [name for name in ("main", "master") if name in local.split()]
    return usual[0] if usual else _git("branch", "--show-current") or "main"


def read(root: Path, path: str) -> bytes | None:
    file = root / path
    return file.read_bytes() if file.exists() else None


def tracked_files(root: Path, folder: str) -> list[str]:
    arguments = ("-C", str(root), "--literal-pathspecs", "ls-files", "-z", "--", folder)
    return [path for path in (_git(*arguments) or "").split("\0") if path]


def origin_url() -> str | None:
    return _git("remote", "get-url", "origin")
