"""Finds and reads the repository that a command is run in."""

from pathlib import Path

from trunkwright import _git
from trunkwright._errors import UsageError


def _ask(*arguments: str, folder: Path | None = None) -> str | None:
    """Return git's answer, or None if it has none."""
    result = _git.run(*arguments, folder=folder)
    return None if result.returncode else result.names


def find_root() -> Path:
    """Return the top of the checkout; outside git, a folder that has `.github`."""
    if top := _ask("rev-parse", "--show-toplevel"):
        return Path(top)
    if Path(".github").is_dir():
        return Path.cwd()
    raise UsageError("this is not a git repository; run the command inside one")


def default_branch() -> str:
    remote = _ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    if remote:
        return remote.removeprefix("origin/")
    local = _ask("for-each-ref", "--format=%(refname:short)", "refs/heads") or ""
    usual = [name for name in ("main", "master") if name in local.split()]
    return usual[0] if usual else _ask("branch", "--show-current") or "main"


def remote_branches() -> list[str]:
    """Return the branches of `origin` as last fetched or, with no remote, the local ones."""
    folder, depth = ("refs/remotes/origin", 3) if origin_url() else ("refs/heads", 2)
    return (
        _ask("for-each-ref", f"--format=%(refname:lstrip={depth})", folder) or ""
    ).split()


def read(root: Path, path: str) -> bytes | None:
    file = root / path
    return file.read_bytes() if file.exists() else None


def tracked_files(root: Path, folder: str) -> list[str]:
    arguments = ("--literal-pathspecs", "ls-files", "-z", "--", folder)
    return [path for path in (_ask(*arguments, folder=root) or "").split("\0") if path]


def origin_url() -> str | None:
    return _ask("remote", "get-url", "origin")
