"""The lint action's findings and fixes, from its real output to the pull request."""

import json
import subprocess
import sys

from tests.benchmarks.failure_logs import as_the_runner_shows
from tests.support.job_logs import step
from trunkwright._paths import LINT_WORKFLOW

TOP = "".join(f"line_{number} = {number}\n" for number in range(10))
FENCE = "text = '```'\n"


def lint_log(*lints):
    result = subprocess.run(
        [sys.executable, "-m", "trunkwright.api._annotate"],
        input="".join(json.dumps(lint) + "\n" for lint in lints),
        capture_output=True,
        text=True,
        check=True,
    )
    script = "lintrunner --output json |\n  python3 -P -m trunkwright.api._annotate"
    return step(script, *map(as_the_runner_shows, result.stdout.splitlines()))


def fix(original, replacement, code="PYFMT"):
    lint = {"path": "a.py", "line": None, "code": code, "name": "format"}
    return lint | {"original": original, "replacement": replacement}


def linted(pr, *lints, file=LINT_WORKFLOW):
    run = pr.start_workflow("Lint", {"lintrunner": "failure"}, file=file)
    run.jobs[0].log = lint_log(*lints).encode()
    pr.sweep()
    return [c for review in pr.issue.reviews for c in review.comments]


def test_a_fix_is_suggested_once_for_each_head_where_github_takes_it(repo):
    repo.configure("status_comment: true\n")
    repo.commit({"a.py": "old=0\n" + TOP})
    head = "old=0\n" + TOP + "a=1\nb=2\n"
    pr = repo.open_pr({"a.py": head})
    # The lint ran on the merge, in which trunk has added a line above.
    merged = "import os\n" + head
    fixed = merged.replace("old=0", "old = 0").replace("a=1\nb=2\n", FENCE)
    unused = {
        "path": "a.py",
        "line": 1,
        "code": "RUFF",
        "name": "F401",
        "description": "::unused",
    }
    lints = fix(merged, fixed), fix(merged, fixed, "OTHER"), unused
    (comment,) = linted(pr, *lints)
    assert (comment["path"], comment["start_line"], comment["line"]) == ("a.py", 12, 13)
    assert comment["body"] == f"````suggestion\n{FENCE}````"
    status = pr.notice("status")
    assert "`a.py:1: RUFF F401 unused` (run `lintrunner -a`)" in status
    assert "New failures (3)" in status and "`a.py:2: PYFMT format" in status
    pr.comment("@bot drci")
    assert len(linted(pr, *lints)) == 1
    tip = pr.push({"b.py": ""})
    assert len(linted(pr, *lints)) == 2 and pr.head == tip


def test_only_our_lint_workflow_can_have_a_fix_suggested(repo):
    repo.configure("status_comment: true\n")
    pr = repo.open_pr({"a.py": "a=1\n"})
    assert linted(pr, fix("a=1\n", "a = 1\n"), file="other.yml") == []
    assert len(linted(pr, fix("a=1\n", "a = 1\n"))) == 1


def test_a_finding_of_our_lint_that_trunk_has_too_is_excused(repo):
    repo.configure("triage: true\n")
    log = lint_log(fix("a=1\n", "a = 1\n") | {"description": "Error: not formatted"})
    repo.set_check(repo.tip(), "lint", "failure", log)
    pr = repo.open_pr()
    pr.set_check("lint", "failure", log)
    assert "Merged" in pr.comment("@bot merge")
