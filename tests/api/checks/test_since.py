"""`--since`: the public names that went, and those that came."""

import pytest

F, G = "def f(): ...\n", "def g(): ...\n"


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
def test_since_reports_the_names_added_and_removed(tree, before, after, expected):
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
