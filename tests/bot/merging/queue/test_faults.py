"""Each request and push of a queue's life fails in turn, before and after it takes effect."""

import itertools

import pytest

from tests.benchmarks.queue_life import Life
from tests.support.bot.helpers import assert_each_command_has_one_answer


# `scripts/queue-faults` tries every position. These are a few.
@pytest.mark.parametrize(
    "offset, after_effect, is_lasting",
    [(n, *kind) for n, kind in enumerate(itertools.product([False, True], repeat=2))],
)
@pytest.mark.parametrize("position", range(0, 60, 30))
@pytest.mark.long(keep=1)
def test_the_life_ends_the_same(repo, position, offset, after_effect, is_lasting):
    life = Life(repo, position + 7 * offset + 8, after_effect, is_lasting)
    assert life.play()
    for pr in life.ci.pulls:
        assert_each_command_has_one_answer(pr)
