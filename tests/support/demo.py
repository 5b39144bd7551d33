"""A symbolic fix goes through lint, the matrix and the bot.

A monorepo and a merge queue follow. Run by scripts/demo.
"""

import re
import shutil
import tempfile
from pathlib import Path

from tests.support.demo_ending import label_and_write_notes
from tests.support.demo_flake import play_flake
from tests.support.demo_monorepo import play_monorepo
from tests.support.demo_queue import play_queue
from tests.support.demo_release import play_release
from tests.support.demo_stage import Demo, run, say, scene, show
from tests.support.demo_watch import play_watch
from tests.support.harness import PullRequest
from tests.support.programs import ROOT, clone, commit_and_push, git, write
from tests.support.sandbox import Sandbox

FIXES = "onnx_symbolics/fixes"
CONFIG = """
ciflow:
  cuda: matrix-cuda.yml
require_release_labels: true
labels:
  "release notes: general":
  "topic: bug fixes":
"""


def start_project(trunk):
    """This project's symbolics as they would be without the fix for pow."""
    skip = shutil.ignore_patterns("__pycache__", "_power.py")
    shutil.copytree(ROOT / "symbolics", trunk, ignore=skip, dirs_exist_ok=True)
    every = (trunk / FIXES / "_all.py").read_text()
    files = {f"{FIXES}/_all.py": re.sub(r".*_power.*\n", "", every)}
    for name in (
        ".gitignore",
        *(f".github/workflows/matrix{s}.yml" for s in ("", "-cuda")),
    ):
        files[name] = (ROOT / name).read_text()
    write(trunk, files)
    run(trunk, "trunkwright init --lint")
    with open(trunk / ".github/trunkwright.yml", "a") as config:
        config.write(CONFIG)
    commit_and_push(trunk, "Adopt Trunkwright")


def add_the_fix(work):
    """As a public module, whose `__all__` forgets a helper."""
    source = ROOT / "symbolics" / FIXES
    fix = (source / "_power.py").read_text()
    fix = re.sub(r"\b_integer_power\b", "integer_power", fix)
    fix = fix.replace("\nPOW = ", '\n__all__ = ["POW"]\n\nPOW = ')
    every = (source / "_all.py").read_text().replace("_power", "power")
    write(work, {f"{FIXES}/power.py": fix, f"{FIXES}/_all.py": every})


def play(sandbox, directory):
    repo = Demo(sandbox)
    scene("The maintainer adopts Trunkwright, in a stand-in for GitHub on this machine")
    trunk = clone(sandbox, directory / "maintainer")
    start_project(trunk)

    scene(
        "A pull request adds a symbolic fix. Lint finds its helper missing from __all__"
    )
    work = clone(sandbox, directory / "author", "author")
    add_the_fix(work)
    title = "Make integer powers exact"
    commit_and_push(work, title, "pow", "author")
    where = (repo.token("author"), repo.state, repo.state, "pow", "main")
    pr = PullRequest(repo, repo.hub.open_pull(*where, title, "3 ** 39 was rounded."))
    lint = f"--take PYFMT {FIXES}/power.py"
    pr.start_workflow("Lint", {"lintrunner": run(work, f"lintrunner {lint}", 1)})
    run(work, f"lintrunner -a {lint}")
    show("$ git diff", git(work, "diff", "--unified=0"))
    commit_and_push(work, "List the helper", "pow", "author")
    linted = run(work, f"lintrunner {lint}")

    scene("The matrix runs its cases, stock beside fixed")
    matrix = "onnx-symbolics matrix -k pow. --jobs 1"
    on_cpu = run(work, f"{matrix} --stock --opsets 9,13,18")

    scene("Trunk has moved on")
    write(trunk, {"README.md": "Fixes for torch.onnx.export.\n"})
    commit_and_push(trunk, "Say what this is")
    say(pr, "author", "@bot rebase")
    pr.start_workflow("Lint", {"lintrunner": linted})
    pr.start_workflow("Matrix", {"gate": on_cpu})
    pr.approve()

    scene("The maintainer asks for CUDA, and the runner has lost its GPU")
    say(pr, "maintainer", "@bot label ciflow/cuda")
    (inputs,) = repo.dispatched("matrix-cuda.yml")
    git(work, "fetch", "--quiet")
    git(work, "checkout", "--quiet", inputs["sha"])
    cell = "--devices cuda --exporters dynamo --opsets 18"
    pr.status("ciflow/cuda", run(work, f"{matrix} {cell}", 1))
    say(pr, "maintainer", "@bot merge")
    assert not pr.merged

    scene("The fix is urgent")
    say(pr, "maintainer", '@bot merge -f "the GPU runner is down"')
    assert pr.merged
    git(trunk, "pull", "--quiet")
    show("$ git log -1", git(trunk, "log", "-1"))
    label_and_write_notes(repo)


if __name__ == "__main__":
    for story in (
        play,
        play_monorepo,
        play_queue,
        play_flake,
        play_watch,
        play_release,
    ):
        with Sandbox() as sandbox, tempfile.TemporaryDirectory() as directory:
            story(sandbox, Path(directory))
