"""The files that a branch changes, and those that are not committed yet."""

from pathlib import Path

from trunkwright import _git
from trunkwright._errors import TrunkwrightError, UsageError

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
    if _commit(root, f"origin/{ref}"):
        remedy = f"did you mean `origin/{ref}`?"
    elif _is_shallow(root):
        remedy = f"this clone is shallow, so fetch that branch too and {_DEEPEN}"
    return UsageError(f"`{ref}` is not a branch, a tag or a commit here; {remedy}")


def _merge_bases(root: Path, ref: str) -> list[str]:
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
    """Where branches have merged each other, what differs from any of the bases counts."""
    diff = ("diff-tree", "-r", "--name-only", *_LISTING)
    listings = (
        _output(root, *diff, base, "HEAD", "--") for base in _merge_bases(root, ref)
    )
    return "".join(listings).split("\0")[:-1]


def uncommitted_changes(root: Path) -> list[str]:
    """Staged, unstaged and untracked files. The index is left as it is."""
    status = ("status", "--porcelain", "--untracked-files=all", *_LISTING)
    entries = _output(root, "--no-optional-locks", *status).split("\0")[:-1]
    return [entry[len("XY ") :].removesuffix("/") for entry in entries]
