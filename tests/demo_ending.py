"""The demo's ending: the label reminder after a forced merge, and the release notes."""

import os
import sys
import tempfile
import textwrap
from pathlib import Path

from tests.harness import PullRequest
from tests.programs import call, clone

LABELS = '@bot label "release notes: general" "topic: bug fixes"'


def show(speaker, text):
    print(f"\n{speaker}:\n{textwrap.indent(text, '    ')}", flush=True)


def label_and_write_notes(repo):
    """`repo` has the config that `init` writes, and a merge that had no release labels."""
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
