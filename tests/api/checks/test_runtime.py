"""`--runtime`: PyTorch's rule, on the imported package."""

import json

F, G = "def f(): ...\n", "def g(): ...\n"
NONE = "__all__ = []\n"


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
