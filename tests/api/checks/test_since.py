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


REFUSE = "    raise AttributeError(name)\n"
LOOKS_UP = "def _find(name):\n    return sys.modules.get(name)\n"
INSTALLS = "def _install():\n    globals().update(TABLE)\n"


def hook(test, rest=REFUSE):
    return f"def __getattr__(name):\n    if {test}:\n        return 1\n{rest}"


@pytest.mark.parametrize(
    "kept, added, is_gone",
    [
        ("", hook("name == 'old'"), True),
        ("", hook("name in {'old', 'older'}"), True),
        ("", "_OLD: dict = {'old': 1}\n" + hook("name in _OLD"), True),
        ("", f"def __getattr__(name):\n  if name != 'old':\n{REFUSE}  return 1", True),
        (LOOKS_UP, "", True),
        ("", hook("name == 'f'"), False),
        ("", hook("name != 'old'"), False),
        ("", hook("name in 'of old'"), False),
        ("", hook("name.islower()"), False),
        ("", hook("name == 'old'", "    return getattr(_impl, name)\n"), False),
        ("", "from ._moved import _OLD\n" + hook("name in _OLD"), False),
        ("", "_OLD = {**MORE}\n" + hook("name in _OLD"), False),
        ("", "_OLD = {}\n_OLD.update(MORE)\n" + hook("name in _OLD"), False),
        ("", "__getattr__ = migrated(__name__)", False),
        ("", hook("name == 'old'") + "__getattr__ = migrated(__getattr__)", False),
        ("", INSTALLS, False),
        (INSTALLS + "_install()\n", "", False),
        ("for _name in NAMES:\n    globals()[_name] = 1\n", "", False),
        (LOOKS_UP, "from elsewhere import *", False),
    ],
)
def test_a_name_is_gone_unless_the_module_could_make_it(tree, kept, added, is_gone):
    tree.write(kept + F).commit()
    found = tree.write(kept + added).findings("--since", "HEAD")
    assert found == ["removed f"] * is_gone
