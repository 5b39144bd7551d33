import pytest


@pytest.fixture
def environment(repo, monkeypatch):
    for name, value in (repo.environment | {"GITHUB_EVENT_NAME": "schedule"}).items():
        monkeypatch.setenv(name, value)
    for name in ("GITHUB_EVENT_PATH", "GITHUB_GRAPHQL_URL"):
        monkeypatch.delenv(name, raising=False)
    return monkeypatch
