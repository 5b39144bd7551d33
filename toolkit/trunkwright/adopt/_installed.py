"""The commit on GitHub that this Trunkwright was installed from, by PEP 610."""

import json
import re
from importlib import metadata

# Only the named groups are used, so credentials in the address go nowhere.
_URL = re.compile(
    r"(?:(?:git\+)?(?:https|ssh)://)?(?:[^/]*@)?(?:www\.|ssh\.)?github\.com(?::\d+/|[:/])"
    r"(?P<repository>\w[\w-]*/[\w.-]+?)(?:\.git)?"
    r"(?:/archive/(?P<commit>[0-9a-f]{40})\.(?:zip|tar\.gz))?/?",
    re.ASCII | re.IGNORECASE,
)


def installed_commit() -> tuple[str, str] | None:
    """OWNER/REPO and the commit's id."""
    try:
        text = metadata.distribution("trunkwright").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    origin = json.loads(text or "{}")
    url = _URL.fullmatch(origin.get("url", ""))
    # In a folder of another project, it does not have its actions where we name them.
    if not url or origin.get("subdirectory"):
        return None
    commit = url["commit"] or origin.get("vcs_info", {}).get("commit_id", "")
    return (url["repository"], commit) if re.fullmatch("[0-9a-f]{40}", commit) else None
