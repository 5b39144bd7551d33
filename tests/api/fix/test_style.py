"""The fix writes what the project's linters accept."""

import ast
import random
import sys

import pytest

from tests.support.programs import call

RUFF = "[tool.ruff.lint]\nselect = ['RUF022', 'E501', 'I']\n"


def listed(tree):
    (node,) = (n for n in ast.parse(tree.read()).body if isinstance(n, ast.Assign))
    return ast.literal_eval(node.value)


def defining(names):
    return "".join(f"def {name}(): ...\n" for name in names)


@pytest.mark.parametrize(
    "after, new",
    [
        ("MAX Circle Square area", "Circle"),
        ("Circle MAX Square area", "Square"),
        ("area Circle MAX side Square", "side"),
        ("int8 int16 int32", "int16"),
        ("open read write close", "write"),
    ],
)
def test_a_list_keeps_its_own_order(tree, after, new):
    names = after.split()
    in_file = names if "open" in names else [new, *sorted(set(names) - {new})[::-1]]
    tree.write(f"__all__ = {[n for n in names if n != new]}\n{defining(in_file)}")
    tree.run("--fix")
    assert listed(tree) == names


def test_ruff_accepts_the_fix_of_random_modules_that_it_accepted(tree):
    rng, lists, everything = random.Random(0), {}, {}
    for number in range(60):
        letters = (rng.choices("aAbB_019", k=rng.choice((0, 2, 20))) for _ in range(8))
        names = sorted({rng.choice("aAzZ") + "".join(each) for each in letters})
        kept = rng.sample(names, rng.randrange(min(len(names), 5)))
        head = rng.choice(("", "import os\n\n")) + (
            f"__all__ = {kept}\n" if kept else ""
        )
        lists[f"pkg/m{number}.py"] = head + "\n" + defining(kept)
        everything[f"pkg/m{number}.py"] = defining(set(names) - set(kept))
    tree.write(lists | {"pkg/__init__.py": "", "pyproject.toml": RUFF})
    ruff = (sys.executable, "-m", "ruff")
    call(*ruff, "check", "--no-cache", "--fix-only")
    call(*ruff, "format", "--no-cache")
    tree.write({p: tree.read(p).decode() + "\n\n" + t for p, t in everything.items()})
    call(*ruff, "check", "--no-cache", "--fix")
    tree.run("--fix")
    assert tree.status == 0 and tree.err.count("fixed") > 50
    assert "passed" in call(*ruff, "check", "--no-cache")


def test_a_module_that_only_calls_dir_on_it_does_not_hold_the_fix_back(tree):
    tree.write("__all__ = []\ndef f(): ...\n")
    tree.write({"pkg/user.py": "from . import mod\n__all__ = []\nprint( dir(mod))"})
    assert tree.findings("--fix") == [] and listed(tree) == ["f"]
