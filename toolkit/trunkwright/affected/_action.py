"""What the `affected` action runs: the command, with a base that suits the event."""

import json
import os
import sys
from collections.abc import Mapping

from trunkwright import _git, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.affected._command import affected_names
from trunkwright.api.output import annotation


def _base(environ: Mapping[str, str]) -> str | None:
    """Return the commit to compare with, or None if the event does not tell what changed."""
    if since := environ.get("SINCE"):
        return since
    # A candidate is one commit on its base. One that changes nothing tests that base whole.
    if environ.get("GITHUB_REF", "").startswith(
        f"refs/heads/{_paths.CANDIDATE_PREFIX}"
    ):
        is_empty = not _git.run("diff-tree", "--quiet", "HEAD^", "HEAD").returncode
        return None if is_empty else "HEAD^"
    # Not the event's base.sha, which may be older than the base of the trial merge.
    if branch := environ.get("GITHUB_BASE_REF"):
        if environ.get("GITHUB_EVENT_NAME") == "pull_request":
            return f"refs/remotes/origin/{branch}"
        return None
    # A forced push also undoes commits, which a diff from the merge base would miss.
    before = environ.get("BEFORE", "")
    question = ("merge-base", "--is-ancestor", "--end-of-options", before, "HEAD")
    return before if before and not _git.run(*question).returncode else None


def main(environ: Mapping[str, str]) -> int:
    since = _base(environ)
    try:
        names, warnings = affected_names(since)
    except (TrunkwrightError, OSError) as error:
        print(annotation("error", None, None, "", str(error)))
        return 1
    for text in warnings:
        print(annotation("warning", _paths.CONFIG, None, "The config is behind", text))
    if since is None:
        print("There is no commit to compare with, so every package counts.")
    packages = json.dumps(names, separators=(",", ":"))
    print(f"Affected packages: {packages}")
    with open(environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"packages={packages}\nany={json.dumps(bool(names))}\n")
    return 0


if __name__ == "__main__":
    sys.exit(main(os.environ))
