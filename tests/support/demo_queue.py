"""The demo's merge queue: of three green pull requests, two break trunk together."""

import subprocess
import sys

from tests.support.demo_stage import Demo, run, say, scene, show
from tests.support.programs import clone, commit_and_push, git, write
from trunkwright._paths import CANDIDATE_PREFIX

WORKFLOW = """\
name: CI
on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: for file in *.py; do python "$file"; done
"""
CHANGES = {
    "Rename total to gross": {"prices.py": "def gross(net):\n    return net * 1.2\n"},
    "Print a receipt": {"receipt.py": "import prices\n\nprint(prices.total(10))\n"},
    "Say what this is": {"README.md": "A shop.\n"},
}


def run_ci(repo, suite, work):
    """Does what the workflow does, on the commit of that run."""
    git(work, "fetch", "--quiet", "origin", suite.sha)
    git(work, "checkout", "--quiet", suite.sha)
    results = [
        subprocess.run([sys.executable, "-B", file], capture_output=True)
        for file in work.glob("*.py")
    ]
    errors = b"".join(result.stderr for result in results)
    job = repo.hub.report_job(suite, "test", "failure" if errors else "success")
    job.log = errors
    return job.conclusion


def play_queue(sandbox, directory):
    repo = Demo(sandbox)
    scene("A shop turns the merge queue on")
    work = clone(sandbox, directory / "maintainer")
    prices = "def total(net):\n    return net * 1.2\n"
    write(work, {".github/workflows/ci.yml": WORKFLOW, "prices.py": prices})
    (work / ".github/trunkwright.yml").unlink(missing_ok=True)
    run(work, "trunkwright init --queue")
    commit_and_push(work, "Adopt Trunkwright")

    scene("Three pull requests are each approved and green")
    pulls = [repo.open_pr(f, title=title, checks={}) for title, f in CHANGES.items()]
    for pr in pulls:
        assert run_ci(repo, pr.start_workflow("CI"), work) == "success"
        pr.write("@bot merge")
    repo.run(*repo.hub.events.pop())
    repo.hub.events.clear()
    say(pulls[0], "author", "@bot queue")

    while running := [s for s in repo.state.suites if s.status != "completed"]:
        scene("A round of CI ends, and its last job wakes the bot")
        for suite in running:
            assert suite.branch.startswith(CANDIDATE_PREFIX)
            subject = repo.state.store.commit(suite.sha).message.partition("\n")[0]
            print(f"    {subject}: {run_ci(repo, suite, work)}")
        earlier = {pr: len(pr.replies) for pr in pulls}
        repo.run("workflow_dispatch")
        for pr in pulls:
            for reply in pr.replies[earlier[pr] :]:
                show(f"bot, on #{pr.number}", reply)
    assert [pr.merged for pr in pulls] == [True, False, True]
