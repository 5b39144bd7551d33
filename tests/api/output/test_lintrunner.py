"""Through the real lintrunner, with the config that `init --lint` writes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.adopt.test_own_lintrunner import OWN_CONFIG
from tests.support.programs import ROOT, call, program
from trunkwright._cli import main

UGLY = "__all__ = ['a']\ndef a( )->None: pass\ndef helper( )->None: pass\n"
RIGHT = '__all__ = ["a", "helper"]\n\n\ndef a() -> None:\n    pass\n\n\ndef helper() -> None:\n    pass\n'


@pytest.fixture
def lintrunner(tree, tmp_path_factory):
    def run(*arguments):
        data = tmp_path_factory.getbasetemp() / "lintrunner"
        command = [
            program("lintrunner"),
            "--data-path",
            data,
            "--output=json",
            *arguments,
        ]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = os.environ | {"PATH": path, "PIP_NO_INDEX": "1"}
        # Shared, so that mypy reads the standard library's stubs only once.
        variables["MYPY_CACHE_DIR"] = str(data.with_name("mypy"))
        result = subprocess.run(command, capture_output=True, text=True, env=variables)
        lints = [
            json.loads(line) for line in result.stdout.splitlines() if line[:1] == "{"
        ]
        assert result.returncode == bool(lints), result.stderr
        return sorted(f"{lint['code']} {lint['name']}" for lint in lints)

    main(["init", "--lint"])
    tree.write({"pkg/__init__.py": "", ".gitignore": ".*_cache"}).commit()
    return run


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("arguments", [["-a"], ["-a"], ["-a"], ["f"]])
def test_one_run_leaves_200_files_that_need_both_fixes_right(
    tree, lintrunner, arguments
):
    tree.write({f"pkg/m{i}.py": UGLY for i in range(200)}).commit()
    tree.write({f"pkg/m{i}.py": UGLY + "\n" for i in range(200)})
    assert lintrunner(*arguments) == []
    assert {tree.read(f"pkg/m{i}.py").decode() for i in range(200)} == {RIGHT}


@pytest.mark.long
def test_each_linter_reports_and_what_cannot_be_fixed_stays(tree, lintrunner):
    assert lintrunner("init") == lintrunner("--all-files") == []
    faulty = "import os\n" + UGLY + "__all__ += ['a']\nx: int = ''\n"
    tree.write(
        {"pkg/mod.py": faulty, "tests/test_a.py": "def test( ): pass\n"}
    ).commit()
    left = ["MYPY assignment", "PYFMT duplicate", "RUFF F401"]
    found = lintrunner("--all-files")
    assert {*left, "PYFMT format", "PYFMT unlisted"} <= set(found)
    assert tree.read().decode() == faulty
    assert set(left) <= set(lintrunner("-a", "--all-files"))
    assert b'"helper"' in tree.read()
    assert tree.read("tests/test_a.py") == b"def test():\n    pass\n"


def test_blacks_settings_and_the_files_bytes_hold(tree, lintrunner):
    def saved(text):
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    config = (
        "[tool.black]\nskip-string-normalization = true\nforce-exclude = '/pkg/_left'"
    )
    latin = f"# coding: latin-1\n# é\n{UGLY}".encode("latin-1")
    files = {"pkg/mod.py": saved(UGLY), "pkg/_left.py": UGLY, "pkg/latin.py": latin}
    tree.write(
        files
        | {"pyproject.toml": config, "pkg/_bad.py": "def f(:", "black.py": "1 / 0\n"}
    ).commit()
    assert lintrunner("f", "--all-files") == ["PYFMT black-failed", "PYFMT unlisted"]
    assert tree.read() == saved(RIGHT.replace('"', "'"))
    assert (tree.read("pkg/_left.py").decode(), tree.read("pkg/latin.py")) == (
        UGLY,
        latin,
    )


def test_this_repositorys_config_can_fail_in_each_linter(tree, lintrunner):
    shutil.copytree(ROOT / "scripts", tree.root / "scripts")
    for name in (".lintrunner.toml", "pyproject.toml"):
        shutil.copy(ROOT / name, tree.root)
    tree.write({"toolkit/trunkwright/new.py": "import os\ndef f(): ...\n"})
    tree.write({"symbolics/other.py": ""})
    expected = {"MYPY no-untyped-def", "PYFMT missing-all", "RUFF F401"}
    assert expected <= set(lintrunner("toolkit/trunkwright/new.py"))
    assert lintrunner("init", "--dry-run") == []


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "files, code",
    [
        ({"mypy.ini": "[mypy]\nplugins = not_installed"}, "MYPY"),
        ({"ruff.toml": "no-such-key = 1"}, "RUFF"),
    ],
)
def test_a_linter_that_cannot_start_fails_and_says_why(tree, lintrunner, files, code):
    tree.write("size = 1\n").commit()
    assert lintrunner("--all-files") == []
    tree.write(files).commit()
    assert f"{code} command-failed" in lintrunner("--all-files")
    said = call(
        sys.executable, "-m", "trunkwright.api._linter", code.lower(), "pkg/__init__.py"
    )
    assert "not_installed" in said or "no-such-key" in said


def test_an_existing_project_is_green_at_first_under_its_own_tools(tree, lintrunner):
    settings = {
        "ruff.toml": "extend-exclude = ['old']\n[format]\nquote-style = 'single'\n",
        "setup.cfg": "[flake8]\nexclude = old,.github\n[isort]\nskip = old\n[mypy]\nexclude = ^old/\n",
        ".pylintrc": "[MAIN]\nignore-paths = old\ndisable = C\n",
    }
    sources = {
        "pkg/mod.py": "def old():\n    return 'a'\n",
        "old/a.py": "import sys,os\nx:int=''",
    }
    (tree.root / ".lintrunner.toml").unlink()
    tree.write(settings | sources).commit()
    main(["init", "--lint"])
    assert lintrunner("--all-files") == []
    tree.write({"pkg/new.py": 'import sys\nimport os\ndef f( ): return "a"\n'}).commit()
    found = {"PYFMT missing-all", "FLAKE8 F401", "PYLINT unused-import", "ISORT isort"}
    assert found <= set(lintrunner("--all-files"))
    lintrunner("f", "--all-files")
    assert tree.read("pkg/new.py").endswith(b"['f']\n\n\ndef f():\n    return 'a'\n")
    assert tree.read("old/a.py").decode() == sources["old/a.py"]


def test_a_pull_requests_breaks_become_annotations(tree):
    tree.write("def f(a): ...").commit()
    tree.write("\ndef f(): ...").commit()
    said = call(
        sys.executable, "-m", "trunkwright.api._annotate", "--breaks-since", "HEAD^1"
    )
    assert said.startswith(
        "::warning file=pkg/mod.py,line=2,title=Breaking%3A parameter-removed::"
    )


def test_a_finding_that_the_patch_mends_is_not_reported(tree, lintrunner):
    settings = "[tool.ruff.lint]\npreview = true\nselect = ['E201', 'RUF022']\n"
    tree.write({"pyproject.toml": settings, "pkg/mod.py": RIGHT}).commit()
    tree.write(UGLY)
    assert any(found.startswith("RUFF") for found in lintrunner())
    assert lintrunner("-a") == [] and tree.read().decode() == RIGHT


@pytest.mark.long
def test_beside_the_projects_own_formatter_one_run_makes_both_fixes(tree, lintrunner):
    tree.write({".lintrunner.toml": OWN_CONFIG, "pkg/old.py": "def f():\n    pass\n"})
    assert main(["init", "--lint"]) == 0
    tree.write({f"pkg/m{i}.py": "" for i in range(5)}).commit()
    tree.write({f"pkg/m{i}.py": UGLY for i in range(5)})
    assert set(lintrunner()) == {"BLACK format", "PUBLIC_API unlisted"}
    assert lintrunner("-a") == lintrunner("--all-files") == []
    assert {tree.read(f"pkg/m{i}.py").decode() for i in range(5)} == {RIGHT}


def test_a_file_that_cannot_be_compared_gets_an_annotation(tree):
    tree.write("def f(a): ...").commit()
    tree.write("def f(: ...").commit()
    said = call(
        sys.executable, "-m", "trunkwright.api._annotate", "--breaks-since", "HEAD^"
    )
    assert said.startswith("::warning file=pkg/mod.py,line=1,title=The API was not")
