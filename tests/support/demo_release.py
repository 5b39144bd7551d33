"""The demo's end: one of two packages changes, and that one is released."""

import os
import sys

from tests.support.demo_stage import Demo, run, say, scene, show
from tests.support.programs import call, clone, commit_and_push, git, write

CONFIG = """\
release: true
require_breaking_label: true
packages:
  core: {paths: [core], tag: "core-v{version}"}
  web: {paths: [web], tag: "web-v{version}"}
"""
PAGES = "core/src/pages/__init__.py"


def play_release(sandbox, directory):
    repo = Demo(sandbox)
    repo.create_labels("topic: bc breaking")
    trunk = clone(sandbox, directory / "maintainer")

    def notes_workflow():
        git(trunk, "pull", "--quiet", "--tags")
        command = (sys.executable, "-m", "trunkwright", "release")
        variables = repo.environment | {"PATH": os.environ["PATH"]}
        show("the notes workflow", call(*command, cwd=trunk, env=variables))

    scene("Two packages are both at 1.3.0")
    files = {".github/trunkwright.yml": CONFIG, PAGES: "def page(number): ...\n"}
    for name in ("core", "web"):
        files[f"{name}/pyproject.toml"] = (
            f'[project]\nname = "{name}"\nversion = "1.3.0"\n'
        )
    write(trunk, files)
    commit_and_push(trunk, "Start two packages")
    for name in ("core", "web"):
        git(trunk, "tag", f"{name}-v1.3.0")
    git(trunk, "push", "--quiet", "--tags")

    scene("A feature for one of them would break its callers, and does not say so")
    pr = repo.open_pr(
        {PAGES: "def page(number, size): ...\n"}, title="feat: choose a page's size"
    )
    say(pr, "author", "@bot merge")
    assert not pr.merged

    scene("The new parameter gets a default")
    pr.push({PAGES: "def page(number, size=50): ...\n"})
    pr.set_check("test", "success")
    pr.approve()
    say(pr, "author", "@bot merge")
    git(trunk, "pull", "--quiet")
    run(trunk, "trunkwright notes --package core --next-version")
    notes_workflow()

    scene("The release pull request lands like any other")
    release = repo.pull(pr.number + 1)
    release.set_check("test", "success")
    release.approve()
    say(release, "maintainer", "@bot merge")
    notes_workflow()
    run(trunk, "cat core/CHANGELOG.md")
    run(trunk, "git ls-remote --tags origin")
    assert [published.tag_name for published in repo.state.releases] == ["core-v1.4.0"]
