import pytest

from tests.harness import Repository
from tests.sandbox import Sandbox


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def repo(sandbox, monkeypatch):
    """A repository that has adopted the bot, with its default settings."""
    monkeypatch.setattr("trunkwright.bot._run.RETRY_PAUSE_SECONDS", 0)
    monkeypatch.setattr("trunkwright.bot._handlers.rebase._HEAD_LAG_PAUSES", (0, 0))
    repo = Repository(sandbox)
    repo.configure("version: 1\n")
    return repo
