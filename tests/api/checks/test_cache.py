"""The cache, and the quick parser: neither may change a result."""

import json
import os
from pathlib import Path

import pytest

from trunkwright.api.analysis import _quick_parse
from trunkwright.api.checks import _cache

FILES = {
    **{f"pkg/m{i}.py": "" for i in range(25)},
    "pkg/__init__.py": "from .sub import *\n__all__ = ['f', 'later']\n",
    "pkg/sub/__init__.py": "from ._impl import *\nfrom ._impl import __all__\n",
    "pkg/sub/_impl.py": "__all__ = ['f']\ndef f(): ...\n",
}


@pytest.fixture
def checked(tree, monkeypatch, tmp_path_factory):
    """The files that were checked afresh, in a project whose cache is warm."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    assert tree.write(FILES).findings() == ["undefined later"]
    paths, check_all = [], _cache.check_all
    monkeypatch.setattr(
        _cache, "check_all", lambda p, files: paths.extend(files) or check_all(p, files)
    )
    return paths


def stored():
    (file,) = Path(os.environ["XDG_CACHE_HOME"]).rglob("*.json")
    return file


def test_a_second_run_checks_only_what_has_other_contents(tree, checked):
    assert tree.write(FILES).findings() == ["undefined later"] and checked == []
    assert "missing-all __all__" in tree.write({"pkg/m1.py": "def g(): ..."}).findings()
    assert {path.name for path in checked} == {"m1.py", "__init__.py"}


@pytest.mark.parametrize(
    "files, found",
    [
        (
            {"pkg/sub/_impl.py": "__all__ = ['g']\ndef g(): ...\n"},
            ["undefined f", "undefined later"],
        ),
        ({"pkg/later.py": ""}, []),
        ({"pkg/sub/_deep/_sets.py": "import pkg\npkg.later = 1"}, []),
        ({"pyproject.toml": "[tool.trunkwright.api]\nignore = ['undefined']"}, []),
    ],
)
def test_a_change_elsewhere_is_seen_even_with_the_old_time(tree, checked, files, found):
    times = (tree.root / "pkg/sub/_impl.py").stat()
    tree.write(files)
    os.utime(tree.root / "pkg/sub/_impl.py", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert tree.findings() == tree.findings("--no-cache") == found


def test_a_cache_inside_the_checkout_is_never_read(tree, checked, monkeypatch):
    content = json.loads(stored().read_text())
    content["findings"] = dict.fromkeys(content["findings"], [])
    tree.write({f".cache/trunkwright/api/{stored().name}": json.dumps(content)})
    stored().write_text(json.dumps(content))
    assert tree.findings() == [] and tree.findings("--no-cache") == ["undefined later"]
    for folder in (tree.root / ".cache", ".cache"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
        assert tree.findings() == ["undefined later"]


@pytest.mark.parametrize("content", ["", "[]", '{"folders": 1, "key": 2}', "\0"])
def test_a_damaged_cache_is_done_without(tree, checked, content):
    stored().write_text(content)
    assert tree.findings() == ["undefined later"] and checked


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n  return 1 +\n",
        "def f():\n  '\\N{nothing}'\n",
        "def f():\n  x = '''\ndef g(): ...\n'''\n__all__ = ['g']",
        "def f():\n  x = [\n1]\nclass C(f(\n)): ...\n__all__ = []",
        "def f():\n  __all__.append('f')\n__all__ = []",
        "def f(\n):  # trunkwright: ignore\n  pass\n__all__ = []",
        "def f():\n  return " + "(" * 20_000 + ")" * 20_000,
        "def f():\n  return 1" + "+1" * 300_000,
    ],
    ids=range(8),
)
def test_the_quick_parser_finds_what_pythons_own_does(tree, monkeypatch, source):
    assert _quick_parse.quickest_parser() is _quick_parse._parse_quickly
    quick = tree.write(source).json()
    monkeypatch.setitem(os.sys.modules, "ast_serialize", None)
    assert _quick_parse.quickest_parser() is not _quick_parse._parse_quickly
    assert tree.json() == quick
