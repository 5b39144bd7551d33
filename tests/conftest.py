import pytest

from tests.harness import Repository
from tests.sandbox import Sandbox


@pytest.fixture
def sandbox(monkeypatch):
    with Sandbox() as sandbox:
        # The bot waits by the sandbox's clock, and no test sleeps.
        monkeypatch.setattr("trunkwright.forge._client.pause", sandbox.pause)
        # Or `requests` searches the whole environment for a proxy, at each request.
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield sandbox


@pytest.fixture
def repo(sandbox):
    """A repository that has adopted the bot, with its default settings."""
    repo = Repository(sandbox)
    repo.configure("version: 1\n")
    return repo
