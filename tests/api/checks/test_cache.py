"""The cache may not change a result."""

import json
import os
from pathlib import Path

import pytest

from trunkwright.api.checks import _static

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
    paths, check_all = [], _static.check_all
    monkeypatch.setattr(
        _static,
        "check_all",
        lambda p, files: paths.extend(files) or check_all(p, files),
    )
    return paths


def stored():
    (file,) = Path(os.environ["XDG_CACHE_HOME"]).rglob("*.json")
    return file


def test_a_second_run_checks_only_what_has_other_contents(tree, checked):
    assert tree.write(FILES).findings() == ["undefined later"] and checked == []
    assert "missing-all __all__" in tree.write({"pkg/m1.py": "def g(): ..."}).findings()
    assert {Path(path).name for path in checked} == {"m1.py"}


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
    content["results"] = dict.fromkeys(content["results"], [[], []])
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
