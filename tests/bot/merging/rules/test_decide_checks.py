"""The decision as a pure function: what each state of the checks means."""

from datetime import timedelta

import pytest

from tests.support.bot.facts import NOON, decision_on, job, pull
from trunkwright.bot.merging.rules import Cause, Diagnosis, Evidence, Verdict
from trunkwright.bot.merging.rules.reasons import (
    CheckForEarlierBase,
    ExcusedFailures,
    FailedChecks,
    FailedUnforceableChecks,
    HeldChecks,
    MissingChecks,
    NoCheckYet,
    NotTheRealCheck,
    PendingChecks,
    SkippedChecks,
    TooManyToExcuse,
)
from trunkwright.forge import Outcome
from trunkwright.settings import ANY_WRITER, Config, Flow, Rule

TEST = ("CI / test",)
UNFORCEABLE = Config(unforceable_checks=TEST)


def demanding(*checks, excuses=True):
    return (Rule("all", ("*",), (ANY_WRITER,), checks, excuses),)


def flaky(*checks):
    return Evidence(
        diagnoses={check: Diagnosis(Cause.FLAKY, is_listed=True) for check in checks}
    )


@pytest.mark.parametrize(
    "outcome, verdict, reason",
    [
        (Outcome.FAILED, Verdict.REFUSE, FailedChecks(TEST)),
        (Outcome.PENDING, Verdict.WAIT, PendingChecks(TEST)),
        (Outcome.HELD, Verdict.WAIT, HeldChecks(TEST)),
        (Outcome.SKIPPED, Verdict.MERGE, SkippedChecks(TEST)),
    ],
)
def test_each_outcome_has_its_verdict_and_its_reason(outcome, verdict, reason):
    decision = decision_on(pull(checks=(job("test", outcome),)))
    assert decision.verdict is verdict
    assert decision.blockers + decision.waits + decision.notes == (reason,)


def test_a_mandatory_check_that_has_not_reported_is_waited_for():
    decision = decision_on(pull(), demanding("test", "lint"))
    assert decision.waits == (MissingChecks(("lint",)),)


def test_a_check_that_ran_for_an_earlier_base_has_not_reported():
    checks = (job("test", is_for_earlier_base=True),)
    assert decision_on(pull(checks=checks), demanding("test")).waits == (
        MissingChecks(("test",)),
        CheckForEarlierBase("test"),
    )


def test_a_flow_that_a_label_asks_for_is_waited_for():
    config = Config(ciflow=(Flow("ciflow/cuda", "cuda.yml"),))
    decision = decision_on(pull(labels=("ciflow/cuda",)), config=config)
    assert decision.waits == (MissingChecks(("ciflow/cuda",)),)


def test_no_check_at_all_is_not_green():
    assert decision_on(pull(checks=())).waits == (NoCheckYet(),)


def test_a_rule_that_demands_no_check_gives_ci_five_minutes_to_start():
    def after(minutes):
        evidence = Evidence(head_age=timedelta(minutes=minutes))
        return decision_on(pull(checks=()), demanding(), evidence=evidence)

    assert after(2).waits == (NoCheckYet(),)
    assert after(2).changes_in == timedelta(minutes=3)
    assert after(5).verdict is Verdict.MERGE


def test_force_goes_past_failed_running_and_missing_checks_and_lists_them():
    checks = (job("lint", Outcome.FAILED), job("test", Outcome.PENDING), job("docs"))
    decision = decision_on(pull(checks=checks), demanding("cuda"), force=True)
    assert decision.verdict is Verdict.MERGE
    assert [check.name for check in decision.bypassed] == ["CI / lint", *TEST, "cuda"]


def test_nothing_gets_past_an_unforceable_failure():
    failed = job("test", Outcome.FAILED)
    for excuse in (
        {"force": True},
        {"excused": frozenset({failed.digest}), "asked_at": NOON},
        {"evidence": flaky(failed)},
    ):
        decision = decision_on(pull(checks=(failed,)), config=UNFORCEABLE, **excuse)
        assert decision.blockers == (FailedUnforceableChecks(TEST),)


@pytest.mark.parametrize(
    "changes, reason",
    [
        ({"checks": (job("test", Outcome.SKIPPED),)}, NotTheRealCheck(*TEST, TEST, ())),
        ({"paths": (".github/workflows/ci.yml",)}, NotTheRealCheck(*TEST, (), TEST)),
    ],
    ids=["skipped", "redefined"],
)
def test_an_unforceable_check_must_really_have_passed(changes, reason):
    assert reason in decision_on(pull(**changes), config=UNFORCEABLE, force=True).waits


def test_ignore_excuses_the_failures_that_were_seen_and_no_others():
    seen, new = job("lint", Outcome.FAILED), job("test", Outcome.FAILED)
    decision = decision_on(
        pull(checks=(seen, new)), excused=frozenset({seen.digest}), asked_at=NOON
    )
    assert decision.blockers == (FailedChecks(TEST),) and decision.bypassed == (seen,)


def test_a_flaky_failure_is_excused_where_the_rule_allows_it():
    failed = job("test", Outcome.FAILED)
    red, evidence = pull(checks=(failed,)), flaky(failed)
    decision = decision_on(red, evidence=evidence)
    assert decision.verdict is Verdict.MERGE
    assert decision.notes == (ExcusedFailures((("CI / test", "flaky"),)),)
    strict = decision_on(red, demanding("test", excuses=False), evidence=evidence)
    assert strict.blockers == (FailedChecks(TEST),)


def test_more_than_ten_flaky_failures_excuse_none():
    def with_flaky(count):
        failed = tuple(job(f"shard {n}", Outcome.FAILED) for n in range(count))
        return decision_on(pull(checks=failed), evidence=flaky(*failed))

    assert with_flaky(10).verdict is Verdict.MERGE
    assert with_flaky(11).verdict is Verdict.REFUSE
    assert with_flaky(11).notes == (TooManyToExcuse(11, 10),)
