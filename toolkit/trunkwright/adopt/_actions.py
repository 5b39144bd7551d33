"""Finds out which action a repository's workflows use to run Trunkwright."""

import json
import re
from importlib import metadata
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import UsageError
from trunkwright.settings import child, compose, entries, scalar

# Only the named groups are used, so credentials in the address go nowhere.
_URL = re.compile(
    r"(?:(?:git\+)?(?:https|ssh)://)?(?:[^/]*@)?(?:www\.|ssh\.)?github\.com(?::\d+/|[:/])"
    r"(?P<repository>\w[\w-]*/[\w.-]+?)(?:\.git)?"
    r"(?:/archive/(?P<commit>[0-9a-f]{40})\.(?:zip|tar\.gz))?/?",
    re.ASCII | re.IGNORECASE,
)
# Where the action is in Trunkwright's own repository, and where others store it.
OWN_FOLDER = ".github/actions/bot"
LOCAL_FOLDER = ".github/actions/trunkwright"
OWN, LOCAL = f"./{OWN_FOLDER}", f"./{LOCAL_FOLDER}"
LOCAL_FILE = f"{LOCAL_FOLDER}/action.yml"
# Not .tar, which repositories often ignore or keep in Git LFS.
ARCHIVE = f"{LOCAL_FOLDER}/trunkwright.ustar"
_PUBLISHED = re.compile(r"\w[\w.-]*/[\w.-]+(/[\w.-]+)*@\w[\w./-]*", re.ASCII)
_USUAL = re.compile(rf"{re.escape(LOCAL)}|.*/\.github/actions/(bot|lint)(@.+)?")
_JOBS = {
    _paths.BOT_WORKFLOW: "bot",
    _paths.NOTES_WORKFLOW: "notes",
    _paths.HEALTH_WORKFLOW: "health",
    _paths.LINT_WORKFLOW: "lintrunner",
}


def installed_commit() -> tuple[str, str] | None:
    """Return the OWNER/REPO and the commit that pip installed this Trunkwright from (PEP 610)."""
    try:
        text = metadata.distribution("trunkwright").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    origin = json.loads(text or "{}")
    url = _URL.fullmatch(origin.get("url", ""))
    # A copy inside another project does not have its actions at the paths that we name.
    if not url or origin.get("subdirectory"):
        return None
    commit = url["commit"] or origin.get("vcs_info", {}).get("commit_id", "")
    return (url["repository"], commit) if re.fullmatch("[0-9a-f]{40}", commit) else None


def require_published(action: str | None) -> None:
    if action is not None and not _PUBLISHED.fullmatch(action):
        raise UsageError(f"--action must be OWNER/REPO/PATH@REF, not {action!r}")


def is_local(action: str) -> bool:
    return action.startswith("./")


def lint_action(action: str) -> str:
    """Return the action that lints, for the one that runs the bot."""
    if action == LOCAL:
        return LOCAL
    beside, count = re.subn("/bot(@|$)", r"/lint\1", action)
    if not count:
        raise UsageError("with --lint, --action must end in /bot@REF")
    return beside


def action_in(file: str, text: str) -> str | None:
    """Return the action that runs Trunkwright, among any steps that the user has added."""
    steps = entries(child(compose(text), "jobs", _JOBS.get(file, ""), "steps"))
    ranked = [
        (bool(_USUAL.fullmatch(uses)), bool(child(step, "with", "token")), place, uses)
        for place, step in enumerate(steps)
        if _USUAL.fullmatch(uses := scalar(child(step, "uses")))
        or (_PUBLISHED.fullmatch(uses) and not uses.startswith("actions/"))
    ]
    return max(ranked)[-1] if ranked else None


def action_in_use(root: Path) -> str | None:
    for file in _JOBS:
        content = _checkout.read(root, f"{_paths.WORKFLOWS}/{file}") or b""
        if uses := action_in(file, content.decode(errors="replace")):
            return re.sub("/lint(@|$)", r"/bot\1", uses)
    return None


def default_action(root: Path) -> str:
    if all((root / path).is_dir() for path in (OWN_FOLDER, "toolkit/trunkwright")):
        return OWN
    if (installed := installed_commit()) and not (root / LOCAL_FILE).exists():
        return f"{installed[0]}/{OWN_FOLDER}@{installed[1]}"
    return LOCAL


def at_installed_commit(action: str) -> str | None:
    """Return the action pinned to the commit that is installed.

    Return None if it is from another repository, since whom to trust is the user's
    choice.
    """
    path, installed = action.partition("@")[0], installed_commit()
    if installed and f"{path}/".lower().startswith(f"{installed[0].lower()}/"):
        return f"{path}@{installed[1]}"
    return None
