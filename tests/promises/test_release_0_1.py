"""The formats whose first version is that of commit 4b36483, as it wrote them.

`stored/init.txt` has the files of its `init --lint --notes`, without the archive and the
schema's definitions. `stored/reasons.txt` has each kind of reason that its manual showed,
with its keys.
"""

import dataclasses
import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.notes.test_release import PYPROJECT, releasing
from tests.support.adopt.files import CI, CONFIG, RULES, contents
from tests.support.programs import git, write
from tests.support.promises.offers import assert_holds
from trunkwright._cli import main
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging.rules.reasons import Reason

__all__ = ["releasing"]

STORED = Path(__file__).with_name("stored")
CHANGELOG = (
    "# Changelog\n\n## 1.3.1 (core, 2027-01-03)\n\n### Bug fixes\n\n- read it whole\n"
)
DESCRIPTION = """\
Merging this tags `core-v1.3.1` and publishes the release, with the notes that it adds to `core/CHANGELOG.md`.

It follows `main` until someone pushes to it. To choose another version or other words, push that change.

<!-- trunkwright:release:v1 state=open through={} digest=872a413f962156f9e1a049dbcb780d79 -->
"""
DECISION = """{
  "format": 1, "pull_request": 1, "requester": null, "verdict": "refuse",
  "rule": "default", "rules": ["default"], "approvers": [],
  "blockers": [{"kind": "missing_approval", "who_acts": "reviewer", "rule": null,
    "approvers": ["any writer"], "unreadable_teams": [], "count": 1, "approved_by": []}],
  "waits": [{"kind": "pending_checks", "who_acts": "nobody", "checks": ["CI / test"]}],
  "notes": []
}"""
LATER_KEYS = """\
long_lived_branches: [develop]
require_breaking_label: true
release: {prerelease: rc}
packages:
  core: {paths: [core], tag: "core@{version}", changelog: core/NEWS.md}
"""
OLD_CODE = """\
class Base: ...
class C(Base):
    def gone(self): ...
def a(x): ...
def b(x): ...
def c(x, y): ...
def d(x=1, *, y=1): ...
def e(x): ...
def f(): ...
def g(): ...
"""
NEW_CODE = """\
class Base: ...
class C: ...
def a(): ...
def b(y): ...
def c(y, x): ...
def d(x=2, *, y): ...
def e(*, x): ...
class f: ...
def h(): ...
"""
BREAKS = """
    parameter-removed parameter-renamed parameter-moved parameter-required parameter-kind
    default-changed member-removed base-removed kind-changed removed added
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "--initial-branch=main")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_what_init_wrote_upgrades_to_what_it_writes_today(checkout):
    def generated():
        files = contents(checkout) | {
            "lint": (checkout / ".lintrunner.toml").read_bytes()
        }
        return {path: files[path] for path in files.keys() - {CONFIG, RULES}}

    _, *parts = re.split(r"(?m)^==> (.+)\n", (STORED / "init.txt").read_text())
    write(checkout, CI | (stored := dict(zip(parts[::2], parts[1::2], strict=True))))
    assert main(["init", "--upgrade"]) == main(["check"]) == 0
    assert all(
        (checkout / path).read_text() == stored[path] for path in (CONFIG, RULES)
    )
    upgraded = generated()
    shutil.rmtree(checkout / ".github")
    (checkout / ".lintrunner.toml").unlink()
    write(checkout, CI)
    main(["init", "--lint", "--notes"])
    assert upgraded == generated()


@pytest.fixture
def old_proposal(repo, releasing):
    through, branch = releasing.change("fix: read it whole"), "trunkwright/release/core"
    files = {
        "core/CHANGELOG.md": CHANGELOG,
        "core/pyproject.toml": PYPROJECT.format("1.3.1"),
    }
    parts = "\0".join(part for pair in files.items() for part in pair)
    trailer = (
        f"Trunkwright-Release: 1 {hashlib.sha256(parts.encode()).hexdigest()[:32]}"
    )
    repo.commit(files, branch, f"Release core 1.3.1\n\n{trailer}\n", by="bot")
    body = DESCRIPTION.format(through)
    here = repo.state
    repo.hub.open_pull(
        repo.bot_token, here, here, branch, "main", "Release core 1.3.1", body
    )


def test_an_open_release_pull_request_is_kept_up_to_date(releasing, old_proposal):
    releasing.change("feat: write it too")
    assert "Updated #1: Release core 1.4.0" in releasing.run()


def test_a_merged_release_pull_request_is_published(repo, releasing, old_proposal):
    releasing.merge()
    assert "Published core-v1.3.1" in releasing.run()
    assert "read it whole" in repo.state.releases[0].body


def test_explain_prints_the_same_json(repo, monkeypatch, capsys):
    pr = repo.open_pr(approved_by=None, checks={})
    pr.start_workflow("CI", {"test": "pending"})
    for name, value in repo.environment.items():
        monkeypatch.setenv(name, value)
    capsys.readouterr()
    main(["explain", "1", "--format", "json"])
    assert_holds(
        json.loads(capsys.readouterr().out), json.loads(DECISION) | {"head": pr.head}
    )


def test_each_kind_of_reason_keeps_its_name_and_its_keys():
    assert FEATURES, "importing the features defines their reasons"
    today = {
        re.sub("(?<=.)(?=[A-Z])", "_", reason.__name__).lower(): {
            field.name for field in dataclasses.fields(reason)
        }
        for reason in Reason.__subclasses__()
    }
    for kind, *keys in map(
        str.split, (STORED / "reasons.txt").read_text().splitlines()
    ):
        assert today[kind] >= set(keys), kind


def test_affected_prints_the_same_json(checkout, capsys):
    packages = (
        "packages: {core: {paths: [core]}, web: {paths: [web], depends_on: [core]}}"
    )
    write(checkout, {CONFIG: packages})
    git(checkout, "add", "--all")
    git(checkout, "commit", "--quiet", "--message", "Start")
    write(checkout, {"core/prices.py": ""})
    assert main(["affected", "--since", "HEAD", "--format", "json"]) == 0
    assert capsys.readouterr().out == '["core","web"]\n'


def test_the_keys_of_its_manual_are_valid(checkout):
    write(checkout, {CONFIG: LATER_KEYS})
    assert main(["check"]) == 0


def test_breaks_keep_the_names_of_their_rules(checkout, capsys):
    write(checkout, {"shop.py": OLD_CODE})
    git(checkout, "add", "--all")
    git(checkout, "commit", "--quiet", "--message", "Start")
    write(checkout, {"shop.py": NEW_CODE})
    assert main(["api", "--since", "HEAD", "--signatures", "--format", "json"]) == 1
    assert {f["rule"] for f in json.loads(capsys.readouterr().out)} == set(
        BREAKS.split()
    )
