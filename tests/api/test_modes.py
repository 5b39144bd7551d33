"""`--baseline`, `--since`, `--runtime` and the output formats."""

import json

import pytest

F, G = "def f(): ...\n", "def g(): ...\n"
NONE = "__all__ = []\n"
BASELINE = ".trunkwright-api-baseline.json"
# Users have stored this; it must keep meaning the same.
BASELINE_FORMAT_1 = """\
{"version": 1, "findings": [
  {"path": "pkg/mod.py", "rule": "unlisted", "name": "f"}
]}
"""


def test_only_new_findings_fail_or_are_fixed(tree):
    assert tree.write(NONE + F).findings("--baseline") == []
    assert tree.read(BASELINE).decode() == BASELINE_FORMAT_1
    assert tree.write(NONE + G + F).findings() == ["unlisted g"]
    assert tree.findings("--fix") == [] and b'["g"]' in tree.read()


def test_a_stale_entry_is_reported_by_a_run_that_covers_it(tree):
    saved_on_windows = "\ufeff" + BASELINE_FORMAT_1.replace("\n", "\r\n")
    tree.write(NONE).write({BASELINE: saved_on_windows, "other.py": G})
    assert tree.findings("pkg") == [] and "stale entry: pkg/mod.py" in tree.err
    tree.run("--baseline", "other.py")
    assert "stale" not in tree.err and b"pkg/mod.py" in tree.read(BASELINE)
    tree.run("--baseline")
    assert tree.findings() == [] and tree.err == ""


@pytest.mark.parametrize("text", ["<<<<<<<", "[]", '{"version": 2, "findings": []}'])
def test_a_baseline_that_cannot_be_read_is_not_overwritten(tree, text):
    tree.write({BASELINE: text}).run("--baseline")
    assert (
        tree.status == 2
        and BASELINE in tree.err
        and tree.read(BASELINE).decode() == text
    )


@pytest.mark.parametrize(
    "before, after, expected",
    [
        (
            "__all__ = ['f']\n" + F,
            "__all__ = ['g']\n" + F + G,
            ["added g", "removed f"],
        ),
        ("__all__ = ['f']\n" + F, "__all__ = ['f']", ["removed f"]),
        ("__all__ = ['f']\n" + F, "__all__ = ['f']\nfrom ._impl import f", []),
        ("__all__ = ['f']\n" + F, "__all__ = compute()\n" + F, []),
        (F, F + G, ["added g"]),
        ("import os\nN = 1\n" + F, F, ["removed N"]),
        (F, "def f(:", ["syntax-error"]),
    ],
)
def test_since(tree, before, after, expected):
    tree.write(before).commit()
    assert tree.write(after).findings("--since", "HEAD") == expected


def test_since_follows_module_names_not_files(tree):
    tree.write({"pkg/__init__.py": "", "pkg/moved.py": F, "pkg/gone.py": G}).commit()
    (tree.root / "src").mkdir()
    (tree.root / "pkg").rename(tree.root / "src/pkg")
    (tree.root / "src/pkg/gone.py").unlink()
    tree.run("--fix")
    found = [(f["rule"], f["module"], f["path"]) for f in tree.json("--since", "main")]
    assert found == [("removed", "pkg.gone", "pkg/gone.py")]


RUNTIME = {
    "pkg/__init__.py": "print('noise')\nfrom .good import f\n" + NONE,
    "pkg/good.py": "import os\nN = 1\n__all__ = ['f', 'N']\n" + F,
    "pkg/leaky.py": "from typing import Optional\nfrom os import getcwd as _hidden\n"
    + F,
    "pkg/listed.py": "from ._impl import g\n__all__ = ['g', '_h']\ndef _h(): ...\nexec('def made(): ...')",
    "pkg/old.py": "from .good import f\nfrom os import getcwd",
    "pkg/_impl.py": G,
    "pkg/broken.py": "raise SystemExit(3)",
    "pkg/__main__.py": "import os; os._exit(1)",
}


def test_runtime_applies_pytorchs_rule(tree):
    found = tree.write(RUNTIME).json("--runtime")
    assert [
        (f["rule"].removeprefix("runtime-"), f["path"], f["line"], f["name"])
        for f in found
    ] == [
        ("unlisted", "pkg/__init__.py", 2, "f"),
        ("exposed", "pkg/leaky.py", 1, "Optional"),
        ("exposed", "pkg/listed.py", 1, "g"),
        ("unlisted", "pkg/listed.py", 1, "made"),
        ("exposed", "pkg/listed.py", 3, "_h"),
        ("exposed", "pkg/old.py", 1, "f"),
        ("exposed", "pkg/old.py", 2, "getcwd"),
    ]
    assert tree.status == 1 and "passed over pkg.broken" in tree.err


def test_runtime_reads_pytorchs_allowlist(tree):
    allowed = {
        "being_migrated": {"pkg.old": "pkg.good"},
        "pkg": ["f"],
        "pkg.old": ["getcwd"],
        "pkg.listed": ["g", "made", "_h"],
    }
    tree.write(RUNTIME | {"allow.json": json.dumps(allowed)})
    assert tree.findings("--runtime", "--allowlist", "allow.json") == [
        "runtime-exposed Optional"
    ]


def test_runtime_does_not_pass_a_package_that_it_could_not_see(tree):
    assert tree.write({"pkg/__init__.py": "import nope"}).findings("--runtime") == [
        "runtime-import"
    ]
    tree.write("import os; os._exit(0)").run("--runtime")
    assert tree.status == 1 and "importing pkg.mod ended the process" in tree.err


def test_formats_keep_odd_paths_as_text(tree):
    name = "::a, b%\n.py"
    tree.write({name: NONE + F})
    assert tree.run(name).startswith("./::a, b%\\n.py:2: unlisted: ")
    (annotation,) = tree.run(name, "--format=github").splitlines()
    assert annotation.startswith(
        "::error file=%3A%3Aa%2C b%25%0A.py,line=2,title=unlisted::The"
    )
    sarif = json.loads(tree.run(name, "--format=sarif"))
    (result,) = sarif["runs"][0]["results"]
    place = {
        "artifactLocation": {"uri": "%3A%3Aa%2C%20b%25%0A.py"},
        "region": {"startLine": 2},
    }
    assert (sarif["version"], result["ruleId"]) == ("2.1.0", "unlisted")
    assert result["locations"] == [{"physicalLocation": place}]
