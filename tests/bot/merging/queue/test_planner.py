"""The queue's planner, played against CI that takes 30 minutes."""

import random

import pytest

from tests.benchmarks.queue_simulation import CI_MINUTES, Simulation, under_load
from trunkwright.bot.merging.queue._lanes import lanes_of
from trunkwright.bot.merging.queue._planner import next_move
from trunkwright.bot.state import Member, QueueState


def played(count, **options):
    simulation = Simulation(**options)
    for number in range(count):
        simulation.join(number)
    simulation.run_until()
    return simulation


@pytest.mark.parametrize(
    "count, sizes", [(3, [1, 2, 3]), (10, [2, 4, 6, 8, 10]), (99, [6, 12, 18, 24, 30])]
)
def test_the_slots_share_the_line_evenly(count, sizes):
    state = QueueState(tuple(Member(n, "head", "main") for n in range(count)))
    assert list(next_move(state, "main", {}, 5).sizes) == sizes


@pytest.mark.parametrize("culprit", range(20))
def test_one_culprit_among_twenty_takes_at_most_four_rounds(culprit):
    simulation = played(20, culprits=[culprit])
    assert simulation.ejected == [culprit] and len(simulation.landed) == 19
    assert simulation.now <= 4 * CI_MINUTES


@pytest.mark.parametrize("seed", range(40))
def test_with_any_slots_just_the_culprits_leave_and_the_rest_land(seed):
    draw = random.Random(seed)
    count = draw.randint(1, 40)
    culprits = {n for n in range(count) if draw.random() < draw.choice([0.1, 0.6])}
    simulation = played(count, culprits=culprits, slots=draw.randint(1, 8))
    assert set(simulation.ejected) == culprits and simulation.state.members == ()


@pytest.mark.parametrize("slots", [1, 2, 5])
@pytest.mark.parametrize("count", [1, 2, 7, 200])
def test_a_red_trunk_ejects_nobody_and_the_runs_come_to_an_end(count, slots):
    simulation = Simulation(slots=slots)
    simulation.is_trunk_red = True
    for number in range(count):
        simulation.join(number)
    simulation.run_until()
    assert simulation.rest.red_trunk and len(simulation.state.members) == count
    assert len(simulation.runs) <= 35


def test_under_load_it_keeps_up_and_wrongs_next_to_nobody():
    outcome = under_load(next_move, per_hour=8, seed=0, count=500)
    assert outcome.mean_minutes <= 51 and outcome.runs_a_pull_request <= 1.2
    assert outcome.share_of_good_ejected <= 0.002


@pytest.mark.parametrize(
    "packages, lanes",
    [
        (["a", "b", "a"], [[0, 2], [1]]),
        (["a", "ab", "b"], [[0, 1, 2]]),
        (["a", "b", "ab", "b", "c"], [[0], [1], [4]]),
        (["a", None, "b"], [[0, 1, 2]]),
        (["a", "b", None, "c"], [[0], [1]]),
    ],
)
def test_members_that_share_a_package_share_a_lane(packages, lanes):
    line = (Member(n, "", "", packages=p and tuple(p)) for n, p in enumerate(packages))
    assert [[member.number for member in lane] for lane in lanes_of(line)] == lanes
