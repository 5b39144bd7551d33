"""The demo's monorepo: a change to two packages waits for both owners, and no longer."""

from tests.support.demo_stage import Demo, run, say, scene, show
from tests.support.harness import PullRequest
from tests.support.programs import clone, commit_and_push, git, write

OWNERS = {"core": "core-owner", "web": "web-owner", "tools": "tools-owner"}
DEPENDENCIES = {"core": [], "web": ["core"], "tools": []}
WORKFLOW = """\
name: {name}
on:
  pull_request:
    paths: ["packages/{package}/**"]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: make -C packages/{package} test
"""


def start_monorepo(trunk):
    files = {".github/CODEOWNERS": ""}
    for package, owner in OWNERS.items():
        files[".github/CODEOWNERS"] += f"/packages/{package}/ @{owner}\n"
        files[f"packages/{package}/pyproject.toml"] = (
            f'[project]\nname = "{package}"\ndependencies = {DEPENDENCIES[package]}\n'
        )
        files[f".github/workflows/{package}.yml"] = WORKFLOW.format(
            name=package.title(), package=package
        )
    write(trunk, files)
    (trunk / ".github/trunkwright.yml").unlink(missing_ok=True)
    commit_and_push(trunk, "Start three packages")


def play_monorepo(sandbox, directory):
    repo = Demo(sandbox)
    for owner in OWNERS.values():
        repo.set_role(owner, "write")
    scene("A monorepo has three packages, each with an owner and a workflow of its own")
    trunk = clone(sandbox, directory / "maintainer")
    start_monorepo(trunk)
    run(trunk, "trunkwright init")
    commit_and_push(trunk, "Adopt Trunkwright")

    scene("A change touches two of them")
    work = clone(sandbox, directory / "author", "author")
    changed = ["packages/core/pages.py", "packages/web/listing.py"]
    write(work, dict.fromkeys(changed, "PAGE_SIZE = 50\n"))
    commit_and_push(work, "Show results in pages", "pages", "author")
    run(work, "trunkwright affected --since origin/main --format json")
    run(work, f"trunkwright owners {' '.join(changed)}")
    where = (repo.token("author"), repo.state, repo.state, "pages", "main")
    pr = PullRequest(repo, repo.hub.open_pull(*where, "Show results in pages", ""))
    for name in ("Core", "Web"):
        pr.start_workflow(name, {"test": "success"}, file=f"{name.lower()}.yml")
    pr.approve(OWNERS["core"])

    scene("One owner has approved, and the author does not want to come back")
    say(pr, "author", "@bot merge --auto")
    assert pr.is_waiting

    scene("The second owner approves. The third package's workflow never started")
    pr.approve(OWNERS["web"])
    show("bot", pr.settle())
    assert pr.merged
    git(trunk, "pull", "--quiet")
    show("$ git log -1", git(trunk, "log", "-1"))
