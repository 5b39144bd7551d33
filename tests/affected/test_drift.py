"""`affected` and `check`, where the manifests say more than the config."""

import json
import random

import pytest

from tests.adopt.test_propose_packages import crate, npm, python
from tests.affected.test_affected import commit
from tests.support.programs import git, write
from trunkwright._cli import main
from trunkwright._paths import CONFIG
from trunkwright.adopt._propose_packages import proposed_packages
from trunkwright.affected import _action

WORKSPACE = "[tool.uv.workspace]\nmembers = ['libs/*']\n"
KINDS = {
    "pyproject.toml": ("", python),
    "package.json": (
        json.dumps({"private": True, "workspaces": ["libs/*"]}),
        lambda name, *needed: npm(name, dependencies=dict.fromkeys(needed, "*")),
    ),
    "Cargo.toml": (
        "[workspace]\nmembers = ['libs/*']\n",
        lambda name, *needed: crate(
            name,
            "[dependencies]\n" + "".join(f"{n}.path = '../{n}'\n" for n in needed),
        ),
    ),
}


def members(kind="pyproject.toml", **needs):
    top, manifest = KINDS[kind]
    return {kind: top} | {f"libs/{n}/{kind}": manifest(n, *v) for n, v in needs.items()}


class Monorepo:
    def __init__(self, root, capsys):
        self.root, self.capsys = root, capsys

    def adopt(self, files, config=None):
        commit(self.root, files)
        commit(self.root, {CONFIG: config or proposed_packages(self.root)})

    def change(self, *paths):
        """Return the packages that a change of these files affects."""
        commit(self.root, {path: str(random.random()) for path in paths})
        assert main(["affected", "--since", "HEAD~1"]) == 0
        out, self.warnings = self.capsys.readouterr()
        return out.split()

    def check(self):
        assert main(["check"]) == 0
        return self.capsys.readouterr().out


@pytest.fixture
def repo(tmp_path, monkeypatch, capsys):
    git(tmp_path, "init", "--quiet", "--initial-branch=main")
    monkeypatch.chdir(tmp_path)
    return Monorepo(tmp_path, capsys)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_dependency_is_followed_and_reported(repo, kind):
    repo.adopt(members(kind, core=[], web=[], app=["web"]))
    assert repo.change("libs/core/a") == ["core"] and not repo.warnings
    commit(repo.root, members(kind, web=["core"]))
    assert repo.change("libs/core/a") == ["app", "core", "web"]
    for said in (repo.warnings, repo.check()):
        assert "`web` depends on libs/core" in said and "add `core` to its" in said


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_member_is_reported_and_passes_changes_on(repo, kind):
    repo.adopt(members(kind, core=[], web=[]))
    commit(repo.root, members(kind, fresh=["core"], web=["fresh"]))
    assert repo.change("libs/fresh/a") == ["web"]
    assert repo.change("libs/core/a") == ["core", "web"]
    for said in (repo.warnings, repo.check()):
        assert f"libs/fresh/{kind} declares the package `fresh`" in said


def test_a_member_that_is_not_committed_yet_is_reported(repo):
    repo.adopt(members(core=[], web=[]))
    write(repo.root, members(fresh=[]))
    assert main(["affected", "--since", "HEAD"]) == 0
    assert "`fresh`" in repo.capsys.readouterr().err


def test_the_action_warns_in_an_annotation(repo, tmp_path_factory):
    repo.adopt(members(core=[], web=[]))
    commit(repo.root, members(fresh=[]))
    output = tmp_path_factory.mktemp("runner") / "output"
    assert _action.main({"GITHUB_OUTPUT": str(output)}) == 0
    assert repo.capsys.readouterr().out.startswith(f"::warning file={CONFIG},")


@pytest.mark.parametrize(
    "top",
    [
        {"pyproject.toml": python("shop", "core", more=WORKSPACE)},
        {"pyproject.toml": python("shop", "core", more="[tool.uv]\npackage = false")},
        {
            "pyproject.toml": "[tool.poetry]\nname = 'shop'\npackage-mode = false\n"
            "[tool.poetry.dependencies]\ncore = {path = 'libs/core'}"
        },
        members("package.json", core=[], web=[])
        | {
            "package.json": npm(
                "shop", private=True, workspaces=["libs/*"], dependencies={"core": "*"}
            )
        },
    ],
    ids=["uv workspace", "uv", "Poetry", "npm"],
)
def test_a_top_with_code_of_its_own_is_a_package(repo, top):
    tooling = dict.fromkeys(("noxfile.py", "docs/conf.py", "tests/test_all.py"), "")
    repo.adopt(members(core=[], web=[]) | top | tooling)
    assert repo.change("libs/core/a") == ["core"] and not repo.warnings
    assert repo.change("app/main.py") == [] and "`shop`" in repo.warnings
    repo.adopt({})
    assert repo.change("app/main.py") == ["shop"] and not repo.warnings
    assert repo.change("libs/core/a") == ["core", "shop"]
    commit(repo.root, members(fresh=[]) | top)
    assert repo.change("libs/fresh/a") == ["shop"] and "`fresh`" in repo.warnings


@pytest.mark.parametrize(
    "config",
    [
        "packages: {all: {paths: [libs]}}",
        "packages: {a: {paths: [libs/core/src]}, b: {paths: [libs/web], depends_on: [a]}}",
        "packages: {a: {paths: [libs/core]}, b: {paths: [libs/web, libs/core]}}",
        "packages: {a: {paths: [libs/core]}}\nignored_packages: [libs/web]",
    ],
)
def test_a_config_that_says_it_in_its_own_way_gets_no_warning(repo, config):
    repo.adopt(members(core=[], web=["core"]) | {"libs/core/src/a.py": ""}, config)
    assert repo.change("libs/core/src/a.py") and not repo.warnings


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("seed", range(8))
def test_whatever_the_manifests_become_no_dependent_is_skipped(repo, seed):
    rng, names = random.Random(seed), [f"p{n}" for n in range(7)]

    def draw():
        return {name: rng.sample(names, rng.choice((0, 1, 1, 2))) for name in names}

    repo.adopt(members(**draw()))
    repo.change("README.md")
    assert not repo.warnings
    commit(repo.root, members(**(needs := draw())))
    for name in names:
        expected = {name}
        for _ in names:
            expected |= {n for n in names if expected.intersection(needs[n])}
        assert expected <= set(repo.change(f"libs/{name}/a"))


@pytest.mark.parametrize(
    "globs",
    [
        ["libs/+(a|aa)+(a|aa)?b"],
        ["libs/*", "!libs/+(a|aa)+(a|aa)?b"],
        ["libs/" + "{a,b}" * 30],
    ],
    ids=["slow", "a slow exclusion", "too large"],
)
def test_a_glob_that_cannot_be_matched_drops_no_member_and_is_reported(repo, globs):
    slow = "a" * 80 + "bbb"
    files = members("package.json", web=[slow], **{slow: []})
    files["package.json"] = json.dumps({"private": True, "workspaces": globs})
    repo.adopt(files)
    assert "# Check this list: the glob" in (repo.root / CONFIG).read_text()
    assert repo.change(f"libs/{slow}/a.js") == [slow, "web"]
    assert "leaves no folder out" in repo.warnings
    assert "leaves no folder out" in repo.check()
