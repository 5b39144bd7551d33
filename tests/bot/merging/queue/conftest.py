import pytest

from tests.queue_ci import QueueCi


@pytest.fixture
def ci(repo):
    return QueueCi(repo)
