import pytest


@pytest.fixture
def behind(repo):
    pr = repo.open_pr()
    repo.commit({"trunk.py": ""})
    return pr


def assert_refused(pr, command, reason, by="author"):
    head = pr.head
    reply = pr.comment(command, by)
    assert "I can't" in reply and reason in reply
    assert pr.head == head and pr.sweep() == ""
    return reply
