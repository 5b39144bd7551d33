import pytest

from tests.support.queue_ci import QueueCi


@pytest.fixture
def ci(repo):
    return QueueCi(repo)
