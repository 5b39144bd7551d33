"""The demo's ending: the label reminder after a forced merge, and the release notes."""

import os
import sys
import tempfile
from pathlib import Path

from tests.support.demo_stage import show
from tests.support.harness import PullRequest
from tests.support.programs import call, clone

LABELS = '@bot label "release notes: general" "topic: bug fixes"'


def label_and_write_notes(repo):
    """`repo` requires release labels, and has a forced merge that had none."""
    pr = PullRequest(repo, [p for p in repo.state.pulls if p.merge_commit][-1])
    print("\n== It landed without release labels, so the bot reminds its author")
    reminder = pr.notice("labels after merge")
    show("bot", reminder)
    show("author", LABELS)
    show("bot", pr.comment(LABELS))
    assert reminder and not pr.notice("labels after merge")

    print("\n== The reminder is gone, and the release manager asks for the notes")
    with tempfile.TemporaryDirectory() as directory:
        command = ("notes", f"{pr.landed.sha[:12]}~..main")
        notes = call(
            *(sys.executable, "-m", "trunkwright", *command),
            cwd=clone(repo.sandbox, Path(directory)),
            env=repo.environment | {"PATH": os.environ["PATH"]},
        )
    show(f"$ trunkwright {' '.join(command)}", notes)
    assert "### Bug fixes" in notes
