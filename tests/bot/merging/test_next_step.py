"""`next_step` as a pure function: each state against each kind of fact, with no server."""

from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.bot.facts import HEAD, NOON, job, objection, pull
from trunkwright.bot.commands import CommentReader
from trunkwright.bot.context import MergeRejection
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import _state as states
from trunkwright.bot.merging import _steps as steps
from trunkwright.bot.merging._next import next_step
from trunkwright.bot.merging.rules import _facts as lookups
from trunkwright.bot.merging.rules.reasons import FailedInQueue, MergeConflict
from trunkwright.bot.state import Conversation, Marker, Member, MergeIntent, QueueState
from trunkwright.forge import Comment, Landing, Outcome, Push
from trunkwright.settings import DEFAULT_RULE, Config, Policy, Problem, Queue

BOT, KEY = "lander[bot]", "issuecomment-1"
STATES = ("asked", "waiting", "in line", "in github's queue")
QUEUE = Config(queue=Queue(("CI",)))
ANSWERS = {
    lookups.CanWrite: True,
    lookups.HeadPushes: [Push(NOON - timedelta(hours=1), "0" * 40, HEAD, "author")],
    lookups.HeadArrival: NOON - timedelta(hours=1),
    lookups.BaseStanding: ((), None),
    lookups.FailedJobs: {},
    lookups.HasGithubQueue: False,
    lookups.MergeBase: "c" * 40,
}


def comment(number, author, body):
    at = NOON + timedelta(minutes=number)
    return Comment(f"https://example.com#issuecomment-{number}", author, body, at)


def situation(
    state, command="merge", later=(), problems=(), minutes=5, facts=(), **changes
):
    """A merge in that state, and its facts. `changes` are the pull request's."""
    comments, config = [comment(1, "author", f"@bot {command}")], Config()
    if state != "asked":
        intent = MergeIntent(KEY, HEAD, "main", auto="--auto" in command)
        comments.append(comment(2, BOT, Marker((KEY,), intent=intent).render()))
    comments += (comment(3, "author", text) for text in later)
    conversation = Conversation(
        comments, (), CommentReader(FEATURES.grammar, ("@bot",)), (BOT,)
    )
    line = QueueState((Member(1, HEAD, "main"),) if state == "in line" else ())
    facts = dict(facts)
    config = facts.pop("config", QUEUE if line.members else config)
    found = lookups.Facts(
        pull(is_in_github_queue=state == "in github's queue", **changes),
        conversation,
        Policy(config, (DEFAULT_RULE,), problems, has_ci_workflows=True),
        NOON + timedelta(minutes=minutes),
        *("main", "main", (BOT,), False, "https://example.com/commit", line),
        **facts,
    )
    if state == "asked":
        received = conversation.command(KEY)
        return states.Asked(received, received.command), found
    return states.state_of(found, conversation.waiting), found


def step_for(*arguments, **options):
    merge, facts = situation(*arguments, **options)
    while isinstance(step := next_step(merge, facts), steps.Need):
        assert step.lookup not in facts.known
        facts = facts.knowing(step.lookup, ANSWERS[type(step.lookup)])
    assert next_step(merge, facts) == step
    return step


RUNNING = (job("test", Outcome.PENDING),)
RED = (job("test", Outcome.FAILED),)
TYPO = (Problem(".github/trunkwright.yml", 1, "unknown key"),)
LANDING = Landing("c" * 40, f"A\n\nMerge-Command: https://example.com#{KEY}", NOON, BOT)
# For each of STATES, in order.
TABLE = {
    "ready": ({}, "Land Land Join Wait"),
    "ready, with a queue": ({"facts": {"config": QUEUE}}, "Join Join Join Wait"),
    "running": ({"checks": RUNNING}, "Wait Keep Join Wait"),
    "red": ({"checks": RED}, "Refuse Refuse Refuse Refuse"),
    "red, with --auto": (
        {"checks": RED, "command": "merge --auto"},
        "Wait Wait Wait Wait",
    ),
    "objected to": ({"reviews": (objection("a"),)}, "Refuse Refuse Refuse Refuse"),
    "frozen": ({"freezes": (9,)}, "Refuse Refuse Join Refuse"),
    "frozen and running": (
        {"freezes": (9,), "checks": RUNNING},
        "Refuse Refuse Join Refuse",
    ),
    "a faulty config": ({"problems": TYPO}, "Refuse Refuse Keep Refuse"),
    "cancelled": ({"later": ["@bot cancel"]}, "CallOff Refuse Refuse Refuse"),
    "closed": ({"is_open": False}, "Refuse Refuse Refuse Refuse"),
    "landed unsaid": (
        {"is_open": False, "landing": LANDING},
        "Announce Announce Announce Announce",
    ),
    "still running after a day": (
        {"checks": RUNNING, "minutes": 1440},
        "Wait Refuse Join Wait",
    ),
    "ready, seen a day late": ({"minutes": 1440}, "Land Land Join Wait"),
    "a damaged line": (
        {"facts": {"config": QUEUE, "is_line_unreadable": True}},
        "Wait Keep Keep Wait",
    ),
}


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("name", TABLE)
def test_each_state_takes_its_step(state, name):
    options, expected = TABLE[name]
    step = step_for(state, **options)
    assert type(step).__name__ == expected.split()[STATES.index(state)]


def test_the_table_has_every_state():
    kinds = {type(situation(state)[0]) for state in STATES}
    assert kinds == set(states.MergeState.__args__)


@pytest.mark.parametrize("state", STATES[1:])
def test_no_accepted_merge_outlives_a_new_head(state):
    merge, facts = situation(state)
    step = next_step(
        merge, replace(facts, pull=replace(facts.pull, head="d" * 40), is_thorough=True)
    )
    assert "head moved" in step.decision.blockers[0].text(Config())


def test_what_is_not_known_is_asked_for_and_not_assumed():
    assert next_step(*situation("asked", 'merge -f "no time"')) == steps.Need(
        lookups.CanWrite("author")
    )


def test_a_member_lands_only_on_its_turn_and_with_nothing_in_its_way():
    turn = {"turn": lookups.Turn()}
    assert isinstance(step_for("in line", facts=turn), steps.Land)
    assert step_for("in line", facts=turn, checks=RUNNING).obstacles


def test_only_githubs_queue_keeps_a_merge_that_could_land():
    assert step_for("in github's queue").is_queued
    assert not step_for("in github's queue", checks=RUNNING).is_queued


def test_a_rebase_comes_first_unless_it_could_not_help():
    assert isinstance(step_for("asked", "merge -r", checks=RED), steps.Rebase)
    assert isinstance(step_for("asked", "merge -r", is_draft=True), steps.Refuse)
    assert isinstance(step_for("asked", "merge -r", head_branch="main"), steps.Decline)


@pytest.mark.parametrize(
    "state, command, setback, expected",
    [
        ("asked", "merge", MergeRejection("Base branch was modified", True), "Wait"),
        ("waiting", "merge", MergeRejection("Base branch was modified", True), "Retry"),
        ("waiting", "merge", MergeRejection("No.", False), "Refuse"),
        (
            "waiting",
            "merge",
            MergeRejection("Changes must be made through the merge queue", False),
            "HandOver",
        ),
        (
            "waiting",
            "merge --auto",
            MergeRejection("Pull Request has merge conflicts", False),
            "Wait",
        ),
        (
            "waiting",
            "merge --auto",
            MergeRejection("2 of 2 required status checks are expected.", False),
            "Wait",
        ),
        ("in line", "merge", MergeConflict("main"), "Refuse"),
        ("in line", "merge --auto", MergeConflict("main"), "Wait"),
        ("in line", "merge --auto", FailedInQueue("main", ("CI",), None, ""), "Refuse"),
    ],
)
def test_a_setback_is_one_more_fact(state, command, setback, expected):
    assert (
        type(step_for(state, command, facts={"setback": setback})).__name__ == expected
    )
