"""Repositories of a given size, for the cost tests and the benchmark."""

import subprocess
import time

from tests.support.programs import git
from tests.support.sandbox.store import GIT_ENV

EVERYTHING_ON = """\
status_comment: true
triage: true
require_release_labels: true
cla: {document: "https://example.com/cla"}
labels:
  "release notes: core": {paths: ["*"], cc: [maintainer]}
  "topic: bug fixes":
"""


def sized_pull_request(repo, size, green):
    """`size` files, checks and comments, counting a command and two replies to come."""
    prefix = f"area{len(repo.state.issues)}"
    files = {f"{prefix}/file{i}.py": f"value = {i}\n" for i in range(size)}
    checks = {"last": "success" if green else "pending"}
    pr = repo.open_pr(
        files, checks=checks | {f"job {i}": "success" for i in range(size - 1)}
    )
    for i in range(size - 3):
        pr.write(f"Remark {i}")
    repo.hub.events.clear()
    return pr


def idle_pull_requests(repo, count, days=2):
    repo.commit({"idle.py": ""}, "idle")
    for i in range(count):
        repo.hub.open_pull(
            repo.token("author"), repo.state, repo.state, "idle", "main", f"Idle {i}"
        )
    repo.hub.clock.advance(days=days)


def long_history(directory, count, seconds_apart=1):
    """`count` commits as the bot lands them, of which one in 50 reverts the one before."""
    git(None, "init", "--quiet", "--initial-branch=main", directory)
    git(directory, "commit", "--quiet", "--allow-empty", "--message", "Start")
    git(directory, "tag", "start")
    now = int(time.time()) - count * seconds_apart
    script = ["reset refs/heads/main\nfrom refs/tags/start\n"]
    for n in range(1, count + 1):
        url = f"https://example.com/example/project/pull/{n}"
        message = (
            f"[area{n % 40}] Mend `thing_{n}` where the input is empty (#{n})\n\n"
            + "It gave the wrong shape, so the caller could not tell.\n" * 6
            + ("\nRelease note: Empty inputs work now.\n" if n % 10 == 0 else "")
            + f"\nPull-Request: {url}\nApproved-by: maintainer\n"
            f"Merge-Command: {url}#issuecomment-{n}\n"
            f"Label: release notes: area{n % 40}\nLabel: topic: kind {n % 7}\n"
            "Trunkwright-Format: 1\n"
        )
        if n % 50 == 0:
            message = f'Revert "Mend it" (#{n})\n\nReverts example/project#{n - 1}\n'
        script.append(
            f"commit refs/heads/main\n"
            f"committer Author {n % 300} <a@example.com> {now + n * seconds_apart} +0000\n"
            f"data {len(message)}\n{message}\n"
        )
    command = ["git", "fast-import", "--quiet"]
    subprocess.run(
        command, input="".join(script).encode(), cwd=directory, env=GIT_ENV, check=True
    )
    git(directory, "repack", "-adq")
