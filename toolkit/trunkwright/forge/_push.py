"""Pushes from the scratch repository, always with a lease."""

import re
from collections.abc import Mapping

from trunkwright import _paths
from trunkwright.forge._errors import Denial, ForgeError, PushDenied
from trunkwright.forge._git import failure
from trunkwright.forge._workspace import Workspace

# In order: the last matches whatever else the server turns down for good.
_DENIALS = {
    Denial.MOVED: r"\(stale info\)|cannot lock ref|failed to update ref",
    Denial.WORKFLOWS: r"refusing to allow .* workflow",
    Denial.UNSIGNED: r"must have (verified|valid) signatures",
    Denial.NO_ACCESS: r"error: 403|[Pp]ermission (to .* )?denied|repository .* not found",
    Denial.RULE: r"GH0[0-9]{2}:|[Pp]rotected branch|rule violations",
    Denial.OTHER: r"\[remote rejected\]",
}
# GitHub words these as refusals, though they pass.
_OUTAGE = re.compile(
    r"Unable to determine if workflow|Internal Server Error|fatal error in commit_refs"
    r"|due to timeout|Service Unavailable|Bad Gateway|[Pp]lease try again"
)
_NAME_CLASH = re.compile(r"directory.file conflict|exists; cannot create")


def may_push(workspace: Workspace) -> bool:
    """Return whether the token may push, by a dry run with nothing to send."""
    nothing = "refs/nothing/*:refs/nothing/*"
    result = workspace.git.run("push", "--dry-run", "origin", nothing)
    if re.search(_DENIALS[Denial.NO_ACCESS], result.stderr):
        return False
    if result.returncode and "No refs in common" not in result.stderr:
        raise failure(result)
    return True


def push(
    workspace: Workspace, repository: str, branch: str, expected: str, commit: str
) -> PushDenied | None:
    """Move one branch to a commit. `expected` is its tip, or "" if it must not exist."""
    return push_all(workspace, repository, {branch: (expected, commit)})


def _remote_words(said: str) -> str:
    remote = re.findall(r"^remote: (.*\S)", said, re.MULTILINE)
    return " ".join(dict.fromkeys(remote)) or said.strip()


def push_all(
    workspace: Workspace, repository: str, moves: Mapping[str, tuple[str, str]]
) -> PushDenied | None:
    """Move all of the branches, or else none. A new tip of "" deletes one."""
    refs = {f"refs/heads/{branch}": move for branch, move in moves.items()}
    leases = (f"--force-with-lease={ref}:{old}" for ref, (old, _) in refs.items())
    targets = (f"{new}:{ref}" for ref, (_, new) in refs.items())
    url = workspace.git.url(repository)
    result = workspace.git.run(
        "push", "--porcelain", "--atomic", *leases, url, *targets
    )
    if not result.returncode:
        return None
    said = f"{result.stderr}\n{result.stdout}"
    if _OUTAGE.search(said):
        raise ForgeError(f"GitHub failed to take a push: {_remote_words(said)}")
    if _NAME_CLASH.search(said) and (
        other := _paths.branch_in_the_way(workspace.remote_branches(), moves)
    ):
        return PushDenied(Denial.IN_THE_WAY, other)
    for cause, pattern in _DENIALS.items():
        if re.search(pattern, said):
            return PushDenied(cause, _remote_words(said))
    raise failure(result)
