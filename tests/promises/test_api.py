"""The promises of the API check."""

import json
import subprocess
import sys

import pytest

from tests.support.programs import write
from tests.support.promises.offers import assert_holds, usage, words
from trunkwright._cli import main

FLAGS = """
    PATH --fix --black --baseline --since --runtime --allowlist
    --signatures --ruff-format --no-cache
    --format text json github sarif lintrunner
"""
RULES = """
    unlisted missing-all undefined private-listed duplicate malformed syntax-error
    runtime-unlisted runtime-exposed runtime-import
"""
CONFIG = """\
[tool.trunkwright.api]
version = 1
paths = ["code"]
roots = ["code"]
exclude = ["**/vendor"]
ignore = ["duplicate"]
baseline = "lint/api.json"
allowlist = "lint/allowlist.json"
"""
CODE = {
    "code/pkg/__init__.py": "def f(): ...\n",
    "code/pkg/mod.py": '__all__ = ["a", "a"]\n\n\ndef a(): ...\ndef helper(): ...\n',
    "code/pkg/vendor/old.py": "def f(): ...\n",
}
FINDINGS = """[
  {"path": "code/pkg/__init__.py", "line": 1, "module": "pkg", "name": "__all__",
   "rule": "missing-all"},
  {"path": "code/pkg/mod.py", "line": 5, "module": "pkg.mod", "name": "helper",
   "rule": "unlisted"}
]"""
BASELINE = """\
{"version": 1, "findings": [
  {"path": "code/pkg/__init__.py", "rule": "missing-all", "name": "__all__"},
  {"path": "code/pkg/mod.py", "rule": "unlisted", "name": "helper"}
]}
"""
IGNORE_COMMENT = "def helper():  # trunkwright: ignore[unlisted]\n    ...\n"
# From the .lintrunner.toml and the lint action that `init --lint` wrote.
LINTER = "-P -m trunkwright api --format=lintrunner --black -- @paths"
OTHER_LINTER = "-P -m trunkwright.api._linter ruff -- @paths"
ANNOTATOR = "-P -m trunkwright.api._annotate"


@pytest.fixture
def project(tmp_path, monkeypatch):
    write(tmp_path, CODE | {"pyproject.toml": CONFIG})
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_command_keeps_its_flags(capsys):
    assert words(FLAGS) <= usage(main, capsys, "api")


def test_a_stored_config_gives_the_same_findings(project, capsys):
    assert main(["api", "--format", "json"]) == 1
    assert_holds(json.loads(capsys.readouterr().out), json.loads(FINDINGS))


def test_a_config_may_still_ignore_each_rule(project):
    config = CONFIG.replace('["duplicate"]', json.dumps(RULES.split()))
    write(project, {"pyproject.toml": config})
    assert main(["api"]) == 0


def test_a_stored_baseline_excuses_its_findings_and_no_others(project, capsys):
    write(project, {"lint/api.json": BASELINE})
    assert main(["api"]) == 0 and capsys.readouterr() == ("", "")
    write(project, {"code/pkg/new.py": "def f(): ...\n"})
    assert main(["api"]) == 1


def test_an_ignore_comment_still_silences_its_finding(project):
    write(project, {"code/pkg/mod.py": f"__all__ = []\n{IGNORE_COMMENT}"})
    assert main(["api", "code/pkg/mod.py"]) == 0


def test_a_stored_lint_set_up_still_annotates(project):
    write(project, {"paths": "code/pkg/mod.py\n"})
    output = ""
    for command in (LINTER, ANNOTATOR):
        output = subprocess.check_output(
            [sys.executable, *command.split()], input=output, text=True
        )
    assert output.startswith(
        "::error file=code/pkg/mod.py,line=5,title=PYFMT unlisted::"
    )


def test_a_stored_linter_command_still_runs(project):
    write(project, {"paths": "a.py\n", "a.py": "import os\n"})
    output = subprocess.check_output([sys.executable, *OTHER_LINTER.split()])
    assert_holds(json.loads(output), {"code": "RUFF", "name": "F401", "line": 1})
