import pytest

WAITING = {"lint": "success", "test": "pending"}


@pytest.fixture
def waiting(repo):
    pr = repo.open_pr(checks=WAITING)
    assert "waiting for `CI / test`" in pr.comment("@bot merge")
    assert pr.is_waiting
    return pr
