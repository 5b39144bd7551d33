import collections
import contextlib
import random

import pytest

from tests.support.harness import Repository
from tests.support.sandbox import Sandbox
from tests.support.sandbox.server import SCRATCH


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def sandbox(monkeypatch, tmp_path_factory):
    # The bot's own repositories go in memory too. Asked first, `tmp_path` stays on disk.
    tmp_path_factory.getbasetemp()
    monkeypatch.setattr("tempfile.tempdir", SCRATCH)
    # Or `requests` searches the whole environment for a proxy, at each request.
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Sandbox() as sandbox:
        # The bot waits by the sandbox's clock, and no test sleeps.
        monkeypatch.setattr("trunkwright.forge._client.pause", sandbox.pause)
        yield sandbox


@pytest.fixture
def repo(sandbox):
    """A repository that has adopted the bot, with its default settings."""
    repo = Repository(sandbox)
    repo.configure("version: 1\n")
    return repo


def pytest_addoption(parser):
    # A conftest.py that imports this one would add it again.
    with contextlib.suppress(ValueError):
        parser.addoption(
            "--quick", action="store_true", help="thin out the `long` tests"
        )


def _left_out(items):
    """Of each long test, all but `keep` cases. They are the same in each run."""
    cases = collections.defaultdict(list)
    for item in items:
        if mark := item.get_closest_marker("long"):
            cases[item.path, item.originalname, mark.kwargs.get("keep", 0)].append(item)
    for (*_, keep), own in cases.items():
        yield from random.Random(0).sample(own, max(len(own) - keep, 0))


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        left_out = set(_left_out(items))
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]
    # The longest test would come last, and leave the other cores idle for a minute.
    items.sort(key=lambda item: item.path.name != "test_demo.py")
